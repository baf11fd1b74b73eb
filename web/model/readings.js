// The words and figures that the screen and the exported picture share.
import {
  decimalsFor,
  formatDuration,
  formatFixed,
  formatFrequency,
  formatHertz,
  signed,
} from "../base/format.js";
import { spanOf } from "../base/numbers.js";
import { levelAt } from "../base/spectrum.js";
import { showsHistory } from "./state.js";
import { powerUnit } from "./units.js";

/** @import { Scene } from "./scene.js" */
/** @import { State, TraceName } from "./state.js" */

/** @type {Record<TraceName, string>} */
const TRACE_LABELS = {
  live: "Live",
  peak: "Peak",
  average: "Average",
  max: "Max hold",
  min: "Min hold",
  integration: "Integration",
};

/** What is live is called the mean in the past. @param {TraceName} name @param {Scene} scene */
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

/** Each marker's reading, and from the second on its difference from the first.
 * @param {Scene} scene */
export function markerReadings(scene) {
  const [trace] = scene.traces;
  const { markers } = scene.state;
  const resolutionHz = trace?.binHz ?? spanOf(scene.range) / 1000;
  const levels = markers.map((hz) => (trace ? levelAt(trace, hz) : NaN));
  return markers.map((hz, index) => {
    const deltaDb = levels[index] - levels[0];
    return {
      hz,
      level: levels[index],
      name: `M${index + 1}`,
      frequencyText: formatFrequency(hz, resolutionHz),
      levelText: formatLevel(levels[index], scene),
      delta: index > 0 && {
        frequencyText: signed(formatFrequency(hz - markers[0], resolutionHz)),
        levelText: Number.isNaN(deltaDb) ? "–" : signed(formatLevel(deltaDb, scene, "dB")),
      },
    };
  });
}

/** The server's measurement of the chosen channel. @param {State} state */
export function channelReadings(state) {
  const { channel, measurement } = state;
  if (!channel || !measurement) return null;
  const unit = powerUnit(state);
  const offsetDb = unit.offsetDb(1);
  return {
    width: formatHertz(measurement.bandwidth_hz, 4),
    power: `${formatFixed(measurement.channel_power_dbfs + offsetDb, 2)} ${unit.label}`,
    density: `${formatFixed(measurement.density_dbfs_hz + offsetDb, 2)} ${unit.label}/Hz`,
    occupied: formatHertz(measurement.occupied_bandwidth_hz, 4),
  };
}

/** @param {Scene} scene */
export function resolutionReadings({ signal, state, range, traces }) {
  const inHistory = showsHistory(state);
  const rbwHz = (inHistory ? traces[0] : signal.frame)?.noiseBandwidthHz;
  return {
    span: formatHertz(spanOf(range), 4),
    rbw: rbwHz ? formatHertz(rbwHz, 3) : "–",
    burst:
      state.appliedView && !inHistory ? formatDuration(state.appliedView.shortest_burst_s) : "–",
  };
}
