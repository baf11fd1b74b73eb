import { formatHertz } from "../base/format.js";
import { overlaps } from "../base/numbers.js";
import { extentOf, resample, sameGrid, spectrumOn } from "../base/spectrum.js";
import { receiverOf } from "./state.js";

/** @import { Grid, Spectrum } from "../base/spectrum.js" */
/** @import { State } from "./state.js" */

/**
 * Stored traces in dBFS, and the settings that they hold for.
 * @typedef {object} ReferenceFields
 * @property {Float32Array} mean
 * @property {Float32Array} peak
 * @property {number} time
 * @property {number | "auto"} gainDb
 * @property {boolean} refined taken with a finer FFT than the receiver's own
 */
/** @typedef {Grid & ReferenceFields} Reference */

/** The reference that is being subtracted. @param {State} state */
export function activeReference(state) {
  return state.subtract ? state.reference : null;
}

/** @param {Spectrum} spectrum @param {Reference} reference @param {"mean" | "peak"} trace */
export function subtractReference(spectrum, reference, trace) {
  const base = sameGrid(spectrum, reference)
    ? reference[trace]
    : resample(spectrumOn(reference, reference[trace]), extentOf(spectrum), spectrum.bins);
  return spectrumOn(
    spectrum,
    spectrum.levels.map((level, bin) => level - base[bin]),
  );
}

/** Why the difference from the reference would mislead, or "".
 * @param {State} state @param {Grid} live */
export function referenceMismatch(state, live) {
  const reference = activeReference(state);
  if (!reference) return "";
  if (!overlaps(extentOf(reference), extentOf(live))) {
    return "The reference does not cover these frequencies.";
  }
  if (reference.gainDb !== receiverOf(state)?.gain_db) {
    return "The reference was stored at another gain.";
  }
  if (Math.abs(reference.noiseBandwidthHz / live.noiseBandwidthHz - 1) > 0.01) {
    return `The reference was stored at an RBW of ${formatHertz(reference.noiseBandwidthHz, 3)}.`;
  }
  return "";
}
