// The list of alerts, and the buttons that open it.
import { formatDay, formatTime } from "../../base/format.js";
import { contains, rangeAround, spanOf } from "../../base/numbers.js";
import { switchReceiver } from "../../model/app.js";
import { visibleRange } from "../../model/state.js";
import { showMoment } from "../../model/time_navigation.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, create, disableBecause, setNote, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { showEmitter } from "../emitters/index.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Alert, Destination } from "./index.js" */

/** @param {App} app */
export function showAlerts({ store }) {
  store.set({ alertsOpen: true });
}

/** @param {App} app @param {Alert} alert */
function goTo(app, { receiver, time, emitter, frequency_hz: hz }) {
  const { store } = app;
  store.set({ alertsOpen: false });
  if (receiver !== store.state.receiverId) {
    if (Object.hasOwn(store.state.statuses, receiver)) switchReceiver(app, receiver);
    return;
  }
  const range = visibleRange(store.state);
  showMoment(app, time);
  if (emitter) showEmitter(app, emitter);
  if (range && hz !== null && !contains(range, hz))
    store.set({ zoom: rangeAround(hz, spanOf(range)) });
}

/** @param {App} app @param {Alert} alert @param {State} state */
function itemOf(app, alert, { clock, alertsReadId, statuses }) {
  const { time, identity, receiver } = alert;
  const details = [
    `${formatDay(time, clock)} ${formatTime(time, clock)}`,
    Object.keys(statuses).length > 1 && receiver,
    identity && `${identity.model} ${identity.id ?? ""}`,
  ];
  const button = create(
    "button",
    { className: alert.id > alertsReadId ? "unread" : "", onclick: () => goTo(app, alert) },
    create("span", {}, alert.text),
    create("small", {}, details.filter(Boolean).join(" · ")),
  );
  return create("li", {}, button);
}

/** @param {Destination[]} destinations */
function deliveryText(destinations) {
  if (destinations.length === 0)
    return "To get alerts on a phone, set webhooks in the config file.";
  const lines = destinations.map(({ name, sent, waiting, error }) => {
    const counts = `To ${name}: ${sent} sent${waiting ? `, ${waiting} waiting` : ""}.`;
    return error ? `${counts} Last try: ${error}.` : counts;
  });
  return lines.join("\n");
}

/** @param {App} app */
export function bindAlerts(app) {
  const { store, api } = app;
  const dialog = byId("alerts-dialog", HTMLDialogElement);
  for (const id of ["alerts-count", "alerts-open", "emitters-alerts"])
    bindButton(app, id, () => showAlerts(app));
  bindButton(app, "alerts-test", () =>
    api.request("POST", receiverPath(store.state.receiverId, "alerts")),
  );
  dialog.addEventListener("close", () => {
    const { alerts, alertsReadId } = store.state;
    store.set({ alertsOpen: false, alertsReadId: alerts[0]?.id ?? alertsReadId });
  });
  store.watch(["alertsOpen"], ({ alertsOpen }) => {
    if (alertsOpen !== dialog.open) dialog[alertsOpen ? "showModal" : "close"]();
  });
  store.watch(["alerts", "alertsReadId", "alertsOpen", "clock", "access"], (state) => {
    const { alerts, alertsReadId, alertsOpen, access } = state;
    const unread = alerts.filter(({ id }) => id > alertsReadId).length;
    byId("alerts-count").hidden = alerts.length === 0;
    byId("alerts-count").dataset.severity = unread ? "warn" : "";
    setText("alerts-count", unread ? `Alerts: ${unread} unread` : "Alerts");
    disableBecause("alerts-open", access?.emitters ? "" : "Alerts need the token.");
    byId("alerts-test").hidden = !access?.owner;
    byId("alerts-empty").hidden = alerts.length > 0;
    const shown = alertsOpen ? alerts : [];
    byId("alerts").replaceChildren(...shown.map((alert) => itemOf(app, alert, state)));
  });
  store.watch(["alertDestinations"], ({ alertDestinations: destinations }) => {
    setNote("alerts-delivery", destinations ? deliveryText(destinations) : "");
    byId("alerts-delivery").dataset.severity = destinations?.some(({ error }) => error)
      ? "warn"
      : "";
  });
}
