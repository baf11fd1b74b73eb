import { clamp, toPower } from "../../base/numbers.js";
import { MODES, passbandOf } from "./modes.js";
import { Player } from "./player.js";
import { binsWithin, frequencyOf, strongestBin } from "../../base/spectrum.js";
import { liveBand, noSamplesReason } from "../../model/state.js";
import { load, save } from "../../base/storage.js";
import { pointOfInterest } from "../measure/markers.js";

/** @import { ModeName } from "./modes.js" */
/** @import { Spectrum } from "../../base/spectrum.js" */
/** @import { Hearing, State, Station } from "../../model/state.js" */
/** @import { App } from "../../model/app.js" */

/** What is usual in a band; elsewhere it is narrow FM. @type {[number, number, ModeName][]} */
const USUAL_MODES = [
  [0, 30e6, "am"],
  [76e6, 108e6, "wfm"],
  [108e6, 137e6, "am"],
];

/** FM has no carrier to find, so its middle is where its power balances.
 * @param {Spectrum} spectrum @param {number} hz @param {number} halfWidthHz */
function balancePoint(spectrum, hz, halfWidthHz) {
  const { first, end } = binsWithin(spectrum, hz - halfWidthHz, hz + halfWidthHz);
  let [total, moment] = [0, 0];
  for (let bin = first; bin < end; bin++) {
    total += toPower(spectrum.levels[bin]);
    moment += toPower(spectrum.levels[bin]) * (frequencyOf(spectrum, bin) - hz);
  }
  return total > 0 ? hz + moment / total : hz;
}

/** Where to tune for a signal near a frequency. A sideband gives nothing to go by.
 * @param {App} app @param {ModeName} mode @param {number} hz @param {number} reachHz */
function findSignal({ signal, store }, mode, hz, reachHz) {
  const spectrum = signal.trace("average", store.state);
  const bin = spectrum ? strongestBin(spectrum, hz - reachHz, hz + reachHz) : -1;
  const { stepHz, highHz } = MODES[mode];
  if (!spectrum || bin < 0 || mode.endsWith("sb")) return Math.round(hz / stepHz) * stepHz;
  if (!mode.endsWith("fm")) return Math.round(frequencyOf(spectrum, bin));
  const nearHz = balancePoint(spectrum, frequencyOf(spectrum, bin), highHz);
  const grainHz = mode === "wfm" ? stepHz : 100;
  return Math.round(balancePoint(spectrum, nearHz, highHz) / grainHz) * grainHz;
}

/** @param {App} app @param {Partial<Station>} changes */
export function changeStation({ store }, changes) {
  if (!store.state.station) return;
  const { frequencyHz, mode, lowHz, highHz } = { ...store.state.station, ...changes };
  const band = liveBand(store.state);
  const within =
    band && changes.frequencyHz ? clamp(frequencyHz, band.startHz, band.stopHz) : frequencyHz;
  const passband = passbandOf(mode, Math.round(lowHz), Math.round(highHz));
  store.set({ station: { frequencyHz: Math.round(within), mode, ...passband } });
}

/** @param {App} app @param {ModeName} mode */
export function chooseMode(app, mode) {
  changeStation(app, { mode, ...passbandOf(mode) });
}

/** A sideband keeps its edge near the carrier. @param {App} app @param {number} widthHz */
export function setWidth(app, widthHz) {
  const { station } = app.store.state;
  if (station?.mode === "usb") changeStation(app, { highHz: station.lowHz + widthHz });
  else if (station?.mode === "lsb") changeStation(app, { lowHz: station.highHz - widthHz });
  else changeStation(app, { lowHz: -widthHz / 2, highHz: widthHz / 2 });
}

/** @param {App} app @param {Partial<Hearing>} changes */
export function changeHearing({ store }, changes) {
  store.set({ hearing: { ...store.state.hearing, ...changes } });
  // A squelch suits only the signal that it was set for.
  save("hearing", { ...store.state.hearing, squelchDbfs: null });
}

/** Starts the sound, or moves it. It must follow from a click or a key, or browsers stay silent.
 * @param {App} app @param {number} hz @param {number} reachHz */
export function listenAt(app, hz, reachHz) {
  const { state } = app.store;
  if (noSamplesReason(state)) throw new Error(noSamplesReason(state));
  const mode =
    state.station?.mode ?? USUAL_MODES.find(([low, high]) => hz > low && hz < high)?.[2] ?? "nfm";
  const frequencyHz = findSignal(app, mode, hz, reachHz);
  app.store.set({
    station: { mode, ...passbandOf(mode), ...state.station, frequencyHz },
    listening: true,
  });
}

/** @param {App} app */
export function toggleListening(app) {
  const { state } = app.store;
  if (state.station) return app.store.set({ station: null, listening: false });
  if (noSamplesReason(state)) throw new Error(noSamplesReason(state));
  const hz = pointOfInterest(app);
  return hz === null ? undefined : listenAt(app, hz, 0);
}

/** What the player and the `audio` route are asked for. @param {Station} station @param {State} state */
export function tuningOf(station, { hearing: { squelchDbfs, agc, gainDb, deemphasisUs } }) {
  return { ...station, squelchDbfs, agc, gainDb, ...(station.mode === "wfm" && { deemphasisUs }) };
}

/** Keeps the sound equal to the state.
 * @param {App} app @param {(level: {dbfs: number, isOpen: boolean}) => void} level */
export function keepPlaying({ api, store }, level) {
  const player = new Player(api, { changed: (sound) => store.set({ sound }), level });
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const local = /^America\/|Seoul/.test(timeZone) && { deemphasisUs: 75 };
  store.set({ hearing: { ...store.state.hearing, ...local, ...load("hearing") } });
  store.watch(["station", "listening", "hearing"], (state) => {
    player.volume = state.hearing.volume;
    if (state.station && state.listening)
      player.play(String(state.receiverId), tuningOf(state.station, state));
    else player.stop();
  });
  store.watch(["sound"], ({ sound }) => {
    if (sound.phase === "failed") store.set({ listening: false, notice: { text: sound.reason } });
  });
  return player;
}
