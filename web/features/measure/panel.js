// The Measure panel's markers, channel and peak table.
import { formatFixed, formatFrequency } from "../../base/format.js";
import { traceLabel } from "../../model/readings.js";
import { showsHistory } from "../../model/state.js";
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
  setText("select-channel", state.channel ? "Clear band" : "Select band");
  for (const name of /** @type {const} */ (["width", "power", "density", "occupied"])) {
    setText(`channel-${name}`, readings?.[name] ?? "–");
  }
}

/** @param {App} app @param {State} state */
function showPeaks(app, state) {
  const { measurement, measurementError } = state;
  const unit = levelUnit(state);
  const rows = measurement?.peaks.map(({ frequency_hz: hz, level_dbfs: dbfs }) => [
    formatFrequency(hz, measurement.bin_hz),
    `${formatFixed(dbfs + unit.offsetDb(measurement.noise_bandwidth_hz), 1)} ${unit.label}`,
    `${formatFixed(dbfs - measurement.floor_dbfs, 1)} dB`,
  ]);
  fillTable("peak-rows", rows ?? [], (index) => {
    if (measurement) placeMarker(app, measurement.peaks[index].frequency_hz);
  });
  const place = state.channel ? "in the band" : "in view";
  setText("peak-source", measuresIntegration(state) ? `${place}, integrated` : place);
  const inHistory =
    showsHistory(state) &&
    "Band power and peaks are measured live only. For the past, see the History panel.";
  setNote(
    "peak-note",
    inHistory || measurementError || (rows?.length === 0 ? "No peaks above the noise." : ""),
  );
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
