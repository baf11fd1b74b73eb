// Joins the parts: wire -> state -> actions and render -> ui.
import { restoreToken } from "./actions/access.js";
import { followAddress } from "./actions/address.js";
import { createApp } from "./actions/app.js";
import { Connection } from "./actions/connection.js";
import { keepEventsLoaded } from "./actions/events.js";
import { keepHistoryLoaded, keepTrendLoaded } from "./actions/history.js";
import { Integrator } from "./actions/integration.js";
import { refineMarkers } from "./actions/markers.js";
import { keepMeasuring } from "./actions/measure.js";
import { keepStatusesLoaded } from "./actions/receivers.js";
import { leaveBehindOnRetune, restoreReference } from "./actions/reference.js";
import { throttle } from "./base/throttle.js";
import { Display } from "./render/display.js";
import { bindAppearance } from "./ui/appearance.js";
import { followCursor } from "./ui/cursor.js";
import { byId } from "./ui/dom.js";
import { bindEvents } from "./ui/events.js";
import { bindExport } from "./ui/export.js";
import { listenForGestures } from "./ui/gestures.js";
import { bindHistory } from "./ui/history.js";
import { bindIntegration, bindReference } from "./ui/integration.js";
import { bindListening } from "./ui/listen.js";
import { bindMeasurements, showMarkers } from "./ui/measure.js";
import { bindPlaces } from "./ui/places.js";
import { bindReceiverControls } from "./ui/receiver.js";
import { bindRules } from "./ui/rules.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { showReadings, showStatus } from "./ui/status.js";
import { bindSweep } from "./ui/sweep.js";
import { bindSwitcher } from "./ui/switcher.js";
import { bindToolbar } from "./ui/toolbar.js";
import { bindUnlock } from "./ui/unlock.js";
import { bindWays } from "./ui/ways.js";

/** Figures that change faster than this cannot be read. */
const READINGS_MS = 200;

export const app = createApp();
restoreToken(app);
const addressRead = followAddress(app);
restoreReference(app);
leaveBehindOnRetune(app);

const plot = byId("plot");
export const display = new Display(
  app,
  plot,
  byId("waterfall", HTMLCanvasElement),
  byId("overlay", HTMLCanvasElement),
);
byId("no-webgl").hidden = display.waterfall !== null;
listenForGestures(app, display, plot);
followCursor(display, plot);

showStatus(app);
bindToolbar(app);
bindSwitcher(app);
bindUnlock(app);
bindReceiverControls(app);
bindMeasurements(app);
bindIntegration(app, new Integrator(app));
bindReference(app);
bindPlaces(app);
bindSweep(app);
bindHistory(app);
bindEvents(app);
bindRules(app);
export const player = bindListening(app);
bindWays(app);
bindExport(app, display);
bindShortcuts(app, display);
const showLevels = bindAppearance(app, display);

const refreshReadings = throttle(READINGS_MS, () => {
  if (!display.drawing) return;
  showReadings(display.drawing.scene);
  showMarkers(app, display.drawing.scene);
  showLevels();
});
display.afterDraw.push(refreshReadings, ({ scene }) => refineMarkers(app, scene.traces[0]));
// Clipping comes and goes while the picture is paused.
setInterval(refreshReadings, 5 * READINGS_MS);

keepMeasuring(app);
keepStatusesLoaded(app);
keepHistoryLoaded(app);
keepTrendLoaded(app);
keepEventsLoaded(app);
addressRead.then(() => new Connection(app).start());
