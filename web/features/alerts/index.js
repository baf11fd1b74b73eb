import { load, save } from "../../base/storage.js";
import { poll } from "../../model/poll.js";
import { bindAlerts, showAlerts } from "./dialog.js";

/** @import { App } from "../../model/app.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {{id: number, type: string, time: number, receiver: string, emitter: number | null,
 *   text: string, frequency_hz: number | null,
 *   identity: {model: string, id: number | string | null} | null}} Alert
 * @typedef {{name: string, waiting: number, sent: number, error: string | null}} Destination
 */

/**
 * @typedef {object} AlertsState
 * @property {Alert[]} alerts of all receivers, newest first
 * @property {number} alertsReadId the newest that this browser has shown in the list
 * @property {Destination[] | null} alertDestinations known while the owner has the list open
 * @property {boolean} alertsOpen
 */

const REFRESH_MS = { open: 1000, owner: 5000, guest: 60000 };
const SHOWN = 100;

/** Fetches only what is new, and announces that. @param {App} app @param {boolean} isFirst */
async function loadAlerts(app, isFirst) {
  const { api, store } = app;
  const { access, alerts: known, alertsOpen } = store.state;
  const newest = (await api.request("GET", "alerts?limit=1")).alerts[0];
  const alerts =
    isFirst || newest?.id !== known[0]?.id
      ? (await api.request("GET", `alerts?limit=${SHOWN}`)).alerts
      : known;
  const status = alertsOpen && access?.owner ? await api.request("GET", "status") : null;
  if (store.state.access !== access) return;
  store.set({ alerts, alertDestinations: status?.alerts?.destinations ?? null });
  // A notice with a button, such as Undo, is worth more.
  if (!isFirst && !alertsOpen && alerts[0]?.id > (known[0]?.id ?? 0) && !store.state.notice?.action)
    store.set({
      notice: { text: alerts[0].text, action: { label: "Alerts", run: () => showAlerts(app) } },
    });
}

/** @param {App} app */
function pollAlerts(app) {
  const { store } = app;
  let [loadedAtMs, isFirst] = [-Infinity, true];
  store.watch(["access"], ({ access }) => {
    [loadedAtMs, isFirst] = [-Infinity, true];
    if (!access?.emitters) store.set({ alerts: [], alertsOpen: false });
  });
  poll(app, async () => {
    const { access, alertsOpen } = store.state;
    const refreshMs = REFRESH_MS[access?.owner ? (alertsOpen ? "open" : "owner") : "guest"];
    if (!access?.emitters || performance.now() - loadedAtMs < refreshMs) return;
    loadedAtMs = performance.now();
    await loadAlerts(app, isFirst);
    isFirst = store.state.access !== access;
  });
}

/** What is new, silent or back, and what rules announce. @type {Feature} */
export const alertsFeature = {
  perTab: { alerts: [], alertsReadId: 0, alertDestinations: null, alertsOpen: false },

  start(app) {
    app.store.set({ alertsReadId: Number(load("alertsReadId")) || 0 });
    app.store.watch(["alertsReadId"], ({ alertsReadId: id }) => id && save("alertsReadId", id));
    bindAlerts(app);
    pollAlerts(app);
  },
};
