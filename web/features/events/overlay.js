// Events on the waterfall, and rules on the trace.
import { formatDuration, formatFixed, formatHertz } from "../../base/format.js";
import { clamp, overlaps } from "../../base/numbers.js";
import { activeReference } from "../../model/reference.js";
import { isInside } from "../../plot/layout.js";
import { THEME } from "../../plot/theme.js";
import { typeOf } from "./findings.js";
import { placesOfRule, rulesOf } from "./rules.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Box, Point } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { RadioEvent, Rule } from "../../protocol/types.js" */

/** Keeps the outline clear of the signal. */
const PADDING = 2;
/** On a waterfall this slow, boxes would pile up and hide it, so each cell gets one. */
const CROWDED_LINE_S = 0.25;
const CELL = 10;

/** The events of the time on screen, newest first.
 * @param {Pick<Drawing, "scene" | "scales">} drawing
 * @returns {{event: RadioEvent, box: Box}[]} */
export function eventBoxes({ scene: { state, period }, scales }) {
  const { selectedEvent: selected } = state;
  const found = [];
  const taken = new Set();
  const { ongoing, list } = state.eventLog;
  for (const event of [selected, ...(state.showEvents ? [...ongoing, ...list] : [])]) {
    if (!event || (selected?.id && event.id === selected.id && event !== selected)) continue;
    if (event.time >= period.to || event.time + event.duration_s <= period.from) continue;
    const [width, height] = [event.bandwidth_hz / scales.pixelHz, event.duration_s / scales.pixelS];
    const box = {
      x: scales.x(event.frequency_hz) - width / 2 - PADDING,
      y: scales.timeY(event.time) - height - PADDING,
      width: width + 2 * PADDING,
      height: height + 2 * PADDING,
    };
    const cell = Math.floor(box.y / CELL) * 1e4 + Math.floor(box.x / CELL);
    const plain = event.rules.length === 0 && event !== selected;
    if (plain && period.lineS >= CROWDED_LINE_S && taken.has(cell)) continue;
    taken.add(cell);
    found.push({ event, box });
  }
  return found;
}

/** @param {Drawing} drawing */
export function drawEvents(drawing) {
  const { canvas, layout, scene } = drawing;
  const found = eventBoxes(drawing);
  /** @param {(event: RadioEvent) => boolean} test */
  const boxes = (test) => found.filter(({ event }) => test(event)).map(({ box }) => box);
  canvas.within(layout.waterfall, () => {
    canvas.outline(
      boxes((event) => event.rules.length === 0),
      THEME.event,
    );
    canvas.outline(
      boxes((event) => event.rules.length > 0),
      THEME.rule,
    );
    for (const { x, y, width, height } of boxes((event) => event === scene.state.selectedEvent)) {
      const rings = [0, 0.5, 1].map((out) => ({
        x: x - out,
        y: y - out,
        width: width + 2 * out,
        height: height + 2 * out,
      }));
      canvas.outline(rings, THEME.marker);
    }
  });
}

/** @param {Drawing} drawing @param {Rule} rule @param {boolean} edited */
function drawRule(drawing, rule, edited) {
  const { range, state } = drawing.scene;
  const bands = (placesOfRule(rule, state) ?? [range]).filter((band) => overlaps(band, range));
  bands.forEach((band, index) => drawRuleBand(drawing, rule, band, edited, index === 0));
}

/** @param {Drawing} drawing @param {Rule} rule @param {Range} band @param {boolean} edited
 * @param {boolean} isNamed */
function drawRuleBand({ canvas, layout, scales, scene }, rule, band, edited, isNamed) {
  const offsetDb = scene.unit.offsetDb(scene.signal.frame?.noiseBandwidthHz ?? 0);
  const bottom = layout.axis.y;
  const yOf = (/** @type {number | undefined} */ dbfs) =>
    clamp(dbfs === undefined ? bottom : scales.y(dbfs + offsetDb), layout.trace.y, bottom - 1);
  const { x, width } = scales.across(band);
  const edge = rule.mask
    ? rule.mask.map((point) => [scales.x(point.frequency_hz), yOf(point.level_dbfs)])
    : [x, x + width].map((at) => [at, yOf(rule.min_peak_dbfs)]);
  const above = [[edge[0][0], 0], ...edge, [edge[edge.length - 1][0], 0]];
  canvas.line(above, edited ? THEME.rule : `${THEME.rule}99`, edited ? [] : [4, 3]);
  canvas.context.fillStyle = `${THEME.rule}${edited ? "1f" : "0d"}`;
  canvas.context.fill();
  if (!isNamed) return;
  const y = clamp(
    Math.min(...edge.map((point) => point[1])) - 10,
    layout.trace.y + 30,
    bottom - 30,
  );
  canvas.text(canvas.shorten(rule.name, Math.max(width - 8, 60)), x + 6, y, {
    colour: THEME.rule,
    boxed: true,
  });
}

/** A burst above a rule's line matches it. Shown with the Events panel.
 * @param {Drawing} drawing */
export function drawRules(drawing) {
  const { state } = drawing.scene;
  if ((state.panel !== "events" && !state.draft) || activeReference(state)) return;
  drawing.canvas.within(drawing.layout.trace, () => {
    for (const rule of rulesOf(state)) {
      if (rule.name !== state.draft?.original?.name) drawRule(drawing, rule, false);
    }
    if (state.draft) drawRule(drawing, state.draft.rule, true);
  });
}

/** The smallest box at a point or, failing that, within reach of it.
 * @param {Drawing} drawing @param {number} hz @param {number} radiusHz @param {number} time */
export function eventNear(drawing, hz, radiusHz, time) {
  const { scales } = drawing;
  const [x, y] = [scales.x(hz), scales.timeY(time)];
  /** @param {Box} box */
  const distance = (box) =>
    Math.max(box.x - x, x - box.x - box.width, box.y - y, y - box.y - box.height, 0);
  const [nearest] = eventBoxes(drawing)
    .filter(({ box }) => distance(box) <= radiusHz / scales.pixelHz / 2)
    .sort(
      ({ box: a }, { box: b }) =>
        distance(a) - distance(b) || a.width * a.height - b.width * b.height,
    );
  return nearest?.event ?? null;
}

/** The event under the pointer. @param {Drawing} drawing @param {Point} point */
export function readEvent(drawing, point) {
  if (point.y < drawing.layout.waterfall.y) return null;
  const event = eventBoxes(drawing).find(({ box }) => isInside(box, point))?.event;
  if (!event) return null;
  const size = [typeOf(event), formatDuration(event.duration_s), formatHertz(event.bandwidth_hz, 3)]
    .filter(Boolean)
    .join(", ");
  return {
    event: `${event.id ? "Event" : "Under way"}: ${size}, SNR ${formatFixed(event.snr_db, 0)} dB`,
  };
}
