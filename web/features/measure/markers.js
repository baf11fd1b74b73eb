import { formatFrequency, signed } from "../../base/format.js";
import { centreOf, contains, spanOf } from "../../base/numbers.js";
import { frequencyOf, levelAt, strongestBin } from "../../base/spectrum.js";
import { notify } from "../../model/app.js";
import { formatLevel } from "../../model/readings.js";
import { activeReference } from "../../model/reference.js";
import { visibleRange } from "../../model/state.js";
import { shownTraces, toPlotUnit } from "../../model/units.js";
import { carrierAt } from "./carrier.js";
import { detailsOf, kindOf } from "./detail.js";
import { findPeaks } from "./peaks.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Detail } from "./detail.js" */

export const MAX_MARKERS = 6;
const EXCURSION_DB = 6;
/** A search radius that includes no other bin. */
const ON_THE_BIN_HZ = 1e-3;
/** The stream and the history round levels by up to a quarter of a decibel. */
const AGREEMENT_DB = 0.4;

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

/** The strongest of the finest bins under a marker, and the carrier there, in the plot's unit.
 * @param {Scene} scene @param {number} hz @param {Detail | undefined} detail
 * @param {number} radiusHz */
function peakNear({ state, traces: [trace] }, hz, detail, radiusHz) {
  const kind = kindOf(trace.name);
  const fine = detail && toPlotUnit(detail, kind, state);
  const [ownBin, shownHz] = [strongestBin(trace, hz, hz), trace.binHz];
  // Bins that were merged by their maximum show whether the detail is of the same signal.
  const isMean = kind === "mean" && trace.merge === "mean";
  const fineLevel = fine && ownBin >= 0 && levelAt(fine, frequencyOf(trace, ownBin), shownHz);
  const agrees = isMean || Math.abs(Number(fineLevel) - trace.levels[ownBin]) <= AGREEMENT_DB;
  const spectrum = fine && agrees ? fine : trace;
  const reachHz = radiusHz + spectrum.binHz;
  const bin = strongestBin(spectrum, hz - reachHz, hz + reachHz);
  const { levels } = spectrum;
  const isTop = !(levels[bin - 1] > levels[bin] || levels[bin + 1] > levels[bin]);
  const ffts =
    spectrum === fine ? detail?.ffts : trace.name === "integration" && state.integration?.ffts;
  const carrier = isTop && !activeReference(state) ? carrierAt(spectrum, bin, ffts || 1) : null;
  return { spectrum, bin, carrier, plainLevel: levelAt(isMean ? spectrum : trace, hz) };
}

/** A marker that was put on a peak is only as exact as that bin was wide. It finds the peak anew in
 * any finer bins, and then moves to the carrier's own frequency, which a link so keeps.
 * @param {App} app @param {Scene} scene */
export function refineMarkers({ store }, scene) {
  const { snaps, markers } = store.state;
  if (snaps.length === 0 || !scene.traces[0] || markers !== scene.state.markers) return;
  const details = detailsOf(scene);
  for (const { hz, binHz } of snaps.filter((snap) => markers.includes(snap.hz))) {
    const detail = details[markers.indexOf(hz)];
    if (Math.min(scene.traces[0].binHz, detail?.binHz ?? Infinity) > binHz * 1.01) continue;
    const { spectrum, bin, carrier } = peakNear(scene, hz, detail, binHz / 2);
    if (bin < 0 || spectrum.binHz > binHz * (carrier ? 1.01 : 0.99)) continue;
    const finerHz = carrier?.hz ?? frequencyOf(spectrum, bin);
    store.set({ markers: store.state.markers.map((other) => (other === hz ? finerHz : other)) });
    // The next FFT is four times as fine, so this waits for that one.
    noteSnap(store, finerHz, spectrum.binHz * (carrier ? 0.9 : 1));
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

/** @type {WeakMap<Scene, ReturnType<typeof readMarkers>>} */
const readingsOf = new WeakMap();

/** Several layers ask for the same scene's. @param {Scene} scene */
export function markerReadings(scene) {
  const readings = readingsOf.get(scene) ?? readMarkers(scene);
  readingsOf.set(scene, readings);
  return readings;
}

/** Each marker's reading, and from the second on its difference from the first.
 * @param {Scene} scene */
function readMarkers(scene) {
  const [trace] = scene.traces;
  const details = detailsOf(scene);
  const readings = scene.state.markers.map((hz, index) => {
    if (!trace) return { hz, level: NaN, resolutionHz: spanOf(scene.range) / 1000 };
    const radiusHz =
      details[index] && details[index].binHz < trace.binHz * 0.9 ? trace.binHz / 2 : 0;
    const { spectrum, carrier, plainLevel } = peakNear(scene, hz, details[index], radiusHz);
    if (carrier) return { ...carrier, resolutionHz: spectrum.binHz / 20 };
    return { hz, level: plainLevel, resolutionHz: trace.binHz };
  });
  return readings.map(({ hz, level, resolutionHz }, index) => {
    const deltaDb = level - readings[0].level;
    return {
      hz,
      level,
      name: `M${index + 1}`,
      frequencyText: formatFrequency(hz, resolutionHz),
      levelText: formatLevel(level, scene),
      delta: index > 0 && {
        frequencyText: signed(formatFrequency(hz - readings[0].hz, resolutionHz)),
        levelText: Number.isNaN(deltaDb) ? "–" : signed(formatLevel(deltaDb, scene, "dB")),
      },
    };
  });
}
