import { AutoLevels, maximum, quantile } from "./levels.js";
import { activeReference } from "./reference.js";
import { levelsWithin, spectrumOn } from "./spectrum.js";
import { receiverOf, visibleRange } from "./state.js";
import { plotUnit, shownTraces, toPlotUnit } from "./units.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Levels } from "./levels.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State } from "./state.js" */
/** @import { Trace, Unit } from "./units.js" */

/**
 * All that one picture shows, in hertz and the plot's unit.
 * @typedef {object} Scene
 * @property {State} state
 * @property {Signal} signal
 * @property {Range} range
 * @property {Unit} unit
 * @property {Trace[]} traces
 * @property {Levels} levels
 */

const USUAL_SPAN_DB = 30;
const FINE_SPAN_DB = 0.05;
/** Single FFTs of noise fall this far under their mean. */
const PERSISTENCE_DEPTH_DB = 15;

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
    const shown = {
      state,
      signal,
      range,
      unit: plotUnit(state),
      traces: shownTraces(signal, state),
    };
    if (!state.manualLevels) this.#follow(shown);
    return { ...shown, levels: state.manualLevels ?? this.#auto.levels };
  }

  /** @param {Omit<Scene, "levels">} scene */
  #follow({ state, signal: { frame }, range, unit, traces }) {
    if (!frame) return;
    const row = toPlotUnit(spectrumOn(frame, frame[state.waterfall]), state.waterfall, state);
    const rowLevels = levelsWithin(row, range);
    const onScreen = traces.map((trace) => levelsWithin(trace, range)).filter((l) => l.length > 0);
    if (onScreen.length === 0) onScreen.push(rowLevels);
    const depthDb = state.persistence && !activeReference(state) ? PERSISTENCE_DEPTH_DB : 0;
    const extremes = {
      floor: Math.min(...onScreen.map((levels) => quantile(levels, 0.02))) - depthDb,
      ceiling: Math.max(...onScreen.map(maximum)),
      rowFloor: quantile(rowLevels, 0.2),
      rowCeiling: maximum(rowLevels),
    };
    const fine = showsOnlySmoothTraces(state);
    // An integration grows smoother, so its scale is fitted afresh whenever its time has doubled.
    const doublings = fine && Math.floor(Math.log2(state.integration?.doneS ?? 1));
    const subject = [
      doublings,
      [frame.startHz, frame.binHz, unit.label, unit.offsetDb(1), state.waterfall, depthDb],
      [traces.map((trace) => trace.name), activeReference(state)?.time, receiverOf(state)?.gain_db],
    ].join();
    this.#auto.follow(extremes, frame.time, fine ? FINE_SPAN_DB : USUAL_SPAN_DB, subject);
  }
}
