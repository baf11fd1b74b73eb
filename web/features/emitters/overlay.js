// Emitters' names on the trace, and beside their latest events on the waterfall.
import { clamp, contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";
import { eventBoxes } from "../events/overlay.js";
import { bandOfEmitter, titleOf } from "./inventory.js";

/** @import { State } from "../../model/state.js" */
/** @import { Box } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Emitter } from "./index.js" */

const MAX_LABEL_WIDTH = 150;
const ROW_HEIGHT = 18;
const PADDING = 5;
/** Where there is no gutter, the axes' labels take this much. */
const AXIS_LABEL_WIDTH = 64;
/** On a lower trace, names would hide the signals. */
const MIN_NAMED_HEIGHT = 90;
const TWO_ROWS_HEIGHT = 170;
/** Bounds the work for each frame. */
const MAX_TRIED = 60;

/** @param {Emitter} emitter @param {State} state */
function rankOf({ id, name, identity, state: own }, { selectedEmitter, panel }) {
  if (id === selectedEmitter && panel === "emitters") return 5;
  if (name) return 4;
  return own === "silent" ? 0 : own === "new" ? 3 : identity ? 2 : 1;
}

let cached = { key: /** @type {unknown[]} */ ([]), emitters: /** @type {Emitter[]} */ ([]) };

/** Those on screen that deserve a label, the most deserving first. With the panel closed, those
 * that are nameless and not news get none. @param {Pick<Drawing["scene"], "state" | "range">} scene */
export function labelled({ state, range }) {
  const { emitters, labels, panel, selectedEmitter } = state;
  const key = [emitters, labels, panel, selectedEmitter, range.startHz, range.stopHz];
  if (key.every((value, index) => value === cached.key[index])) return cached.emitters;
  const least = panel === "emitters" ? 1 : labels ? 2 : Infinity;
  const found = (emitters ?? [])
    .filter((emitter) => contains(range, emitter.frequency_hz))
    .filter((emitter) => rankOf(emitter, state) >= (emitter.ignored ? Math.max(5, least) : least))
    .sort((a, b) => rankOf(b, state) - rankOf(a, state) || b.level_dbfs - a.level_dbfs);
  cached = { key, emitters: found.slice(0, MAX_TRIED) };
  return cached.emitters;
}

/** @param {Emitter} emitter @param {State} state */
function colourOf({ id, state: own }, { selectedEmitter, panel }) {
  if (id === selectedEmitter && panel === "emitters") return THEME.marker;
  return { new: THEME.passband, silent: THEME.warning, active: THEME.emitter }[own];
}

/** Takes the first of the places that is free. @param {Box[]} taken @param {Box[]} places */
export function claim(taken, places) {
  const free = places.find((a) =>
    taken.every(
      (b) =>
        a.x >= b.x + b.width ||
        b.x >= a.x + a.width ||
        a.y >= b.y + b.height ||
        b.y >= a.y + a.height,
    ),
  );
  if (free) taken.push(free);
  return free;
}

/** @param {Drawing} drawing @param {Emitter} emitter @param {Box[]} taken
 * @param {(width: number) => {x: number, y: number}[]} corners */
function drawLabel({ canvas, layout, scene }, emitter, taken, corners) {
  const text = canvas.shorten(titleOf(emitter), MAX_LABEL_WIDTH);
  const width = canvas.measure(text) + 2 * PADDING;
  const left = layout.gutter || AXIS_LABEL_WIDTH;
  const places = corners(width).map(({ x, y }) => ({
    x: clamp(x, left, layout.width - width),
    y,
    width,
    height: ROW_HEIGHT,
  }));
  const place = claim(taken, places);
  if (!place) return null;
  const colour = colourOf(emitter, scene.state);
  canvas.text(text, place.x + PADDING, place.y + ROW_HEIGHT / 2, { colour, boxed: true });
  return place;
}

/** @param {Drawing} drawing @param {Emitter[]} emitters */
function drawOnTrace(drawing, emitters) {
  const { canvas, layout, scales, scene } = drawing;
  const { state, range } = scene;
  const bookmarks = (state.labels && state.config?.bookmarks) || [];
  const below = bookmarks.some(({ frequency_hz: hz }) => contains(range, hz)) ? 2 : 1;
  const { height } = layout.trace;
  const rows = height < MIN_NAMED_HEIGHT ? [] : height < TWO_ROWS_HEIGHT ? [0] : [0, 1];
  /** @type {Box[]} */
  const taken = [];
  for (const emitter of emitters) {
    const x = scales.x(emitter.frequency_hz);
    drawLabel(drawing, emitter, taken, (width) =>
      rows.map((row) => ({ x: x - width / 2, y: layout.axis.y - 4 - (below + row) * ROW_HEIGHT })),
    );
  }
  for (const emitter of [...emitters].reverse()) {
    const { x, width } = scales.across(bandOfEmitter(emitter));
    const bar = { x: x - Math.max(3 - width, 0) / 2, width: Math.max(width, 3) };
    canvas.fill({ ...bar, y: layout.axis.y - 3, height: 3 }, colourOf(emitter, state));
  }
}

/** @param {Drawing} drawing @param {Emitter[]} emitters */
function drawOnWaterfall(drawing, emitters) {
  const { waterfall } = drawing.layout;
  /** @type {Map<number | null, Box>} */
  const latest = new Map();
  for (const { event, box } of eventBoxes(drawing))
    if (!latest.has(event.emitter)) latest.set(event.emitter, box);
  /** @type {Box[]} */
  const taken = [];
  for (const emitter of emitters) {
    const box = latest.get(emitter.id);
    if (!box) continue;
    const y = clamp(
      box.y + (box.height - ROW_HEIGHT) / 2,
      waterfall.y + 4,
      waterfall.y + waterfall.height - ROW_HEIGHT,
    );
    drawLabel(drawing, emitter, taken, (width) =>
      [box.x + box.width + 2, box.x - width - 2]
        .filter((x) => x >= (waterfall.x || AXIS_LABEL_WIDTH) && x + width <= drawing.layout.width)
        .map((x) => ({ x, y })),
    );
  }
}

/** @param {Drawing} drawing */
export function drawEmitters(drawing) {
  const emitters = labelled(drawing.scene);
  if (emitters.length === 0) return;
  drawOnTrace(drawing, emitters);
  // There, labels hide signals, and those that say little are not worth it.
  const telling = emitters.filter((emitter) => rankOf(emitter, drawing.scene.state) > 1);
  if (telling.length > 0) drawOnWaterfall(drawing, telling);
}
