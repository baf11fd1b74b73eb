import { spanOf } from "../base/numbers.js";
import { sameGrid } from "../base/spectrum.js";
import { anchoredZoom } from "../base/zoom.js";
import { notify } from "./app.js";
import { bandOf, visibleRange } from "./state.js";
import { offerUndo } from "./undo.js";

/** @import { App } from "./app.js" */
/** @import { TraceName } from "./state.js" */

/** Holds younger than this are not worth a notice. */
const LONG_HOLD_S = 30;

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

/** @param {App} app */
export function resetHolds(app) {
  const { signal, store } = app;
  const { holds, frame } = signal;
  signal.restartHolds();
  const shown = store.state.traces.some((name) => name === "max" || name === "min");
  if (!shown || !holds || !frame || frame.time - holds.from < LONG_HOLD_S) return;
  offerUndo(app, "Holds reset.", () => {
    const now = signal.frame;
    if (now && sameGrid(now, frame) && now.acquisition === frame.acquisition)
      signal.holds?.extend(holds);
    else notify(app, "The view or the settings have changed, so the old holds no longer fit.");
  });
}

/** Switching on the first hold or average resets them all.
 * @param {App} app @param {TraceName} name @param {boolean} [shown] toggles if left out */
export function showTrace({ store, signal }, name, shown = !store.state.traces.includes(name)) {
  const others = store.state.traces.filter((other) => other !== name);
  const remembers = (/** @type {TraceName} */ trace) => ["max", "min", "average"].includes(trace);
  if (shown && remembers(name) && !others.some(remembers)) signal.restartHolds();
  store.set({ traces: shown ? [...others, name] : others });
}
