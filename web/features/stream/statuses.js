import { sentenceOf } from "../../base/errors.js";
import { poll } from "../../model/poll.js";
import { receiverStatusOf } from "../../model/state.js";
import { setNote } from "../../ui/dom.js";

/** @import { App } from "../../model/app.js" */

const POLL_MS = 3000;
/** Long, so that many viewers cost the server little. */
const IDLE_POLL_MS = 60000;

/** What the last reload of the config file left undone. It names the file's keys, and only the
 * owner gets it. @param {{restart_needed?: string[] | null, reload_error?: string | null}} status */
function configNote({ restart_needed: keys, reload_error: error }) {
  if (error) return `The config file was not reloaded. ${sentenceOf(error)}`;
  return keys?.length ? `Restart spectrumd to apply ${keys.join(", ")} from its config file.` : "";
}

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
    const watched = several || warns || ["history", "events", "calls"].includes(panel ?? "");
    if (performance.now() - loadedAtMs < (watched ? POLL_MS : IDLE_POLL_MS)) return;
    const { connection } = store.state;
    const { receivers, ...server } = await api.request("GET", "status");
    if (store.state.connection !== connection) return;
    store.set({ statuses: receivers });
    setNote("config-note", configNote(server));
    loadedAtMs = performance.now();
  });
}
