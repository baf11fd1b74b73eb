import { receiverOf } from "../../model/state.js";
import { drawBandPlan } from "./overlay.js";
import { bindBandPlanPanel } from "./panel.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Allocation } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @typedef {Allocation & {frequency_hz: number}} Preset */

/**
 * @typedef {object} BandPlanState
 * @property {{region: number | null, built_in: Allocation[], presets: Preset[]} | null} bandPlan
 * @property {Allocation[]} allocations those that apply to the receiver: the user's own first
 */

/** A recording that gives no frequency lies around 0 Hz, which is not long wave.
 * @param {State} state */
function isBaseband(state) {
  return (
    receiverOf(state)?.frequency_hz === 0 &&
    state.capabilities?.tunable === false &&
    state.capabilities.kind !== "archive"
  );
}

/** Asks again whenever a setting that the plan depends on has changed. @param {App} app */
function followBandPlan({ api, store }) {
  const query = { time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  let asked = "";
  store.watch(["config", "connection"], async ({ config, connection }) => {
    const wanted = JSON.stringify([config?.itu_region, config?.band_plan]);
    if (!config || connection.phase !== "open" || wanted === asked) return;
    asked = wanted;
    const bandPlan = await api.request("GET", "band_plan", { query }).catch(() => null);
    if (asked !== wanted) return;
    if (bandPlan) store.set({ bandPlan });
    else asked = "";
  });
  store.watch(["bandPlan", "config", "capabilities", "receiverId"], (state) => {
    const builtIn = (!isBaseband(state) && state.bandPlan?.built_in) || [];
    store.set({ allocations: [...(state.config?.band_plan ?? []), ...builtIn] });
  });
}

/** The names of the bands above the trace, and presets that go to them. @type {Feature} */
export const bandPlanFeature = {
  perTab: { bandPlan: null, allocations: [] },

  start(app) {
    followBandPlan(app);
    bindBandPlanPanel(app);
  },

  layers: { underAxes: [drawBandPlan] },
};
