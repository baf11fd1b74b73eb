// Round values for the axes, spaced so that their labels cannot touch.
import {
  clockOffset,
  decimalsFor,
  formatDigits,
  formatFixed,
  formatTime,
  frequencyUnit,
} from "../base/format.js";
import { multiples, roundStep, spanOf } from "../base/numbers.js";

/** @import { Clock } from "../base/format.js" */
/** @import { Range } from "../base/numbers.js" */
/** @import { Row } from "../state/rows.js" */

const LABEL_GAP = 28;
const LEVEL_SPACING = 22;
const TIME_SPACING_LINES = 44;
const TIME_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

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

/** Rows need not be evenly spaced in time, so each tick is put in the row that holds its time.
 * @param {{row: Row, line: number}[]} placed newest first
 * @param {Clock} clock */
export function timeTicks(placed, clock) {
  const ticks = [];
  const filled = placed.map(({ row }) => row).filter((row) => row.data);
  const [newest] = filled;
  if (!newest) return [];
  const usualS = filled.reduce((sum, row) => sum + row.durationS / row.lines, 0) / filled.length;
  const stepS = TIME_STEPS_S.find((step) => step >= usualS * TIME_SPACING_LINES) ?? 86400;
  const offsetS = clockOffset(newest.time, clock);
  let end = newest.time + newest.durationS;
  let lastLine = -Infinity;
  for (const { row, line } of placed) {
    const time = Math.ceil((row.time + offsetS) / stepS) * stepS - offsetS;
    if (row.data && time < end && line - lastLine >= TIME_SPACING_LINES / 2) {
      lastLine = line + row.lines * Math.max(1 - (time - row.time) / row.durationS, 0);
      ticks.push({ line: lastLine, label: formatTime(time, clock) });
    }
    end = row.time;
  }
  return ticks;
}
