// What a drag does, by where it starts.
import { clamp, rangeBetween, spanOf } from "../base/numbers.js";
import { attempt, notify } from "../model/app.js";
import { adjustLevels } from "../model/levels.js";
import { visibleRange } from "../model/state.js";
import { scrollToTime, showPeriod } from "../model/time_navigation.js";
import { setZoom } from "../model/view.js";
import { armedTool, toolsOf } from "./toolbar.js";

/** @import { App } from "../model/app.js" */
/** @import { Area } from "../model/state.js" */
/** @import { Point } from "../plot/layout.js" */
/** @import { Drawing } from "../plot/plot.js" */

/**
 * @typedef {object} Drag
 * @property {string} cursor the pointer's shape that says what it does
 * @property {(points: Point[], drawing: Drawing) => void} move
 * @property {() => void} [grab]
 * @property {() => void} [drop]
 */

const LEVEL_AXIS_WIDTH = 40;
const TIME_AXIS_WIDTH = 56;
/** Fingers this far apart along an axis zoom it. */
const PINCH_SPREAD = 36;
/** A drag along one axis leaves the other alone until it has moved this far along it. */
const AXIS_LOCK_PIXELS = 60;

/** @param {PointerEvent} event */
export const hitRadius = (event) => (event.pointerType === "mouse" ? 6 : 16);

/** @param {Drawing} drawing @param {Point} point */
export function axisAt({ layout }, { x, y }) {
  if (y < layout.axis.y) return x < (layout.gutter || LEVEL_AXIS_WIDTH) ? "level" : null;
  return y > layout.waterfall.y && x < (layout.gutter || TIME_AXIS_WIDTH) ? "time" : null;
}

/** @param {Drawing} drawing @param {Point} point */
export function hzAt({ scales, layout }, { x }) {
  return scales.hz(clamp(x, layout.gutter, layout.width));
}

/** 0 at the top of the waterfall, 1 at its bottom. @param {Drawing} drawing @param {number} y */
export function depthAt({ layout: { waterfall } }, y) {
  return (y - waterfall.y) / waterfall.height;
}

/** One pointer pans and two also zoom: what lies between them stays between them. On the
 * waterfall, that goes for time too.
 * @param {App} app @param {Drawing} drawing @param {Point[]} from
 * @returns {Drag} */
export function panDrag(app, drawing, from) {
  const { scales, scene } = drawing;
  const range = visibleRange(app.store.state) ?? scene.range;
  const middle = (/** @type {Point[]} */ [a, b = a]) => ({
    x: (a.x + b.x) / 2,
    y: (a.y + b.y) / 2,
  });
  const spread = (/** @type {Point[]} */ [a, b = a]) => ({
    x: Math.abs(a.x - b.x),
    y: Math.abs(a.y - b.y),
  });
  const [start, apart] = [middle(from), spread(from)];
  const anchorHz = range.startHz + scales.fraction(start.x) * spanOf(range);
  const onWaterfall = depthAt(drawing, start.y) > 0;
  const zooms = {
    x: from.length > 1 && (!onWaterfall || apart.x > apart.y / 2),
    y: onWaterfall && apart.y > Math.max(apart.x / 2, PINCH_SPREAD),
  };
  const moves = { ...zooms };
  return {
    cursor: "crosshair",
    move(to) {
      const [at, now] = [middle(to), spread(to)];
      const [across, down] = [Math.abs(at.x - start.x), Math.abs(at.y - start.y)];
      const first = !moves.x && !moves.y;
      moves.x ||= !onWaterfall || across > AXIS_LOCK_PIXELS || (first && across >= down);
      moves.y ||= onWaterfall && (down > AXIS_LOCK_PIXELS || (first && down > across));
      const factor = (/** @type {"x" | "y"} */ axis) =>
        Math.max(apart[axis], PINCH_SPREAD) / Math.max(now[axis], PINCH_SPREAD);
      if (moves.x)
        setZoom(app, anchorHz, scales.fraction(at.x), spanOf(range) * (zooms.x ? factor("x") : 1));
      const lineS = zooms.y ? scene.period.lineS * factor("y") : undefined;
      if (moves.y) scrollToTime(app, scales.time(start.y), depthAt(drawing, at.y), lineS);
    },
  };
}

/** Its first corner moves with the waterfall. @param {App} app @param {Drawing} drawing
 * @param {Point} from @param {(area: Area) => unknown} use @returns {Drag} */
export function selectionDrag(app, drawing, from, use) {
  const timeAt = (/** @type {Drawing} */ { scales, layout }, /** @type {Point} */ { y }) =>
    scales.time(clamp(y, layout.waterfall.y, layout.height));
  return {
    cursor: "cell",
    move([to], now) {
      const times = [timeAt(drawing, from), timeAt(now, to)];
      const band = rangeBetween(hzAt(drawing, from), hzAt(drawing, to));
      app.store.set({ selection: { ...band, from: Math.min(...times), to: Math.max(...times) } });
    },
    drop() {
      const { selection: box } = app.store.state;
      if (box && box.from < box.to && spanOf(box) > 0) attempt(app, () => use(box));
      else notify(app, "Drag from corner to corner on the waterfall.");
    },
  };
}

/** The armed tool's, or else the one that a modifier key selects.
 * @param {App} app @param {Drawing} drawing @param {Point} from @param {PointerEvent} event */
function toolDrag(app, drawing, from, event) {
  const tool =
    armedTool(app) ?? Object.values(toolsOf(app)).find(({ modifier }) => modifier?.(event));
  if (tool) return tool.drag(app, drawing, from);
  if (!event.altKey) return null;
  return selectionDrag(app, drawing, from, ({ startHz, stopHz, ...period }) => {
    showPeriod(app, period.from, period.to);
    app.store.set({ zoom: { startHz, stopHz } });
  });
}

/** For the keyboard: drags the armed tool across the whole waterfall.
 * @param {App} app @param {Drawing | null} drawing */
export function applyToolToScreen(app, drawing) {
  const tool = armedTool(app);
  if (!tool || !drawing) throw new Error("First choose a tool, such as Band.");
  const { x, y, width, height } = drawing.layout.waterfall;
  const drag = tool.drag(app, drawing, { x, y });
  drag.move([{ x: x + width, y: y + height }], drawing);
  drag.drop?.();
  app.store.set({ tool: null, selection: null });
}

/** Nothing changes until the drag is moved, so this also serves to choose the pointer's shape.
 * @param {App} app @param {Drawing} drawing @param {Point} from @param {PointerEvent} event
 * @returns {Drag} */
export function dragAt(app, drawing, from, event) {
  const { scales, scene, layout } = drawing;
  const byTool = toolDrag(app, drawing, from, event);
  if (byTool) return byTool;
  if (axisAt(drawing, from) === "level") {
    const shifted = (/** @type {Point} */ to) =>
      adjustLevels(scene.levels, { shiftDb: (to.y - from.y) * scales.pixelDb });
    return { cursor: "ns-resize", move: ([to]) => app.store.set({ manualLevels: shifted(to) }) };
  }
  const pan = panDrag(app, drawing, [from]);
  if (from.y >= layout.waterfall.y)
    return axisAt(drawing, from) ? { ...pan, cursor: "ns-resize" } : pan;
  const offers = app.features.map((feature) =>
    feature.dragOnTrace?.(app, drawing, from, hitRadius(event)),
  );
  return offers.findLast(Boolean) ?? pan;
}
