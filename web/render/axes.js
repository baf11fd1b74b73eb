import { formatDuration } from "../base/format.js";
import { colourStops } from "./colours.js";
import { THEME } from "./theme.js";
import { frequencyTicks, levelTicks, timeTicks } from "./ticks.js";

/** @import { Drawing } from "./display.js" */

const LEGEND_WIDTH = 6;
const HALF_LABEL = 8;

/** The trace's ground and grid, and the frequency axis. @param {Drawing} drawing */
export function drawGraticule({ pen, layout, scales, scene }) {
  const { trace, axis } = layout;
  const ticks = frequencyTicks(scene.range, axis.width, (text) => pen.measure(text));
  pen.fill(trace, THEME.plot);
  for (const { level } of levelTicks(scene.levels, trace.height)) {
    pen.horizontal(trace.x, scales.y(level), trace.width, THEME.grid);
  }
  pen.horizontal(axis.x, axis.y, axis.width, THEME.rule);
  for (const hz of ticks.minor) pen.vertical(scales.x(hz), axis.y, 4, THEME.rule);

  const middle = axis.y + axis.height / 2 + 2;
  const unitEnd = layout.gutter ? layout.gutter - LEGEND_WIDTH - 6 : 4 + pen.measure(ticks.unit);
  pen.text(ticks.unit, unitEnd, middle, { align: "right" });
  for (const { hz, label } of ticks.major) {
    const [x, half] = [scales.x(hz), pen.measure(label) / 2];
    pen.vertical(x, trace.y, trace.height, THEME.grid);
    pen.vertical(x, axis.y, 6, THEME.faint);
    if (x - half > unitEnd + 6 && x + half < layout.width - 2) {
      pen.text(label, x, middle, { align: "center", colour: THEME.ink });
    }
  }
}

/** A label in the gutter, or over the signal where there is none.
 * @param {Drawing} drawing @param {string} text @param {number} y @param {string} [colour] */
function sideLabel({ pen, layout }, text, y, colour) {
  if (layout.gutter)
    pen.text(text, layout.gutter - LEGEND_WIDTH - 6, y, { align: "right", colour });
  else pen.text(text, LEGEND_WIDTH + 4, y, { backed: true, colour });
}

/** The level axis. Its edge shows each level's colour, and so is the waterfall's legend.
 * @param {Drawing} drawing */
export function drawLevelAxis(drawing) {
  const { pen, layout, scales, scene } = drawing;
  const { trace } = layout;
  const { black, white } = scene.levels;
  const legend = pen.context.createLinearGradient(0, scales.y(black), 0, scales.y(white));
  colourStops(scene.state.colourMap).forEach((colour, index, stops) => {
    legend.addColorStop(index / (stops.length - 1), colour);
  });
  const width = layout.gutter ? LEGEND_WIDTH : LEGEND_WIDTH / 2;
  pen.fill({ ...trace, x: Math.max(layout.gutter - width, 0), width }, legend);

  sideLabel(drawing, scene.unit.label, trace.y + 12, THEME.ink);
  for (const { level, label } of levelTicks(scene.levels, trace.height)) {
    const y = scales.y(level);
    const clear = y > trace.y + 14 + 2 * HALF_LABEL && y < trace.y + trace.height - HALF_LABEL / 2;
    if (clear) sideLabel(drawing, label, y);
  }
}

/** The time axis, and how long each gap lasted. @param {Drawing} drawing */
export function drawTimeAxis(drawing) {
  const { pen, layout, scene, rows } = drawing;
  const { waterfall } = layout;
  const lineHeight = layout.linePixels / layout.ratio;
  const { clock } = scene.state;
  sideLabel(drawing, clock === "utc" ? "UTC" : "Local", waterfall.y + 10, THEME.ink);
  for (const { line, label } of timeTicks(rows, clock)) {
    const y = waterfall.y + line * lineHeight;
    if (y < waterfall.y + 11 + 2 * HALF_LABEL || y > layout.height - HALF_LABEL) continue;
    pen.horizontal(Math.max(layout.gutter - 5, 0), y, 5, THEME.faint);
    sideLabel(drawing, label, y);
  }
  for (const { row, line } of rows) {
    if (row.data || row.lines * lineHeight < 2 * HALF_LABEL) continue;
    const y = waterfall.y + (line + row.lines / 2) * lineHeight;
    if (y > layout.height - HALF_LABEL) continue;
    const text = `Gap of ${formatDuration(row.durationS)}`;
    pen.text(text, waterfall.x + waterfall.width / 2, y, { align: "center", backed: true });
  }
}
