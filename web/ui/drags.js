// What a drag does, by where it starts.
import { clamp, rangeBetween, spanOf } from "../base/numbers.js";
import { changeVfo } from "../features/audio/vfo.js";
import { maskDrawer, setThreshold } from "../features/events/rules.js";
import { saveIq } from "../features/export/index.js";
import { placeMarker } from "../features/measure/markers.js";
import { attempt, notify } from "../model/app.js";
import { adjustLevels } from "../model/levels.js";
import { activeReference } from "../model/reference.js";
import { visibleRange } from "../model/state.js";
import { scrollToTime, showPeriod } from "../model/time_navigation.js";
import { setZoom } from "../model/view.js";

/** @import { App } from "../model/app.js" */
/** @import { Area } from "../model/state.js" */
/** @import { Drawing } from "../plot/plot.js" */

/** @typedef {{x: number, y: number}} Point */
/**
 * @typedef {object} Drag
 * @property {string} cursor the pointer's shape that says what it does
 * @property {(points: Point[], drawing: Drawing) => void} move
 * @property {() => void} [drop]
 * @property {number} [marker] the one that it holds
 */

const LEVEL_AXIS_WIDTH = 40;
const TIME_AXIS_WIDTH = 56;
/** Fingers this far apart along an axis zoom it. */
const PINCH_SPREAD = 36;
/** A drag along one axis leaves the other alone until it has strayed this far. */
const AXIS_LOCK_PIXELS = 60;

/** @param {PointerEvent} event */
export const hitRadius = (event) => (event.pointerType === "mouse" ? 6 : 16);

/** @param {Drawing} drawing @param {Point} point */
export function axisAt({ layout }, { x, y }) {
  if (y < layout.axis.y) return x < (layout.gutter || LEVEL_AXIS_WIDTH) ? "level" : null;
  return y > layout.waterfall.y && x < (layout.gutter || TIME_AXIS_WIDTH) ? "time" : null;
}

/** @param {Drawing} drawing @param {Point} point */
function hzAt({ scales, layout }, { x }) {
  return scales.hz(clamp(x, layout.gutter, layout.width));
}

/** 0 at the top of the waterfall, 1 at its bottom. @param {Drawing} drawing @param {number} y */
export function depthAt({ layout: { waterfall } }, y) {
  return (y - waterfall.y) / waterfall.height;
}

/** One pointer pans and two also zoom: what lies between them stays between them. On the
 * waterfall, that goes for time too. @param {App} app @param {Drawing} drawing @param {Point[]} from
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
function selectionDrag(app, drawing, from, use) {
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

/** @param {App} app @param {Drawing} drawing @param {Point} from @returns {Drag} */
function ruleDrag(app, drawing, from) {
  const { scales, scene, layout } = drawing;
  const offsetDb = scene.unit.offsetDb(scene.signal.frame?.noiseBandwidthHz ?? 0);
  const dbfsAt = (/** @type {Point} */ { y }) =>
    scales.level(clamp(y, layout.trace.y, layout.axis.y)) - offsetDb;
  const hasLevel = from.y < layout.axis.y && !activeReference(scene.state);
  if (app.store.state.tool === "mask" && hasLevel) {
    const addPoint = maskDrawer(app, scene.range);
    const pass = (/** @type {Point} */ point) =>
      addPoint({ hz: hzAt(drawing, point), dbfs: dbfsAt(point) });
    const waiting = [from];
    return { cursor: "cell", move: ([to]) => [...waiting.splice(0), to].forEach(pass) };
  }
  return {
    cursor: "cell",
    move([to]) {
      const band = rangeBetween(hzAt(drawing, from), hzAt(drawing, to));
      if (spanOf(band) > 0) setThreshold(app, band, hasLevel ? dbfsAt(to) : undefined);
    },
  };
}

/** An edge of the passband is taken from outside it, unless it is wide, so that a narrow one can
 * still be moved. @param {App} app @param {Drawing} drawing @param {Point} from
 * @param {number} reach @returns {Drag | null} */
function passbandDrag(app, drawing, from, reach) {
  const { vfo } = app.store.state;
  if (!vfo) return null;
  const { frequencyHz, mode, lowHz, highHz } = vfo;
  const [left, right] = [lowHz, highHz].map((hz) => drawing.scales.x(frequencyHz + hz));
  if (from.x < left - reach || from.x > right + reach) return null;
  const shiftHz = (/** @type {Point} */ to) => hzAt(drawing, to) - hzAt(drawing, from);
  const inset = Math.min(reach, (right - left) / 4);
  if (right - left < reach || (from.x > left + inset && from.x < right - inset)) {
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

/** @param {App} app @param {Drawing} drawing @param {number} fixedHz @returns {Drag} */
function channelDrag({ store }, drawing, fixedHz) {
  return {
    cursor: "col-resize",
    move([to]) {
      if (hzAt(drawing, to) !== fixedHz)
        store.set({ channel: rangeBetween(fixedHz, hzAt(drawing, to)) });
    },
  };
}

/** Those that a tool or a key asks for. Nothing changes until one is moved.
 * @param {App} app @param {Drawing} drawing @param {Point} from @param {PointerEvent} event */
function toolDrag(app, drawing, from, event) {
  const { tool } = app.store.state;
  if (tool === "channel" || event.shiftKey) return channelDrag(app, drawing, hzAt(drawing, from));
  if (tool === "rule" || tool === "mask") return ruleDrag(app, drawing, from);
  if (tool === "iq" || event.ctrlKey || event.metaKey)
    return selectionDrag(app, drawing, from, (area) => saveIq(app, area));
  if (!event.altKey) return null;
  return selectionDrag(app, drawing, from, ({ startHz, stopHz, ...period }) => {
    showPeriod(app, period.from, period.to);
    app.store.set({ zoom: { startHz, stopHz } });
  });
}

/** @param {App} app @param {Drawing} drawing @param {Point} from @param {PointerEvent} event
 * @returns {Drag} */
export function dragAt(app, drawing, from, event) {
  const { scales, scene, layout } = drawing;
  const { markers, channel } = app.store.state;
  const chosen = toolDrag(app, drawing, from, event);
  if (chosen) return chosen;
  if (axisAt(drawing, from) === "level") {
    const shifted = (/** @type {Point} */ to) =>
      adjustLevels(scene.levels, { shiftDb: (to.y - from.y) * scales.pixelDb });
    return { cursor: "ns-resize", move: ([to]) => app.store.set({ manualLevels: shifted(to) }) };
  }
  const pan = panDrag(app, drawing, [from]);
  if (from.y >= layout.waterfall.y)
    return axisAt(drawing, from) ? { ...pan, cursor: "ns-resize" } : pan;

  const vfo = passbandDrag(app, drawing, from, hitRadius(event));
  if (vfo) return vfo;
  const near = (/** @type {number} */ hz) => Math.abs(scales.x(hz) - from.x) <= hitRadius(event);
  const marker = markers.findIndex(near);
  if (marker >= 0)
    return { cursor: "ew-resize", marker, move: ([to]) => placeMarker(app, hzAt(drawing, to)) };
  if (channel && near(channel.startHz)) return channelDrag(app, drawing, channel.stopHz);
  if (channel && near(channel.stopHz)) return channelDrag(app, drawing, channel.startHz);
  return pan;
}
