import { CENTRE_AND_SPAN, brief, hertzList } from "../../model/link.js";
import { hzAt } from "../../ui/drags.js";
import { channelDrag, pollMeasurement, toggleChannel } from "./band_power.js";
import { Integrator } from "./integration.js";
import { bindIntegration, bindReference, warnOfReference } from "./integration_panel.js";
import {
  MAX_MARKERS,
  addMarker,
  markNextPeak,
  markStrongestPeak,
  placeMarker,
  refineMarkers,
  removeMarker,
} from "./markers.js";
import { drawChannel, drawLegend, drawMarkers } from "./overlay.js";
import { bindMeasurements, showMarkers } from "./panel.js";
import { hideOtherBandOnRetune, restoreReference, storeReference } from "./reference.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Codec } from "../../model/link.js" */
/** @import { Measurement } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */

/**
 * @typedef {object} MeasureState
 * @property {number[]} markers in hertz
 * @property {number} activeMarker
 * @property {{hz: number, binHz: number}[]} snaps the markers that are on a peak, with its bin
 * width
 * @property {Range | null} channel the band to measure
 * @property {Measurement | null} measurement
 * @property {string} measurementError
 */

/** @type {Codec} */
const MARKERS = {
  read: (text) => hertzList(text).slice(0, MAX_MARKERS),
  write: (markers) => markers.map(brief).join(),
};

/** Markers, band power, integration and the reference. @type {Feature} */
export const measureFeature = {
  link: {
    markers: { name: "markers", codec: MARKERS, initial: [], perReceiver: true },
    channel: { name: "channel", codec: CENTRE_AND_SPAN, initial: null, perReceiver: true },
  },
  perReceiver: () => ({ activeMarker: 0, snaps: [], measurement: null, measurementError: "" }),

  start(app, plot) {
    restoreReference(app);
    hideOtherBandOnRetune(app);
    bindMeasurements(app);
    bindIntegration(app, new Integrator(app));
    bindReference(app);
    pollMeasurement(app);
    // A pasted link brings its own markers.
    addEventListener("hashchange", () => app.store.set({ activeMarker: 0 }));
    plot.afterDraw.push(({ scene }) => refineMarkers(app, scene.traces[0]));
    plot.watchScene((scene) => {
      showMarkers(app, scene);
      warnOfReference(scene);
    });
  },

  shortcuts: (app) => ({
    Measure: [
      [["p"], "Marker to peak", () => markStrongestPeak(app)],
      [["n"], "Next peak", () => markNextPeak(app, "weaker")],
      [[",", "."], "Peak left, right", (which) => markNextPeak(app, which ? "right" : "left")],
      [["m"], "Add a marker", () => addMarker(app)],
      [["Delete"], "Remove the marker", () => removeMarker(app)],
      [["b"], "Select or clear a band", () => toggleChannel(app)],
      [["r"], "Store a reference", () => storeReference(app)],
    ],
  }),

  layers: { underTraces: [drawChannel], overAxes: [drawLegend, drawMarkers] },

  tools: {
    channel: {
      hint: "Drag across the band to measure.",
      modifier: (event) => event.shiftKey,
      drag: (app, drawing, from) => channelDrag(app, drawing, hzAt(drawing, from)),
    },
  },

  dragOnTrace(app, drawing, from, radius) {
    const { markers, channel } = app.store.state;
    const near = (/** @type {number} */ hz) => Math.abs(drawing.scales.x(hz) - from.x) <= radius;
    const marker = markers.findIndex(near);
    if (marker >= 0) {
      return {
        cursor: "ew-resize",
        grab: () => app.store.set({ activeMarker: marker }),
        move: ([to]) => placeMarker(app, hzAt(drawing, to)),
      };
    }
    if (channel && near(channel.startHz)) return channelDrag(app, drawing, channel.stopHz);
    if (channel && near(channel.stopHz)) return channelDrag(app, drawing, channel.startHz);
    return null;
  },

  tap(app, hz, radiusHz) {
    placeMarker(app, hz, radiusHz);
    return true;
  },
};
