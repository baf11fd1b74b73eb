// Looks inside the selected event: its pictures, its findings and its messages.
import { sentenceOf } from "../../base/errors.js";
import { formatDuration, formatFrequency, formatTime } from "../../base/format.js";
import { rangeAround, rangeFields } from "../../base/numbers.js";
import { notify } from "../../model/app.js";
import { poll } from "../../model/poll.js";
import { ownerReason } from "../../model/state.js";
import { ApiError, receiverPath } from "../../protocol/api.js";
import { all, byId, copyText, create, setNote, setText, terms } from "../../ui/dom.js";
import { saveFromServer } from "../../ui/download.js";
import { bindButton } from "../../ui/fields.js";
import { saveCapture } from "../capture/index.js";
import { isSameEvent } from "./event_log.js";
import { findingsOf, flexCommandOf } from "./findings.js";
import { ChartView } from "./inspector_view.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */
/** @import { Inspection } from "./inspector_chart.js" */

const DETAIL = { columns: 2048, points: 16384 };
/** The server shows at most this much. */
const LONGEST_S = 10;
const CHANNEL_MARGIN_S = 0.25;

/** @param {RadioEvent} event @param {number} marginS @param {number} bandwidthHz */
function areaAround({ time, duration_s: durationS, frequency_hz: hz }, marginS, bandwidthHz) {
  const band = rangeFields(rangeAround(hz, bandwidthHz));
  return { from: time - marginS, to: time + durationS + marginS, ...band };
}

/** Its capture of the channel, else that of the whole band. @param {RadioEvent} event */
function samplesOf({ captures }) {
  return captures.findLast((path) => path.endsWith(".sigmf"));
}

/** @param {App} app @param {RadioEvent} event @returns {Promise<Inspection>} */
function fetchPictures({ api, store }, event) {
  const marginS = Math.max(Math.min(event.duration_s, LONGEST_S) / 25, 0.001);
  const area = areaAround(event, marginS, Math.max(2 * event.bandwidth_hz, 15e3));
  // Of a long one, the end is what the buffer may still hold.
  if (!samplesOf(event)) area.from = Math.max(area.from, area.to - LONGEST_S);
  const query = { ...area, ...DETAIL, capture: samplesOf(event) };
  return api.request("GET", receiverPath(store.state.receiverId, "inspect"), { query });
}

/** As it is now and with this token, which a capture or unlocking may have changed.
 * @param {App} app @param {RadioEvent} event @returns {Promise<RadioEvent>} */
async function fetchEvent({ api, store }, event) {
  if (!event.id) return event;
  const query = { after: event.id - 1, before: event.id + 1 };
  const path = receiverPath(store.state.receiverId, "events");
  return (await api.request("GET", path, { query })).events[0] ?? event;
}

/** @param {Record<string, unknown>} message */
function messageList(message) {
  const rows = Object.entries(message).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return create("dl", { className: "readings" }, ...terms(rows));
}

/** @param {State} state @param {RadioEvent} event */
function showFacts(state, event) {
  const when = formatTime(event.time, state.clock, 2);
  setText("inspector-title", `${formatFrequency(event.frequency_hz, 100)} at ${when}`);
  byId("inspector-findings").replaceChildren(...terms(findingsOf(event)));
  const messages = event.messages ?? [];
  byId("inspector-messages").replaceChildren(...messages.map(messageList));
  const isKnown = state.emitters?.some(({ id, identity }) => id === event.emitter && identity);
  const unread = isKnown
    ? "No message was decoded. Of a device’s repeats, only the first has one."
    : "No message was decoded.";
  const none = event.id ? unread : "Messages come when it ends.";
  setNote(
    "inspector-messages-note",
    messages.length > 0 ? "" : ownerReason(state, "reading messages") || none,
  );
  const command = isKnown ? "" : flexCommandOf(event);
  byId("inspector-flex").hidden = !command;
  setText("inspector-command", command);
}

