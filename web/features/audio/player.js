import { sentenceOf } from "../../base/errors.js";
import { throttle } from "../../base/throttle.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { decodeBlock } from "./block.js";
import { passbandOf } from "./modes.js";
import { AudioOutput } from "./output.js";

/** @import { Api } from "../../protocol/api.js" */
/** @import { ModeName } from "./modes.js" */

/**
 * A field that is left out has its default.
 * @typedef {object} AudioTuning
 * @property {number} frequencyHz
 * @property {ModeName} mode
 * @property {number | null} [lowHz] the passband, from the frequency
 * @property {number | null} [highHz]
 * @property {number | null} [squelchDbfs] null for always open
 * @property {"slow" | "fast" | "off"} [agc]
 * @property {number} [gainDb] while the AGC is off
 * @property {number} [deemphasisUs]
 */

/**
 * @typedef {object} AudioStatus
 * @property {"off" | "connecting" | "playing" | "waiting" | "failed"} phase waiting ends by itself
 * @property {string} reason a sentence, while waiting or failed
 */

/** @typedef {{dbfs: number, isOpen: boolean}} Level */
/** @typedef {{changed: (status: AudioStatus) => void, level: (level: Level) => void}} PlayerListener */

const TUNE_INTERVAL_MS = 50;
const LEVEL_INTERVAL_MS = 100;
const RETRY_MS = 1500;
/** The server sends at least its status every second. */
const SILENCE_MS = 10000;

/** The server's names for a tuning; null asks for the default. @param {AudioTuning} tuning */
function fieldsOf(tuning) {
  const { lowHz, highHz } = passbandOf(tuning.mode, tuning.lowHz, tuning.highHz);
  return {
    frequency_hz: tuning.frequencyHz,
    mode: tuning.mode,
    low_hz: lowHz,
    high_hz: highHz,
    squelch_dbfs: tuning.squelchDbfs ?? null,
    agc: tuning.agc ?? null,
    gain_db: tuning.gainDb ?? null,
    deemphasis_us: tuning.deemphasisUs ?? null,
  };
}

