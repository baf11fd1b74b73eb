import { formatFrequency, signed } from "../../base/format.js";
import { centreOf, contains, spanOf } from "../../base/numbers.js";
import { frequencyOf, levelAt, strongestBin } from "../../base/spectrum.js";
import { notify } from "../../model/app.js";
import { formatLevel } from "../../model/readings.js";
import { visibleRange } from "../../model/state.js";
import { shownTraces } from "../../model/units.js";
import { findPeaks } from "./peaks.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Trace } from "../../model/units.js" */

export const MAX_MARKERS = 6;
const EXCURSION_DB = 6;
/** A search radius that includes no other bin. */
const ON_THE_BIN_HZ = 1e-3;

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
 * @param {number} [radiusHz] it goes to the strongest bin within this distance */
export function placeMarker({ store, signal }, hz, radiusHz = 0) {
  const [trace] = radiusHz > 0 ? shownTraces(signal, store.state) : [];
  const bin = trace ? strongestBin(trace, hz - radiusHz, hz + radiusHz) : -1;
  const markers = [...store.state.markers];
  markers[store.state.activeMarker] = bin < 0 ? hz : frequencyOf(trace, bin);
  store.set({ markers });
  if (bin >= 0) noteSnap(store, frequencyOf(trace, bin), trace.binHz);
}

/** @param {App["store"]} store @param {number} hz @param {number} binHz */
function noteSnap(store, hz, binHz) {
  const kept = store.state.snaps.filter(
    (snap) => snap.hz !== hz && store.state.markers.includes(snap.hz),
  );
  store.set({ snaps: [...kept, { hz, binHz }] });
}

/** A marker that was put on a peak is only as exact as that bin was wide. It would read the peak's
 * flank once a zoom has split the bins or a pan has regrouped them, so it then finds the peak anew.
 * @param {App} app @param {Trace | undefined} trace the one that markers read */
export function refineMarkers({ store }, trace) {
  for (const { hz, binHz } of store.state.snaps) {
    if (!trace || trace.binHz > binHz * 1.01 || !store.state.markers.includes(hz)) continue;
    const position = (hz - trace.startHz) / trace.binHz;
    if (trace.binHz === binHz && Math.abs(position - Math.round(position)) < 0.01) continue;
    const radiusHz = (binHz + trace.binHz) * 0.49;
    const bin = strongestBin(trace, hz - radiusHz, hz + radiusHz);
    if (bin < 0) continue;
    const finerHz = frequencyOf(trace, bin);
    store.set({ markers: store.state.markers.map((other) => (other === hz ? finerHz : other)) });
    noteSnap(store, finerHz, trace.binHz);
  }
}

/** Puts a new marker on the strongest peak that has none. @param {App} app */
export function addMarker(app) {
  const { markers } = app.store.state;
  const range = visibleRange(app.store.state);
  if (markers.length >= MAX_MARKERS) notify(app, `There are at most ${MAX_MARKERS} markers.`);
  if (markers.length >= MAX_MARKERS || !range) return;
  const { peaks, toleranceHz } = visiblePeaks(app);
  const free = peaks.find((peak) => markers.every((hz) => Math.abs(hz - peak) > toleranceHz));
  app.store.set({ markers: [...markers, centreOf(range)], activeMarker: markers.length });
  if (free !== undefined) placeMarker(app, free, ON_THE_BIN_HZ);
}

/** @param {App} app @param {number} [index] */
export function removeMarker({ store }, index = store.state.activeMarker) {
  const markers = store.state.markers.filter((_, other) => other !== index);
  store.set({ markers, activeMarker: Math.max(markers.length - 1, 0) });
}

/** @param {App} app */
export function markStrongestPeak(app) {
  const { peaks } = visiblePeaks(app);
  if (peaks.length > 0) placeMarker(app, peaks[0], ON_THE_BIN_HZ);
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
  return Number.isFinite(next)
    ? placeMarker(app, next, ON_THE_BIN_HZ)
    : notify(app, "There is no further peak.");
}

/** The marker if it is on screen, else the strongest peak there. @param {App} app */
export function markerOrPeakHz(app) {
  const { state } = app.store;
  const [range, markedHz] = [visibleRange(state), state.markers[state.activeMarker]];
  if (!range) return null;
  return contains(range, markedHz) ? markedHz : (visiblePeaks(app).peaks[0] ?? centreOf(range));
}

/** Each marker's reading, and from the second on its difference from the first.
 * @param {Scene} scene */
export function markerReadings(scene) {
  const [trace] = scene.traces;
  const { markers } = scene.state;
  const resolutionHz = trace?.binHz ?? spanOf(scene.range) / 1000;
  const levels = markers.map((hz) => (trace ? levelAt(trace, hz) : NaN));
  return markers.map((hz, index) => {
    const deltaDb = levels[index] - levels[0];
    return {
      hz,
      level: levels[index],
      name: `M${index + 1}`,
      frequencyText: formatFrequency(hz, resolutionHz),
      levelText: formatLevel(levels[index], scene),
      delta: index > 0 && {
        frequencyText: signed(formatFrequency(hz - markers[0], resolutionHz)),
        levelText: Number.isNaN(deltaDb) ? "–" : signed(formatLevel(deltaDb, scene, "dB")),
      },
    };
  });
}
