import { save } from "../../base/storage.js";
import { notify, reconnect } from "../../model/app.js";
import { hasStatus } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */

/** @param {App} app @param {string | null} token */
function saveToken({ api }, token) {
  api.token = token;
  save("token", token);
}

/** Asks what this visitor may do. @param {App} app */
export async function refreshAccess(app) {
  const { token } = app.api;
  try {
    const access = await app.api.request("GET", "access");
    if (app.api.token === token) app.store.set({ access });
  } catch (error) {
    // The connection reports any other failure, and calls this again when it is back.
    if (token !== null && app.api.token === token && hasStatus(error, 401)) dropStaleToken(app);
  }
}

/** The server answers a wrong token slowly, so one is never sent twice. @param {App} app */
export function dropStaleToken(app) {
  notify(app, "The saved token no longer works.");
  lock(app);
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
  saveToken(app, token);
  app.store.set({ access });
  if (app.store.state.connection.phase === "private") reconnect(app);
}

/** Forgets the token, and closes the stream that it may have opened. @param {App} app */
export function lock(app) {
  saveToken(app, null);
  app.store.set({ access: null });
  reconnect(app);
}
