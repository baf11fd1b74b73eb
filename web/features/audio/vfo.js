import { clamp, toPower } from "../../base/numbers.js";
import { binsWithin, frequencyOf, strongestBin } from "../../base/spectrum.js";
import { formatHertz } from "../../base/format.js";
import { parseFrequencyNear } from "../../base/parse.js";
import { load, save } from "../../base/storage.js";
import { notify } from "../../model/app.js";
import { liveBand, noSamplesReason, refuseIf } from "../../model/state.js";
import { markerOrPeakHz } from "../measure/markers.js";
import { MODES, NARROWEST_HZ, passbandOf } from "./modes.js";
import { Player } from "./player.js";

/** @import { Spectrum } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { ModeName } from "./modes.js" */

/** The passband's edges are offsets from the frequency.
 * @typedef {{frequencyHz: number, mode: ModeName, lowHz: number, highHz: number}} Vfo */

/**
 * The listener's preferences.
 * @typedef {object} AudioSettings
 * @property {number} volume 0 to 1
 * @property {number | null} squelchDbfs
 * @property {"slow" | "fast" | "off"} agc
 * @property {number} gainDb without AGC
 * @property {number} deemphasisUs for broadcast FM
 */

/** Where browsers keep the AudioSettings. */
const STORAGE_NAME = "hearing";

/** The default mode by frequency range; elsewhere it is NFM. @type {[number, number, ModeName][]} */
const DEFAULT_MODES = [
  [0, 30e6, "am"],
  [76e6, 108e6, "wfm"],
  [108e6, 137e6, "am"],
];

/** @param {number} hz */
export function defaultMode(hz) {
  return DEFAULT_MODES.find(([low, high]) => hz > low && hz < high)?.[2] ?? "nfm";
}

/** FM has no steady carrier, so its centre is taken as the centroid of its power.
 * @param {Spectrum} spectrum @param {number} hz @param {number} halfWidthHz */
function powerCentroid(spectrum, hz, halfWidthHz) {
  const { first, end } = binsWithin(spectrum, hz - halfWidthHz, hz + halfWidthHz);
  let [total, moment] = [0, 0];
  for (let bin = first; bin < end; bin++) {
    total += toPower(spectrum.levels[bin]);
    moment += toPower(spectrum.levels[bin]) * (frequencyOf(spectrum, bin) - hz);
  }
  return total > 0 ? hz + moment / total : hz;
}

/** Where to tune for a signal near a frequency. SSB has no carrier, so it is only rounded.
 * @param {App} app @param {ModeName} mode @param {number} hz @param {number} radiusHz */
export function findSignal({ signal, store }, mode, hz, radiusHz) {
  const spectrum = signal.trace("average", store.state);
  const bin = spectrum ? strongestBin(spectrum, hz - radiusHz, hz + radiusHz) : -1;
  const { stepHz, highHz } = MODES[mode];
  if (!spectrum || bin < 0 || mode.endsWith("sb")) return Math.round(hz / stepHz) * stepHz;
  if (!mode.endsWith("fm")) return Math.round(frequencyOf(spectrum, bin));
  const nearHz = powerCentroid(spectrum, frequencyOf(spectrum, bin), highHz);
  const rasterHz = mode === "wfm" ? stepHz : 100;
  return Math.round(powerCentroid(spectrum, nearHz, highHz) / rasterHz) * rasterHz;
}

/** @param {App} app @param {Partial<Vfo>} changes */
export function changeVfo({ store }, changes) {
  if (!store.state.vfo) return;
  const { frequencyHz, mode, lowHz, highHz } = { ...store.state.vfo, ...changes };
  const band = liveBand(store.state);
  const within =
    band && changes.frequencyHz ? clamp(frequencyHz, band.startHz, band.stopHz) : frequencyHz;
  const passband = passbandOf(mode, Math.round(lowHz), Math.round(highHz));
  store.set({ vfo: { frequencyHz: Math.round(within), mode, ...passband } });
}

/** @param {App} app @param {ModeName} mode */
export function setMode(app, mode) {
  changeVfo(app, { mode, ...passbandOf(mode) });
}

