// The open emitter: its facts, its values, its charts and its latest events.
import {
  formatDay,
  formatDuration,
  formatFixed,
  formatFrequency,
  formatHertz,
  formatTime,
  signed,
} from "../../base/format.js";
import { rangeAround } from "../../base/numbers.js";
import { attempt } from "../../model/app.js";
import { lockReason } from "../../model/state.js";
import { showPeriod } from "../../model/time_navigation.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, create, disableBecause, setNote, setText, terms } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { captureButton } from "../capture/index.js";
import { showEvent } from "../events/loader.js";
import { playFromServer } from "../recordings/player.js";
import { showHours, showPicture, showTimeline, showTrend } from "./charts.js";
import { identityOf, kindOf, titleOf } from "./inventory.js";
import { badgeOf } from "./list.js";
import { valuesOf } from "./values.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { RadioEvent, Rule } from "../../protocol/types.js" */
/** @import { EmitterDetail } from "./index.js" */

const LISTED_EVENTS = 8;
const MIN_SPAN_HZ = 200e3;
const MAX_PERIOD_S = 7 * 86400;

/** Null until the selected one has come. @param {State} state */
export function detailOf({ emitterDetail: detail, selectedEmitter }) {
  return detail?.emitter.id === selectedEmitter ? detail : null;
}

/** @param {number} time @param {State} state */
const momentOf = (time, { clock }) => `${formatDay(time, clock)} ${formatTime(time, clock)}`;

/** @param {EmitterDetail} emitter @param {State} state */
function factsOf(emitter, state) {
  const { level_trend_db: trendDb, symbol_rate_hz: baud, deviation_hz: deviationHz } = emitter;
  const trend = trendDb === null ? "" : `, trend ${signed(formatFixed(trendDb, 0))} dB`;
  const rows = [
    ["Decoded as", identityOf(emitter)],
    ["Kind", kindOf(emitter)],
    ["Frequency", formatFrequency(emitter.frequency_hz, 100)],
    ["Bandwidth", formatHertz(emitter.bandwidth_hz, 2)],
    ["Symbol rate", baud && `${Number(baud.toPrecision(4))} baud`],
    ["Deviation", deviationHz && `±${formatHertz(deviationHz, 3)}`],
    ["Pulses", emitter.pulse_widths_s?.map(formatDuration).join(", ")],
    ["Gaps", emitter.gap_widths_s?.map(formatDuration).join(", ")],
    ["Level", `${formatFixed(emitter.level_dbfs, 0)} dBFS${trend}`],
    ["Length", emitter.duration_s && formatDuration(emitter.duration_s)],
    ["Period", emitter.period_s && formatDuration(emitter.period_s)],
    ["Heard", emitter.count === 1 ? "Once" : `${emitter.count} times`],
    ["First", momentOf(emitter.first_seen, state)],
    ["Last", momentOf(emitter.last_seen, state)],
  ];
  return /** @type {string[][]} */ (rows.filter(([, value]) => value));
}

/** @param {App} app @param {string} capture @param {string} title */
function playButton(app, capture, title) {
  const { receiverId } = app.store.state;
  const path = receiverPath(receiverId, `recordings/${capture.split("/").at(-1)}`);
  const onclick = () => attempt(app, () => playFromServer(app, path, {}, title));
  return create("button", { className: "link", onclick }, "Play");
}

/** @param {App} app @param {RadioEvent} event */
function eventRow(app, event) {
  const { store } = app;
  const said = (event.messages ?? []).flatMap(valuesOf).map((pair) => pair.join(" "));
  const size = `${formatDuration(event.duration_s)}, ${formatFixed(event.peak_dbfs, 0)} dBFS`;
  const open = () => {
    store.set({ panel: "events" });
    showEvent(app, event);
  };
  const button = create(
    "button",
    { title: "Look inside", onclick: () => attempt(app, open) },
    create("span", {}, momentOf(event.time, store.state)),
    create("small", {}, size),
    ...(said.length > 0 ? [create("small", { className: "said" }, said.join(", "))] : []),
  );
  const kept = event.captures.map((path) =>
    path.endsWith(".opus") && store.state.access?.owner
      ? playButton(app, path, momentOf(event.time, store.state))
      : captureButton(app, path),
  );
  return create("li", {}, button, ...kept);
}

