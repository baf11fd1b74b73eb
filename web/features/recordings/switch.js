// The button that starts and stops recording. It keeps one rule for each receiver.
import { sentenceOf } from "../../base/errors.js";
import { formatHertz } from "../../base/format.js";
import { contains } from "../../base/numbers.js";
import { load, save } from "../../base/storage.js";
import {
  liveBand,
  noSamplesReason,
  ownerReason,
  receiverOf,
  receiverStatusOf,
  refuseIf,
  visibleRange,
} from "../../model/state.js";
import { byId, disableBecause, setNote, setStatusNote, setText } from "../../ui/dom.js";
import { bindButton, bindForm, readField } from "../../ui/fields.js";
import { changeList, removeFromList } from "../access/config.js";
import { MODES } from "../audio/modes.js";
import { rulesOf } from "../events/rules.js";
import { channelOfBookmark, formatChannels, parseChannels } from "./channels.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Rule } from "../../protocol/types.js" */
/** @import { StatusNote } from "../../ui/dom.js" */

const valueOf = (/** @type {string} */ id) => byId(id, HTMLSelectElement).value;
const ruleName = (/** @type {State} */ { receiverId }) => `Calls of ${receiverId}`;
const storageName = (/** @type {State} */ { receiverId }) => `channels:${receiverId}`;

/** @param {State} state */
const audioRules = (state) => rulesOf(state).filter(({ capture }) => capture === "audio");

/** The button's own rule, or else any that records. @param {State} state */
function ruleToStop(state) {
  const rules = audioRules(state);
  return rules.find(({ name }) => name === ruleName(state)) ?? rules.at(0);
}

/** @param {State} state */
function noRecordingReason(state) {
  const isOff = receiverOf(state)?.events === false;
  return (
    noSamplesReason(state) ||
    ownerReason(state, "recording") ||
    (isOff ? "Recording needs the detection of events, which is off." : "")
  );
}

/** @param {State} state @returns {Partial<Rule>} */
function chosenPlace(state) {
  const [band, range] = [liveBand(state), visibleRange(state)];
  if (!band || !range) throw new Error("The receiver’s band is not known yet.");
  const [what, bookmarks] = [valueOf("record-what"), state.config?.bookmarks ?? []];
  if (what === "band") return {};
  if (what === "view")
    return { start_hz: Math.round(range.startHz), stop_hz: Math.round(range.stopHz) };
  const isInBand = (/** @type {{frequency_hz: number}} */ one) => contains(band, one.frequency_hz);
  const bandText = `${formatHertz(band.startHz, 6)} to ${formatHertz(band.stopHz, 6)}`;
  if (what === "bookmarks") {
    const channels = bookmarks.filter(isInBand).map(channelOfBookmark);
    if (channels.length === 0) throw new Error(`No bookmark lies in the band, ${bandText}.`);
    return { channels };
  }
  return readField("record-channels", (text) => {
    const channels = parseChannels(text, band, bookmarks);
    const outside = channels.find((channel) => !isInBand(channel));
    if (outside)
      throw new Error(`${formatHertz(outside.frequency_hz)} is outside the band, ${bandText}.`);
    return { channels };
  });
}

/** Puts the channels that were last recorded in the form. @param {State} state */
function restoreChannels(state) {
  const text = load(storageName(state));
  byId("record-channels", HTMLInputElement).value = text ?? "";
  if (text) byId("record-what", HTMLSelectElement).value = "channels";
}

/** @param {App} app */
async function toggleRecording(app) {
  const { state } = app.store;
  const running = ruleToStop(state);
  refuseIf(running ? ownerReason(state, "recording") : noRecordingReason(state));
  if (running) {
    if (running.channels && valueOf("record-what") !== "bookmarks") {
      save(storageName(state), formatChannels(running.channels));
      if (!byId("record-channels", HTMLInputElement).value) restoreChannels(state);
    }
    const text = `Rule “${running.name}” removed. A call under way is finished.`;
    return removeFromList(app, "rules", ({ name }) => name === running.name, text);
  }
  /** @type {Rule} */
  const rule = {
    name: ruleName(state),
    receiver: String(state.receiverId),
    ...chosenPlace(state),
    capture: "audio",
    mode: valueOf("record-mode"),
    announce: false,
  };
  return changeList(app, "rules", (list) => [
    ...list.filter(({ name }) => name !== rule.name),
    rule,
  ]);
}

