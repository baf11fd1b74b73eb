import { spanOf } from "../../base/numbers.js";
import { fitZoom } from "../../base/zoom.js";
import { activeReference } from "../../model/reference.js";
import { showsOnlySmoothTraces } from "../../model/scene.js";
import { isRemote, liveBand } from "../../model/state.js";
import { binsFor } from "../../protocol/frame.js";

/** @import { State } from "../../model/state.js" */

/** On a smaller scale than this, the half-decibel steps of `packed` would show. */
const FINE_SCALE_DB = 20;
/** Asked for beyond each edge, so that the trace reaches it. */
const MARGIN = 0.01;

/** @param {State} state */
function needsExactLevels(state) {
  const levels = state.manualLevels;
  if (!levels) return showsOnlySmoothTraces(state);
  return Math.min(levels.top - levels.bottom, levels.colourMax - levels.colourMin) < FINE_SCALE_DB;
}

/** The `view` message for what is on screen.
 * @param {State} state @param {number} windowWidth @param {number} pixelRatio */
export function viewRequest(state, windowWidth, pixelRatio) {
  const band = liveBand(state);
  const zoom = band && fitZoom(state.zoom, band);
  const reference = activeReference(state);
  return {
    type: "view",
    start_hz: zoom && zoom.startHz - spanOf(zoom) * MARGIN,
    stop_hz: zoom && zoom.stopHz + spanOf(zoom) * MARGIN,
    bins: binsFor(windowWidth, pixelRatio),
    encoding: needsExactLevels(state) ? "f32" : "packed",
    // A finer FFT lowers the noise, which a reference would show as a change.
    refine: !reference || reference.refined,
    // The highest of several bins of noise would show as a rise, too.
    merge: reference?.exact ? "mean" : "max",
    persistence: state.persistence && !reference && !isRemote(state),
  };
}
