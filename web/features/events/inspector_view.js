// The inspector's canvas, with its zoom. All of the detail is at hand, so the zoom still works when
// the server has lost the samples.
import { clamp } from "../../base/numbers.js";
import { byId, disableBecause } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { drawChart, spectrogramImage } from "./inspector_chart.js";

/** @import { App } from "../../model/app.js" */
/** @import { Inspection } from "./inspector_chart.js" */

const MIN_POINTS = 40;
const BUTTON_FACTOR = 3;
const WHEEL_PIXELS_PER_DOUBLING = 200;

export class ChartView {
  #app;
  #element = byId("inspector-chart", HTMLCanvasElement);
  /** @type {Parameters<typeof drawChart>[1] | null} */
  #picture = null;
  #part = { from: 0, to: 1 };

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const element = this.#element;
    new ResizeObserver(() => this.#draw()).observe(element);
    bindButton(app, "inspector-in", () => this.#zoom(1 / BUTTON_FACTOR, 0.5));
    bindButton(app, "inspector-out", () => this.#zoom(BUTTON_FACTOR, 0.5));
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.#zoom(2 ** (pixels / WHEEL_PIXELS_PER_DOUBLING), event.offsetX / element.clientWidth);
    });
    let lastX = 0;
    element.addEventListener("pointerdown", (event) => {
      lastX = event.clientX;
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (!element.hasPointerCapture(event.pointerId)) return;
      const { from, to } = this.#part;
      this.#move(from + ((lastX - event.clientX) / element.clientWidth) * (to - from), to - from);
      lastX = event.clientX;
    });
  }

  /** @param {Inspection | null} data @param {number} startTime of the event */
  show(data, startTime) {
    const image = data && spectrogramImage(data.spectrogram, this.#app.store.state.colourMap);
    this.#picture = data && image && { data, image, startTime };
    this.#part = { from: 0, to: 1 };
    byId("inspector-picture").hidden = !data;
    this.#draw();
  }

  /** @param {number} factor on the span @param {number} anchor the share of the width that stays */
  #zoom(factor, anchor) {
    const { from, to } = this.#part;
    const points = this.#picture?.data.amplitude_dbfs.max.length ?? 0;
    const span = Math.min(Math.max((to - from) * factor, MIN_POINTS / points), 1);
    this.#move(from + anchor * (to - from - span), span);
  }

  /** @param {number} from @param {number} span */
  #move(from, span) {
    const start = clamp(from, 0, 1 - span);
    this.#part = { from: start, to: start + span };
    this.#draw();
  }

  #draw() {
    const isWhole = this.#part.to - this.#part.from > 0.999;
    disableBecause("inspector-out", isWhole ? "All of it is shown." : "");
    if (this.#picture) drawChart(this.#element, this.#picture, this.#part);
  }
}
