// The state that all features share, and values derived from it. Spectra are in signal.js.
import { overlaps, rangeAround, rangeOf } from "../base/numbers.js";
import { fitZoom } from "../base/zoom.js";

/** @import { Clock } from "../base/format.js" */
/** @import { Range } from "../base/numbers.js" */
/** @import { Acquisition, Spectrum } from "../base/spectrum.js" */
/** @import { FeatureState } from "../main.js" */
/** @import { Access, AppliedView, Capabilities, Config, IntegrationReply, ReceiverStatus, Status } from "../protocol/types.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Reference } from "./reference.js" */
/** @import { Undo } from "./undo.js" */

/** In the order in which markers prefer them. */
export const TRACE_NAMES = /** @type {const} */ ([
  "integration",
  "max",
  "average",
  "live",
  "peak",
  "min",
]);
/** @type {TraceName[]} */
export const DEFAULT_TRACES = ["live", "peak"];
export const COLOUR_MAP_NAMES = /** @type {const} */ ([
  "night",
  "inferno",
  "viridis",
  "cividis",
  "grey",
]);

/** @typedef {"connecting" | "open" | "lost" | "refused" | "private" | "empty"} Phase */
/** @typedef {typeof TRACE_NAMES[number]} TraceName */
/** @typedef {typeof COLOUR_MAP_NAMES[number]} ColourMapName */

/** @typedef {Range & {from: number, to: number}} Area */

/**
 * @typedef {object} Integration
 * @property {string} key
 * @property {string | null} name
 * @property {IntegrationReply["state"] | "lost"} state
 * @property {string | null} reason for an interruption
 * @property {boolean} kept on the server's disk
 * @property {string | null} storageError
 * @property {number} repeat
 * @property {number} parts
 * @property {number} [part] the one that `time`, `ffts` and `spectrum` are of
 * @property {number} ffts
 * @property {number} durationS of that part
 * @property {Range} band
 * @property {number} fftBinHz
 * @property {number} seconds
 * @property {number} doneS
 * @property {number} time
 * @property {Spectrum | null} spectrum
 */

/**
 * The shared fields that a link holds.
 * @typedef {object} View
 * @property {string | null} receiverId
 * @property {Range | null} zoom null for the full span
 * @property {TraceName[]} traces
 * @property {number} averageS
 * @property {boolean} persistence
 * @property {"mean" | "peak"} waterfall
 * @property {number | null} lineS time per line of the waterfall; null for automatic
 * @property {number | null} until the time at the top of the waterfall; null while live
 * @property {number | null} moment a marked time, which the traces show in place of the top line
 * @property {ColourMapName} colourMap
 * @property {Levels | null} manualLevels
 * @property {"dbfs" | "density" | "dbm"} unit
 * @property {Clock} clock
 * @property {number} traceShare of the plot's height
 * @property {boolean} labels whether bookmarks and the band plan are drawn
 */

/**
 * The shared fields that a reload resets.
 * @typedef {object} Session
 * @property {{phase: Phase, reason: string}} connection
 * @property {Config | null} config
 * @property {Capabilities | null} capabilities
 * @property {Status | null} status
 * @property {Record<string, ReceiverStatus>} statuses of all receivers, as last polled
 * @property {AppliedView | null} appliedView the server's answer to the last `view` message
 * @property {Access | null} access
 * @property {Acquisition | null} acquisition the settings of the data on screen
 * @property {number} openedAt
 * @property {number} lines the waterfall's height
 * @property {boolean} paused the traces are frozen as they were at `until`
 * @property {number | null} liveLineS the `lineS` to restore on returning to live
 * @property {Range | null} historyBand what the receiver covered at `until`
 * @property {number} revisitS about the time that a sweep takes; else 0
 * @property {Reference | null} reference
 * @property {boolean} subtract
 * @property {boolean} shiftReference to the tuning on screen
 * @property {Integration | null} integration
 * @property {string | null} tool the one that the next drag uses; null pans
 * @property {Area | null} selection the box being dragged on the waterfall
 * @property {string | null} panel
 * @property {{text: string, action?: {label: string, run: () => unknown}} | null} notice
 * @property {Undo[]} undos oldest first
 */

/** @typedef {View & Session & FeatureState} State */

