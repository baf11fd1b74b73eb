import { sentenceOf } from "../base/errors.js";
import { formatBytes } from "../base/format.js";
import { centreOf } from "../base/numbers.js";
import { notify } from "../model/app.js";
import { create } from "./dom.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { App } from "../model/app.js" */
/** @import { State } from "../model/state.js" */
/** @import { Query } from "../protocol/api.js" */

const DOWNLOAD_LIFETIME_MS = 60000;

/** @param {File} file */
export function saveFile(file) {
  const href = URL.createObjectURL(file);
  create("a", { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

/** A name that tells one export from another.
 * @param {State} state @param {Range} range @param {number} time @param {string} ending */
export function exportName(state, range, time, ending) {
  const source = state.capabilities?.synthetic ? "synthetic" : state.receiverId;
  const stamp = new Date(time * 1000).toISOString().replace(/[-:]|\.\d+/g, "");
  return `spectrumd_${source}_${Math.round(centreOf(range))}Hz_${stamp}${ending}`;
}

/** @param {App} app @param {string} path in the API @param {Query} query
 * @param {(file: File) => Promise<File>} [prepare] may rename it, or throw if it is empty */
export async function saveFromServer(app, path, query, prepare) {
  notify(app, "Fetching…");
  const { file: fetched, warning } = await app.api.file(path, query);
  const file = prepare ? await prepare(fetched) : fetched;
  if (file.size === 0) throw new Error("There is nothing to save.");
  saveFile(file);
  const saved = `${file.name} (${formatBytes(file.size)})`;
  notify(app, warning ? `Saved in part: ${saved}. ${sentenceOf(warning)}` : `Saved ${saved}.`);
}
