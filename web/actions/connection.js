import { sentenceOf } from "../base/errors.js";
import { throttle } from "../base/throttle.js";
import { viewRequest } from "../state/request.js";
import { hasStatus, receiverPath } from "../wire/api.js";
import { Stream } from "../wire/stream.js";
import { refreshAccess } from "./access.js";
import { tell } from "./app.js";

/** @import { Config, Message } from "../wire/types.js" */
/** @import { App } from "./app.js" */

const VIEW_INTERVAL_MS = 100;
const FIRST_RETRY_MS = 400;
const LAST_RETRY_MS = 5000;

/** Keeps a stream open to the chosen receiver, and its view equal to the one on screen. */
export class Connection {
  #app;
  /** @type {Stream | null} */
  #stream = null;
  #sentView = "";
  #retryMs = FIRST_RETRY_MS;
  /** @type {number | null} */
  #retryTimer = null;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
  }

  start() {
    const sendView = throttle(VIEW_INTERVAL_MS, () => this.#sendView());
    this.#app.store.watchAll(sendView);
    addEventListener("resize", sendView);
    addEventListener("online", () => this.#retryNow());
    document.addEventListener("visibilitychange", () => this.#retryNow());
    this.#connect();
  }

  async #connect() {
    try {
      const path = receiverPath(await this.#chooseReceiver(), "stream");
      this.#stream = new Stream(this.#app.api.url(path), {
        opened: () => this.#opened(),
        message: (message) => this.#read(message),
        frame: (frame) => this.#app.signal.add(frame, this.#app.store.state),
        closed: (reason) => this.#closed(path, reason),
      });
    } catch (error) {
      this.#retryLater(hasStatus(error, 403, 429) ? "refused" : "lost", sentenceOf(error));
    }
  }

  async #chooseReceiver() {
    const { api, store } = this.#app;
    /** @type {Config} */
    const config = await api.request("GET", "config", { token: null });
    const ids = Object.keys(config.receivers);
    const wanted = store.state.receiverId;
    const receiverId = ids.find((id) => id === wanted) ?? ids[0];
    if (wanted !== null && wanted !== receiverId) {
      tell(this.#app, `There is no receiver “${wanted}”; this is “${receiverId}”.`);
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
      store.set({ config: message.config, capabilities: message.capabilities });
    } else if (message.type === "status") {
      store.set({ status: message });
    } else if (message.type === "view") {
      this.#retryMs = FIRST_RETRY_MS;
      signal.startView();
      store.set({ applied: message });
    } else if (message.type === "error") {
      tell(this.#app, message.message);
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

  /** @param {string} path @param {string} reason */
  async #closed(path, reason) {
    const { api, store } = this.#app;
    // Browsers hide why a handshake failed, but a plain request meets the same refusal.
    const failure =
      store.state.connection.phase !== "open" &&
      (await api.request("GET", path, { token: null }).catch((error) => error));
    if (hasStatus(failure, 403, 429)) this.#retryLater("refused", sentenceOf(failure));
    else this.#retryLater("lost", reason && sentenceOf(reason));
  }

  /** @param {"lost" | "refused"} phase @param {string} reason */
  #retryLater(phase, reason) {
    this.#app.store.set({ connection: { phase, reason }, status: null });
    // The jitter keeps a crowd from returning all at once.
    this.#retryTimer = setTimeout(() => this.#retryNow(), this.#retryMs * (0.5 + Math.random()));
    this.#retryMs = Math.min(this.#retryMs * 1.6, LAST_RETRY_MS);
  }

  #retryNow() {
    if (this.#retryTimer === null) return;
    clearTimeout(this.#retryTimer);
    this.#retryTimer = null;
    this.#connect();
  }
}
