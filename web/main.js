import { accessFeature } from "./features/access/index.js";
import { alertsFeature } from "./features/alerts/index.js";
import { audioFeature } from "./features/audio/index.js";
import { bandPlanFeature } from "./features/band_plan/index.js";
import { captureFeature } from "./features/capture/index.js";
import { displayFeature } from "./features/display/index.js";
import { emittersFeature } from "./features/emitters/index.js";
import { eventsFeature } from "./features/events/index.js";
import { exportFeature } from "./features/export/index.js";
import { historyFeature } from "./features/history/index.js";
import { measureFeature } from "./features/measure/index.js";
import { notesFeature } from "./features/notes/index.js";
import { overviewFeature } from "./features/overview/index.js";
import { receiverFeature } from "./features/receiver/index.js";
import { recordingsFeature } from "./features/recordings/index.js";
import { sitesFeature } from "./features/sites/index.js";
import { reportFeature } from "./features/report/index.js";
import { streamFeature } from "./features/stream/index.js";
import { createApp, keepState } from "./model/app.js";
import { Plot } from "./plot/plot.js";
import { bindCursor } from "./ui/cursor.js";
import { byId } from "./ui/dom.js";
import { bindFieldMarks } from "./ui/fields.js";
import { bindGestures } from "./ui/gestures.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { bindToolbar } from "./ui/toolbar.js";

/** @import { AlertsState } from "./features/alerts/index.js" */
/** @import { AudioState } from "./features/audio/index.js" */
/** @import { BandPlanState } from "./features/band_plan/index.js" */
/** @import { CaptureState } from "./features/capture/index.js" */
/** @import { EmittersState } from "./features/emitters/index.js" */
/** @import { EventsState } from "./features/events/index.js" */
/** @import { HistoryState } from "./features/history/index.js" */
/** @import { MeasureState } from "./features/measure/index.js" */
/** @import { NotesState } from "./features/notes/index.js" */
/** @import { OverviewState } from "./features/overview/index.js" */
/** @import { ReceiverState } from "./features/receiver/index.js" */
/** @import { RecordingsState } from "./features/recordings/index.js" */

/** A feature may import those before it. ESLint reads the order from here. */
const FEATURES = [
  accessFeature,
  streamFeature,
  measureFeature,
  displayFeature,
  captureFeature,
  eventsFeature,
  historyFeature,
  notesFeature,
  audioFeature,
  recordingsFeature,
  emittersFeature,
  alertsFeature,
  receiverFeature,
  sitesFeature,
  bandPlanFeature,
  exportFeature,
  reportFeature,
  overviewFeature,
];

/** @typedef {MeasureState & CaptureState & EventsState & HistoryState & NotesState & EmittersState & AlertsState & AudioState & RecordingsState & ReceiverState & BandPlanState & OverviewState} FeatureState */

export const app = createApp(FEATURES);
export const plot = new Plot(
  app,
  byId("plot"),
  byId("waterfall", HTMLCanvasElement),
  byId("overlay", HTMLCanvasElement),
);

keepState(app);
for (const feature of FEATURES) feature.start(app, plot);
bindToolbar(app, plot);
bindFieldMarks(app);
bindGestures(app, plot);
bindCursor(app, plot);
bindShortcuts(app, plot);
