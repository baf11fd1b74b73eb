import { load, save } from "../../base/storage.js";
import { throttle } from "../../base/throttle.js";
import { attempt, switchReceiver } from "../../model/app.js";
import { unlock } from "../access/token.js";

/** @import { App } from "../../model/app.js" */

/** Safari allows about three changes of address a second. */
const WRITE_INTERVAL_MS = 400;

/** Keeps the view and the address bar equal, and takes a token out of the address at once.
 * @param {App} app @returns {Promise<void>} settles once such a token has been checked */
export function followAddress(app) {
  const { store } = app;
  let knownHash = "";

  function write() {
    // A pasted link is in the address before its event comes, and must still be there then.
    if (location.hash !== knownHash) return;
    history.replaceState(null, "", app.link.url(store.state));
    knownHash = location.hash;
  }

  /** @param {string} fragment */
  async function read(fragment) {
    knownHash = location.hash;
    const { view, token } = app.link.read(fragment);
    const { receiverId } = store.state;
    if (typeof view.receiverId === "string" && view.receiverId !== receiverId)
      switchReceiver(app, view.receiverId, view);
    else store.set({ ...view, receiverId, paused: false });
    write();
    if (token !== null) await attempt(app, () => unlock(app, token));
  }

  // A reload may come before the address has caught up with the view.
  const left = load("address", "tab");
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  addEventListener("pagehide", () => {
    const isOwn = location.hash === knownHash;
    save("address", isOwn ? app.link.write(store.state) : null, "tab");
  });

  const ready = read((entry?.type === "reload" ? left : null) ?? location.hash);
  addEventListener("hashchange", () => read(location.hash));
  store.watch([...app.link.keys, "config"], throttle(WRITE_INTERVAL_MS, write));
  return ready;
}
