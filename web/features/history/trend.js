// The measured band's power and occupancy, on a sheet that shares the waterfall's time axis.
import { formatFixed } from "../../base/format.js";
import { centreOf } from "../../base/numbers.js";
import { powerUnit } from "../../model/units.js";
import { THEME } from "../../plot/theme.js";

/** @import { BandTrend } from "../../protocol/types.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Box } from "../../plot/layout.js" */

const MARGIN = 8;
export const LEGEND_HEIGHT = 36;
const LEAST_SPAN_DB = 6;

/** On the side that has less of the band. @param {Drawing} drawing @returns {Box | null} */
export function trendSheet({ layout, scales, scene: { state } }) {
  if (!state.trend || !state.trendData || !state.channel) return null;
  const { waterfall } = layout;
  const width = layout.gutter ? 176 : 116;
  const rightX = layout.width - width;
  const covered =
    scales.x(state.channel.stopHz) > rightX &&
    scales.fraction(scales.x(centreOf(state.channel))) > 0.5;
  return { ...waterfall, width, x: covered ? waterfall.x || 60 : rightX };
}

/** The rows on screen that have data. @param {Drawing} drawing @param {BandTrend} trend */
function rowsOf({ scales, scene: { period, state } }, trend) {
  const offsetDb = powerUnit(state).offsetDb(1);
  return trend.power.flatMap((power, index) => {
    const time = trend.from + index * trend.row_s;
    if (power === null || time >= period.to || time + trend.row_s <= period.from) return [];
    const [top, bottom] = [scales.timeY(time + trend.row_s), scales.timeY(time)];
    return { index, top, bottom, level: power + offsetDb, busy: trend.duty[index] ?? 0 };
  });
}

/** @param {Drawing} drawing */
export function drawTrend(drawing) {
  const { pen, scene } = drawing;
  const [sheet, trend] = [trendSheet(drawing), scene.state.trendData];
  if (!sheet || !trend) return;
  const rows = rowsOf(drawing, trend);
  const levels = rows.map((row) => row.level);
  const [least, most] = [Math.min(...levels), Math.max(...levels)];
  const spareDb = Math.max(LEAST_SPAN_DB - (most - least), 0) / 2;
  const [low, high] = [Math.floor(least - spareDb), Math.ceil(most + spareDb)];
  const [left, width] = [sheet.x + MARGIN, sheet.width - 2 * MARGIN];

  pen.fill(sheet, THEME.ground);
  pen.within(sheet, () => {
    const { context } = pen;
    context.beginPath();
    for (const { top, bottom, busy } of rows) context.rect(left, top, width * busy, bottom - top);
    context.fillStyle = THEME.occupancy;
    context.fill();
    context.beginPath();
    rows.forEach(({ index, top, bottom, level }, at) => {
      const x = left + ((level - low) / (high - low)) * width;
      context[rows[at - 1]?.index === index - 1 ? "lineTo" : "moveTo"](x, bottom);
      context.lineTo(x, top);
    });
    Object.assign(context, { strokeStyle: THEME.channel, lineWidth: 1.25 });
    context.stroke();
  });
  for (const x of [sheet.x, sheet.x + sheet.width])
    pen.vertical(x, sheet.y, sheet.height, THEME.rule);

  const y = sheet.y + sheet.height - LEGEND_HEIGHT;
  pen.fill({ ...sheet, x: sheet.x + 1, y, height: LEGEND_HEIGHT }, THEME.ground);
  if (rows.length === 0)
    return pen.text("Not recorded", left + width / 2, y + 18, { align: "center" });
  const busy = rows.reduce((sum, row) => sum + row.busy, 0) / rows.length;
  const colour = THEME.channel;
  pen.text(formatFixed(low, 0), left, y + 10, { colour });
  pen.text(powerUnit(scene.state).label, left + width / 2, y + 10, { colour, align: "center" });
  pen.text(formatFixed(high, 0), left + width, y + 10, { colour, align: "right" });
  const share = `Occupied ${formatFixed(busy * 100, busy < 0.1 ? 1 : 0)} %`;
  return pen.text(share, left + width / 2, y + 26, { colour: THEME.bookmark, align: "center" });
}
