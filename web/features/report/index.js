import { parseFrequency } from "../../base/parse.js";
import { ownerReason, visibleRange } from "../../model/state.js";
import { latestTimeOf, periodOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, disableBecause, setNote } from "../../ui/dom.js";
import { exportName, saveFromServer } from "../../ui/download.js";
import { bindForm, readField } from "../../ui/fields.js";
import { hasHistory } from "../history/loader.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** Why no report can be made, or "". @param {State} state */
function noReportReason(state) {
  if (!hasHistory(state)) return "There is no history to report on.";
  return state.access?.notes ? "" : ownerReason(state, "a report");
}

/** @param {App} app @returns {{from?: number, to?: number}} */
function chosenPeriod({ store: { state }, signal }) {
  const choice = byId("report-period", HTMLSelectElement).value;
  if (choice === "all") return {};
  if (choice !== "screen") return { from: latestTimeOf(signal, state) - Number(choice) };
  const { from, to } = periodOf(signal, state);
  return { from, to };
}

/** @param {App} app */
async function saveReport(app) {
  const { state } = app.store;
  const range = visibleRange(state);
  if (!range) throw new Error("There is no band in view yet.");
  const period = chosenPeriod(app);
  const query = {
    ...period,
    start_hz: Math.round(range.startHz),
    stop_hz: Math.round(range.stopHz),
    channel_hz: readField("report-channel_hz", (text) =>
      text.trim() ? parseFrequency(text, 1e3) : undefined,
    ),
    title: byId("report-title", HTMLInputElement).value.trim() || undefined,
    identities: byId("report-identities", HTMLInputElement).checked ? "true" : undefined,
    tz: state.clock === "utc" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  const name = exportName(
    state,
    range,
    period.to ?? latestTimeOf(app.signal, state),
    "_report.html",
  );
  const path = receiverPath(state.receiverId, "report");
  await saveFromServer(app, path, query, async (file) => new File([file], name));
}

/** Saves the server's report on the band in view. @type {Feature} */
export const reportFeature = {
  start(app) {
    bindForm(app, "report-form", () => saveReport(app));
    app.store.watch(["statuses", "receiverId", "access"], (state) => {
      disableBecause("report-save", noReportReason(state));
      setNote("report-reason", noReportReason(state));
      disableBecause("report-identities", ownerReason(state, "decoded identities"));
    });
  },
};
