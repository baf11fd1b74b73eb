import { sameGrid } from "../base/spectrum.js";
import { PowerMean, holdMaximum } from "./holds.js";

/** @import { Grid } from "../base/spectrum.js" */
/** @import { Frame } from "../protocol/frame.js" */

/** Rows from the history may lack a trace.
 * @typedef {Grid & {mean?: Float32Array, peak?: Float32Array}} RowData */

/**
 * An interval on the waterfall, with its own frequencies.
 * @typedef {object} Row
 * @property {number} serial one more than the row before it
 * @property {number} time
 * @property {number} durationS
 * @property {boolean} afterLoss the receiver lost samples just before it
 * @property {boolean} [elsewhere] it has no levels, since the receiver was on another band
 * @property {RowData} data
 */

export const ROW_CAPACITY = 2048;

/** A change of view or tuning may skip this much without it counting as a gap. */
const MAX_JOIN_S = 0.25;
/** A frame that ends this long before the last one comes from a clock that was set back. */
const CLOCK_STEP_S = 5;

/** @param {{time: number, durationS: number}} stretch */
export function endOf({ time, durationS }) {
  return time + durationS;
}

/** The latest frames, as rows that never overlap. Each is made of one or more frames. */
export class Rows {
  /** Oldest first. @type {Row[]} */
  list = [];
  /** Rows from this time on are on screen: when the list is full, new rows are dropped instead. */
  keepFrom = Infinity;
  #serial = 0;
  /** @type {{row: Row, mean: PowerMean, peak: Float32Array} | null} */
  #open = null;
  #endTime = NaN;

  /** @param {Frame} frame @param {number} rowS frames are merged into rows of about this length
   * @param {boolean} afterSkip this viewer missed the frame before */
  add(frame, rowS, afterSkip) {
    if (endOf(frame) < this.#endTime - CLOCK_STEP_S) this.#forget();
    if (endOf(frame) <= this.#endTime) return;
    const missingS = frame.time - this.#endTime;
    const joined = missingS <= 0 || (missingS <= MAX_JOIN_S && !afterSkip && !frame.samplesLost);
    const time = joined ? this.#endTime : frame.time;
    const lost = frame.samplesLost && !afterSkip && !Number.isNaN(missingS);
    const open = this.#open?.row.data;
    const alike = open && sameGrid(open, frame) && open.acquisition === frame.acquisition;
    if (!joined || lost || !alike) this.#close();
    this.#endTime = endOf(frame);
    const row = { serial: 0, time, durationS: endOf(frame) - time, afterLoss: lost, data: frame };
    if (!this.#open && frame.durationS * 1.5 >= rowS) this.#push(row);
    else this.#merge(row, frame, rowS);
  }

  /** @param {Row} next @param {Frame} frame its data @param {number} rowS */
  #merge(next, frame, rowS) {
    const { durationS } = next;
    const { row, mean, peak } = (this.#open ??= {
      row: { ...next, durationS: 0 },
      mean: new PowerMean(frame.bins),
      peak: frame.peak.slice(),
    });
    mean.add(frame.mean, durationS);
    holdMaximum(peak, frame.peak);
    if (frame.clipping) row.data = frame;
    row.durationS += durationS;
    if (row.durationS + durationS / 2 >= rowS) this.#close();
  }

  #close() {
    if (!this.#open) return;
    const { row, mean, peak } = this.#open;
    this.#open = null;
    this.#push({ ...row, data: { ...row.data, mean: mean.levels(), peak } });
  }

  /** @param {Row} row */
  #push(row) {
    if (this.list.length === ROW_CAPACITY) {
      if (endOf(this.list[0]) > this.keepFrom) return;
      this.list.shift();
    }
    row.serial = this.#serial++;
    this.list.push(row);
  }

  #forget() {
    this.list = [];
    this.#open = null;
    this.#endTime = NaN;
  }
}
