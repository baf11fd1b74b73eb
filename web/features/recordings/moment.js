// A click on the waterfall plays that moment, from a recording or from the rewind buffer.
import { formatHertz, formatTime } from "../../base/format.js";
import { attempt } from "../../model/app.js";
import { noSamplesReason, ownerReason, receiverStatusOf, refuseIf } from "../../model/state.js";
import { latestTimeOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";
import { MODES, passbandOf } from "../audio/modes.js";
import { queryOf } from "../audio/player.js";
import { defaultMode, findSignal, tuningOf } from "../audio/vfo.js";
import { eventNear } from "../events/overlay.js";
import { playCall } from "./list.js";
import { playFromServer } from "./player.js";

/** @import { App } from "../../model/app.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */
/** @import { ModeName } from "../audio/modes.js" */

/** @typedef {{hz: number, radiusHz: number, time: number, event: RadioEvent | null}} Moment */

/** A click is seldom on the first syllable. */
const LEAD_S = 0.5;
const LONGEST_S = 30;
const WIDEST_NARROW_HZ = 30e3;

/** @param {App} app */
function oldestHeld({ store: { state }, signal }) {
  const { from, capacity_s: capacityS = 0 } = receiverStatusOf(state)?.rewind ?? {};
  return Math.max(latestTimeOf(signal, state) - capacityS, from ?? -Infinity);
}

/** @param {App} app @param {Moment} moment */
function recordingAt({ store }, { hz, radiusHz, time }) {
  const away = (/** @type {{frequency_hz: number}} */ one) => Math.abs(one.frequency_hz - hz);
  return store.state.recordings
    .filter((one) => time > one.time - LEAD_S && time < one.time + one.duration_s)
    .filter((one) => away(one) < radiusHz + Math.max(MODES[one.mode].highHz, 3000))
    .sort((a, b) => away(a) - away(b))[0];
}

/** @param {Moment} moment @returns {ModeName} */
function modeOf({ hz, event }) {
  if (event?.modulation === "am" || event?.modulation === "ook") return "am";
  if (event && event.bandwidth_hz > WIDEST_NARROW_HZ) return "wfm";
  const usual = defaultMode(hz);
  return event && (event.modulation === "fm" || usual === "wfm") ? "nfm" : usual;
}

/** @param {App} app @param {Moment} moment */
function playFromRing(app, moment) {
  const { state } = app.store;
  const { hz, radiusHz, time, event } = moment;
  refuseIf(noSamplesReason(state));
  if (time < oldestHeld(app))
    throw new Error("That moment has left the rewind buffer, and no call was recorded there.");
  const mode = state.vfo?.mode ?? modeOf(moment);
  const frequencyHz =
    event && !mode.endsWith("sb")
      ? (event.carrier_hz ?? (mode.endsWith("fm") ? event.frequency_hz : event.peak_hz))
      : findSignal(app, mode, hz, radiusHz);
  const tuning = tuningOf({ mode, ...passbandOf(mode), ...state.vfo, frequencyHz }, state);
  // FM is loud noise before and after its signal.
  const bounds = mode.endsWith("fm") ? event : null;
  const from = Math.max(time - LEAD_S, bounds?.time ?? -Infinity);
  const end = bounds?.id ? bounds.time + bounds.duration_s : Infinity;
  const query = { ...queryOf(tuning), from, to: Math.min(end, from + LONGEST_S) };
  const title = `${formatHertz(Math.round(frequencyHz / 100) * 100)} ${MODES[mode].label}, ${formatTime(from, state.clock)}`;
  return playFromServer(app, receiverPath(state.receiverId, "audio"), query, title);
}

/** @param {App} app @param {Moment} moment */
function playMoment(app, moment) {
  refuseIf(ownerReason(app.store.state, "playing the past"));
  const recording = recordingAt(app, moment);
  return recording
    ? playCall(app, recording, moment.time - recording.time - LEAD_S)
    : playFromRing(app, moment);
}

/** Plays while the Calls panel or the player is open, or a listener has paused the waterfall. For a
 * listener who is live a click tunes, so then it only offers to.
 * @param {App} app @param {number} hz @param {number} radiusHz @param {number | null} time
 * @param {Drawing} drawing */
export function tapMoment(app, hz, radiusHz, time, drawing) {
  const { panel, playing, vfo, until, access } = app.store.state;
  if (time === null) return false;
  const moment = { hz, radiusHz, time, event: eventNear(drawing, hz, radiusHz, time) };
  const run = () => playMoment(app, moment);
  const isHeld = access?.owner === true && time > oldestHeld(app);
  if (panel === "calls" || (isHeld && (vfo ? until !== null : playing !== null))) {
    attempt(app, run);
    return true;
  }
  if (vfo && isHeld)
    app.store.set({
      notice: { text: "Listening live.", action: { label: "Play that moment", run } },
    });
  return false;
}
