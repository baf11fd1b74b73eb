import { formatDay, formatFrequency, formatTime } from "../base/format.js";
import { levelAt, spectrumOn } from "../base/spectrum.js";
import { comparableRows, mergeRows } from "../model/history_traces.js";
import { formatLevel } from "../model/readings.js";
import { historyRowsIn, rowsIn } from "../model/timeline.js";
import { toPlotUnit } from "../model/units.js";
import { byId, setText } from "./dom.js";
import { pointOf } from "./gestures.js";

/** @import { App } from "../model/app.js" */
/** @import { Row } from "../model/rows.js" */
/** @import { Point } from "../plot/layout.js" */
/** @import { Drawing, Plot } from "../plot/plot.js" */

/** The lines beside the pointer.
 * @typedef {{frequency?: string, level?: string, event?: string, time?: string}} Readout */

/** The read-out flips to the other side of the pointer this near an edge. */
const FLIP_DISTANCE = { x: 230, y: 110 };

/** @param {Drawing} drawing @param {number} time @param {number} stepS */
export function timeText({ scene: { state } }, time, stepS) {
  const text = formatTime(time, state.clock, stepS < 1 ? 2 : 0);
  return state.until === null && stepS < 1 ? text : `${formatDay(time, state.clock)} ${text}`;
}

/** @param {Drawing} drawing @param {Point} point */
function readWaterfall(drawing, point) {
  const { scene, scales, layout } = drawing;
  const { state, signal, period } = scene;
  const index = Math.floor(((point.y - layout.waterfall.y) * layout.ratio) / layout.linePixels);
  const line = scene.lines[index];
  if (!line || line.isGap) return { time: line ? "Gap" : "" };
  const [hz, widthHz] = [scales.hz(point.x), 2 * scales.pixelHz];
  /** Only the bins under the pointer are merged. @param {Row[]} rows */
  function levelIn(rows) {
    const cells = rows.map(({ data, ...row }) => {
      const levels = data[state.waterfall];
      const level = levels ? levelAt(spectrumOn(data, levels), hz, widthHz) : NaN;
      const grid = {
        startHz: hz,
        binHz: widthHz,
        bins: 1,
        noiseBandwidthHz: data.noiseBandwidthHz,
        acquisition: data.acquisition,
      };
      return { ...row, data: { ...grid, [state.waterfall]: Float32Array.of(level) } };
    });
    const merged = mergeRows(comparableRows(cells, state), state.waterfall);
    return merged ? toPlotUnit(merged, state.waterfall, state).levels[0] : NaN;
  }
  const rows = rowsIn(signal, line);
  const own = levelIn(rows);
  const level = Number.isNaN(own) ? levelIn(historyRowsIn(signal, line)) : own;

  return {
    level: Number.isNaN(level) ? "" : formatLevel(level, scene),
    time: timeText(
      drawing,
      rows[0]?.time ?? scales.time(point.y),
      rows[0]?.durationS ?? period.lineS,
    ),
  };
}

/** Over the waterfall it reads that line; elsewhere, the first trace.
 * @param {Drawing} drawing @param {Point} point @returns {Readout} */
function readAt(drawing, point) {
  const { scene, scales, layout } = drawing;
  if (point.x > layout.width) return {};
  const hz = scales.hz(point.x);
  const frequency = formatFrequency(hz, scales.pixelHz / layout.ratio);
  if (point.y >= layout.waterfall.y) return { frequency, ...readWaterfall(drawing, point) };
  const level = scene.traces[0] ? levelAt(scene.traces[0], hz, 2 * scales.pixelHz) : NaN;
  return { frequency, level: Number.isNaN(level) ? "" : formatLevel(level, scene) };
}

/** The line and read-out that follow a mouse or pen. A finger uses a marker instead.
 * @param {App} app @param {Plot} plot */
export function bindCursor({ features }, plot) {
  const { element } = plot;
  const cursor = byId("cursor");
  const readout = byId("cursor-readout");
  /** @type {Point | null} */
  let point = null;

  function update() {
    const { drawing } = plot;
    const shown =
      drawing && point && point.x >= drawing.layout.gutter && point.x <= drawing.layout.fullWidth;
    if (cursor.hidden === Boolean(shown)) cursor.hidden = !shown;
    if (!shown || !point) return;
    const { fullWidth: width, height } = drawing.layout;
    const x = point.x > width - FLIP_DISTANCE.x ? "calc(-100% - 12px)" : "12px";
    const y =
      point.y > height - FLIP_DISTANCE.y ? `calc(${point.y - 12}px - 100%)` : `${point.y + 14}px`;
    cursor.style.transform = `translateX(${point.x}px)`;
    readout.style.transform = `translate(${x}, ${y})`;
    const texts = readAt(drawing, point);
    for (const feature of features) Object.assign(texts, feature.readout?.(drawing, point));
    for (const name of /** @type {const} */ (["frequency", "level", "time", "event"]))
      setText(`cursor-${name}`, texts[name] ?? "");
  }

  element.addEventListener("pointermove", (event) => {
    point = event.pointerType === "touch" ? null : pointOf(event, element);
    update();
  });
  element.addEventListener("pointerleave", () => {
    point = null;
    update();
  });
  plot.afterDraw.push(update);
}
