// The buttons over the waterfall that lead back: to the present, the whole span, or the sweep.
import { formatHertz } from "../../base/format.js";
import { contains } from "../../base/numbers.js";
import { isArchive, lockReason, sweepOf, visibleRange } from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { byId, disableBecause, setNote } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { toggleSweep } from "../receiver/sweep.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** @param {State} state */
function sweepLabel(state) {
  if (!state.access?.owner) return "";
  if (!sweepOf(state)) return state.leftSweep ? "Back to the sweep" : "";
  const [range, hz] = [visibleRange(state), state.markers[state.activeMarker]];
  return range && contains(range, hz) ? `Watch ${formatHertz(hz, 6)} live` : "Watch the peak live";
}

/** A speed that was chosen from the list needs no way back.
 * @param {State} state @param {string[]} listedSpeeds */
function timeLabel(state, listedSpeeds) {
  const { until, lineS } = state;
  if (isArchive(state)) return until !== null || lineS !== null ? "Show it all" : "";
  if (until !== null) return "Back to live";
  return lineS === null || listedSpeeds.includes(String(lineS)) ? "" : "Usual speed";
}

/** @param {App} app */
export function bindWays(app) {
  const { store } = app;
  bindButton(app, "back-live", () => returnToLive(app));
  bindButton(app, "back-span", () => store.set({ zoom: null }));
  bindButton(app, "back-sweep", () => toggleSweep(app));
  const listedSpeeds = [...byId("select-lineS", HTMLSelectElement).options].map(
    ({ value }) => value,
  );
  store.watchAll((state) => {
    setNote("back-live", timeLabel(state, listedSpeeds));
    setNote("back-span", state.zoom ? "Whole span" : "");
    setNote("back-sweep", sweepLabel(state));
    disableBecause("back-sweep", lockReason(state));
  });
}
