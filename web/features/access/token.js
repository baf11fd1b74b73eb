import { save } from "../../base/storage.js";
import { forgetData, reconnect } from "../../model/app.js";
import { hasStatus } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */

/** Asks what this visitor may do. @param {App} app */
export async function refreshAccess(app) {
  const { token } = app.api;
  // The connection reports a failure, and calls this again when it is back.
  const access = await app.api.request("GET", "access").catch(() => null);
  if (access && app.api.token === token) app.store.set({ access });
}

/** Throws if the token is wrong.
 * @param {App} app @param {string} text the token, or a link that holds it */
export async function unlock(app, text) {
  const token = text.trim().replace(/^.*[#&]token=([^&]*).*$/, "$1");
  const wrong = new Error("That is not this server’s token.");
  if (!/^[!-~]+$/.test(token)) throw wrong;
  const access = await app.api.request("GET", "access", { token }).catch((error) => {
    throw hasStatus(error, 401) ? wrong : error;
  });
  app.api.token = token;
  save("token", token);
  // A notice may still ask for the token.
  app.store.set({ access, notice: null });
  if (app.store.state.connection.phase === "private") reconnect(app);
}

/** Goes on as a guest, with nothing that the token had brought: streams, sound or private data.
 * @param {App} app */
export function becomeGuest(app) {
  const { config, listening } = app.store.state;
  app.api.token = null;
  app.store.set({ access: null, listening: false, undos: [] });
  if (config?.private) forgetData(app);
  else app.store.set({ listening });
  reconnect(app);
}

/** Forgets the token, in this browser's other tabs too. @param {App} app */
export function lock(app) {
  save("token", null);
  becomeGuest(app);
}
