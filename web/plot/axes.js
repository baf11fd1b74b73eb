import { formatDate, formatDay, formatDuration, formatHertz, formatTime } from "../base/format.js";
import { clamp, spanOf } from "../base/numbers.js";
import { colourStops } from "./colours.js";
import { THEME } from "./theme.js";
import { frequencyTicks, levelTicks, timeTicks } from "./ticks.js";

/** @import { Drawing } from "./plot.js" */

const LEGEND_WIDTH = 6;
const HALF_LABEL = 8;

/** The trace's background and grid, and the frequency axis. @param {Drawing} drawing */
export function drawGraticule({ canvas, layout, scales, scene }) {
  const { trace, axis } = layout;
  const ticks = frequencyTicks(scene.range, axis.width, (text) => canvas.measure(text));
  canvas.fill(trace, THEME.plot);
  for (const { level } of levelTicks(scene.levels, trace.height)) {
    canvas.horizontal(trace.x, scales.y(level), trace.width, THEME.grid);
  }
  canvas.horizontal(axis.x, axis.y, axis.width, THEME.border);
  for (const hz of ticks.minor) canvas.vertical(scales.x(hz), axis.y, 4, THEME.border);

  const middle = axis.y + axis.height / 2 + 2;
  const unitEnd = layout.gutter ? layout.gutter - LEGEND_WIDTH - 6 : 4 + canvas.measure(ticks.unit);
  canvas.text(ticks.unit, unitEnd, middle, { align: "right" });
  for (const { hz, label } of ticks.major) {
    const [x, half] = [scales.x(hz), canvas.measure(label) / 2];
    canvas.vertical(x, trace.y, trace.height, THEME.grid);
    canvas.vertical(x, axis.y, 6, THEME.muted);
    if (x - half > unitEnd + 6 && x + half < layout.width - 2) {
      canvas.text(label, x, middle, { align: "center", colour: THEME.text });
    }
  }
}

/** A label in the gutter, or over the signal where there is none.
 * @param {Drawing} drawing @param {string} text @param {number} y @param {string} [colour] */
function sideLabel({ canvas, layout }, text, y, colour) {
  if (layout.gutter)
    canvas.text(text, layout.gutter - LEGEND_WIDTH - 6, y, { align: "right", colour });
  else canvas.text(text, LEGEND_WIDTH + 4, y, { boxed: true, colour });
}

/** The level axis. Its edge shows each level's colour, and so is the waterfall's legend.
 * @param {Drawing} drawing */
export function drawLevelAxis(drawing) {
  const { canvas, layout, scales, scene } = drawing;
  const { trace } = layout;
  const { colourMin, colourMax } = scene.levels;
  const legend = canvas.context.createLinearGradient(
    0,
    scales.y(colourMin),
    0,
    scales.y(colourMax),
  );
  colourStops(scene.state.colourMap).forEach((colour, index, stops) => {
    legend.addColorStop(index / (stops.length - 1), colour);
  });
  const width = layout.gutter ? LEGEND_WIDTH : LEGEND_WIDTH / 2;
  canvas.fill({ ...trace, x: Math.max(layout.gutter - width, 0), width }, legend);

  sideLabel(drawing, scene.unit.label, trace.y + 12, THEME.text);
  for (const { level, label } of levelTicks(scene.levels, trace.height)) {
    const y = scales.y(level);
    const clear = y > trace.y + 14 + 2 * HALF_LABEL && y < trace.y + trace.height - HALF_LABEL / 2;
    if (clear) sideLabel(drawing, label, y);
  }
}

/** The time axis. It names its day unless that is today. @param {Drawing} drawing */
export function drawTimeAxis(drawing) {
  const { canvas, layout, scales, scene } = drawing;
  const { waterfall } = layout;
  const { clock, until } = scene.state;
  const ticks = timeTicks(scene.period, clock);
  const top = scene.period.to - scene.period.lineS;
  const day = formatDay(top, clock);
  const [date, today] = [top, Date.now() / 1000].map((time) => formatDate(time, clock));
  const dated = until !== null || date !== today;
  const heads = [clock === "utc" ? "UTC" : "Local", ...(dated ? [day] : [])];
  if (date.slice(0, 4) !== today.slice(0, 4)) heads.push(date.slice(0, 4));
  // Ticks that are under a second apart have no room for the hour.
  if (ticks.some(({ label }) => label.includes(".")))
    heads.push(`${formatTime(top, clock).slice(0, 2)} h`);
  heads.forEach((head, index) => {
    sideLabel(drawing, head, waterfall.y + 10 + index * 2 * HALF_LABEL, THEME.text);
  });
  for (const { time, label, isDay } of ticks) {
    const y = scales.timeY(time);
    if (y < waterfall.y + 11 + heads.length * 2 * HALF_LABEL || y > layout.height - HALF_LABEL)
      continue;
    canvas.horizontal(Math.max(layout.gutter - 5, 0), y, 5, THEME.muted);
    sideLabel(drawing, label, y, isDay ? THEME.text : THEME.muted);
  }
}

/** The box being dragged on the waterfall, with its size. @param {Drawing} drawing */
export function drawSelection({ canvas, layout: { waterfall }, scales, scene }) {
  const { selection } = scene.state;
  if (!selection) return;
  const box = scales.boxOf(selection);
  const text = `${formatDuration(selection.to - selection.from)}, ${formatHertz(spanOf(selection), 3)}`;
  const right = waterfall.x + waterfall.width;
  const x = clamp(box.x + 4, waterfall.x + 4, right - canvas.measure(text) - 4);
  canvas.within(waterfall, () => {
    canvas.fill(box, THEME.channelFill);
    canvas.outline([box], THEME.text);
    canvas.text(text, x, Math.max(box.y - 10, waterfall.y + 8), {
      colour: THEME.text,
      boxed: true,
    });
  });
}
