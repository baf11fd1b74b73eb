import { contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";

/** @import { Drawing } from "../../plot/plot.js" */

/** The passband being listened to, with a grip on the frequency axis. @param {Drawing} drawing */
export function drawStation({ pen, layout: { trace, axis }, scales, scene }) {
  const { station } = scene.state;
  if (!station) return;
  const { frequencyHz, lowHz, highHz } = station;
  const passband = scales.across({ startHz: frequencyHz + lowHz, stopHz: frequencyHz + highHz });
  if (passband.width > 0) {
    const { x, width } = passband;
    pen.fill({ ...trace, x, width }, THEME.stationFill);
    pen.fill({ x, width: Math.max(width, 2), y: axis.y, height: 4 }, THEME.station);
    for (const edge of [x, x + width])
      pen.vertical(edge, trace.y, trace.height, `${THEME.station}66`);
  }
  if (contains(scene.range, frequencyHz)) {
    pen.vertical(scales.x(frequencyHz), trace.y, trace.height + 8, THEME.station);
  }
}
