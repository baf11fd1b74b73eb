// The view as a URL fragment. Only what differs from the default is written, and what cannot be
// read is ignored.
import { parseMoment } from "../base/dates.js";
import { centreOf, rangeAround, spanOf } from "../base/numbers.js";
import { parseFrequency } from "../base/parse.js";
import { MODES, passbandOf } from "../features/audio/modes.js";
import { areValidLevels } from "./levels.js";
import { COLOUR_MAP_NAMES, DEFAULT_VIEW, MAX_MARKERS, TRACE_NAMES } from "./state.js";
import { MAX_LINE_S, MIN_LINE_S } from "./timeline.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Vfo, View } from "./state.js" */

/** `read` gives undefined, or throws, for text that it does not take.
 * @typedef {{read(text: string): unknown, write(value: any): string}} Codec */

const brief = (/** @type {number} */ value) => String(Number(value.toFixed(3)));
const hertzList = (/** @type {string} */ list) =>
  list.split(",").map((hz) => parseFrequency(hz, 1));

/** @param {readonly string[]} names @returns {Codec} */
const oneOf = (names) => ({
  read: (text) => names.find((name) => name === text.toLowerCase()),
  write: String,
});

/** @param {number} low @param {number} high @returns {Codec} */
const between = (low, high) => ({
  read: (text) => (Number(text) >= low && Number(text) <= high ? Number(text) : undefined),
  write: (value) => String(Number(value.toPrecision(5))),
});

/** @type {Codec} */
const FLAG = { read: (text) => text === "1", write: (on) => (on ? "1" : "0") };

/** @type {Codec} */
const CENTRE_AND_SPAN = {
  read(text) {
    const [centreHz, spanHz] = hertzList(text);
    return spanHz > 0 ? rangeAround(centreHz, spanHz) : undefined;
  },
  write: (/** @type {Range} */ range) => [centreOf(range), spanOf(range)].map(brief).join(),
};

/** @type {Codec} */
const LEVELS = {
  read(text) {
    const [bottom, top, colourMin = bottom, colourMax = top] = text.split(",").map(Number);
    const levels = { bottom, top, colourMin, colourMax };
    return areValidLevels(levels) ? levels : undefined;
  },
  write: (/** @type {Levels} */ { bottom, top, colourMin, colourMax }) =>
    [bottom, top, colourMin, colourMax].map(brief).join(),
};

/** @type {Codec} */
const TRACES = {
  read: (text) => TRACE_NAMES.filter((name) => text.split(",").includes(name)),
  write: (names) => TRACE_NAMES.filter((name) => names.includes(name)).join(),
};

/** @type {Codec} */
const MARKERS = {
  read: (text) => hertzList(text).slice(0, MAX_MARKERS),
  write: (markers) => markers.map(brief).join(),
};

/** @type {Codec} */
const MOMENT = {
  read: (text) => parseMoment(text, Date.now() / 1000, "utc").time,
  write: (time) => new Date(Math.round(time * 1000)).toISOString().replace(".000", ""),
};

/** @type {Codec} */
const VFO = {
  read(text) {
    const [frequency, name = "nfm", ...edges] = text.toLowerCase().split(",");
    if (!Object.hasOwn(MODES, name)) return undefined;
    const mode = /** @type {Vfo["mode"]} */ (name);
    const [lowHz, highHz] = edges.map((hz) => parseFrequency(hz, 1));
    return { frequencyHz: parseFrequency(frequency, 1), mode, ...passbandOf(mode, lowHz, highHz) };
  },
  write(/** @type {Vfo} */ { frequencyHz, mode, lowHz, highHz }) {
    const initial = lowHz === MODES[mode].lowHz && highHz === MODES[mode].highHz;
    return [brief(frequencyHz), mode, ...(initial ? [] : [lowHz, highHz].map(brief))].join();
  },
};

/** @type {Record<keyof View, [name: string, codec: Codec]>} */
const FIELDS = {
  receiverId: ["receiver", { read: String, write: encodeURIComponent }],
  zoom: ["view", CENTRE_AND_SPAN],
  traces: ["traces", TRACES],
  averageS: ["average", between(0.1, 3600)],
  persistence: ["persistence", FLAG],
  waterfall: ["waterfall", oneOf(["mean", "peak"])],
  lineS: ["line", between(MIN_LINE_S, MAX_LINE_S)],
  until: ["until", MOMENT],
  colourMap: ["colours", oneOf(COLOUR_MAP_NAMES)],
  manualLevels: ["levels", LEVELS],
  unit: ["unit", oneOf(["dbfs", "density", "dbm"])],
  clock: ["clock", oneOf(["utc", "local"])],
  traceShare: ["split", between(0.15, 0.85)],
  labels: ["labels", FLAG],
  markers: ["markers", MARKERS],
  channel: ["channel", CENTRE_AND_SPAN],
  trend: ["trend", FLAG],
  showEvents: ["events", FLAG],
  vfo: ["listen", VFO],
};

export const VIEW_KEYS = /** @type {(keyof View)[]} */ (Object.keys(FIELDS));

/** @param {View} view @returns {string} without the "#" */
export function writeLink(view) {
  return VIEW_KEYS.flatMap((key) => {
    const [name, codec] = FIELDS[key];
    const [text, initial] = [view[key], DEFAULT_VIEW[key]].map((value) =>
      value === null ? null : codec.write(value),
    );
    return text === initial ? [] : [`${name}=${text}`];
  }).join("&");
}

/** @param {string} fragment @returns {{view: View, token: string | null}} */
export function readLink(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, "").replaceAll("+", "%2B"));
  const view = { ...DEFAULT_VIEW };
  for (const key of VIEW_KEYS) {
    const [name, codec] = FIELDS[key];
    const text = parameters.get(name);
    try {
      if (text !== null) Object.assign(view, { [key]: codec.read(text) ?? view[key] });
    } catch {
      // A mistyped field keeps its default.
    }
  }
  return { view, token: parameters.get("token") };
}
