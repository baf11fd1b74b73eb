// Moving the waterfall through time.
import { parseMoment } from "../base/dates.js";
import { formatDateTime } from "../base/format.js";
import { clamp } from "../base/numbers.js";
import { historySpan, isArchive } from "./state.js";
import { MAX_LINE_S, MIN_LINE_S, latestTimeOf, lineSeconds, periodOf } from "./timeline.js";

/** @import { App } from "./app.js" */

const DAY_S = 86400;
/** This share of the waterfall stays filled when it is dragged to the oldest rows. */
const MIN_FILLED = 0.1;
const MIN_LINES_BACK = 20;
const SHORT_LINE_S = 0.04;

/** @param {App} app */
function oldestTime({ store: { state }, signal }) {
  const live = signal.rows.list[0]?.time ?? latestTimeOf(signal, state);
  return Math.min(historySpan(state)?.from ?? Infinity, live);
}

/** Puts `time` at `fraction` of the waterfall's height. On reaching the present, it goes live.
 * @param {App} app @param {number} time @param {number} fraction @param {number} [wantedLineS] */
export function scrollToTime(app, time, fraction, wantedLineS) {
  const { store, signal } = app;
  const { state } = store;
  const lineS = clamp(wantedLineS ?? lineSeconds(state), MIN_LINE_S, MAX_LINE_S);
  const spanS = lineS * state.lines;
  const top = Math.max(time + fraction * spanS, oldestTime(app) + spanS * MIN_FILLED);
  const until = top < latestTimeOf(signal, state) - lineS ? top : null;
  store.set({
    until,
    moment: until === null && !isArchive(state) ? null : state.moment,
    lineS: wantedLineS === undefined ? state.lineS : lineS,
    liveLineS: state.until === null ? state.lineS : state.liveLineS,
    paused: false,
  });
}

/** @param {App} app @param {number} factor for the time on screen
 * @param {number} [fraction] the height that stays still; else the present, or the middle */
export function zoomTime(app, factor, fraction) {
  const { state } = app.store;
  const { from, to, lineS } = periodOf(app.signal, state);
  const still = fraction ?? (state.until === null && !isArchive(state) ? 0 : 0.5);
  if (state.until === null && still < MIN_FILLED) {
    app.store.set({ lineS: clamp(lineS * factor, MIN_LINE_S, MAX_LINE_S) });
  } else {
    scrollToTime(app, (state.until ?? to) - still * (to - from), still, lineS * factor);
  }
}

/** @param {App} app @param {number} share of the time on screen; back if negative */
export function scrollTime(app, share) {
  const { from, to } = periodOf(app.signal, app.store.state);
  scrollToTime(app, (app.store.state.until ?? to) + share * (to - from), 0);
}

/** @param {App} app @param {number} from @param {number} to */
export function showPeriod(app, from, to) {
  scrollToTime(app, to, 0, (to - from) / app.store.state.lines);
}

/** @param {App} app @param {number} spanS Infinity for all that is stored */
export function showSpan(app, spanS) {
  const { state } = app.store;
  const present = latestTimeOf(app.signal, state);
  if (spanS === Infinity) {
    showPeriod(app, oldestTime(app), present + (present - oldestTime(app)) / 100);
  } else {
    const { from, to } = periodOf(app.signal, state);
    zoomTime(app, spanS / (to - from), state.until === null ? 0 : 0.5);
  }
}

/** Marks a time that is on screen, and holds the waterfall still.
 * @param {App} app @param {number} moment */
export function markMoment({ store, signal }, moment) {
  const { state } = store;
  const live = state.until === null && !isArchive(state);
  const held = live && { until: periodOf(signal, state).to, liveLineS: state.lineS };
  store.set({ moment, paused: false, ...held });
}

/** Marks a time, and puts it in the middle, or as near to that as the present allows.
 * @param {App} app @param {number} moment */
export function showMoment({ store, signal }, moment) {
  const { state } = store;
  const ageS = Math.max(latestTimeOf(signal, state) - moment, 0);
  // Lines that are long against its age could not tell it from the present.
  const lineS = Math.min(lineSeconds(state), Math.max(ageS / MIN_LINES_BACK, SHORT_LINE_S));
  store.set({
    moment,
    until: moment + Math.min((lineS * state.lines) / 2, ageS / 2),
    lineS: lineS < lineSeconds(state) ? lineS : state.lineS,
    liveLineS: state.until === null ? state.lineS : state.liveLineS,
    paused: false,
  });
}

/** Shows a typed day whole, or a typed time in the middle. @param {App} app @param {string} text */
export function jumpTo(app, text) {
  const { state } = app.store;
  const [oldest, present] = [oldestTime(app), latestTimeOf(app.signal, state)];
  const { time, wholeDay } = parseMoment(text, present, state.clock);
  if (time + (wholeDay ? DAY_S : 1) < oldest || time > present) {
    const [asked, from, to] = [time, oldest, present].map((at) => formatDateTime(at, state.clock));
    throw new Error(`There is nothing from ${asked}. The history runs from ${from} to ${to}.`);
  }
  app.store.set({ moment: null });
  if (wholeDay) showPeriod(app, time, time + DAY_S);
  else if (time < present) showMoment(app, time);
  else returnToLive(app);
}

/** Restores the earlier speed. An archive is shown whole. @param {App} app */
export function returnToLive({ store }) {
  const { state } = store;
  const lineS = state.until === null || isArchive(state) ? null : state.liveLineS;
  store.set({ until: null, moment: null, paused: false, lineS });
}

/** @param {App} app */
export function togglePause(app) {
  const { state } = app.store;
  if (state.until !== null || isArchive(state)) returnToLive(app);
  else
    app.store.set({ paused: true, until: periodOf(app.signal, state).to, liveLineS: state.lineS });
}
