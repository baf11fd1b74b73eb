import { sentenceOf } from "../../base/errors.js";
import { throttle } from "../../base/throttle.js";
import { notify } from "../../model/app.js";
import { receiverOf } from "../../model/state.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { decodeFrame } from "../../protocol/frame.js";
import { ReconnectingSocket } from "../../protocol/socket.js";
import { refreshAccess } from "../access/token.js";
import { viewRequest } from "./view_request.js";

/** @import { App } from "../../model/app.js" */
/** @import { Config, Message } from "../../protocol/types.js" */

const VIEW_INTERVAL_MS = 100;
const NO_RECEIVERS = new Error("This server has no receiver yet.");

/** Keeps a stream open to the chosen receiver, and its view equal to the one on screen. */
export class Connection {
  #app;
  #socket;
  #sentView = "";

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#socket = new ReconnectingSocket(app.api, {
      prepare: () => app.api.request("GET", "config"),
      endpoint: (config) => ({
        path: receiverPath(this.#chooseReceiver(config), "stream"),
        probe: { status: 426 },
      }),
      opened: () => this.#opened(),
      message: (message) => this.#read(message),
      decode: decodeFrame,
      binary: (frame) => frame && app.signal.add(frame, app.store.state),
      failed: (failure) => this.#failed(failure),
      ping: { type: "view" },
    });
  }

  start() {
    const { store } = this.#app;
    const sendView = throttle(VIEW_INTERVAL_MS, () => this.#sendView());
    store.watchAll(sendView);
    addEventListener("resize", sendView);
    addEventListener("online", () => this.#socket.retryNow());
    document.addEventListener("visibilitychange", () => this.#socket.retryNow());
    // An action asks for a new connection by going back to this phase.
    store.watch(["connection"], ({ connection }) => {
      if (connection.phase === "connecting") this.#socket.connect();
    });
  }

  /** @param {Config} config */
  #chooseReceiver(config) {
    const { store } = this.#app;
    const ids = Object.keys(config.receivers);
    if (ids.length === 0) throw NO_RECEIVERS;
    const wanted = store.state.receiverId;
    const receiverId = ids.find((id) => id === wanted) ?? ids[0];
    if (wanted !== null && wanted !== receiverId) {
      notify(this.#app, `There is no receiver “${wanted}”; this is “${receiverId}”.`);
    }
    store.set({ config, receiverId });
    return receiverId;
  }

  #opened() {
    this.#sentView = "";
    this.#app.signal.startStream();
    this.#app.store.set({ connection: { phase: "open", reason: "" } });
    refreshAccess(this.#app);
  }

  /** @param {Message} message */
  #read(message) {
    const { store, signal } = this.#app;
    if (message.type === "config") {
      // Bookmarks, the band plan and rules are sent only at first and when they change.
      const config = { ...store.state.config, ...message.config };
      store.set({ config, capabilities: message.capabilities });
    } else if (message.type === "status") {
      // The waterfall's speed follows from this, so small changes are ignored.
      const revisitS = message.sweep ? (message.sweep.revisit_s ?? store.state.revisitS) : 0;
      const moved = Math.abs(revisitS - store.state.revisitS) > revisitS / 3;
      store.set({ status: message, ...(moved && { revisitS }) });
    } else if (message.type === "view") {
      this.#socket.resetBackOff();
      signal.startView();
      store.set({ appliedView: message });
    } else if (message.type === "error") {
      notify(this.#app, message.message);
    }
    for (const feature of this.#app.features) feature.onMessage?.(this.#app, message);
  }

  #sendView() {
    const { state } = this.#app.store;
    const request = viewRequest(state, innerWidth, devicePixelRatio);
    // A retune can change the server's view, so the same request is sent again after one.
    const text = JSON.stringify([request, receiverOf(state)]);
    if (state.connection.phase !== "open" || text === this.#sentView) return;
    this.#sentView = text;
    this.#socket.send(request);
  }

  /** @param {unknown} failure @returns {boolean} whether to try again */
  #failed(failure) {
    const { store } = this.#app;
    // A token may have been entered since the request was sent. A stale one is gone by now.
    if (hasStatus(failure, 401) && !this.#app.api.token) {
      store.set({ connection: { phase: "private", reason: "" }, status: null });
      return false;
    }
    const otherwise = failure === NO_RECEIVERS ? "empty" : "lost";
    const phase = hasStatus(failure, 403, 429) ? "refused" : otherwise;
    store.set({ connection: { phase, reason: failure ? sentenceOf(failure) : "" }, status: null });
    return true;
  }
}
