import { sentenceOf } from "../base/errors.js";
import { Store } from "../base/store.js";
import { Api } from "../protocol/api.js";
import { Signal } from "./signal.js";
import { initialState } from "./state.js";

/** What every action works on. @typedef {ReturnType<typeof createApp>} App */

export function createApp() {
  return { store: new Store(initialState()), signal: new Signal(), api: new Api() };
}

/** Shows a passing message. @param {App} app @param {unknown} textOrError */
export function notify({ store }, textOrError) {
  store.set({ notice: { text: sentenceOf(textOrError) } });
}

/** Runs what a person asked for, and tells them if it fails.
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
