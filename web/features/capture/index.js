import { formatDuration } from "../../base/format.js";
import { attempt } from "../../model/app.js";
import {
  isRemote,
  noSamplesReason,
  ownerReason,
  receiverOf,
  receiverStatusOf,
  refuseIf,
} from "../../model/state.js";
import { latestTimeOf } from "../../model/timeline.js";
import { THEME } from "../../plot/theme.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, create, disableBecause, setNote, setText } from "../../ui/dom.js";
import { saveFromServer } from "../../ui/download.js";
import { selectionDrag } from "../../ui/drags.js";
import { bindButton, bindSelect } from "../../ui/fields.js";
import { toggleTool } from "../../ui/toolbar.js";

/** @import { App } from "../../model/app.js" */
/** @import { Area, State } from "../../model/state.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @typedef {{iqFormat: string}} CaptureState */

/** Why the ring's samples cannot be saved, or "". @param {State} state */
function noIqReason(state) {
  return noSamplesReason(state) || ownerReason(state, "saving samples");
}

/** The seconds that the ring can hold, which its memory may limit. @param {State} state */
function capacityOf(state) {
  return receiverStatusOf(state)?.rewind?.capacity_s ?? receiverOf(state)?.rewind_s ?? 0;
}

/** Saves the samples of a time: the area's channel, or the whole band with that as an annotation.
 * @param {App} app @param {Partial<Area>} area if empty, all that the ring holds */
function saveIq(app, { from, to, startHz, stopHz }) {
  const { state } = app.store;
  refuseIf(noIqReason(state));
  const isChannel = state.iqFormat.startsWith("channel") && startHz !== undefined;
  const isRaw = state.iqFormat === (isChannel ? "channel-raw" : "raw");
  const form = { channel: isChannel ? "true" : undefined, format: isRaw ? "raw" : "sigmf" };
  const query = { from, to, start_hz: startHz, stop_hz: stopHz, ...form };
  return saveFromServer(app, receiverPath(state.receiverId, "iq"), query);
}

/** @param {App} app @param {string} capture its path from the daemon's root
 * @param {"raw" | undefined} format undefined for the one that it was kept in */
export function saveCapture(app, capture, format) {
  refuseIf(ownerReason(app.store.state, "saving samples"));
  return saveFromServer(app, capture.replace(/^\/api\/v1\//, ""), { format });
}

/** @param {App} app @param {string} capture */
export function captureButton(app, capture) {
  const reason = ownerReason(app.store.state, "saving samples");
  const isSound = capture.endsWith(".opus");
  const title = reason || `Save this event’s ${isSound ? "sound" : "samples"}`;
  const button = create(
    "button",
    { className: "link", disabled: reason !== "", title },
    isSound ? "Ogg" : "IQ",
  );
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    const isRaw = app.store.state.iqFormat === "raw" && !isSound;
    attempt(app, () => saveCapture(app, capture, isRaw ? "raw" : undefined));
  });
  return button;
}

/** @param {App} app */
function bindRewind(app) {
  const { store } = app;
  bindButton(app, "iq-select", () => toggleTool(app, "iq"));
  bindButton(app, "iq-all", () => saveIq(app, {}));
  bindSelect(
    app,
    "iq-format",
    (state) => state.iqFormat,
    (iqFormat) => store.set({ iqFormat }),
  );
  store.watch(["config", "receiverId", "access", "connection", "status", "statuses"], (state) => {
    for (const id of ["iq-select", "iq-all"]) disableBecause(id, noIqReason(state));
    setNote("iq-reason", noIqReason(state));
    byId("iq-held").hidden = isRemote(state);
    setText("iq-duration", formatDuration(capacityOf(state)));
  });
}

/** While IQ is being selected, shades the time that has left the ring. @param {Drawing} drawing */
function shadeExpired({ canvas, layout: { waterfall }, scales, scene: { state, signal } }) {
  if (state.tool !== "iq") return;
  const heldFrom = receiverStatusOf(state)?.rewind?.from ?? -Infinity;
  const oldest = Math.max(latestTimeOf(signal, state) - capacityOf(state), heldFrom);
  const y = Math.max(scales.timeY(oldest), waterfall.y);
  const x = waterfall.x + waterfall.width - 10;
  canvas.within(waterfall, () => {
    canvas.fill({ ...waterfall, y }, THEME.shade);
    canvas.text("Older than the IQ buffer", x, y + 12, { align: "right" });
  });
}

/** @param {App} app */
function toggleIqTool(app) {
  refuseIf(noIqReason(app.store.state));
  toggleTool(app, "iq");
}

/** Saving IQ, from the ring or from an event's capture. @type {Feature} */
export const captureFeature = {
  perTab: { iqFormat: "channel-raw" },
  start: bindRewind,
  shortcuts: (app) => ({ Export: [[["q"], "Select IQ", () => toggleIqTool(app)]] }),
  layers: { underAxes: [shadeExpired] },
  tools: {
    iq: {
      hint: "Select an area of the waterfall to save its IQ.",
      modifier: (event) => event.ctrlKey || event.metaKey,
      drag: (app, drawing, from) => selectionDrag(app, drawing, from, (area) => saveIq(app, area)),
    },
  },
};
