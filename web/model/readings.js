// The words and figures that the screen and the exported picture share.
import { decimalsFor, formatDuration, formatFixed, formatHertz } from "../base/format.js";
import { spanOf } from "../base/numbers.js";
import { showsHistory } from "./state.js";

/** @import { Scene } from "./scene.js" */
/** @import { TraceName } from "./state.js" */

/** @type {Record<TraceName, string>} */
const TRACE_LABELS = {
  live: "Live",
  peak: "Peak",
  average: "Average",
  max: "Max hold",
  min: "Min hold",
  integration: "Integration",
};

/** In history, the Live trace is labelled Mean. @param {TraceName} name @param {Scene} scene */
export function traceLabel(name, { state }) {
  return name === "live" && showsHistory(state) ? "Mean" : TRACE_LABELS[name];
}

/** With more decimals as the scale gets finer.
 * @param {number} level @param {Scene} scene @param {string} [unit] */
export function formatLevel(level, scene, unit = scene.unit.label) {
  if (!Number.isFinite(level)) return "–";
  const decimals = Math.max(1, decimalsFor((scene.levels.top - scene.levels.bottom) / 100));
  return `${formatFixed(level, decimals)} ${unit}`;
}

/** Of the trace that markers read. @param {Scene} scene */
export function resolutionReadings({ signal, state, range, traces }) {
  const inHistory = showsHistory(state);
  const grid = traces[0] ?? (inHistory ? null : signal.frame);
  const [rbwHz, burstS] = [grid?.noiseBandwidthHz, grid?.acquisition?.shortestBurstS];
  return {
    span: formatHertz(spanOf(range), 4),
    rbw: rbwHz ? formatHertz(rbwHz, 3) : "–",
    burst: burstS && !inHistory ? formatDuration(burstS) : "–",
  };
}
