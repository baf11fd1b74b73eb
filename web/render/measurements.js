// Markers, the measured channel, and the key that reads them out.
import { clamp, contains } from "../base/numbers.js";
import { TRACE_LABELS, channelReadings, markerReadings } from "../state/readings.js";
import { THEME } from "./theme.js";

/** @import { Drawing } from "./display.js" */

const LINE_HEIGHT = 16;
const MARGIN = 10;
const KEY_MIDDLE = 12;

/** @param {Drawing} drawing */
export function drawChannel({ pen, layout, scales, scene }) {
  const { channel, measurement } = scene.state;
  if (!channel) return;
  const { trace, waterfall } = layout;
  const shade = scales.across(channel);
  if (shade.width <= 0) return;
  pen.fill({ ...trace, ...shade }, THEME.channelFill);
  for (const hz of [channel.startHz, channel.stopHz].filter((edge) =>
    contains(scene.range, edge),
  )) {
    pen.vertical(scales.x(hz), trace.y, trace.height, THEME.channel);
    pen.vertical(scales.x(hz), waterfall.y, waterfall.height, `${THEME.channel}55`);
  }
  if (!measurement) return;
  const { occupied_start_hz: startHz, occupied_stop_hz: stopHz } = measurement;
  const occupied = scales.across({ startHz, stopHz });
  if (occupied.width > 0) pen.fill({ ...occupied, y: layout.axis.y - 3, height: 3 }, THEME.channel);
}

/** @param {Drawing} drawing */
export function drawMarkers({ pen, layout, scales, scene }) {
  const { trace, waterfall } = layout;
  markerReadings(scene).forEach(({ hz, level }, index) => {
    if (!contains(scene.range, hz)) return;
    const x = scales.x(hz);
    const bottom = trace.y + trace.height;
    const y = Number.isNaN(level) ? bottom : clamp(scales.y(level) - 2, trace.y + 24, bottom);
    const colour = index === scene.state.activeMarker ? THEME.marker : THEME.idleMarker;
    const tip = [x, y];
    pen.polygon([tip, [x - 5, y - 8], [x + 5, y - 8]], colour);
    pen.text(String(index + 1), x, y - 17, { align: "center", colour, backed: true });
    pen.polygon(
      [
        [x, waterfall.y + 3],
        [x - 4, waterfall.y - 3],
        [x + 4, waterfall.y - 3],
      ],
      colour,
    );
  });
}

/** The traces' names. @param {Drawing} drawing */
export function drawKey({ pen, layout, scene }) {
  const y = layout.trace.y + KEY_MIDDLE;
  let x = layout.width - MARGIN;
  for (const { name } of [...scene.traces].reverse()) {
    const width = pen.measure(TRACE_LABELS[name]);
    if (x - width < layout.gutter + 80) break;
    pen.text(TRACE_LABELS[name], x, y, { align: "right", backed: true });
    pen.fill({ x: x - width - 14, y: y - 1, width: 10, height: 2 }, THEME.traces[name]);
    x -= width + 26;
  }
}

/** Under the key; or over the oldest rows, where they would hide much of the trace.
 * @param {Drawing} drawing */
export function drawReadings({ pen, layout, scene }) {
  const lines = readingLines(scene);
  const height = lines.length * LINE_HEIGHT;
  const roomy = layout.gutter > 0 && height < layout.trace.height / 3;
  const top = roomy ? layout.trace.y + KEY_MIDDLE + LINE_HEIGHT : layout.height - height + 2;
  lines.forEach(([text, colour], index) => {
    const y = top + index * LINE_HEIGHT;
    if (roomy || y > layout.waterfall.y + MARGIN)
      pen.text(text, layout.width - MARGIN, y, { align: "right", backed: true, colour });
  });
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
  const text = `${channel.power} in ${channel.width}   OBW ${channel.occupied}`;
  return [[text, THEME.channel], ...lines];
}
