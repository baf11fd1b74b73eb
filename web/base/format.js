// Numbers as people read them.
import { clamp } from "./numbers.js";

/** @typedef {{scale: number, name: string}} FrequencyUnit */
/** @typedef {"utc" | "local"} Clock */

const DIGIT_GAP = "\u202f";

/** No GHz: 1420 MHz and 10489 MHz are the customary forms.
 * @param {number} hz @returns {FrequencyUnit} */
export function frequencyUnit(hz) {
  if (Math.abs(hz) >= 1e6) return { scale: 1e6, name: "MHz" };
  return Math.abs(hz) >= 1e3 ? { scale: 1e3, name: "kHz" } : { scale: 1, name: "Hz" };
}

/** The decimals needed to tell apart values that differ by `step`. @param {number} step */
export function decimalsFor(step) {
  return clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 9);
}

/** With a true minus sign, and none on zero. @param {number} value @param {number} decimals */
export function formatFixed(value, decimals) {
  const digits = Math.abs(value).toFixed(decimals);
  return value < 0 && Number(digits) !== 0 ? `−${digits}` : digits;
}

/** Marks the text of a difference that is not negative. @param {string} text */
export function signed(text) {
  return text.startsWith("−") ? text : `+${text}`;
}

/** "433.920 5": the number alone, with decimals in threes.
 * @param {number} hz @param {number} resolutionHz @param {FrequencyUnit} unit */
export function formatDigits(hz, resolutionHz, unit) {
  const [whole, decimals] = formatFixed(
    hz / unit.scale,
    decimalsFor(resolutionHz / unit.scale),
  ).split(".");
  return decimals ? `${whole}.${decimals.replace(/(\d{3})(?=\d)/g, `$1${DIGIT_GAP}`)}` : whole;
}

/** A frequency with the digits that its resolution supports.
 * @param {number} hz @param {number} resolutionHz */
export function formatFrequency(hz, resolutionHz) {
  const unit = frequencyUnit(hz);
  return `${formatDigits(hz, resolutionHz, unit)} ${unit.name}`;
}

/** "2.4 MHz", "879 Hz": no trailing zeros. @param {number} hz @param {number} [digits] */
export function formatHertz(hz, digits = 12) {
  const unit = frequencyUnit(Number(hz.toPrecision(digits)));
  return `${Number((hz / unit.scale).toPrecision(digits))} ${unit.name}`.replace("-", "−");
}

/** "640 µs", "2.56 ms", "12 s", "5 min 3 s", "2 h 10 min", "3 days 4 h".
 * @param {number} seconds */
export function formatDuration(seconds) {
  /** @param {number} value */
  const short = (value) => Number(value.toPrecision(3));
  if (seconds > 0 && seconds < 0.9995e-3) return `${short(seconds * 1e6)} µs`;
  if (seconds > 0 && seconds < 0.9995) return `${short(seconds * 1e3)} ms`;
  if (seconds < 59.95) return `${short(seconds)} s`;
  if (seconds >= 47.5 * 3600) {
    const hours = Math.round(seconds / 3600);
    return `${Math.floor(hours / 24)} days${hours % 24 && hours < 240 ? ` ${hours % 24} h` : ""}`;
  }
  const inHours = seconds >= 3599.5;
  const count = Math.round(inHours ? seconds / 60 : seconds);
  const [large, small] = inHours ? ["h", "min"] : ["min", "s"];
  return `${Math.floor(count / 60)} ${large}${count % 60 ? ` ${count % 60} ${small}` : ""}`;
}

/** "0", "9500", "1.2 M". @param {number} count */
export function formatCount(count) {
  if (count < 1e4) return String(count);
  const thousands = Math.min(Math.floor(Math.log10(count) / 3), 4);
  return `${Number((count / 1000 ** thousands).toPrecision(3))} ${" kMGT"[thousands]}`;
}

/** Seconds that the clock is ahead of UTC. @param {number} time @param {Clock} clock */
export function clockOffset(time, clock) {
  return clock === "utc" ? 0 : -60 * new Date(time * 1000).getTimezoneOffset();
}

/** @param {number} time @param {Clock} clock */
function isoText(time, clock) {
  return new Date(Math.round((time + clockOffset(time, clock)) * 1000)).toISOString();
}

/** "14:05:09". @param {number} time @param {Clock} clock @param {number} [decimals] */
export function formatTime(time, clock, decimals = 0) {
  return isoText(time, clock).slice(11, decimals ? 20 + decimals : 19);
}

/** "1 Mar". @param {number} time @param {Clock} clock */
export function formatDay(time, clock) {
  const [, month, day] = isoText(time, clock).split(/[-T]/).map(Number);
  return `${day} ${"JanFebMarAprMayJunJulAugSepOctNovDec".slice(month * 3 - 3, month * 3)}`;
}

/** "2026-03-01". @param {number} time @param {Clock} clock */
export function formatDate(time, clock) {
  return isoText(time, clock).slice(0, 10);
}

/** "12 kB", "1.25 GB". @param {number} bytes */
export function formatBytes(bytes) {
  const thousands = clamp(Math.floor(Math.log10(bytes) / 3), 1, 4);
  return `${Number((bytes / 1000 ** thousands).toPrecision(3))} ${" kMGT"[thousands]}B`;
}

/** "2026-03-01 14:05:09 UTC+01:00". @param {number} time @param {Clock} clock */
export function formatDateTime(time, clock) {
  const offset = clockOffset(time, clock);
  const zone = (offset < 0 ? "−" : "+") + isoText(Math.abs(offset), "utc").slice(11, 16);
  return `${formatDate(time, clock)} ${formatTime(time, clock)} UTC${offset ? zone : ""}`;
}

/** "2.4 MS/s". @param {number} hz */
export function formatSampleRate(hz) {
  return formatHertz(Math.round(hz)).replace("Hz", "S/s");
}
