import { clamp, roundStep } from "../base/numbers.js";

/** The ends of the level axis and of the colour map, in the plot's unit.
 * @typedef {{bottom: number, top: number, colourMin: number, colourMax: number}} Levels */

/** What is on screen at one moment: the traces' extremes, and the waterfall's.
 * @typedef {{floor: number, ceiling: number, rowFloor: number, rowCeiling: number}} Extremes */

/** @type {Readonly<Levels>} */
export const DEFAULT_LEVELS = { bottom: -100, top: 0, colourMin: -90, colourMax: -20 };

const MIN_SPAN_DB = 0.01;
const MAX_LEVEL_DB = 400;
const MEMORY_S = 12;
const MIN_COLOUR_SPAN_DB = 24;
const SAMPLED_BINS = 256;

/** @param {Levels} levels */
export function areValidLevels({ bottom, top, colourMin, colourMax }) {
  return (
    [bottom, top, colourMin, colourMax].every((level) => Math.abs(level) <= MAX_LEVEL_DB) &&
    Math.min(top - bottom, colourMax - colourMin) >= MIN_SPAN_DB * 0.999
  );
}

/** Stretches the axis about `anchor`, or shifts it with the colours, unless that goes too far.
 * @param {Levels} levels @param {{anchor?: number, factor?: number, shiftDb?: number}} change */
export function adjustLevels(levels, { anchor = 0, factor = 1, shiftDb = 0 }) {
  const move = (/** @type {number} */ level) => anchor + (level - anchor) * factor + shiftDb;
  const { bottom, top, colourMin, colourMax } = levels;
  const moved = {
    bottom: move(bottom),
    top: move(top),
    colourMin: colourMin + shiftDb,
    colourMax: colourMax + shiftDb,
  };
  return areValidLevels(moved) ? moved : levels;
}

/** The level under which about `share` of the bins lie; NaN if there are none.
 * @param {Float32Array} levels @param {number} share */
export function quantile(levels, share) {
  const stride = Math.ceil(levels.length / SAMPLED_BINS);
  const sample = [];
  for (let bin = 0; bin < levels.length; bin += stride) {
    if (!Number.isNaN(levels[bin])) sample.push(levels[bin]);
  }
  return Float32Array.from(sample).sort()[Math.floor(sample.length * share)] ?? NaN;
}

/** @param {Float32Array} levels */
export function maximum(levels) {
  let highest = -Infinity;
  for (let bin = 0; bin < levels.length; bin++) if (levels[bin] > highest) highest = levels[bin];
  return highest;
}

/** @param {Float32Array} levels */
export function minimum(levels) {
  return levels.reduce((lowest, level) => (level < lowest ? level : lowest), Infinity);
}

/** @param {Extremes} one @param {Extremes} other @returns {Extremes} */
function widest(one, other) {
  return {
    floor: Math.min(one.floor, other.floor),
    ceiling: Math.max(one.ceiling, other.ceiling),
    rowFloor: Math.min(one.rowFloor, other.rowFloor),
    rowCeiling: Math.max(one.rowCeiling, other.rowCeiling),
  };
}

/** @param {Extremes} seen @param {number} minSpanDb @param {number} minColourDb @returns
 * {Levels} */
function fit({ floor, ceiling, rowFloor, rowCeiling }, minSpanDb, minColourDb) {
  const spanDb = Math.max(ceiling - floor, minSpanDb);
  const step = roundStep(spanDb / 25);
  const colourMin = rowFloor - 3;
  return {
    bottom: Math.floor((floor - spanDb * 0.1) / step) * step,
    top: Math.ceil((floor + spanDb * 1.16) / step) * step,
    colourMin,
    colourMax: clamp(rowCeiling, colourMin + minColourDb, MAX_LEVEL_DB),
  };
}

/** Auto scale with hysteresis: the levels stay fixed while they fit the signal. */
export class AutoLevels {
  levels = DEFAULT_LEVELS;
  /** @type {{second: number, extremes: Extremes}[]} */
  #recent = [];
  #key = "";

  /** @param {Extremes} extremes @param {number} time @param {number} minSpanDb
   * @param {string} key identifies what is shown; earlier extremes are dropped when it changes
   * @param {number} [minColourDb] */
  follow(extremes, time, minSpanDb, key, minColourDb = MIN_COLOUR_SPAN_DB) {
    if (!Object.values(extremes).every(Number.isFinite)) return;
    const fresh = key !== this.#key;
    this.#key = key;
    const seen = this.#remember(extremes, Math.floor(time), fresh);
    const wanted = fit(seen, minSpanDb, minColourDb);
    const { bottom, top, colourMin, colourMax } = this.levels;
    const slack = (wanted.top - wanted.bottom) * 0.15;
    const axisFits =
      seen.floor > bottom &&
      seen.ceiling + slack / 3 < top &&
      Math.max(Math.abs(wanted.bottom - bottom), Math.abs(wanted.top - top)) < slack;
    const coloursFit =
      Math.abs(wanted.colourMin - colourMin) < 1.5 && Math.abs(wanted.colourMax - colourMax) < 5;
    this.levels = {
      ...wanted,
      ...(axisFits && { bottom, top }),
      ...(coloursFit && !fresh && { colourMin, colourMax }),
    };
  }

  /** @param {Extremes} extremes @param {number} second @param {boolean} fresh */
  #remember(extremes, second, fresh) {
    this.#recent = this.#recent.filter((old) => !fresh && Math.abs(second - old.second) < MEMORY_S);
    const current = this.#recent.find((entry) => entry.second === second);
    if (current) current.extremes = widest(current.extremes, extremes);
    else this.#recent.push({ second, extremes });
    return this.#recent.map((entry) => entry.extremes).reduce(widest);
  }
}
