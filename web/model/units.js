import { toDecibels } from "../base/numbers.js";
import { spectrumOn } from "../base/spectrum.js";
import { activeReference, matchingDb, subtractReference } from "./reference.js";
import { TRACE_NAMES, isArchive, showsHistory } from "./state.js";

/** @import { Acquisition, Spectrum } from "../base/spectrum.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State, TraceName } from "./state.js" */

/**
 * @typedef {object} Unit
 * @property {string} label
 * @property {(noiseBandwidthHz: number, acquisition?: Acquisition) => number} offsetDb what to add
 * to dBFS that were taken with these settings, by default those on screen. NaN if they have no dBm.
 */
/** @typedef {Spectrum & {name: TraceName}} Trace */

/** Where the history merges bins, its mean reads a carrier low, so markers prefer its peaks.
 * @type {TraceName[]} */
const HISTORY_ORDER = ["integration", "max", "peak", "average", "live", "min"];

/** @param {State} state */
function showsLog(state) {
  return state.acquisition ? Boolean(state.acquisition.imported) : isArchive(state);
}

/** The unit of a total power, which is never per hertz. @param {State} state @returns {Unit} */
export function powerUnit(state) {
  if (showsLog(state)) return { label: "dB", offsetDb: () => 0 };
  const calibrationDb = state.acquisition?.calibrationDb ?? null;
  return state.unit === "dbm" && calibrationDb !== null
    ? { label: "dBm", offsetDb: (_, own) => (own ? (own.calibrationDb ?? NaN) : calibrationDb) }
    : { label: "dBFS", offsetDb: () => 0 };
}

/** The unit of a bin. @param {State} state @returns {Unit} */
export function levelUnit(state) {
  if (state.unit !== "density" || showsLog(state)) return powerUnit(state);
  return { label: "dBFS/Hz", offsetDb: (noiseBandwidthHz) => -toDecibels(noiseBandwidthHz || 1) };
}

/** The unit of the plot, which may show differences. @param {State} state @returns {Unit} */
export function plotUnit(state) {
  const reference = activeReference(state);
  if (!reference) return levelUnit(state);
  return { label: "dB", offsetDb: (rbwHz, own) => (own ? matchingDb(reference, rbwHz, own) : 0) };
}

/** Takes a spectrum from dBFS to the plot's unit.
 * @param {Spectrum} spectrum @param {"mean" | "peak"} kind @param {State} state */
export function toPlotUnit(spectrum, kind, state) {
  const reference = activeReference(state);
  if (reference) return subtractReference(spectrum, reference, kind);
  const offsetDb = levelUnit(state).offsetDb(spectrum.noiseBandwidthHz, spectrum.acquisition);
  if (offsetDb === 0) return spectrum;
  return spectrumOn(
    spectrum,
    spectrum.levels.map((level) => level + offsetDb),
  );
}

/** The traces on screen, in the plot's unit. Markers read the first.
 * @param {Signal} signal @param {State} state @returns {Trace[]} */
export function shownTraces(signal, state) {
  return (showsHistory(state) ? HISTORY_ORDER : TRACE_NAMES)
    .filter((name) => state.traces.includes(name))
    .flatMap((name) => {
      const spectrum = signal.trace(name, state);
      const kind = name === "peak" || name === "max" ? "peak" : "mean";
      return spectrum ? [{ ...toPlotUnit(spectrum, kind, state), name }] : [];
    });
}
