// The Measure panel's markers, channel and peak table.
import { formatFixed, formatFrequency } from "../../base/format.js";
import { acquisitionFrom } from "../../model/acquisition.js";
import { traceLabel } from "../../model/readings.js";
import { levelUnit } from "../../model/units.js";
import { byId, disableBecause, fillTable, setNote, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { channelReadings, measuresIntegration, toggleChannel } from "./band_power.js";
import {
  addMarker,
  markNextPeak,
  markStrongestPeak,
  markerReadings,
  placeMarker,
  removeMarker,
} from "./markers.js";

/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { State } from "../../model/state.js" */

/** @param {App} app @param {Scene} scene */
export function showMarkers({ store }, scene) {
  if (scene.state.panel !== "measure") return;
  const rows = markerReadings(scene).map(({ name, frequencyText, levelText, delta }) => [
    name,
    delta ? `${frequencyText}\n${delta.frequencyText}` : frequencyText,
    delta ? `${levelText}\n${delta.levelText}` : levelText,
  ]);
  const body = fillTable("marker-rows", rows, (activeMarker) => store.set({ activeMarker }));
  [...body.rows].forEach((row, index) => {
    row.ariaCurrent = index === scene.state.activeMarker ? "true" : null;
  });
  const [trace] = scene.traces;
  setText("marker-source", trace ? `on ${traceLabel(trace.name, scene)}` : "");
}

/** @param {State} state */
function showChannel(state) {
  const readings = channelReadings(state);
  byId("channel-readings").hidden = !state.channel;
  byId("channel-help").hidden = state.channel !== null;
  const partial = readings?.partial
    ? "Only part of this band was measured. The rest is outside the tuning."
    : "";
  setNote("channel-note", state.channel ? state.measurementError || partial : "");
  setText("select-channel", state.channel ? "Clear band" : "Select band");
  for (const name of /** @type {const} */ (["width", "power", "density", "occupied"])) {
    setText(`channel-${name}`, readings?.[name] ?? "–");
  }
}

/** @param {App} app @param {State} state */
function showPeaks(app, state) {
  const { measurement, measurementError } = state;
  const unit = levelUnit(state);
  const offsetDb = measurement
    ? unit.offsetDb(measurement.noise_bandwidth_hz, acquisitionFrom(measurement))
    : 0;
  const [shiftDb, label] = Number.isNaN(offsetDb) ? [0, "dBFS"] : [offsetDb, unit.label];
  const rows = measurement?.peaks.map(({ frequency_hz: hz, level_dbfs: dbfs, carrier }) => [
    formatFrequency(hz, measurement.bin_hz / (carrier ? 20 : 1)),
    `${formatFixed(dbfs + shiftDb, 1)} ${label}`,
    `${formatFixed(dbfs - measurement.floor_dbfs, 1)} dB`,
  ]);
  fillTable("peak-rows", rows ?? [], (index) => {
    if (measurement) placeMarker(app, measurement.peaks[index].frequency_hz);
  });
  const place = state.channel ? "in the band" : "in view";
  setText("peak-source", measuresIntegration(state) ? `${place}, integrated` : place);
  setNote("peak-note", measurementError || (rows?.length === 0 ? "No peaks above the noise." : ""));
}

/** @param {App} app */
export function bindMeasurements(app) {
  const { store } = app;
  bindButton(app, "marker-peak", () => markStrongestPeak(app));
  bindButton(app, "marker-next", () => markNextPeak(app, "weaker"));
  bindButton(app, "marker-add", () => addMarker(app));
  bindButton(app, "marker-remove", () => removeMarker(app));
  bindButton(app, "select-channel", () => toggleChannel(app));
  bindButton(app, "find-peak", () => markStrongestPeak(app));
  bindButton(app, "channel-tool", () => toggleChannel(app));
  store.watch(["tool", "channel"], ({ tool, channel }) => {
    byId("channel-tool").ariaPressed = String(tool === "channel" || channel !== null);
  });
  store.watch(["markers"], ({ markers }) => {
    disableBecause("marker-remove", markers.length > 0 ? "" : "There is no marker.");
    byId("marker-help").hidden = markers.length > 0;
  });
  store.watch(
    ["measurement", "measurementError", "channel", "unit", "config", "until", "paused"],
    (state) => {
      showChannel(state);
      showPeaks(app, state);
    },
  );
}
