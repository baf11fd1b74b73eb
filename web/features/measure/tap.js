// A click or tap on the plot.
import { levelAt, spectrumOn } from "../../base/spectrum.js";
import { showsHistory } from "../../model/state.js";
import { markMoment } from "../../model/time_navigation.js";
import { rowsIn } from "../../model/timeline.js";
import { placeMarker } from "./markers.js";
import { partAt } from "./series.js";

/** @import { App } from "../../model/app.js" */
/** @import { Drawing } from "../../plot/plot.js" */

/** A level that is this far over another is taken for a different signal. */
const BURST_DB = 6;

/** The time under the pointer, or that of a burst within its reach, and the level there.
 * @param {Drawing} drawing @param {number} hz @param {number} radiusHz @param {number} time */
function burstNear({ scene: { signal, lines, period }, scales }, hz, radiusHz, time) {
  const reachS = (radiusHz / scales.pixelHz) * scales.pixelS;
  const near = lines
    .map((line, index) => ({ line, at: period.to - (index + 0.5) * period.lineS }))
    .filter(({ at }) => Math.abs(at - time) <= Math.max(reachS, period.lineS))
    .sort((one, other) => Math.abs(one.at - time) - Math.abs(other.at - time))
    .map(({ line, at }) => {
      const levels = rowsIn(signal, line).map(({ data }) => {
        const own = data.peak ?? data.mean;
        return own ? levelAt(spectrumOn(data, own), hz, 2 * radiusHz) : NaN;
      });
      return { at, level: Math.max(...levels.filter(Number.isFinite)) };
    });
  const highest = Math.max(...near.map(({ level }) => level));
  // A line at the edge of a burst holds only a part of it.
  const hasBurst = near.some(({ level }) => level < highest - BURST_DB);
  return near.find(({ level }) => !hasBurst || level > highest - 1) ?? { at: time, level: NaN };
}

/** Marks the signal. On the waterfall that is the one at that time, so a live view stops for a
 * signal that has gone since.
 * @param {App} app @param {number} hz @param {number} radiusHz @param {number | null} time
 * @param {Drawing} drawing */
export function tap(app, hz, radiusHz, time, drawing) {
  const { store, signal } = app;
  const part = time === null ? null : partAt(drawing, drawing.scales.timeY(time));
  if (part !== null) {
    store.set({ integrationPart: part === store.state.integrationPart ? null : part });
    return true;
  }
  if (time !== null) {
    const { at, level } = burstNear(drawing, hz, radiusHz, time);
    const { frame } = signal;
    const now = frame ? levelAt(spectrumOn(frame, frame.peak), hz, 2 * radiusHz) : NaN;
    if (showsHistory(store.state) || store.state.paused || level > now + BURST_DB)
      markMoment(app, at);
  }
  placeMarker(app, hz, radiusHz);
  return true;
}
