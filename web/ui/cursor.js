import { formatFrequency, formatTime } from "../base/format.js";
import { formatLevel } from "../state/readings.js";
import { levelAt, spectrumOn } from "../state/spectrum.js";
import { toPlotUnit } from "../state/units.js";
import { byId, setText } from "./dom.js";
import { pointOf } from "./gestures.js";

/** @import { Display, Drawing } from "../render/display.js" */
/** @import { Point } from "./gestures.js" */

/** The read-out flips to the other side of the pointer this near an edge. */
const ROOM = { x: 190, y: 80 };

/** Over the waterfall it reads that row; elsewhere, the first trace.
 * @param {Drawing} drawing @param {Point} point */
function readAt({ scene, scales, layout, rows }, { x, y }) {
  const { state } = scene;
  const hz = scales.hz(x);
  const line = ((y - layout.waterfall.y) * layout.ratio) / layout.linePixels;
  const row = rows.find((at) => line >= at.line && line < at.line + at.row.lines)?.row;
  const past = row?.data && spectrumOn(row.data, row.data[state.waterfall]);
  const spectrum = line < 0 ? scene.traces[0] : past && toPlotUnit(past, state.waterfall, state);
  const level = spectrum ? levelAt(spectrum, hz, 2 * scales.pixelHz) : NaN;
  return {
    frequency: formatFrequency(hz, scales.pixelHz / layout.ratio),
    level: Number.isNaN(level) ? "" : formatLevel(level, scene),
    time: row ? (row.data ? formatTime(row.time, state.clock, 2) : "Gap") : "",
  };
}

/** The line and read-out that follow a mouse or pen. A finger uses a marker instead.
 * @param {Display} display @param {HTMLElement} plot */
export function followCursor(display, plot) {
  const cursor = byId("cursor");
  const readout = byId("cursor-readout");
  /** @type {Point | null} */
  let point = null;

  function update() {
    const { drawing } = display;
    const shown =
      drawing && point && point.x >= drawing.layout.gutter && point.x <= drawing.layout.width;
    if (cursor.hidden === Boolean(shown)) cursor.hidden = !shown;
    if (!shown || !point) return;
    const { width, height } = drawing.layout;
    const x = point.x > width - ROOM.x ? "calc(-100% - 12px)" : "12px";
    const y = point.y > height - ROOM.y ? `calc(${point.y - 12}px - 100%)` : `${point.y + 14}px`;
    cursor.style.transform = `translateX(${point.x}px)`;
    readout.style.transform = `translate(${x}, ${y})`;
    for (const [name, text] of Object.entries(readAt(drawing, point)))
      setText(`cursor-${name}`, text);
  }

  plot.addEventListener("pointermove", (event) => {
    point = event.pointerType === "touch" ? null : pointOf(event, plot);
    update();
  });
  plot.addEventListener("pointerleave", () => {
    point = null;
    update();
  });
  display.afterDraw.push(update);
}
