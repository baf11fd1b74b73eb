// The History panel.
import { formatDateTime } from "../../base/format.js";
import { attempt } from "../../model/app.js";
import { receiverStatusOf } from "../../model/state.js";
import { jumpTo, returnToLive, showSpan } from "../../model/time_navigation.js";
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

const THRESHOLD_MARGIN_DB = 6;

/** @type {Record<string, string>} */
const BOUND_REASONS = {
  several_channels: "This band may hold several channels, so it may be busier than shown.",
  partly_tuned: "Only part of this band was received, so it may be busier than shown.",
  fills_tuning:
    "A signal as wide as this band would be taken for noise, so it may be busier than shown.",
  long_fft: "The FFT is longer than 20 ms, so short bursts count too long.",
  old_rows: "Some of this was stored by version 0.1.0, where any signal counts for its whole row.",
  sampled: "A sweep or a log only samples the band, so the share is approximate.",
};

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
  const reasons = state.trendData?.bound_reasons ?? [];
  const notes = reasons.map((reason) => BOUND_REASONS[reason]);
  const riseDb = state.trendData?.noise_rise_db ?? 0;
  if (riseDb > THRESHOLD_MARGIN_DB) {
    notes.push(
      `The whole tuning rose by ${Math.round(riseDb)} dB at times, which counts as noise.`,
    );
  }
  setText("trend-bound", notes.join(" "));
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
  store.watch(["statuses", "receiverId", "channel", "trendData"], showTrend);
  store.watch(["historyError", "trendError"], ({ historyError, trendError }) => {
    const error = historyError || trendError;
    setNote("history-error", error && `The history cannot be read just now. ${error}`);
  });
}
