// The waterfall's time: each line covers an equal interval, and shows the rows that fall in it.
import { clamp } from "../base/numbers.js";
import { sameBand } from "./history_cache.js";
import { endOf } from "./rows.js";
import { historySpan, isArchive, showsHistory } from "./state.js";

/** @import { Range } from "../base/numbers.js" */
/** @import { Row } from "./rows.js" */
/** @import { Signal } from "./signal.js" */
/** @import { State } from "./state.js" */

/** The time on screen; `to` is at the top.
 * @typedef {{from: number, to: number, lineS: number, lines: number}} Period */
/** Rows of a list, from `first` to before `end`. @typedef {{first: number, end: number}} RowRange */
/** A line shows its live rows, and the history's where those have no data.
 * @typedef {{live: RowRange, history: RowRange, isGap: boolean}} Line */

export const MIN_LINE_S = 0.001;
export const MAX_LINE_S = 86400;
/** Live rows are merged to at most this while the history is recorded. */
export const MAX_MERGED_S = 1;
const DEFAULT_LINE_S = 0.04;
const LINES_FOR_A_SWEEP = 3;

/** @type {RowRange} */
const NO_ROWS = { first: 0, end: 0 };

/** Unless a speed was chosen, an archive is shown whole, and a sweep is a few lines high.
 * @param {State} state */
export function lineSeconds(state) {
  if (state.lineS !== null) return state.lineS;
  const history = isArchive(state) && historySpan(state);
  if (history)
    return clamp((history.to - history.from) / (state.lines - 1), MIN_LINE_S, MAX_LINE_S);
  const doublings = Math.round(Math.log2(state.revisitS / LINES_FOR_A_SWEEP / DEFAULT_LINE_S));
  return DEFAULT_LINE_S * 2 ** Math.max(doublings, 0);
}

/** The time of the newest data by the server's clock, or else when the page was opened.
 * @param {Signal} signal @param {State} state */
export function latestTimeOf(signal, state) {
  return signal.latestTime ?? historySpan(state)?.to ?? state.openedAt;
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
      : Math.ceil((state.until ?? latestTimeOf(signal, state)) / lineS - 0.01);
  return { from: (top - state.lines) * lineS, to: top * lineS, lineS, lines: state.lines };
}

/** The marked time, while it is on screen in the past. @param {State} state @param {Period} period */
export function momentIn(state, { from, to }) {
  const { moment } = state;
  return showsHistory(state) && moment !== null && moment >= from && moment <= to ? moment : null;
}

/** The index of the line that shows a time. @param {Period} period @param {number} time */
export function lineAt({ to, lineS, lines }, time) {
  return clamp(Math.ceil((to - time) / lineS) - 1, 0, lines - 1);
}

/** @param {Row} row */
function middleOf(row) {
  return row.time + row.durationS / 2;
}

/** For each line, newest first: the rows whose middles lie in it, or else the one under its middle.
 * No row is thus left out, however many share a line.
 * @param {Row[]} rows oldest first @param {Period} period @returns {RowRange[]} */
function rowRangesOf(rows, { to, lineS, lines }) {
  const top = Math.round(to / lineS);
  const lineOf = (/** @type {Row} */ row) => top - 1 - Math.floor(middleOf(row) / lineS);
  const ranges = [];
  let end = rows.length;
  while (end > 0 && lineOf(rows[end - 1]) < 0) end--;
  for (let line = 0; line < lines; line++) {
    let first = end;
    while (first > 0 && lineOf(rows[first - 1]) === line) first--;
    const middle = to - (line + 0.5) * lineS;
    if (first < end) ranges.push({ first, end });
    else if (end < rows.length && rows[end].time <= middle) ranges.push({ first, end: end + 1 });
    else if (end > 0 && endOf(rows[end - 1]) > middle) ranges.push({ first: end - 1, end });
    else ranges.push({ first, end });
    end = first;
  }
  return ranges;
}

/** @param {Signal} signal @param {State} state @param {Period} period @returns {Line[]} */
export function linesOf(signal, state, period) {
  const { list } = signal.rows;
  const { history } = signal;
  const historyRanges = rowRangesOf(history?.rows ?? [], period);
  const { to, lineS } = period;
  const beginning = historySpan(state)?.from ?? history?.rows[0]?.time ?? Infinity;
  const present = latestTimeOf(signal, state);
  const longLines = history !== null && lineS >= Math.max(history.rowS / 2, 1);
  return rowRangesOf(list, period).map((live, line) => {
    const middle = to - (line + 0.5) * lineS;
    const historyRows = historyRanges[line];
    const [hasLive, hasHistory] = [live.first < live.end, historyRows.first < historyRows.end];
    // The history's rows are too long to show a short loss.
    if (!hasLive && live.end > 0 && list[live.end]?.afterLoss) {
      return { live, history: NO_ROWS, isGap: true };
    }
    const settled = history !== null && middle > history.from && middle + lineS / 2 <= history.to;
    const known = settled ? middle > beginning : !history && middle > list[0]?.time;
    return {
      // A long line is whole in the history, while the live rows may hold only a part of it.
      live: longLines && settled && hasHistory ? NO_ROWS : live,
      history: historyRows,
      isGap: !hasLive && !hasHistory && known && middle < present,
    };
  });
}

/** @param {Signal} signal @param {Line} line */
export function historyRowsIn(signal, { history }) {
  return signal.history?.rows.slice(history.first, history.end) ?? [];
}

/** @param {Signal} signal @param {Line} line */
export function rowsIn(signal, line) {
  const { first, end } = line.live;
  return first < end ? signal.rows.list.slice(first, end) : historyRowsIn(signal, line);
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

/** The history's tunings, then those seen since. @param {Signal} signal */
export function allTunings({ history, tunings }) {
  return [
    ...(history?.tunings ?? []),
    ...tunings.filter(({ time }) => !history || time > history.to),
  ];
}

/** Those that changed the band. @param {Signal} signal */
export function tuningsOf(signal) {
  const all = allTunings(signal);
  return all.filter((tuning, index) => index === 0 || !sameBand(tuning, all[index - 1]));
}
