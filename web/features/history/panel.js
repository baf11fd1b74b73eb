// The History panel.
import { formatDateTime, formatFixed } from "../../base/format.js";
import { attempt } from "../../model/app.js";
import { receiverStatusOf } from "../../model/state.js";
import { jumpTo, returnToLive, showSpan } from "../../model/time_navigation.js";
import { powerUnit } from "../../model/units.js";
import {
  all,
  byId,
  create,
  disableBecause,
  setNote,
  setStatusNote,
  setText,
} from "../../ui/dom.js";
import { bindButton, bindFlag, bindForm, readField } from "../../ui/fields.js";
import { toggleChannel } from "../measure/band_power.js";
import { hasHistory, saveHistory, saveTrend } from "./loader.js";
import { recordingStatus, tierRetention } from "./status.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** @param {State} state */
function showRecording(state) {
  setStatusNote("recording", recordingStatus(state));
  byId("not-recording").hidden = !receiverStatusOf(state)?.history?.error;
  const entries = tierRetention(state).flatMap(({ step, from }) => [
    create("dt", {}, `${step} resolution since`),
    create("dd", {}, formatDateTime(from, state.clock).slice(0, 16)),
  ]);
  byId("tiers").replaceChildren(...entries);
  setText("jump-zone", state.clock === "utc" ? "UTC" : "local time");
}

/** @param {State} state */
function showTrend(state) {
  const missing = hasHistory(state) ? "" : "There is no history.";
  disableBecause("save-history", missing);
  disableBecause("save-trend", missing || (state.channel ? "" : "Select band first."));
  setText("trend-band", state.channel ? "Clear band" : "Select band");
  const threshold = state.trendData?.threshold_db;
  const unit = powerUnit(state);
  const level =
    typeof threshold === "number"
      ? `${formatFixed(threshold + unit.offsetDb(1), 1)} ${unit.label}`
      : "the noise";
  setText("trend-threshold", level);
}

/** @param {App} app */
export function bindHistory(app) {
  const { store } = app;
  bindForm(app, "jump-form", () => readField("jump-time", (text) => jumpTo(app, text)));
  for (const button of all("[data-span]")) {
    button.addEventListener("click", () =>
      attempt(app, () => showSpan(app, Number(button.dataset.span))),
    );
  }
  bindButton(app, "go-live", () => returnToLive(app));
  bindButton(app, "not-recording", () => store.set({ panel: "history" }));
  bindButton(app, "trend-band", () => toggleChannel(app));
  bindButton(app, "save-trend", () => saveTrend(app));
  bindButton(app, "save-history", () => saveHistory(app));
  bindFlag(app, "trend");
  store.watch(["statuses", "receiverId", "clock"], showRecording);
  store.watch(["statuses", "receiverId", "channel", "trendData", "unit", "acquisition"], showTrend);
  store.watch(["historyError", "trendError"], ({ historyError, trendError }) => {
    const error = historyError || trendError;
    setNote("history-error", error && `The history cannot be read just now. ${error}`);
  });
}
