// Wheel, drag, pinch and tap on the plot.
import { clamp } from "../base/numbers.js";
import { attempt } from "../model/app.js";
import { adjustLevels } from "../model/levels.js";
import { zoomTime } from "../model/time_navigation.js";
import { panBy, zoomBy } from "../model/view.js";
import { axisAt, depthAt, dragAt, hitRadius, panDrag } from "./drags.js";

/** @import { App } from "../model/app.js" */
/** @import { Point } from "../plot/layout.js" */
/** @import { Drawing, Plot } from "../plot/plot.js" */
/** @import { Drag } from "./drags.js" */

const TAP_SLOP = 5;
const WHEEL_PIXELS_TO_DOUBLE = 240;
/** From a second to a month is 21 doublings. */
const TIME_WHEEL_GAIN = 2;
/** Pixels for each unit of WheelEvent.deltaMode. */
const WHEEL_UNITS = [1, 32, 400];

/** @param {MouseEvent} event @param {HTMLElement} element @returns {Point} */
export function pointOf(event, element) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** @param {App} app @param {Drawing} drawing @param {Point} point @param {WheelEvent} event */
function turnWheel(app, drawing, point, event) {
  const { scales, scene, layout } = drawing;
  const [across, down] = [event.deltaX, event.deltaY].map((d) => d * WHEEL_UNITS[event.deltaMode]);
  // A touchpad's pinch comes as small steps of the wheel with Ctrl held.
  const factor = 2 ** clamp((down * (event.ctrlKey ? 4 : 1)) / WHEEL_PIXELS_TO_DOUBLE, -1, 1);
  const axis = axisAt(drawing, point);
  if (axis === "time" || event.altKey) {
    const staysLive = app.store.state.until === null && factor > 1;
    zoomTime(
      app,
      factor ** TIME_WHEEL_GAIN,
      staysLive ? 0 : clamp(depthAt(drawing, point.y), 0, 1),
    );
  } else if (axis === "level") {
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

/** @param {App} app @param {Drawing} drawing @param {Point} point @param {number} radius */
function tapAt(app, drawing, point, radius) {
  const { scales } = drawing;
  const fraction = scales.fraction(point.x);
  if (axisAt(drawing, point) === "level" || fraction < 0 || fraction > 1) return;
  const [hz, radiusHz] = [scales.hz(point.x), radius * scales.pixelHz];
  const time = depthAt(drawing, point.y) >= 0 ? scales.time(point.y) : null;
  attempt(app, () =>
    app.features.findLast((feature) => feature.tap?.(app, hz, radiusHz, time, drawing)),
  );
}

/** @param {App} app @param {Drawing} drawing @param {Point} point */
function doubleClickAt(app, drawing, point) {
  const axis = axisAt(drawing, point);
  if (axis === "level") app.store.set({ manualLevels: null });
  else if (axis === "time") app.store.set({ lineS: null });
  else for (const feature of app.features) attempt(app, () => feature.doubleClick?.(app));
}

/** @param {App} app @param {Plot} plot */
export function bindGestures(app, plot) {
  const { element } = plot;
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {Drag | null} */
  let drag = null;
  /** Where the pointer went down, while this may still be a tap. @type {Point | null} */
  let tap = null;

  element.addEventListener("pointerdown", (event) => {
    const { drawing } = plot;
    if (!drawing || event.button !== 0) return;
    const point = pointOf(event, element);
    plot.holdsLayout = true;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    tap = pointers.size === 1 ? point : null;
    drag = tap ? dragAt(app, drawing, point, event) : panDrag(app, drawing, [...pointers.values()]);
    drag.grab?.();
  });

  element.addEventListener("pointermove", (event) => {
    const [point, { drawing }] = [pointOf(event, element), plot];
    if (!drawing) return;
    if (pointers.has(event.pointerId)) {
      pointers.set(event.pointerId, point);
      if (tap && Math.hypot(point.x - tap.x, point.y - tap.y) > TAP_SLOP) tap = null;
      if (!tap) drag?.move([...pointers.values()], drawing);
    } else {
      element.style.cursor = dragAt(app, drawing, point, event).cursor;
    }
  });

  /** @param {PointerEvent} event */
  function release(event) {
    if (!pointers.delete(event.pointerId)) return;
    // The next finger starts from the view as it is now, which may not have been drawn yet.
    const drawing = pointers.size > 0 ? plot.drawNow() : plot.drawing;
    if (event.type === "pointerup" && tap && drawing) tapAt(app, drawing, tap, hitRadius(event));
    if (event.type === "pointerup" && !tap) drag?.drop?.();
    if (!tap) app.store.set({ tool: null, selection: null });
    tap = null;
    plot.holdsLayout = pointers.size > 0;
    if (!plot.holdsLayout) plot.drawNow();
    drag = drawing && pointers.size > 0 ? panDrag(app, drawing, [...pointers.values()]) : null;
  }
  element.addEventListener("pointerup", release);
  element.addEventListener("pointercancel", release);

  element.addEventListener("dblclick", (event) => {
    if (plot.drawing) doubleClickAt(app, plot.drawing, pointOf(event, element));
  });

  /** @param {WheelEvent} event */
  function onWheel(event) {
    event.preventDefault();
    if (plot.drawing) turnWheel(app, plot.drawing, pointOf(event, element), event);
  }
  element.addEventListener("wheel", onWheel, { passive: false });
}
