import { contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";
import { hzAt } from "../../ui/drags.js";
import { changeVfo } from "./vfo.js";

/** @import { App } from "../../model/app.js" */
/** @import { Point } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Drag } from "../../ui/drags.js" */

/** The passband being listened to, with a drag handle on the frequency axis.
 * @param {Drawing} drawing */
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

/** Moves the VFO or one edge of its passband. A narrow passband can only be moved.
 * @param {App} app @param {Drawing} drawing @param {Point} from
 * @param {number} radius @returns {Drag | null} */
export function passbandDrag(app, drawing, from, radius) {
  const { vfo } = app.store.state;
  if (!vfo) return null;
  const { frequencyHz, mode, lowHz, highHz } = vfo;
  const [left, right] = [lowHz, highHz].map((hz) => drawing.scales.x(frequencyHz + hz));
  if (from.x < left - radius || from.x > right + radius) return null;
  const shiftHz = (/** @type {Point} */ to) => hzAt(drawing, to) - hzAt(drawing, from);
  const inset = Math.min(radius, (right - left) / 4);
  if (right - left < radius || (from.x > left + inset && from.x < right - inset)) {
    return {
      cursor: "grab",
      move: ([to]) => changeVfo(app, { frequencyHz: frequencyHz + shiftHz(to) }),
    };
  }
  const isLow = from.x < (left + right) / 2;
  return {
    cursor: "col-resize",
    move([to]) {
      const edgeHz = (isLow ? lowHz : highHz) + shiftHz(to);
      const halfHz = Math.abs(edgeHz);
      if (mode.endsWith("fm")) changeVfo(app, { lowHz: -halfHz, highHz: halfHz });
      else changeVfo(app, isLow ? { lowHz: edgeHz, highHz } : { lowHz, highHz: edgeHz });
    },
  };
}
