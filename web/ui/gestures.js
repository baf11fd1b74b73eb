// Wheel, drag, pinch and tap on the plot.
import { placeMarker } from "../actions/markers.js";
import { placeView, panBy, zoomBy } from "../actions/view.js";
import { clamp, rangeBetween, spanOf } from "../base/numbers.js";
import { adjustLevels } from "../state/levels.js";
import { visibleRange } from "../state/state.js";

/** @import { App } from "../actions/app.js" */
/** @import { Display, Drawing } from "../render/display.js" */

/** @typedef {{x: number, y: number}} Point */
/** What happens as the pointers move. @typedef {(points: Point[]) => void} Drag */

const TAP_SLOP = 5;
const LEVEL_AXIS_WIDTH = 40;
const WHEEL_PIXELS_TO_DOUBLE = 240;
/** Pixels for each unit of WheelEvent.deltaMode. */
const WHEEL_UNITS = [1, 32, 400];

/** @param {MouseEvent} event @param {HTMLElement} plot @returns {Point} */
export function pointOf(event, plot) {
  const { left, top } = plot.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {PointerEvent} event */
const reachOf = (event) => (event.pointerType === "mouse" ? 6 : 16);

/** @param {Drawing} drawing @param {Point} point */
function isOnLevelAxis({ layout }, { x, y }) {
  return x < (layout.gutter || LEVEL_AXIS_WIDTH) && y < layout.axis.y;
}

/** What a drag from this point would do, and the pointer's shape that says so.
 * @param {App} app @param {Drawing} drawing @param {Point} from @param {PointerEvent} event
 * @returns {{cursor: string, drag: Drag, marker?: number}} */
function handleAt(app, drawing, from, event) {
  const { store } = app;
  const { scales, scene, layout } = drawing;
  const { markers, channel, tool } = store.state;
  const hzAt = (/** @type {Point} */ { x }) => scales.hz(clamp(x, layout.gutter, layout.width));
  const near = (/** @type {number} */ hz) =>
    from.y < layout.waterfall.y && Math.abs(scales.x(hz) - from.x) <= reachOf(event);
  /** @param {number} fixedHz @returns {Drag} */
  const stretchChannel =
    (fixedHz) =>
    ([to]) => {
      if (hzAt(to) !== fixedHz) store.set({ channel: rangeBetween(fixedHz, hzAt(to)) });
    };

  if (tool === "channel" || event.shiftKey)
    return { cursor: "col-resize", drag: stretchChannel(hzAt(from)) };
  if (isOnLevelAxis(drawing, from)) {
    const shifted = (/** @type {Point} */ to) =>
      adjustLevels(scene.levels, { shiftDb: (to.y - from.y) * scales.pixelDb });
    return { cursor: "ns-resize", drag: ([to]) => store.set({ manualLevels: shifted(to) }) };
  }
  const marker = markers.findIndex(near);
  if (marker >= 0)
    return { cursor: "ew-resize", marker, drag: ([to]) => placeMarker(app, hzAt(to)) };
  if (channel && (near(channel.startHz) || near(channel.stopHz))) {
    const fixedHz = near(channel.startHz) ? channel.stopHz : channel.startHz;
    return { cursor: "col-resize", drag: stretchChannel(fixedHz) };
  }
  return { cursor: "crosshair", drag: slide(app, drawing, [from]) };
}

/** One pointer pans and two also zoom: the frequency between them stays between them.
 * @param {App} app @param {Drawing} drawing @param {Point[]} from @returns {Drag} */
function slide(app, { scales, scene }, from) {
  const range = visibleRange(app.store.state) ?? scene.range;
  const middle = (/** @type {Point[]} */ [a, b = a]) => scales.fraction((a.x + b.x) / 2);
  const spread = (/** @type {Point[]} */ [a, b = a]) =>
    Math.max(Math.hypot(a.x - b.x, a.y - b.y), 1);
  const anchorHz = range.startHz + middle(from) * spanOf(range);
  return (to) => placeView(app, anchorHz, middle(to), (spanOf(range) * spread(from)) / spread(to));
}

/** @param {App} app @param {Drawing} drawing @param {Point} point @param {WheelEvent} event */
function turnWheel(app, drawing, point, event) {
  const { scales, scene, layout } = drawing;
  const [across, down] = [event.deltaX, event.deltaY].map((d) => d * WHEEL_UNITS[event.deltaMode]);
  // A touchpad's pinch comes as small steps of the wheel with Ctrl held.
  const factor = 2 ** clamp((down * (event.ctrlKey ? 4 : 1)) / WHEEL_PIXELS_TO_DOUBLE, -1, 1);
  if (isOnLevelAxis(drawing, point)) {
    const levels = app.store.state.manualLevels ?? scene.levels;
    app.store.set({
      manualLevels: adjustLevels(levels, { anchor: scales.level(point.y), factor }),
    });
  } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
    panBy(app, (across || down) / layout.trace.width);
  } else {
    zoomBy(app, factor, clamp(scales.fraction(point.x), 0, 1));
  }
}

/** @param {App} app @param {Display} display @param {HTMLElement} plot */
export function listenForGestures(app, display, plot) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {Drag | null} */
  let drag = null;
  /** Where the pointer went down, while this may still be a tap. @type {Point | null} */
  let tap = null;

  plot.addEventListener("pointerdown", (event) => {
    const { drawing } = display;
    if (!drawing || event.button !== 0) return;
    const point = pointOf(event, plot);
    plot.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    tap = pointers.size === 1 ? point : null;
    const handle = tap && handleAt(app, drawing, point, event);
    drag = handle?.drag ?? slide(app, drawing, [...pointers.values()]);
    if (handle?.marker !== undefined) app.store.set({ activeMarker: handle.marker });
  });

  plot.addEventListener("pointermove", (event) => {
    const point = pointOf(event, plot);
    if (pointers.has(event.pointerId)) {
      pointers.set(event.pointerId, point);
      if (tap && Math.hypot(point.x - tap.x, point.y - tap.y) > TAP_SLOP) tap = null;
      if (!tap) drag?.([...pointers.values()]);
    } else if (display.drawing) {
      plot.style.cursor = handleAt(app, display.drawing, point, event).cursor;
    }
  });

  /** @param {PointerEvent} event */
  function release(event) {
    const { drawing } = display;
    if (!pointers.delete(event.pointerId) || !drawing) return;
    if (!tap) app.store.set({ tool: "pan" });
    if (tap && event.type === "pointerup" && !isOnLevelAxis(drawing, tap)) {
      const { scales } = drawing;
      if (scales.fraction(tap.x) >= 0)
        placeMarker(app, scales.hz(tap.x), reachOf(event) * scales.pixelHz);
    }
    tap = null;
    drag = pointers.size > 0 ? slide(app, drawing, [...pointers.values()]) : null;
  }
  plot.addEventListener("pointerup", release);
  plot.addEventListener("pointercancel", release);

  plot.addEventListener("dblclick", (event) => {
    const onAxis = display.drawing && isOnLevelAxis(display.drawing, pointOf(event, plot));
    if (onAxis) app.store.set({ manualLevels: null });
  });

  /** @param {WheelEvent} event */
  function onWheel(event) {
    event.preventDefault();
    if (display.drawing) turnWheel(app, display.drawing, pointOf(event, plot), event);
  }
  plot.addEventListener("wheel", onWheel, { passive: false });
}
