import { SceneBuilder } from "../state/scene.js";
import { drawGraticule, drawLevelAxis, drawTimeAxis } from "./axes.js";
import { drawBandPlan, drawBookmarks } from "./labels.js";
import { Scales, layOut } from "./layout.js";
import { drawChannel, drawKey, drawMarkers, drawReadings } from "./measurements.js";
import { paced } from "./pace.js";
import { Pen } from "./pen.js";
import { Persistence } from "./persistence.js";
import { drawTraces } from "./traces.js";
import { Waterfall } from "./waterfall.js";

/** @import { Row } from "../state/rows.js" */
/** @import { Scene } from "../state/scene.js" */
/** @import { Signal } from "../state/signal.js" */
/** @import { State } from "../state/state.js" */
/** @import { Store } from "../state/store.js" */
/** @import { Layout } from "./layout.js" */

/**
 * What each layer of the picture is given.
 * @typedef {object} Drawing
 * @property {Scene} scene
 * @property {Layout} layout
 * @property {Scales} scales
 * @property {Pen} pen
 * @property {{row: Row, line: number}[]} rows those on screen, newest first
 */

const GL_OPTIONS = { alpha: false, antialias: false, depth: false, powerPreference: "low-power" };

/** The plot: a WebGL canvas for the waterfall, under a 2D canvas for all else. It is drawn at most
 * once for each animation frame, and only after a change. */
export class Display {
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
  #request = paced(() => this.drawNow());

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
    const scene = this.#scenes.build(signal, store.state);
    if (!scene || this.#size.width < 1 || this.#size.height < 1) return null;
    const layout = layOut({ ...this.#size, ratio: devicePixelRatio }, scene.state);
    if (JSON.stringify(layout) !== JSON.stringify(this.drawing?.layout)) this.#place(layout);
    const drawing = {
      scene,
      layout,
      scales: new Scales(layout, scene),
      pen: new Pen(this.overlayCanvas, layout),
      rows: signal.rows.newest((layout.waterfall.height * layout.ratio) / layout.linePixels),
    };
    this.waterfall?.draw(drawing);
    drawGraticule(drawing);
    this.#persistence.draw(drawing);
    for (const draw of LAYERS) draw(drawing);
    this.drawing = drawing;
    for (const listener of this.afterDraw) listener(drawing);
    return drawing;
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
  drawTraces,
  drawBandPlan,
  drawBookmarks,
  drawLevelAxis,
  drawTimeAxis,
  drawKey,
  drawReadings,
  drawMarkers,
];
