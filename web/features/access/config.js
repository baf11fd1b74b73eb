// Changes of the server's settings, which need the token.

/** @import { App } from "../../model/app.js" */
/** @import { Config } from "../../protocol/types.js" */

/** @param {App} app @param {object} body a merge patch */
export async function patchConfig(app, body) {
  app.store.set({ config: await app.api.request("PATCH", "config", { body }) });
}

/** Changes a list. It is replaced whole, so it is read afresh, lest another's change be lost.
 * @template {"rules" | "bookmarks" | "band_plan"} K @param {App} app @param {K} key
 * @param {(list: NonNullable<Config[K]>) => NonNullable<Config[K]>} change may throw to refuse */
export async function changeList(app, key, change) {
  const config = await app.api.request("GET", "config");
  await patchConfig(app, { [key]: change(config[key]) });
}
