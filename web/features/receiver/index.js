import { switchReceiver } from "../../model/app.js";
import { sweepOf } from "../../model/state.js";
import { byId, setText } from "../../ui/dom.js";
import { bindBookmarks } from "./bookmarks.js";
import { bindGain } from "./gain.js";
import { bindGotoPanel } from "./goto_panel.js";
import { bindOffBand } from "./off_band.js";
import { drawBookmarks } from "./overlay.js";
import { bindReceiverControls } from "./panel.js";
import { toggleSweep, tuneFromSweep } from "./sweep.js";
import { bindSweep } from "./sweep_panel.js";
import { stepTuning } from "./tuning.js";

/** @import { App } from "../../model/app.js" */
/** @import { Bookmark } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {object} ReceiverState
 * @property {boolean} leftSweep this tab ended a sweep to tune to a signal
 * @property {{original: Bookmark | null} | null} bookmarkEdit set while its form is open
 */

/** The list of receivers, shown where there are several. @param {App} app */
function bindReceiverList(app) {
  const select = byId("receiver", HTMLSelectElement);
  select.addEventListener("change", () => switchReceiver(app, select.value));
  app.store.watch(["config", "receiverId", "statuses"], ({ config, receiverId, statuses }) => {
    const ids = Object.keys(config?.receivers ?? {});
    select.hidden = ids.length < 2;
    // Options are kept, so that an open list stays open.
    select.length = ids.length;
    ids.forEach((id, index) => {
      const state = statuses[id]?.state ?? "running";
      select.options[index].value = id;
      const site = statuses[id]?.site?.name;
      // The id stays first, since a site chooses its own name.
      const name = site ? `${id}: ${site.slice(0, 24)}` : id;
      setText(select.options[index], state === "running" ? name : `${name} (${state})`);
    });
    if (select.value !== receiverId) select.value = receiverId ?? "";
  });
}

/** A guest cannot tune, and so gets the centre of the view. @param {App} app */
function typeFrequency({ store }) {
  if (!store.state.access?.owner) store.set({ panel: "goto" });
  byId(store.state.access?.owner ? "frequency_hz" : "view-centre").focus();
}

/** Tuning, the radio's settings, sweeps and bookmarks. @type {Feature} */
export const receiverFeature = {
  perReceiver: () => ({ leftSweep: false, bookmarkEdit: null }),
  kept: ["leftSweep"],

  start(app, plot) {
    bindReceiverList(app);
    bindGain(app, plot);
    bindReceiverControls(app);
    bindSweep(app);
    bindGotoPanel(app);
    bindBookmarks(app);
    bindOffBand(app);
  },

  shortcuts: (app) => ({
    Frequency: [
      [["f"], "Type a frequency", () => typeFrequency(app)],
      [["[", "]"], "Tune down, up", (which) => stepTuning(app, which ? 1 : -1)],
      [["w"], "Leave, resume sweep", () => toggleSweep(app)],
    ],
  }),

  layers: { underAxes: [drawBookmarks] },
  doubleClick: (app) => sweepOf(app.store.state) && tuneFromSweep(app),
};
