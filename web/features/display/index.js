import { spanOf } from "../../base/numbers.js";
import { fitZoom } from "../../base/zoom.js";
import { adjustLevels } from "../../model/levels.js";
import { COLOUR_MAP_NAMES, bandOf, visibleRange } from "../../model/state.js";
import { togglePause } from "../../model/time_navigation.js";
import { panBy, resetHolds, showTrace, zoomBy } from "../../model/view.js";
import { byId } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { bindDisplayPanel } from "./panel.js";

/** @import { App } from "../../model/app.js" */
/** @import { Plot } from "../../plot/plot.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** Zooms about the active marker if that is in view, else about the centre.
 * @param {App} app @param {number} factor for the span */
function zoomStep(app, factor) {
  const { state } = app.store;
  const range = visibleRange(state);
  if (!range) return;
  const atMarker = (state.markers[state.activeMarker] - range.startHz) / spanOf(range);
  zoomBy(app, factor, atMarker >= 0 && atMarker <= 1 ? atMarker : 0.5);
}

/** @param {App} app @param {Plot} plot @param {number} fraction of the level axis */
function shiftLevels({ store }, plot, fraction) {
  const levels = store.state.manualLevels ?? plot.drawing?.scene.levels;
  if (!levels) return;
  const shiftDb = (levels.top - levels.bottom) * fraction;
  store.set({ manualLevels: adjustLevels(levels, { shiftDb }) });
}

/** @param {App} app */
function nextColourMap({ store }) {
  const next = COLOUR_MAP_NAMES.indexOf(store.state.colourMap) + 1;
  store.set({ colourMap: COLOUR_MAP_NAMES[next % COLOUR_MAP_NAMES.length] });
}

/** Zoom, pause, traces, levels and colours. Its fields are the shared ones of the view.
 * @type {Feature} */
export const displayFeature = {
  start(app, plot) {
    const { store } = app;
    byId("no-webgl").hidden = plot.waterfall !== null;
    bindButton(app, "pause", () => togglePause(app));
    bindButton(app, "zoom-in", () => zoomStep(app, 0.5));
    bindButton(app, "zoom-out", () => zoomStep(app, 2));
    for (const id of ["full-span", "back-span"])
      bindButton(app, id, () => store.set({ zoom: null }));
    store.watch(["until"], ({ until }) => (byId("pause").ariaPressed = String(until !== null)));
    store.watch(["zoom", "config", "historyBand"], (state) => {
      const band = bandOf(state);
      byId("back-span").hidden = !band || !fitZoom(state.zoom, band);
    });
    bindDisplayPanel(app, plot);
  },

  shortcuts(app, plot) {
    const { store } = app;
    return {
      Frequency: [
        [["+", "-"], "Zoom in, out", (which) => zoomStep(app, which ? 2 : 0.5)],
        [["ArrowLeft", "ArrowRight"], "Pan", (which) => panBy(app, which ? 0.1 : -0.1)],
        [["0"], "Full span", () => store.set({ zoom: null })],
      ],
      Display: [
        [[" "], "Pause", () => togglePause(app)],
        [
          ["ArrowUp", "ArrowDown"],
          "Shift the levels",
          (which) => shiftLevels(app, plot, which ? 0.05 : -0.05),
        ],
        [["a"], "Auto scale", () => store.set({ manualLevels: null })],
        [["h"], "Max hold", () => showTrace(app, "max")],
        [["v"], "Average", () => showTrace(app, "average")],
        [["x"], "Reset holds", () => resetHolds(app)],
        [["d"], "Persistence", () => store.set({ persistence: !store.state.persistence })],
        [["c"], "Next colour map", () => nextColourMap(app)],
      ],
    };
  },
};
