import { RATE_HZ } from "./block.js";

const MIN_MARGIN = 0.07 * RATE_HZ;
const MAX_MARGIN = 1 * RATE_HZ;
const MARGIN_GROWTH = 1.5;
/** The spare margin is taken from the smallest lead within this window. */
const WINDOW = 4 * RATE_HZ;
const MARGIN_DECAY = 0.95;
/** With more surplus than this, a block is dropped. */
const MAX_SURPLUS = 0.1 * RATE_HZ;
const TOLERANCE = 0.01 * RATE_HZ;
/** Nothing is queued further ahead, whatever a burst brings. */
const MAX_QUEUE = 2.5 * RATE_HZ;

/** Decides when each block plays, in samples of the sound card's clock. It keeps a margin against
 * late blocks that grows after each dropout and shrinks while there is none. The radio's clock
 * differs from the card's, which is corrected by one sample per block. */
export class JitterBuffer {
  #margin = MIN_MARGIN;
  /** Of the last block. */
  #end = 0;
  #pauseExpected = true;
  #minLead = Infinity;
  #measured = 0;
  /** Samples to drop; negative for samples to insert. */
  #surplus = 0;

  /** The next dropout is not the network's fault, and so does not widen the margin. */
  expectPause() {
    this.#pauseExpected = true;
  }

  /** The block's start and the length to stretch it to, or null to leave it out.
   * @param {number} now @param {number} length */
  slot(now, length) {
    if (this.#end <= now) this.#end = this.#begin(now);
    const start = this.#end;
    this.#measure(start - now, length);
    if (this.#surplus > MAX_SURPLUS || start - now > MAX_QUEUE) {
      this.#surplus = Math.max(this.#surplus - length, 0);
      this.#minLead -= length;
      return null;
    }
    const step = Math.sign(this.#surplus);
    this.#surplus -= step;
    this.#end = start + length - step;
    return { start, length: length - step };
  }

  /** @param {number} now */
  #begin(now) {
    if (!this.#pauseExpected) this.#margin = Math.min(this.#margin * MARGIN_GROWTH, MAX_MARGIN);
    this.#pauseExpected = false;
    this.#minLead = Infinity;
    this.#measured = this.#surplus = 0;
    return Math.round(now + this.#margin);
  }

  /** @param {number} lead @param {number} length */
  #measure(lead, length) {
    this.#minLead = Math.min(this.#minLead, lead);
    this.#measured += length;
    if (this.#measured < WINDOW) return;
    this.#margin = Math.max(this.#margin * MARGIN_DECAY, MIN_MARGIN);
    const spare = Math.round(this.#minLead - this.#margin);
    this.#surplus = Math.abs(spare) > TOLERANCE ? spare : 0;
    this.#minLead = Infinity;
    this.#measured = 0;
  }
}

/** Stretches samples over another length, keeping the first and the last.
 * @param {Float32Array} samples @param {Float32Array} target */
export function stretch(samples, target) {
  const last = samples.length - 1;
  const step = last / Math.max(target.length - 1, 1);
  for (let i = 0; i < target.length; i++) {
    const before = Math.min(Math.floor(i * step), last);
    const rise = samples[Math.min(before + 1, last)] - samples[before];
    target[i] = samples[before] + rise * (i * step - before);
  }
}
