import { clamp } from "../base/numbers.js";
import { PowerMean, holdMaximum } from "./accumulator.js";
import { sameGrid } from "./spectrum.js";

/** @import { Frame } from "../wire/frame.js" */
/** @import { Grid } from "./spectrum.js" */

/** @typedef {Grid & {mean: Float32Array, peak: Float32Array}} RowData */

/**
 * A stretch of time on the waterfall, with its own frequencies.
 * @typedef {object} Row
 * @property {number} serial counts from 0
 * @property {number} time
 * @property {number} durationS
 * @property {number} lines its height
 * @property {RowData | null} data null for a gap
 */

export const ROW_CAPACITY = 2048;

const MAX_ROW_LINES = 12;
const MIN_GAP_LINES = 2;
const MAX_GAP_LINES = 24;
/** A change of view or tuning may skip this much without it counting as a gap. */
const SEAM_S = 0.25;

/** The waterfall's past: a ring of rows, each made of one or more frames. */
export class Rows {
  /** @type {Row[]} */
  #ring = [];
  #count = 0;
  /** @type {{first: Frame, mean: PowerMean, peak: Float32Array, durationS: number} | null} */
  #open = null;
  #endTime = NaN;

  /** @param {Frame} frame @param {number} lineS
   * @param {boolean} afterLoss something is known to be missing before this frame */
  add(frame, lineS, afterLoss) {
    const missingS = frame.time - this.#endTime;
    const gap = missingS > SEAM_S || (afterLoss && !Number.isNaN(missingS));
    if (this.#open && (gap || !sameGrid(this.#open.first, frame))) this.#close(lineS);
    if (gap) {
      const lines = clamp(Math.round(missingS / lineS), MIN_GAP_LINES, MAX_GAP_LINES);
      this.#push(this.#endTime, Math.max(missingS, 0), lines, null);
    }
    this.#endTime = frame.time + frame.durationS;
    if (!this.#open && frame.durationS * 1.5 >= lineS) this.#pushData(frame, frame, lineS);
    else this.#merge(frame, lineS);
  }

  /** The rows that fill so many lines, newest first, each with its first line.
   * @param {number} lines */
  newest(lines) {
    const placed = [];
    const oldest = Math.max(0, this.#count - ROW_CAPACITY);
    for (let serial = this.#count - 1, line = 0; serial >= oldest && line < lines; serial--) {
      const row = this.#ring[serial % ROW_CAPACITY];
      placed.push({ row, line });
      line += row.lines;
    }
    return placed;
  }

  /** @param {Frame} frame @param {number} lineS */
  #merge(frame, lineS) {
    const open = (this.#open ??= {
      first: frame,
      mean: new PowerMean(frame.bins),
      peak: frame.peak.slice(),
      durationS: 0,
    });
    open.mean.add(frame.mean, frame.durationS);
    holdMaximum(open.peak, frame.peak);
    open.durationS += frame.durationS;
    if (open.durationS + frame.durationS / 2 >= lineS) this.#close(lineS);
  }

  /** @param {number} lineS */
  #close(lineS) {
    if (!this.#open) return;
    const { first, mean, peak, durationS } = this.#open;
    this.#open = null;
    this.#pushData({ ...first, mean: mean.levels(), peak }, { time: first.time, durationS }, lineS);
  }

  /** A long FFT's rows are taller, so that the waterfall keeps its speed through a zoom.
   * @param {RowData} data @param {{time: number, durationS: number}} when @param {number} lineS */
  #pushData(data, { time, durationS }, lineS) {
    this.#push(time, durationS, clamp(Math.round(durationS / lineS), 1, MAX_ROW_LINES), data);
  }

  /** @param {number} time @param {number} durationS @param {number} lines
   * @param {RowData | null} data */
  #push(time, durationS, lines, data) {
    const serial = this.#count++;
    this.#ring[serial % ROW_CAPACITY] = { serial, time, durationS, lines, data };
  }
}
