// The Events panel's table, and the detector's status.
import { sentenceOf } from "../../base/errors.js";
import {
  formatBytes,
  formatDay,
  formatDuration,
  formatFixed,
  formatFrequency,
  formatHertz,
  formatTime,
} from "../../base/format.js";
import { rangeFields } from "../../base/numbers.js";
import {
  isArchive,
  isRemote,
  ownerReason,
  receiverStatusOf,
  visibleRange,
} from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, disableBecause, fillTable, setNote, setStatusNote, setText } from "../../ui/dom.js";
import { saveFromServer } from "../../ui/download.js";
import { bindButton, bindFlag, bindSelect, bindText } from "../../ui/fields.js";
import { captureButton } from "../capture/index.js";
import { isSameEvent } from "./event_log.js";
import { CODINGS, MODULATIONS, typeOf } from "./findings.js";
import { EventList } from "./loader.js";
import { DECIBELS, DURATION, addOptions } from "./rule_editor.js";
import { rulesOf } from "./rules.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Query } from "../../protocol/api.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */
/** @import { StatusNote } from "../../ui/dom.js" */

const LIMITS = /** @type {const} */ (["min_snr_db", "min_duration_s", "max_duration_s"]);
const CHOICES = /** @type {const} */ (["modulation", "coding", "decoded"]);

/** @type {Record<string, string>} */
const DETECTOR_STATES = {
  detecting: "Detecting bursts.",
  starting: "Estimating the noise floor.",
  off: "The detector is off.",
  resting: "The detector is paused during a sweep.",
  ended: "The input has ended.",
  failed: "The detector has failed.",
};

/** @param {State} state @returns {StatusNote} */
function detectorStatus(state) {
  const { events, captures } = receiverStatusOf(state) ?? {};
  if (isArchive(state)) return { text: "An archive gets no new events.", severity: "" };
  if (!events) return { text: "", severity: "" };
  const errors = [events.error, events.store_error, captures?.error]
    .filter(Boolean)
    .map(sentenceOf);
  const kept = captures?.count
    ? `Captures: ${captures.count}, in ${formatBytes(captures.bytes)}.`
    : "";
  const detector = isRemote(state)
    ? "The site detects, and sends its events."
    : DETECTOR_STATES[events.state];
  const text = [detector, kept, ...errors].filter(Boolean).join(" ");
  return { text, severity: errors.length > 0 ? "warn" : "" };
}

/** @param {RadioEvent} event @param {State} state */
function cellsOf(event, { clock }) {
  return [
    `${formatTime(event.time, clock, 2)}\n${event.id ? formatDay(event.time, clock) : "Under way"}`,
    `${formatFrequency(event.frequency_hz, 100)}\n${formatHertz(event.bandwidth_hz, 3)}\n${typeOf(event)}`,
    `${formatDuration(event.duration_s)}\n${formatFixed(event.snr_db, 0)} dB${event.clipping ? ", clipped" : ""}\n${event.messages?.length ? "Decoded" : ""}`,
  ];
}

/** @param {RadioEvent} event */
function detailsOf(event) {
  const dbm = event.peak_dbm === null ? "" : ` (${formatFixed(event.peak_dbm, 1)} dBm)`;
  return [
    `Peak ${formatFixed(event.peak_dbfs, 1)} dBFS${dbm}`,
    event.gain_db !== null && `Gain ${formatFixed(event.gain_db, 1)} dB`,
    event.truncated && "Its start or end was not seen",
    event.capture && event.capture_truncated && "The capture holds only a part of it",
    ...event.rules,
  ].filter(Boolean);
}

/** @param {App} app @param {EventList} list @param {RadioEvent[]} events */
function showTable(app, list, events) {
  const { state } = app.store;
  const rows = events.map((event) => cellsOf(event, state));
  const body = fillTable("event-rows", rows, (index) => list.choose(events[index]));
  events.forEach((event, index) => {
    const { capture, rules } = event;
    const row = body.rows[index];
    row.ariaCurrent = isSameEvent(event, state.selectedEvent) ? "true" : null;
    row.title = detailsOf(event).join(" · ");
    row.classList.toggle("matched", rules.length > 0);
    const cell = row.cells[3] ?? row.insertCell();
    const key = `${capture} ${state.access?.owner}`;
    if (cell.dataset.key !== key) cell.replaceChildren(capture ? captureButton(app, capture) : "");
    cell.dataset.key = key;
  });
}

