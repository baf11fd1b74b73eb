// The Measure panel's integration, reference and list of what the server keeps.
import {
  formatBytes,
  formatDate,
  formatDateTime,
  formatDuration,
  formatHertz,
  formatTime,
} from "../../base/format.js";
import { parseDuration } from "../../base/parse.js";
import { DEFAULT_TRACES, isArchive, ownerReason, showsHistory } from "../../model/state.js";
import { byId, disableBecause, fillTable, setNote, setText } from "../../ui/dom.js";
import { FieldError } from "../../ui/field_errors.js";
import { bindButton, bindForm, bindSwitch, bindText, readField } from "../../ui/fields.js";
import { measuresIntegration } from "./band_power.js";
import {
  changeIntegration,
  closeIntegration,
  deleteIntegration,
  openIntegration,
  saveIntegration,
  startIntegration,
} from "./integration.js";
import {
  clearReference,
  referenceMismatch,
  setSubtraction,
  storeReference,
  useIntegrationAsReference,
} from "./reference.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Integration, State } from "../../model/state.js" */

const MAX_REPEAT = 10000;

/** @param {Integration} integration */
function progressText({ state, seconds, repeat, doneS, reason }) {
  const whole = formatDuration(state === "done" || doneS < 1 ? doneS : Math.floor(doneS));
  const total = formatDuration(seconds * repeat);
  if (state === "running") return `${doneS < 1 ? "0 s" : whole} of ${total}`;
  if (state === "lost") return `The server has lost it. Export what is shown before you leave.`;
  return state === "done"
    ? `Done: ${whole}`
    : `Interrupted after ${whole}${reason ? `: ${reason}` : ""}`;
}

/** @param {number | string | null | undefined} gainDb */
const gainText = (gainDb) => (typeof gainDb === "number" ? [`gain ${gainDb} dB`] : []);

/** @param {State} state */
function showIntegration(state) {
  const { integration, access, clock } = state;
  const owner = Boolean(access?.owner);
  byId("integration-result").hidden = !integration;
  byId("integrating").hidden = byId("integration-stop").hidden = integration?.state !== "running";
  const limit = access && `At most ${formatDuration(access.max_integration_s)}`;
  setText("integration-limit", limit ? `${limit}${owner ? " each" : " for guests"}.` : "");
  disableBecause("integration-repeat", ownerReason(state, "repeating"));
  if (!integration) return;
  const { kept, spectrum, repeat, seconds, doneS, time } = integration;
  const share = integration.state === "done" ? 1 : Math.min(doneS / (seconds * repeat), 1);
  byId("integration-progress", HTMLProgressElement).value = share;
  byId("integration-progress").hidden = integration.state !== "running";
  setText("integration-state", progressText(integration));
  setText("integrating", `Integrating ${Math.floor(share * 100)} %`);
  const facts = spectrum && [
    ...(repeat > 1 ? [`Part ${Number(integration.part) + 1} of ${repeat}`] : []),
    formatDateTime(time, clock),
    `RBW ${formatHertz(spectrum.noiseBandwidthHz, 3)}`,
    ...gainText(spectrum.acquisition?.gainDb),
    ...(spectrum.clipping ? ["clipped"] : []),
  ];
  setNote("integration-facts", facts?.join(", ") ?? "");
  setNote(
    "integration-error",
    integration.storageError ? `Not on disk: ${integration.storageError}` : "",
  );
  byId("integration-name-row").hidden = byId("integration-close").hidden = !kept;
  byId("integration-series-row").hidden = repeat === 1;
  const locked = kept ? ownerReason(state, "changing it") : "";
  for (const id of ["name", "stop", "discard"]) disableBecause(`integration-${id}`, locked);
  setText("integration-discard", kept ? "Delete" : "Discard");
  const empty = spectrum ? "" : "It holds nothing yet.";
  disableBecause("integration-reference", empty);
  disableBecause("integration-save", integration.state === "lost" ? "Use Export." : empty);
}

/** @param {App} app @param {State} state */
function showKept(app, { keptList, integrationKey, referenceKey, clock }) {
  const items = keptList?.integrations ?? [];
  byId("kept-section").hidden = items.length === 0 && !keptList?.storage_error;
  const rows = items.map((item) => {
    const length =
      item.repeat > 1
        ? `${item.parts} × ${formatDuration(item.seconds)}`
        : formatDuration(item.done_s);
    const mark =
      item.key === referenceKey ? " (in use)" : item.state === "running" ? " (running)" : "";
    const when = `${formatDate(item.time, clock)} ${formatTime(item.time, clock).slice(0, 5)}`;
    return [
      `${item.name ?? "Integration"}${mark}\n${when}`,
      `${formatHertz(item.frequency_hz, 7)}\n${[length, ...gainText(item.gain_db)].join(", ")}`,
    ];
  });
  const body = fillTable("kept-rows", rows, (index) => openIntegration(app, items[index]));
  [...body.rows].forEach((row, index) => {
    row.ariaCurrent = items[index].key === integrationKey ? "true" : null;
  });
  if (keptList)
    setText("kept-size", `${formatBytes(keptList.bytes)} of ${formatBytes(keptList.quota_bytes)}`);
  setNote("kept-error", keptList?.storage_error ?? "");
}

