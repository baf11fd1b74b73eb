import { contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";

/** @import { Drawing } from "../../plot/plot.js" */

/** The passband being listened to, with a grip on the frequency axis. @param {Drawing} drawing */
export function drawPassband({ canvas, layout: { trace, axis }, scales, scene }) {
  const { vfo } = scene.state;
  if (!vfo) return;
  const { frequencyHz, lowHz, highHz } = vfo;
  const passband = scales.across({ startHz: frequencyHz + lowHz, stopHz: frequencyHz + highHz });
  if (passband.width > 0) {
    const { x, width } = passband;
    canvas.fill({ ...trace, x, width }, THEME.passbandFill);
    canvas.fill({ x, width: Math.max(width, 2), y: axis.y, height: 4 }, THEME.passband);
    for (const edge of [x, x + width])
      canvas.vertical(edge, trace.y, trace.height, `${THEME.passband}66`);
  }
  if (contains(scene.range, frequencyHz)) {
    canvas.vertical(scales.x(frequencyHz), trace.y, trace.height + 8, THEME.passband);
  }
}
