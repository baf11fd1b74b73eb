import { centreOf, toDecibels, toPower } from "../base/numbers.js";
import { binsWithin, extentOf, frequencyOf, resample, spectrumOn } from "../base/spectrum.js";
import { bandOf } from "./state.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Acquisition, Grid, Spectrum } from "../base/spectrum.js" */
/** @import { State } from "./state.js" */

/**
 * Stored traces in dBFS, and the settings that they hold for. Browsers keep this shape.
 * @typedef {object} ReferenceFields
 * @property {Float32Array} mean
 * @property {Float32Array} peak of a usual frame
 * @property {number} time
 * @property {number | string | null} gainDb not a number where it is not known
 * @property {boolean} refined taken with a finer FFT than the receiver's own
 * @property {boolean} [exact] it has every bin of its FFT, unlike one taken from the screen
 * @property {string} [key] of the integration that the server keeps for it
 * @property {string | null} [name]
 */
/** @typedef {Grid & ReferenceFields} Reference */

const CACHED_GRIDS = 8;

/** @type {WeakMap<Reference, Map<string, Float32Array>>} */
const cache = new WeakMap();

/** Each reference as it was last shifted, since caches go by its identity.
 * @type {WeakMap<Reference, Reference>} */
const shifted = new WeakMap();

/** The reference that is being subtracted. Shifted to the tuning on screen, it takes out the
 * receiver's own passband. @param {State} state */
export function activeReference(state) {
  const { reference, integration } = state;
  if (!state.subtract || !reference) return null;
  if (!state.shiftReference || !reference.exact) return reference;
  const band = (state.traces.join() === "integration" && integration?.band) || bandOf(state);
  if (!band) return reference;
  const startHz = centreOf(band) - (reference.bins >> 1) * reference.binHz;
  if (shifted.get(reference)?.startHz !== startHz)
    shifted.set(reference, { ...reference, startHz });
  return shifted.get(reference) ?? reference;
}

/** @param {number} oneHz @param {number} otherHz 0 where it is not known */
export function sameRbw(oneHz, otherHz) {
  return !oneHz || !otherHz || Math.abs(oneHz / otherHz - 1) <= 0.01;
}

/** What levels need added for the reference's gain and, as far as they are noise, for its RBW.
 * @param {Reference} reference @param {number} rbwHz @param {Acquisition} [acquisition] */
export function matchingDb({ gainDb, noiseBandwidthHz }, rbwHz, acquisition) {
  const ownDb = acquisition?.gainDb;
  const forGain = typeof gainDb === "number" && typeof ownDb === "number" ? gainDb - ownDb : 0;
  return forGain + (sameRbw(noiseBandwidthHz, rbwHz) ? 0 : toDecibels(noiseBandwidthHz / rbwHz));
}

/** @param {Spectrum} spectrum @param {Grid} grid @param {"max" | "min" | "mean"} merge */
function mergeOnto(spectrum, grid, merge) {
  const merged = new Float32Array(grid.bins).fill(NaN);
  const pick = merge === "min" ? Math.min : Math.max;
  for (let bin = 0; bin < grid.bins; bin++) {
    const [startHz, stopHz] = [frequencyOf(grid, bin - 0.5), frequencyOf(grid, bin + 0.5)];
    const { first, end } = binsWithin(spectrum, startHz, stopHz);
    if (first >= end) continue;
    const levels = spectrum.levels.subarray(first, end);
    merged[bin] =
      merge === "mean"
        ? toDecibels(levels.reduce((sum, level) => sum + toPower(level), 0) / levels.length)
        : levels.reduce((one, other) => pick(one, other));
  }
  return merged;
}

