// All that the page knows, but for the signal itself (signal.js), and what follows from it.
import { rangeAround } from "../base/numbers.js";
import { fitZoom } from "./zoom.js";

/** @import { Clock } from "../base/format.js" */
/** @import { Range } from "../base/numbers.js" */
/** @import * as Wire from "../wire/types.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Reference } from "./reference.js" */
/** @import { Spectrum } from "./spectrum.js" */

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

/**
 * What a link holds.
 * @typedef {object} View
 * @property {string | null} receiverId
 * @property {Range | null} zoom null for the whole span
 * @property {TraceName[]} traces
 * @property {number} averageS
 * @property {boolean} persistence
 * @property {"mean" | "peak"} waterfall
 * @property {number} lineS time for each line of the waterfall
 * @property {ColourMapName} colourMap
 * @property {Levels | null} manualLevels
 * @property {"dbfs" | "density" | "dbm"} unit
 * @property {Clock} clock
 * @property {number} traceShare of the plot's height
 * @property {boolean} labels bookmarks and the band plan
 * @property {number[]} markers in hertz
 * @property {Range | null} channel the band to measure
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
 * @property {Record<string, Wire.Status>} statuses of all receivers, where there are several
 * @property {Wire.AppliedView | null} applied
 * @property {Wire.Access | null} access
 * @property {boolean} paused
 * @property {"pan" | "channel"} tool what a drag does
 * @property {string | null} panel
 * @property {number} activeMarker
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
  lineS: 0.04,
  colourMap: "night",
  manualLevels: null,
  unit: "dbfs",
  clock: "utc",
  traceShare: 0.36,
  labels: true,
  markers: [],
  channel: null,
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
    applied: null,
    access: null,
    paused: false,
    tool: "pan",
    panel: null,
    activeMarker: 0,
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

/** All that the receiver covers. @param {State} state @returns {Range | null} */
export function bandOf(state) {
  const receiver = receiverOf(state);
  if (!receiver?.sample_rate_hz) return null;
  return rangeAround(receiver.frequency_hz, receiver.sample_rate_hz);
}

/** The frequencies on screen. @param {State} state */
export function visibleRange(state) {
  const band = bandOf(state);
  return band && (fitZoom(state.zoom, band) ?? band);
}

/** The bin width to ask the API for, so that it uses the FFT that is on screen.
 * @param {State} state @returns {number | undefined} undefined for the receiver's own */
export function refinedResolutionHz(state) {
  const { applied } = state;
  const refined = applied && applied.fft_size !== receiverOf(state)?.fft_size;
  return refined ? applied.fft_bin_hz * 1.001 : undefined;
}

/** @param {State} state */
export function isLive({ connection, status }) {
  return connection.phase === "open" && status?.state === "running";
}

/** Why the receiver's settings cannot be changed, or "". @param {State} state */
export function lockReason({ connection, access }) {
  if (connection.phase !== "open") return "There is no connection to the server.";
  return access?.owner ? "" : "You are a guest: changing the receiver needs its token.";
}
