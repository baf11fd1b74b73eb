// Round values for the axes, spaced so that their labels cannot touch.
import {
  clockOffset,
  decimalsFor,
  formatDay,
  formatDigits,
  formatFixed,
  formatTime,
  frequencyUnit,
} from "../base/format.js";
import { multiples, roundStep, spanOf } from "../base/numbers.js";

/** @import { Clock } from "../base/format.js" */
/** @import { Range } from "../base/numbers.js" */
/** @import { Period } from "../model/timeline.js" */

const LABEL_GAP = 28;
const LEVEL_SPACING = 22;
const TIME_SPACING_LINES = 44;
const DAY_S = 86400;
const TIME_STEPS_S = [
  ...[0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * 60),
];

/** @param {Range} range @param {number} width @param {(text: string) => number} measure */
export function frequencyTicks(range, width, measure) {
  const farthestHz = Math.max(Math.abs(range.startHz), Math.abs(range.stopHz));
  const unit = frequencyUnit(farthestHz);
  const pixelHz = spanOf(range) / width;
  let stepHz = roundStep(pixelHz * 50);
  const widest = () => measure(formatDigits(-farthestHz, stepHz, unit).replace(/\d/g, "0"));
  while (stepHz / pixelHz < widest() + LABEL_GAP) stepHz = roundStep(stepHz * 1.5);
  return {
    unit: unit.name,
    major: multiples(range.startHz, range.stopHz, stepHz).map((hz) => ({
      hz,
      label: formatDigits(hz, stepHz, unit),
    })),
    minor: multiples(range.startHz, range.stopHz, roundStep(stepHz / 5)),
  };
}

/** @param {{bottom: number, top: number}} levels @param {number} height */
export function levelTicks({ bottom, top }, height) {
  const step = roundStep(((top - bottom) / height) * LEVEL_SPACING);
  return multiples(bottom, top, step).map((level) => ({
    level,
    label: formatFixed(level, decimalsFor(step)),
  }));
}

/** Newest first. Midnight is labelled with its date, and so is noted as `isDay`.
 * @param {Period} period @param {Clock} clock */
export function timeTicks({ from, to, lineS }, clock) {
  const minS = lineS * TIME_SPACING_LINES;
  const stepS = TIME_STEPS_S.find((step) => step >= minS) ?? Math.ceil(minS / DAY_S) * DAY_S;
  const [first, last] = [from, to].map((time) => time + clockOffset(time, clock));
  const decimals = decimalsFor(stepS);
  return multiples(first, last, stepS)
    .reverse()
    .map((wall) => {
      const time = wall - clockOffset(wall - clockOffset(wall, clock), clock);
      const text = formatTime(time, clock, decimals);
      const isDay = /^[0:.]+$/.test(text);
      // There is room for eight characters.
      const label = decimals > 0 ? text.slice(3) : stepS >= 60 ? text.slice(0, 5) : text;
      return { time, isDay, label: isDay ? formatDay(time, clock) : label };
    })
    .filter(({ time }, index, ticks) => time !== ticks[index - 1]?.time);
}
