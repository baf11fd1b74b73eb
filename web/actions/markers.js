import { centreOf, spanOf } from "../base/numbers.js";
import { findPeaks } from "../state/peaks.js";
import { frequencyOf, strongestBin } from "../state/spectrum.js";
import { MAX_MARKERS, visibleRange } from "../state/state.js";
import { shownTraces } from "../state/units.js";
import { tell } from "./app.js";

/** @import { App } from "./app.js" */

const EXCURSION_DB = 6;

/** The peaks on screen, strongest first. @param {App} app */
function visiblePeaks({ store, signal }) {
  const [trace] = shownTraces(signal, store.state);
  const range = visibleRange(store.state);
  if (!trace || !range) return { peaks: [], toleranceHz: 0 };
  return {
    peaks: findPeaks(trace, range, EXCURSION_DB),
    toleranceHz: Math.max(trace.binHz * 2, spanOf(range) / 200),
  };
}

/** Moves the active marker, which is made if there is none.
 * @param {App} app @param {number} hz
 * @param {number} [reachHz] it goes to the strongest bin within this distance */
export function placeMarker({ store, signal }, hz, reachHz = 0) {
  const [trace] = reachHz > 0 ? shownTraces(signal, store.state) : [];
  const bin = trace ? strongestBin(trace, hz - reachHz, hz + reachHz) : -1;
  const markers = [...store.state.markers];
  markers[store.state.activeMarker] = bin < 0 ? hz : frequencyOf(trace, bin);
  store.set({ markers });
}

/** Puts a new marker on the strongest peak that has none. @param {App} app */
export function addMarker(app) {
  const { markers } = app.store.state;
  const range = visibleRange(app.store.state);
  if (markers.length >= MAX_MARKERS) tell(app, `There are at most ${MAX_MARKERS} markers.`);
  if (markers.length >= MAX_MARKERS || !range) return;
  const { peaks, toleranceHz } = visiblePeaks(app);
  const free = peaks.find((peak) => markers.every((hz) => Math.abs(hz - peak) > toleranceHz));
  app.store.set({ markers: [...markers, free ?? centreOf(range)], activeMarker: markers.length });
}

/** @param {App} app @param {number} [index] */
export function removeMarker({ store }, index = store.state.activeMarker) {
  const markers = store.state.markers.filter((_, other) => other !== index);
  store.set({ markers, activeMarker: Math.max(markers.length - 1, 0) });
}

/** @param {App} app */
export function markStrongestPeak(app) {
  const { peaks } = visiblePeaks(app);
  if (peaks.length > 0) placeMarker(app, peaks[0]);
}

/** @param {App} app @param {"weaker" | "left" | "right"} direction */
export function markNextPeak(app, direction) {
  const { markers, activeMarker } = app.store.state;
  if (markers.length === 0) return markStrongestPeak(app);
  const { peaks, toleranceHz } = visiblePeaks(app);
  const distance = (/** @type {number} */ hz) => hz - markers[activeMarker];
  const rank = peaks.findIndex((hz) => Math.abs(distance(hz)) <= toleranceHz);
  const next = {
    weaker: peaks[rank + 1],
    left: Math.max(...peaks.filter((hz) => distance(hz) < -toleranceHz)),
    right: Math.min(...peaks.filter((hz) => distance(hz) > toleranceHz)),
  }[direction];
  return Number.isFinite(next) ? placeMarker(app, next) : tell(app, "There is no further peak.");
}
