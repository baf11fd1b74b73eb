// A link or a retune can leave the view on frequencies that are not received.
import { formatHertz } from "../../base/format.js";
import { centreOf, contains, spanOf } from "../../base/numbers.js";
import { bandOf, historySpan, lockReason, showsHistory } from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { byId, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { showLastRecording } from "../history/bands.js";
import { goTo } from "./tuning.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** The view and the band do not change at the same instant. */
const SETTLE_MS = 700;

/** @param {State} state */
function offBandText(state) {
  const [band, { zoom }] = [bandOf(state), state];
  if (!band || !zoom || contains(band, centreOf(zoom)) || !state.status) return "";
  const verb = showsHistory(state) ? "was not received at this time" : "is not being received";
  return `${formatHertz(centreOf(zoom), 7)} ${verb}. This is the band around ${formatHertz(centreOf(band), 6)}.`;
}

/** @param {App} app */
export function bindOffBand(app) {
  const { store } = app;
  let timer = 0;
  store.watchAll((state) => {
    const text = offBandText(state);
    if (!text) {
      clearTimeout(timer);
      timer = 0;
      if (!byId("off-band").hidden) byId("off-band").hidden = true;
      return;
    }
    timer ||= setTimeout(() => (byId("off-band").hidden = false), SETTLE_MS);
    setText("off-band-text", text);
    byId("off-band-tune").hidden = lockReason(state) !== "" || !state.capabilities?.tunable;
    byId("off-band-past").hidden = !historySpan(state);
  });
  bindButton(app, "off-band-tune", async () => {
    const { zoom } = store.state;
    returnToLive(app);
    if (zoom) await goTo(app, centreOf(zoom), spanOf(zoom));
  });
  bindButton(
    app,
    "off-band-past",
    () => store.state.zoom && showLastRecording(app, store.state.zoom),
  );
  bindButton(app, "off-band-stay", () => store.set({ zoom: null }));
}
