// One table gives both the keys' actions and the help sheet.
import { clamp } from "../base/numbers.js";
import { MODES } from "../features/audio/modes.js";
import { changeAudioSettings, changeVfo, setMode, toggleListening } from "../features/audio/vfo.js";
import { noIqReason } from "../features/events/loader.js";
import { savePng } from "../features/export/index.js";
import {
  addMarker,
  markNextPeak,
  markStrongestPeak,
  removeMarker,
} from "../features/measure/markers.js";
import { storeReference } from "../features/measure/reference.js";
import { toggleSweep } from "../features/receiver/sweep.js";
import { stepTuning } from "../features/receiver/tuning.js";
import { attempt } from "../model/app.js";
import { adjustLevels } from "../model/levels.js";
import { COLOUR_MAP_NAMES } from "../model/state.js";
import { returnToLive, scrollTime, togglePause, zoomTime } from "../model/time_navigation.js";
import { panBy, showTrace, zoomBy } from "../model/view.js";
import { byId, create } from "./dom.js";
import { bindButton } from "./fields.js";
import { toggleChannel, togglePanel, toggleTool } from "./toolbar.js";

/** @import { ModeName } from "../features/audio/modes.js" */
/** @import { App } from "../model/app.js" */
/** @import { Plot } from "../plot/plot.js" */

/** The action is told which of its keys was pressed.
 * @typedef {[keys: string[], meaning: string, action: (which: number) => unknown]} Shortcut */

/** @type {Record<string, string>} */
const KEY_CAPS = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Delete: "Del",
  Home: "Home",
  PageUp: "PgUp",
  PageDown: "PgDn",
  "-": "−",
};
/** @type {Record<string, string>} */
const ALIASES = { "=": "+", Backspace: "Delete" };
const PANELS = ["radio", "display", "measure", "goto", "export", "history", "events"];

/** @param {App} app @param {Plot} plot @returns {Record<string, Shortcut[]>} */
function shortcuts(app, plot) {
  const { store, signal } = app;
  /** @param {number} share */
  function shiftLevels(share) {
    const levels = store.state.manualLevels ?? plot.drawing?.scene.levels;
    if (!levels) return;
    store.set({
      manualLevels: adjustLevels(levels, { shiftDb: (levels.top - levels.bottom) * share }),
    });
  }
  function nextColourMap() {
    const next = COLOUR_MAP_NAMES.indexOf(store.state.colourMap) + 1;
    store.set({ colourMap: COLOUR_MAP_NAMES[next % COLOUR_MAP_NAMES.length] });
  }
  function typeFrequency() {
    if (!store.state.access?.owner) store.set({ panel: "goto" });
    byId(store.state.access?.owner ? "frequency_hz" : "view-centre").focus();
  }
  return {
    Move: [
      [["+", "-"], "Zoom in, out", (which) => zoomBy(app, which ? 2 : 0.5)],
      [["ArrowLeft", "ArrowRight"], "Pan", (which) => panBy(app, which ? 0.1 : -0.1)],
      [["0"], "Whole span", () => store.set({ zoom: null })],
      [["f"], "Type a frequency", typeFrequency],
      [["[", "]"], "Tune down, up", (which) => stepTuning(app, which ? 1 : -1)],
      [["w"], "Sweep to live, and back", () => toggleSweep(app)],
      [["1", "2", "3", "4", "5", "6", "7"], "Panels", (which) => togglePanel(app, PANELS[which])],
      [["Escape"], "Close the panel", () => store.set({ panel: null, tool: "pan", notice: null })],
      [["?"], "This sheet", showHelp],
    ],
    Time: timeShortcuts(app),
    See: [
      [[" "], "Pause", () => togglePause(app)],
      [["ArrowUp", "ArrowDown"], "Shift the levels", (which) => shiftLevels(which ? 0.05 : -0.05)],
      [["a"], "Automatic levels", () => store.set({ manualLevels: null })],
      [["h"], "Max hold", () => showTrace(app, "max")],
      [["v"], "Average", () => showTrace(app, "average")],
      [["x"], "Restart holds", () => signal.restartHolds()],
      [["d"], "Persistence", () => store.set({ persistence: !store.state.persistence })],
      [["c"], "Next colour map", nextColourMap],
    ],
    Listen: soundShortcuts(app),
    Measure: [
      [["p"], "Marker to the peak", () => markStrongestPeak(app)],
      [["n"], "Next weaker peak", () => markNextPeak(app, "weaker")],
      [
        [",", "."],
        "Peak to the left, right",
        (which) => markNextPeak(app, which ? "right" : "left"),
      ],
      [["m"], "Add a marker", () => addMarker(app)],
      [["Delete"], "Remove the marker", () => removeMarker(app)],
      [["b"], "Choose or remove a band", () => toggleChannel(app)],
      [["r"], "Store a reference", () => storeReference(app)],
      [["s"], "Save a PNG", () => savePng(plot)],
    ],
  };
}

