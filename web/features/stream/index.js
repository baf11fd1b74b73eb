// The stream, and the status bar that says how far to trust the plot.
import { sentenceOf } from "../../base/errors.js";
import { formatCount, formatHertz } from "../../base/format.js";
import { resolutionReadings } from "../../model/readings.js";
import { isArchive, isLive, receiverOf, refinedResolutionHz, sweepOf } from "../../model/state.js";
import { byId, setNote, setText } from "../../ui/dom.js";
import { followAddress } from "./address_bar.js";
import { Connection } from "./connection.js";
import { connectionStatus } from "./connection_status.js";
import { pollStatuses } from "./statuses.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** A zoom whose first frame is this much overdue is waiting for its kernels. */
const OVERDUE_S = 1.5;

/** @param {State} state */
function showConnectionStatus(state) {
  const { severity, word, headline, detail } = connectionStatus(state);
  byId("state").dataset.severity = severity;
  setText("state", word);
  byId("banner").hidden = headline === "";
  byId("banner").dataset.severity = severity;
  setText("banner-headline", headline);
  setNote("banner-detail", detail);
}

/** @param {State} state */
function showSource(state) {
  const { capabilities, status } = state;
  const receiver = receiverOf(state);
  byId("synthetic").hidden = !capabilities?.synthetic;
  setNote("source-name", capabilities && !capabilities.synthetic ? capabilities.name : "");
  setNote("source-warning", capabilities?.warning ? sentenceOf(capabilities.warning) : "");
  if (status) setText("lost", formatCount(status.samples_dropped));
  if (status) byId("lost").dataset.severity = status.samples_dropped > 0 ? "warn" : "";
  const demo = capabilities?.synthetic ? " (synthetic demo)" : "";
  document.body.classList.toggle("archive", isArchive(state));
  document.body.classList.toggle("no-data", !state.config);
  if (!receiver) {
    document.title = "spectrumd";
    return;
  }
  const place = isArchive(state)
    ? state.receiverId
    : sweepOf(state)
      ? "Sweep"
      : formatHertz(receiver.frequency_hz);
  document.title = `${place}${demo} · spectrumd`;
}

/** The banner is centred only on an empty plot. @param {App["signal"]} signal */
function placeBanner({ frame, history }) {
  byId("banner").classList.toggle("centred", !frame && !history?.rows.length);
}

/** No frames come while the server compiles kernels for a new FFT size. @param {App} app */
function explainSlowZoom({ store, signal }) {
  let timer = 0;
  store.watch(["appliedView", "connection"], (state) => {
    clearTimeout(timer);
    setNote("zoom-wait", "");
    const [receiver, { latestTime }] = [receiverOf(state), signal];
    if (!receiver || !state.appliedView || refinedResolutionHz(state) === undefined) return;
    function check() {
      const waiting =
        signal.latestTime === latestTime && isLive(store.state) && !sweepOf(store.state);
      setNote(
        "zoom-wait",
        waiting
          ? "The server is preparing a finer FFT. This takes a while only the first time."
          : "",
      );
      if (waiting) timer = setTimeout(check, 200);
    }
    timer = setTimeout(
      check,
      (OVERDUE_S + 1 / receiver.fps + state.appliedView.shortest_burst_s) * 1000,
    );
  });
}

/** The figures that change with the signal. @param {Scene} scene */
function showReadings(scene) {
  const { signal } = scene;
  for (const [id, text] of Object.entries(resolutionReadings(scene))) setText(id, text);
  placeBanner(signal);
}

/** @type {Feature} */
export const streamFeature = {
  start(app, plot) {
    const { store, signal } = app;
    // A token in the link is checked first, since a private server refuses a stream without it.
    followAddress(app).then(() => new Connection(app).start());
    pollStatuses(app);
    explainSlowZoom(app);
    store.watch(["connection", "status"], () => placeBanner(signal));
    store.watch(["connection", "status", "paused", "until"], showConnectionStatus);
    store.watch(["config", "receiverId", "capabilities", "status"], showSource);
    plot.watchScene(showReadings);
  },
};
