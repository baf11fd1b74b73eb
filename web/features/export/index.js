import { notify } from "../../model/app.js";
import { isArchive, visibleRange } from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { byId, copyText, disableBecause } from "../../ui/dom.js";
import { exportName, saveFile } from "../../ui/download.js";
import { bindButton } from "../../ui/fields.js";
import { hasHistory } from "../history/loader.js";
import { timeOf, tracesAsCsv } from "./csv.js";
import { captionedPng } from "./png.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Plot } from "../../plot/plot.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @param {Blob | null} content @param {string} extension @param {Plot} plot */
function download(content, extension, { drawing }) {
  if (!content || !drawing) throw new Error("There is nothing to save yet.");
  const { state, range } = drawing.scene;
  const name = exportName(state, range, timeOf(drawing.scene), `.${extension}`);
  saveFile(new File([content], name, { type: content.type }));
}

/** A link names its frequencies even at full span, since the receiver may be tuned elsewhere when
 * it is opened. @param {State} state */
const pinned = (state) => ({ ...state, zoom: visibleRange(state) });

/** A link that shows the time now on screen, whenever it is opened. @param {App} app */
function permalink({ store: { state }, signal, link }) {
  const { to, lineS } = periodOf(signal, state);
  const whole = isArchive(state) && state.until === null && state.lineS === null;
  return link.url(whole ? pinned(state) : { ...pinned(state), until: state.until ?? to, lineS });
}

/** @param {Plot} plot */
async function savePng(plot) {
  download(await captionedPng(plot), "png", plot);
}

/** @param {Plot} plot */
function saveTraces(plot) {
  const csv = plot.drawing && tracesAsCsv(plot.drawing.scene);
  download(csv ? new Blob([csv], { type: "text/csv" }) : null, "csv", plot);
}

/** @param {App} app @param {Plot} plot */
function bindExport(app, plot) {
  const link = byId("link", HTMLInputElement);
  bindButton(app, "save-png", () => savePng(plot));
  bindButton(app, "save-csv", () => saveTraces(plot));
  /** @param {string} url */
  function copy(url) {
    link.value = url;
    link.select();
    notify(app, copyText(url) ? "Link copied." : "Copy the selected link.");
  }
  bindButton(app, "copy-link", () => copy(app.link.url(pinned(app.store.state))));
  bindButton(app, "copy-permalink", () => copy(permalink(app)));
  app.store.watch([...app.link.keys, "panel", "config"], (state) => {
    if (state.panel === "export") link.value = app.link.url(pinned(state));
  });
  app.store.watch(["statuses", "receiverId"], (state) => {
    disableBecause("copy-permalink", hasHistory(state) ? "" : "No history is kept to link to.");
  });
}

/** The plot as a PNG, the traces as CSV, and links. @type {Feature} */
export const exportFeature = {
  start: bindExport,
  shortcuts: (_, plot) => ({ Export: [[["s"], "Save a PNG", () => savePng(plot)]] }),
};
