// A repeating integration as a waterfall, which takes the place of the live one.
import { formatDateTime, formatDay, formatFixed, formatTime } from "../../base/format.js";
import { clamp } from "../../base/numbers.js";
import { levelAt, resample } from "../../base/spectrum.js";
import { quantile } from "../../model/levels.js";
import { poll } from "../../model/poll.js";
import { formatLevel } from "../../model/readings.js";
import { activeReference } from "../../model/reference.js";
import { toPlotUnit } from "../../model/units.js";
import { PALETTE_SIZE, palette } from "../../plot/colours.js";
import { THEME } from "../../plot/theme.js";
import { spectrumOfReply } from "./detail.js";
import { integrationPath, rangeQuery } from "./integration.js";

/** @import { Spectrum } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Point } from "../../plot/layout.js" */
/** @import { Drawing } from "../../plot/plot.js" */
/** @import { SpectrumReply } from "../../protocol/types.js" */

/** A row for each part, oldest first, and the request that they answer.
 * @typedef {{key: string, question: string, rows: (Spectrum & {time: number})[]}} Series */

const MAX_BINS = 2048;
const MAX_LEVELS = 1e6;
const LABEL_SPACING = 40;
/** The last row of a series that runs is fetched again this often. */
const REFRESH_MS = 3000;

/** The last picture, and what it was made from.
 * @type {{inputs: unknown[], image: HTMLCanvasElement, low: number, high: number} | null} */
let painted = null;

/** @param {State} state */
function wantsSeries({ integration, showSeries, traces }) {
  return showSeries && (integration?.repeat ?? 1) > 1 && traces.includes("integration");
}

/** The rows on screen, if the series is shown. @param {State} state */
function seriesRows(state) {
  const { series } = state;
  return wantsSeries(state) && series && series.key === state.integrationKey ? series.rows : null;
}

/** The time that the series on screen covers, or null. @param {State} state */
export function seriesPeriod(state) {
  const [rows, lineS] = [seriesRows(state), state.integration?.seconds ?? 0];
  return rows && { from: rows[0].time, to: rows[rows.length - 1].time + lineS, lineS };
}

/** A part that the disk has lost becomes an empty row, so that a row's index is its part.
 * @param {Series["rows"]} kept @param {(Series["rows"][0] & {part: number})[]} rows
 * @param {number} seconds of each */
export function appendParts(kept, rows, seconds) {
  const all = [...kept];
  for (const row of rows) {
    while (all.length < row.part) {
      const time = row.time - (row.part - all.length) * seconds;
      all.push({ ...row, time, levels: row.levels.map(() => NaN) });
    }
    all.push(row);
  }
  return all;
}

/** @param {App} app */
export function pollSeries(app) {
  const { api, store } = app;
  let loaded = { doneS: 0, atMs: 0 };
  poll(app, async () => {
    const { state } = store;
    const { integration, series } = state;
    if (!integration?.parts || !wantsSeries(state)) return;
    const query = rangeQuery(
      state,
      Math.min(MAX_BINS, Math.floor(MAX_LEVELS / integration.repeat)),
    );
    const question = JSON.stringify([integration.key, query]);
    const known = series?.question === question ? series.rows : [];
    const early = integration.state === "running" && performance.now() - loaded.atMs < REFRESH_MS;
    if (known.length >= integration.parts && (loaded.doneS >= integration.doneS || early)) return;
    const kept = known.slice(0, -1);
    const reply = await api.request("GET", integrationPath(state, integration.key), {
      query: { ...query, series: "true", part: kept.length },
    });
    loaded = { doneS: reply.done_s, atMs: performance.now() };
    const rows = reply.rows.map((/** @type {SpectrumReply & {part: number}} */ row) => ({
      ...spectrumOfReply(row, row.mean_dbfs ?? []),
      merge: "mean",
      time: row.time,
      part: row.part,
    }));
    const all = appendParts(kept, rows, integration.seconds);
    if (store.state.receiverId === state.receiverId)
      store.set({ series: { key: integration.key, question, rows: all } });
  });
}

/** A pixel for each row, the newest on top. The colours span what the rows hold.
 * @param {Drawing} drawing @param {Series["rows"]} rows */
