// The Measure panel's integration and reference.
import { formatDateTime, formatDuration } from "../../base/format.js";
import { parseDuration } from "../../base/parse.js";
import { DEFAULT_TRACES, isArchive, showsHistory } from "../../model/state.js";
import { byId, disableBecause, setNote, setText } from "../../ui/dom.js";
import { bindButton, bindForm, bindSwitch } from "../../ui/fields.js";
import { measuresIntegration } from "./band_power.js";
import { clearReference, referenceMismatch, setSubtraction, storeReference } from "./reference.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Integration, State } from "../../model/state.js" */
/** @import { Integrator } from "./integration.js" */

/** @param {Integration} integration */
function progressText({ state, seconds, doneS }) {
  const done = formatDuration(state === "done" || doneS < 1 ? doneS : Math.floor(doneS));
  if (state === "running") return `${doneS < 1 ? "0 s" : done} of ${formatDuration(seconds)}`;
  return state === "done" ? `Done: ${done}` : `Interrupted after ${done}`;
}

/** @param {State} state */
function showIntegration({ integration, access }) {
  byId("integration-result").hidden = !integration;
  byId("integrating").hidden = integration?.state !== "running";
  const limit = access && `At most ${formatDuration(access.max_integration_s)}`;
  setText("integration-limit", limit ? `${limit}${access.owner ? "" : " for guests"}.` : "");
  if (!integration) return;
  const share = integration.state === "done" ? 1 : integration.doneS / integration.seconds;
  byId("integration-progress", HTMLProgressElement).value = share;
  setText("integration-state", progressText(integration));
  setText("integrating", `Integrating ${Math.floor(share * 100)} %`);
}

/** @param {App} app @param {Integrator} integrator */
export function bindIntegration(app, integrator) {
  const { store } = app;
  bindForm(app, "integration-form", () =>
    integrator.start(parseDuration(byId("integration-time", HTMLInputElement).value)),
  );
  bindButton(app, "integration-discard", () => integrator.discard());
  bindSwitch(
    app,
    "integration-solo",
    ({ traces }) => traces.join() === "integration",
    (alone) => {
      const others = alone ? [] : DEFAULT_TRACES;
      store.set({ traces: [...others, "integration"], persistence: false, manualLevels: null });
    },
  );
  store.watch(["integration", "access"], showIntegration);
  store.watch(["status"], (state) => {
    disableBecause("integration-start", isArchive(state) ? "An imported log has no samples." : "");
  });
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
  app.store.watch(["reference", "clock", "integration", "traces"], (state) => {
    const { reference, clock } = state;
    const missing = reference ? "" : "No reference is stored.";
    disableBecause("subtract", missing);
    disableBecause("reference-clear", missing);
    setText("reference-store", measuresIntegration(state) ? "Store integration" : "Store average");
    const note = reference && `Stored ${formatDateTime(reference.time, clock)}.`;
    setText("reference-note", note ?? "Store the spectrum as it is now, to see only what changes.");
  });
}

/** @param {Scene} scene */
export function warnOfReference({ state, signal, traces }) {
  const grid = showsHistory(state) ? traces[0] : signal.frame;
  setNote("reference-warning", grid ? referenceMismatch(state, grid) : "");
}
