// What is always in view: the receiver's state, the figures that say how far to trust the picture,
// and passing notices.
import { sentenceOf } from "../../base/errors.js";
import { formatCount, formatHertz } from "../../base/format.js";
import { resolutionReadings } from "../../model/readings.js";
import { referenceMismatch } from "../../model/reference.js";
import {
  isArchive,
  isLive,
  receiverOf,
  refinedResolutionHz,
  showsHistory,
  sweepOf,
} from "../../model/state.js";
import { byId, setNote, setText } from "../../ui/dom.js";
import { connectionStatus } from "./connection_status.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { State } from "../../model/state.js" */

const NOTICE_MS = 7000;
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
  if (!receiver) return;
  const place = isArchive(state)
    ? state.receiverId
    : sweepOf(state)
      ? "Sweep"
      : formatHertz(receiver.frequency_hz);
  document.title = `${place}${demo} · spectrumd`;
}

/** It keeps clear of a signal, and takes the middle of an empty plot. @param {App["signal"]} signal */
function placeBanner({ frame, history }) {
  byId("banner").classList.toggle("centred", !frame && !history?.rows.length);
}

/** The picture stands still while the server compiles a size for the first time. @param {App} app */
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

/** @param {App} app */
export function showStatus(app) {
  const { store, signal } = app;
  explainSlowZoom(app);
  store.watch(["connection", "status"], () => placeBanner(signal));
  store.watch(["connection", "status", "paused", "until"], showConnectionStatus);
  store.watch(["config", "receiverId", "capabilities", "status"], showSource);
  let timer = 0;
  store.watch(["notice"], ({ notice }) => {
    setNote("notice", notice?.text ?? "");
    clearTimeout(timer);
    if (notice) timer = setTimeout(() => store.set({ notice: null }), NOTICE_MS);
  });
  byId("notice").addEventListener("click", () => store.set({ notice: null }));
  // A finger cannot hover, so a disabled control also gives its reason when it is pressed.
  addEventListener("pointerup", ({ target }) => {
    const reason = target instanceof Element && target.closest(":disabled")?.getAttribute("title");
    if (reason) store.set({ notice: { text: reason } });
  });
}

/** The figures that change with the signal. @param {Scene} scene */
export function showReadings(scene) {
  const { signal, state } = scene;
  for (const [id, text] of Object.entries(resolutionReadings(scene))) setText(id, text);
  setText("clipping", signal.clipping ? "Clipping" : "No clipping");
  byId("clipping").dataset.severity = signal.clipping ? "bad" : "";
  const grid = showsHistory(state) ? scene.traces[0] : signal.frame;
  setNote("reference-warning", grid ? referenceMismatch(state, grid) : "");
  placeBanner(signal);
}
