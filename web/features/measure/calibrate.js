// Sets ppm from a marked signal whose true frequency is known.
import { parseFrequency } from "../../base/parse.js";
import { lockReason, noSamplesReason, refuseIf } from "../../model/state.js";
import { offerUndo } from "../../model/undo.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, disableBecause, setNote } from "../../ui/dom.js";
import { bindForm, readField } from "../../ui/fields.js";
import { patchConfig } from "../access/config.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** The first one may have to wait for kernels. */
const TIMEOUT_MS = 90000;

/** @param {State} state */
function obstacle(state) {
  const unmarked = state.markers.length === 0 ? "Mark the signal first." : "";
  return lockReason(state) || noSamplesReason(state) || unmarked;
}

/** @param {App} app */
async function calibrate(app) {
  const { api, store } = app;
  const { receiverId, markers, activeMarker } = store.state;
  refuseIf(obstacle(store.state));
  const trueHz = readField("calibrate-true_frequency_hz", parseFrequency);
  const query = {
    true_frequency_hz: trueHz,
    frequency_hz: markers[activeMarker],
    signal: byId("calibrate-signal", HTMLSelectElement).value,
  };
  setNote("calibrate-note", "Measuring…");
  const { ppm, previous_ppm: before } = await api
    .request("POST", receiverPath(receiverId, "calibrate"), { query, timeoutMs: TIMEOUT_MS })
    .finally(() => setNote("calibrate-note", ""));
  if (store.state.receiverId !== receiverId) return;
  store.set({ markers: store.state.markers.map((hz, at) => (at === activeMarker ? trueHz : hz)) });
  offerUndo(app, `The correction is now ${ppm} ppm; it was ${before}.`, () =>
    patchConfig(app, { receivers: { [String(receiverId)]: { ppm: before } } }),
  );
}

/** @param {App} app */
export function bindCalibration(app) {
  bindForm(app, "calibrate-form", () => calibrate(app));
  app.store.watch(["markers", "access", "connection", "config", "status"], (state) => {
    disableBecause("calibrate-start", obstacle(state));
    setNote("calibrate-obstacle", obstacle(state));
  });
}
