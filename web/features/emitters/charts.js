// An emitter's picture, and its small charts.
import {
  clockOffset,
  formatDay,
  formatDuration,
  formatFixed,
  formatHertz,
  formatTime,
} from "../../base/format.js";
import { palette } from "../../plot/colours.js";
import { byId, create, setText } from "../../ui/dom.js";

/** @import { Clock } from "../../base/format.js" */
/** @import { ColourMapName } from "../../model/state.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */
/** @import { EmitterDetail } from "./index.js" */

/** From 0 to 1 along the chart, and up it. @typedef {{x: number, y: number, title: string}} Mark */

const [HOUR_S, DAY_S] = [3600, 86400];
/** A smaller range would make a trend of the scatter. */
const MIN_RANGE_DB = 12;

/** A figure is hidden without marks.
 * @param {string} id @param {Mark[]} marks @param {string[]} captions left, middle and right */
function showChart(id, marks, captions) {
  const figure = byId(id);
  figure.hidden = marks.length === 0;
  const elements = marks.map(({ x, y, title }) => {
    const element = create("i", { title });
    element.style.setProperty("--x", String(x));
    element.style.setProperty("--y", String(y));
    return element;
  });
  figure.querySelector(".marks")?.replaceChildren(...elements);
  figure
    .querySelectorAll("figcaption span")
    .forEach((span, at) => setText(span, captions[at] ?? ""));
}

/** @param {number[]} levels */
function levelScale(levels) {
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const rangeDb = Math.max(high - low, MIN_RANGE_DB);
  const [from, to] = [low, high].map((level) => formatFixed(level, 0));
  return {
    yOf: (/** @type {number} */ level) => 0.5 + (level - (low + high) / 2) / rangeDb,
    caption: `${from === to ? from : `${from} to ${to}`} dBFS`,
  };
}

/** The server counts by hours of UTC, which begin at half past in some zones.
 * @param {number[]} hours @param {number} offsetS */
export function hoursByClock(hours, offsetS) {
  return hours
    .map((value, hour) => ({ value, startS: (hour * HOUR_S + offsetS + DAY_S) % DAY_S }))
    .sort((a, b) => a.startS - b.startS);
}

/** @param {EmitterDetail} emitter @param {Clock} clock */
export function showHours({ hours, kind, last_seen: time }, clock) {
  const most = Math.max(...hours);
  const unit = kind === "continuous" ? "min" : "transmissions";
  const ordered = hoursByClock(hours, clockOffset(time, clock));
  const nameOf = (/** @type {number} */ index) =>
    formatTime(ordered[index].startS, "utc").slice(0, 5);
  const marks = ordered.map(({ value }, index) => ({
    x: index / 23,
    y: value / most,
    title: `From ${nameOf(index)}: ${Math.round(value)} ${unit}`,
  }));
  const zone = clock === "utc" ? " UTC" : "";
  showChart("emitter-hours", most > 0 ? marks : [], [nameOf(0), nameOf(12) + zone, nameOf(23)]);
}

/** @param {EmitterDetail} emitter */
export function showTrend({ days }) {
  if (days.length < 2) return showChart("emitter-trend", [], []);
  const [from, to] = [days[0].time, days[days.length - 1].time];
  const { yOf, caption } = levelScale(days.map((day) => day.level_dbfs));
  const marks = days.map(({ time, level_dbfs: level, count }) => ({
    x: (time - from) / (to - from),
    y: yOf(level),
    title: `${formatDay(time, "utc")}: ${formatFixed(level, 1)} dBFS, ${count}×`,
  }));
  showChart("emitter-trend", marks, [formatDay(from, "utc"), caption, formatDay(to, "utc")]);
}

/** @param {RadioEvent[]} events @param {Clock} clock */
export function showTimeline(events, clock) {
  if (events.length < 2) return showChart("emitter-timeline", [], []);
  const times = events.map(({ time }) => time);
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const nameOf = (/** @type {number} */ time) =>
    `${to - from > DAY_S / 2 ? `${formatDay(time, clock)} ` : ""}${formatTime(time, clock).slice(0, to - from > 600 ? 5 : 8)}`;
  const { yOf, caption } = levelScale(events.map((event) => event.peak_dbfs));
  const marks = events.map(({ time, peak_dbfs: level }) => ({
    x: (time - from) / (to - from || 1),
    y: yOf(level),
    title: `${formatTime(time, clock)}: ${formatFixed(level, 1)} dBFS`,
  }));
  showChart("emitter-timeline", marks, [nameOf(from), caption, nameOf(to)]);
}

/** @param {EmitterDetail} emitter @param {ColourMapName} colourMap */
export function showPicture({ picture }, colourMap) {
  byId("emitter-picture").hidden = !picture;
  if (!picture) return;
  const { columns, rows } = picture;
  const [image, colours, levels] = [
    new ImageData(columns, rows),
    palette(colourMap),
    atob(picture.levels),
  ];
  for (let cell = 0; cell < Math.min(columns * rows, levels.length); cell++) {
    const at = 4 * levels.charCodeAt(cell);
    image.data.set(colours.subarray(at, at + 4), 4 * cell);
  }
  const canvas = byId("emitter-canvas", HTMLCanvasElement);
  Object.assign(canvas, { width: columns, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  const size = `${formatDuration(picture.duration_s)} across, ${formatHertz(picture.stop_hz - picture.start_hz, 2)} high`;
  setText("emitter-picture-size", `A typical burst: ${size}`);
}