/** @param {State} state */
export function receiverOf({ config, receiverId }) {
  const known = config && receiverId !== null && Object.hasOwn(config.receivers, receiverId);
  return known ? config.receivers[receiverId] : null;
}

/** @param {State} state */
export function receiverStatusOf({ statuses, receiverId }) {
  return receiverId !== null && Object.hasOwn(statuses, receiverId) ? statuses[receiverId] : null;
}

/** Stored data, with no radio. @param {State} state */
export function isArchive(state) {
  return (state.status ?? receiverStatusOf(state))?.state === "archive";
}

/** Another daemon's receiver, of which this one gets frames but no samples. @param {State} state */
export function isRemote(state) {
  return /^mqtt(:|$)/.test(receiverOf(state)?.source ?? "");
}

/** A hub's history is always a few seconds behind its site's. */
export const HUB_LAG_S = 10;

/** The seconds of history that a hub has yet to fetch after an outage, or 0.
 * @param {ReceiverStatus | null | undefined} status */
export function backlogOf(status) {
  const missingS = status?.replication?.history_missing_s ?? 0;
  return missingS > HUB_LAG_S ? missingS : 0;
}

/** Whether the traces come from the waterfall, and not from the stream. @param {State} state */
export function showsHistory(state) {
  return (state.until !== null && !state.paused) || isArchive(state);
}

/** The time that the history covered when it was last asked. @param {State} state */
export function historySpan(state) {
  const { from, to } = receiverStatusOf(state)?.history ?? {};
  return typeof from === "number" && typeof to === "number" ? { from, to } : null;
}

/** @param {State} state */
export function sweepOf(state) {
  return receiverOf(state)?.sweep || null;
}

/** All that the receiver covers now. @param {State} state @returns {Range | null} */
export function liveBand(state) {
  const [receiver, sweep] = [receiverOf(state), sweepOf(state)];
  if (sweep) return rangeOf(sweep);
  if (!receiver?.sample_rate_hz || isArchive(state)) return null;
  return rangeAround(receiver.frequency_hz, receiver.sample_rate_hz);
}

/** All that it covered at the time on screen. @param {State} state */
export function bandOf(state) {
  // An integration that is shown alone may be of a band that the receiver has left.
  const [alone, live] = [
    state.traces.join() === "integration" && state.integration,
    liveBand(state),
  ];
  if (alone && !(live && overlaps(alone.band, live))) return alone.band;
  return (showsHistory(state) && state.historyBand) || liveBand(state);
}

/** The frequencies on screen. @param {State} state */
export function visibleRange(state) {
  const band = bandOf(state);
  return band && (fitZoom(state.zoom, band) ?? band);
}

/** The bin width to ask the API for, so that it uses the FFT that is on screen.
 * @param {State} state @returns {number | undefined} undefined for the receiver's own */
export function refinedResolutionHz(state) {
  const { appliedView } = state;
  const refined = appliedView && appliedView.fft_size !== receiverOf(state)?.fft_size;
  return refined ? appliedView.fft_bin_hz * 1.001 : undefined;
}

/** @param {State} state */
export function isLive({ connection, status }) {
  return connection.phase === "open" && status?.state === "running";
}

/** Why the receiver's settings cannot be changed, or "". @param {State} state */
export function lockReason(state) {
  if (isArchive(state)) return "This is an archive, with no radio.";
  if (isRemote(state)) return "This is a remote site. Only its own page can change it.";
  return ownerReason(state, "changing the receiver");
}

/** Why something that needs the token cannot be done, or "".
 * @param {State} state @param {string} operation */
export function ownerReason({ connection, access }, operation) {
  if (connection.phase === "private") return "This server is private: enter its token.";
  if (connection.phase !== "open") return "There is no connection to the server.";
  return access?.owner ? "" : `You are a guest: ${operation} needs the token.`;
}

/** Why there are no samples to hear or to save, or "". @param {State} state */
export function noSamplesReason(state) {
  if (isArchive(state)) return "An archive has no samples.";
  if (isRemote(state)) return "The samples stay at the site. Use its own page for this.";
  return sweepOf(state) ? "Not during a sweep. Tune to a signal first." : "";
}

/** Throws a reason from one of the functions above, unless it is empty. @param {string} reason */
export function refuseIf(reason) {
  if (reason) throw new Error(reason);
}
