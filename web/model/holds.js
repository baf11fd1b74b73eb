import { toDecibels, toPower } from "../base/numbers.js";

/** @import { Frame } from "../protocol/frame.js" */

/** A mean of traces in linear power. */
export class PowerMean {
  #power;
  #seconds = 0;

  /** @param {number} bins */
  constructor(bins) {
    this.#power = new Float64Array(bins);
  }

  /** A linear average up to `memoryS`, and an exponential one after that.
   * @param {Float32Array} levels @param {number} durationS @param {number} [memoryS] */
  add(levels, durationS, memoryS = Infinity) {
    this.#seconds = Math.max(Math.min(this.#seconds + durationS, memoryS), durationS);
    const weight = durationS / this.#seconds;
    const power = this.#power;
    for (let bin = 0; bin < power.length; bin++) {
      power[bin] = power[bin] * (1 - weight) + toPower(levels[bin]) * weight;
    }
  }

  levels() {
    const levels = new Float32Array(this.#power.length);
    for (let bin = 0; bin < levels.length; bin++) levels[bin] = toDecibels(this.#power[bin]);
    return levels;
  }
}

/** @param {Float32Array} held @param {Float32Array} levels */
export function holdMaximum(held, levels) {
  for (let bin = 0; bin < held.length; bin++) if (levels[bin] > held[bin]) held[bin] = levels[bin];
}

/** The average, max hold and min hold of one grid's frames since the last reset. */
export class Holds {
  /** The time of the latest frame that clipped. */
  clippedAt = -Infinity;

  /** @param {Frame} frame gives the grid and the holes; it is not yet added */
  constructor(frame) {
    this.from = frame.time;
    this.mean = new PowerMean(frame.bins);
    this.meanOfPeaks = new PowerMean(frame.bins);
    this.max = frame.peak.map((level) => (Number.isNaN(level) ? NaN : -Infinity));
    this.min = this.max.map((level) => -level);
  }

  /** Takes in the extremes of earlier holds on the same grid. @param {Holds} earlier */
  extend({ from, clippedAt, max, min }) {
    Object.assign(this, { from, clippedAt: Math.max(clippedAt, this.clippedAt) });
    holdMaximum(this.max, max);
    this.min = this.min.map((level, bin) => Math.min(level, min[bin]));
  }

  /** @param {Frame} frame @param {number} averageS */
  add({ mean, peak, time, durationS, clipping }, averageS) {
    if (clipping) this.clippedAt = time;
    this.mean.add(mean, durationS, averageS);
    this.meanOfPeaks.add(peak, durationS, averageS);
    holdMaximum(this.max, peak);
    const { min } = this;
    for (let bin = 0; bin < min.length; bin++) if (mean[bin] < min[bin]) min[bin] = mean[bin];
  }
}
