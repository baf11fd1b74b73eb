import { FLAG } from "../../model/link.js";
import { isArchive } from "../../model/state.js";
import { returnToLive, scrollTime, zoomTime } from "../../model/time_navigation.js";
import { byId, setNote } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { listedSpeeds } from "../display/panel.js";
import { bindBandList } from "./bands.js";
import { drawGaps, drawMoment } from "./gaps.js";
import { pollHistory, pollTrend } from "./loader.js";
import { bindHistory } from "./panel.js";
import { pastNote } from "./status.js";
import { drawTrend, readTrend, trendWidth } from "./trend.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { BandTrend } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {object} HistoryState
 * @property {boolean} trend whether the measured band's power is charted over time
 * @property {BandTrend | null} trendData
 * @property {string} historyError
 * @property {string} trendError
 */

/** The label of the button that returns to live, or "". A speed from the list needs no way back.
 * @param {State} state */
function backLabel(state) {
  const { until, lineS } = state;
  if (isArchive(state)) return until !== null || lineS !== null ? "Show all" : "";
  if (until !== null) return "Back to live";
  return lineS === null || listedSpeeds().includes(String(lineS)) ? "" : "Default speed";
}

/** @param {App} app */
function typeDate({ store }) {
  store.set({ panel: "history" });
  byId("jump-time", HTMLInputElement).select();
  byId("jump-time").focus();
}

/** The server's history on the waterfall, and a band's power over time. @type {Feature} */
export const historyFeature = {
  link: { trend: { name: "trend", codec: FLAG, initial: true } },
  perReceiver: () => ({ trendData: null, historyError: "", trendError: "" }),

  start(app, plot) {
    bindHistory(app);
    bindBandList(app);
    plot.watchScene((scene) => setNote("past-note", pastNote(scene)));
    app.store.watch(["connection"], () => setNote("past-note", ""));
    bindButton(app, "back-live", () => returnToLive(app));
    app.store.watchAll((state) => setNote("back-live", backLabel(state)));
    pollHistory(app);
    pollTrend(app);
  },

  shortcuts: (app) => ({
    Time: [
      [["PageDown", "PageUp"], "Back, forward", (which) => scrollTime(app, which ? 0.5 : -0.5)],
      [["i", "o"], "Zoom in, out", (which) => zoomTime(app, which ? 3 : 1 / 3)],
      [["g"], "Go to a date", () => typeDate(app)],
      [["Home"], "Back to live", () => returnToLive(app)],
    ],
  }),

  layers: { overTraces: [drawGaps, drawMoment], underAxes: [drawTrend] },
  sideWidth: trendWidth,
  readout: readTrend,
};
