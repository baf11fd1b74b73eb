// One event's spectrogram, amplitude and frequency, over a shared time axis.
import { decimalsFor, formatFixed, formatHertz, signed } from "../../base/format.js";
import { clamp, multiples, roundStep } from "../../base/numbers.js";
import { Canvas2d } from "../../plot/canvas2d.js";
import { PALETTE_SIZE, palette } from "../../plot/colours.js";
import { THEME } from "../../plot/theme.js";

/** @import { ColourMapName } from "../../model/state.js" */
/** @import { Box } from "../../plot/layout.js" */

/** @typedef {{min: (number | null)[], max: (number | null)[]}} Trace */
/**
 * @typedef {object} Inspection
 * @property {"ring" | "capture"} source
 * @property {number} from
 * @property {number} to
 * @property {number} frequency_hz
 * @property {number} bandwidth_hz
 * @property {{columns: number, rows: number, step_db: number, levels: string}} spectrogram
 * @property {Trace} amplitude_dbfs
 * @property {Trace} offset_hz
 */
/** Shares of the whole time. @typedef {{from: number, to: number}} Part */

const AXIS_HEIGHT = 18;
const GAP = 4;
const TICK_SPACING = 64;
const MIN_RANGE_DB = 20;
const MAX_RANGE_DB = 60;

/** Colours run from the noise to the peak.
 * @param {Inspection["spectrogram"]} spectrogram @param {ColourMapName} colourMap */
export function spectrogramImage({ columns, rows, step_db: stepDb, levels }, colourMap) {
  const bytes = Uint8Array.from(atob(levels), (letter) => letter.charCodeAt(0));
  const sorted = bytes.slice().sort();
  const top = sorted[sorted.length - 1];
  const range = clamp(
    top - sorted[sorted.length >> 2],
    MIN_RANGE_DB / stepDb,
    MAX_RANGE_DB / stepDb,
  );
  const colours = new Uint32Array(palette(colourMap).buffer);
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  bytes.forEach((level, at) => {
    const index = Math.round(clamp(1 - (top - level) / range, 0, 1) * (PALETTE_SIZE - 1));
    pixels[(rows - 1 - (at % rows)) * columns + Math.floor(at / rows)] = colours[index];
  });
  const element = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  element.getContext("2d")?.putImageData(image, 0, 0);
  return element;
}

/** @param {(number | null)[]} values @returns {number[]} those that are known, ascending */
function sortedOf(values) {
  return values.filter((value) => value !== null).sort((a, b) => a - b);
}

/** A bar for each column of pixels, from the lowest value to the highest, joined to the last.
 * @param {Canvas2d} canvas @param {Box} box @param {Trace} trace @param {Part} part
 * @param {(value: number) => number} heightOf from 0 to 1 @param {string} colour */
function drawTrace(canvas, box, { min, max }, part, heightOf, colour) {
  const columns = Math.round(box.width * canvas.ratio);
  /** @param {number} column */
  const pointAt = (column) => (part.from + ((part.to - part.from) * column) / columns) * min.length;
  /** @param {number} value */
  const yOf = (value) => box.y + (box.height - 1) * (1 - clamp(heightOf(value), 0, 1));
  /** @type {number[]} */
  let last = [];
  for (let column = 0; column < columns; column++) {
    const first = Math.floor(pointAt(column));
    const end = Math.max(Math.floor(pointAt(column + 1)), first + 1);
    const values = sortedOf([...min.slice(first, end), ...max.slice(first, end)]);
    const own = values.length > 0 ? [values[0], values[values.length - 1]] : [];
    if (own.length > 0) {
      const [low, high] = [
        Math.min(own[0], last[1] ?? own[0]),
        Math.max(own[1], last[0] ?? own[1]),
      ];
      const [x, y] = [box.x + column / canvas.ratio, yOf(high)];
      canvas.fill({ x, y, width: 1 / canvas.ratio, height: yOf(low) - y + 1 }, colour);
    }
    last = own;
  }
}

/** @param {Canvas2d} canvas @param {Box} box @param {string} name
 * @param {string} top @param {string} bottom the values at those edges */
