import { centreOf, contains, rangeAround, roundStep, spanOf } from "../../base/numbers.js";
import { notify } from "../../model/app.js";
import {
  bandOf,
  isArchive,
  liveBand,
  lockReason,
  receiverOf,
  refuseIf,
  sweepOf,
  visibleRange,
} from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { hasStatus } from "../../protocol/api.js";
import { patchConfig } from "../access/config.js";
import { showLastRecording } from "../history/bands.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { ReceiverConfig } from "../../protocol/types.js" */

/** The frequencies to fall back to when a change of direct sampling puts the current one out of
 * range. */
const DIRECT_HOME_HZ = 7.1e6;
const TUNER_HOME_HZ = 100e6;
const STEP_MEMORY_MS = 1000;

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
  stepped = null;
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

/** Where the latest steps lead. The config lags behind quick clicks, so they count from here.
 * @type {{receiverId: string | null, hz: number, doneAtMs: number} | null} */
let stepped = null;

/** Retunes by about a tenth of what is on screen. Steps that come while a request is under way go
 * out together after it. @param {App} app @param {1 | -1} direction */
export async function stepTuning(app, direction) {
  const { store } = app;
  const { receiverId } = store.state;
  const [receiver, range] = [receiverOf(store.state), visibleRange(store.state)];
  if (!receiver || !range) return;
  if (sweepOf(store.state)) throw new Error("The receiver is sweeping.");
  const recent =
    stepped?.receiverId === receiverId && performance.now() < stepped.doneAtMs + STEP_MEMORY_MS;
  const run = recent && stepped ? stepped : { receiverId, hz: receiver.frequency_hz, doneAtMs: 0 };
  let fromHz = run.hz;
  run.hz += direction * Math.ceil(roundStep(spanOf(range) / 25));
  if (run.doneAtMs === Infinity) return;
  stepped = Object.assign(run, { doneAtMs: Infinity });
  try {
    while (fromHz !== run.hz && stepped === run && store.state.receiverId === receiverId) {
      const [{ hz }, shown] = [run, visibleRange(store.state)];
      await configure(app, { frequency_hz: hz });
      if (store.state.zoom && shown)
        store.set({ zoom: rangeAround(centreOf(shown) + hz - fromHz, spanOf(shown)) });
      fromHz = hz;
    }
    run.doneAtMs = performance.now();
  } catch (error) {
    stepped = null;
    throw error;
  }
}

/** The tuner stays where it is, so the frequency at the antenna moves with the offset.
 * @param {App} app @param {number} offsetHz */
export async function setConverterOffset(app, offsetHz) {
  const receiver = receiverOf(app.store.state);
  if (!receiver) return;
  const tunerHz = receiver.frequency_hz - receiver.converter_offset_hz;
  await configure(app, { converter_offset_hz: offsetHz, frequency_hz: tunerHz + offsetHz });
  const { zoom } = app.store.state;
  const shiftHz = offsetHz - receiver.converter_offset_hz;
  app.store.set({ zoom: zoom && rangeAround(centreOf(zoom) + shiftHz, spanOf(zoom)) });
}

/** Shows a frequency, and retunes only if it lies outside the band.
 * @param {App} app @param {number} centreHz @param {number} spanHz */
export async function goTo(app, centreHz, spanHz) {
  const { state } = app.store;
  const band = bandOf(state);
  if (!band) return;
  if (isArchive(state) && !contains(band, centreHz)) {
    await showLastRecording(app, rangeAround(centreHz, spanHz));
  } else if (contains(liveBand(state) ?? band, centreHz) && !contains(band, centreHz)) {
    returnToLive(app);
  } else if (!contains(band, centreHz)) {
    const reason = lockReason(app.store.state);
    if (reason) throw new Error(`That is outside the band being received. ${reason}`);
    const rateHz = receiverOf(app.store.state)?.sample_rate_hz ?? 0;
    await retune(app, centreHz + (spanHz < rateHz / 4 ? dcAvoidanceHz(rateHz) : 0));
  }
  app.store.set({ zoom: rangeAround(centreHz, spanHz) });
}
