import { drawPassband } from "../features/audio/passband.js";
import { drawBox, drawEvents, drawRules } from "../features/events/overlay.js";
import { drawGaps } from "../features/history/gaps.js";
import { drawTrend } from "../features/history/trend.js";
import { drawChannel, drawLegend, drawMarkers } from "../features/measure/overlay.js";
import { drawBandPlan, drawBookmarks } from "../features/receiver/band_plan.js";
import { SceneBuilder } from "../model/scene.js";
import { drawGraticule, drawLevelAxis, drawTimeAxis } from "./axes.js";
import { Canvas2d } from "./canvas2d.js";
import { limitFrameRate } from "./frame_limiter.js";
import { Scales, layOut } from "./layout.js";
import { Persistence } from "./persistence.js";
import { THEME } from "./theme.js";
import { drawTraces } from "./traces.js";
import { Waterfall } from "./waterfall.js";

/** @import { Store } from "../base/store.js" */
/** @import { Scene } from "../model/scene.js" */
/** @import { Signal } from "../model/signal.js" */
/** @import { State } from "../model/state.js" */
/** @import { Layout } from "./layout.js" */

/**
 * What each layer of the picture is given.
 * @typedef {object} Drawing
 * @property {Scene} scene
 * @property {Layout} layout
 * @property {Scales} scales
 * @property {Canvas2d} canvas
 */

const GL_OPTIONS = { alpha: false, antialias: false, depth: false, powerPreference: "low-power" };

/** The plot: a WebGL canvas for the waterfall, under a 2D canvas for all else. It is drawn at most
 * once for each animation frame, and only after a change. */
export class Plot {
  /** The picture on screen. @type {Drawing | null} */
  drawing = null;
  /** @type {((drawing: Drawing) => void)[]} */
  afterDraw = [];
  /** Null where the browser has no WebGL2. @type {Waterfall | null} */
  waterfall = null;

  #source;
  #scenes = new SceneBuilder();
  #persistence = new Persistence();
  #size = { width: 0, height: 0 };
  #request = limitFrameRate(() => this.drawNow());

  /** @param {{store: Store<State>, signal: Signal}} source @param {HTMLElement} frame
   * @param {HTMLCanvasElement} waterfallCanvas @param {HTMLCanvasElement} overlayCanvas */
  constructor(source, frame, waterfallCanvas, overlayCanvas) {
    this.#source = source;
    this.waterfallCanvas = waterfallCanvas;
    this.overlayCanvas = overlayCanvas;
    this.#startWaterfall();
    // Preventing the default asks the browser to restore the context.
    waterfallCanvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    waterfallCanvas.addEventListener("webglcontextrestored", () => this.#startWaterfall());
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = { width: contentRect.width, height: contentRect.height };
      this.drawNow();
    }).observe(frame);
    source.store.watchAll(() => this.#request());
    source.signal.onChange = () => this.#request();
  }

  drawNow() {
    const { store, signal } = this.#source;
    if (this.#size.width < 1 || this.#size.height < 1) return null;
    const layout = layOut({ ...this.#size, ratio: devicePixelRatio }, store.state);
    if (layout.lines !== store.state.lines) store.set({ lines: layout.lines });
    const scene = this.#scenes.build(signal, store.state);
    if (!scene) return this.#blank(layout);
    if (JSON.stringify(layout) !== JSON.stringify(this.drawing?.layout)) this.#place(layout);
    const drawing = {
      scene,
      layout,
      scales: new Scales(layout, scene),
      canvas: new Canvas2d(this.overlayCanvas, layout),
    };
    this.waterfall?.draw(drawing);
    drawGraticule(drawing);
    this.#persistence.draw(drawing);
    for (const draw of LAYERS) draw(drawing);
    this.drawing = drawing;
    for (const listener of this.afterDraw) listener(drawing);
    return drawing;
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
  #place({ waterfall, width, height }) {
    Object.assign(this.overlayCanvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this.waterfallCanvas.style, {
      left: `${waterfall.x}px`,
      top: `${waterfall.y}px`,
      width: `${waterfall.width}px`,
      height: `${waterfall.height}px`,
    });
  }
}

/** Back to front, over the graticule and the persistence. */
const LAYERS = [
  drawChannel,
  drawPassband,
  drawTraces,
  drawRules,
  drawEvents,
  drawGaps,
  drawBox,
  drawTrend,
  drawBandPlan,
  drawBookmarks,
  drawLevelAxis,
  drawTimeAxis,
  drawLegend,
  drawMarkers,
];