/** @param {Rule} rule */
function placeText({ channels, start_hz: startHz, stop_hz: stopHz }) {
  if (channels && channels.length > 3) return `${channels.length} channels`;
  if (channels) return channels.map((channel) => formatHertz(channel.frequency_hz)).join(", ");
  return startHz === undefined || stopHz === undefined
    ? "the whole band"
    : `${formatHertz(startHz, 7)} to ${formatHertz(stopHz, 7)}`;
}

/** Whether some of it cannot be heard at the present tuning. @param {Rule} rule @param {State} state */
function isOffBand({ channels, start_hz: startHz = -Infinity, stop_hz: stopHz = Infinity }, state) {
  const band = liveBand(state);
  if (!band) return false;
  if (channels) return channels.some((channel) => !contains(band, channel.frequency_hz));
  return startHz >= band.stopHz || stopHz <= band.startHz;
}

/** @param {State} state @returns {StatusNote} */
function statusNote(state) {
  const [rules, reason] = [audioRules(state), noRecordingReason(state)];
  const { missed = 0, error = null } = receiverStatusOf(state)?.recordings ?? {};
  if (reason) return { text: reason, severity: "warn" };
  if (rules.length === 0) return { text: "", severity: "" };
  const warnings = [
    rules.some((rule) => isOffBand(rule, state)) &&
      "The receiver is tuned away from some or all of it.",
    error && `${sentenceOf(error)} Calls affected: ${missed}.`,
  ].filter(Boolean);
  const text = `Recording ${rules.map(placeText).join(" and ")}, also while this page is closed.`;
  return { text: [text, ...warnings].join(" "), severity: warnings.length > 0 ? "warn" : "" };
}

/** @param {State} state */
function showSwitch(state) {
  const isOn = state.access?.owner === true && audioRules(state).length > 0;
  setText("record", isOn ? "Stop recording" : "Record");
  byId("record").ariaPressed = String(isOn);
  disableBecause("record", isOn ? ownerReason(state, "recording") : noRecordingReason(state));
  for (const id of ["record-what", "record-mode"]) {
    /** @type {HTMLElement} */ (byId(id).parentElement).hidden = isOn;
  }
  byId("record-channels").hidden = isOn || valueOf("record-what") !== "channels";
  setStatusNote("record-status", statusNote(state));
  setNote("recording-calls", isOn ? "● Recording calls" : "");
}

/** @param {App} app */
export function bindRecordSwitch(app) {
  const { store } = app;
  for (const [name, { label }] of Object.entries(MODES))
    byId("record-mode", HTMLSelectElement).add(new Option(label, name));
  byId("record-what").addEventListener("change", () => {
    showSwitch(store.state);
    byId("record-channels").focus();
  });
  // A field of one line would join the lines of a pasted list.
  byId("record-channels").addEventListener("paste", (event) => {
    const field = byId("record-channels", HTMLInputElement);
    const text = (event.clipboardData?.getData("text") ?? "").trim().replace(/\s*[\r\n]+/g, "; ");
    field.setRangeText(text, field.selectionStart ?? 0, field.selectionEnd ?? 0, "end");
    event.preventDefault();
  });
  bindForm(app, "record-form", () => toggleRecording(app));
  bindButton(app, "recording-calls", () => store.set({ panel: "calls" }));
  store.watch(["receiverId"], restoreChannels);
  store.watch(["config", "receiverId", "access", "connection", "status", "statuses"], showSwitch);
}
