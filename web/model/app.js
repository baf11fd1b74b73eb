import { sentenceOf } from "../base/errors.js";
import { load, save } from "../base/storage.js";
import { Store } from "../base/store.js";
import { Api, ApiError } from "../protocol/api.js";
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
    acquisition: null,
    revisitS: 0,
    selection: null,
    notice: null,
    paused: false,
    liveLineS: null,
    historyBand: null,
    subtract: false,
    shiftReference: false,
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
    reference: null,
    panel: null,
    undos: [],
  };
  const perTab = features.map((feature) => feature.perTab);
  const state = Object.assign(shared, link.initial(), receiverState(features, link), ...perTab);
  return { features, link, store: new Store(state), signal: new Signal(), api: new Api() };
}

/** Keeps the display settings, sets the last receiver's view aside, and brings back this one's.
 * @param {App} app @param {string} receiverId @param {Partial<State>} [view] to open it with */
export function switchReceiver(app, receiverId, view) {
  const { store, link, features } = app;
  const { state } = store;
  if (state.receiverId !== null) save(`view:${state.receiverId}`, link.write(state), "tab");
  const left = link.read(load(`view:${receiverId}`, "tab") ?? "", (field) => field.perReceiver);
  reconnect(app);
  app.signal.clear();
  store.set({ ...receiverState(features, link), ...(view ?? left.view), receiverId });
}

/** Makes the features' `kept` fields outlast a reload and a visit to another receiver.
 * @param {App} app */
export function keepState({ store, features }) {
  const keys = features.flatMap((feature) => feature.kept ?? []);
  /** @type {string | null} */
  let owner = null;
  store.watch(["receiverId", ...keys], (state) => {
    const [before, name] = [owner, `kept:${state.receiverId}`];
    owner = state.receiverId;
    if (owner === null) return;
    if (owner !== before) store.set(load(name, "tab") ?? {});
    else save(name, Object.fromEntries(keys.map((key) => [key, state[key]])), "tab");
  });
}

/** Leaves nothing of the server's data in the page. The address keeps the view. @param {App} app */
export function forgetData({ store, signal, features, link }) {
  const view = Object.fromEntries(link.keys.map((key) => [key, store.state[key]]));
  const kept = load(`kept:${store.state.receiverId}`, "tab");
  signal.clear();
  store.set({
    ...receiverState(features, link),
    ...kept,
    ...view,
    ...{ config: null, status: null, statuses: {}, panel: null, undos: [] },
    notice: store.state.notice,
  });
}

/** Shows a notice for a few seconds. One that says the same already keeps its button.
 * @param {App} app @param {unknown} textOrError */
export function notify({ store }, textOrError) {
  const text = sentenceOf(textOrError instanceof ApiError ? textOrError.reason : textOrError);
  const shown = store.state.notice;
  store.set({ notice: text === shown?.text ? { ...shown } : { text } });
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