/** Keeps one channel of one receiver playing, through retunes and lost connections. */
export class Player {
  #api;
  #listener;
  /** @type {AudioStatus} */
  status = { phase: "off", reason: "" };
  /** @type {{receiverId: string, tuning: AudioTuning} | null} */
  #wanted = null;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {AudioOutput | null} */
  #output = null;
  #volume = 0.5;
  /** Counts connections, so that one that was overtaken can tell. */
  #attempt = 0;
  /** For the next attempt, or for giving up on a silent one. @type {number | undefined} */
  #timer;
  /** @type {Level} */
  #level = { dbfs: -200, isOpen: false };
  #reportLevel = throttle(
    LEVEL_INTERVAL_MS,
    () => this.#socket && this.#listener.level(this.#level),
  );
  #tune = throttle(TUNE_INTERVAL_MS, () => {
    if (!this.#wanted || this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ type: "tune", id: 0, ...fieldsOf(this.#wanted.tuning) }));
  });

  /** @param {Api} api @param {PlayerListener} listener */
  constructor(api, listener) {
    this.#api = api;
    this.#listener = listener;
  }

  /** The first call must come from a click or a key.
   * @param {string} receiverId @param {AudioTuning} tuning */
  play(receiverId, tuning) {
    const isRetune = this.#wanted?.receiverId === receiverId;
    this.#wanted = { receiverId, tuning };
    this.#output ??= new AudioOutput(this.#volume ** 2);
    this.#output.resume();
    if (isRetune) {
      this.#tune();
    } else {
      this.#connect();
      this.#setStatus("connecting");
    }
  }

  stop() {
    this.#end("off", "");
  }

  /** From 0 to 1. Its square is the gain, which sounds about even along a slider. */
  get volume() {
    return this.#volume;
  }

  set volume(volume) {
    this.#volume = volume;
    this.#output?.setGain(volume ** 2);
  }

  get playedSeconds() {
    return this.#output?.playedSeconds ?? 0;
  }

  /** @param {AudioStatus["phase"]} phase */
  #setStatus(phase, reason = "") {
    if (phase === this.status.phase && reason === this.status.reason) return;
    this.status = { phase, reason };
    this.#listener.changed(this.status);
  }

  /** @param {"off" | "failed"} phase @param {string} reason */
  #end(phase, reason) {
    this.#wanted = null;
    this.#disconnect();
    this.#output?.suspend();
    this.#setStatus(phase, reason);
  }

  #disconnect() {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = null;
    return ++this.#attempt;
  }

  async #connect() {
    const attempt = this.#disconnect();
    try {
      // A socket cannot carry the token, which a private server wants.
      const ticket = this.#api.token && (await this.#api.request("POST", "ticket")).ticket;
      if (attempt !== this.#attempt || !this.#wanted) return;
      const path = receiverPath(this.#wanted.receiverId, "audio");
      const fields = { ...fieldsOf(this.#wanted.tuning), ticket };
      const query = Object.fromEntries(
        Object.entries(fields).filter(([, value]) => value !== null),
      );
      this.#open(path, this.#api.url(path, query));
    } catch (error) {
      if (attempt === this.#attempt) this.#recover(error);
    }
  }

  /** @param {string} path @param {URL} url */
  #open(path, url) {
    const socket = (this.#socket = new WebSocket(url.href.replace(/^http/, "ws")));
    socket.binaryType = "arraybuffer";
    socket.onclose = () => this.#explain(path);
    socket.onopen = () => {
      socket.onclose = ({ reason }) => this.#recover(reason || "The connection was lost.");
      this.#tune();
    };
    socket.onmessage = ({ data }) => {
      this.#expectMessage();
      try {
        if (typeof data === "string") this.#read(JSON.parse(data));
        else this.#readBlock(data);
      } catch (error) {
        this.#end("failed", sentenceOf(error));
      }
    };
    this.#expectMessage();
  }

  /** A lost network closes nothing. */
  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#recover("The server has stopped answering."), SILENCE_MS);
  }

  /** @param {{type: string, state?: string, id?: number, message: string}} message */
  #read({ type, state, id, message }) {
    // An error without an id says that a tuning came too soon and was passed over.
    if (type === "error" && id === undefined) setTimeout(this.#tune, RETRY_MS);
    else if (type === "error") this.#end("failed", sentenceOf(message));
    if (type !== "status") return;
    if (state !== "playing") this.#output?.expectPause();
    if (state === "playing") this.#setStatus("playing");
    else if (state === "starting") this.#setStatus("connecting");
    else this.#setStatus("waiting", sentenceOf(message));
  }

  /** @param {ArrayBuffer} data */
  #readBlock(data) {
    const { samples, levelDbfs, isOpen } = decodeBlock(data);
    this.#output?.play(samples);
    this.#level = { dbfs: levelDbfs, isOpen };
    this.#reportLevel();
  }

  /** Browsers hide why a handshake failed, but a plain request meets the same refusal. If there is
   * none, it fails for its frequency, which no band holds. @param {string} path */
  async #explain(path) {
    const attempt = this.#disconnect();
    const query = { mode: this.#wanted?.tuning.mode, frequency_hz: -1e15 };
    const failure = await this.#api.request("GET", path, { query }).catch((error) => error);
    const blocked = "The server answers, but its WebSocket does not get through.";
    if (attempt === this.#attempt) this.#recover(hasStatus(failure, 400) ? blocked : failure);
  }

  /** @param {unknown} failure */
  #recover(failure) {
    if (hasStatus(failure, 401, 403, 404, 429)) {
      this.#end("failed", sentenceOf(failure));
      return;
    }
    this.#disconnect();
    this.#output?.expectPause();
    // The jitter keeps a crowd from returning all at once.
    this.#timer = setTimeout(() => this.#connect(), RETRY_MS * (0.5 + Math.random()));
    this.#setStatus("waiting", sentenceOf(failure));
  }
}
