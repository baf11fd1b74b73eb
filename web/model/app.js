import { sentenceOf } from "../base/errors.js";
import { Store } from "../base/store.js";
import { Api } from "../protocol/api.js";
import { LinkFormat, VIEW_FIELDS } from "./link.js";
import { Signal } from "./signal.js";

/** @import { Feature } from "../ui/feature.js" */
/** @import { Session, State } from "./state.js" */

/**
 * What every action works on.
 * @typedef {object} App
 * @property {Feature[]} features
 * @property {LinkFormat} link
 * @property {Store<State>} store
 * @property {Signal} signal
 * @property {Api} api
 */

/** The fields that belong to the selected receiver, at their initial values.
 * @param {Feature[]} features @param {LinkFormat} link @returns {Partial<State>} */
function receiverState(features, link) {
  /** @type {Partial<Session>} */
  const shared = {
    capabilities: null,
    appliedView: null,
    paused: false,
    liveLineS: null,
    historyBand: null,
    subtract: false,
    integration: null,
    tool: null,
  };
  const linked = link.initial((field) => field.perReceiver);
  return Object.assign(shared, linked, ...features.map((feature) => feature.perReceiver?.()));
}

/** @param {Feature[]} features @returns {App} */
export function createApp(features) {
  const link = new LinkFormat(
    Object.assign({}, VIEW_FIELDS, ...features.map((feature) => feature.link)),
  );
  /** @type {Partial<Session>} */
  const shared = {
    connection: { phase: "connecting", reason: "" },
    config: null,
    status: null,
    statuses: {},
    access: null,
    openedAt: Date.now() / 1000,
    lines: 500,
    revisitS: 0,
    reference: null,
    selection: null,
    panel: null,
    notice: null,
  };
  const perTab = features.map((feature) => feature.perTab);
  const state = Object.assign(shared, link.initial(), receiverState(features, link), ...perTab);
  return { features, link, store: new Store(state), signal: new Signal(), api: new Api() };
}

/** Keeps the display settings, and resets all that belongs to the last receiver.
 * @param {App} app @param {string} receiverId @param {Partial<State>} [view] to open it with */
export function switchReceiver(app, receiverId, view = {}) {
  reconnect(app);
  app.signal.clear();
  app.store.set({ ...receiverState(app.features, app.link), ...view, receiverId });
}

/** Shows a notice for a few seconds. @param {App} app @param {unknown} textOrError */
export function notify({ store }, textOrError) {
  store.set({ notice: { text: sentenceOf(textOrError) } });
}

/** Runs a user's action, and shows its error if it fails.
 * @param {App} app @param {() => unknown} action */
export async function attempt(app, action) {
  try {
    await action();
  } catch (error) {
    notify(app, error);
  }
}

/** Closes the stream and opens a new one. @param {App} app */
export function reconnect({ store }) {
  store.set({ connection: { phase: "connecting", reason: "" }, status: null });
}
