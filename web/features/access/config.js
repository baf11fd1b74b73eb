// Changes of the server's settings, which need the token.
import { offerUndo } from "../../model/undo.js";
import { hasStatus } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */
/** @import { Config } from "../../protocol/types.js" */

const MAX_TRIES = 3;

/** @param {App} app @param {object} body a merge patch */
export async function patchConfig(app, body) {
  app.store.set({ config: await app.api.request("PATCH", "config", { body }) });
}

/** Changes a list. It is replaced whole, so the server is told what it must still hold, and the
 * change is made anew if someone else was quicker.
 * @template {"rules" | "bookmarks" | "band_plan"} K @param {App} app @param {K} key
 * @param {(list: NonNullable<Config[K]>) => NonNullable<Config[K]>} change may throw to refuse */
export async function changeList(app, key, change) {
  for (let tries = 1; ; tries++) {
    const list = (await app.api.request("GET", "config"))[key];
    try {
      return await patchConfig(app, { [key]: change(list), expect: { [key]: list } });
    } catch (error) {
      if (!hasStatus(error, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

/** Removes the first entry that matches, and offers to put it back.
 * @template {"rules" | "bookmarks"} K @param {App} app @param {K} key
 * @param {(entry: NonNullable<Config[K]>[number]) => boolean} matches @param {string} text */
export async function removeFromList(app, key, matches, text) {
  /** @type {(change: (list: any[]) => any[]) => Promise<void>} */
  const edit = (change) => changeList(app, key, change);
  let [index, removed] = [-1, null];
  await edit((list) => {
    index = list.findIndex(matches);
    removed = list[index];
    return list.filter((_, at) => at !== index);
  });
  if (index < 0) return;
  offerUndo(app, text, () =>
    edit((list) => [...list.slice(0, index), removed, ...list.slice(index)]),
  );
}
