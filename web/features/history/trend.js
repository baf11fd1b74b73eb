// The measured band's power and occupancy, on a chart that shares the waterfall's time axis.
import { formatFixed } from "../../base/format.js";
import { acquisitionFrom } from "../../model/acquisition.js";
import { powerUnit } from "../../model/units.js";
import { isInside } from "../../plot/layout.js";
import { THEME } from "../../plot/theme.js";
import { timeText } from "../../ui/cursor.js";
import { hasHistory } from "./loader.js";

/** @import { State } from "../../model/state.js" */
/** @import { Box, Point } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { BandTrend } from "../../protocol/types.js" */

const MARGIN = 8;
const LEGEND_HEIGHT = 36;
const MIN_SPAN_DB = 6;

/** The room that the chart takes beside the waterfall. @param {State} state @param {number} width */
export function trendWidth(state, width) {
  if (!state.trend || !state.channel || !hasHistory(state)) return 0;
  return width < 640 ? 96 : 160;
}

/** @param {Drawing} drawing @returns {Box | null} */
function trendBox({ layout, scene: { state } }) {
  const width = layout.fullWidth - layout.width;
  return width > 0 && state.trendData ? { ...layout.waterfall, x: layout.width, width } : null;
}

/** What takes a row's power to the unit on screen, by the calibration of that time.
 * @param {State} state @param {BandTrend} trend @param {number} row */
function offsetOf(state, trend, row) {
  return powerUnit(state).offsetDb(
    1,
    acquisitionFrom({ calibration_db: trend.calibration_db[row] }),
  );
}

/** @param {BandTrend} trend @param {number | null} share */
function shareText({ bound }, share) {
  const sign = bound ? { lower: "≥ ", upper: "≤ ", approximate: "≈ " }[bound] : "";
  return `${sign}${formatFixed((share ?? 0) * 100, (share ?? 0) < 0.1 ? 1 : 0)} %`;
}

/** The rows on screen that have data. @param {Drawing} drawing @param {BandTrend} trend */
function rowsOf(drawing, trend) {
  const { scales } = drawing;
  const { period } = drawing.scene;
  return trend.power.flatMap((power, index) => {
    const time = trend.from + index * trend.row_s;
    if (power === null || time >= period.to || time + trend.row_s <= period.from) return [];
    const level = power + offsetOf(drawing.scene.state, trend, index);
    const observedS = trend.observed_s[index] ?? 0;
    const [top, bottom] = [scales.timeY(time + trend.row_s), scales.timeY(time)];
    return { index, top, bottom, level, observedS, duty: trend.duty[index] ?? 0 };
  });
}

/** @param {Drawing} drawing */
export function drawTrend(drawing) {
  const { canvas, scene } = drawing;
  const [chart, trend] = [trendBox(drawing), scene.state.trendData];
  if (!chart || !trend) return;
  const rows = rowsOf(drawing, trend);
  const line = rows.filter((row) => !Number.isNaN(row.level));
  const levels = line.length > 0 ? line.map((row) => row.level) : [0];
  const [lowest, highest] = [Math.min(...levels), Math.max(...levels)];
  const spareDb = Math.max(MIN_SPAN_DB - (highest - lowest), 0) / 2;
  const [low, high] = [Math.floor(lowest - spareDb), Math.ceil(highest + spareDb)];
  const [left, width] = [chart.x + MARGIN, chart.width - 2 * MARGIN];

  canvas.fill(chart, THEME.background);
  canvas.within(chart, () => {
    const { context } = canvas;
    context.beginPath();
    for (const { top, bottom, duty } of rows) context.rect(left, top, width * duty, bottom - top);
    context.fillStyle = THEME.occupancy;
    context.fill();
    context.beginPath();
    line.forEach(({ index, top, bottom, level }, at) => {
      const x = left + ((level - low) / (high - low)) * width;
      context[line[at - 1]?.index === index - 1 ? "lineTo" : "moveTo"](x, bottom);
      context.lineTo(x, top);
    });
    Object.assign(context, { strokeStyle: THEME.channel, lineWidth: 1.25 });
    context.stroke();
  });
  for (const x of [chart.x, chart.x + chart.width])
    canvas.vertical(x, chart.y, chart.height, THEME.border);

  const y = chart.y - LEGEND_HEIGHT;
  if (rows.length === 0)
    return canvas.text("Not recorded", left + width / 2, y + 18, { align: "center" });
  const observedS = rows.reduce((sum, row) => sum + row.observedS, 0);
  const duty = rows.reduce((sum, row) => sum + row.duty * row.observedS, 0) / observedS;
  const colour = THEME.channel;
  canvas.text(formatFixed(low, 0), left, y + 26, { colour });
  canvas.text(powerUnit(scene.state).label, left + width / 2, y + 26, { colour, align: "center" });
  canvas.text(formatFixed(high, 0), left + width, y + 26, { colour, align: "right" });
  const share = `${chart.width < 120 && trend.bound ? "Busy" : "Occupied"} ${shareText(trend, duty)}`;
  return canvas.text(share, left + width / 2, y + 10, { colour: THEME.bookmark, align: "center" });
}

/** @param {Drawing} drawing @param {number} time */
function readRow(drawing, time) {
  const { state } = drawing.scene;
  const trend = /** @type {BandTrend} */ (state.trendData);
  const { from, row_s: rowS, power, duty, occupancy } = trend;
  const row = Math.floor((time - from) / rowS);
  const [level, unit] = [power[row] ?? null, powerUnit(state)];
  if (level === null) return { frequency: "Not recorded" };
  const shown = level + offsetOf(state, trend, row);
  return {
    frequency: Number.isNaN(shown)
      ? "Not calibrated"
      : `${formatFixed(shown, 1)} ${unit.label} in the band`,
    level: `Occupied ${shareText(trend, duty[row])} of the time`,
    event: `${shareText(trend, occupancy[row])} of its bins, on average`,
    time: timeText(drawing, from + row * rowS, rowS),
  };
}

/** Over the chart, its row replaces the whole readout.
 * @param {Drawing} drawing @param {Point} point */
export function readTrend(drawing, point) {
  const chart = trendBox(drawing);
  if (!chart || !isInside(chart, point)) return null;
  return { level: "", event: "", time: "", ...readRow(drawing, drawing.scales.time(point.y)) };
}
