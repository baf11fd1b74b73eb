// Markers, the measured channel, and the legend with their readings.
import { clamp, contains } from "../../base/numbers.js";
import { traceLabel } from "../../model/readings.js";
import { THEME } from "../../plot/theme.js";
import { channelReadings } from "./band_power.js";
import { markerReadings } from "./markers.js";

/** @import { Drawing } from "../../plot/plot.js" */

const LINE_HEIGHT = 16;
const MARGIN = 10;
const LEGEND_MIDDLE = 12;
const SWATCH = 10;
const ENTRY_GAP = 12;
/** Where there is no gutter, the level axis has its unit here. */
const UNIT_WIDTH = 66;

/** @param {Drawing} drawing */
export function drawChannel({ canvas, layout, scales, scene }) {
  const { channel, measurement } = scene.state;
  if (!channel) return;
  const { trace, waterfall } = layout;
  const shade = scales.across(channel);
  if (shade.width <= 0) return;
  canvas.fill({ ...trace, ...shade }, THEME.channelFill);
  for (const hz of [channel.startHz, channel.stopHz].filter((edge) =>
    contains(scene.range, edge),
  )) {
    canvas.vertical(scales.x(hz), trace.y, trace.height, THEME.channel);
    canvas.vertical(scales.x(hz), waterfall.y, waterfall.height, `${THEME.channel}55`);
  }
  if (!measurement) return;
  const { occupied_start_hz: startHz, occupied_stop_hz: stopHz } = measurement;
  const occupied = scales.across({ startHz, stopHz });
  if (occupied.width > 0)
    canvas.fill({ ...occupied, y: layout.axis.y - 3, height: 3 }, THEME.channel);
}

/** @param {Drawing} drawing */
export function drawMarkers({ canvas, layout, scales, scene }) {
  const { trace, waterfall } = layout;
  markerReadings(scene).forEach(({ hz, level }, index) => {
    if (!contains(scene.range, hz)) return;
    const x = scales.x(hz);
    const bottom = trace.y + trace.height;
    const y = Number.isNaN(level) ? bottom : clamp(scales.y(level) - 2, trace.y + 24, bottom);
    const colour = index === scene.state.activeMarker ? THEME.marker : THEME.idleMarker;
    const tip = [x, y];
    canvas.polygon([tip, [x - 5, y - 8], [x + 5, y - 8]], colour);
    canvas.text(String(index + 1), x, y - 17, { align: "center", colour, boxed: true });
    canvas.polygon(
      [
        [x, waterfall.y + 3],
        [x - 4, waterfall.y - 3],
        [x + 4, waterfall.y - 3],
      ],
      colour,
    );
  });
}

/** The traces' names with the readings under them, in the corner that has no marker. Readings that
 * would hide much of the trace go over the oldest rows. @param {Drawing} drawing */
export function drawLegend(drawing) {
  const { canvas, layout, scales, scene } = drawing;
  const lines = readingLines(scene);
  const fitsOnTrace = layout.gutter > 0 && lines.length * LINE_HEIGHT < layout.trace.height / 3;
  const entries = legendEntries(drawing);
  const legendWidth = entries.reduce((sum, entry) => sum + entry.width, -ENTRY_GAP);
  const width = Math.max(
    legendWidth,
    ...(fitsOnTrace ? lines.map(([text]) => canvas.measure(text)) : []),
  );
  const covers = (/** @type {number} */ from) =>
    scene.state.markers.some(
      (hz) => Math.abs(scales.x(hz) - from - width / 2) < width / 2 + MARGIN,
    );
  const [left, right] = [
    layout.gutter ? layout.gutter + MARGIN : UNIT_WIDTH,
    layout.width - MARGIN,
  ];
  const flipped = covers(right - width) && !covers(left);

  const y = layout.trace.y + LEGEND_MIDDLE;
  let x = flipped ? left : right - legendWidth;
  for (const entry of entries) {
    canvas.text(entry.label, x + SWATCH + 4, y, { boxed: true });
    canvas.fill({ x, y: y - 1, width: SWATCH, height: 2 }, entry.colour);
    x += entry.width;
  }
  const bottom = drawing.readingsBottom;
  const top = fitsOnTrace ? y + LINE_HEIGHT : bottom - lines.length * LINE_HEIGHT + 2;
  const align = layout.gutter === 0 || (flipped && fitsOnTrace) ? "left" : "right";
  lines.forEach(([text, colour], index) => {
    const lineY = top + index * LINE_HEIGHT;
    if (fitsOnTrace || lineY > layout.waterfall.y + MARGIN)
      canvas.text(text, align === "left" ? left : right, lineY, { align, boxed: true, colour });
  });
}

/** As many as there is room for. @param {Drawing} drawing */
function legendEntries({ canvas, layout, scene }) {
  let room = layout.trace.width - UNIT_WIDTH;
  return scene.traces
    .map(({ name }) => {
      const label = traceLabel(name, scene);
      return {
        label,
        colour: THEME.traces[name],
        width: canvas.measure(label) + SWATCH + 4 + ENTRY_GAP,
      };
    })
    .filter(({ width }) => (room -= width) >= 0);
}

/** @param {Drawing["scene"]} scene */
function readingLines(scene) {
  const lines = markerReadings(scene).map((marker) => {
    const { frequencyText, levelText } = marker.delta || marker;
    const name = marker.delta ? `${marker.name}−M1` : marker.name;
    return [`${name}   ${frequencyText}   ${levelText}`, THEME.marker];
  });
  const channel = channelReadings(scene.state);
  if (!channel) return lines;
  const text = `${channel.power} in ${channel.width}${channel.partial ? " (part of the band)" : ""}   OBW ${channel.occupied}`;
  return [[text, THEME.channel], ...lines];
}
