import { poll } from "../../model/poll.js";

/** @import { App } from "../../model/app.js" */

const POLL_MS = 3000;
/** Long, so that many viewers cost the server little. */
const IDLE_POLL_MS = 60000;

/** The stream reports only the state of its own receiver, so the rest is polled.
 * @param {App} app */
export function pollStatuses(app) {
  const { api, store } = app;
  let loadedAtMs = -Infinity;
  store.watch(["connection", "panel"], () => (loadedAtMs = -Infinity));
  poll(app, async () => {
    const { config, panel } = store.state;
    const several = Object.keys(config?.receivers ?? {}).length > 1;
    const watched = several || panel === "history" || panel === "events";
    if (performance.now() - loadedAtMs < (watched ? POLL_MS : IDLE_POLL_MS)) return;
    store.set({ statuses: (await api.request("GET", "status")).receivers });
    loadedAtMs = performance.now();
  });
}