/** @param {App} app @returns {Shortcut[]} */
function timeShortcuts(app) {
  function typeDate() {
    app.store.set({ panel: "history" });
    byId("jump-time", HTMLInputElement).select();
    byId("jump-time").focus();
  }
  function boxSamples() {
    if (noIqReason(app.store.state)) throw new Error(noIqReason(app.store.state));
    toggleTool(app, "iq");
  }
  return [
    [["PageDown", "PageUp"], "Back, forward", (which) => scrollTime(app, which ? 0.5 : -0.5)],
    [["i", "o"], "Zoom in, out", (which) => zoomTime(app, which ? 3 : 1 / 3)],
    [["g"], "Go to a date", typeDate],
    [["Home"], "Back to live", () => returnToLive(app)],
    [["e"], "Box the events", () => app.store.set({ showEvents: !app.store.state.showEvents })],
    [["q"], "Save a box of IQ", boxSamples],
  ];
}

/** @param {App} app @returns {Shortcut[]} */
function soundShortcuts(app) {
  const { store } = app;
  /** @param {number} direction */
  function step(direction) {
    const { vfo } = store.state;
    if (vfo)
      changeVfo(app, {
        frequencyHz: vfo.frequencyHz + direction * MODES[vfo.mode].stepHz,
      });
  }
  function nextMode() {
    const modes = /** @type {ModeName[]} */ (Object.keys(MODES));
    const { vfo } = store.state;
    if (vfo) setMode(app, modes[(modes.indexOf(vfo.mode) + 1) % modes.length]);
  }
  const louder = (/** @type {number} */ change) =>
    changeAudioSettings(app, { volume: clamp(store.state.audioSettings.volume + change, 0, 1) });
  return [
    [["l"], "Listen, stop", () => toggleListening(app)],
    [["j", "k"], "A step down, up", (which) => step(which ? 1 : -1)],
    [["t"], "Next mode", nextMode],
    [["y", "u"], "Quieter, louder", (which) => louder(which ? 0.1 : -0.1)],
  ];
}

function showHelp() {
  byId("help-dialog", HTMLDialogElement).showModal();
}

/** @param {string} title @param {Shortcut[]} group */
function helpSection(title, group) {
  const entries = group.flatMap(([keys, meaning]) => {
    const caps = keys.length > 2 ? [`${keys[0]}–${keys.at(-1)}`] : keys;
    const marks = caps.map((key) => create("kbd", {}, KEY_CAPS[key] ?? key.toUpperCase()));
    return [create("dt", {}, ...marks), create("dd", {}, meaning)];
  });
  return create("section", {}, create("h3", {}, title), create("dl", {}, ...entries));
}

/** Whether the key is meant for the browser, or for the control that has the focus.
 * @param {KeyboardEvent} event */
function isTaken(event) {
  const target = /** @type {Element} */ (event.target);
  // Many layouts need AltGr or Option for brackets.
  const combined = event.ctrlKey || event.altKey || event.metaKey;
  if (combined && (event.metaKey || !"[]".includes(event.key))) return true;
  if (document.querySelector("dialog[open]")) return true;
  if (target.matches("[type=range]")) return /^(Arrow|Page|Home|End)/.test(event.key);
  if (target.matches("input:not([type=checkbox]), select")) return event.key !== "Escape";
  if (/^(Arrow|Page)(Up|Down)$/.test(event.key)) return target.closest("#panel") !== null;
  return event.key === " " && target.matches("button, input");
}

/** @param {App} app @param {Plot} plot */
export function bindShortcuts(app, plot) {
  const groups = shortcuts(app, plot);
  byId("help-keys").append(...Object.entries(groups).map((group) => helpSection(...group)));
  for (const id of ["help", "show-help"]) bindButton(app, id, showHelp);
  // A clicked button lets go of the focus, or Space would press it again instead of pausing.
  addEventListener("click", (event) => {
    if (event.detail > 0 && document.activeElement instanceof HTMLButtonElement) {
      document.activeElement.blur();
    }
  });
  addEventListener("keydown", (event) => {
    if (isTaken(event)) return;
    if (event.target instanceof HTMLInputElement && event.target.type === "text") {
      event.target.blur();
      return;
    }
    const key =
      ALIASES[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
    const shortcut = Object.values(groups)
      .flat()
      .find(([keys]) => keys.includes(key));
    if (!shortcut) return;
    const [keys, , action] = shortcut;
    event.preventDefault();
    attempt(app, () => action(keys.indexOf(key)));
  });
}
