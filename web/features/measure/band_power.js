import { sentenceOf } from "../../base/errors.js";
import { formatFixed, formatHertz } from "../../base/format.js";
import { rangeBetween, rangeFields } from "../../base/numbers.js";
import { poll } from "../../model/poll.js";
import { isLive, refinedResolutionHz, showsHistory, visibleRange } from "../../model/state.js";
import { powerUnit } from "../../model/units.js";
import { receiverPath } from "../../protocol/api.js";
import { hzAt } from "../../ui/drags.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { Drag } from "../../ui/drags.js" */

const AVERAGE_S = 0.5;
const INTERVAL_MS = 250;
const DELAY_AFTER_ERROR_MS = 2000;
const PEAKS = 8;

/** Whether measurements are of the integration, and not of the live signal. @param {State} state */
export function measuresIntegration(state) {
  return state.traces.includes("integration") && Boolean(state.integration?.spectrum);
}

/** What to ask the server now; null for nothing. @param {State} state */
function measureQuery(state) {
  const range = state.channel ?? visibleRange(state);
  if (!range || (!state.channel && state.panel !== "measure")) return null;
  const query = { ...rangeFields(range), peaks: PEAKS };
  if (measuresIntegration(state)) return { ...query, integration: state.integration?.key };
  if (!isLive(state) || state.until !== null) return null;
  const mayAverage = (state.access?.max_integration_s ?? 0) >= AVERAGE_S;
  const seconds = mayAverage ? AVERAGE_S : undefined;
  return { ...query, seconds, resolution_hz: refinedResolutionHz(state) };
}

/** The server measures, so that the page and scripts agree. @param {App} app */
export function pollMeasurement(app) {
  const { store, api } = app;
  store.watch(["until", "paused"], (state) => {
    if (showsHistory(state) && state.measurement) store.set({ measurement: null });
  });
  store.watch(["channel"], () => store.set({ measurement: null, measurementError: "" }));
  poll(app, async () => {
    const { state } = store;
    const query = measureQuery(state);
    if (!query) return undefined;
    const path = receiverPath(state.receiverId, "measure");
    const outcome = await api.request("GET", path, { query }).then(
      (measurement) => ({ measurement, measurementError: "" }),
      (error) => ({ measurement: null, measurementError: sentenceOf(error) }),
    );
    if (store.state.channel === state.channel && !showsHistory(store.state)) store.set(outcome);
    if (outcome.measurementError) return DELAY_AFTER_ERROR_MS;
    // A request that averages takes its own time.
    return "seconds" in query && query.seconds ? INTERVAL_MS : 3 * INTERVAL_MS;
  });
}

/** The server's measurement of the chosen channel. @param {State} state */
export function channelReadings(state) {
  const { channel, measurement } = state;
  if (!channel || !measurement) return null;
  const unit = powerUnit(state);
  const offsetDb = unit.offsetDb(1);
  return {
    width: formatHertz(measurement.bandwidth_hz, 4),
    power: `${formatFixed(measurement.channel_power_dbfs + offsetDb, 2)} ${unit.label}`,
    density: `${formatFixed(measurement.density_dbfs_hz + offsetDb, 2)} ${unit.label}/Hz`,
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
