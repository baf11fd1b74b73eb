import { clamp, contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";

/** @import { Scene } from "../../model/scene.js" */
/** @import { Drawing } from "../../plot/plot.js" */

const MAX_LABEL_WIDTH = 240;
const LABEL_HEIGHT = 17;
/** Where there is no gutter, the time's labels take this much. */
const TIME_LABEL_WIDTH = 64;

/** Newest first. @param {Scene} scene */
export function notesOnScreen({ state, period, range }) {
  return (state.labels ? state.notes : [])
    .filter(({ time }) => time >= period.from && time <= period.to)
    .filter(({ frequency_hz: hz }) => hz === null || contains(range, hz))
    .reverse();
}

/** A line for the whole band, or a point at a frequency. Of labels that would overlap, the newest
 * is drawn. @param {Drawing} drawing */
export function drawNotes({ canvas, layout: { waterfall, gutter }, scales, scene }) {
  const [left, right] = [gutter ? waterfall.x : TIME_LABEL_WIDTH, waterfall.x + waterfall.width];
  /** @type {{x: number, y: number, width: number}[]} */
  const labels = [];
  for (const { time, frequency_hz: hz, text } of notesOnScreen(scene)) {
    const [x, y] = [hz === null ? left : scales.x(hz), scales.timeY(time)];
    if (hz === null)
      canvas.line(
        [
          [waterfall.x, y],
          [right, y],
        ],
        THEME.note,
        [2, 3],
      );
    else
      canvas.polygon(
        [
          [x - 4, y],
          [x, y - 4],
          [x + 4, y],
          [x, y + 4],
        ],
        THEME.note,
      );
    const short = canvas.shorten(text, Math.min(MAX_LABEL_WIDTH, waterfall.width / 2));
    const width = canvas.measure(short);
    const label = {
      x: Math.max(x + 12 + width < right ? x + 12 : x - 12 - width, left + 4),
      y: clamp(y, waterfall.y + 8, waterfall.y + waterfall.height - 8),
      width: width + 8,
    };
    const hidden = labels.some(
      (other) =>
        Math.abs(other.y - label.y) < LABEL_HEIGHT &&
        other.x < label.x + label.width &&
        label.x < other.x + other.width,
    );
    if (hidden) continue;
    labels.push(label);
    canvas.text(short, label.x, label.y, { colour: THEME.note, boxed: true });
  }
}
