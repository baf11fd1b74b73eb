// Fetches from the history what the live rows do not cover.
import { sentenceOf } from "../../base/errors.js";
import { centreOf, clamp, rangeAround, rangeFields, spanOf } from "../../base/numbers.js";
import { MAX_HISTORY_ROWS, bandOfTuning, historyCacheFrom } from "../../model/history_cache.js";
import { poll } from "../../model/poll.js";
import {
  HUB_LAG_S,
  historySpan,
  isRemote,
  receiverStatusOf,
  showsHistory,
  visibleRange,
} from "../../model/state.js";
import { coveredFrom, latestTimeOf, periodOf } from "../../model/timeline.js";
import { powerUnit } from "../../model/units.js";
import { receiverPath } from "../../protocol/api.js";
import { binsFor } from "../../protocol/frame.js";
import { decodeHistory } from "../../protocol/history.js";
import { exportName, saveFromServer } from "../../ui/download.js";
import { followHistoryBand, tuningOnScreen } from "./bands.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Period } from "../../model/timeline.js" */
/** @import { Query } from "../../protocol/api.js" */

/** The row length of each tier. Rows that are multiples of one do not change during a drag. */
const TIERS_S = [43200, 14400, 3600, 900, 300, 60, 15, 5, 1];
/** Fetched beyond each end of the screen, so that a drag finds rows there. */
const MARGIN = 0.15;
/** The shortest interval between requests that only add new rows. */
const REFRESH_MS = 1500;
const CSV_BINS = 4096;
/** A zoom between the history's bins gets those around it, so that there is a trace. */
const MIN_BINS = 6;

/** The query for a period, in rows of about a line.
 * @param {Period} period @param {number} margin */
function periodQuery(period, margin) {
  const marginS = (period.to - period.from) * margin;
  const minS = (period.to - period.from + 2 * marginS) / (MAX_HISTORY_ROWS - 2);
  const tierS = TIERS_S.find((step) => step <= period.lineS) ?? 1;
  const rowS = tierS * Math.max(Math.floor(period.lineS / tierS), Math.ceil(minS / tierS));
  const from = Math.max(Math.floor((period.from - marginS) / rowS), 0) * rowS;
  const to = Math.ceil((period.to + marginS) / rowS) * rowS;
  return { from, to, rows: (to - from) / rowS, pad: "true" };
}

/** @param {State} state */
export function hasHistory(state) {
  return receiverStatusOf(state)?.history?.state === "recording" || historySpan(state) !== null;
}

/** @param {App} app @param {string} route @param {Query} query */
function get({ api, store }, route, query) {
  return api.fetch("GET", receiverPath(store.state.receiverId, route), { query });
}

/** An archive has no band until its tunings have been fetched. @param {App} app */
async function findBand(app) {
  const { receiverId } = app.store.state;
  const { tunings } = await (await get(app, "tunings", {})).json();
  if (app.store.state.receiverId !== receiverId || tunings.length === 0) return;
  app.store.set({ historyBand: bandOfTuning(tunings.at(-1)) });
}

/** A hub gets its rows later than its frames. @param {App} app */
function completeUntil({ store: { state }, signal }) {
  const latest = latestTimeOf(signal, state);
  if (!isRemote(state)) return latest;
  return clamp(historySpan(state)?.to ?? 0, latest - HUB_LAG_S, latest);
}

/** A hub fills in the past after an outage, so what was fetched of it goes out of date.
 * @param {App} app @returns {() => number} until when, by `performance.now()`, it may change */
function watchFilling({ store }) {
  let [seen, untilMs] = ["", -Infinity];
  store.watch(["statuses"], (state) => {
    const status = receiverStatusOf(state);
    const now = status?.replication
      ? `${status.state} ${status.replication.history_missing_s}`
      : "";
    if (now && now !== seen) untilMs = performance.now() + 1000 * HUB_LAG_S;
    seen = now;
  });
  return () => untilMs;
}

/** @param {App} app @param {Query & {from: number, to: number}} query @param {string[]} traces */
async function fetchRows(app, query, traces) {
  const { store, signal } = app;
  const { receiverId } = store.state;
  const { from, to } = query;
  const complete = { from, to: Math.min(to, completeUntil(app)) };
  const [{ tunings }, ...replies] = await Promise.all([
    get(app, "tunings", { from, to }).then((response) => response.json()),
    ...traces.map(async (trace) => {
      const response = await get(app, "history", { ...query, trace, format: "binary" });
      return [trace, await decodeHistory(await response.arrayBuffer())];
    }),
  ]);
  if (store.state.receiverId !== receiverId) return;
  signal.history = historyCacheFrom(Object.fromEntries(replies), tunings, complete);
  signal.onChange();
}

