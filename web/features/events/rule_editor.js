// The Events panel's rules, and the form that edits one.
import { formatDuration, formatFixed, formatHertz } from "../../base/format.js";
import { centreOf } from "../../base/numbers.js";
import { levelUnitIn, parseDuration, parseFrequency, parseNumber } from "../../base/parse.js";
import { isArchive, ownerReason } from "../../model/state.js";
import { powerUnit } from "../../model/units.js";
import { ApiError, receiverPath } from "../../protocol/api.js";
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
import { MODULATIONS } from "./findings.js";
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
const BANDWIDTH = { ...FREQUENCY, read: (text) => parseFrequency(text, 1e3) };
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
  min_bandwidth_hz: BANDWIDTH,
  max_bandwidth_hz: BANDWIDTH,
  holdoff_s: DURATION,
  before_s: DURATION,
  after_s: DURATION,
  max_capture_s: DURATION,
};

/** @param {string} id of a select @param {Record<string, string>} labels by value */
export function addOptions(id, labels) {
  byId(id).append(...Object.entries(labels).map(([value, label]) => new Option(label, value)));
}

/** Offers the receiver's emitters, named ones first. Without the list, a rule keeps its number.
 * @param {App} app */
async function listEmitters({ api, store }) {
  /** @type {{emitters: {id: number, name: string | null, frequency_hz: number}[]}} */
  const { emitters } = await api
    .request("GET", receiverPath(store.state.receiverId, "emitters"))
    .catch((error) => (error instanceof ApiError ? { emitters: [] } : Promise.reject(error)));
  const options = emitters
    .sort((a, b) => Number(!a.name) - Number(!b.name) || a.frequency_hz - b.frequency_hz)
    .map(
      ({ id, name, frequency_hz: hz }) =>
        new Option(`${name || `No. ${id}`}, ${formatHertz(hz, 6)}`, String(id)),
    );
  const select = byId("rule-emitter", HTMLSelectElement);
  const chosen = String(store.state.draft?.rule.emitter ?? "");
  if (chosen && !options.some(({ value }) => value === chosen))
    options.push(new Option(`No. ${chosen}`, chosen));
  select.replaceChildren(select.options[0], ...options);
  select.value = chosen;
}

/** @param {State} state */
function noRulesReason(state) {
  return isArchive(state) ? "An archive gets no new events." : ownerReason(state, "changing rules");
}

/** @param {App} app @param {State} state */
function listRules(app, state) {
  const items = rulesOf(state).map((rule) => {
    const band = bandOfRule(rule);
    const unbound = rule.emitter ? "One emitter" : "Any frequency";
    const elsewhere = rule.channels ? `Channels: ${rule.channels.length}` : unbound;
    const actions = [
      rule.capture !== false && (rule.capture === "audio" ? "records" : "captures"),
      rule.announce !== false && "alerts",
    ];
    const detail = [band ? formatHertz(centreOf(band), 6) : elsewhere, ...actions]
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

/** @param {App} app @param {State} state */
function showDraft(app, { draft }) {
  const hadFocus = byId("rule-editor").contains(document.activeElement);
  const opening = byId("rule-editor").hidden && draft;
  byId("rule-editor").hidden = !draft;
  byId("events-main").hidden = draft !== null;
  byId("rule-delete").hidden = !draft?.original;
  byId("rule-mode-label").hidden = draft?.rule.capture !== "audio";
  byId("rule-longest-label").hidden = /channel|audio/.test(String(draft?.rule.capture));
  const mask = draft?.rule.mask;
  setNote("rule-mask-note", mask ? `Its peak must exceed a mask of ${mask.length} points.` : "");
  if (opening) {
    listEmitters(app);
    resetFields(byId("rule-editor"));
    byId("rule-editor").focus({ preventScroll: true });
    byId("panel").scrollTop = 0;
  }
  if (hadFocus && !draft) byId("rule-new").focus();
}

/** @param {App} app */
function bindChoices(app) {
  addOptions("rule-modulation", MODULATIONS);
  /** @param {keyof Rule} key @param {string} usual @param {(value: string) => Partial<Rule>} read */
  const bind = (key, usual, read) =>
    bindSelect(
      app,
      `rule-${key}`,
      ({ draft }) => String(draft?.rule[key] ?? usual),
      (value) => changeDraft(app, read(value)),
    );
  bind("modulation", "", (names) => ({
    modulation: names.includes(",") ? names.split(",") : names || undefined,
  }));
  bind("emitter", "", (id) => ({ emitter: Number(id) || undefined }));
  bind("mode", "auto", (mode) => ({ mode }));
  bind("capture", "sigmf", (name) => ({
    capture: name !== "false" && /** @type {Rule["capture"]} */ (name),
    mode: undefined,
  }));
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
  bindChoices(app);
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
  app.store.watch(["draft"], (state) => showDraft(app, state));
}
