import { levelsWithin, spectrumOn } from "../base/spectrum.js";
import { mergeRows } from "./history_traces.js";
import { AutoLevels, maximum, minimum, quantile } from "./levels.js";
import { activeReference } from "./reference.js";
import { isArchive, showsHistory, visibleRange } from "./state.js";
import { linesOf, periodOf, rowsIn } from "./timeline.js";
import { plotUnit, shownTraces, toPlotUnit } from "./units.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State } from "./state.js" */
/** @import { Line, Period } from "./timeline.js" */
/** @import { Trace, Unit } from "./units.js" */

/**
 * Everything that one redraw shows, in hertz and the plot's unit.
 * @typedef {object} Scene
 * @property {State} state
 * @property {Signal} signal
 * @property {Range} range
 * @property {Period} period
 * @property {Line[]} lines of the waterfall, from the top
 * @property {Unit} unit
 * @property {Trace[]} traces
 * @property {Levels} levels
 */

const DEFAULT_SPAN_DB = 30;
/** A log holds long means, in which a few decibels are a signal. */
const LOG_COLOUR_SPAN_DB = 12;
const FINE_SPAN_DB = 0.05;
/** Single FFTs of noise fall this far under their mean. */
const PERSISTENCE_DEPTH_DB = 15;
const SAMPLED_LINES = 7;
/** With longer lines, the waterfall's noise is no longer that of one frame. */
const LONG_LINE_S = 0.5;

/** Whether the waterfall looks like the latest frame.
 * @param {Pick<Scene, "state" | "period">} scene */
export function followsFrames({ state, period }) {
  return !showsHistory(state) && period.lineS < LONG_LINE_S;
}

/** A sample of the waterfall's rows. @param {Omit<Scene, "levels">} scene */
function sampleRows(scene) {
  const { signal, lines, state } = scene;
  const { frame } = signal;
  if (frame && followsFrames(scene)) return [spectrumOn(frame, frame[state.waterfall])];
  const filled = lines.filter(
    ({ live, history }) => live.first < live.end || history.first < history.end,
  );
  const stride = Math.ceil(filled.length / SAMPLED_LINES);
  return filled
    .filter((_, index) => index % stride === stride >> 1)
    .flatMap((line) => mergeRows(rowsIn(signal, line).slice(-1), state.waterfall) ?? []);
}

/** Whether all traces are smooth enough for a fine scale. @param {State} state */
export function showsOnlySmoothTraces({ traces, persistence }) {
  const smooth = traces.every((name) => name === "average" || name === "integration");
  return smooth && traces.length > 0 && !persistence;
}

export class SceneBuilder {
  #auto = new AutoLevels();

  /** @param {Signal} signal @param {State} state @returns {Scene | null} */
  build(signal, state) {
    const range = visibleRange(state);
    if (!range) return null;
    const period = periodOf(signal, state);
    const shown = {
      state,
      signal,
      range,
      period,
      lines: linesOf(signal, state, period),
      unit: plotUnit(state),
      traces: shownTraces(signal, state),
    };
    if (!state.manualLevels) this.#follow(shown);
    return { ...shown, levels: state.manualLevels ?? this.#auto.levels };
  }

  /** @param {Omit<Scene, "levels">} scene */
  #follow(scene) {
    const { state, signal, range, unit, traces } = scene;
    const rows = sampleRows(scene)
      .map((row) => levelsWithin(toPlotUnit(row, state.waterfall, state), range))
      .filter((levels) => maximum(levels) > -Infinity);
    const onScreen = traces.map((trace) => levelsWithin(trace, range)).filter((l) => l.length > 0);
    if (onScreen.length === 0) onScreen.push(...rows);
    const depthDb = state.persistence && !activeReference(state) ? PERSISTENCE_DEPTH_DB : 0;
    const fine = showsOnlySmoothTraces(state);
    // Against a reference, a dip of one bin is a carrier that has gone.
    const floorOf = (/** @type {Float32Array} */ levels) =>
      activeReference(state) ? minimum(levels) : quantile(levels, fine ? 0.005 : 0.02);
    const extremes = {
      floor: Math.min(...onScreen.map(floorOf)) - depthDb,
      ceiling: Math.max(...onScreen.map(maximum)),
      rowFloor: quantile(
        Float32Array.from(rows, (levels) => quantile(levels, 0.2)),
        0.3,
      ),
      rowCeiling: Math.max(...rows.map(maximum)),
    };
    // An integration grows smoother, so its scale is fitted afresh whenever its time has doubled.
    const doublings = fine && Math.floor(Math.log2(state.integration?.doneS ?? 1));
    const frame = showsHistory(state) ? null : signal.frame;
    const octave = Math.round(Math.log2(scene.period.lineS));
    const source = frame ? [frame.startHz, frame.binHz] : [range.startHz, range.stopHz];
    const key = [
      followsFrames(scene) || [octave, signal.history?.rowS],
      doublings,
      [source, unit.label, unit.offsetDb(1), state.waterfall, depthDb],
      [traces.map((trace) => trace.name), activeReference(state)?.time, state.acquisition?.gainDb],
    ].join();
    const time = frame?.time ?? performance.now() / 1000;
    this.#auto.follow(
      extremes,
      time,
      fine ? FINE_SPAN_DB : DEFAULT_SPAN_DB,
      key,
      isArchive(state) ? LOG_COLOUR_SPAN_DB : undefined,
    );
  }
}