/** An error is shown until the next step that goes well.
 * @param {App} app @param {"historyError" | "trendError"} key @param {() => Promise<void>} step */
function pollReporting(app, key, step) {
  const { store } = app;
  const report = (/** @type {string} */ text) =>
    store.state[key] !== text && store.set({ [key]: text });
  store.watch(["connection"], () => report(""));
  poll(
    app,
    () => step().then(() => report("")),
    (error) => report(sentenceOf(error)),
  );
}

/** @param {App} app */
export function pollHistory(app) {
  const { store, signal } = app;
  let loaded = { key: "", to: 0, atMs: -Infinity };
  const fillsUntilMs = watchFilling(app);

  /** @param {State} state @param {Range} range */
  function loadMissing(state, range) {
    const period = periodOf(signal, state);
    const missingTo = coveredFrom(signal.rows.list, period, range, latestTimeOf(signal, state));
    if (missingTo <= period.from) return null;
    const times = periodQuery(period, state.until === null ? 0 : MARGIN);
    const bins = binsFor(innerWidth, devicePixelRatio);
    const leastHz = MIN_BINS * (tuningOnScreen(signal, state)?.binHz ?? 0);
    const wide = spanOf(range) < leastHz ? rangeAround(centreOf(range), leastHz) : range;
    const band = { ...rangeFields(wide), bins };
    const traces = showsHistory(state) ? ["peak", "mean"] : [state.waterfall];
    const key = JSON.stringify([band, traces, (times.to - times.from) / times.rows]);
    const { history } = signal;
    if (history && key === loaded.key && Math.max(period.from, 0) >= history.from) {
      const grows = state.until === null || (isRemote(state) && period.to <= loaded.to);
      const early = grows && performance.now() - loaded.atMs < REFRESH_MS;
      if ((missingTo <= history.to && loaded.atMs > fillsUntilMs()) || early) return null;
    }
    return fetchRows(app, { ...times, ...band }, traces).then(
      () => (loaded = { key, to: times.to, atMs: performance.now() }),
    );
  }

  async function step() {
    followHistoryBand(app);
    const { state } = store;
    const range = visibleRange(state);
    if (hasHistory(state)) await (range ? loadMissing(state, range) : findBand(app));
  }
  pollReporting(app, "historyError", step);
}

/** The time on screen and a band, as the history's routes take them.
 * @param {App} app @param {Range} range */
function screenQuery({ store: { state }, signal }, range) {
  const times = periodQuery(periodOf(signal, state), 0);
  return { ...times, ...rangeFields(range) };
}

/** Keeps the measured band's power and occupancy for the time on screen. @param {App} app */
export function pollTrend(app) {
  const { store } = app;
  let loaded = "";
  store.watch(["channel", "receiverId"], () => {
    loaded = "";
    store.set({ trendData: null });
  });
  async function step() {
    const { state } = store;
    if (!state.channel || !state.trend || !hasHistory(state)) return;
    const query = screenQuery(app, state.channel);
    if (JSON.stringify(query) === loaded) return;
    const trendData = await (await get(app, "band", query)).json();
    if (store.state.channel !== state.channel) return;
    loaded = JSON.stringify(query);
    store.set({ trendData });
  }
  pollReporting(app, "trendError", step);
}

/** A table's name gives its unit.
 * @param {App} app @param {"history" | "band"} route @param {Range | null} range
 * @param {object} more */
async function saveTable(app, route, range, more) {
  if (!range) return;
  const { state } = app.store;
  const { label } = powerUnit(state);
  const unit = label === "dBm" ? "dbm" : undefined;
  const query = { ...screenQuery(app, range), ...more, pad: undefined, unit, format: "csv" };
  const kind = route === "band" ? "band" : `waterfall-${state.waterfall}`;
  const ending = `_${Math.round(query.to - query.from)}s_${kind}_${label}.csv`;
  await saveFromServer(app, receiverPath(state.receiverId, route), query, async (file) => {
    if (!/^\d/m.test(await file.text()))
      throw new Error("Nothing was recorded in this band at the time on screen.");
    return new File([file], exportName(state, range, query.to, ending));
  });
}

/** @param {App} app */
export function saveHistory(app) {
  const { state } = app.store;
  const tz = state.clock === "utc" ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone;
  return saveTable(app, "history", visibleRange(state), {
    trace: state.waterfall,
    bins: CSV_BINS,
    tz,
  });
}

/** @param {App} app */
export function saveTrend(app) {
  return saveTable(app, "band", app.store.state.channel, {});
}
