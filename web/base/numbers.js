/** @typedef {{startHz: number, stopHz: number}} Range */

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** @param {Range} range */
export function spanOf(range) {
  return range.stopHz - range.startHz;
}

/** @param {Range} range */
export function centreOf(range) {
  return (range.startHz + range.stopHz) / 2;
}

/** @param {number} centreHz @param {number} spanHz @returns {Range} */
export function rangeAround(centreHz, spanHz) {
  return { startHz: centreHz - spanHz / 2, stopHz: centreHz + spanHz / 2 };
}

/** @param {number} oneHz @param {number} otherHz @returns {Range} */
export function rangeBetween(oneHz, otherHz) {
  return { startHz: Math.min(oneHz, otherHz), stopHz: Math.max(oneHz, otherHz) };
}

/** @param {Range} range @param {number} hz */
export function contains(range, hz) {
  return hz >= range.startHz && hz <= range.stopHz;
}

/** @param {Range} one @param {Range} other */
export function overlaps(one, other) {
  return one.startHz < other.stopHz && other.startHz < one.stopHz;
}

/** The smallest of 1, 2 or 5 times a power of ten that reaches `least`. @param {number} least */
export function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least * (1 - 1e-9)) ?? 10);
}

/** The multiples of `step` from `low` to `high`.
 * @param {number} low @param {number} high @param {number} step */
export function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/** @param {number} db */
export function toPower(db) {
  return Math.exp(db * (Math.LN10 / 10));
}

/** @param {number} power */
export function toDecibels(power) {
  return Math.log(power) * (10 / Math.LN10);
}

/** The range of a sweep, a band plan's entry or the like, as the API writes it.
 * @param {{start_hz: number, stop_hz: number}} entry @returns {Range} */
export function rangeOf(entry) {
  return { startHz: entry.start_hz, stopHz: entry.stop_hz };
}

/** The inverse of rangeOf(). @param {Range} range */
export function rangeFields({ startHz, stopHz }) {
  return { start_hz: startHz, stop_hz: stopHz };
}