/** @param {State} state */
function readPlan({ access }) {
  const seconds = readField("integration-time", parseDuration);
  const limitS = access?.max_integration_s ?? Infinity;
  if (!(seconds > 0 && seconds <= limitS)) {
    const more = access?.owner ? "" : " More needs the token.";
    throw new FieldError(
      "integration-time",
      `It must be above 0, and at most ${formatDuration(limitS)}.${more}`,
    );
  }
  if (!access?.owner) return { seconds };
  const totalS = readField("integration-repeat", (text) =>
    text.trim() ? parseDuration(text) : seconds,
  );
  const repeat = Math.round(totalS / seconds);
  if (!(totalS >= seconds && repeat <= MAX_REPEAT))
    throw new FieldError("integration-repeat", `It must be 1 to ${MAX_REPEAT} times the duration.`);
  return { seconds, repeat, name: repeat > 1 ? "Series" : "Integration" };
}

/** @param {App} app */
export function bindIntegration(app) {
  const { store } = app;
  bindForm(app, "integration-form", () => startIntegration(app, readPlan(store.state)));
  bindButton(app, "integration-stop", () => changeIntegration(app, { running: false }));
  bindButton(app, "integration-discard", () => deleteIntegration(app));
  bindButton(app, "integration-close", () => closeIntegration(app));
  bindButton(app, "integration-save", () => saveIntegration(app));
  bindButton(app, "integration-reference", () => useIntegrationAsReference(app));
  bindText(
    app,
    "integration-name",
    ({ integration }) => integration?.name ?? "",
    (name) => {
      if (!name.trim()) throw new Error("It needs a name.");
      return changeIntegration(app, { name });
    },
  );
  bindSwitch(
    app,
    "integration-solo",
    ({ traces }) => traces.join() === "integration",
    (alone) => {
      const others = alone ? [] : DEFAULT_TRACES;
      store.set({ traces: [...others, "integration"], persistence: false, manualLevels: null });
    },
  );
  bindSwitch(
    app,
    "integration-series",
    (state) => state.showSeries,
    (showSeries) => store.set({ showSeries, integrationPart: null }),
  );
  store.watch(["integration", "access", "connection", "clock"], showIntegration);
  store.watch(["keptList", "integrationKey", "referenceKey", "clock"], (state) =>
    showKept(app, state),
  );
  store.watch(["status"], (state) => {
    disableBecause("integration-start", isArchive(state) ? "An archive has no samples." : "");
  });
}

/** @param {State} state */
function referenceNote({ reference, takingReference, clock }) {
  if (!reference) return "Store the spectrum as it is now, to see only what changes.";
  if (takingReference) return "Measuring it. Change nothing for a few seconds.";
  const facts = [formatDateTime(reference.time, clock), ...gainText(reference.gainDb)].join(", ");
  return reference.key
    ? `${reference.name ?? "Stored"}: ${facts}.`
    : `Stored in this browser: ${facts}.`;
}

/** @param {App} app */
export function bindReference(app) {
  bindButton(app, "reference-store", () => storeReference(app));
  bindButton(app, "reference-clear", () => clearReference(app));
  bindSwitch(
    app,
    "subtract",
    (state) => state.subtract,
    (on) => setSubtraction(app, on),
  );
  bindSwitch(
    app,
    "shift-reference",
    (state) => state.shiftReference,
    (on) =>
      app.store.set({ shiftReference: on, manualLevels: null, ...(on && { subtract: true }) }),
  );
  app.store.watch(["reference", "takingReference", "clock", "integration", "traces"], (state) => {
    /** @type {HTMLElement} */ (byId("shift-reference").parentElement).hidden =
      !state.reference?.exact;
    const missing = state.reference ? "" : "No reference is stored.";
    disableBecause("subtract", missing);
    disableBecause("reference-clear", missing);
    setText("reference-store", measuresIntegration(state) ? "Store integration" : "Store average");
    setText("reference-note", referenceNote(state));
  });
}

/** @param {Scene} scene */
export function warnOfReference({ state, signal, traces }) {
  const grids = traces.length > 0 || showsHistory(state) ? traces : [signal.frame];
  const warnings = grids.map((grid) => (grid ? referenceMismatch(state, grid) : ""));
  setNote("reference-warning", warnings.find(Boolean) ?? "");
}
