// The settings that data were taken with. They travel with each frame, row and trace, so that a
// later change of the receiver cannot relabel what is on screen.
import { receiverOf } from "./state.js";

/** @import { Acquisition } from "../base/spectrum.js" */
/** @import { Frame } from "../protocol/frame.js" */
/** @import { State } from "./state.js" */

/** Gain and calibration from a reply or a stretch of the history, which has null for unknown.
 * @param {{gain_db?: number | null, calibration_db?: number | null}} reply
 * @returns {Acquisition} */
export function acquisitionFrom(reply) {
  return { gainDb: reply.gain_db ?? null, calibrationDb: reply.calibration_db ?? null };
}

/** @param {Acquisition | null | undefined} one @param {Acquisition | null | undefined} other */
export function sameAcquisition(one, other) {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}

/** Frames from before a change of settings may come after the news of it, so the settings are read
 * only when a frame says that they have changed.
 * @param {Frame} frame @param {State} state @param {Acquisition | null} last of the frame before
 * @returns {Acquisition} `last` itself if nothing has changed */
export function acquisitionOfFrame(frame, state, last) {
  const receiver = receiverOf(state);
  const isNew = frame.settingsChanged || !last;
  const next = {
    gainDb: frame.gainDb,
    calibrationDb: frame.calibrationDb,
    receiver: isNew ? (receiver ?? undefined) : last.receiver,
    shortestBurstS: state.appliedView?.shortest_burst_s,
  };
  const keys = /** @type {(keyof typeof next)[]} */ (Object.keys(next));
  return last && keys.every((key) => next[key] === last[key]) ? last : next;
}

/** What holds for all of several stretches of data.
 * @param {(Acquisition | undefined)[]} all @returns {Acquisition | undefined} */
export function commonAcquisition(all) {
  const [first] = all;
  if (all.every((one) => one === first)) return first;
  const common = (/** @type {"gainDb" | "calibrationDb"} */ key) =>
    all.every((one) => one?.[key] === first?.[key]) ? (first?.[key] ?? null) : null;
  const mixed = all.some((one) => one?.mixed || one?.gainDb !== first?.gainDb);
  return { gainDb: common("gainDb"), calibrationDb: common("calibrationDb"), mixed };
}
