import { poll } from "../../model/poll.js";
import { receiverStatusOf } from "../../model/state.js";

/** @import { App } from "../../model/app.js" */

const POLL_MS = 3000;
/** Long, so that many viewers cost the server little. */
const IDLE_POLL_MS = 60000;

/** The stream reports only the state of its own receiver, so the rest is polled.
 * @param {App} app */
export function pollStatuses(app) {
  const { api, store } = app;
  let loadedAtMs = -Infinity;
  store.watch(["connection", "panel", "config", "access", "tool"], () => (loadedAtMs = -Infinity));
  poll(app, async () => {
    const { config, panel } = store.state;
    const several = Object.keys(config?.receivers ?? {}).length > 1;
    // A warning must go soon after its cause.
    const warns = Boolean(receiverStatusOf(store.state)?.history?.error);
    const watched = several || warns || panel === "history" || panel === "events";
    if (performance.now() - loadedAtMs < (watched ? POLL_MS : IDLE_POLL_MS)) return;
    const { connection } = store.state;
    const { receivers } = await api.request("GET", "status");
    if (store.state.connection !== connection) return;
    store.set({ statuses: receivers });
    loadedAtMs = performance.now();
  });
}
