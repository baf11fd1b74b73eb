import {
  formatDateTime,
  formatDuration,
  formatFixed,
  formatHertz,
  formatSampleRate,
} from "../../base/format.js";
import { traceLabel } from "../../model/readings.js";
import { activeReference } from "../../model/reference.js";
import { showsHistory } from "../../model/state.js";
import { rowsIn } from "../../model/timeline.js";
import { Canvas2d } from "../../plot/canvas2d.js";
import { THEME } from "../../plot/theme.js";
import { seriesPeriod } from "../measure/series.js";
import { notesOnScreen } from "../notes/overlay.js";

/** @import { Grid } from "../../base/spectrum.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Plot } from "../../plot/plot.js" */

const MARGIN = 12;
const MAX_NOTES = 12;
const LINE_HEIGHT = 18;
const SEPARATOR = "  ·  ";

/** What is needed to interpret the image. @param {Scene} scene */
export function captions(scene) {
  const { state, signal, traces } = scene;
  const series = seriesPeriod(state);
  const { from, to, lineS } = series ?? scene.period;
  const reference = activeReference(state);
  const integration = state.traces.includes("integration") && state.integration;
  // Traces that were taken alike share their settings; others are named.
  /** @type {Map<string, string[]>} */
  const alike = new Map();
  for (const trace of traces) {
    const key = JSON.stringify(settingsOf(trace));
    alike.set(key, [...(alike.get(key) ?? []), traceLabel(trace.name, scene)]);
  }
  const settings = [...alike].flatMap(([key, names]) => {
    const [first = "settings unknown", ...rest] = JSON.parse(key);
    return [alike.size > 1 ? `${names.join(", ")}: ${first}` : first, ...rest];
  });
  const shown = series ? [] : signal.rows.list.filter(({ time }) => time >= from && time < to);
  const rows = scene.lines.flatMap((line) => rowsIn(signal, line));
  const gains = new Set(rows.flatMap(({ data }) => data.acquisition?.gainDb?.toFixed(1) ?? []));
  return [
    state.capabilities?.synthetic && "SYNTHETIC DEMO",
    `spectrumd, receiver ${state.receiverId}`,
    `${formatDateTime(from, state.clock)} to ${formatDateTime(to, state.clock)}`,
    `Waterfall: ${series ? "series" : state.waterfall}, ${formatDuration(lineS)} per line`,
    ...(traces.length === 0 && signal.frame && !showsHistory(state)
      ? settingsOf(signal.frame)
      : settings),
    shown.some(({ data }) => data.clipping) &&
      !traces.some((trace) => trace.clipping) &&
      "CLIPPING on the waterfall",
    gains.size > 1 && "Several gains on the waterfall",
    shown.some((row) => row.afterLoss) && "Samples were lost",
    integration && `Integrated for ${formatDuration(integration.durationS)}`,
    reference && `Relative to the reference of ${formatDateTime(reference.time, state.clock)}`,
    ...(series ? [] : notesOnScreen(scene))
      .slice(0, MAX_NOTES)
      .map(({ time, text }) => `Note, ${formatDateTime(time, state.clock).slice(5, 19)}: ${text}`),
  ].filter((caption) => typeof caption === "string");
}

/** Those of its settings that are known. @param {Grid} grid */
function settingsOf({ noiseBandwidthHz, acquisition, clipping }) {
  const { gainDb, calibrationDb, mixed, receiver, shortestBurstS } = acquisition ?? {};
  const sweep = receiver?.sweep;
  const tuning = receiver && [
    `${receiver.window} window`,
    sweep
      ? `Sweep from ${formatHertz(sweep.start_hz)} to ${formatHertz(sweep.stop_hz)}`
      : `Tuned to ${formatHertz(receiver.frequency_hz)}`,
    formatSampleRate(receiver.sample_rate_hz),
  ];
  return [
    noiseBandwidthHz > 0 && `RBW ${formatHertz(noiseBandwidthHz, 3)}`,
    ...(tuning ?? []),
    typeof gainDb === "number" && `Gain ${formatFixed(gainDb, 1)} dB`,
    receiver?.gain_db === "agc" && "Tuner AGC",
    mixed && "Several gains",
    typeof calibrationDb === "number" && `Calibration ${formatFixed(calibrationDb, 2)} dB`,
    shortestBurstS && !sweep && `Min. burst ${formatDuration(shortestBurstS)}`,
    clipping && "CLIPPING",
  ].filter((caption) => typeof caption === "string");
}

/** @param {string[]} phrases @param {Canvas2d} canvas @param {number} width */
function wrap(phrases, canvas, width) {
  /** @type {string[]} */
  const lines = [];
  for (const phrase of phrases) {
    const longer = lines.at(-1) + SEPARATOR + phrase;
    if (lines.length > 0 && canvas.measure(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(canvas.shorten(phrase, width));
  }
  return lines;
}

/** The plot under a caption, as a PNG. @param {Plot} plot @returns {Promise<Blob | null>} */
export async function captionedPng(plot) {
  // WebGL discards its buffer once the browser has shown it, so it is redrawn.
  const drawing = plot.drawNow();
  if (!drawing) return null;
  const { layout, scene } = drawing;
  const lines = wrap(captions(scene), drawing.canvas, layout.fullWidth - 2 * MARGIN);
  const top = Math.round((lines.length * LINE_HEIGHT + MARGIN) * layout.ratio) / layout.ratio;
  const size = { ...layout, width: layout.fullWidth, height: layout.height + top };
  const element = document.createElement("canvas");
  const canvas = new Canvas2d(element, size);
  canvas.fill({ ...size, x: 0, y: 0 }, THEME.background);
  lines.forEach((line, index) => {
    canvas.text(line, MARGIN, MARGIN / 2 + (index + 0.5) * LINE_HEIGHT, { colour: THEME.text });
  });
  const { x, y, width, height } = layout.waterfall;
  canvas.context.drawImage(plot.waterfallCanvas, x, y + top, width, height);
  canvas.context.drawImage(plot.overlayCanvas, 0, top, layout.fullWidth, layout.height);
  return new Promise((resolve) => element.toBlob(resolve, "image/png"));
}
