import { sameGrid, spectrumOn } from "../base/spectrum.js";
import { sameHoles } from "../protocol/frame.js";
import { acquisitionOfFrame } from "./acquisition.js";
import { sameBand } from "./history_cache.js";
import { historyTrace, topRows } from "./history_traces.js";
import { Holds } from "./holds.js";
import { Rows, endOf } from "./rows.js";
import { liveBand, receiverStatusOf, showsHistory } from "./state.js";
import { MAX_MERGED_S, lineSeconds } from "./timeline.js";

/** @import { Acquisition, Spectrum } from "../base/spectrum.js" */
/** @import { Density, Frame } from "../protocol/frame.js" */
/** @import { HistoryCache, Tuning } from "./history_cache.js" */
/** @import { State, TraceName } from "./state.js" */

const CLIPPING_SHOWN_MS = 2000;
const MAX_TUNINGS = 100;

/** What the server has sent of the signal. Its size is bounded, whether or not anything draws
 * it. */
export class Signal {
  rows = new Rows();

  /** @type {HistoryCache | null} */
  history = null;
  /** Those seen on the stream, oldest first. @type {Tuning[]} */
  tunings = [];
  /** The end of the latest frame, also during a pause. @type {number | null} */
  latestTime = null;
  /** @type {Frame | null} */
  frame = null;
  /** @type {Density | null} */
  density = null;
  /** @type {Holds | null} */
  holds = null;
  onChange = () => {};

  /** @type {number | null} */
  #nextSequence = null;
  /** Of the latest frame, also during a pause. @type {Acquisition | null} */
  #acquisition = null;
  #holdsAreStale = false;
  #clippedAtMs = -Infinity;

  /** @param {Frame | Density} frame @param {State} state */
  add(frame, state) {
    if (frame.kind === "spectrum") this.#addSpectrum(frame, state);
    else if (!state.paused) this.density = frame;
    if (!state.persistence) this.density = null;
    if (state.until === null) this.onChange();
  }

  clear() {
    Object.assign(this, { rows: new Rows(), history: null, tunings: [] });
    Object.assign(this, { latestTime: null, frame: null, density: null, holds: null });
    this.#clippedAtMs = -Infinity;
    this.#acquisition = null;
  }

  /** Settings may have changed unseen before a new connection. */
  startStream() {
    this.#acquisition = null;
    this.#holdsAreStale = true;
    this.startView();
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

  /** Whether the receiver clips now. Each trace says whether its own samples did. */
  get clipping() {
    return performance.now() - this.#clippedAtMs < CLIPPING_SHOWN_MS;
  }

  /** The settings of the frame on screen, or in the past those of the top line.
   * @param {State} state */
  shownAcquisition(state) {
    const grid = showsHistory(state) ? topRows(this, state).at(-1)?.data : this.frame;
    return grid?.acquisition ?? null;
  }

  /** In dBFS. @param {TraceName} name @param {State} state @returns {Spectrum | null} */
  trace(name, state) {
    if (name === "integration") return state.integration?.spectrum ?? null;
    if (showsHistory(state)) return historyTrace(this, state, name);
    const { frame, holds } = this;
    if (!frame || !holds) return null;
    if (name === "live" || name === "peak")
      return spectrumOn(frame, name === "live" ? frame.mean : frame.peak);
    // After three time constants, a twentieth of a frame is left in the average.
    const since = name === "average" ? frame.time - 3 * state.averageS : -Infinity;
    const levels = name === "average" ? holds.mean.levels() : holds[name];
    return { ...spectrumOn(frame, levels), clipping: holds.clippedAt > since };
  }

  /** @param {Frame} frame @param {State} state */
  #addSpectrum(frame, state) {
    if (frame.clipping) this.#clippedAtMs = performance.now();
    const before = this.#acquisition;
    frame.acquisition = this.#acquisition = acquisitionOfFrame(frame, state, before);
    const view = state.appliedView;
    if (view?.merge === "mean" && frame.binHz > view.fft_bin_hz * 1.5) frame.merge = "mean";
    this.latestTime = endOf(frame);
    this.#addRow(frame, state);
    this.#noteTuning(frame, state);
    if (frame.settingsChanged || (before && before.gainDb !== frame.acquisition.gainDb))
      this.#holdsAreStale = true;
    if (state.paused) return;

    const stale =
      this.#holdsAreStale ||
      !this.frame ||
      !sameGrid(this.frame, frame) ||
      !sameHoles(this.frame, frame);
    if (stale || !this.holds) this.holds = new Holds(frame);
    this.#holdsAreStale = false;
    this.holds.add(frame, state.averageS);
    this.frame = frame;
  }

  /** @param {Frame} frame @param {State} state */
  #addRow(frame, state) {
    const skipped = this.#nextSequence !== null && frame.sequence !== this.#nextSequence;
    this.#nextSequence = (frame.sequence + 1) >>> 0;
    const lineS = lineSeconds(state);
    const recorded = receiverStatusOf(state)?.history?.state === "recording";
    // A slow waterfall is filled from the history, if there is one.
    const rowS = Math.min(lineS / 2, recorded ? MAX_MERGED_S : Infinity);
    const oldest = this.rows.list[0]?.time ?? Infinity;
    const onScreen = state.until !== null && state.until > oldest;
    this.rows.keepFrom = onScreen ? Number(state.until) - state.lines * lineS : Infinity;
    this.rows.add(frame, rowS, skipped);
  }

  /** @param {Frame} frame @param {State} state */
  #noteTuning(frame, state) {
    const [band, last] = [liveBand(state), this.tunings.at(-1)];
    if (!band || (last && (!frame.settingsChanged || sameBand(band, last)))) return;
    this.tunings = [...this.tunings.slice(1 - MAX_TUNINGS), { ...band, time: frame.time }];
  }
}
