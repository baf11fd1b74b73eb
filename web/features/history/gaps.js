// Discontinuities in the waterfall: gaps, lost samples and retunes.
import { formatDuration, formatHertz, formatTime } from "../../base/format.js";
import { centreOf, overlaps, spanOf } from "../../base/numbers.js";
import { endOf } from "../../model/rows.js";
import { momentIn, rowsIn, tuningsOf } from "../../model/timeline.js";
import { THEME } from "../../plot/theme.js";

/** @import { Drawing } from "../../plot/plot.js" */

const LABEL_HEIGHT = 18;

/** @param {Drawing} drawing */
function labelGaps({ canvas, layout: { waterfall }, scales, scene }) {
  const { lines, period, signal } = scene;
  for (let first = 0, end = 0; first < lines.length; first = end + 1) {
    for (end = first; lines[end]?.isGap;) end++;
    const [top, bottom] = [first, end].map((line) => scales.timeY(period.to - line * period.lineS));
    if (bottom - top < LABEL_HEIGHT) continue;
    const [after] = first > 0 ? rowsIn(signal, lines[first - 1]) : [];
    const before = end < lines.length ? rowsIn(signal, lines[end]).at(-1) : undefined;
    const text = after && before ? `Gap of ${formatDuration(after.time - endOf(before))}` : "Gap";
    const style = { align: /** @type {const} */ ("center"), boxed: true };
    canvas.text(text, waterfall.x + waterfall.width / 2, (top + bottom) / 2, style);
  }
}

/** A loss can be far shorter than a line. @param {Drawing} drawing */
function markLosses({ canvas, layout: { waterfall }, scales, scene: { signal, period } }) {
  for (const { afterLoss, time } of signal.rows.list) {
    if (!afterLoss || time < period.from || time > period.to) continue;
    canvas.fill({ x: waterfall.x, y: scales.timeY(time), width: 8, height: 2 }, THEME.warning);
  }
}

/** A line at each retune, and under it the band that was left. @param {Drawing} drawing */
function markRetunes({ canvas, layout: { waterfall }, scales, scene }) {
  const tunings = tuningsOf(scene.signal);
  const right = waterfall.x + waterfall.width;
  const bottom = waterfall.y + waterfall.height;
  for (let index = 1; index < tunings.length; index++) {
    const left = tunings[index - 1];
    const y = scales.timeY(tunings[index].time);
    if (y < waterfall.y || y > bottom) continue;
    canvas.line(
      [waterfall.x, right].map((x) => [x, y]),
      THEME.muted,
      [5, 4],
    );
    const room = Math.min(index > 1 ? scales.timeY(left.time) : bottom, bottom) - y;
    if (room < LABEL_HEIGHT + 2) continue;
    const band = `${formatHertz(centreOf(left), 7)}, ${formatHertz(spanOf(left), 3)} wide`;
    const text = `${overlaps(left, scene.range) ? "Retuned from" : "Tuned to"} ${band}`;
    canvas.text(text, (waterfall.x + right) / 2, y + 11, { align: "center", boxed: true });
  }
}

/** @param {Drawing} drawing */
export function drawMoment({ canvas, layout: { waterfall }, scales, scene: { state, period } }) {
  const moment = momentIn(state, period);
  if (moment === null) return;
  const [y, right] = [scales.timeY(moment), waterfall.x + waterfall.width];
  canvas.horizontal(waterfall.x, y, waterfall.width, `${THEME.marker}66`);
  const text = formatTime(moment, state.clock, period.lineS < 1 && moment % 1 ? 2 : 0);
  canvas.text(text, right - 6, Math.max(y, waterfall.y + 8), {
    align: "right",
    colour: THEME.marker,
    boxed: true,
  });
}

/** @param {Drawing} drawing */
export function drawGaps(drawing) {
  labelGaps(drawing);
  markLosses(drawing);
  markRetunes(drawing);
}
