import { reconnect } from "./app.js";

/** @import { View } from "../state/state.js" */
/** @import { App } from "./app.js" */

const POLL_MS = 3000;

/** Keeps how things are shown, and drops all that was about the last receiver's signal.
 * @param {App} app @param {string} receiverId @param {Partial<View>} [view] to open it with */
export function switchReceiver(app, receiverId, view = {}) {
  reconnect(app);
  app.signal.clear();
  app.store.set({
    ...{ zoom: null, markers: [], channel: null, manualLevels: null, ...view, receiverId },
    ...{ capabilities: null, applied: null, integration: null, measurement: null },
    ...{ activeMarker: 0, subtract: false, paused: false },
  });
}

/** The stream tells only of its own receiver, so the others' states are polled.
 * @param {App} app */
export function watchOtherReceivers({ api, store }) {
  async function poll() {
    const { config, connection } = store.state;
    const several = Object.keys(config?.receivers ?? {}).length > 1;
    if (!several || connection.phase !== "open" || document.hidden) return;
    const status = await api.request("GET", "status").catch(() => null);
    if (status) store.set({ statuses: status.receivers });
  }
  store.watch(["connection"], poll);
  setInterval(poll, POLL_MS);
}
