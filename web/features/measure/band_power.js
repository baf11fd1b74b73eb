import { sentenceOf } from "../../base/errors.js";
import { isLive, refinedResolutionHz, showsHistory, visibleRange } from "../../model/state.js";
import { receiverPath } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

const AVERAGE_S = 0.5;
const REST_MS = 250;
const REST_AFTER_ERROR_MS = 2000;
const PEAKS = 8;

/** Whether measurements are of the integration, and not of the live signal. @param {State} state */
export function measuresIntegration(state) {
  return state.traces.includes("integration") && Boolean(state.integration?.spectrum);
}

/** What to ask the server now; null for nothing. @param {State} state */
function measureQuery(state) {
  const range = state.channel ?? visibleRange(state);
  if (!range || (!state.channel && state.panel !== "measure")) return null;
  const query = { start_hz: range.startHz, stop_hz: range.stopHz, peaks: PEAKS };
  if (measuresIntegration(state)) return { ...query, integration: state.integration?.key };
  if (!isLive(state) || state.until !== null) return null;
  const mayAverage = (state.access?.max_integration_s ?? 0) >= AVERAGE_S;
  const seconds = mayAverage ? AVERAGE_S : undefined;
  return { ...query, seconds, resolution_hz: refinedResolutionHz(state) };
}

/** The server measures, so that the page and scripts agree. @param {App} app */
export function keepMeasuring({ store, api }) {
  async function measure() {
    const { state } = store;
    const query = document.hidden ? null : measureQuery(state);
    let restMs = query && "seconds" in query && query.seconds ? REST_MS : REST_MS * 3;
    if (query) {
      const path = receiverPath(String(state.receiverId), "measure");
      const outcome = await api.request("GET", path, { query }).then(
        (measurement) => ({ measurement, measurementError: "" }),
        (error) => ({ measurement: null, measurementError: sentenceOf(error) }),
      );
      if (store.state.channel === state.channel && !showsHistory(store.state)) store.set(outcome);
      if (outcome.measurementError) restMs = REST_AFTER_ERROR_MS;
    }
    setTimeout(measure, query ? restMs : REST_MS);
  }

  store.watch(["until", "paused"], (state) => {
    if (showsHistory(state) && state.measurement) store.set({ measurement: null });
  });
  store.watch(["channel"], () => store.set({ measurement: null, measurementError: "" }));
  measure();
}