function paint({ scene: { state, range, unit }, layout }, rows) {
  const width = Math.round(layout.waterfall.width);
  const inputs = [
    ...[rows, activeReference(state), unit.label, state.colourMap, state.manualLevels],
    ...[range.startHz, range.stopHz, width],
  ];
  if (painted?.inputs.every((input, index) => input === inputs[index])) return painted;
  const levels = new Float32Array(width * rows.length);
  rows.forEach((row, index) => {
    const columns = resample(toPlotUnit(row, "mean", state), range, width);
    levels.set(columns, (rows.length - 1 - index) * width);
  });
  const low = state.manualLevels?.colourMin ?? quantile(levels, 0.05);
  // The noise keeps to the darkest colours.
  const noiseTop = low + Math.max(10 * (quantile(levels, 0.5) - low), 0.01);
  const high = state.manualLevels?.colourMax ?? Math.max(quantile(levels, 0.998), noiseTop);
  const [colours, pixels] = [palette(state.colourMap), new ImageData(width, rows.length)];
  levels.forEach((level, at) => {
    const entry = 4 * Math.round(clamp((level - low) / (high - low), 0, 1) * (PALETTE_SIZE - 1));
    if (!Number.isNaN(level)) pixels.data.set(colours.subarray(entry, entry + 4), 4 * at);
  });
  const image = Object.assign(document.createElement("canvas"), { width, height: rows.length });
  image.getContext("2d")?.putImageData(pixels, 0, 0);
  return (painted = { inputs, image, low, high });
}

/** Rows are drawn without the time between them that a restart or an unplugged radio took.
 * @param {{time: number}[]} rows @param {number} seconds of each */
export function partsAfterGaps(rows, seconds) {
  const isLate = (/** @type {number} */ part) =>
    rows[part].time - rows[part - 1].time > 1.5 * seconds + 1;
  return [...rows.keys()].slice(1).filter(isLate);
}

/** @param {Drawing} drawing */
export function drawSeries(drawing) {
  const { canvas, layout, scene } = drawing;
  const rows = seriesRows(scene.state);
  if (!rows) return;
  const { x, y, width, height } = layout.waterfall;
  const { image, low, high } = paint(drawing, rows);
  const rowHeight = height / rows.length;
  canvas.fill({ x: 0, y, width: layout.width, height }, THEME.background);
  canvas.context.imageSmoothingEnabled = rowHeight < 1;
  canvas.context.drawImage(image, x, y, width, height);

  const { clock, integration, integrationPart } = scene.state;
  const topOf = (/** @type {number} */ part) => y + (rows.length - 1 - part) * rowHeight;
  let lastDay = "";
  for (let part = rows.length - 1; part >= 0; part -= Math.ceil(LABEL_SPACING / rowHeight)) {
    const [day, top] = [formatDay(rows[part].time, clock), topOf(part) + 10];
    canvas.text(formatTime(rows[part].time, clock), 8, top, { boxed: true });
    if (day !== lastDay) canvas.text(day, 8, top + 16, { boxed: true });
    lastDay = day;
  }
  for (const part of partsAfterGaps(rows, integration?.seconds ?? 0)) {
    const line = [x, x + width].map((end) => [end, topOf(part - 1)]);
    canvas.line(line, THEME.text, [4, 4]);
  }
  if (integrationPart !== null)
    canvas.outline([{ x, y: topOf(integrationPart), width, height: rowHeight }], THEME.marker);
  const decimals = high - low < 3 ? 2 : 1;
  const scale = `${formatFixed(low, decimals)} to ${formatFixed(high, decimals)} ${scene.unit.label}`;
  const name = canvas.shorten(integration?.name ?? "Series", width / 3);
  const style = { align: /** @type {const} */ ("right"), boxed: true, colour: THEME.text };
  canvas.text(Number.isFinite(low) ? `${name}: ${scale}` : name, x + width - 10, y + 12, style);
}

/** The part under a point, or null. @param {Drawing} drawing @param {number} y */
export function partAt({ scene, layout: { waterfall } }, y) {
  const rows = seriesRows(scene.state);
  if (!rows || y < waterfall.y) return null;
  const fromTop = Math.floor(((y - waterfall.y) / waterfall.height) * rows.length);
  return clamp(rows.length - 1 - fromTop, 0, rows.length - 1);
}

/** @param {Drawing} drawing @param {Point} point */
export function readSeries(drawing, point) {
  const { scene, scales } = drawing;
  const row = seriesRows(scene.state)?.[partAt(drawing, point.y) ?? -1];
  if (!row) return null;
  const level = levelAt(toPlotUnit(row, "mean", scene.state), scales.hz(point.x), scales.pixelHz);
  return { level: formatLevel(level, scene), time: formatDateTime(row.time, scene.state.clock) };
}
