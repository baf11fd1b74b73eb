// The view as a URL fragment. Only what differs from the default is written, and what cannot be
// read is ignored.
import { parseMoment } from "../base/dates.js";
import { centreOf, rangeAround, spanOf } from "../base/numbers.js";
import { parseFrequency } from "../base/parse.js";
import { areValidLevels } from "./levels.js";
import { COLOUR_MAP_NAMES, DEFAULT_TRACES, TRACE_NAMES } from "./state.js";
import { MAX_LINE_S, MIN_LINE_S } from "./timeline.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Levels } from "./levels.js" */
/** @import { State, View } from "./state.js" */

/** `read` gives undefined, or throws, for text that it does not take.
 * @typedef {{read(text: string): unknown, write(value: any): string}} Codec */

/**
 * A field of the state that a link holds.
 * @typedef {object} LinkField
 * @property {string} name in the link. Users keep links, so it never changes.
 * @property {Codec} codec
 * @property {unknown} initial
 * @property {boolean} [perReceiver] whether it is reset when another receiver is selected
 */
/** @typedef {Partial<Record<keyof State, LinkField>>} LinkFields */

export const brief = (/** @type {number} */ value) => String(Number(value.toFixed(3)));
export const hertzList = (/** @type {string} */ list) =>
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
export const FLAG = { read: (text) => text === "1", write: (on) => (on ? "1" : "0") };

/** @type {Codec} */
export const CENTRE_AND_SPAN = {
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
const MOMENT = {
  read: (text) => parseMoment(text, Date.now() / 1000, "utc").time,
  write: (time) => new Date(Math.round(time * 1000)).toISOString().replace(".000", ""),
};

/** @type {Record<keyof View, LinkField>} */
export const VIEW_FIELDS = {
  receiverId: {
    name: "receiver",
    codec: { read: String, write: encodeURIComponent },
    initial: null,
  },
  zoom: { name: "view", codec: CENTRE_AND_SPAN, initial: null, perReceiver: true },
  traces: { name: "traces", codec: TRACES, initial: DEFAULT_TRACES },
  averageS: { name: "average", codec: between(0.1, 3600), initial: 2 },
  persistence: { name: "persistence", codec: FLAG, initial: false },
  waterfall: { name: "waterfall", codec: oneOf(["mean", "peak"]), initial: "peak" },
  lineS: { name: "line", codec: between(MIN_LINE_S, MAX_LINE_S), initial: null, perReceiver: true },
  until: { name: "until", codec: MOMENT, initial: null, perReceiver: true },
  moment: { name: "at", codec: MOMENT, initial: null, perReceiver: true },
  colourMap: { name: "colours", codec: oneOf(COLOUR_MAP_NAMES), initial: "night" },
  manualLevels: { name: "levels", codec: LEVELS, initial: null, perReceiver: true },
  unit: { name: "unit", codec: oneOf(["dbfs", "density", "dbm"]), initial: "dbfs" },
  clock: { name: "clock", codec: oneOf(["utc", "local"]), initial: "utc" },
  traceShare: { name: "split", codec: between(0.15, 0.85), initial: 0.36 },
  labels: { name: "labels", codec: FLAG, initial: true },
};

/** Converts between the state and a link's fragment. */
export class LinkFormat {
  #fields;

  /** @param {LinkFields} fields */
  constructor(fields) {
    this.#fields = /** @type {[keyof State, LinkField][]} */ (Object.entries(fields));
    this.keys = this.#fields.map(([key]) => key);
  }

  /** @param {(field: LinkField) => unknown} [filter] @returns {Partial<State>} */
  initial(filter = () => true) {
    const fields = this.#fields.filter(([, field]) => filter(field));
    return Object.fromEntries(fields.map(([key, { initial }]) => [key, initial]));
  }

  /** @param {State} state @returns {string} without the "#" */
  write(state) {
    const parameters = this.#fields.flatMap(([key, { name, codec, initial }]) => {
      const [text, initialText] = [state[key], initial].map((value) =>
        value === null ? null : codec.write(value),
      );
      return text === initialText ? [] : [`${name}=${text}`];
    });
    return parameters.join("&");
  }

  /** @param {string} fragment @param {(field: LinkField) => unknown} [filter]
   * @returns {{view: Partial<State>, token: string | null}} */
  read(fragment, filter = () => true) {
    const parameters = new URLSearchParams(fragment.replace(/^#/, "").replaceAll("+", "%2B"));
    const view = this.initial(filter);
    for (const [key, { name, codec, initial }] of this.#fields) {
      const text = key in view ? parameters.get(name) : null;
      try {
        if (text !== null) Object.assign(view, { [key]: codec.read(text) ?? initial });
      } catch {
        // A mistyped field keeps its default.
      }
    }
    return { view, token: parameters.get("token") };
  }

  /** The address of this view. It never holds the token. @param {State} state */
  url(state) {
    const onlyReceiver = Object.keys(state.config?.receivers ?? {}).length === 1;
    const url = new URL(location.href);
    url.hash = this.write(onlyReceiver ? { ...state, receiverId: null } : state);
    return url.href;
  }
}
