// The traces of a waterfall that has been moved back in time.
import { overlaps, toDecibels, toPower } from "../base/numbers.js";
import { extentOf, resample, sameGrid, spectrumOn } from "../base/spectrum.js";
import { commonAcquisition } from "./acquisition.js";
import { bandOf } from "./state.js";
import { lineAt, linesOf, momentIn, periodOf, rowsIn } from "./timeline.js";

/** @import { Spectrum } from "../base/spectrum.js" */
/** @import { Row } from "./rows.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State, TraceName } from "./state.js" */

/** Merges rows on the first one's frequencies.
 * @param {Row[]} rows @param {"mean" | "peak"} trace @param {"max" | "min" | "mean"} merge
 * @returns {Spectrum | null} null if none of them has that trace */
export function mergeRows(rows, trace, merge = trace === "peak" ? "max" : "mean") {
  const grid = rows.find(({ data }) => data[trace])?.data;
  if (!grid) return null;
  if (rows.length === 1) return spectrumOn(grid, /** @type {Float32Array} */ (grid[trace]));
  const merged = new Float64Array(grid.bins).fill(
    { max: -Infinity, min: Infinity, mean: 0 }[merge],
  );
  const extreme = merge === "max" ? Math.max : Math.min;
  const seconds = new Float64Array(grid.bins);
  for (const { data, durationS } of rows) {
    const own = data[trace];
    if (!own) continue;
    const moved = sameGrid(data, grid) ? null : spectrumOn(data, own);
    const levels = moved ? resample(moved, extentOf(grid), grid.bins) : own;
    for (let bin = 0; bin < grid.bins; bin++) {
      if (Number.isNaN(levels[bin])) continue;
      seconds[bin] += durationS;
      if (merge === "mean") merged[bin] += toPower(levels[bin]) * durationS;
      else merged[bin] = extreme(merged[bin], levels[bin]);
    }
  }
  const levels = Float32Array.from(merged, (value, bin) => {
    if (seconds[bin] === 0) return NaN;
    return merge === "mean" ? toDecibels(value / seconds[bin]) : value;
  });
  const acquisition = commonAcquisition(rows.map(({ data }) => data.acquisition));
  const clipping = rows.some(({ data }) => data.clipping);
  return { ...spectrumOn(grid, levels), acquisition, clipping };
}

/** For dBm: the rows that have a calibration, each shifted to that of the first. Their levels can
 * then be merged across a change of gain. @param {Row[]} rows @param {State} state */
export function comparableRows(rows, state) {
  if (state.unit !== "dbm" || typeof state.acquisition?.calibrationDb !== "number") return rows;
  const known = rows.filter(({ data }) => typeof data.acquisition?.calibrationDb === "number");
  const calibrationDb = Number(known[0]?.data.acquisition?.calibrationDb);
  return known.map((row) => {
    const { mean, peak, acquisition } = row.data;
    const shiftDb = Number(acquisition?.calibrationDb) - calibrationDb;
    if (!acquisition || shiftDb === 0) return row;
    const shifted = {
      mean: mean?.map((level) => level + shiftDb),
      peak: peak?.map((level) => level + shiftDb),
      acquisition: { ...acquisition, calibrationDb },
    };
    return { ...row, data: { ...row.data, ...shifted } };
  });
}

/** Leaves out the rows from before or after a retune to another band.
 * @param {Row[]} rows @param {State} state */
function inBand(rows, state) {
  const band = bandOf(state);
  return rows.filter((row) => !row.elsewhere && (!band || overlaps(extentOf(row.data), band)));
}

/** The rows of each line on screen that has any, from the top.
 * @param {Signal} signal @param {State} state */
function filledLines(signal, state) {
  const lines = linesOf(signal, state, periodOf(signal, state));
  return lines.map((line) => inBand(rowsIn(signal, line), state)).filter((rows) => rows.length > 0);
}

/** The rows of the marked time, or else of the top line. @param {Signal} signal @param {State} state */
export function topRows(signal, state) {
  const period = periodOf(signal, state);
  const moment = momentIn(state, period);
  if (moment === null) return filledLines(signal, state)[0] ?? [];
  return inBand(rowsIn(signal, linesOf(signal, state, period)[lineAt(period, moment)]), state);
}

/** Live and Peak are those of topRows(); the average and the holds cover all lines on screen.
 * @param {Signal} signal @param {State} state @param {Exclude<TraceName, "integration"> |
 * "meanOfPeaks"} name */
export function historyTrace(signal, state, name) {
  if (name === "live" || name === "peak") {
    const top = comparableRows(topRows(signal, state), state);
    return mergeRows(top, name === "live" ? "mean" : "peak");
  }
  const rows = comparableRows([...new Set(filledLines(signal, state).flat())], state);
  if (name === "meanOfPeaks") return mergeRows(rows, "peak", "mean");
  if (name === "max") return mergeRows(rows, "peak");
  return mergeRows(rows, "mean", name === "min" ? "min" : "mean");
}
