import { rangeAround, roundStep, spanOf } from "../../base/numbers.js";
import { receiverOf, sweepOf, visibleRange } from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { stopListening } from "../audio/vfo.js";
import { markerOrPeakHz } from "../measure/markers.js";
import { configure, dcAvoidanceHz, retune } from "./tuning.js";

/** @import { App } from "../../model/app.js" */
/** @import { SweepSpan } from "../../protocol/types.js" */

const DEFAULT_BINS = 4000;

/** @param {number} spanHz */
export function defaultBinHz(spanHz) {
  return roundStep(spanHz / DEFAULT_BINS);
}

/** @param {App} app @param {SweepSpan} sweep */
export async function startSweep(app, sweep) {
  await configure(app, { sweep });
  returnToLive(app);
  stopListening(app);
  app.store.set({ zoom: null, leftSweep: false });
}

/** Leaves the sweep for one signal.
 * @param {App} app @param {number | null} [hz] else the marker, or the strongest on screen */
export async function tuneFromSweep(app, hz = markerOrPeakHz(app)) {
  const { state } = app.store;
  const [receiver, range] = [receiverOf(state), visibleRange(state)];
  if (hz === null || !receiver || !range) return;
  const offCentreHz = dcAvoidanceHz(receiver.sample_rate_hz);
  await retune(app, Math.round((hz + offCentreHz) / 1000) * 1000);
  returnToLive(app);
  const zoomed = spanOf(range) < receiver.sample_rate_hz / 2;
  app.store.set({ zoom: zoomed ? rangeAround(hz, spanOf(range)) : null });
}

/** Leaves the sweep, or resumes the last one. @param {App} app */
export async function toggleSweep(app) {
  const last = app.store.state.capabilities?.last_sweep;
  if (sweepOf(app.store.state)) await tuneFromSweep(app);
  else if (last) await startSweep(app, last);
  else app.store.set({ panel: "radio" });
}
