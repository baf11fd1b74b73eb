import { formatBytes } from "../../base/format.js";
import { centreOf } from "../../base/numbers.js";
import { notify } from "../../model/app.js";
import { VIEW_KEYS } from "../../model/link.js";
import { isArchive, visibleRange } from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, copyText, create } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { fetchCapture, fetchIq } from "../events/loader.js";
import { screenQuery } from "../history/loader.js";
import { linkTo } from "../stream/address_bar.js";
import { timeOf, tracesAsCsv } from "./csv.js";
import { captionedPng } from "./png.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Area } from "../../model/state.js" */
/** @import { Plot } from "../../plot/plot.js" */

const DOWNLOAD_LIFETIME_MS = 60000;
const CSV_BINS = 4096;

/** @param {File} file */
function save(file) {
  const href = URL.createObjectURL(file);
  create("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

/** @param {App} app @param {Promise<File>} coming */
async function saveFromServer(app, coming) {
  notify(app, "Fetching…");
  const file = await coming;
  save(file);
  notify(app, `Saved ${file.name} (${formatBytes(file.size)}).`);
}

/** @param {App} app @param {Partial<Area>} area */
export function saveIq(app, area) {
  return saveFromServer(app, fetchIq(app, area));
}

/** @param {App} app @param {string} capture */
export function saveCapture(app, capture) {
  return saveFromServer(app, fetchCapture(app, capture));
}

/** @param {App} app @param {"history" | "band"} route @param {Range | null} range @param {object} more */
async function saveTable(app, route, range, more) {
  if (!range) return;
  const { receiverId } = app.store.state;
  const query = { ...screenQuery(app, range), ...more, pad: undefined, format: "csv" };
  await saveFromServer(app, app.api.file(receiverPath(String(receiverId), route), query));
}

/** @param {App} app */
export function saveHistory(app) {
  const { state } = app.store;
  const tz = state.clock === "utc" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
  return saveTable(app, "history", visibleRange(state), {
    trace: state.waterfall,
    bins: CSV_BINS,
    tz,
  });
}

/** @param {App} app */
export function saveTrend(app) {
  return saveTable(app, "band", app.store.state.channel, {});
}

/** @param {Blob | null} content @param {string} extension @param {Plot} plot */
function download(content, extension, { drawing }) {
  if (!content || !drawing) throw new Error("There is nothing to save yet.");
  const { state, range } = drawing.scene;
  const name = [
    state.capabilities?.synthetic ? "synthetic" : state.receiverId,
    `${Math.round(centreOf(range))}Hz`,
    new Date(timeOf(drawing.scene) * 1000).toISOString().replace(/[-:]|\.\d+/g, ""),
  ].join("_");
  save(new File([content], `spectrumd_${name}.${extension}`, { type: content.type }));
}

/** A link that shows the time now on screen, whenever it is opened. @param {App} app */
function permalink({ store: { state }, signal }) {
  const { to, lineS } = periodOf(signal, state);
  const whole = isArchive(state) && state.until === null && state.lineS === null;
  return linkTo(whole ? state : { ...state, until: state.until ?? to, lineS });
}

/** @param {Plot} plot */
export async function savePng(plot) {
  download(await captionedPng(plot), "png", plot);
}

/** @param {Plot} plot */
export function saveTraces(plot) {
  const csv = plot.drawing && tracesAsCsv(plot.drawing.scene);
  download(csv ? new Blob([csv], { type: "text/csv" }) : null, "csv", plot);
}

/** @param {App} app @param {Plot} plot */
export function bindExport(app, plot) {
  const link = byId("link", HTMLInputElement);
  bindButton(app, "save-png", () => savePng(plot));
  bindButton(app, "save-csv", () => saveTraces(plot));
  /** @param {string} url */
  function copy(url) {
    link.value = url;
    link.select();
    notify(app, copyText(url) ? "Link copied." : "Copy the selected link.");
  }
  bindButton(app, "copy-link", () => copy(linkTo(app.store.state)));
  bindButton(app, "copy-permalink", () => copy(permalink(app)));
  app.store.watch([...VIEW_KEYS, "panel"], (state) => {
    if (state.panel === "export") link.value = linkTo(state);
  });
}
