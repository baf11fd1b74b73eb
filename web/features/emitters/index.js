import { formatFrequency } from "../../base/format.js";
import { byId, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { eventNear, readEvent } from "../events/overlay.js";
import { bindDetail } from "./detail.js";
import { bindEdits } from "./edits.js";
import { emitterAt, summaryOf, titleOf } from "./inventory.js";
import { bindList } from "./list.js";
import { pollEmitters } from "./loader.js";
import { drawEmitters } from "./overlay.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {object} Emitter
 * @property {number} id
 * @property {string | null} name
 * @property {string | null} note
 * @property {boolean} ignored
 * @property {"burst" | "continuous" | "wideband"} kind
 * @property {"new" | "active" | "silent"} state
 * @property {boolean} passing
 * @property {number} frequency_hz
 * @property {number} bandwidth_hz
 * @property {number} level_dbfs
 * @property {number | null} level_trend_db
 * @property {string | null} modulation
 * @property {string | null} coding
 * @property {number | null} symbol_rate_hz
 * @property {number | null} duration_s
 * @property {number} first_seen
 * @property {number} last_seen
 * @property {number} count
 * @property {number | null} period_s
 * @property {number | null} silent_after_s
 * @property {{model: string, id: number | string | null} | null} identity
 */

/**
 * @typedef {object} Particulars
 * @property {Record<string, unknown> | null} values
 * @property {number | null} deviation_hz
 * @property {number[] | null} pulse_widths_s
 * @property {number[] | null} gap_widths_s
 * @property {number | null} timeout_s
 * @property {number[]} hours
 * @property {{time: number, count: number, level_dbfs: number}[]} days
 * @property {{columns: number, rows: number, duration_s: number, start_hz: number,
 *   stop_hz: number, levels: string} | null} picture
 * @property {({part: number} & Pick<Emitter, "frequency_hz" | "identity">)[]} parts
 */

/** @typedef {Emitter & Particulars} EmitterDetail */
/** @typedef {{kind: string, order: string, text: string}} EmitterFilter */

/**
 * @typedef {object} EmittersState
 * @property {Emitter[] | null} emitters null until they have come, and for those who may not see them
 * @property {string} emittersError
 * @property {EmitterFilter} emitterFilter
 * @property {number | null} selectedEmitter the id of the one that the panel shows
 * @property {{emitter: EmitterDetail, events: RadioEvent[]} | null} emitterDetail the last that came
 */

/** How near the pointer must be for the cursor to name an emitter. */
const HOVER_PIXELS = 3;

/** @param {App} app @param {number} id */
export function showEmitter({ store }, id) {
  store.set({ panel: "emitters", selectedEmitter: id });
}

/** An event says whose it is. Without one, the frequency must.
 * @param {Drawing} drawing @param {number} hz @param {number} radiusHz @param {number | null} time */
function whatIsAt(drawing, hz, radiusHz, time) {
  const emitters = drawing.scene.state.emitters ?? [];
  const event = time === null ? null : eventNear(drawing, hz, radiusHz, time);
  const emitter = event?.id
    ? emitters.find(({ id }) => id === event.emitter)
    : emitterAt(emitters, event?.frequency_hz ?? hz, radiusHz);
  return { event, emitter };
}

/** The inspector of an event names its emitter. @param {App} app */
function bindInspectorLink(app) {
  const { store } = app;
  const ownerOf = (/** @type {State} */ { emitters, selectedEvent }) =>
    selectedEvent && emitters?.find(({ id }) => id === selectedEvent.emitter);
  store.watch(["selectedEvent", "emitters"], (state) => {
    const emitter = ownerOf(state);
    byId("inspector-emitter").hidden = !emitter;
    setText("inspector-emitter", emitter ? `From ${titleOf(emitter)}` : "");
  });
  bindButton(app, "inspector-emitter", () => {
    const emitter = ownerOf(store.state);
    if (emitter) showEmitter(app, emitter.id);
  });
}

/** The devices and stations that the events and the spectrum come from. @type {Feature} */
export const emittersFeature = {
  perReceiver: () => ({
    emitters: null,
    emittersError: "",
    emitterFilter: { kind: "all", order: "frequency", text: "" },
    selectedEmitter: null,
    emitterDetail: null,
  }),
  kept: ["emitterFilter"],

  start(app) {
    bindList(app);
    bindDetail(app);
    bindEdits(app);
    bindInspectorLink(app);
    pollEmitters(app);
  },

  layers: { underAxes: [drawEmitters] },

  // The marker is placed as well. With no other panel open, an event opens in the inspector.
  tap(app, hz, radiusHz, time, drawing) {
    const { store } = app;
    const { panel, emitters, vfo, playing } = store.state;
    // For a listener, a click chooses what to hear.
    if (vfo || playing) return false;
    const { event, emitter } = whatIsAt(drawing, hz, radiusHz, time);
    if (panel === "emitters" && emitter) {
      showEmitter(app, emitter.id);
    } else if (panel === "emitters" && event) {
      store.set({ panel: "events" });
    } else if (panel === "emitters" && emitters) {
      store.set({ notice: { text: `No emitter is listed at ${formatFrequency(hz, radiusHz)}.` } });
    } else if (emitter && !event && panel === null) {
      const action = { label: "More", run: () => showEmitter(app, emitter.id) };
      store.set({ notice: { text: `${summaryOf(emitter)}.`, action } });
    }
    return false;
  },

  readout(drawing, point) {
    const { scales, layout } = drawing;
    const own = readEvent(drawing, point);
    const onWaterfall = point.y >= layout.waterfall.y;
    const time = own ? scales.time(point.y) : null;
    const { emitter } = whatIsAt(drawing, scales.hz(point.x), HOVER_PIXELS * scales.pixelHz, time);
    if (!emitter || (onWaterfall && !own && emitter.kind !== "continuous")) return null;
    return { event: [titleOf(emitter), own?.event].filter(Boolean).join(". ") };
  },
};
