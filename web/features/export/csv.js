import { binsWithin, frequencyOf, levelAt } from "../../base/spectrum.js";
import { showsHistory } from "../../model/state.js";

/** @import { Scene } from "../../model/scene.js" */

/** The timestamp of the traces. @param {Scene} scene */
export function timeOf({ state, signal, period }) {
  return showsHistory(state) || !signal.frame ? period.to - period.lineS : signal.frame.time;
}

/** The traces on screen, a row for each bin of the first; null if there are none.
 * @param {Scene} scene */
export function tracesAsCsv(scene) {
  const { traces, range, unit, state } = scene;
  const [grid] = traces;
  if (!grid) return null;
  const suffix = unit.label.toLowerCase().replace("/", "_");
  const time = grid.name === "integration" ? state.integration?.time : timeOf(scene);
  const { gainDb, calibrationDb } = grid.acquisition ?? {};
  const labels = [
    Number(grid.noiseBandwidthHz.toPrecision(6)) || "",
    new Date((time ?? 0) * 1000).toISOString(),
    ...[gainDb, calibrationDb].map((db) => (typeof db === "number" ? Number(db.toFixed(2)) : "")),
  ];
  const names = traces.map((trace) => `${trace.name}_${suffix}`);
  const lines = [["frequency_hz", ...names, "rbw_hz", "time", "gain_db", "calibration_db"].join()];
  const { first, end } = binsWithin(grid, range.startHz, range.stopHz);
  if (first >= end) return null;
  for (let bin = first; bin < end; bin++) {
    const hz = frequencyOf(grid, bin);
    const levels = traces.map((trace) => levelAt(trace, hz, grid.binHz));
    const cells = levels.map((level) => (Number.isFinite(level) ? Number(level.toFixed(4)) : ""));
    lines.push([Number(hz.toFixed(3)), ...cells, ...labels].join());
  }
  return `${lines.join("\n")}\n`;
}
