// The bands' names, in a strip above the trace.
import { rangeOf } from "../../base/numbers.js";
import { THEME } from "../../plot/theme.js";

/** @import { Drawing } from "../../plot/plot.js" */

const MIN_NAMED_WIDTH = 24;

/** @param {Drawing} drawing */
export function drawBandPlan({ canvas, layout, scales, scene }) {
  const strip = layout.allocations;
  if (!strip) return;
  const boxes = scene.state.allocations
    .map((entry, index) => ({
      ...strip,
      ...scales.across(rangeOf(entry)),
      name: entry.name,
      colour: THEME.allocations[index % 2],
    }))
    .filter((box) => box.width > 0)
    .sort((a, b) => b.width - a.width);
  boxes.forEach((box, index) => {
    canvas.fill(box, box.colour);
    canvas.vertical(box.x, box.y, box.height, THEME.border);
    if (box.width < MIN_NAMED_WIDTH) return;
    // Narrower entries lie on top, so the name takes the widest stretch that they leave free.
    const free = widestFreeStretch(box, boxes.slice(index + 1));
    const name = canvas.shorten(box.name, free.width - 8);
    canvas.text(name, free.x + free.width / 2, box.y + box.height / 2, { align: "center" });
  });
}

/** @param {{x: number, width: number}} box @param {{x: number, width: number}[]} covers */
function widestFreeStretch(box, covers) {
  const end = box.x + box.width;
  let widest = { x: box.x, width: 0 };
  let x = box.x;
  for (const cover of [...covers, { x: end, width: 0 }].sort((a, b) => a.x - b.x)) {
    const width = Math.min(cover.x, end) - x;
    if (width > widest.width) widest = { x, width };
    x = Math.max(x, cover.x + cover.width);
  }
  return widest;
}
