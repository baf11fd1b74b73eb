import { throttle } from "../../base/throttle.js";
import { attempt } from "../../model/app.js";
import { VIEW_KEYS, readLink, writeLink } from "../../model/link.js";
import { unlock } from "../access/token.js";
import { switchReceiver } from "./statuses.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** Safari allows about three changes of address a second. */
const WRITE_INTERVAL_MS = 400;

/** A link to this view. It never holds the token. @param {State} state */
export function linkTo(state) {
  const onlyReceiver = Object.keys(state.config?.receivers ?? {}).length === 1;
  const url = new URL(location.href);
  url.hash = writeLink(onlyReceiver ? { ...state, receiverId: null } : state);
  return url.href;
}

/** Keeps the view and the address bar equal, and takes a token out of the address at once.
 * @param {App} app @returns {Promise<void>} settles once such a token has been checked */
export function followAddress(app) {
  const { store } = app;
  let knownHash = "";

  function write() {
    // A pasted link is in the address before its event comes, and must still be there then.
    if (location.hash !== knownHash) return;
    history.replaceState(null, "", linkTo(store.state));
    knownHash = location.hash;
  }

  async function read() {
    knownHash = location.hash;
    const { view, token } = readLink(location.hash);
    const { receiverId } = store.state;
    if (view.receiverId !== null && view.receiverId !== receiverId)
      switchReceiver(app, view.receiverId, view);
    else store.set({ ...view, receiverId, activeMarker: 0, paused: false });
    write();
    if (token !== null) await attempt(app, () => unlock(app, token));
  }

  const ready = read();
  addEventListener("hashchange", read);
  store.watch([...VIEW_KEYS, "config"], throttle(WRITE_INTERVAL_MS, write));
  return ready;
}
