// All that the page knows, but for the signal itself (signal.js), and what follows from it.
import { rangeAround } from "../base/numbers.js";
import { fitZoom } from "../base/zoom.js";

/** @import { Clock } from "../base/format.js" */
/** @import { Range } from "../base/numbers.js" */
/** @import { Spectrum } from "../base/spectrum.js" */
/** @import { ModeName } from "../features/audio/modes.js" */
/** @import { AudioStatus } from "../features/audio/player.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Reference } from "./reference.js" */

/** In the order in which markers prefer them. */
export const TRACE_NAMES = /** @type {const} */ ([
  "integration",
  "max",
  "average",
  "live",
  "peak",
  "min",
]);
export const COLOUR_MAP_NAMES = /** @type {const} */ ([
  "night",
  "inferno",
  "viridis",
  "cividis",
  "grey",
]);
export const MAX_MARKERS = 6;

/** @typedef {"connecting" | "open" | "lost" | "refused" | "private"} Phase */
/** @typedef {typeof TRACE_NAMES[number]} TraceName */
/** @typedef {typeof COLOUR_MAP_NAMES[number]} ColourMapName */

/** @typedef {"pan" | "channel" | "iq" | "rule" | "mask"} Tool */
/** The passband's edges are offsets from the frequency.
 * @typedef {{frequencyHz: number, mode: ModeName, lowHz: number, highHz: number}} Vfo */
/** @typedef {Range & {from: number, to: number}} Area */

/**
 * How this listener likes the sound.
 * @typedef {object} AudioSettings
 * @property {number} volume 0 to 1
 * @property {number | null} squelchDbfs
 * @property {"slow" | "fast" | "off"} agc
 * @property {number} gainDb without AGC
 * @property {number} deemphasisUs for broadcast FM
 */

/**
 * What a link holds.
 * @typedef {object} View
 * @property {string | null} receiverId
 * @property {Range | null} zoom null for the whole span
 * @property {TraceName[]} traces
 * @property {number} averageS
 * @property {boolean} persistence
 * @property {"mean" | "peak"} waterfall
 * @property {number | null} lineS time for each line of the waterfall; null for automatic
 * @property {number | null} until the time at the top of the waterfall; null follows the present
 * @property {ColourMapName} colourMap
 * @property {Levels | null} manualLevels
 * @property {"dbfs" | "density" | "dbm"} unit
 * @property {Clock} clock
 * @property {number} traceShare of the plot's height
 * @property {boolean} labels bookmarks and the band plan
 * @property {number[]} markers in hertz
 * @property {Range | null} channel the band to measure
 * @property {boolean} trend that band against time
 * @property {boolean} showEvents
 * @property {Vfo | null} vfo what to listen to
 */

/**
 * @typedef {object} Integration
 * @property {string} key
 * @property {Wire.IntegrationReply["state"]} state
 * @property {number} seconds
 * @property {number} doneS
 * @property {number} time
 * @property {Spectrum | null} spectrum
 */

/**
 * @typedef {object} Session
 * @property {{phase: Phase, reason: string}} connection
 * @property {Wire.Config | null} config
 * @property {Wire.Capabilities | null} capabilities
 * @property {Wire.Status | null} status
 * @property {Record<string, Wire.ReceiverStatus>} statuses of all receivers, as last polled
 * @property {Wire.AppliedView | null} appliedView
 * @property {Wire.Access | null} access
 * @property {number} openedAt
 * @property {number} lines the waterfall's height
 * @property {boolean} paused the traces are held as they were at `until`
 * @property {number | null} liveLineS the speed to go back to
 * @property {Range | null} historyBand what the receiver covered at `until`
 * @property {string} historyError
 * @property {Wire.BandTrend | null} trendData
 * @property {number} revisitS about the time that a sweep takes; else 0
 * @property {boolean} leftSweep this page ended one to watch a signal
 * @property {Wire.RadioEvent | null} selectedEvent
 * @property {{rule: Wire.Rule, replaces: string | null} | null} draft the rule being edited
 * @property {Area | null} selection being dragged
 * @property {"sigmf" | "raw"} iqFormat
 * @property {boolean} listening a link names a station, but only a click may start its sound
 * @property {AudioSettings} audioSettings
 * @property {AudioStatus} audioStatus
 * @property {Tool} tool what a drag does
 * @property {string | null} panel
 * @property {number} activeMarker
 * @property {{hz: number, binHz: number}[]} snaps markers that were put on a peak, and on how wide a bin
 * @property {Reference | null} reference
 * @property {boolean} subtract
 * @property {Integration | null} integration
 * @property {Wire.Measurement | null} measurement
 * @property {string} measurementError
 * @property {{text: string} | null} notice
 */

/** @typedef {View & Session} State */

/** @type {Readonly<View>} */
export const DEFAULT_VIEW = {
  receiverId: null,
  zoom: null,
  traces: ["live", "peak"],
  averageS: 2,
  persistence: false,
  waterfall: "peak",
  lineS: null,
  until: null,
  colourMap: "night",
  manualLevels: null,
  unit: "dbfs",
  clock: "utc",
  traceShare: 0.36,
  labels: true,
  markers: [],
  channel: null,
  trend: true,
  showEvents: true,
  vfo: null,
};

/** @returns {State} */
export function initialState() {
  return {
    ...DEFAULT_VIEW,
    connection: { phase: "connecting", reason: "" },
    config: null,
    capabilities: null,
    status: null,
    statuses: {},
    appliedView: null,
    access: null,
    openedAt: Date.now() / 1000,
    lines: 500,
    paused: false,
    liveLineS: null,
    historyBand: null,
    historyError: "",
    trendData: null,
    revisitS: 0,
    leftSweep: false,
    selectedEvent: null,
    draft: null,
    selection: null,
    iqFormat: "sigmf",
    listening: false,
    audioSettings: { volume: 0.6, squelchDbfs: null, agc: "slow", gainDb: 40, deemphasisUs: 50 },
    audioStatus: { phase: "off", reason: "" },
    tool: "pan",
    panel: null,
    activeMarker: 0,
    snaps: [],
    reference: null,
    subtract: false,
    integration: null,
    measurement: null,
    measurementError: "",
    notice: null,
  };
}

/** @param {State} state */
export function receiverOf({ config, receiverId }) {
  const known = config && receiverId !== null && Object.hasOwn(config.receivers, receiverId);
  return known ? config.receivers[receiverId] : null;
}

/** @param {State} state */
export function receiverStatusOf({ statuses, receiverId }) {
  return receiverId !== null && Object.hasOwn(statuses, receiverId) ? statuses[receiverId] : null;
}

/** Imported data, with no radio. @param {State} state */
export function isArchive(state) {
  return (state.status ?? receiverStatusOf(state))?.state === "archive";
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
  if (sweep) return { startHz: sweep.start_hz, stopHz: sweep.stop_hz };
  if (!receiver?.sample_rate_hz || isArchive(state)) return null;
  return rangeAround(receiver.frequency_hz, receiver.sample_rate_hz);
}

/** All that it covered at the time on screen. @param {State} state */
export function bandOf(state) {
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
  if (isArchive(state)) return "This is an imported log, with no radio.";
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
  if (isArchive(state)) return "An imported log has no samples.";
  return sweepOf(state) ? "Not during a sweep. Watch a signal live first." : "";
}
