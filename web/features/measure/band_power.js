import { sentenceOf } from "../../base/errors.js";
import { formatFixed, formatHertz } from "../../base/format.js";
import { rangeBetween, rangeFields } from "../../base/numbers.js";
import { acquisitionFrom } from "../../model/acquisition.js";
import { poll } from "../../model/poll.js";
import { isArchive, isLive, visibleRange } from "../../model/state.js";
import { powerUnit } from "../../model/units.js";
import { receiverPath } from "../../protocol/api.js";
import { hzAt } from "../../ui/drags.js";
import { liveQuery } from "./detail.js";
import { measurePast, measureSpectrum } from "./past_power.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Drag } from "../../ui/drags.js" */

const INTERVAL_MS = 250;
const DELAY_AFTER_ERROR_MS = 2000;
const PEAKS = 8;

/** Whether measurements are of the integration, and not of the live signal. @param {State} state */
export function measuresIntegration(state) {
  return state.traces.includes("integration") && Boolean(state.integration?.spectrum);
}

/** Says which data are measured; it changes when the last figures no longer hold.
 * @param {State} state */
function subjectOf(state) {
  const { integration } = state;
  const time = state.until ?? isArchive(state);
  return [
    state.receiverId,
    measuresIntegration(state) ? [integration?.key, integration?.part] : time,
  ].join();
}

/** The server measures where it can, so that the page and scripts agree.
 * @param {App} app @param {Range} range */
function measure(app, range) {
  const { state } = app.store;
  const { integration } = state;
  const path = receiverPath(state.receiverId, "measure");
  const query = { ...rangeFields(range), peaks: PEAKS };
  if (integration?.spectrum && measuresIntegration(state)) {
    if (integration.state === "lost") return measureSpectrum(integration.spectrum, range, PEAKS);
    const { key, part } = integration;
    return app.api.request("GET", path, { query: { ...query, integration: key, part } });
  }
  if (state.until !== null || !isLive(state)) return measurePast(app, range, PEAKS);
  return app.api.request("GET", path, { query: { ...query, ...liveQuery(state) } });
}

/** @param {App} app */
export function pollMeasurement(app) {
  const { store } = app;
  let subject = "";
  store.watch(["channel"], () => store.set({ measurement: null, measurementError: "" }));
  store.watch(["until", "traces", "integration"], (state) => {
    const before = subject;
    subject = subjectOf(state);
    if (subject !== before && !state.paused) store.set({ measurement: null });
  });
  poll(app, async () => {
    const { state } = store;
    const range = state.channel ?? visibleRange(state);
    if (!range || (!state.channel && state.panel !== "measure")) return undefined;
    const startMs = performance.now();
    const outcome = await Promise.resolve(measure(app, range)).then(
      (measurement) => ({ measurement, measurementError: "" }),
      (error) => ({ measurement: null, measurementError: errorText(error) }),
    );
    if (store.state.channel !== state.channel || subjectOf(store.state) !== subjectOf(state))
      return 0;
    store.set(outcome);
    if (outcome.measurementError) return DELAY_AFTER_ERROR_MS;
    // A request that averages takes its own time.
    return Math.max(INTERVAL_MS, 3 * INTERVAL_MS - (performance.now() - startMs));
  });
}

/** @param {unknown} error */
function errorText(error) {
  return sentenceOf(error).replace(
    /^start_hz and stop_hz lie outside the band/i,
    "The band is outside the tuning",
  );
}

/** The measurement of the chosen channel. @param {State} state */
export function channelReadings(state) {
  const { channel, measurement } = state;
  if (!channel || !measurement) return null;
  const unit = powerUnit(state);
  const offsetDb = unit.offsetDb(1, acquisitionFrom(measurement));
  const level = (/** @type {number} */ dbfs) =>
    Number.isNaN(offsetDb)
      ? `${formatFixed(dbfs, 2)} dBFS`
      : `${measurement.isBound ? "≤ " : ""}${formatFixed(dbfs + offsetDb, 2)} ${unit.label}`;
  return {
    partial: measurement.partial,
    width: formatHertz(measurement.bandwidth_hz, 4),
    power: level(measurement.channel_power_dbfs),
    density: `${level(measurement.density_dbfs_hz)}/Hz`,
    occupied: formatHertz(measurement.occupied_bandwidth_hz, 4),
  };
}

/** Arms the band tool, or clears the band if there is one. @param {App} app */
export function toggleChannel({ store }) {
  const { tool, channel } = store.state;
  store.set({ tool: tool !== "channel" && !channel ? "channel" : null, channel: null });
}

/** @param {App} app @param {Drawing} drawing @param {number} fixedHz @returns {Drag} */
export function channelDrag({ store }, drawing, fixedHz) {
  return {
    cursor: "col-resize",
    move([to]) {
      if (hzAt(drawing, to) !== fixedHz)
        store.set({ channel: rangeBetween(fixedHz, hzAt(drawing, to)) });
    },
  };
}