/** @param {Grid} grid @param {Reference} reference @param {"mean" | "peak"} trace */
function mergeReference(grid, reference, trace) {
  const mean = spectrumOn(reference, reference.mean);
  const sameFft = sameRbw(grid.noiseBandwidthHz, reference.noiseBandwidthHz);
  if (trace === "mean") return mergeOnto(mean, grid, sameFft ? (grid.merge ?? "max") : "mean");
  const peak = mergeOnto(spectrumOn(reference, reference.peak), grid, sameFft ? "max" : "mean");
  if (!sameFft || !reference.exact || grid.binHz < reference.binHz * 1.5) return peak;
  // The highest of n bins of noise exceeds the peak of one by their mean times ln n.
  const noise = mergeOnto(mean, grid, "min");
  const extra = Math.log(grid.binHz / reference.binHz);
  return peak.map((level, bin) => toDecibels(toPower(level) + toPower(noise[bin]) * extra));
}

/** The reference's bins, merged as those of the grid were.
 * @param {Grid} grid @param {Reference} reference @param {"mean" | "peak"} trace */
function referenceOn(grid, reference, trace) {
  const known = cache.get(reference) ?? new Map();
  cache.set(reference, known);
  const key = [
    grid.startHz,
    grid.binHz,
    grid.bins,
    grid.noiseBandwidthHz,
    grid.merge,
    trace,
  ].join();
  if (!known.has(key)) {
    if (known.size >= CACHED_GRIDS) known.clear();
    known.set(key, mergeReference(grid, reference, trace));
  }
  return spectrumOn(grid, known.get(key));
}

/** @param {Reference} reference @param {Grid} grid */
function isMergedMore(reference, grid) {
  const sameFft = sameRbw(grid.noiseBandwidthHz, reference.noiseBandwidthHz);
  return sameFft && reference.binHz >= grid.binHz * 1.5;
}

/** Four numbers for each column of the waterfall: the level to subtract, the two edges (in columns)
 * between which a row's highest bin meets that level, and a spare.
 * @param {Grid} grid @param {Reference} reference @param {"mean" | "peak"} trace
 * @param {Range} range @param {number} columns */
export function referenceColumns(grid, reference, trace, range, columns) {
  const widens = isMergedMore(reference, grid) && (trace === "peak" || !reference.merge);
  const base = widens
    ? spectrumOn(reference, reference[trace])
    : referenceOn(grid, reference, trace);
  const columnHz = (range.stopHz - range.startHz) / columns;
  const edgeOf = (/** @type {number} */ bin) =>
    (frequencyOf(base, bin - 0.5) - range.startHz) / columnHz;
  const texels = new Float32Array(4 * columns);
  resample(base, range, columns).forEach((level, column) => {
    const startHz = range.startHz + column * columnHz;
    const { first, end } = binsWithin(base, startHz, range.startHz + (column + 1) * columnHz);
    const edges = widens && first < end ? [edgeOf(first), edgeOf(end)] : [column, column + 1];
    texels.set([level, ...edges], 4 * column);
  });
  return texels;
}

/** A reference from the screen may hold merged bins. Finer ones are merged alike to meet it, or
 * they would dip beside each carrier.
 * @param {Spectrum} spectrum @param {Reference} reference @param {"mean" | "peak"} trace */
function asCoarseAs(spectrum, reference, trace) {
  const { startHz, stopHz } = extentOf(spectrum);
  const { first, end } = binsWithin(reference, startHz, stopHz);
  if (!isMergedMore(reference, spectrum) || first >= end) return spectrum;
  const grid = {
    ...spectrum,
    startHz: frequencyOf(reference, first),
    binHz: reference.binHz,
    bins: end - first,
  };
  const merge = trace === "peak" ? "max" : (reference.merge ?? "max");
  return spectrumOn(grid, mergeOnto(spectrum, grid, merge));
}

/** @param {Spectrum} spectrum @param {Reference} reference @param {"mean" | "peak"} trace */
export function subtractReference(spectrum, reference, trace) {
  const own = asCoarseAs(spectrum, reference, trace);
  const base = referenceOn(own, reference, trace).levels;
  const offsetDb = matchingDb(reference, own.noiseBandwidthHz, own.acquisition);
  return spectrumOn(
    own,
    own.levels.map((level, bin) => level + offsetDb - base[bin]),
  );
}
