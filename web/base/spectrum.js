// Levels on an even grid of frequencies. NaN stands for no data.

/** @import { Range } from "./numbers.js" */

/**
 * The settings that levels were taken with.
 * @typedef {object} Acquisition
 * @property {number | null} gainDb null under AGC, and where there is none or it is not known
 * @property {number | null} calibrationDb dBm minus dBFS; null if there is none
 * @property {boolean} [imported] the levels are a log's, in its own dB
 * @property {boolean} [mixed] the levels were merged across a change of gain
 * @property {import("../protocol/types.js").ReceiverConfig} [receiver] its tuning and its FFT
 * @property {number} [shortestBurstS]
 */

/**
 * @typedef {object} Grid
 * @property {number} startHz the centre of the first bin
 * @property {number} binHz
 * @property {number} bins
 * @property {number} noiseBandwidthHz
 * @property {Acquisition} [acquisition]
 * @property {boolean} [clipping] some of the samples were at full scale
 * @property {"mean"} [merge] how the bins of a mean were merged, if not by their maximum
 */
/** @typedef {Grid & {levels: Float32Array}} Spectrum */

/** @param {Grid} grid @param {Float32Array} levels @returns {Spectrum} */
export function spectrumOn(grid, levels) {
  const { startHz, binHz, bins, noiseBandwidthHz, acquisition, clipping, merge } = grid;
  return { startHz, binHz, bins, noiseBandwidthHz, acquisition, clipping, merge, levels };
}

/** @param {Grid} one @param {Grid} other */
export function sameGrid(one, other) {
  return (
    one.startHz === other.startHz &&
    one.binHz === other.binHz &&
    one.bins === other.bins &&
    one.merge === other.merge &&
    one.noiseBandwidthHz === other.noiseBandwidthHz
  );
}

/** @param {Grid} grid @param {number} bin */
export function frequencyOf(grid, bin) {
  return grid.startHz + bin * grid.binHz;
}

/** From the lower edge of the first bin to the upper edge of the last. @param {Grid} grid */
export function extentOf(grid) {
  return { startHz: frequencyOf(grid, -0.5), stopHz: frequencyOf(grid, grid.bins - 0.5) };
}

/** The bins whose centres lie in the range, or else the one under its middle; `end` is one past
 * the last. Neighbouring ranges thus share out all bins between them.
 * @param {Grid} grid @param {number} startHz @param {number} stopHz */
export function binsWithin(grid, startHz, stopHz) {
  const low = (startHz - grid.startHz) / grid.binHz;
  const high = (stopHz - grid.startHz) / grid.binHz;
  const none = Math.ceil(low) >= Math.ceil(high);
  const first = none ? Math.round((low + high) / 2) : Math.ceil(low);
  const end = none ? first + 1 : Math.ceil(high);
  return { first: Math.max(first, 0), end: Math.min(end, grid.bins) };
}

/** @param {Spectrum} spectrum @param {number} startHz @param {number} stopHz
 * @returns {number} -1 outside the spectrum */
export function strongestBin(spectrum, startHz, stopHz) {
  const { first, end } = binsWithin(spectrum, startHz, stopHz);
  let best = first < end ? first : -1;
  for (let bin = first + 1; bin < end; bin++) {
    if (spectrum.levels[bin] > spectrum.levels[best] || Number.isNaN(spectrum.levels[best]))
      best = bin;
  }
  return best;
}

/** The highest level within `widthHz` around a frequency.
 * @param {Spectrum} spectrum @param {number} hz @param {number} [widthHz] */
export function levelAt(spectrum, hz, widthHz = 0) {
  const bin = strongestBin(spectrum, hz - widthHz / 2, hz + widthHz / 2);
  return bin < 0 ? NaN : spectrum.levels[bin];
}

/** Cuts a range into equal columns, each with its highest level, so that no peak is lost.
 * @param {Spectrum} spectrum @param {Range} range @param {number} columns */
export function resample(spectrum, range, columns) {
  const columnHz = (range.stopHz - range.startHz) / columns;
  const levels = new Float32Array(columns);
  for (let column = 0; column < columns; column++) {
    const startHz = range.startHz + column * columnHz;
    const bin = strongestBin(spectrum, startHz, range.startHz + (column + 1) * columnHz);
    levels[column] = bin < 0 ? NaN : spectrum.levels[bin];
  }
  return levels;
}

/** @param {Spectrum} spectrum @param {Range} range */
export function levelsWithin(spectrum, range) {
  const { first, end } = binsWithin(spectrum, range.startHz, range.stopHz);
  return spectrum.levels.subarray(first, Math.max(first, end));
}
