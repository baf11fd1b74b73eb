import { clamp } from "../base/numbers.js";
import { binsWithin, frequencyOf, resample } from "../base/spectrum.js";
import { activeReference } from "../model/reference.js";
import { THEME } from "./theme.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { TraceName } from "../model/state.js" */
/** @import { Trace } from "../model/units.js" */
/** @import { Drawing } from "./plot.js" */

/** Back to front. @type {TraceName[]} */
const ORDER = ["peak", "min", "max", "live", "average", "integration"];

/** Each column's highest level, and then its lowest.
 * @param {Trace} trace @param {Range} range @param {number} columns */
export function envelopeOf(trace, range, columns) {
  const highest = resample(trace, range, columns);
  const depths = resample({ ...trace, levels: trace.levels.map((db) => -db) }, range, columns);
  return new Float32Array(2 * columns).map((_, at) =>
    at & 1 ? -depths[at >> 1] : highest[at >> 1],
  );
}

/** Evenly spaced points: the bins, or each pixel's strongest where bins are narrower. An
 * integration also gets the weakest, or on a fine scale its baseline would seem raised. So does a
 * difference, in which a carrier that has gone is a narrow dip.
 * @param {Trace} trace @param {Drawing} drawing */
function pointsOf(trace, { layout, scales, scene: { range, state } }) {
  const step = trace.binHz / scales.pixelHz;
  if (step * layout.ratio < 1) {
    const columns = Math.round(layout.trace.width * layout.ratio);
    const showsDips = trace.name === "integration" || activeReference(state) !== null;
    const levels = (showsDips ? envelopeOf : resample)(trace, range, columns);
    const pointStep = columns / levels.length / layout.ratio;
    return { levels, firstX: layout.trace.x + pointStep / 2, step: pointStep };
  }
  const { first, end } = binsWithin(trace, range.startHz - trace.binHz, range.stopHz + trace.binHz);
  const levels = trace.levels.subarray(first, Math.max(first, end));
  return { levels, firstX: scales.x(frequencyOf(trace, first)), step };
}

/** @param {Trace} trace @param {Drawing} drawing */
function drawTrace(trace, drawing) {
  const { canvas, layout, scales, scene } = drawing;
  const { context } = canvas;
  const { levels, firstX, step } = pointsOf(trace, drawing);
  const [above, below] = [layout.trace.y - 4, layout.axis.y + 4];
  context.lineWidth = canvas.hairline * (layout.ratio === 2 ? 1.5 : 1);
  context.lineJoin = "bevel";
  context.strokeStyle = THEME.traces[trace.name];
  context.fillStyle = THEME.liveFill;
  // Each stretch between holes is a line of its own.
  for (let index = 0; index < levels.length; index++) {
    if (Number.isNaN(levels[index])) continue;
    const left = firstX + index * step;
    context.beginPath();
    for (; index < levels.length && !Number.isNaN(levels[index]); index++)
      context.lineTo(firstX + index * step, clamp(scales.y(levels[index]), above, below));
    context.stroke();
    if (trace.name !== "live" || scene.state.persistence) continue;
    context.lineTo(firstX + (index - 1) * step, below);
    context.lineTo(left, below);
    context.fill();
  }
}

/** @param {Drawing} drawing */
export function drawTraces(drawing) {
  drawing.canvas.within(drawing.layout.trace, () => {
    for (const name of ORDER) {
      const trace = drawing.scene.traces.find((shown) => shown.name === name);
      if (trace) drawTrace(trace, drawing);
    }
  });
}
