import { spanOf } from "../base/numbers.js";
import { anchoredZoom } from "../base/zoom.js";
import { bandOf, visibleRange } from "./state.js";

/** @import { App } from "./app.js" */
/** @import { TraceName } from "./state.js" */

/** Puts `anchorHz` at `fraction` of the plot's width.
 * @param {App} app @param {number} anchorHz @param {number} fraction @param {number} spanHz */
export function setZoom({ store }, anchorHz, fraction, spanHz) {
  const band = bandOf(store.state);
  if (band) store.set({ zoom: anchoredZoom(anchorHz, fraction, spanHz, band) });
}

/** @param {App} app @param {number} factor for the span
 * @param {number} fraction of the plot's width: the point that stays still */
export function zoomBy(app, factor, fraction) {
  const range = visibleRange(app.store.state);
  if (!range) return;
  setZoom(app, range.startHz + fraction * spanOf(range), fraction, spanOf(range) * factor);
}

/** @param {App} app @param {number} share of the span; up in frequency if positive */
export function panBy(app, share) {
  const range = visibleRange(app.store.state);
  if (range) setZoom(app, range.startHz, -share, spanOf(range));
}

/** Switching on the first hold or average resets them all.
 * @param {App} app @param {TraceName} name @param {boolean} [shown] toggles if left out */
export function showTrace({ store, signal }, name, shown = !store.state.traces.includes(name)) {
  const others = store.state.traces.filter((other) => other !== name);
  const remembers = (/** @type {TraceName} */ trace) => ["max", "min", "average"].includes(trace);
  if (shown && remembers(name) && !others.some(remembers)) signal.restartHolds();
  store.set({ traces: shown ? [...others, name] : others });
}
