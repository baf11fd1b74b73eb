// Dates and times as people type them.
import { clockOffset } from "./format.js";
import { parseDuration } from "./parse.js";

/** @import { Clock } from "./format.js" */

/** @typedef {{year?: number, month: number, day: number}} Day */

const DAY_S = 86400;
const MONTHS =
  "january february march april may june july august september october november december".split(
    " ",
  );
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const ZONE =
  /(?:\s*(?:utc|gmt|(?<=\d)z))?(?:(?<=:\d\d(?:\.\d+)?\s?|utc|gmt)([+-])(\d\d?):?(\d\d)?)?$/;
const TIME =
  /(?:^|[\s,]+)(\d\d?)(?:[:h](\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?|\s*([ap]m))(?=$|[\s,])/;

/** @param {string[]} names @param {string} word its first three letters or more */
const indexOf = (names, word) => names.findIndex((name) => word[2] && name.startsWith(word));

/** @param {string} text */
function tidy(text) {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[−–]/g, "-")
    .replace(/\b([ap])\.m\.?/, "$1m")
    .replace(/(\d)(st|nd|rd|th)\b/, "$1")
    .replace(/\bnoon\b/, "12:00")
    .replace(/\bmidnight\b/, "0:00")
    .replace(/\b(at|on|of|the|last)\b/g, " ")
    .trim()
    .replace(/^(\d{4})(\d\d)(\d\d)(?=$|[t_\s])/, "$1-$2-$3")
    .replace(/(-\d\d)[t_\s](\d\d)(\d\d)(\d\d)?(z?)$/, (_, day, hour, minute, second, zone) =>
      [`${day} ${hour}`, minute, (second ?? "00") + zone].join(":"),
    )
    .replace(/(\d)[t_](\d)/, "$1 $2");
}

/** Three numbers, or two without the year. @param {string} text @returns {Day | null} */
function readNumericDay(text) {
  const match = text.match(/^(\d+)([-/. ]) ?(\d\d?)(?:\2 ?(\d+)|\.)?$/);
  if (!match) return null;
  const [first, second, third] = [match[1], match[3], match[4]].map(Number);
  if (match[1].length === 4) return { year: first, month: second, day: match[4] ? third : 1 };
  const year = match[4] ? third + (third < 100 ? 2000 : 0) : undefined;
  // Dates written with dots have the day first.
  if (match[2] === "." || first > 12 || first === second)
    return { year, month: second, day: first };
  if (second > 12 || first * second === 0) return { year, month: first, day: second };
  const spell = (/** @type {number} */ day, /** @type {number} */ month) =>
    `${day} ${MONTHS[month - 1][0].toUpperCase()}${MONTHS[month - 1].slice(1)}`;
  const readings = `${spell(first, second)} or ${spell(second, first)}`;
  throw new Error(`“${text}” could be ${readings}. Type one of those.`);
}

/** @param {string} text @param {Date} today in the user's time zone @returns {Day | null} */
function readDay(text, today) {
  const words = (text.match(/[a-z]+/g) ?? []).filter((word) => indexOf(WEEKDAYS, word) < 0);
  const [day, year] = (text.match(/\d+/g) ?? []).map(Number).sort((a, b) => +(a > 31) - +(b > 31));
  if (words.length === 0 && day !== undefined) return readNumericDay(text.replace(/^[a-z, ]+/, ""));
  const month = indexOf(MONTHS, words[0] ?? "") + 1;
  if (words.length === 1 && month > 0 && text.split(/\d+/).length <= 3) {
    if (day > 31) return { year: day, month, day: 1 };
    return { year: year < 100 ? year + 2000 : year, month, day: day ?? 1 };
  }
  const weekday = indexOf(WEEKDAYS, text);
  const daysAgo =
    weekday >= 0 ? (today.getUTCDay() - weekday + 7) % 7 : ["today", "yesterday"].indexOf(text);
  if (daysAgo < 0) return null;
  const date = new Date(today.getTime() - daysAgo * DAY_S * 1000);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

/** Seconds since midnight; NaN if there is no such time. @param {RegExpMatchArray} match */
function secondsOfDay([, hours, minutes = "0", seconds = "0", half, bareHalf]) {
  const [hour, minute, second] = [hours, minutes, seconds.replace(",", ".")].map(Number);
  const suffix = half ?? bareHalf;
  if (hour > (suffix ? 12 : 24) || minute > 59 || second >= 61) return NaN;
  return (suffix ? (hour % 12) + (suffix === "pm" ? 12 : 0) : hour) * 3600 + minute * 60 + second;
}

/** @param {Day} day @param {number} defaultYear @returns {number} NaN if there is no such day */
function midnightOf({ year, month, day }, defaultYear) {
  const date = new Date(Date.UTC(year ?? defaultYear, month - 1, day));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCFullYear() >= 1970;
  return exists && date.getUTCFullYear() < 3000 ? date.getTime() / 1000 : NaN;
}

/** "2026-03-01 14:05", "1.3.2026", "March 1st 2pm", "yesterday 22:00", "14:05:09", "3 h ago".
 * Without a day or a year, the latest that has begun is meant. Throws an Error that is fit to show.
 * @param {string} text @param {number} now @param {Clock} clock the zone, unless the text names one
 * @returns {{time: number, wholeDay: boolean}} `wholeDay`: no time of day was given */
export function parseMoment(text, now, clock) {
  const typed = tidy(text);
  if (typed === "now") return { time: now, wholeDay: false };
  if (/^\d{9,10}(\.\d+)?$/.test(typed)) return { time: Number(typed), wholeDay: false };
  const ago = typed.match(/^-(.+)|(.+)ago$/);
  if (ago) {
    const seconds = parseDuration((ago[1] ?? ago[2]).replace(/^an? /, "1 "));
    return { time: now - seconds, wholeDay: false };
  }

  const [zone, sign, hours = 0, minutes = 0] = typed.match(ZONE) ?? [""];
  const namedOffsetS = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  const offsetAt = (/** @type {number} */ time) => (zone ? namedOffsetS : clockOffset(time, clock));
  const rest = typed.slice(0, typed.length - zone.length);
  const clockTime = rest.match(TIME);
  const dayText = rest.replace(TIME, " ").replace(/^[\s,]+|[\s,]+$/g, "");
  const today = new Date((now + offsetAt(now)) * 1000);

  /** @param {Day | null} day @param {number} year */
  function timeOn(day, year) {
    const wall = (day ? midnightOf(day, year) : NaN) + (clockTime ? secondsOfDay(clockTime) : 0);
    return wall - offsetAt(wall - offsetAt(wall));
  }
  const year = today.getUTCFullYear();
  const day = readDay(dayText || (clockTime ? "today" : ""), today);
  let time = timeOn(day, year);
  if (time > now) time = timeOn(dayText ? day : readDay("yesterday", today), year - 1);
  if (Number.isNaN(time)) {
    const examples = "2026-03-01 14:05, 1 March, yesterday 22:00 or 3 h ago";
    throw new Error(`“${text.trim()}” is not a date or a time. Try ${examples}.`);
  }
  return { time, wholeDay: !clockTime };
}
