// Events and the box of samples to save, on the waterfall; rules, on the trace.
import { formatDuration, formatHertz } from "../../base/format.js";
import { clamp, overlaps, spanOf } from "../../base/numbers.js";
import { bandOfRule, rulesOf } from "./event_log.js";
import { activeReference } from "../../model/reference.js";
import { receiverOf } from "../../model/state.js";
import { presentOf } from "../../model/timeline.js";
import { THEME } from "../../plot/theme.js";

/** @import { RadioEvent, Rule } from "../../protocol/types.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Box } from "../../plot/layout.js" */

/** Keeps the outline clear of the signal. */
const PADDING = 2;
/** On a waterfall this slow, boxes would pile up and hide it, so each cell gets one. */
const CROWDED_LINE_S = 0.25;
const CELL = 10;

/** The events of the time on screen, newest first. @param {Pick<Drawing, "scene" | "scales">} drawing
 * @returns {{event: RadioEvent, box: Box}[]} */
export function eventBoxes({ scene: { state, signal, period }, scales }) {
  const { chosenEvent: chosen } = state;
  const found = [];
  const taken = new Set();
  for (const event of [chosen, ...(state.boxes ? signal.events.list : [])]) {
    if (!event || (event.id === chosen?.id && event !== chosen)) continue;
    if (event.time >= period.to || event.time + event.duration_s <= period.from) continue;
    const [width, height] = [event.bandwidth_hz / scales.pixelHz, event.duration_s / scales.pixelS];
    const box = {
      x: scales.x(event.frequency_hz) - width / 2 - PADDING,
      y: scales.timeY(event.time) - height - PADDING,
      width: width + 2 * PADDING,
      height: height + 2 * PADDING,
    };
    const cell = Math.floor(box.y / CELL) * 1e4 + Math.floor(box.x / CELL);
    const plain = event.rules.length === 0 && event !== chosen;
    if (plain && period.lineS >= CROWDED_LINE_S && taken.has(cell)) continue;
    taken.add(cell);
    found.push({ event, box });
  }
  return found;
}

/** @param {Drawing} drawing */
export function drawEvents(drawing) {
  const { pen, layout, scene } = drawing;
  const found = eventBoxes(drawing);
  /** @param {(event: RadioEvent) => boolean} test */
  const boxes = (test) => found.filter(({ event }) => test(event)).map(({ box }) => box);
  pen.within(layout.waterfall, () => {
    pen.outline(
      boxes((event) => event.rules.length === 0),
      THEME.event,
    );
    pen.outline(
      boxes((event) => event.rules.length > 0),
      THEME.watch,
    );
    for (const { x, y, width, height } of boxes((event) => event === scene.state.chosenEvent)) {
      const rings = [0, 0.5, 1].map((out) => ({
        x: x - out,
        y: y - out,
        width: width + 2 * out,
        height: height + 2 * out,
      }));
      pen.outline(rings, THEME.marker);
    }
  });
}

/** The box being dragged. While it is one of samples, what the server no longer has is shaded.
 * @param {Drawing} drawing */
export function drawBox({ pen, layout: { waterfall }, scales, scene: { state, signal } }) {
  const right = waterfall.x + waterfall.width;
  pen.within(waterfall, () => {
    if (state.tool === "iq") {
      const oldest = presentOf(signal, state) - (receiverOf(state)?.rewind_s ?? 0);
      const y = Math.max(scales.timeY(oldest), waterfall.y);
      pen.fill({ ...waterfall, y }, THEME.shade);
      pen.text("No samples are kept from before this", right - 10, y + 12, { align: "right" });
    }
    if (!state.box) return;
    const box = scales.boxOf(state.box);
    pen.fill(box, THEME.channelFill);
    pen.outline([box], THEME.ink);
    const text = `${formatDuration(state.box.to - state.box.from)}, ${formatHertz(spanOf(state.box), 3)}`;
    const x = clamp(box.x + 4, waterfall.x + 4, right - pen.measure(text) - 4);
    pen.text(text, x, Math.max(box.y - 10, waterfall.y + 8), { colour: THEME.ink, backed: true });
  });
}

/** @param {Drawing} drawing @param {Rule} rule @param {boolean} edited */
function drawRule({ pen, layout, scales, scene }, rule, edited) {
  const band = bandOfRule(rule) ?? scene.range;
  if (!overlaps(band, scene.range)) return;
  const offsetDb = scene.unit.offsetDb(scene.signal.frame?.noiseBandwidthHz ?? 0);
  const bottom = layout.axis.y;
  const yOf = (/** @type {number | undefined} */ dbfs) =>
    clamp(dbfs === undefined ? bottom : scales.y(dbfs + offsetDb), layout.trace.y, bottom - 1);
  const { x, width } = scales.across(band);
  const edge = rule.mask
    ? rule.mask.map((point) => [scales.x(point.frequency_hz), yOf(point.level_dbfs)])
    : [x, x + width].map((at) => [at, yOf(rule.min_peak_dbfs)]);
  const above = [[edge[0][0], 0], ...edge, [edge[edge.length - 1][0], 0]];
  pen.line(above, edited ? THEME.watch : `${THEME.watch}99`, edited ? [] : [4, 3]);
  pen.context.fillStyle = `${THEME.watch}${edited ? "1f" : "0d"}`;
  pen.context.fill();
  const y = clamp(
    Math.min(...edge.map((point) => point[1])) - 10,
    layout.trace.y + 30,
    bottom - 30,
  );
  pen.text(pen.shorten(rule.name, Math.max(width - 8, 60)), x + 6, y, {
    colour: THEME.watch,
    backed: true,
  });
}

/** What lies above a rule's line sets it off. Shown with the Events panel.
 * @param {Drawing} drawing */
export function drawRules(drawing) {
  const { state } = drawing.scene;
  if ((state.panel !== "events" && !state.draft) || activeReference(state)) return;
  drawing.pen.within(drawing.layout.trace, () => {
    for (const rule of rulesOf(state)) {
      if (rule.name !== state.draft?.replaces) drawRule(drawing, rule, false);
    }
    if (state.draft) drawRule(drawing, state.draft.rule, true);
  });
}
