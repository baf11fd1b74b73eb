// The waterfall's time: each line stands for an equal stretch, and shows the rows that fall in it.
import { clamp } from "../base/numbers.js";
import { endOf } from "./rows.js";
import { isArchive, storedSpan } from "./state.js";
import { sameBand } from "./history_cache.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Row } from "./rows.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State } from "./state.js" */

/** The time on screen; `to` is at the top.
 * @typedef {{from: number, to: number, lineS: number, lines: number}} Period */
/** Rows of a list, from `first` to before `end`. @typedef {{first: number, end: number}} Run */
/** A line shows its live rows, and the stored ones where those have nothing.
 * @typedef {{live: Run, stored: Run, isGap: boolean}} Line */

export const MIN_LINE_S = 0.001;
export const MAX_LINE_S = 86400;
/** Live rows are merged to at most this while the history is recorded. */
export const MAX_MERGED_S = 1;
const USUAL_LINE_S = 0.04;
const LINES_FOR_A_SWEEP = 3;

/** @type {Run} */
const NO_ROWS = { first: 0, end: 0 };

/** Unless a speed was chosen, an archive is shown whole, and a sweep is a few lines high.
 * @param {State} state */
export function lineSeconds(state) {
  if (state.lineS !== null) return state.lineS;
  const stored = isArchive(state) && storedSpan(state);
  if (stored) return clamp((stored.to - stored.from) / (state.lines - 1), MIN_LINE_S, MAX_LINE_S);
  const doublings = Math.round(Math.log2(state.revisitS / LINES_FOR_A_SWEEP / USUAL_LINE_S));
  return USUAL_LINE_S * 2 ** Math.max(doublings, 0);
}

/** The latest time that anything is known of, by the server's clock if it has told any.
 * @param {Signal} signal @param {State} state */
export function presentOf(signal, state) {
  return signal.latestTime ?? storedSpan(state)?.to ?? state.openedAt;
}

/** Lines lie on multiples of their length, so that a row stays in its line as the picture scrolls.
 * @param {Signal} signal @param {State} state @returns {Period} */
export function periodOf(signal, state) {
  const lineS = lineSeconds(state);
  const newest = signal.rows.list.at(-1);
  const filled = (/** @type {Row} */ row) =>
    Math.max(Math.floor(endOf(row) / lineS), Math.floor(middleOf(row) / lineS) + 1);
  const top =
    state.until === null && newest
      ? filled(newest)
      : Math.ceil((state.until ?? presentOf(signal, state)) / lineS - 0.01);
  return { from: (top - state.lines) * lineS, to: top * lineS, lineS, lines: state.lines };
}

/** @param {Row} row */
function middleOf(row) {
  return row.time + row.durationS / 2;
}

/** For each line, newest first: the rows whose middles lie in it, or else the one under its middle.
 * No row is thus left out, however many share a line.
 * @param {Row[]} rows oldest first @param {Period} period @returns {Run[]} */
function runsOf(rows, { to, lineS, lines }) {
  const top = Math.round(to / lineS);
  const lineOf = (/** @type {Row} */ row) => top - 1 - Math.floor(middleOf(row) / lineS);
  const runs = [];
  let end = rows.length;
  while (end > 0 && lineOf(rows[end - 1]) < 0) end--;
  for (let line = 0; line < lines; line++) {
    let first = end;
    while (first > 0 && lineOf(rows[first - 1]) === line) first--;
    const middle = to - (line + 0.5) * lineS;
    if (first < end) runs.push({ first, end });
    else if (end < rows.length && rows[end].time <= middle) runs.push({ first, end: end + 1 });
    else if (end > 0 && endOf(rows[end - 1]) > middle) runs.push({ first: end - 1, end });
    else runs.push({ first, end });
    end = first;
  }
  return runs;
}

/** @param {Signal} signal @param {State} state @param {Period} period @returns {Line[]} */
export function linesOf(signal, state, period) {
  const { list } = signal.rows;
  const { stored } = signal;
  const storedRuns = runsOf(stored?.rows ?? [], period);
  const { to, lineS } = period;
  const beginning = storedSpan(state)?.from ?? stored?.rows[0]?.time ?? Infinity;
  const present = presentOf(signal, state);
  const longLines = stored !== null && lineS >= Math.max(stored.rowS / 2, 1);
  return runsOf(list, period).map((live, line) => {
    const middle = to - (line + 0.5) * lineS;
    const kept = storedRuns[line];
    const [hasLive, hasKept] = [live.first < live.end, kept.first < kept.end];
    // The history's rows are too long to show a short loss.
    if (!hasLive && live.end > 0 && list[live.end]?.afterLoss) {
      return { live, stored: NO_ROWS, isGap: true };
    }
    const settled = stored !== null && middle > stored.from && middle + lineS / 2 <= stored.to;
    const known = settled ? middle > beginning : !stored && middle > list[0]?.time;
    return {
      // A long line is whole in the history, while the live rows may hold only a part of it.
      live: longLines && settled && hasKept ? NO_ROWS : live,
      stored: kept,
      isGap: !hasLive && !hasKept && known && middle < present,
    };
  });
}

/** @param {Signal} signal @param {Line} line */
export function storedRowsIn(signal, { stored }) {
  return signal.stored?.rows.slice(stored.first, stored.end) ?? [];
}

/** @param {Signal} signal @param {Line} line */
export function rowsIn(signal, line) {
  const { first, end } = line.live;
  return first < end ? signal.rows.list.slice(first, end) : storedRowsIn(signal, line);
}

/** Down from the top of the period, the time to which live rows cover all of a range.
 * @param {Row[]} rows @param {Period} period @param {Range} range @param {number} present */
export function coveredFrom(rows, { from, to, lineS }, range, present) {
  const newest = rows.at(-1);
  const upToDate = newest && present - endOf(newest) <= Math.max(lineS, MAX_MERGED_S);
  let covered = Math.min(to, upToDate ? endOf(newest) : present);
  for (let index = rows.length - 1; index >= 0 && covered > from; index--) {
    const row = rows[index];
    if (row.time >= covered) continue;
    const { startHz, binHz, bins } = row.data;
    const wide = startHz - 2 * binHz < range.startHz && startHz + (bins + 1) * binHz > range.stopHz;
    const joins = endOf(row) > covered - lineS || rows[index + 1]?.afterLoss;
    if (!wide || !joins) break;
    covered = row.time;
  }
  return covered;
}

/** The tunings that the history told of, then those seen since. @param {Signal} signal */
export function tuningsOf({ stored, tunings }) {
  const all = [
    ...(stored?.tunings ?? []),
    ...tunings.filter(({ time }) => !stored || time > stored.to),
  ];
  return all.filter((tuning, index) => index === 0 || !sameBand(tuning, all[index - 1]));
}
