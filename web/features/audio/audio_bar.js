// The bar that is shown under the plot while there is a VFO.
import { formatFixed, formatFrequency, formatHertz, frequencyUnit } from "../../base/format.js";
import { clamp, contains } from "../../base/numbers.js";
import { parseFrequencyNear } from "../../base/parse.js";
import { liveBand, noSamplesReason } from "../../model/state.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, copyText, disableBecause, setNote, setText } from "../../ui/dom.js";
import { bindButton, bindSelect, bindSlider, bindText } from "../../ui/fields.js";
import { MODES } from "./modes.js";
import { queryOf } from "./player.js";
import {
  changeAudioSettings,
  changeVfo,
  endSquelchWithStation,
  setBandwidth,
  setMode,
  startPlayer,
  toggleListening,
  tuningOf,
} from "./vfo.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { AudioSettings, Vfo } from "./vfo.js" */

/** The meter's range. The squelch is off at its bottom. */
const LOWEST_DBFS = -100;

/** @param {{dbfs: number, isOpen: boolean} | null} level */
function showLevel(level) {
  const meter = byId("audio-meter");
  const dbfs = clamp(level?.dbfs ?? LOWEST_DBFS, LOWEST_DBFS, 0);
  meter.style.transform = `scaleX(${1 - dbfs / LOWEST_DBFS})`;
  meter.dataset.severity = level?.isOpen ? "good" : "idle";
  setText("audio-level", level ? `${formatFixed(level.dbfs, 0)} dBFS` : "–");
}

/** @param {State} state */
function showVfo({ vfo, listening, audioStatus, audioSettings, connection }) {
  byId("audio-bar").hidden = !vfo;
  byId("listen").ariaPressed = String(vfo !== null);
  byId("audio-play").ariaPressed = String(listening);
  // The banner already reports a lost connection.
  setNote("audio-reason", vfo && connection.phase === "open" ? audioStatus.reason : "");
  if (audioStatus.phase !== "playing") showLevel(null);
  const isFm = vfo?.mode.endsWith("fm");
  byId("audio-agc").hidden = isFm === true;
  byId("audio-gain-label").hidden = isFm || audioSettings.agc !== "off";
  byId("audio-deemphasis").hidden = vfo?.mode !== "wfm";
  const squelch =
    audioSettings.squelchDbfs === null
      ? "off"
      : `${formatFixed(audioSettings.squelchDbfs, 0)} dBFS`;
  byId("audio-squelch").ariaValueText = squelch;
  setText("audio-squelch-text", `Squelch ${squelch}`);
}

/** @param {App} app */
function bindVfo(app) {
  const { store } = app;
  const frequency = (/** @type {State} */ { vfo }) =>
    vfo ? formatFrequency(vfo.frequencyHz, 1) : "";
  bindText(app, "audio-frequency", frequency, (text) => {
    const band = liveBand(store.state);
    const { scale } = frequencyUnit(store.state.vfo?.frequencyHz ?? 1e6);
    const frequencyHz = parseFrequencyNear(text, band?.startHz ?? 0, band?.stopHz ?? 0, scale);
    if (band && !contains(band, frequencyHz))
      throw new Error("That is outside the band being received.");
    changeVfo(app, { frequencyHz });
  });
  const width = (/** @type {State} */ { vfo }) =>
    vfo ? formatHertz(vfo.highHz - vfo.lowHz, 4) : "";
  bindText(app, "audio-bandwidth", width, (text) => setBandwidth(app, text));
  byId("audio-mode").append(
    ...Object.entries(MODES).map(([name, { label }]) => new Option(label, name)),
  );
  bindSelect(
    app,
    "audio-mode",
    (state) => state.vfo?.mode,
    (mode) => setMode(app, /** @type {Vfo["mode"]} */ (mode)),
  );
}

/** @param {App} app */
function bindAudioSettings(app) {
  bindSelect(
    app,
    "audio-agc",
    (state) => state.audioSettings.agc,
    (agc) => changeAudioSettings(app, { agc: /** @type {AudioSettings["agc"]} */ (agc) }),
  );
  bindSelect(
    app,
    "audio-deemphasis",
    (state) => state.audioSettings.deemphasisUs,
    (us) => changeAudioSettings(app, { deemphasisUs: Number(us) }),
  );
  bindSlider(
    app,
    "audio-volume",
    (state) => state.audioSettings.volume,
    (volume) => changeAudioSettings(app, { volume }),
  );
  bindSlider(
    app,
    "audio-gain",
    (state) => state.audioSettings.gainDb,
    (gainDb) => changeAudioSettings(app, { gainDb }),
  );
  bindSlider(
    app,
    "audio-squelch",
    (state) => state.audioSettings.squelchDbfs ?? LOWEST_DBFS,
    (dbfs) => changeAudioSettings(app, { squelchDbfs: dbfs > LOWEST_DBFS ? dbfs : null }),
  );
}

/** A player cannot send the token, so a private server's link has a ticket. @param {App} app */
async function copyStreamLink(app) {
  const { state } = app.store;
  if (!state.vfo) return;
  const tuning = tuningOf(state.vfo, state);
  const pass = state.config?.private ? await app.api.request("POST", "ticket") : null;
  const url = app.api.url(receiverPath(state.receiverId, "audio"), {
    ...queryOf(tuning),
    format: "opus",
    ticket: pass?.ticket,
  });
  const terms = pass ? ` It opens once, within ${pass.expires_s} s.` : "";
  const text = copyText(url.href) ? `Copied a link for mpv or VLC.${terms}` : url.href;
  app.store.set({ notice: { text } });
}

/** @param {App} app */
export function bindAudioBar(app) {
  const { store } = app;
  bindButton(app, "listen", () => toggleListening(app));
  bindButton(app, "audio-play", () => store.set({ listening: !store.state.listening }));
  bindButton(app, "audio-link", () => copyStreamLink(app));
  bindVfo(app);
  bindAudioSettings(app);
  store.watch(["vfo", "listening", "audioStatus", "audioSettings", "connection"], showVfo);
  store.watch(["config", "receiverId", "status", "vfo"], (state) => {
    disableBecause("listen", state.vfo ? "" : noSamplesReason(state));
  });
  endSquelchWithStation(app);
  startPlayer(app, showLevel);
}
