// The bar that is shown while there is a station to listen to.
import {
  changeHearing,
  changeStation,
  chooseMode,
  keepPlaying,
  setWidth,
  toggleListening,
  tuningOf,
} from "./vfo.js";
import { formatFixed, formatFrequency, formatHertz, frequencyUnit } from "../../base/format.js";
import { clamp, contains } from "../../base/numbers.js";
import { parseFrequency } from "../../base/parse.js";
import { MODES } from "./modes.js";
import { liveBand, noSamplesReason } from "../../model/state.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, copyText, disableBecause, setNote, setText } from "../../ui/dom.js";
import { bindButton, bindSelect, bindSlider, bindText } from "../../ui/fields.js";

/** @import { App } from "../../model/app.js" */
/** @import { Hearing, State, Station } from "../../model/state.js" */

/** The meter's range. The squelch is off at its bottom. */
const LOWEST_DBFS = -100;

/** @param {{dbfs: number, isOpen: boolean} | null} level */
function showLevel(level) {
  const meter = byId("sound-meter");
  const dbfs = clamp(level?.dbfs ?? LOWEST_DBFS, LOWEST_DBFS, 0);
  meter.style.transform = `scaleX(${1 - dbfs / LOWEST_DBFS})`;
  meter.dataset.tone = level?.isOpen ? "good" : "idle";
  setText("sound-level", level ? `${formatFixed(level.dbfs, 0)} dBFS` : "–");
}

/** @param {State} state */
function showStation({ station, listening, sound, hearing, connection }) {
  byId("listen-bar").hidden = !station;
  byId("listen").ariaPressed = String(station !== null);
  byId("sound-play").ariaPressed = String(listening);
  // The banner already tells of a lost connection.
  setNote("sound-reason", station && connection.phase === "open" ? sound.reason : "");
  if (sound.phase !== "playing") showLevel(null);
  const isFm = station?.mode.endsWith("fm");
  byId("sound-agc").hidden = isFm === true;
  byId("sound-gain-label").hidden = isFm || hearing.agc !== "off";
  byId("sound-deemphasis").hidden = station?.mode !== "wfm";
  const squelch =
    hearing.squelchDbfs === null ? "off" : `${formatFixed(hearing.squelchDbfs, 0)} dBFS`;
  byId("sound-squelch").ariaValueText = squelch;
  setText("sound-squelch-text", `Squelch ${squelch}`);
}

/** @param {App} app */
function bindStation(app) {
  const { store } = app;
  const frequency = (/** @type {State} */ { station }) =>
    station ? formatFrequency(station.frequencyHz, 1) : "";
  bindText(app, "sound-frequency", frequency, (text) => {
    const frequencyHz = parseFrequency(
      text,
      frequencyUnit(store.state.station?.frequencyHz ?? 1e6).scale,
    );
    const band = liveBand(store.state);
    if (band && !contains(band, frequencyHz))
      throw new Error("That is outside the band being received.");
    changeStation(app, { frequencyHz });
  });
  const width = (/** @type {State} */ { station }) =>
    station ? formatHertz(station.highHz - station.lowHz, 4) : "";
  bindText(app, "sound-width", width, (text, shown) =>
    setWidth(app, parseFrequency(text, shown.endsWith("kHz") ? 1e3 : 1)),
  );
  byId("sound-mode").append(
    ...Object.entries(MODES).map(([name, { label }]) => new Option(label, name)),
  );
  bindSelect(
    app,
    "sound-mode",
    (state) => state.station?.mode,
    (mode) => chooseMode(app, /** @type {Station["mode"]} */ (mode)),
  );
}

/** @param {App} app */
function bindHearing(app) {
  bindSelect(
    app,
    "sound-agc",
    (state) => state.hearing.agc,
    (agc) => changeHearing(app, { agc: /** @type {Hearing["agc"]} */ (agc) }),
  );
  bindSelect(
    app,
    "sound-deemphasis",
    (state) => state.hearing.deemphasisUs,
    (us) => changeHearing(app, { deemphasisUs: Number(us) }),
  );
  bindSlider(
    app,
    "sound-volume",
    (state) => state.hearing.volume,
    (volume) => changeHearing(app, { volume }),
  );
  bindSlider(
    app,
    "sound-gain",
    (state) => state.hearing.gainDb,
    (gainDb) => changeHearing(app, { gainDb }),
  );
  bindSlider(
    app,
    "sound-squelch",
    (state) => state.hearing.squelchDbfs ?? LOWEST_DBFS,
    (dbfs) => changeHearing(app, { squelchDbfs: dbfs > LOWEST_DBFS ? dbfs : null }),
  );
}

/** A player cannot send the token, so a private server's link has a ticket. @param {App} app */
async function copyStreamLink(app) {
  const { state } = app.store;
  if (!state.station) return;
  const tuning = tuningOf(state.station, state);
  const pass = state.config?.private ? await app.api.request("POST", "ticket") : null;
  const url = app.api.url(receiverPath(String(state.receiverId), "audio"), {
    ...{ frequency_hz: tuning.frequencyHz, mode: tuning.mode, format: "opus" },
    ...{
      low_hz: tuning.lowHz,
      high_hz: tuning.highHz,
      squelch_dbfs: tuning.squelchDbfs ?? undefined,
    },
    deemphasis_us: tuning.deemphasisUs,
    ticket: pass?.ticket,
  });
  const terms = pass ? ` It opens once, within ${pass.expires_s} s.` : "";
  const text = copyText(url.href) ? `Copied a link for mpv or VLC.${terms}` : url.href;
  app.store.set({ notice: { text } });
}

/** @param {App} app */
export function bindListening(app) {
  const { store } = app;
  bindButton(app, "listen", () => toggleListening(app));
  bindButton(app, "sound-play", () => store.set({ listening: !store.state.listening }));
  bindButton(app, "sound-link", () => copyStreamLink(app));
  bindStation(app);
  bindHearing(app);
  store.watch(["station", "listening", "sound", "hearing", "connection"], showStation);
  store.watch(["config", "receiverId", "status", "station"], (state) => {
    disableBecause("listen", state.station ? "" : noSamplesReason(state));
  });
  return keepPlaying(app, showLevel);
}
