import { hasStatus } from "./api.js";

/** @import { Api, Query } from "./api.js" */

/**
 * @typedef {object} Endpoint
 * @property {string} path in the API
 * @property {Query} [query]
 * @property {{query?: Query, status: number}} probe a plain GET of the path, and the status that it
 * gets if the server would accept the socket
 */

/**
 * @template Prepared, Decoded
 * @typedef {object} SocketHandler
 * @property {() => Promise<Prepared>} [prepare] runs first in each attempt
 * @property {(prepared: Prepared) => Endpoint} endpoint
 * @property {() => void} opened
 * @property {(message: any) => void} message gets the JSON of a text message
 * @property {(data: ArrayBuffer) => Decoded | Promise<Decoded>} decode a binary message
 * @property {(decoded: Decoded) => void} binary
 * @property {(failure: unknown) => boolean} failed gets an error or a reason; true to try again
 * @property {object} [ping] a message that makes a quiet server answer
 */

/** Binary messages beyond this many are dropped, which shows as a jump in the frames' sequence. */
const MAX_QUEUED = 256;
const SILENCE_MS = 5000;
const FIRST_RETRY_MS = 400;
const LAST_RETRY_MS = 5000;

/** A WebSocket that reconnects, with back-off, until it is closed.
 * @template Prepared, Decoded */
export class ReconnectingSocket {
  #api;
  #handler;
  /** @type {WebSocket | null} */
  #socket = null;
  /** Counts attempts, so that late results of an earlier one are ignored. */
  #attempt = 0;
  #retryMs = FIRST_RETRY_MS;
  /** @type {number | undefined} */
  #retryTimer;
  /** @type {number | undefined} */
  #watchdog;

  /** @param {Api} api @param {SocketHandler<Prepared, Decoded>} handler */
  constructor(api, handler) {
    this.#api = api;
    this.#handler = handler;
  }

  get isOpen() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Replaces the present connection, if there is one. */
  async connect() {
    this.close();
    const attempt = this.#attempt;
    try {
      const prepared = /** @type {Prepared} */ (await this.#handler.prepare?.());
      // A socket cannot carry the token, which a private server wants.
      const ticket = this.#api.token ? await this.#ticket() : undefined;
      if (attempt === this.#attempt) this.#open(this.#handler.endpoint(prepared), ticket);
    } catch (error) {
      if (attempt === this.#attempt) this.#fail(error);
    }
  }

  /** The handler hears nothing more until the next connect(). */
  close() {
    this.#attempt++;
    clearInterval(this.#watchdog);
    clearTimeout(this.#retryTimer);
    this.#retryTimer = undefined;
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = null;
  }

  /** Skips the wait before the next attempt, if one is due. */
  retryNow() {
    if (this.#retryTimer !== undefined) this.connect();
  }

  /** Called once a connection has proved to work. */
  resetBackOff() {
    this.#retryMs = FIRST_RETRY_MS;
  }

  /** @param {object} message dropped unless the socket is open */
  send(message) {
    if (this.isOpen) this.#socket?.send(JSON.stringify(message));
  }

  /** With a token that no longer works, it connects as a guest.
   * @returns {Promise<string | undefined>} */
  async #ticket() {
    try {
      return (await this.#api.request("POST", "ticket")).ticket;
    } catch (error) {
      if (hasStatus(error, 401)) return undefined;
      throw error;
    }
  }

  /** @param {Endpoint} endpoint @param {string | undefined} ticket */
  #open(endpoint, ticket) {
    const url = this.#api.url(endpoint.path, { ...endpoint.query, ticket });
    const socket = (this.#socket = new WebSocket(url.href.replace(/^http/, "ws")));
    /** @type {(string | ArrayBuffer)[]} */
    const queue = [];
    let silentChecks = 0;
    socket.binaryType = "arraybuffer";
    socket.onclose = () => this.#explainRefusal(endpoint);
    socket.onopen = () => {
      socket.onclose = ({ reason }) => this.#fail(reason);
      this.#handler.opened();
    };
    socket.onmessage = ({ data }) => {
      silentChecks = 0;
      if (typeof data !== "string" && queue.length >= MAX_QUEUED) return;
      if (queue.push(data) === 1) this.#drain(socket, queue);
    };
    // A lost network does not close the socket, so silence is timed out.
    this.#watchdog = setInterval(() => {
      silentChecks++;
      if (silentChecks === 2 && this.#handler.ping) this.send(this.#handler.ping);
      if (silentChecks <= 2) return;
      if (this.isOpen) this.#fail("The server has stopped answering.");
      else this.#explainRefusal(endpoint);
    }, SILENCE_MS);
  }

  /** Decoding is asynchronous, so a queue keeps text and binary messages in order.
   * @param {WebSocket} socket @param {(string | ArrayBuffer)[]} queue */
  async #drain(socket, queue) {
    try {
      for (; queue.length > 0 && socket === this.#socket; queue.shift()) {
        const [data] = queue;
        if (typeof data === "string") {
          this.#handler.message(JSON.parse(data));
        } else {
          const decoded = await this.#handler.decode(data);
          if (socket === this.#socket) this.#handler.binary(decoded);
        }
      }
    } catch (error) {
      if (socket === this.#socket) this.#fail(error);
      reportError(error);
    }
  }

  /** Browsers hide why a handshake failed, but a plain request gets the same refusal.
   * @param {Endpoint} endpoint */
  async #explainRefusal({ path, probe: { query, status } }) {
    this.close();
    const attempt = this.#attempt;
    const failure = await this.#api.request("GET", path, { query }).catch((error) => error);
    const blocked = "The server answers, but its WebSocket does not get through.";
    if (attempt === this.#attempt) this.#fail(hasStatus(failure, status) ? blocked : failure);
  }

  /** @param {unknown} failure */
  #fail(failure) {
    this.close();
    if (!this.#handler.failed(failure)) return;
    // The jitter keeps many viewers from reconnecting at once.
    this.#retryTimer = setTimeout(() => this.connect(), this.#retryMs * (0.5 + Math.random()));
    this.#retryMs = Math.min(this.#retryMs * 1.6, LAST_RETRY_MS);
  }
}
