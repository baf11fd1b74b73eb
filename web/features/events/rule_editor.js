// The Events panel's rules, and the form that edits one.
import { formatDuration, formatFixed, formatHertz } from "../../base/format.js";
import { centreOf } from "../../base/numbers.js";
import { levelUnitIn, parseDuration, parseFrequency, parseNumber } from "../../base/parse.js";
import { isArchive, ownerReason } from "../../model/state.js";
import { powerUnit } from "../../model/units.js";
import { byId, create, disableBecause, setNote } from "../../ui/dom.js";
import {
  bindButton,
  bindForm,
  bindSelect,
  bindSwitch,
  bindText,
  resetFields,
} from "../../ui/fields.js";
import { toggleTool } from "../../ui/toolbar.js";
import {
  bandOfRule,
  cancelDraft,
  changeDraft,
  deleteRule,
  editRule,
  learnMask,
  rulesOf,
  saveDraft,
  startRule,
} from "./rules.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Rule } from "../../protocol/types.js" */

/** @typedef {{show(value: any, state: State): string, read(text: string, state: State): unknown}} Field */

/** @type {Field} */
const FREQUENCY = { show: (hz) => formatHertz(hz), read: (text) => parseFrequency(text) };
/** @type {Field} */
export const DURATION = {
  show: formatDuration,
  read: (text) => (/^\s*0\D*$/.test(text) ? 0 : parseDuration(text)),
};
/** @type {Field} */
export const DECIBELS = { show: (db) => `${formatFixed(db, 1)} dB`, read: parseNumber };
/** Stored in dBFS, and shown in the unit on screen. @type {Field} */
export const LEVEL = {
  show(dbfs, state) {
    const unit = powerUnit(state);
    return `${formatFixed(dbfs + unit.offsetDb(1), 1)} ${unit.label}`;
  },
  read(text, state) {
    const named = levelUnitIn(text) || powerUnit(state).label;
    const offsetDb = named === "dBm" ? state.acquisition?.calibrationDb : 0;
    if (named === "dBFS/Hz") throw new Error("A threshold is in dBFS or dBm.");
    if (typeof offsetDb !== "number") throw new Error("A level in dBm needs a calibration.");
    return Number((parseNumber(text) - offsetDb).toFixed(2));
  },
};

/** Each field's id is "rule-" and its key. An empty one sets no condition.
 * @type {Partial<Record<keyof Rule, Field>>} */
const FIELDS = {
  name: { show: String, read: (text) => text.trim() },
  start_hz: FREQUENCY,
  stop_hz: FREQUENCY,
  min_peak_dbfs: LEVEL,
  min_snr_db: DECIBELS,
  min_duration_s: DURATION,
  max_duration_s: DURATION,
  holdoff_s: DURATION,
  before_s: DURATION,
  after_s: DURATION,
  max_capture_s: DURATION,
};

/** @param {State} state */
function noRulesReason(state) {
  return isArchive(state) ? "An archive gets no new events." : ownerReason(state, "changing rules");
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
  byId("rule-delete").hidden = !draft?.original;
  const mask = draft?.rule.mask;
  setNote("rule-mask-note", mask ? `Its peak must exceed a mask of ${mask.length} points.` : "");
  if (opening) {
    resetFields(byId("rule-editor"));
    byId("rule-editor").focus({ preventScroll: true });
    byId("panel").scrollTop = 0;
  }
  if (hadFocus && !draft) byId("rule-new").focus();
}

/** @param {App} app */
export function bindRules(app) {
  for (const [key, field] of Object.entries(FIELDS)) {
    const show = (/** @type {State} */ state) => {
      const value = state.draft?.rule[/** @type {keyof Rule} */ (key)];
      return value === undefined ? "" : field.show(value, state);
    };
    bindText(app, `rule-${key}`, show, (text) =>
      changeDraft(app, { [key]: text.trim() ? field.read(text, app.store.state) : undefined }),
    );
  }
  bindSelect(
    app,
    "rule-capture",
    ({ draft }) => String(draft?.rule.capture ?? "sigmf"),
    (name) =>
      changeDraft(app, { capture: name !== "false" && /** @type {Rule["capture"]} */ (name) }),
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
  bindForm(app, "rule-editor", () => saveDraft(app));
  bindButton(app, "rule-delete", () => deleteRule(app));
  bindButton(app, "rule-cancel", () => cancelDraft(app));
  app.store.watch(["config", "receiverId", "access", "connection"], (state) =>
    listRules(app, state),
  );
  app.store.watch(["draft"], showDraft);
}
