import { contains, rangeAround, roundStep, spanOf } from "../../base/numbers.js";
import { notify } from "../../model/app.js";
import {
  bandOf,
  lockReason,
  receiverOf,
  refuseIf,
  sweepOf,
  visibleRange,
} from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { hasStatus } from "../../protocol/api.js";
import { patchConfig } from "../access/config.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { ReceiverConfig } from "../../protocol/types.js" */

/** The frequencies to fall back to when a change of direct sampling puts the current one out of
 * range. */
const DIRECT_HOME_HZ = 7.1e6;
const TUNER_HOME_HZ = 100e6;

/** Changes the receiver for everyone. Throws with the reason if that is refused.
 * @param {App} app @param {Partial<ReceiverConfig>} changes */
export async function configure(app, changes) {
  const { state } = app.store;
  refuseIf(lockReason(state));
  await patchConfig(app, { receivers: { [String(state.receiverId)]: changes } });
}

/** The direct sampling that a frequency needs, if that is not the present one. A dongle's HF input
 * is on the Q branch. @param {State} state @param {number} hz */
function branchFor(state, hz) {
  const receiver = receiverOf(state);
  if (!receiver || !state.capabilities?.direct_sampling) return undefined;
  const edges = state.capabilities.frequency_ranges_hz.flat();
  if (edges.length === 0) return undefined;
  if (receiver.direct_sampling !== "off") return hz > Math.max(...edges) ? "off" : undefined;
  return hz < Math.min(...edges) && hz >= receiver.converter_offset_hz ? "q" : undefined;
}

/** The two ranges hardly overlap, so the frequency mostly has to move too.
 * @param {App} app @param {ReceiverConfig["direct_sampling"]} branch */
export async function setDirectSampling(app, branch) {
  try {
    await configure(app, { direct_sampling: branch });
  } catch (error) {
    if (!hasStatus(error, 400)) throw error;
    const offsetHz = receiverOf(app.store.state)?.converter_offset_hz ?? 0;
    const hz = offsetHz + (branch === "off" ? TUNER_HOME_HZ : DIRECT_HOME_HZ);
    await configure(app, { direct_sampling: branch, frequency_hz: hz, sweep: false });
    returnToLive(app);
    app.store.set({ zoom: null });
  }
}

/** Ends a sweep, and returns to the present. @param {App} app @param {number} hz */
export async function retune(app, hz) {
  const ending = sweepOf(app.store.state) && { sweep: /** @type {const} */ (false) };
  const branch = branchFor(app.store.state, hz);
  await configure(app, { frequency_hz: Math.round(hz), direct_sampling: branch, ...ending });
  if (branch) notify(app, `Direct sampling is now ${branch === "off" ? "off" : "on"}.`);
  if (ending) app.store.set({ leftSweep: true });
  if (app.store.state.until !== null) returnToLive(app);
}

/** A narrow signal is tuned this far off centre, clear of the DC spike.
 * @param {number} sampleRateHz */
export function dcAvoidanceHz(sampleRateHz) {
  return roundStep(sampleRateHz / 12);
}

/** A zoomed view keeps its span, and moves to the new frequency.
 * @param {App} app @param {number} hz */
export async function tune(app, hz) {
  const { zoom } = app.store.state;
  await retune(app, hz);
  app.store.set({ zoom: zoom && rangeAround(hz, spanOf(zoom)) });
}

/** Retunes by about a tenth of what is on screen. @param {App} app @param {1 | -1} direction */
export async function stepTuning(app, direction) {
  const { state } = app.store;
  const [receiver, range] = [receiverOf(state), visibleRange(state)];
  if (!receiver || !range) return;
  if (sweepOf(state)) throw new Error("The receiver is sweeping.");
  const stepHz = direction * Math.ceil(roundStep(spanOf(range) / 25));
  await configure(app, { frequency_hz: receiver.frequency_hz + stepHz });
  if (!state.zoom) return;
  app.store.set({ zoom: { startHz: range.startHz + stepHz, stopHz: range.stopHz + stepHz } });
}

/** The tuner stays where it is, so the frequency at the antenna moves with the offset.
 * @param {App} app @param {number} offsetHz */
export async function setConverterOffset(app, offsetHz) {
  const receiver = receiverOf(app.store.state);
  if (!receiver) return;
  const tunerHz = receiver.frequency_hz - receiver.converter_offset_hz;
  await configure(app, { converter_offset_hz: offsetHz, frequency_hz: tunerHz + offsetHz });
}

/** Shows a frequency, and retunes only if it lies outside the band.
 * @param {App} app @param {number} centreHz @param {number} spanHz */
export async function goTo(app, centreHz, spanHz) {
  const band = bandOf(app.store.state);
  if (!band) return;
  if (!contains(band, centreHz)) {
    const reason = lockReason(app.store.state);
    if (reason) throw new Error(`That is outside the band being received. ${reason}`);
    const rateHz = receiverOf(app.store.state)?.sample_rate_hz ?? 0;
    await retune(app, centreHz + (spanHz < rateHz / 4 ? dcAvoidanceHz(rateHz) : 0));
  }
  app.store.set({ zoom: rangeAround(centreHz, spanHz) });
}