/** @param {Inspection} data @param {RadioEvent} event */
function coverageOf({ source, from, to }, event) {
  const heldS = Math.min(to, event.time + event.duration_s) - Math.max(from, event.time);
  const part =
    heldS < 0.98 * event.duration_s - 0.002
      ? `${formatDuration(Math.max(heldS, 0))} of it, from`
      : "From";
  return `${part} ${source === "ring" ? "the rewind buffer" : "its capture"}.`;
}

/** @param {App} app @param {RadioEvent} event */
function saveChannel(app, event) {
  // A capture of the channel, unlike one of the whole band, is named for the event's frequency.
  const capture = samplesOf(event) ?? "";
  const offsetHz = Number(capture.match(/_([\d.]+)M_[\d.]+k\./)?.[1]) * 1e6 - event.frequency_hz;
  if (Math.abs(offsetHz) < Math.max(event.bandwidth_hz / 2, 10e3))
    return saveCapture(app, capture, "raw");
  const area = areaAround(event, CHANNEL_MARGIN_S, Math.max(1.5 * event.bandwidth_hz, 40e3));
  const path = receiverPath(app.store.state.receiverId, "iq");
  return saveFromServer(app, path, { ...area, channel: "true", format: "raw" });
}

/** The selected event, as the stream last gave it. @param {State} state */
function latestOf({ selectedEvent: selected, eventLog }) {
  if (!selected) return null;
  const ended = eventLog.list.find((event) => isSameEvent(event, selected));
  return ended && (!selected.id || ended.captures.length > selected.captures.length)
    ? ended
    : selected;
}

/** @param {App} app */
export function bindInspector(app) {
  const { store } = app;
  const chart = new ChartView(app);
  /** What is on display. @type {{event: RadioEvent | null, isLoaded: boolean, hasPictures: boolean}} */
  let shown = { event: null, isLoaded: false, hasPictures: false };
  /** The row that gets the focus back. @type {HTMLElement | undefined} */
  let rowButton;

  store.watch(["selectedEvent", "access"], (state) => {
    const { selectedEvent: event } = state;
    const hadFocus = byId("inspector").contains(document.activeElement);
    const keeps =
      shown.hasPictures &&
      event !== null &&
      isSameEvent(event, shown.event) &&
      Boolean(state.access?.owner);
    shown = { event, isLoaded: false, hasPictures: keeps };
    byId("inspector").hidden = !event;
    if (!event && hadFocus) (rowButton ?? byId("close-panel", HTMLButtonElement)).focus();
    [rowButton] = all("#event-rows [aria-current] button");
    if (!keeps) chart.show(null, 0);
    if (!event) return;
    if (!keeps) setNote("inspector-note", ownerReason(state, "looking at samples") || "Fetching…");
    showFacts(state, state.access?.owner ? event : { ...event, messages: null });
  });
  store.watch(["selectedEvent"], ({ selectedEvent }) => {
    // On a narrow screen it takes the place of the list.
    if (selectedEvent && !byId("events-main").offsetParent) byId("panel").scrollTop = 0;
  });

  poll(app, async () => {
    const latest = latestOf(store.state);
    if (latest !== store.state.selectedEvent) store.set({ selectedEvent: latest });
    const wanted = shown;
    if (!wanted.event || wanted.isLoaded || !store.state.access?.owner) return;
    wanted.isLoaded = true;
    try {
      const event = await fetchEvent(app, wanted.event);
      if (wanted !== shown) return;
      showFacts(store.state, (wanted.event = event));
      const data = await fetchPictures(app, event);
      if (wanted !== shown) return;
      wanted.hasPictures = true;
      chart.show(data, event.time);
      setNote("inspector-note", coverageOf(data, event));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (wanted === shown && !wanted.hasPictures) setNote("inspector-note", sentenceOf(error));
    }
  });

  bindButton(app, "inspector-close", () => store.set({ selectedEvent: null }));
  bindButton(app, "inspector-save", () => shown.event && saveChannel(app, shown.event));
  bindButton(app, "inspector-copy", () => {
    const copied = copyText(byId("inspector-command").textContent ?? "");
    notify(app, copied ? "Command copied." : "The browser refuses to copy. Select the text.");
  });
}
