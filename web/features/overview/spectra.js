// The coarse spectra of all receivers, and the bands in which their traces can be compared.
import { formatHertz } from "../../base/format.js";
import { spanOf } from "../../base/numbers.js";

/** @import { Range } from "../../base/numbers.js" */

/**
 * One receiver in the reply of GET overview.
 * @typedef {{start_hz: number, bin_hz: number, base_dbfs: number, step_db: number,
 *   calibration_db: number | null, mean: string, peaks: string[]}} Thumbnail
 */

/**
 * @typedef {object} Spectrum
 * @property {Range} range
 * @property {number | null} calibrationDb
 * @property {number[]} mean in dBFS; NaN in a hole
 * @property {number[][]} peaks the new rows, oldest first
 */

/** Told apart on a dark ground. Past these, the lines are dashed. */
const COLOURS = "62d9ea ffb454 9be564 ff8fc7 9d8cff f2f5f9 ff7b72 4f9dff".split(" ");
const LINES = [
  { dashes: [], border: "solid" },
  { dashes: [6, 3], border: "dashed" },
  { dashes: [2, 3], border: "dotted" },
];

/** @param {number} index of the receiver */
export function styleOf(index) {
  const line = LINES[Math.floor(index / COLOURS.length) % LINES.length];
  return { colour: `#${COLOURS[index % COLOURS.length]}`, ...line };
}

/** @param {Thumbnail} thumbnail @returns {Spectrum} */
export function decodeThumbnail(thumbnail) {
  const { start_hz: firstHz, bin_hz: binHz, base_dbfs: baseDbfs, step_db: stepDb } = thumbnail;
  /** @param {string} text */
  const levels = (text) =>
    Array.from(atob(text), (byte) => baseDbfs + (byte.charCodeAt(0) || NaN) * stepDb);
  const mean = levels(thumbnail.mean);
  return {
    range: { startHz: firstHz - binHz / 2, stopHz: firstHz + (mean.length - 0.5) * binHz },
    calibrationDb: thumbnail.calibration_db,
    mean,
    peaks: thumbnail.peaks.map(levels),
  };
}

/** @param {Range} a @param {Range} b */
export const overlapHz = (a, b) => Math.min(a.stopHz, b.stopHz) - Math.max(a.startHz, b.startHz);

/** @param {Range} a @param {Range} b */
const union = (a, b) => ({
  startHz: Math.min(a.startHz, b.startHz),
  stopHz: Math.max(a.stopHz, b.stopHz),
});

/** @param {Range} range */
export const rangeText = ({ startHz, stopHz }) =>
  `${formatHertz(startHz, 5)} to ${formatHertz(stopHz, 5)}`;

/** Tunings that overlap and are of like width make one band. Where there are several bands, a last
 * one holds them all.
 * @param {Range[]} ranges @returns {Range[]} the one with most receivers first */
export function bandsOf(ranges) {
  /** @type {{range: Range, spanHz: number, count: number}[]} */
  const bands = [];
  for (const range of [...ranges].sort((a, b) => a.startHz - b.startHz)) {
    const band = bands.find(
      (one) =>
        overlapHz(one.range, range) > 0 && Math.abs(Math.log2(one.spanHz / spanOf(range))) < 3.5,
    );
    if (band) Object.assign(band, { range: union(band.range, range), count: band.count + 1 });
    else bands.push({ range, spanHz: spanOf(range), count: 1 });
  }
  const sorted = bands.sort((a, b) => b.count - a.count).map(({ range }) => range);
  if (sorted.length < 2) return sorted;
  const whole = sorted.reduce(union);
  return sorted.some((range) => spanOf(range) === spanOf(whole)) ? sorted : [...sorted, whole];
}
