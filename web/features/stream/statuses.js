import { reconnect } from "../../model/app.js";
import { poll } from "../../model/poll.js";

/** @import { App } from "../../model/app.js" */
/** @import { View } from "../../model/state.js" */

const POLL_MS = 3000;
/** A crowd of viewers asks this seldom. */
const IDLE_POLL_MS = 60000;

/** Keeps how things are shown, and drops all that was about the last receiver's signal.
 * @param {App} app @param {string} receiverId @param {Partial<View>} [view] to open it with */
export function switchReceiver(app, receiverId, view = {}) {
  reconnect(app);
  app.signal.clear();
  app.store.set({
    ...{ zoom: null, markers: [], channel: null, manualLevels: null },
    ...{ until: null, lineS: null, vfo: null, ...view, receiverId },
    ...{ capabilities: null, appliedView: null, integration: null, measurement: null },
    ...{ activeMarker: 0, subtract: false, paused: false, historyBand: null, historyError: "" },
    ...{
      selectedEvent: null,
      draft: null,
      tool: "pan",
      liveLineS: null,
      listening: false,
      leftSweep: false,
    },
  });
}

/** The stream tells only the state of its own receiver, so the rest is polled. @param {App} app */
export function keepStatusesLoaded(app) {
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
