import { formatHertz } from "../../base/format.js";
import { overlaps } from "../../base/numbers.js";
import { extentOf } from "../../base/spectrum.js";
import { load, save } from "../../base/storage.js";
import { notify } from "../../model/app.js";
import { historyTrace } from "../../model/history_traces.js";
import { activeReference } from "../../model/reference.js";
import { DEFAULT_TRACES, liveBand, receiverOf, showsHistory } from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { measuresIntegration } from "./band_power.js";

/** @import { Grid } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Reference } from "../../model/reference.js" */
/** @import { State } from "../../model/state.js" */

/** @param {App} app */
function storageName({ store }) {
  return `reference:${store.state.receiverId}`;
}

/** @param {App} app @param {Reference | null} reference */
function setReference(app, reference) {
  app.store.set({ reference, subtract: reference !== null, manualLevels: null });
  const plain = reference && { ...reference, mean: [...reference.mean], peak: [...reference.peak] };
  if (!save(storageName(app), plain) && reference) {
    notify(app, "This browser cannot save the reference, so a reload will lose it.");
  }
}

/** Stores the integration if it is on screen, else the running average, and subtracts it.
 * @param {App} app */
export function storeReference(app) {
  const { state } = app.store;
  const { signal } = app;
  const receiver = receiverOf(state);
  const [integrated, inHistory] = [measuresIntegration(state), showsHistory(state)];
  const source = signal.trace(integrated ? "integration" : "average", state);
  const peak = inHistory
    ? historyTrace(signal, state, "meanOfPeaks")?.levels
    : signal.holds?.meanOfPeaks.levels();
  if (!source || !receiver) throw new Error("There is no spectrum to store yet.");
  const { levels, ...grid } = source;
  const ownBinHz = receiver.sample_rate_hz / receiver.fft_size;
  const fftBinHz =
    integrated || inHistory ? grid.binHz : (state.appliedView?.fft_bin_hz ?? ownBinHz);
  setReference(app, {
    ...grid,
    mean: levels,
    peak: !integrated && peak?.length === levels.length ? peak : levels,
    time: periodOf(signal, state).to,
    gainDb: receiver.gain_db,
    refined: fftBinHz < ownBinHz * 0.99,
  });
}

/** @param {App} app */
export function clearReference(app) {
  setReference(app, null);
}

/** Differences need another scale than levels. @param {App} app @param {boolean} subtract */
export function setSubtraction({ store }, subtract) {
  if (store.state.reference) store.set({ subtract, manualLevels: null });
}

/** After a retune to another band, subtracting the old one, or showing its integration alone,
 * would leave the screen blank. Both are kept, to be switched on again. @param {App} app */
export function hideOtherBandOnRetune(app) {
  const { store } = app;
  let before = liveBand(store.state);
  store.watch(["config"], (state) => {
    const [old, band] = [before, liveBand(state)];
    before = band;
    if (!old || !band || showsHistory(state)) return;
    const left = (/** @type {Grid | null | undefined} */ grid) =>
      grid && overlaps(extentOf(grid), old) && !overlaps(extentOf(grid), band);
    if (state.subtract && left(state.reference)) {
      setSubtraction(app, false);
      notify(app, "The reference is for another band, and is no longer subtracted.");
    }
    if (state.traces.includes("integration") && left(state.integration?.spectrum)) {
      const others = state.traces.filter((name) => name !== "integration");
      store.set({ traces: others.length > 0 ? others : DEFAULT_TRACES, manualLevels: null });
    }
  });
}

/** @param {App} app */
export function restoreReference(app) {
  app.store.watch(["receiverId"], () => {
    const saved = load(storageName(app));
    // JSON has null for a bin with no data.
    const read = (/** @type {(number | null)[]} */ list) =>
      Float32Array.from(list, (db) => db ?? NaN);
    const traces = saved && { mean: read(saved.mean), peak: read(saved.peak) };
    app.store.set({ reference: saved && { ...saved, ...traces } });
  });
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