/** @param {App} app */
function bindFilter(app) {
  const { store } = app;
  const change = (/** @type {object} */ changes) =>
    store.set({ eventFilter: { ...store.state.eventFilter, ...changes } });
  const select = byId("events-filter", HTMLSelectElement);
  const fixed = [...select.options];
  store.watch(["config", "receiverId", "channel"], (state) => {
    if (!state.config) return;
    const rules = rulesOf(state).map(({ name }) => new Option(`Rule: ${name}`, `rule:${name}`));
    select.replaceChildren(...fixed, ...rules);
    byId("events-in-band", HTMLOptionElement).disabled = !state.channel;
    select.value = state.eventFilter.kind;
    if (select.selectedOptions[0]?.disabled ?? true) change({ kind: "all" });
  });
  bindSelect(
    app,
    "events-filter",
    (state) => state.eventFilter.kind,
    (kind) => change({ kind }),
  );
  for (const key of LIMITS) {
    const field = key === "min_snr_db" ? DECIBELS : DURATION;
    const show = (/** @type {State} */ state) =>
      state.eventFilter[key] === undefined ? "" : field.show(state.eventFilter[key], state);
    bindText(app, `events-${key}`, show, (text) =>
      change({ [key]: text.trim() ? field.read(text, store.state) : undefined }),
    );
  }
  addOptions("events-modulation", MODULATIONS);
  addOptions("events-coding", CODINGS);
  for (const key of CHOICES) {
    const show = (/** @type {State} */ state) =>
      key === "decoded" && !state.access?.owner ? "" : state.eventFilter[key];
    bindSelect(app, `events-${key}`, show, (value) => change({ [key]: value || undefined }));
  }
  store.watch(["access", "connection"], (state) =>
    disableBecause("events-decoded", ownerReason(state, "reading messages")),
  );
  // A filter that is in force must not be out of sight.
  store.watch(["eventFilter"], (state) => {
    if (hasLimits(state)) byId("events-more", HTMLDetailsElement).open = true;
  });
}

/** @param {State} state */
function hasLimits({ eventFilter }) {
  return [...LIMITS, ...CHOICES].some((key) => eventFilter[key] !== undefined);
}

/** @param {App} app @param {Query} query */
function saveCsv(app, query) {
  const path = receiverPath(app.store.state.receiverId, "events");
  return saveFromServer(app, path, { ...query, format: "csv" });
}

/** @param {App} app */
function bindTable(app) {
  /** @type {RadioEvent[]} */
  let events = [];
  const list = new EventList(app, (page) => {
    // The server lists them as they ended, but the table shows when they began.
    const ended = [...page.events].sort((a, b) => b.time - a.time);
    events = [...(page.isFirst ? page.ongoing : [])].reverse().concat(ended);
    const { state } = app.store;
    const filtered = state.eventFilter.kind !== "all" || hasLimits(state);
    const none = filtered
      ? "No event passes the filter."
      : page.to
        ? "No events until then."
        : "No events yet.";
    showTable(app, list, events);
    setText(
      "events-scope",
      page.to ? `until ${formatDay(page.to, state.clock)} ${formatTime(page.to, state.clock)}` : "",
    );
    setNote("events-note", page.error || (events.length > 0 ? "" : none));
    disableBecause("events-older", page.more ? "" : "There are no older events.");
    disableBecause("events-newer", page.isFirst ? "These are the newest." : "");
  });
  app.store.watch(["connection"], () => showTable(app, list, (events = [])));
  app.store.watch(["selectedEvent", "clock", "access"], () => showTable(app, list, events));
  for (const type of ["pointermove", "pointerdown", "focusin", "keydown"])
    byId("event-rows").addEventListener(type, () => list.hold());
  bindButton(app, "events-older", () => list.older());
  bindButton(app, "events-newer", () => list.newer());
  bindButton(app, "events-csv", () => saveCsv(app, list.query()));
  bindButton(app, "events-csv-screen", () => {
    const { state } = app.store;
    const [range, { from, to }] = [visibleRange(state), periodOf(app.signal, state)];
    return saveCsv(app, {
      ...(range && rangeFields(range)),
      ...list.query(),
      from: Math.max(from, 0),
      to,
    });
  });
}

/** @param {App} app */
export function bindEvents(app) {
  const { store } = app;
  bindFlag(app, "showEvents");
  store.watch(["statuses", "receiverId"], (state) =>
    setStatusNote("detector", detectorStatus(state)),
  );
  bindFilter(app);
  bindTable(app);
}
