import { CENTRE_AND_SPAN, FLAG, brief, hertzList } from "../../model/link.js";
import { hzAt } from "../../ui/drags.js";
import { channelDrag, pollMeasurement, toggleChannel } from "./band_power.js";
import { bindCalibration } from "./calibrate.js";
import { pollDetails } from "./detail.js";
import { pollIntegration, pollKeptList } from "./integration.js";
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
import { followReference, hideOtherBandOnRetune, storeReference } from "./reference.js";
import { drawSeries, pollSeries, readSeries } from "./series.js";
import { tap } from "./tap.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Codec } from "../../model/link.js" */
/** @import { KeptList, Measurement } from "../../protocol/types.js" */
/** @import { Feature } from "../../ui/feature.js" */
/** @import { Detail } from "./detail.js" */
/** @import { Series } from "./series.js" */

/**
 * @typedef {object} MeasureState
 * @property {number[]} markers in hertz
 * @property {number} activeMarker
 * @property {{hz: number, binHz: number}[]} snaps the markers that are on a peak, with its bin
 * width
 * @property {Range | null} channel the band to measure
 * @property {Measurement | null} measurement
 * @property {string} measurementError
 * @property {Detail[]} details
 * @property {string | null} integrationKey
 * @property {number | null} integrationPart of a series; null for the latest
 * @property {number} integrationEdits rises when the page changes one on the server
 * @property {Series | null} series
 * @property {boolean} showSeries
 * @property {KeptList | null} keptList
 * @property {string | null} referenceKey
 * @property {string | null} takingReference the key of the integration that will be the reference
 */

/** @type {Codec} */
const MARKERS = {
  read: (text) => hertzList(text).slice(0, MAX_MARKERS),
  write: (markers) => markers.map(brief).join(),
};

/** @type {Codec} */
const KEY = { read: (text) => text.toLowerCase().match(/^[\da-f]{32}$/)?.[0], write: String };
/** @type {Codec} */
const PART = { read: (text) => (/^\d+$/.test(text) ? Number(text) : undefined), write: String };

/** Markers, band power, integration and the reference. @type {Feature} */
export const measureFeature = {
  link: {
    markers: { name: "markers", codec: MARKERS, initial: [], perReceiver: true },
    channel: { name: "channel", codec: CENTRE_AND_SPAN, initial: null, perReceiver: true },
    integrationKey: { name: "integration", codec: KEY, initial: null, perReceiver: true },
    integrationPart: { name: "part", codec: PART, initial: null, perReceiver: true },
    showSeries: { name: "series", codec: FLAG, initial: true },
    referenceKey: { name: "reference", codec: KEY, initial: null, perReceiver: true },
    subtract: { name: "subtract", codec: FLAG, initial: false, perReceiver: true },
    shiftReference: { name: "shift", codec: FLAG, initial: false, perReceiver: true },
  },
  perReceiver: () => ({
    activeMarker: 0,
    snaps: [],
    details: [],
    measurement: null,
    measurementError: "",
    integrationEdits: 0,
    series: null,
    keptList: null,
    reference: null,
    takingReference: null,
  }),

  start(app, plot) {
    followReference(app);
    hideOtherBandOnRetune(app);
    bindMeasurements(app);
    bindIntegration(app);
    bindReference(app);
    bindCalibration(app);
    pollMeasurement(app);
    pollDetails(app, plot);
    pollIntegration(app);
    pollSeries(app);
    pollKeptList(app);
    // A pasted link brings its own markers.
    addEventListener("hashchange", () => app.store.set({ activeMarker: 0 }));
    plot.afterDraw.push(({ scene }) => refineMarkers(app, scene));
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

  layers: { underTraces: [drawChannel], overAxes: [drawSeries, drawLegend, drawMarkers] },
  readout: readSeries,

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

  tap,
};
