// The gain in use, the headroom, and what to do about them.
import { sentenceOf } from "../../base/errors.js";
import { formatFixed } from "../../base/format.js";
import { receiverOf } from "../../model/state.js";
import { byId, setNote, setStatusNote, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Plot } from "../../plot/plot.js" */

/** For a source that does not list its steps. */
const PLAIN_GAINS_DB = [0, 10, 20, 30, 40, 50];

const decibels = (/** @type {number} */ db) => `${formatFixed(db, 1)} dB`;

/** @param {State} state */
function gainsOf({ capabilities }) {
  return capabilities?.gains_db.length ? capabilities.gains_db : PLAIN_GAINS_DB;
}

/** What the user can do about a gain that is off. @param {State} state @param {boolean} tooHigh */
function remedy(state, tooHigh) {
  const [setting, inUseDb] = [receiverOf(state)?.gain_db, state.status?.gain_in_use_db];
  if (setting === "agc") return "Choose Auto or a fixed gain.";
  if (typeof inUseDb !== "number") return "";
  const gains = gainsOf(state);
  if (tooHigh && inUseDb <= Math.min(...gains))
    return "The gain is at its lowest: fit an attenuator or a filter.";
  if (!tooHigh && inUseDb >= Math.max(...gains))
    return "The gain is at its highest: check the antenna.";
  if (setting !== "auto") return `${tooHigh ? "Lower" : "Raise"} the gain, or choose Auto.`;
  return tooHigh
    ? "Auto lowers the gain if this lasts."
    : "Auto raises the gain after ten minutes without overload.";
}

/** `word` is for the status bar. @param {State} state @param {boolean} clipping
 * @returns {{word: string, severity: "" | "warn" | "bad", advice: string}} */
export function gainVerdict(state, clipping) {
  if (!state.status) return { word: "", severity: "", advice: "" };
  const { gain_verdict: verdict, headroom_db: headroomDb } = state.status;
  if (clipping || verdict === "too_high") {
    const advice = `Strong signals overload the radio, which then shows false ones. ${remedy(state, true)}`;
    const word = verdict === "too_high" ? "Gain too high" : "Clipping";
    return { word, severity: "bad", advice: advice.trim() };
  }
  if (verdict === "too_low") {
    const advice = `Weak signals are lost in the radio’s own noise. ${remedy(state, false)}`;
    return { word: "Gain too low", severity: "warn", advice: advice.trim() };
  }
  const word =
    typeof headroomDb === "number" ? `Headroom ${formatFixed(headroomDb, 0)} dB` : "No clipping";
  const agc =
    receiverOf(state)?.gain_db === "agc" &&
    "The radio moves its gain by itself, so levels cannot be compared.";
  return { word, severity: "", advice: agc || (verdict === "good" ? "The gain is right." : "") };
}

/** Options are kept while they are the same, so that an open list stays open. @param {State} state */
function listGains(state) {
  const select = byId("gain_db", HTMLSelectElement);
  const [gain, inUseDb] = [receiverOf(state)?.gain_db ?? "auto", state.status?.gain_in_use_db];
  const steps = [...new Set([...gainsOf(state), gain])].filter((db) => typeof db === "number");
  const agc = state.capabilities?.agc || gain === "agc" ? ["agc"] : [];
  const values = ["auto", ...steps.sort((a, b) => a - b), ...agc];
  if ([...select.options].map(({ value }) => value).join() !== values.join()) {
    const label = (/** @type {string | number} */ db) =>
      typeof db === "number" ? decibels(db) : "Tuner AGC";
    select.replaceChildren(...values.map((db) => new Option(label(db), String(db))));
    select.value = String(gain);
  }
  const picked = gain === "auto" && typeof inUseDb === "number";
  setText(select.options[0], picked ? `Auto ${decibels(inUseDb)}` : "Auto gain");
}

/** @param {App} app @param {Plot} plot */
export function bindGain(app, plot) {
  const { store, signal } = app;
  function show() {
    const { state } = store;
    const { word, severity, advice } = gainVerdict(state, signal.clipping);
    const {
      gain_in_use_db: inUseDb,
      headroom_db: headroomDb,
      dbm_unavailable: why,
      tuning_uncertainty_hz: offHz,
    } = state.status ?? {};
    setNote("clipping", word);
    byId("clipping").dataset.severity = severity;
    const none = receiverOf(state)?.gain_db === "agc" ? "Set by the radio" : "–";
    setText("gain-in-use", typeof inUseDb === "number" ? decibels(inUseDb) : none);
    setText("headroom", typeof headroomDb === "number" ? decibels(headroomDb) : "–");
    setStatusNote("gain-advice", { text: advice, severity: severity && "warn" });
    setNote(
      "tuning-uncertainty",
      offHz ? `The tuner’s steps may shift frequencies by ${offHz} Hz.` : "",
    );
    setNote("dbm-reason", why ? sentenceOf(why) : "");
  }
  store.watch(["config", "receiverId", "capabilities", "status"], listGains);
  store.watch(["config", "status"], show);
  plot.watchScene(show);
  bindButton(app, "clipping", () => store.set({ panel: "radio" }));
}