/** The latest, and those with a recording among the rest. @param {RadioEvent[]} events */
function chooseEvents(events) {
  const kept = events.slice(LISTED_EVENTS).filter(({ captures }) => captures.length > 0);
  return [...events.slice(0, LISTED_EVENTS), ...kept.slice(0, LISTED_EVENTS)];
}

/** Replacing text takes a selection or the focus away, so it is done only for a change.
 * @param {string} id @param {unknown} source @param {() => Node[]} build */
export function refill(id, source, build) {
  const [element, key] = [byId(id), JSON.stringify(source)];
  if (sources.get(element) !== key) element.replaceChildren(...build());
  sources.set(element, key);
}

/** @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/** @param {App} app @param {State} state */
function showDetail(app, state) {
  const detail = detailOf(state);
  const known = detail?.emitter ?? state.emitters?.find(({ id }) => id === state.selectedEmitter);
  setText("emitter-title", known ? titleOf(known) : "Fetching…");
  setText("emitter-badge", known ? badgeOf(known) : "");
  byId("emitter").dataset.badge = known ? badgeOf(known) : "";
  byId("emitter-body").hidden = !detail;
  const facts = detail ? factsOf(detail.emitter, state) : [];
  const values = valuesOf(detail?.emitter.values ?? {});
  const events = chooseEvents(detail?.events ?? []);
  refill("emitter-facts", facts, () => terms(facts));
  refill("emitter-values", values, () => terms(values));
  refill("emitter-events", [events, state.clock, state.access?.owner], () =>
    events.map((event) => eventRow(app, event)),
  );
  byId("emitter-values-section").hidden = values.length === 0;
  if (!detail) return;
  const { emitter } = detail;
  const steady = emitter.kind === "continuous";
  const none = steady ? "A steady signal makes no events." : "None of its events is stored.";
  setNote("emitter-events-note", events.length > 0 ? "" : none);
  disableBecause("emitter-record", lockReason(state) || (steady ? none : ""));
  showPicture(emitter, state.colourMap);
  showTimeline(detail.events, state.clock);
  showHours(emitter, state.clock);
  showTrend(emitter);
}

/** @param {App} app @param {EmitterDetail} emitter */
function showInHistory(app, emitter) {
  const { last_seen: to, frequency_hz: hz, bandwidth_hz: widthHz } = emitter;
  const spanS = Math.min(to - emitter.first_seen, MAX_PERIOD_S) + 10;
  showPeriod(app, to - 1.05 * spanS, to + 0.05 * spanS);
  app.store.set({ zoom: rangeAround(hz, Math.max(6 * widthHz, MIN_SPAN_HZ)) });
}

/** Opens the rule editor, where it is saved or dropped.
 * @param {App} app @param {EmitterDetail} emitter */
function draftRule({ store }, emitter) {
  const isVoice = emitter.modulation === "am" || emitter.modulation === "fm";
  /** @type {Rule} */
  const rule = {
    name: `Emitter ${emitter.id}`,
    emitter: emitter.id,
    capture: isVoice ? "audio" : "channel",
    announce: false,
  };
  store.set({ panel: "events", selectedEvent: null, draft: { rule, original: null } });
}

/** @param {App} app */
export function bindDetail(app) {
  const { store } = app;
  store.watch(["selectedEmitter", "emitterDetail", "clock", "colourMap", "access"], (state) =>
    showDetail(app, state),
  );
  bindButton(app, "emitter-close", () => store.set({ selectedEmitter: null }));
  for (const [id, action] of /** @type {const} */ ([
    ["emitter-show", showInHistory],
    ["emitter-record", draftRule],
  ])) {
    bindButton(app, id, () => {
      const detail = detailOf(store.state);
      if (detail) action(app, detail.emitter);
    });
  }
}
