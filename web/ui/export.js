import { linkTo } from "../actions/address.js";
import { tell } from "../actions/app.js";
import { centreOf } from "../base/numbers.js";
import { labelledPicture } from "../render/picture.js";
import { tracesAsCsv } from "../state/csv.js";
import { byId, create } from "./dom.js";
import { bindButton } from "./fields.js";

/** @import { App } from "../actions/app.js" */
/** @import { Display } from "../render/display.js" */

const DOWNLOAD_LIFETIME_MS = 60000;

/** @param {Blob | null} content @param {string} extension @param {Display} display */
function download(content, extension, { drawing }) {
  const time = drawing?.scene.signal.frame?.time;
  if (!content || !drawing || time === undefined) throw new Error("There is nothing to save yet.");
  const { state, range } = drawing.scene;
  const name = [
    state.capabilities?.synthetic ? "synthetic" : state.receiverId,
    `${Math.round(centreOf(range))}Hz`,
    new Date(time * 1000).toISOString().replace(/[-:]|\.\d+/g, ""),
  ].join("_");
  const href = URL.createObjectURL(content);
  create("a", { href, download: `spectrumd_${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

/** @param {Display} display */
export async function savePicture(display) {
  download(await labelledPicture(display), "png", display);
}

/** @param {Display} display */
export function saveTraces(display) {
  const csv = display.drawing && tracesAsCsv(display.drawing.scene);
  download(csv ? new Blob([csv], { type: "text/csv" }) : null, "csv", display);
}

/** @param {App} app @param {Display} display */
export function bindExport(app, display) {
  const link = byId("link", HTMLInputElement);
  bindButton(app, "save-png", () => savePicture(display));
  bindButton(app, "save-csv", () => saveTraces(display));
  bindButton(app, "copy-link", () => {
    link.select();
    // The Clipboard API is withheld on plain HTTP.
    tell(app, document.execCommand("copy") ? "Link copied." : "Copy the selected link.");
  });
  app.store.watchAll((state) => {
    if (state.panel === "export" && link.value !== linkTo(state)) link.value = linkTo(state);
  });
}
