// The Events panel's table, and saving samples.
import {
  formatDay,
  formatDuration,
  formatFixed,
  formatFrequency,
  formatHertz,
  formatTime,
} from "../../base/format.js";
import { attempt } from "../../model/app.js";
import { ownerReason, receiverOf } from "../../model/state.js";
import {
  byId,
  create,
  disableBecause,
  fillTable,
  setNote,
  setStatusNote,
  setText,
} from "../../ui/dom.js";
import { bindButton, bindSelect, bindSwitch } from "../../ui/fields.js";
import { toggleTool } from "../../ui/toolbar.js";
import { saveCapture, saveIq } from "../export/index.js";
import { detectorStatus } from "../history/status.js";
import { EventList, noIqReason, showEvent } from "./loader.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */

/** @param {RadioEvent} event @param {State} state */
function cellsOf(event, { clock }) {
  return [
    `${formatTime(event.time, clock, 2)}\n${formatDay(event.time, clock)}`,
    `${formatFrequency(event.frequency_hz, 100)}\n${formatHertz(event.bandwidth_hz, 3)}`,
    `${formatDuration(event.duration_s)}\n${formatFixed(event.snr_db, 0)} dB`,
  ];
}

/** @param {App} app @param {string} capture */
function captureButton(app, capture) {
  const reason = ownerReason(app.store.state, "saving samples");
  const title = reason || "Save this event’s samples";
  const button = create("button", { className: "link", disabled: reason !== "", title }, "IQ");
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    attempt(app, () => saveCapture(app, capture));
  });
  return button;
}

/** @param {App} app @param {RadioEvent[]} events */
function showTable(app, events) {
  const { state } = app.store;
  const rows = events.map((event) => cellsOf(event, state));
  const body = fillTable("event-rows", rows, (index) => showEvent(app, events[index]));
  events.forEach(({ id, capture, rules, peak_dbfs: dbfs }, index) => {
    const row = body.rows[index];
    row.ariaCurrent = id === state.selectedEvent?.id ? "true" : null;
    row.title = [`Peak ${formatFixed(dbfs, 1)} dBFS`, ...rules].join(" · ");
    row.classList.toggle("matched", rules.length > 0);
    const cell = row.cells[3] ?? row.insertCell();
    const key = `${capture} ${state.access?.owner}`;
    if (cell.dataset.key !== key) cell.replaceChildren(capture ? captureButton(app, capture) : "");
    cell.dataset.key = key;
  });
}

/** @param {App} app */
function bindTable(app) {
  /** @type {RadioEvent[]} */
  let events = [];
  const list = new EventList(app, (page) => {
    showTable(app, (events = page.events));
    setNote("events-note", page.error || (events.length > 0 ? "" : "None so far."));
    disableBecause("events-older", page.more ? "" : "There are no older events.");
    disableBecause("events-newer", page.isFirst ? "These are the newest." : "");
  });
  app.store.watch(["receiverId"], () => showTable(app, (events = [])));
  app.store.watch(["selectedEvent", "clock", "access"], () => showTable(app, events));
  const body = byId("event-rows");
  for (const type of ["pointerenter", "pointerleave", "focusin", "focusout"]) {
    body.addEventListener(
      type,
      () => (list.frozen = type === "pointerenter" || type === "focusin"),
    );
  }
  const filter = byId("events-filter", HTMLSelectElement);
  filter.addEventListener("change", () => list.filter(filter.value));
  app.store.watch(["channel"], ({ channel }) => {
    byId("events-in-band", HTMLOptionElement).disabled = !channel;
    if (!channel && filter.value === "band") list.filter((filter.value = "all"));
  });
  bindButton(app, "events-older", () => list.older());
  bindButton(app, "events-newer", () => list.newer());
}

/** @param {App} app */
function bindSamples(app) {
  const { store } = app;
  bindButton(app, "iq-select", () => toggleTool(app, "iq"));
  bindButton(app, "iq-all", () => saveIq(app, {}));
  bindSelect(
    app,
    "iq-format",
    (state) => state.iqFormat,
    (name) => store.set({ iqFormat: name === "raw" ? "raw" : "sigmf" }),
  );
  store.watch(["config", "receiverId", "access", "connection", "status"], (state) => {
    for (const id of ["iq-select", "iq-all"]) disableBecause(id, noIqReason(state));
    setNote("iq-reason", noIqReason(state));
    setText("iq-duration", formatDuration(receiverOf(state)?.rewind_s ?? 0));
  });
}

/** @param {App} app */
export function bindEvents(app) {
  const { store } = app;
  bindSwitch(
    app,
    "showEvents",
    (state) => state.showEvents,
    (showEvents) => store.set({ showEvents }),
  );
  store.watch(["statuses", "receiverId"], (state) =>
    setStatusNote("detector", detectorStatus(state)),
  );
  bindTable(app);
  bindSamples(app);
}
