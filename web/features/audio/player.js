import { sentenceOf } from "../../base/errors.js";
import { throttle } from "../../base/throttle.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { ReconnectingSocket } from "../../protocol/socket.js";
import { decodeBlock } from "./block.js";
import { passbandOf } from "./modes.js";
import { AudioOutput } from "./output.js";

/** @import { Api, Query } from "../../protocol/api.js" */
/** @import { Endpoint } from "../../protocol/socket.js" */
/** @import { Block } from "./block.js" */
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
 * @property {string} reason a sentence, if the silence needs explaining
 */

/** @typedef {{dbfs: number, isOpen: boolean}} Level */
/** @typedef {{changed: (status: AudioStatus) => void, level: (level: Level) => void}} PlayerListener */

const TUNE_INTERVAL_MS = 50;
const LEVEL_INTERVAL_MS = 100;
const RETUNE_DELAY_MS = 1500;
const SLOW_START_MS = 1000;
const SLOW_START = "The server is preparing the sound. This takes a while only the first time.";
const INTERRUPTED = "The browser has paused the sound. Tap the page to go on.";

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

/** A tuning as the `audio` route takes it. @param {AudioTuning} tuning */
export function queryOf(tuning) {
  const fields = Object.entries(fieldsOf(tuning)).filter(([, value]) => value !== null);
  return /** @type {Query} */ (Object.fromEntries(fields));
}

/** Keeps one channel of one receiver playing, through retunes and lost connections. */
export class Player {
  #listener;
  /** @type {AudioStatus} */
  status = { phase: "off", reason: "" };
  /** @type {{receiverId: string, tuning: AudioTuning} | null} */
  #wanted = null;
  #socket;
  /** @type {AudioOutput | null} */
  #output = null;
  #volume = 0.5;
  /** The status, apart from what the browser does with the sound. @type {AudioStatus} */
  #channel = this.status;
  /** @type {number | undefined} */
  #slowStart;

  /** @type {Level} */
  #level = { dbfs: -200, isOpen: false };
  #reportLevel = throttle(LEVEL_INTERVAL_MS, () => {
    if (this.#socket.isOpen) this.#listener.level(this.#level);
  });
  #tune = throttle(TUNE_INTERVAL_MS, () => {
    if (this.#wanted) this.#socket.send({ type: "tune", id: 0, ...fieldsOf(this.#wanted.tuning) });
  });

  /** @param {Api} api @param {PlayerListener} listener */
  constructor(api, listener) {
    this.#listener = listener;
    this.#socket = new ReconnectingSocket(api, {
      endpoint: () => this.#endpoint(),
      opened: this.#tune,
      message: (message) => this.#read(message),
      decode: decodeBlock,
      binary: (block) => this.#playBlock(block),
      failed: (failure) => this.#failed(failure),
    });
  }

  /** The first call must come from a click or a key.
   * @param {string} receiverId @param {AudioTuning} tuning */
  play(receiverId, tuning) {
    const isRetune = this.#wanted?.receiverId === receiverId;
    this.#wanted = { receiverId, tuning };
    this.#output ??= new AudioOutput(this.#volume ** 2, () => this.#report());
    this.#output.resume();
    if (isRetune) {
      this.#tune();
    } else {
      this.#socket.connect();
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

  /** @param {AudioStatus["phase"]} phase */
  #setStatus(phase, reason = "") {
    if (phase === "connecting" && this.#channel.phase === phase && !reason) return;
    clearTimeout(this.#slowStart);
    if (phase === "connecting" && !reason)
      this.#slowStart = setTimeout(() => this.#setStatus(phase, SLOW_START), SLOW_START_MS);
    this.#channel = { phase, reason };
    this.#report();
  }

  #report() {
    const held = this.#channel.phase === "playing" && this.#output?.isInterrupted;
    /** @type {AudioStatus} */
    const status = held ? { phase: "waiting", reason: INTERRUPTED } : this.#channel;
    if (status.phase === this.status.phase && status.reason === this.status.reason) return;
    this.status = status;
    this.#listener.changed(this.status);
  }

  /** @param {"off" | "failed"} phase @param {string} reason */
  #end(phase, reason) {
    this.#wanted = null;
    this.#socket.close();
    this.#output?.suspend();
    this.#setStatus(phase, reason);
  }

  /** @returns {Endpoint} */
  #endpoint() {
    if (!this.#wanted) throw new Error("Nothing is tuned.");
    const { receiverId, tuning } = this.#wanted;
    return {
      path: receiverPath(receiverId, "audio"),
      query: queryOf(tuning),
      // A plain GET would start a stream, so the probe asks for a frequency that no band holds.
      probe: { query: { mode: tuning.mode, frequency_hz: -1e15 }, status: 400 },
    };
  }

  /** @param {{type: string, state?: string, id?: number, message: string}} message */
  #read({ type, state, id, message }) {
    // An error without an id says that a tuning was rate-limited and ignored.
    if (type === "error" && id === undefined) setTimeout(this.#tune, RETUNE_DELAY_MS);
    else if (type === "error") this.#end("failed", sentenceOf(message));
    if (type !== "status") return;
    if (state !== "playing") this.#output?.expectPause();
    if (state === "playing") this.#setStatus("playing");
    else if (state === "starting") this.#setStatus("connecting");
    else this.#setStatus("waiting", sentenceOf(message));
  }

  /** @param {Block} block */
  #playBlock({ samples, levelDbfs, isOpen }) {
    this.#socket.resetBackOff();
    this.#output?.play(samples);
    this.#level = { dbfs: levelDbfs, isOpen };
    this.#reportLevel();
  }

  /** @param {unknown} failure @returns {boolean} whether to try again */
  #failed(failure) {
    if (hasStatus(failure, 401, 403, 404, 429)) {
      this.#end("failed", sentenceOf(failure));
      return false;
    }
    this.#output?.expectPause();
    this.#setStatus("waiting", sentenceOf(failure || "The connection was lost."));
    return true;
  }
}
