// The receivers' traces over each other, on one frequency axis.
import { spanOf } from "../../base/numbers.js";
import { Canvas2d } from "../../plot/canvas2d.js";
import { THEME } from "../../plot/theme.js";
import { frequencyTicks, levelTicks } from "../../plot/ticks.js";
import { styleOf } from "./spectra.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Spectrum } from "./spectra.js" */

/** @typedef {{id: string, index: number, spectrum: Spectrum}} Trace */

const LEFT = 42;
const BOTTOM = 22;
const STEP_DB = 10;

/** @param {Trace} trace @param {boolean} isDbm */
function pointsOf({ spectrum: { range, mean, calibrationDb } }, isDbm) {
  const binHz = spanOf(range) / mean.length;
  const offsetDb = isDbm ? Number(calibrationDb) : 0;
  return mean.map((level, bin) => [range.startHz + (bin + 0.5) * binHz, level + offsetDb]);
}

export class TraceChart {
  #element;
  #scale = { key: "", bottom: 0, top: 0 };

  /** @param {HTMLCanvasElement} element */
  constructor(element) {
    this.#element = element;
  }

  /** The scale only grows while the same traces show, so that a burst does not shake it.
   * @param {string} key @param {number[]} levels */
  #fit(key, levels) {
    if (this.#scale.key !== key) this.#scale = { key, bottom: Infinity, top: -Infinity };
    for (const level of levels) {
      this.#scale.bottom = Math.min(this.#scale.bottom, Math.floor(level / STEP_DB) * STEP_DB);
      this.#scale.top = Math.max(this.#scale.top, Math.ceil((level + 3) / STEP_DB) * STEP_DB);
    }
    return levels.length ? this.#scale : { bottom: -100, top: 0 };
  }

  /** @param {Trace[]} traces @param {Range | undefined} band @param {string | null} picked an id
   * to bring out @returns {boolean} whether the levels are in dBm */
  draw(traces, band, picked) {
    const { clientWidth: width, clientHeight: height } = this.#element;
    const canvas = new Canvas2d(this.#element, { width, height, ratio: devicePixelRatio });
    const box = { x: LEFT, y: 0, width: width - LEFT, height: height - BOTTOM };
    canvas.fill(box, THEME.plot);
    if (!band || box.width <= 0) {
      canvas.text("No receiver is running.", width / 2, height / 2, { align: "center" });
      return false;
    }
    const isDbm = traces.every(({ spectrum }) => spectrum.calibrationDb !== null);
    const lines = traces.map((trace) =>
      pointsOf(trace, isDbm).filter(([, level]) => !isNaN(level)),
    );
    const inView = lines.flat().filter(([hz]) => hz >= band.startHz && hz <= band.stopHz);
    const scale = this.#fit(
      JSON.stringify([band, isDbm, traces.map(({ id }) => id)]),
      inView.map(([, level]) => level),
    );
    const x = (/** @type {number} */ hz) => LEFT + ((hz - band.startHz) / spanOf(band)) * box.width;
    const y = (/** @type {number} */ level) =>
      ((scale.top - level) / (scale.top - scale.bottom)) * box.height;

    for (const { level, label } of levelTicks(scale, box.height)) {
      canvas.horizontal(LEFT, y(level), box.width, THEME.grid);
      if (y(level) > 16) canvas.text(label, LEFT - 6, y(level), { align: "right" });
    }
    const { unit, major } = frequencyTicks(band, box.width, (text) => canvas.measure(text));
    for (const { hz, label } of major) {
      canvas.vertical(x(hz), 0, box.height, THEME.grid);
      if (x(hz) < width - 36 - canvas.measure(label) / 2)
        canvas.text(label, x(hz), height - BOTTOM / 2, { align: "center" });
    }
    canvas.text(unit, width - 2, height - BOTTOM / 2, { align: "right" });
    canvas.text(isDbm ? "dBm" : "dBFS", LEFT - 6, 7, { align: "right" });
    const hasPick = traces.some(({ id }) => id === picked);
    canvas.within(box, () =>
      traces.forEach(({ id, index }, place) => {
        const { colour, dashes } = styleOf(index);
        const points = lines[place].map(([hz, level]) => [x(hz), y(level)]);
        canvas.line(points, hasPick && id !== picked ? `${colour}30` : colour, dashes);
      }),
    );
    return isDbm;
  }
}
