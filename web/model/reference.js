import { extentOf, resample, sameGrid, spectrumOn } from "../base/spectrum.js";

/** @import { Grid, Spectrum } from "../base/spectrum.js" */
/** @import { State } from "./state.js" */

/**
 * Stored traces in dBFS, and the settings that they hold for.
 * @typedef {object} ReferenceFields
 * @property {Float32Array} mean
 * @property {Float32Array} peak
 * @property {number} time
 * @property {number | "auto" | "agc"} gainDb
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
