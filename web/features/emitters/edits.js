// The owner's decisions about the open emitter.
import { formatDuration, formatFixed, formatFrequency } from "../../base/format.js";
import { parseDuration, parseFrequency, parseNumber } from "../../base/parse.js";
import { attempt } from "../../model/app.js";
import { isRemote, ownerReason } from "../../model/state.js";
import { offerUndo } from "../../model/undo.js";
import { byId, create, setNote } from "../../ui/dom.js";
import {
  bindButton,
  bindForm,
  bindSwitch,
  bindText,
  readField,
  resetFields,
} from "../../ui/fields.js";
import { detailOf, refill } from "./detail.js";
import { identityOf, titleOf } from "./inventory.js";
import { changeEmitter } from "./loader.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Emitter, EmitterDetail } from "./index.js" */

const MERGE_CHOICES = 30;

/** @type {Record<string, {read: (text: string) => number, show: (emitter: Emitter) => string}>} */
const SPLITS = {
  frequency_hz: { read: parseFrequency, show: (one) => formatFrequency(one.frequency_hz, 100) },
  duration_s: { read: parseDuration, show: (one) => formatDuration(one.duration_s ?? 0) },
  peak_dbfs: { read: parseNumber, show: (one) => `${formatFixed(one.level_dbfs, 0)} dBFS` },
};

/** @param {State} state */
function noEditsReason(state) {
  if (isRemote(state)) return "This is a remote site. Only its own page can change its emitters.";
  return ownerReason(state, "changing an emitter");
}

/** @param {App} app */
function openEmitter({ store }) {
  const detail = detailOf(store.state);
  if (!detail) throw new Error("No emitter is open.");
  return detail.emitter;
}

/** @param {string} text */
function readTimeOut(text) {
  if (/^(auto\w*)?$/i.test(text.trim())) return null;
  return /^(never|0)$/i.test(text.trim()) ? 0 : parseDuration(text);
}

/** @param {App} app */
function bindFields(app) {
  const patch = (/** @type {Partial<Emitter>} */ body) =>
    changeEmitter(app, "PATCH", openEmitter(app).id, body);
  for (const key of /** @type {const} */ (["name", "note"])) {
    bindText(
      app,
      `emitter-${key}`,
      (state) => detailOf(state)?.emitter[key] ?? "",
      (text) => patch({ [key]: text.trim() || null }),
    );
  }
  bindText(
    app,
    "emitter-silent_after_s",
    (state) => {
      const seconds = detailOf(state)?.emitter.silent_after_s ?? null;
      return seconds === null ? "" : seconds === 0 ? "Never" : formatDuration(seconds);
    },
    (text) => patch({ silent_after_s: readTimeOut(text) }),
  );
  bindSwitch(
    app,
    "emitter-ignored",
    (state) => detailOf(state)?.emitter.ignored ?? false,
    (ignored) => patch({ ignored }),
  );
}

/** @param {App} app */
async function merge(app) {
  const { id, parts } = openEmitter(app);
  const other = Number(byId("emitter-other", HTMLSelectElement).value);
  if (!other) throw new Error("Choose the emitter to merge into this one.");
  const merged = await changeEmitter(app, "POST", id, { merge: [other] });
  const added = merged.parts.filter(({ part }) => !parts.some((old) => old.part === part));
  offerUndo(app, "Emitters merged.", async () => {
    const ids = [];
    for (const { part } of added)
      ids.push((await changeEmitter(app, "POST", id, { split: { part } })).id);
    const [into = ids[0]] = ids.filter((one) => one === other);
    const rest = ids.filter((one) => one !== into);
    if (rest.length > 0) await changeEmitter(app, "POST", into, { merge: rest });
  });
}

/** @param {App} app @param {object} how */
async function split(app, how) {
  const { id } = openEmitter(app);
  const part = await changeEmitter(app, "POST", id, { split: how });
  offerUndo(app, `Split off as ${titleOf(part)}.`, () =>
    changeEmitter(app, "POST", id, { merge: [part.id] }),
  );
}

/** @param {App} app @param {EmitterDetail | undefined} emitter */
function showParts(app, emitter) {
  const parts = emitter && emitter.parts.length > 1 ? emitter.parts : [];
  const rows = parts.map((one) => ({
    part: one.part,
    text: [formatFrequency(one.frequency_hz, 100), identityOf(one)].filter(Boolean).join(", "),
  }));
  refill("emitter-parts", rows, () =>
    rows.map(({ part, text }) => {
      const onclick = () => attempt(app, () => split(app, { part }));
      const button = create("button", { className: "edit", onclick }, "Split off");
      return create("li", {}, create("span", {}, text), button);
    }),
  );
}

/** The nearest in frequency. @param {State} state @param {EmitterDetail | undefined} emitter */
function showMergeChoices({ emitters }, emitter) {
  const select = byId("emitter-other", HTMLSelectElement);
  if (emitter && select === document.activeElement) return;
  const apartHz = (/** @type {Emitter} */ one) =>
    Math.abs(one.frequency_hz - (emitter?.frequency_hz ?? 0));
  const choices = ((emitter && emitters) || [])
    .filter(({ id }) => id !== emitter?.id)
    .sort((a, b) => apartHz(a) - apartHz(b))
    .slice(0, MERGE_CHOICES)
    .map((one) => [`${titleOf(one)}, ${formatFrequency(one.frequency_hz, 1000)}`, String(one.id)]);
  const { value } = select;
  refill("emitter-other", choices, () =>
    [["Choose…", ""], ...choices].map(([text, id]) => new Option(text, id, false, id === value)),
  );
}

/** @param {App} app */
export function bindEdits(app) {
  const { store } = app;
  const by = byId("emitter-by", HTMLSelectElement);
  function show() {
    const { state } = store;
    const emitter = detailOf(state)?.emitter;
    const reason = noEditsReason(state);
    setNote("emitter-reason", reason);
    byId("emitter-fields", HTMLFieldSetElement).disabled = reason !== "";
    byId("emitter-naming").hidden = reason !== "";
    byId("emitter-regroup").hidden = reason !== "";
    byId("emitter-silent_after_s", HTMLInputElement).placeholder =
      emitter?.silent_after_s === null && emitter.timeout_s
        ? `Auto: ${formatDuration(emitter.timeout_s)}`
        : "Auto";
    byId("emitter-above", HTMLInputElement).placeholder = emitter
      ? SPLITS[by.value].show(emitter)
      : "";
    showParts(app, emitter);
    showMergeChoices(state, emitter);
  }
  bindFields(app);
  store.watch(["selectedEmitter"], () => {
    resetFields(byId("emitter"));
    byId("emitter-above", HTMLInputElement).value = "";
    byId("emitter-other", HTMLSelectElement).value = "";
  });
  store.watch(["selectedEmitter", "emitterDetail", "emitters", "access", "connection"], show);
  by.addEventListener("change", show);
  bindButton(app, "emitter-merge", () => merge(app));
  bindForm(app, "emitter-split", () => {
    const value = readField("emitter-above", SPLITS[by.value].read);
    return split(app, { by: by.value, [byId("emitter-side", HTMLSelectElement).value]: value });
  });
}
