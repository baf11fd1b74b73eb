import { formatBytes } from "../base/format.js";
import { notify } from "../model/app.js";
import { create } from "./dom.js";

/** @import { App } from "../model/app.js" */
/** @import { Query } from "../protocol/api.js" */

const DOWNLOAD_LIFETIME_MS = 60000;

/** @param {File} file */
export function saveFile(file) {
  const href = URL.createObjectURL(file);
  create("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

/** @param {App} app @param {string} path in the API @param {Query} query */
export async function saveFromServer(app, path, query) {
  notify(app, "Fetching…");
  const file = await app.api.file(path, query);
  saveFile(file);
  notify(app, `Saved ${file.name} (${formatBytes(file.size)}).`);
}
