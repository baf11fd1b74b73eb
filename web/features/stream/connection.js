import { sentenceOf } from "../../base/errors.js";
import { throttle } from "../../base/throttle.js";
import { notify } from "../../model/app.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { Stream } from "../../protocol/socket.js";
import { dropStaleToken, refreshAccess } from "../access/token.js";
import { viewRequest } from "./view_request.js";

/** @import { App } from "../../model/app.js" */
/** @import { Config, Message } from "../../protocol/types.js" */

const VIEW_INTERVAL_MS = 100;
const FIRST_RETRY_MS = 400;
const LAST_RETRY_MS = 5000;

/** Keeps a stream open to the chosen receiver, and its view equal to the one on screen. */
export class Connection {
  #app;
  /** @type {Stream | null} */
  #stream = null;
  /** Counts attempts, so that one that was overtaken can tell. */
  #attempt = 0;
  #sentView = "";
  #retryMs = FIRST_RETRY_MS;
  /** @type {number | undefined} */
  #retryTimer;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
  }

  start() {
    const { store } = this.#app;
    const sendView = throttle(VIEW_INTERVAL_MS, () => this.#sendView());
    store.watchAll(sendView);
    addEventListener("resize", sendView);
    const hurry = () => this.#retryTimer !== undefined && this.#connect();
    addEventListener("online", hurry);
    document.addEventListener("visibilitychange", hurry);
    // An action asks for a new connection by going back to this phase.
    store.watch(["connection"], ({ connection }) => {
      if (connection.phase === "connecting") this.#connect();
    });
  }

  async #connect() {
    const { api, store, signal } = this.#app;
    const attempt = ++this.#attempt;
    const overtaken = () => attempt !== this.#attempt;
    clearTimeout(this.#retryTimer);
    this.#retryTimer = undefined;
    this.#stream?.close("");
    try {
      const config = await api.request("GET", "config");
      // A socket cannot carry the token, which a private server wants.
      const ticket = api.token ? (await api.request("POST", "ticket")).ticket : undefined;
      if (overtaken()) return;
      const path = receiverPath(this.#chooseReceiver(config), "stream");
      this.#stream = new Stream(api.url(path, { ticket }), {
        opened: () => this.#opened(),
        message: (message) => this.#read(message),
        frame: (frame) => signal.add(frame, store.state),
        closed: async (reason) => {
          const failure = overtaken() || (await this.#explain(path, reason));
          if (!overtaken()) this.#failed(failure);
        },
      });
    } catch (error) {
      if (!overtaken()) this.#failed(error);
    }
  }

  /** @param {Config} config */
  #chooseReceiver(config) {
    const { store } = this.#app;
    const ids = Object.keys(config.receivers);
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
    this.#app.signal.startView();
    this.#app.store.set({ connection: { phase: "open", reason: "" } });
    refreshAccess(this.#app);
  }

  /** @param {Message} message */
  #read(message) {
    const { store, signal } = this.#app;
    if (message.type === "config") {
      // The long lists come only at first, and when they change.
      const config = { ...store.state.config, ...message.config };
      store.set({ config, capabilities: message.capabilities });
    } else if (message.type === "status") {
      // The waterfall's speed follows from this, and should not waver with it.
      const revisitS = message.sweep ? (message.sweep.revisit_s ?? store.state.revisitS) : 0;
      const moved = Math.abs(revisitS - store.state.revisitS) > revisitS / 3;
      store.set({ status: message, ...(moved && { revisitS }) });
    } else if (message.type === "view") {
      this.#retryMs = FIRST_RETRY_MS;
      signal.startView();
      store.set({ appliedView: message });
    } else if (message.type === "events") {
      signal.addEvents(message.events, store.state);
    } else if (message.type === "error") {
      notify(this.#app, message.message);
    }
  }

  #sendView() {
    const { state } = this.#app.store;
    const request = viewRequest(state, innerWidth, devicePixelRatio);
    // A retune can change the server's view, so the same request is sent again after one.
    const text = JSON.stringify([request, state.config?.receivers]);
    if (state.connection.phase !== "open" || text === this.#sentView) return;
    this.#sentView = text;
    this.#stream?.send(request);
  }

  /** Browsers hide why a handshake failed, but a plain request meets the same refusal.
   * @param {string} path @param {string} reason the socket's own */
  async #explain(path, reason) {
    const { api, store } = this.#app;
    if (store.state.connection.phase === "open") return reason;
    const failure = await api.request("GET", path).catch((error) => error);
    const blocked = "The server answers, but its WebSocket does not get through.";
    return hasStatus(failure, 426) ? blocked : failure;
  }

  /** @param {unknown} failure */
  #failed(failure) {
    const { api, store } = this.#app;
    if (hasStatus(failure, 401)) {
      if (api.token) dropStaleToken(this.#app);
      else store.set({ connection: { phase: "private", reason: "" }, status: null });
      return;
    }
    const phase = hasStatus(failure, 403, 429) ? "refused" : "lost";
    store.set({ connection: { phase, reason: failure ? sentenceOf(failure) : "" }, status: null });
    // The jitter keeps a crowd from returning all at once.
    this.#retryTimer = setTimeout(() => this.#connect(), this.#retryMs * (0.5 + Math.random()));
    this.#retryMs = Math.min(this.#retryMs * 1.6, LAST_RETRY_MS);
  }
}
