import { clamp } from "../../base/numbers.js";
import { parseFrequency } from "../../base/parse.js";
import { brief } from "../../model/link.js";
import { sweepOf } from "../../model/state.js";
import { bindAudioBar } from "./audio_bar.js";
import { MODES, passbandOf } from "./modes.js";
import { drawPassband, passbandDrag } from "./passband.js";
import { changeAudioSettings, changeVfo, listenAt, setMode, toggleListening } from "./vfo.js";

/** @import { App } from "../../model/app.js" */
/** @import { Codec } from "../../model/link.js" */
/** @import { Feature } from "../../ui/feature.js" */
/** @import { ModeName } from "./modes.js" */
/** @import { AudioStatus } from "./player.js" */
/** @import { AudioSettings, Vfo } from "./vfo.js" */

/**
 * @typedef {object} AudioState
 * @property {Vfo | null} vfo what to listen to
 * @property {boolean} listening a link can set the VFO, but only a click may start the audio
 * @property {AudioSettings} audioSettings
 * @property {AudioStatus} audioStatus
 */

/** @type {Codec} */
const VFO = {
  read(text) {
    const [frequency, name = "nfm", ...edges] = text.toLowerCase().split(",");
    if (!Object.hasOwn(MODES, name)) return undefined;
    const mode = /** @type {Vfo["mode"]} */ (name);
    const [lowHz, highHz] = edges.map((hz) => parseFrequency(hz, 1));
    return { frequencyHz: parseFrequency(frequency, 1), mode, ...passbandOf(mode, lowHz, highHz) };
  },
  write(/** @type {Vfo} */ { frequencyHz, mode, lowHz, highHz }) {
    const initial = lowHz === MODES[mode].lowHz && highHz === MODES[mode].highHz;
    return [brief(frequencyHz), mode, ...(initial ? [] : [lowHz, highHz].map(brief))].join();
  },
};

/** @param {App} app @param {1 | -1} direction */
function stepVfo(app, direction) {
  const { vfo } = app.store.state;
  if (vfo) changeVfo(app, { frequencyHz: vfo.frequencyHz + direction * MODES[vfo.mode].stepHz });
}

/** @param {App} app */
function nextMode(app) {
  const modes = /** @type {ModeName[]} */ (Object.keys(MODES));
  const { vfo } = app.store.state;
  if (vfo) setMode(app, modes[(modes.indexOf(vfo.mode) + 1) % modes.length]);
}

/** @param {App} app @param {number} change */
function stepVolume(app, change) {
  changeAudioSettings(app, { volume: clamp(app.store.state.audioSettings.volume + change, 0, 1) });
}

/** Listening to one channel. @type {Feature} */
export const audioFeature = {
  link: { vfo: { name: "listen", codec: VFO, initial: null, perReceiver: true } },
  perReceiver: () => ({ listening: false }),
  perTab: {
    audioSettings: { volume: 0.6, squelchDbfs: null, agc: "slow", gainDb: 40, deemphasisUs: 50 },
    audioStatus: { phase: "off", reason: "" },
  },

  start: bindAudioBar,

  shortcuts: (app) => ({
    Audio: [
      [["l"], "Listen, stop", () => toggleListening(app)],
      [["j", "k"], "Step down, up", (which) => stepVfo(app, which ? 1 : -1)],
      [["t"], "Next mode", () => nextMode(app)],
      [["y", "u"], "Volume down, up", (which) => stepVolume(app, which ? 0.1 : -0.1)],
    ],
  }),

  layers: { underTraces: [drawPassband] },
  dragOnTrace: passbandDrag,

  tap(app, hz, radiusHz) {
    if (!app.store.state.vfo || sweepOf(app.store.state)) return false;
    listenAt(app, hz, radiusHz);
    return true;
  },
};
