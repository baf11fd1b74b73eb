import {
  formatDateTime,
  formatDuration,
  formatHertz,
  formatSampleRate,
} from "../../base/format.js";
import { resolutionReadings } from "../../model/readings.js";
import { activeReference } from "../../model/reference.js";
import { receiverOf, showsHistory, sweepOf } from "../../model/state.js";
import { Canvas2d } from "../../plot/canvas2d.js";
import { THEME } from "../../plot/theme.js";

/** @import { Scene } from "../../model/scene.js" */
/** @import { Plot } from "../../plot/plot.js" */

const MARGIN = 12;
const LINE_HEIGHT = 18;
const SEPARATOR = "  ·  ";

/** The settings needed to interpret the image. @param {Scene} scene */
function captions(scene) {
  const { state, signal } = scene;
  const { from, to, lineS } = scene.period;
  const { rbw } = resolutionReadings(scene);
  const reference = activeReference(state);
  const integration = state.traces.includes("integration") && state.integration;
  return [
    state.capabilities?.synthetic && "SYNTHETIC DEMO",
    `spectrumd, receiver ${state.receiverId}`,
    `${formatDateTime(from, state.clock)} to ${formatDateTime(to, state.clock)}`,
    `Waterfall: ${state.waterfall}, ${formatDuration(lineS)} per line`,
    rbw !== "–" && `RBW ${rbw}`,
    ...(signal.frame && !showsHistory(state) ? liveCaptions(scene) : []),
    integration && `Integrated for ${formatDuration(integration.doneS)}`,
    reference && `Relative to the reference of ${formatDateTime(reference.time, state.clock)}`,
  ].filter((caption) => typeof caption === "string");
}

/** The current settings, which do not apply to history. @param {Scene} scene */
function liveCaptions(scene) {
  const { state, signal } = scene;
  const [receiver, sweep] = [receiverOf(state), sweepOf(state)];
  if (!receiver) return [];
  return [
    `${receiver.window} window`,
    sweep
      ? `Sweep from ${formatHertz(sweep.start_hz)} to ${formatHertz(sweep.stop_hz)}`
      : `Tuned to ${formatHertz(receiver.frequency_hz)}`,
    formatSampleRate(receiver.sample_rate_hz),
    `Gain ${receiver.gain_db === "auto" ? "auto" : `${receiver.gain_db} dB`}`,
    !sweep && `Min. burst ${resolutionReadings(scene).burst}`,
    `${state.status?.samples_dropped ?? "Unknown"} samples lost`,
    signal.clipping && "CLIPPING",
  ];
}

/** @param {string[]} phrases @param {Canvas2d} canvas @param {number} width */
function wrap(phrases, canvas, width) {
  /** @type {string[]} */
  const lines = [];
  for (const phrase of phrases) {
    const longer = lines.at(-1) + SEPARATOR + phrase;
    if (lines.length > 0 && canvas.measure(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(phrase);
  }
  return lines;
}

/** The plot under a caption, as a PNG. @param {Plot} plot @returns {Promise<Blob | null>} */
export async function captionedPng(plot) {
  // WebGL discards its buffer once the browser has shown it, so it is redrawn.
  const drawing = plot.drawNow();
  if (!drawing) return null;
  const { layout, scene } = drawing;
  const lines = wrap(captions(scene), drawing.canvas, layout.width - 2 * MARGIN);
  const top = Math.round((lines.length * LINE_HEIGHT + MARGIN) * layout.ratio) / layout.ratio;
  const size = { ...layout, height: layout.height + top };
  const element = document.createElement("canvas");
  const canvas = new Canvas2d(element, size);
  canvas.fill({ ...size, x: 0, y: 0 }, THEME.background);
  lines.forEach((line, index) => {
    canvas.text(line, MARGIN, MARGIN / 2 + (index + 0.5) * LINE_HEIGHT, { colour: THEME.text });
  });
  const { x, y, width, height } = layout.waterfall;
  canvas.context.drawImage(plot.waterfallCanvas, x, y + top, width, height);
  canvas.context.drawImage(plot.overlayCanvas, 0, top, layout.width, layout.height);
  return new Promise((resolve) => element.toBlob(resolve, "image/png"));
}
