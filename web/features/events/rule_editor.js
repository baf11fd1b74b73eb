// The Events panel's rules, and the form that edits one.
import { formatDuration, formatFixed, formatHertz } from "../../base/format.js";
import { centreOf } from "../../base/numbers.js";
import { parseDuration, parseFrequency, parseNumber } from "../../base/parse.js";
import { isArchive, ownerReason } from "../../model/state.js";
import { byId, create, disableBecause, setNote } from "../../ui/dom.js";
import { bindButton, bindSelect, bindSwitch, bindText } from "../../ui/fields.js";
import { toggleTool } from "../../ui/toolbar.js";
import {
  bandOfRule,
  changeDraft,
  closeDraft,
  editRule,
  finishDraft,
  learnMask,
  rulesOf,
  startRule,
} from "./rules.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Rule } from "../../protocol/types.js" */

const FREQUENCY = { show: (/** @type {number} */ hz) => formatHertz(hz), read: parseFrequency };
const DURATION = {
  show: (/** @type {number} */ seconds) => (seconds ? formatDuration(seconds) : ""),
  read: (/** @type {string} */ text) => (/^\s*0\D*$/.test(text) ? 0 : parseDuration(text)),
};
/** @param {string} unit */
const decibels = (unit) => ({
  show: (/** @type {number} */ db) => `${formatFixed(db, 1)} ${unit}`,
  read: parseNumber,
});

/** Each field's id is "rule-" and its key. An empty one sets no condition.
 * @type {Partial<Record<keyof Rule, {show(value: any): string, read(text: string): unknown}>>} */
const FIELDS = {
  name: { show: String, read: (text) => text.trim() },
  start_hz: FREQUENCY,
  stop_hz: FREQUENCY,
  min_peak_dbfs: decibels("dBFS"),
  min_snr_db: decibels("dB"),
  min_duration_s: DURATION,
  holdoff_s: DURATION,
};

/** @param {State} state */
function noRulesReason(state) {
  return isArchive(state) ? "An imported log has no events." : ownerReason(state, "changing rules");
}

/** @param {App} app @param {State} state */
function listRules(app, state) {
  const items = rulesOf(state).map((rule) => {
    const band = bandOfRule(rule);
    const actions = [rule.capture !== false && "captures", rule.announce !== false && "announces"];
    const detail = [band ? formatHertz(centreOf(band), 6) : "Any frequency", ...actions]
      .filter(Boolean)
      .join(" · ");
    const texts = [create("span", {}, rule.name), create("small", {}, detail)];
    return create("li", {}, create("button", { onclick: () => editRule(app, rule) }, ...texts));
  });
  byId("rules").replaceChildren(...items);
  const reason = noRulesReason(state);
  for (const id of ["rule-new", "rule-save", "rule-delete"]) disableBecause(id, reason);
  setNote("rules-reason", reason);
}

/** @param {State} state */
function showDraft({ draft }) {
  const hadFocus = byId("rule-editor").contains(document.activeElement);
  const opening = byId("rule-editor").hidden && draft;
  byId("rule-editor").hidden = !draft;
  byId("events-main").hidden = draft !== null;
  byId("rule-delete").hidden = !draft?.replaces;
  const mask = draft?.rule.mask;
  setNote("rule-mask-note", mask ? `Its peak must exceed a mask of ${mask.length} points.` : "");
  if (opening) byId("rule-editor").focus();
  if (hadFocus && !draft) byId("rule-new").focus();
}

/** @param {App} app */
export function bindRules(app) {
  for (const [key, field] of Object.entries(FIELDS)) {
    const show = (/** @type {State} */ { draft }) => {
      const value = draft?.rule[/** @type {keyof Rule} */ (key)];
      return value === undefined ? "" : field.show(value);
    };
    bindText(app, `rule-${key}`, show, (text) =>
      changeDraft(app, { [key]: text.trim() ? field.read(text) : undefined }),
    );
  }
  bindSelect(
    app,
    "rule-capture",
    ({ draft }) => String(draft?.rule.capture ?? "sigmf"),
    (name) =>
      changeDraft(app, { capture: name === "false" ? false : name === "raw" ? "raw" : "sigmf" }),
  );
  bindSwitch(
    app,
    "rule-announce",
    ({ draft }) => draft?.rule.announce !== false,
    (announce) => changeDraft(app, { announce }),
  );
  bindButton(app, "rule-new", () => startRule(app));
  bindButton(app, "rule-draw", () => toggleTool(app, "rule"));
  bindButton(app, "rule-mask", () => toggleTool(app, "mask"));
  bindButton(app, "rule-learn", () => learnMask(app));
  bindButton(app, "rule-save", () => finishDraft(app, true));
  bindButton(app, "rule-delete", () => finishDraft(app, false));
  bindButton(app, "rule-cancel", () => closeDraft(app));
  app.store.watch(["config", "receiverId", "access", "connection"], (state) =>
    listRules(app, state),
  );
  app.store.watch(["draft"], showDraft);
}