/** A sideband keeps its edge near the carrier. @param {App} app @param {string} text */
export function setBandwidth(app, text) {
  const { vfo } = app.store.state;
  if (!vfo) return;
  const { label, maxOffsetHz } = MODES[vfo.mode];
  const fixedEdgeHz = { usb: vfo.lowHz, lsb: -vfo.highHz }[String(vfo.mode)] ?? -maxOffsetHz;
  const widestHz = maxOffsetHz - fixedEdgeHz;
  const widthHz = parseFrequencyNear(text, NARROWEST_HZ, widestHz, 1e3);
  if (widthHz < NARROWEST_HZ || widthHz > widestHz)
    throw new Error(`${label} takes ${NARROWEST_HZ} Hz to ${formatHertz(widestHz)}.`);
  if (vfo.mode === "usb") changeVfo(app, { highHz: vfo.lowHz + widthHz });
  else if (vfo.mode === "lsb") changeVfo(app, { lowHz: vfo.highHz - widthHz });
  else changeVfo(app, { lowHz: -widthHz / 2, highHz: widthHz / 2 });
}

/** @param {App} app @param {Partial<AudioSettings>} changes */
export function changeAudioSettings({ store }, changes) {
  store.set({ audioSettings: { ...store.state.audioSettings, ...changes } });
  // A squelch suits only the signal that it was set for.
  save(STORAGE_NAME, { ...store.state.audioSettings, squelchDbfs: null });
}

/** Starts or retunes the audio. Browsers allow that only after a click or a key.
 * @param {App} app @param {number} hz @param {number} radiusHz */
export function listenAt(app, hz, radiusHz) {
  const { state } = app.store;
  refuseIf(noSamplesReason(state));
  const mode = state.vfo?.mode ?? defaultMode(hz);
  const frequencyHz = findSignal(app, mode, hz, radiusHz);
  app.store.set({
    vfo: { mode, ...passbandOf(mode), ...state.vfo, frequencyHz },
    listening: true,
  });
}

/** @param {App} app */
export function stopListening({ store }) {
  store.set({ vfo: null, listening: false });
}

/** @param {App} app */
export function toggleListening(app) {
  const { state } = app.store;
  if (state.vfo) return stopListening(app);
  refuseIf(noSamplesReason(state));
  const hz = markerOrPeakHz(app);
  return hz === null ? undefined : listenAt(app, hz, 0);
}

/** What the player and the `audio` route are asked for. @param {Vfo} vfo @param {State} state */
export function tuningOf(vfo, { audioSettings: { squelchDbfs, agc, gainDb, deemphasisUs } }) {
  return { ...vfo, squelchDbfs, agc, gainDb, ...(vfo.mode === "wfm" && { deemphasisUs }) };
}

/** A squelch ends with the station that it was set for, since it would mute a weaker one. It moves
 * with the radio's gain. @param {App} app */
export function endSquelchWithStation(app) {
  /** @type {{vfo: Vfo, dbfs: number, gainDb?: number | null} | null} */
  let set = null;
  app.store.watch(["vfo", "audioSettings", "status"], ({ vfo, audioSettings, status }) => {
    const [dbfs, gainDb] = [audioSettings.squelchDbfs, status?.gain_in_use_db];
    if (dbfs === null) set = null;
    else if (vfo && dbfs !== set?.dbfs) set = { vfo, dbfs, gainDb };
    if (!set) return;
    const { frequencyHz, mode, lowHz, highHz } = set.vfo;
    if (vfo?.mode !== mode || Math.abs(vfo.frequencyHz - frequencyHz) > (highHz - lowHz) / 2) {
      changeAudioSettings(app, { squelchDbfs: null });
      if (vfo) notify(app, "The squelch is off: it was set for another signal.");
    } else if (typeof gainDb === "number" && gainDb !== (set.gainDb ??= gainDb)) {
      set = { ...set, gainDb, dbfs: clamp(Math.round(set.dbfs + gainDb - set.gainDb), -99, 0) };
      changeAudioSettings(app, { squelchDbfs: set.dbfs });
    }
  });
}

/** Makes the player follow the state.
 * @param {App} app @param {(level: {dbfs: number, isOpen: boolean}) => void} level */
export function startPlayer({ api, store }, level) {
  const player = new Player(api, { changed: (audioStatus) => store.set({ audioStatus }), level });
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const local = /^America\/|Seoul/.test(timeZone) && { deemphasisUs: 75 };
  store.set({ audioSettings: { ...store.state.audioSettings, ...local, ...load(STORAGE_NAME) } });
  store.watch(["vfo", "listening", "audioSettings"], (state) => {
    player.volume = state.audioSettings.volume;
    if (state.vfo && state.listening)
      player.play(String(state.receiverId), tuningOf(state.vfo, state));
    else player.stop();
  });
  store.watch(["audioStatus"], ({ audioStatus }) => {
    if (audioStatus.phase === "failed")
      store.set({ listening: false, notice: { text: audioStatus.reason } });
  });
}
