import { decodeFrame } from "./frame.js";

/** @import { Density, Frame } from "./frame.js" */
/** @import { Message } from "./types.js" */

/**
 * @typedef {object} Listener
 * @property {() => void} opened
 * @property {(message: Message) => void} message
 * @property {(frame: Frame | Density) => void} frame
 * @property {(reason: string) => void} closed called once; the reason may be empty
 */

/** Frames beyond this many are dropped, which shows as a jump in their sequence. */
const MAX_WAITING = 256;
const SILENCE_MS = 5000;

/** One WebSocket. Decoding is asynchronous, so a queue keeps messages and frames in order. */
export class Stream {
  #socket;
  #listener;
  #watchdog;
  /** @type {(string | ArrayBuffer)[]} */
  #waiting = [];
  #silentChecks = 0;
  #ended = false;

  /** @param {URL} url with the scheme http or https @param {Listener} listener */
  constructor(url, listener) {
    this.#listener = listener;
    this.#socket = new WebSocket(url.href.replace(/^http/, "ws"));
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => listener.opened();
    this.#socket.onmessage = (event) => this.#receive(event.data);
    this.#socket.onclose = (event) => this.close(event.reason);
    this.#watchdog = setInterval(() => this.#checkSilence(), SILENCE_MS);
  }

  /** @param {object} message dropped unless the socket is open */
  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** @param {string} reason */
  close(reason) {
    if (this.#ended) return;
    this.#ended = true;
    clearInterval(this.#watchdog);
    this.#socket.close();
    this.#listener.closed(reason);
  }

  /** A lost network closes nothing, so a quiet server is asked for a sign of life. */
  #checkSilence() {
    this.#silentChecks++;
    if (this.#silentChecks === 2) this.send({ type: "view" });
    if (this.#silentChecks > 2) this.close("The server has stopped answering.");
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    this.#silentChecks = 0;
    if (typeof data !== "string" && this.#waiting.length >= MAX_WAITING) return;
    if (this.#waiting.push(data) > 1) return;
    this.#drain().catch((error) => {
      this.close(error.message);
      reportError(error);
    });
  }

  async #drain() {
    for (; this.#waiting.length > 0 && !this.#ended; this.#waiting.shift()) {
      const data = this.#waiting[0];
      if (typeof data === "string") {
        this.#listener.message(JSON.parse(data));
      } else {
        const frame = await decodeFrame(data);
        if (frame && !this.#ended) this.#listener.frame(frame);
      }
    }
  }
}
