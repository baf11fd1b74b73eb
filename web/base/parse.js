// Numbers as people type them. Each parser throws an Error that is fit to show.

const NUMBER = String.raw`([+-]?[\d.,]+)(?:e([+-]?\d{1,2}))?`;

/** @type {Record<string, number>} */
const EXPONENTS = { k: 3, m: 6, g: 9 };

/** A number without a unit is in hertz from this value up, and in the field's own unit below it. */
const BARE_HERTZ = 1e5;

/** One comma before three digits may be a decimal mark or group thousands. */
const TWO_READINGS = /^[+-]?[1-9]\d{0,2},\d{3}(?![\d.,])/;

/** @param {string} text */
function tidy(text) {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_'’]/g, "")
    .replace(/[−–]/g, "-");
}

/** Tells decimal marks from thousands separators, in either convention.
 * @param {string} digits @param {number} [exponent] */
function readNumber(digits, exponent = 0) {
  if (TWO_READINGS.test(digits)) {
    const [decimal, whole] = [digits.replace(",", "."), digits.replace(",", "")];
    throw new Error(`“${digits}” could be ${decimal} or ${whole}. Type one of those.`);
  }
  let plain = digits;
  if (/^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits)) plain = digits.replaceAll(",", "");
  if (/^[+-]?\d{1,4}(\.\d{3})+(\.\d{3}|,\d*)$/.test(digits)) plain = digits.replaceAll(".", "");
  // Scaling in the text keeps 10489.550001 MHz a whole number of hertz.
  const value = Number(`${plain.replace(",", ".")}e${exponent}`);
  if (!Number.isFinite(value)) throw new Error(`“${digits}” is not a number.`);
  return value;
}

/** "433.92M", "433,92 MHz", "433M92", "1 420 405 752", "7074k", "2.4 MS/s", "1e8".
 * @param {string} text @param {number} [bareScale] hertz in the unit of a number that has none */
export function parseFrequency(text, bareScale = 1e6) {
  const match = tidy(text)
    .replace(/^([+-]?\d+)([kmg])(\d+)/, "$1.$3$2")
    .match(`^${NUMBER}([kmg])?(hz|s/s|sps)?$`);
  if (!match) throw new Error(`“${text.trim()}” is not a frequency. Try 433.92M or 7074 kHz.`);
  const [, digits, exponentText, prefix, hertz] = match;
  const exponent = Number(exponentText ?? 0);
  if (prefix) return readNumber(digits, exponent + EXPONENTS[prefix]);
  const value = readNumber(digits, exponent);
  if (hertz || Math.abs(value) >= BARE_HERTZ) return value;
  return readNumber(digits, exponent + Math.round(Math.log10(bareScale)));
}

/** As parseFrequency, for a field that takes only a range: a number without a unit is in the first
 * unit that brings it there. @param {string} text @param {number} lowHz @param {number} highHz
 * @param {number} bareScale is tried first @returns {number} perhaps outside the range */
export function parseFrequencyNear(text, lowHz, highHz, bareScale) {
  const isInside = (/** @type {number} */ hz) => hz >= lowHz && hz <= highHz;
  if (TWO_READINGS.test(tidy(text))) {
    // The range may leave only one meaning, as 2 m does for "145,525".
    const meanings = [".", ""]
      .map((mark) => parseFrequencyNear(tidy(text).replace(",", mark), lowHz, highHz, bareScale))
      .filter(isInside);
    if (new Set(meanings).size === 1) return meanings[0];
  }
  const readings = [bareScale, 1e3, 1, 1e6].map((scale) => parseFrequency(text, scale));
  // A large number counts as hertz, but 433920 may mean kilohertz.
  if (/^[\d\s.,]+$/.test(text)) readings.push(parseFrequency(`${text}k`));
  return readings.find(isInside) ?? readings[0];
}

/** The unit of level that a text names, in its usual spelling, or "". @param {string} text */
export function levelUnitIn(text) {
  return ["dBFS/Hz", "dBFS", "dBm"].find((unit) => tidy(text).endsWith(unit.toLowerCase())) ?? "";
}

/** A number, perhaps followed by a unit of level or "ppm". @param {string} text */
export function parseNumber(text) {
  const match = tidy(text).match(`^${NUMBER}(db|dbm|dbfs|dbfs/hz|ppm)?$`);
  if (!match) throw new Error(`“${text.trim()}” is not a number.`);
  return readNumber(match[1], Number(match[2] ?? 0));
}

/** Largest first. @type {[names: string, seconds: number][]} */
const TIME_UNITS = [
  ["months?", 30 * 86400],
  ["w|weeks?", 7 * 86400],
  ["d|days?", 86400],
  ["h|hrs?|hours?", 3600],
  ["m|mins?|minutes?", 60],
  ["s|secs?|seconds?|$", 1],
  ["ms|msecs?|millis|millisecs?|milliseconds?", 1e-3],
  ["[uμ]s|[uμ]secs?|microsecs?|microseconds?", 1e-6],
];

/** "90", "20 ms", "5min", "1.5 hours", "1h 30m", "2 days". @param {string} text */
export function parseDuration(text) {
  const parts = TIME_UNITS.map(([names]) => String.raw`(?:([\d.,]+)(?:${names})(?![a-zμ]))?`);
  const match = tidy(text).match(`^${parts.join("")}$`);
  const total = TIME_UNITS.reduce(
    (sum, [, seconds], index) => sum + readNumber(match?.[index + 1] ?? "0") * seconds,
    0,
  );
  const lastUnitMissing = /[a-z][\d.,]+$/.test(tidy(text));
  if (total <= 0 || lastUnitMissing) {
    throw new Error(`“${text.trim()}” is not a duration. Try 90 s, 5 min or 1 h 30 min.`);
  }
  return total;
}
