// The bands that the history holds, and which of them is shown.
import { formatDateTime, formatHertz } from "../../base/format.js";
import { centreOf, contains } from "../../base/numbers.js";
import { bandOfTuning, sameBand } from "../../model/history_cache.js";
import { poll } from "../../model/poll.js";
import { historySpan, liveBand, showsHistory } from "../../model/state.js";
import { showPeriod } from "../../model/time_navigation.js";
import { allTunings, momentIn, periodOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, fillTable } from "../../ui/dom.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Signal } from "../../model/signal.js" */
/** @import { Area, State } from "../../model/state.js" */
/** @import { HistoryTuning } from "../../protocol/types.js" */

const MAX_LISTED = 30;
const REFRESH_MS = 10000;

/** The tuning to show in the past: that of the marked moment, or else one on screen that holds the
 * zoom, or else that of the top line. Imported logs may overlap in time.
 * @param {Signal} signal @param {State} state */
export function tuningOnScreen(signal, state) {
  const period = periodOf(signal, state);
  const moment = momentIn(state, period);
  const time = moment ?? period.to;
  const all = allTunings(signal);
  const latest = all.findLast((tuning) => tuning.time < time) ?? all[0];
  const since = (/** @type {number} */ from) =>
    all.filter((one) => one === latest || (one.time < time && Number(one.to) > from));
  const { zoom, historyBand } = state;
  const zoomed = since(moment ?? period.from).findLast(
    (one) => zoom && contains(one, centreOf(zoom)),
  );
  const held = since(time - period.lineS).findLast(
    (one) => historyBand && sameBand(one, historyBand),
  );
  return zoomed ?? held ?? latest;
}

/** @param {App} app */
export function followHistoryBand({ store, signal }) {
  const { state } = store;
  const then = showsHistory(state) ? tuningOnScreen(signal, state) : undefined;
  const live = liveBand(state);
  if (!showsHistory(state) || (then && live && sameBand(then, live))) {
    if (state.historyBand) store.set({ historyBand: null });
  } else if (then && !(state.historyBand && sameBand(then, state.historyBand))) {
    store.set({ historyBand: { startHz: then.startHz, stopHz: then.stopHz } });
  }
}

/** Each band once, with the latest time that it was recorded without a retune. Newest first.
 * @param {App} app @returns {Promise<Area[]>} */
export async function recordedBands({ api, store }) {
  /** @type {{tunings: HistoryTuning[]}} */
  const { tunings } = await api.request("GET", receiverPath(store.state.receiverId, "tunings"));
  /** @type {Area[]} */
  const bands = [];
  /** @type {Area | undefined} */
  let growing;
  for (const tuning of tunings.reverse()) {
    const band = bandOfTuning(tuning);
    if (growing && sameBand(growing, band)) growing.from = tuning.from;
    else if (bands.some((known) => sameBand(known, band))) growing = undefined;
    else bands.push((growing = { ...band, from: tuning.from, to: tuning.to }));
  }
  return bands;
}

/** @param {App} app @param {Area} band @param {Range} [zoom] */
function showBand(app, { startHz, stopHz, from, to }, zoom) {
  showPeriod(app, from, to);
  const band = { startHz, stopHz };
  app.store.set({ zoom: zoom ?? band, moment: null, historyBand: band });
}

/** Goes back to when a range was last recorded. @param {App} app @param {Range} zoom */
export async function showLastRecording(app, zoom) {
  const band = (await recordedBands(app)).find((one) => contains(one, centreOf(zoom)));
  if (!band) throw new Error(`The history has nothing at ${formatHertz(centreOf(zoom), 7)}.`);
  showBand(app, band, zoom);
}

/** The History panel lists the bands, where there are several. @param {App} app */
export function bindBandList(app) {
  const { store } = app;
  let loadedAtMs = -Infinity;
  /** @param {Area[]} bands */
  function show(bands) {
    const rows = bands.map(({ startHz, stopHz, to }) => [
      `${formatHertz(startHz, 5)} – ${formatHertz(stopHz, 5)}`,
      formatDateTime(to, store.state.clock).slice(0, 16),
    ]);
    fillTable("band-rows", rows, (index) => showBand(app, bands[index]));
    byId("recorded-bands").hidden = bands.length < 2;
  }
  store.watch(["connection"], () => show([]));
  store.watch(["connection", "panel", "config", "clock"], () => (loadedAtMs = -Infinity));
  poll(app, async () => {
    const { state } = store;
    const fresh = performance.now() - loadedAtMs < REFRESH_MS;
    if (state.panel !== "history" || !historySpan(state) || fresh) return;
    const bands = await recordedBands(app);
    if (store.state.connection !== state.connection) return;
    loadedAtMs = performance.now();
    show(bands.slice(0, MAX_LISTED));
  });
}
