// The presets and the band plan, in the Go to panel.
import { formatHertz } from "../../base/format.js";
import { centreOf, contains, overlaps, rangeOf, spanOf } from "../../base/numbers.js";
import { attempt } from "../../model/app.js";
import {
  bandOf,
  isArchive,
  liveBand,
  lockReason,
  ownerReason,
  receiverOf,
  sweepOf,
} from "../../model/state.js";
import { returnToLive } from "../../model/time_navigation.js";
import { byId, create, disableBecause, setText } from "../../ui/dom.js";
import { bindSelect } from "../../ui/fields.js";
import { patchConfig } from "../access/config.js";
import { passbandOf } from "../audio/modes.js";
import { stopListening } from "../audio/vfo.js";
import { listDestinations } from "../receiver/goto_panel.js";
import { dcAvoidanceHz, goTo, retune } from "../receiver/tuning.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Allocation } from "../../protocol/types.js" */
/** @import { Preset } from "./index.js" */

/** A band is shown whole if it takes at most this share of the sample rate. */
const USABLE_SHARE = 0.85;

/** Why the receiver cannot be sent elsewhere, or "". @param {State} state */
function noTuningReason(state) {
  return lockReason(state) || (state.capabilities?.tunable ? "" : "This source cannot be tuned.");
}

/** Why a preset cannot be used, or "". Without tuning, one within the band still can.
 * @param {State} state @param {Preset} preset */
function noPresetReason(state, preset) {
  const band = liveBand(state);
  return band && contains(band, preset.frequency_hz) ? "" : noTuningReason(state);
}

/** Where to tune, with the preset's own frequency clear of the DC spike, and whether its whole band
 * is then received. @param {Preset} preset @param {number} rateHz */
export function presetTuning(preset, rateHz) {
  const range = rangeOf(preset);
  const spareHz = (USABLE_SHARE * rateHz - spanOf(range)) / 2;
  const offsetHz = dcAvoidanceHz(rateHz);
  const wholeHz = centreOf(range) + Math.min(offsetHz, spareHz);
  const isWhole = spareHz > 0 && Math.abs(wholeHz - preset.frequency_hz) >= offsetHz / 2;
  const hz = isWhole ? wholeHz : preset.frequency_hz + offsetHz;
  return { hz: Math.round(hz / 1000) * 1000, isWhole };
}

/** Tunes, and readies the listening mode. The sound starts only if it was on.
 * @param {App} app @param {Preset} preset */
async function applyPreset(app, preset) {
  const { store } = app;
  const { frequency_hz: frequencyHz, mode } = preset;
  const { listening } = store.state;
  const { hz, isWhole } = presetTuning(preset, receiverOf(store.state)?.sample_rate_hz ?? 0);
  stopListening(app);
  if (noTuningReason(store.state)) returnToLive(app);
  else await retune(app, hz);
  store.set({ zoom: isWhole || sweepOf(store.state) ? rangeOf(preset) : null });
  if (mode && !sweepOf(store.state))
    store.set({ vfo: { frequencyHz, mode, ...passbandOf(mode) }, listening });
}

/** @param {App} app @param {State} state */
function showPresets(app, state) {
  const list = byId("presets");
  const buttons = (state.bandPlan?.presets ?? []).map((preset) => {
    const reason = noPresetReason(state, preset);
    const title = [formatHertz(preset.frequency_hz), preset.mode?.toUpperCase()].filter(Boolean);
    const onclick = () => attempt(app, () => applyPreset(app, preset));
    return create(
      "button",
      { disabled: reason !== "", title: reason || title.join(", "), onclick },
      preset.name,
    );
  });
  const focused = [...list.children].findIndex((button) => button === document.activeElement);
  list.replaceChildren(...buttons);
  buttons[focused]?.focus();
  byId("presets-section").hidden = buttons.length === 0 || isArchive(state);
}

/** @param {App} app @param {Allocation} allocation @param {Range} band */
function destinationOf(app, allocation, band) {
  const range = rangeOf(allocation);
  const inBand = overlaps(range, band);
  const zoom = {
    startHz: Math.max(range.startHz, band.startHz),
    stopHz: Math.min(range.stopHz, band.stopHz),
  };
  return {
    name: allocation.name,
    detail: `${formatHertz(range.startHz)} – ${formatHertz(range.stopHz)}`,
    inBand,
    go: () => (inBand ? app.store.set({ zoom }) : goTo(app, centreOf(range), spanOf(range))),
  };
}

/** The user's own bands and those being received are in sight; the rest fold away.
 * @param {App} app @param {State} state */
function showAllocations(app, state) {
  const band = bandOf(state);
  const all = band
    ? state.allocations.map((allocation) => destinationOf(app, allocation, band))
    : [];
  const ownCount = state.config?.band_plan?.length ?? 0;
  listDestinations(
    app,
    "band-plan",
    all.filter(({ inBand }, index) => inBand || index < ownCount),
  );
  listDestinations(app, "all-bands", all.slice(ownCount));
}

/** @param {App} app */
export function bindBandPlanPanel(app) {
  bindSelect(
    app,
    "itu_region",
    (state) => state.config?.itu_region ?? "auto",
    (region) => patchConfig(app, { itu_region: region }),
  );
  app.store.watch(["allocations", "access", "connection", "panel", "historyBand"], (state) => {
    if (state.panel !== "goto") return;
    const automatic = state.config?.itu_region === "auto" && state.bandPlan?.region;
    setText("itu-region-auto", automatic ? `By time zone (${automatic})` : "By time zone");
    disableBecause("itu_region", ownerReason(state, "changing the region"));
    showPresets(app, state);
    showAllocations(app, state);
  });
}
