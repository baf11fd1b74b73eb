import { FLAG } from "../../model/link.js";
import { EventLog } from "./event_log.js";
import { bindInspector } from "./inspector.js";
import { pollEvents } from "./loader.js";
import { drawEvents, drawRules, eventNear, readEvent } from "./overlay.js";
import { bindEvents } from "./panel.js";
import { bindRules } from "./rule_editor.js";
import { ruleDrag } from "./rules.js";

/** @import { RadioEvent, Rule } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {object} EventsState
 * @property {boolean} showEvents whether they are outlined on the waterfall
 * @property {EventLog} eventLog changed in place, since events can come many times a second
 * @property {RadioEvent | null} selectedEvent
 * @property {{kind: string, min_snr_db?: number, min_duration_s?: number, max_duration_s?: number,
 * modulation?: string, coding?: string, decoded?: string}} eventFilter of the list. `kind` is "all", "captured", "band", or "rule:" and a name.
 * @property {{rule: Rule, original: Rule | null} | null} draft the rule being edited, and how the server had it
 */

/** Detected bursts, and the rules that act on them. @type {Feature} */
export const eventsFeature = {
  link: { showEvents: { name: "events", codec: FLAG, initial: true } },
  perReceiver: () => ({
    eventLog: new EventLog(),
    selectedEvent: null,
    draft: null,
    eventFilter: { kind: "all" },
  }),
  kept: ["draft", "eventFilter"],

  start(app) {
    bindEvents(app);
    bindRules(app);
    bindInspector(app);
    pollEvents(app);
    app.store.watch(["connection"], ({ eventLog }) => eventLog.replaceOngoing([]));
    app.store.watch(["until", "lineS"], ({ until }) => {
      if (until === null) app.store.set({ selectedEvent: null });
    });
  },

  onMessage({ store: { state }, signal }, message) {
    if (message.type === "ongoing") state.eventLog.replaceOngoing(message.events);
    if (message.type !== "events") return;
    state.eventLog.add(message.events);
    // While live, the next frame draws them.
    if (message.events.some(({ time }) => time < (state.until ?? 0))) signal.onChange();
  },

  shortcuts: ({ store }) => ({
    Display: [[["e"], "Show events", () => store.set({ showEvents: !store.state.showEvents })]],
  }),

  layers: { overTraces: [drawRules, drawEvents] },
  tools: {
    rule: { hint: "Drag across the band, at the threshold level.", drag: ruleDrag },
    mask: { hint: "Draw a line over the trace. A burst must exceed it.", drag: ruleDrag },
  },
  // The marker is placed as well, and another panel is left open.
  tap({ store }, hz, radiusHz, time, drawing) {
    const event = time === null ? null : eventNear(drawing, hz, radiusHz, time);
    if (event && (store.state.panel ?? "events") === "events")
      store.set({ selectedEvent: event, panel: "events" });
    return false;
  },
  readout: readEvent,
};
