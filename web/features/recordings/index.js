import { FIRST_LIMIT, bindList } from "./list.js";
import { tapMoment } from "./moment.js";
import { bindRecordSwitch } from "./switch.js";

/** @import { Feature } from "../../ui/feature.js" */
/** @import { ModeName } from "../audio/modes.js" */

/**
 * @typedef {object} Recording
 * @property {number} time
 * @property {number} duration_s
 * @property {number} frequency_hz
 * @property {ModeName} mode
 * @property {string} capture its path from the daemon's root
 * @property {string} wav likewise
 */

/**
 * @typedef {object} RecordingsState
 * @property {Recording[]} recordings newest first
 * @property {number} callLimit how many are asked for
 * @property {boolean} hasOlderCalls
 * @property {string} callsError
 * @property {number | null} callChannelHz the one that is listed and played, or null for all
 * @property {{recording: Recording | null, title: string} | null} playing without a recording, a
 * moment of the rewind buffer
 */

/** Recording voice calls, and playing them and the recent past. @type {Feature} */
export const recordingsFeature = {
  perReceiver: () => ({
    recordings: [],
    callLimit: FIRST_LIMIT,
    hasOlderCalls: false,
    callsError: "",
    callChannelHz: null,
    playing: null,
  }),

  start(app) {
    bindRecordSwitch(app);
    bindList(app);
  },

  tap: tapMoment,
};
