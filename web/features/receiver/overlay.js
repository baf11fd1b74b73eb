// The bookmarks' names within the trace.
import { contains } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";

/** @import { Drawing } from "../../plot/plot.js" */

const MAX_BOOKMARK_WIDTH = 140;
/** On a lower trace, names would hide the noise floor. */
const MIN_NAMED_HEIGHT = 120;

/** @param {Drawing} drawing */
export function drawBookmarks({ canvas, layout, scales, scene }) {
  const { state, range } = scene;
  const visible = ((state.labels && state.config?.bookmarks) || [])
    .filter((bookmark) => contains(range, bookmark.frequency_hz))
    .map((bookmark) => ({ name: bookmark.name, x: scales.x(bookmark.frequency_hz) }))
    .sort((a, b) => a.x - b.x);
  const y = layout.axis.y - 10;
  visible.forEach(({ name, x }, index) => {
    const room = (visible[index + 1]?.x ?? layout.width) - x - 12;
    const text = canvas.shorten(name, Math.min(room, MAX_BOOKMARK_WIDTH));
    const cramped = (!layout.gutter && x < 44) || layout.trace.height < MIN_NAMED_HEIGHT;
    if (text && !cramped) canvas.text(text, x + 5, y, { colour: THEME.bookmark, boxed: true });
    canvas.vertical(x, y - 8, 18, THEME.bookmark);
  });
}
