// Where things are, in CSS pixels from the plot's corner. Edges lie on whole device pixels.
import { overlaps, rangeOf, spanOf } from "../base/numbers.js";
import { bandOf } from "../model/state.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Scene } from "../model/scene.js" */
/** @import { Area, State } from "../model/state.js" */

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {ReturnType<typeof layOut>} Layout */

const GUTTER = 68;
const AXIS_HEIGHT = 26;
const ALLOCATIONS_HEIGHT = 18;
const MIN_TRACE_BOTTOM = 130;
/** A narrower plot has no gutter: its labels lie over the signal. */
const MIN_GUTTER_PLOT_WIDTH = 640;

/** @param {State} state */
function showsAllocations(state) {
  const band = bandOf(state);
  const plan = state.labels ? state.allocations : [];
  return plan.some((entry) => band && overlaps(rangeOf(entry), band));
}

/** @param {{width: number, height: number, ratio: number}} size @param {State} state
 * @param {number} sideWidth kept free at the right */
export function layOut(size, state, sideWidth) {
  const { ratio } = size;
  const snap = (/** @type {number} */ length) => Math.round(length * ratio) / ratio;
  const [width, height] = [snap(size.width - sideWidth), snap(size.height)];
  const x = size.width >= MIN_GUTTER_PLOT_WIDTH ? snap(GUTTER) : 0;
  const traceTop = showsAllocations(state) ? snap(ALLOCATIONS_HEIGHT) : 0;
  const shared = height - AXIS_HEIGHT;
  const traceBottom = Math.max(shared * state.traceShare, Math.min(shared / 2, MIN_TRACE_BOTTOM));
  const axisTop = snap(Math.max(traceBottom, traceTop + 1));
  const linePixels = Math.max(Math.round(ratio), 1);
  const axisBottom = axisTop + snap(AXIS_HEIGHT);
  /** @param {number} top @param {number} bottom @returns {Box} */
  const strip = (top, bottom) => ({
    x,
    y: top,
    width: width - x,
    height: Math.max(bottom - top, 1),
  });
  return {
    /** To the right edge of the trace and the waterfall. */
    width,
    fullWidth: snap(size.width),
    height,
    ratio,
    gutter: x,
    /** Device pixels for each line of the waterfall. */
    linePixels,
    lines: Math.max(Math.ceil(Math.round((height - axisBottom) * ratio) / linePixels), 2),
    allocations: traceTop > 0 ? strip(0, traceTop) : null,
    trace: strip(traceTop, axisTop),
    axis: strip(axisTop, axisBottom),
    waterfall: strip(axisBottom, height),
  };
}

/** Converts between the scene's quantities and places on the plot. */
export class Scales {
  /** @param {Layout} layout @param {Scene} scene */
  constructor(layout, { range, levels, period }) {
    this.box = layout.trace;
    this.range = range;
    this.levels = levels;
    this.pixelHz = spanOf(range) / this.box.width;
    this.pixelDb = (levels.top - levels.bottom) / this.box.height;
    this.period = period;
    this.waterfall = layout.waterfall;
    this.pixelS = (period.lineS * layout.ratio) / layout.linePixels;
  }

  /** @param {number} hz */
  x(hz) {
    return this.box.x + (hz - this.range.startHz) / this.pixelHz;
  }

  /** @param {number} x */
  hz(x) {
    return this.range.startHz + (x - this.box.x) * this.pixelHz;
  }

  /** @param {number} x @returns {number} 0 at the left edge, 1 at the right */
  fraction(x) {
    return (x - this.box.x) / this.box.width;
  }

  /** The part of a range that is on the plot. @param {Range} range */
  across(range) {
    const left = Math.max(this.x(range.startHz), this.box.x);
    const right = Math.min(this.x(range.stopHz), this.box.x + this.box.width);
    return { x: left, width: right - left };
  }

  /** @param {number} level */
  y(level) {
    return this.box.y + (this.levels.top - level) / this.pixelDb;
  }

  /** @param {number} y */
  level(y) {
    return this.levels.top - (y - this.box.y) * this.pixelDb;
  }

  /** @param {number} time */
  timeY(time) {
    return this.waterfall.y + (this.period.to - time) / this.pixelS;
  }

  /** @param {number} y */
  time(y) {
    return this.period.to - (y - this.waterfall.y) * this.pixelS;
  }

  /** @param {Area} area @returns {Box} */
  boxOf({ startHz, stopHz, from, to }) {
    const [x, y] = [this.x(startHz), this.timeY(to)];
    return { x, y, width: this.x(stopHz) - x, height: this.timeY(from) - y };
  }
}

/** @param {Box} box @param {Point} point */
export function isInside(box, { x, y }) {
  return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}
