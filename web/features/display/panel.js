// The Display panel.
import { decimalsFor, formatDuration, formatFixed } from "../../base/format.js";
import { levelUnitIn, parseNumber } from "../../base/parse.js";
import { DEFAULT_LEVELS, areValidLevels } from "../../model/levels.js";
import { TRACE_NAMES, isRemote, noSamplesReason } from "../../model/state.js";
import { plotUnit, powerUnit } from "../../model/units.js";
import { resetHolds, showTrace } from "../../model/view.js";
import { byId, disableBecause, setText } from "../../ui/dom.js";
import { bindButton, bindFlag, bindSelect, bindSwitch, bindText } from "../../ui/fields.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Plot } from "../../plot/plot.js" */

const LEVEL_NAMES = /** @type {const} */ (["top", "bottom", "colourMax", "colourMin"]);

/** @param {App} app @param {Plot} plot */
function bindLevels(app, plot) {
  const { store } = app;
  const current = () => store.state.manualLevels ?? plot.drawing?.scene.levels ?? DEFAULT_LEVELS;
  const setAutomatic = (/** @type {boolean} */ on) =>
    store.set({ manualLevels: on ? null : current() });
  bindSwitch(app, "auto-levels", (state) => !state.manualLevels, setAutomatic);
  const refreshers = LEVEL_NAMES.map((name) => {
    const show = () =>
      formatFixed(current()[name], decimalsFor((current().top - current().bottom) / 100));
    return bindText(app, `level-${name}`, show, (text) => {
      const { label } = plotUnit(store.state);
      if (![label, ""].includes(levelUnitIn(text))) throw new Error(`The axis is in ${label}.`);
      const manualLevels = { ...current(), [name]: parseNumber(text) };
      if (!areValidLevels(manualLevels)) {
        throw new Error("The upper level must be above the lower, and both within ±400 dB.");
      }
      store.set({ manualLevels });
    });
  });
  plot.watchScene(() => refreshers.forEach((refresh) => refresh()));
}

/** @param {App} app */
function bindUnit(app) {
  const { store } = app;
  const shown = (/** @type {State} */ state) =>
    state.unit === "dbm" && powerUnit(state).label !== "dBm" ? "dbfs" : state.unit;
  bindSelect(app, "unit", shown, (unit) => {
    store.set({ unit: /** @type {State["unit"]} */ (unit), manualLevels: null });
  });
  store.watch(["acquisition"], ({ acquisition }) => {
    const calibrated = typeof acquisition?.calibrationDb === "number";
    Object.assign(byId("unit-dbm"), {
      disabled: !calibrated,
      text: calibrated ? "dBm" : "dBm (needs a calibration)",
    });
  });
}

/** The values of the Speed list. */
export function listedSpeeds() {
  return [...byId("select-lineS", HTMLSelectElement).options].map(({ value }) => value);
}

/** A zoom in time gives speeds that are not in the list. @param {App} app */
function bindSpeed(app) {
  const other = byId("other-lineS", HTMLOptionElement);
  const listed = listedSpeeds();
  /** @param {State} state */
  function shown({ lineS }) {
    const name = String(lineS ?? "auto");
    other.hidden = listed.includes(name);
    if (!other.hidden) setText(other, `${formatDuration(Number(lineS))} per line`);
    return other.hidden ? name : other.value;
  }
  bindSelect(app, "select-lineS", shown, (name) => {
    if (name !== other.value) app.store.set({ lineS: name === "auto" ? null : Number(name) });
  });
}

/** @param {App} app @param {Plot} plot  */
export function bindDisplayPanel(app, plot) {
  const { store } = app;
  for (const name of TRACE_NAMES) {
    const shown = (/** @type {State} */ state) => state.traces.includes(name);
    bindSwitch(app, `trace-${name}`, shown, (on) => showTrace(app, name, on));
  }
  bindFlag(app, "persistence");
  bindFlag(app, "labels");
  for (const key of /** @type {const} */ ([
    "waterfall",
    "colourMap",
    "clock",
    "averageS",
    "traceShare",
  ])) {
    const numeric = typeof store.state[key] === "number";
    const commit = (/** @type {string} */ value) =>
      store.set({ [key]: numeric ? Number(value) : value });
    bindSelect(app, `select-${key}`, (state) => state[key], commit);
  }
  bindButton(app, "restart-holds", () => resetHolds(app));
  store.watch(["integration", "subtract", "config", "receiverId"], (state) => {
    const { integration, subtract } = state;
    disableBecause("trace-integration", integration ? "" : "Start one under Measure.");
    const subtracted = subtract ? "Not while a reference is subtracted." : "";
    disableBecause("persistence", isRemote(state) ? noSamplesReason(state) : subtracted);
  });
  bindUnit(app);
  bindSpeed(app);
  bindLevels(app, plot);
}
