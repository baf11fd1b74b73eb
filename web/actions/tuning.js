import { contains, rangeAround, roundStep, spanOf } from "../base/numbers.js";
import { bandOf, lockReason, receiverOf, sweepOf, visibleRange } from "../state/state.js";
import { hasStatus } from "../wire/api.js";
import { refreshAccess } from "./access.js";
import { returnToLive } from "./time.js";

/** @import { ReceiverConfig } from "../wire/types.js" */
/** @import { App } from "./app.js" */

/** Changes settings with the token. @param {App} app @param {object} body a merge patch */
export async function patchConfig(app, body) {
  try {
    app.store.set({ config: await app.api.request("PATCH", "config", { body }) });
  } catch (error) {
    if (hasStatus(error, 401)) refreshAccess(app);
    throw error;
  }
}

/** Changes the receiver for everyone. Throws with the reason if that is refused.
 * @param {App} app @param {Partial<ReceiverConfig>} changes */
export async function configure(app, changes) {
  const { state } = app.store;
  if (lockReason(state)) throw new Error(lockReason(state));
  await patchConfig(app, { receivers: { [String(state.receiverId)]: changes } });
}

/** Ends a sweep, and returns to the present. @param {App} app @param {number} hz */
export async function retune(app, hz) {
  const ending = sweepOf(app.store.state) && { sweep: /** @type {const} */ (false) };
  await configure(app, { frequency_hz: Math.round(hz), ...ending });
  if (ending) app.store.set({ leftSweep: true });
  if (app.store.state.until !== null) returnToLive(app);
}

/** A narrow signal is tuned this far off centre, clear of the spike that radios have there.
 * @param {number} sampleRateHz */
export function asideHz(sampleRateHz) {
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
    await retune(app, centreHz + (spanHz < rateHz / 4 ? asideHz(rateHz) : 0));
  }
  app.store.set({ zoom: rangeAround(centreHz, spanHz) });
}