function label(canvas, { x, y, width, height }, name, top, bottom) {
  canvas.text(name, x + 4, y + 8, { colour: THEME.text, boxed: true });
  canvas.text(top, x + width - 4, y + 8, { align: "right", boxed: true });
  if (bottom) canvas.text(bottom, x + width - 4, y + height - 8, { align: "right", boxed: true });
}

/** @param {number} hz */
const offsetText = (hz) => signed(formatHertz(hz, 3));

/** @param {Canvas2d} canvas @param {Box} box @param {Trace} trace @param {Part} part */
function drawAmplitude(canvas, box, trace, part) {
  const topDb = Math.ceil((sortedOf(trace.max).at(-1) ?? 0) + 2);
  drawTrace(canvas, box, trace, part, (db) => 10 ** ((db - topDb) / 20), THEME.traces.live);
  label(canvas, box, "Amplitude", `${formatFixed(topDb, 0)} dBFS`, "");
}

/** @param {Canvas2d} canvas @param {Box} box @param {Inspection} data @param {Part} part */
function drawFrequency(canvas, box, { offset_hz: trace, bandwidth_hz: bandwidthHz }, part) {
  // The edges of pulses give a few wild values.
  const values = sortedOf([...trace.min, ...trace.max]);
  const [low, high] = [0.002, 0.998].map((share) => values[Math.floor(share * values.length)] ?? 0);
  const reachHz = Math.max(0.7 * (high - low), bandwidthHz / 50);
  const stepHz = roundStep(reachHz / 10);
  const bottom = Math.floor(((low + high) / 2 - reachHz) / stepHz) * stepHz;
  const top = Math.ceil(((low + high) / 2 + reachHz) / stepHz) * stepHz;
  drawTrace(canvas, box, trace, part, (hz) => (hz - bottom) / (top - bottom), THEME.marker);
  label(canvas, box, "Frequency", offsetText(top), offsetText(bottom));
}

/** @param {Canvas2d} canvas @param {Box} box @param {number} fromS @param {number} toS */
function drawAxis(canvas, { y, width }, fromS, toS) {
  const stepS = roundStep(((toS - fromS) / width) * TICK_SPACING);
  const [scale, unit] = stepS < 0.5 ? [1000, "ms"] : [1, "s"];
  for (const time of multiples(fromS, toS, stepS)) {
    const x = ((time - fromS) / (toS - fromS)) * width;
    const text = `${formatFixed(time * scale, decimalsFor(stepS * scale))} ${unit}`;
    const half = canvas.measure(text) / 2;
    canvas.vertical(x, y, 3, THEME.muted);
    if (x + half <= width && x >= half / 3)
      canvas.text(text, Math.max(x, half), y + 10, { align: "center" });
  }
}

/** @param {HTMLCanvasElement} element
 * @param {{data: Inspection, image: HTMLCanvasElement, startTime: number}} picture the axis counts
 * from `startTime` @param {Part} part */
export function drawChart(element, { data, image, startTime }, part) {
  const { clientWidth: width, clientHeight: height } = element;
  if (width === 0) return;
  const canvas = new Canvas2d(element, { width, height, ratio: devicePixelRatio });
  const room = height - AXIS_HEIGHT;
  const edges = [0, 0.4, 0.7, 1].map((share) => Math.round(share * (room + GAP)));
  const [spectrogram, amplitude, frequency] = [0, 1, 2].map((at) => ({
    x: 0,
    y: edges[at],
    width,
    height: edges[at + 1] - edges[at] - GAP,
  }));
  for (const box of [amplitude, frequency]) canvas.fill(box, THEME.plot);

  const [left, span] = [part.from * image.width, (part.to - part.from) * image.width];
  canvas.context.imageSmoothingQuality = "high";
  canvas.context.drawImage(image, left, 0, span, image.height, 0, 0, width, spectrogram.height);
  const halfHz = data.bandwidth_hz / 2;
  label(canvas, spectrogram, "Spectrogram", offsetText(halfHz), offsetText(-halfHz));
  drawAmplitude(canvas, amplitude, data.amplitude_dbfs, part);
  drawFrequency(canvas, frequency, data, part);
  /** @param {number} share */
  const timeAt = (share) => data.from - startTime + share * (data.to - data.from);
  drawAxis(canvas, { x: 0, y: room, width, height }, timeAt(part.from), timeAt(part.to));
}
