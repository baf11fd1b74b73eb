import { throttle } from "../base/throttle.js";
import { sameAcquisition } from "../model/acquisition.js";
import { SceneBuilder } from "../model/scene.js";
import { drawGraticule, drawLevelAxis, drawSelection, drawTimeAxis } from "./axes.js";
import { Canvas2d } from "./canvas2d.js";
import { limitFrameRate } from "./frame_limiter.js";
import { Scales, layOut } from "./layout.js";
import { Persistence } from "./persistence.js";
import { THEME } from "./theme.js";
import { drawTraces } from "./traces.js";
import { Waterfall } from "./waterfall.js";

/** @import { App } from "../model/app.js" */
/** @import { Scene } from "../model/scene.js" */
/** @import { Feature } from "../ui/feature.js" */
/** @import { Layout } from "./layout.js" */

/**
 * What each layer is given.
 * @typedef {object} Drawing
 * @property {Scene} scene
 * @property {Layout} layout
 * @property {Scales} scales
 * @property {Canvas2d} canvas
 * @property {number} readingsBottom the lowest y for readings
 */

/** A feature's drawing functions by depth, back to front. The traces lie between the first two,
 * and the axes between the last two.
 * @typedef {Partial<Record<"underTraces" | "overTraces" | "underAxes" | "overAxes", Layer[]>>} Layers */
/** @typedef {(drawing: Drawing) => void} Layer */

/** Figures that change faster than this cannot be read. */
const READINGS_MS = 200;

const GL_OPTIONS = { alpha: false, antialias: false, depth: false, powerPreference: "low-power" };

/** The plot: a WebGL canvas for the waterfall, under a 2D canvas for all else. It is drawn at most
 * once for each animation frame, and only after a change. */
export class Plot {
  /** The latest redraw. @type {Drawing | null} */
  drawing = null;
  /** @type {((drawing: Drawing) => void)[]} */
  afterDraw = [];
  /** Null where the browser has no WebGL2. @type {Waterfall | null} */
  waterfall = null;
  /** Set during a drag, under which the scales must not shift. */
  holdsLayout = false;
  /** The height at the bottom that the page's buttons cover. */
  coveredHeight = 0;

  #app;
  #scenes = new SceneBuilder();
  #layers;
  #size = { width: 0, height: 0 };
  #sideWidth = 0;
  #request = limitFrameRate(() => this.drawNow());

  /** @param {App} app @param {HTMLElement} element
   * @param {HTMLCanvasElement} waterfallCanvas @param {HTMLCanvasElement} overlayCanvas */
  constructor(app, element, waterfallCanvas, overlayCanvas) {
    this.#app = app;
    this.#layers = layersOf(app.features);
    this.element = element;
    this.waterfallCanvas = waterfallCanvas;
    this.overlayCanvas = overlayCanvas;
    this.#startWaterfall();
    // Preventing the default asks the browser to restore the context.
    waterfallCanvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    waterfallCanvas.addEventListener("webglcontextrestored", () => this.#startWaterfall());
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = { width: contentRect.width, height: contentRect.height };
      this.drawNow();
    }).observe(element);
    app.store.watchAll(() => this.#request());
    app.signal.onChange = () => this.#request();
  }

  drawNow() {
    const { store, signal, features } = this.#app;
    if (this.#size.width < 1 || this.#size.height < 1) return null;
    const sides = features.map(
      (feature) => feature.sideWidth?.(store.state, this.#size.width) ?? 0,
    );
    if (!this.holdsLayout) this.#sideWidth = Math.max(...sides);
    const layout = layOut({ ...this.#size, ratio: devicePixelRatio }, store.state, this.#sideWidth);
    const size = { ...layout, width: layout.fullWidth };
    if (layout.lines !== store.state.lines) store.set({ lines: layout.lines });
    const acquisition = signal.shownAcquisition(store.state);
    if (!sameAcquisition(acquisition, store.state.acquisition)) store.set({ acquisition });
    const scene = this.#scenes.build(signal, store.state);
    if (!scene) return this.#blank(size);
    if (JSON.stringify(layout) !== JSON.stringify(this.drawing?.layout)) this.#place(layout);
    const drawing = {
      scene,
      layout,
      scales: new Scales(layout, scene),
      canvas: new Canvas2d(this.overlayCanvas, size),
      readingsBottom: layout.height - this.coveredHeight,
    };
    this.waterfall?.draw(drawing);
    for (const draw of this.#layers) draw(drawing);
    this.drawing = drawing;
    for (const listener of this.afterDraw) listener(drawing);
    return drawing;
  }

  /** Calls `listener` as the scene changes, at a rate that can be read.
   * @param {(scene: Scene) => void} listener */
  watchScene(listener) {
    const refresh = throttle(READINGS_MS, () => this.drawing && listener(this.drawing.scene));
    this.afterDraw.push(refresh);
    // Clipping comes and goes while the plot is paused.
    setInterval(refresh, 5 * READINGS_MS);
  }

  /** Leaves nothing of the last receiver on screen. @param {Layout} layout */
  #blank(layout) {
    new Canvas2d(this.overlayCanvas, layout).fill({ ...layout, x: 0, y: 0 }, THEME.background);
    return (this.drawing = null);
  }

  #startWaterfall() {
    const gl = /** @type {WebGL2RenderingContext | null} */ (
      this.waterfallCanvas.getContext("webgl2", GL_OPTIONS)
    );
    try {
      this.waterfall = gl && new Waterfall(gl);
    } catch (error) {
      reportError(error);
    }
    this.#request();
  }

  /** @param {Layout} layout */
  #place({ waterfall, fullWidth, height }) {
    Object.assign(this.overlayCanvas.style, { width: `${fullWidth}px`, height: `${height}px` });
    Object.assign(this.waterfallCanvas.style, {
      left: `${waterfall.x}px`,
      top: `${waterfall.y}px`,
      width: `${waterfall.width}px`,
      height: `${waterfall.height}px`,
    });
  }
}

/** All layers, back to front. @param {Feature[]} features @returns {Layer[]} */
function layersOf(features) {
  const at = (/** @type {keyof Layers} */ depth) =>
    features.flatMap((feature) => feature.layers?.[depth] ?? []);
  const persistence = new Persistence();
  return [
    drawGraticule,
    (drawing) => persistence.draw(drawing),
    ...at("underTraces"),
    drawTraces,
    ...at("overTraces"),
    ...at("underAxes"),
    drawSelection,
    drawLevelAxis,
    drawTimeAxis,
    ...at("overAxes"),
  ];
}
