import { Holds } from "./accumulator.js";
import { Rows } from "./rows.js";
import { sameGrid, spectrumOn } from "./spectrum.js";

/** @import { Density, Frame } from "../wire/frame.js" */
/** @import { Spectrum } from "./spectrum.js" */
/** @import { State, TraceName } from "./state.js" */

const CLIPPING_SHOWN_MS = 2000;

/** What the frames have brought. Its size is bounded, whether or not anything draws it. */
export class Signal {
  rows = new Rows();
  /** @type {Frame | null} */
  frame = null;
  /** @type {Density | null} */
  density = null;
  /** @type {Holds | null} */
  holds = null;
  onChange = () => {};

  /** @type {number | null} */
  #nextSequence = null;
  #missed = false;
  #clippedAtMs = -Infinity;

  /** @param {Frame | Density} frame @param {State} state */
  add(frame, state) {
    if (frame.kind === "spectrum") this.#addSpectrum(frame, state);
    else if (!state.paused) this.density = frame;
    if (!state.persistence) this.density = null;
    if (!state.paused) this.onChange();
  }

  clear() {
    Object.assign(this, { rows: new Rows(), frame: null, density: null, holds: null });
    this.#clippedAtMs = -Infinity;
  }

  /** Each view numbers its frames by itself. */
  startView() {
    this.#nextSequence = null;
  }

  restartHolds() {
    if (!this.frame) return;
    this.holds = new Holds(this.frame);
    this.holds.add(this.frame, Infinity);
    this.onChange();
  }

  get clipping() {
    return performance.now() - this.#clippedAtMs < CLIPPING_SHOWN_MS;
  }

  /** In dBFS. @param {TraceName} name @param {State} state @returns {Spectrum | null} */
  trace(name, state) {
    if (name === "integration") return state.integration?.spectrum ?? null;
    const { frame, holds } = this;
    if (!frame || !holds) return null;
    if (name === "average") return spectrumOn(frame, holds.mean.levels());
    const levels = { live: frame.mean, peak: frame.peak, max: holds.max, min: holds.min };
    return spectrumOn(frame, levels[name]);
  }

  /** @param {Frame} frame @param {State} state */
  #addSpectrum(frame, { paused, averageS, lineS }) {
    if (frame.clipping) this.#clippedAtMs = performance.now();
    const skipped = this.#nextSequence !== null && frame.sequence !== this.#nextSequence;
    this.#nextSequence = (frame.sequence + 1) >>> 0;
    this.#missed ||= paused || skipped || frame.samplesLost;
    if (frame.settingsChanged && !paused) this.holds = null;
    if (paused) return;

    if (!this.holds || !this.frame || !sameGrid(this.frame, frame)) this.holds = new Holds(frame);
    this.holds.add(frame, averageS);
    this.rows.add(frame, lineS, this.#missed);
    this.#missed = false;
    this.frame = frame;
  }
}
