// Joins the parts: wire -> state -> actions and render -> ui.
import { throttle } from "./base/throttle.js";
import { bindUnlock } from "./features/access/index.js";
import { restoreToken } from "./features/access/token.js";
import { bindListening } from "./features/audio/audio_bar.js";
import { bindAppearance } from "./features/display/panel.js";
import { keepEventsLoaded } from "./features/events/loader.js";
import { bindEvents } from "./features/events/panel.js";
import { bindRules } from "./features/events/rule_editor.js";
import { bindExport } from "./features/export/index.js";
import { bindWays } from "./features/history/index.js";
import { keepHistoryLoaded, keepTrendLoaded } from "./features/history/loader.js";
import { bindHistory } from "./features/history/panel.js";
import { keepMeasuring } from "./features/measure/band_power.js";
import { Integrator } from "./features/measure/integration.js";
import { bindIntegration, bindReference } from "./features/measure/integration_panel.js";
import { refineMarkers } from "./features/measure/markers.js";
import { bindMeasurements, showMarkers } from "./features/measure/panel.js";
import { hideOtherBandOnRetune, restoreReference } from "./features/measure/reference.js";
import { bindPlaces } from "./features/receiver/goto_panel.js";
import { bindSwitcher } from "./features/receiver/index.js";
import { bindReceiverControls } from "./features/receiver/panel.js";
import { bindSweep } from "./features/receiver/sweep_panel.js";
import { followAddress } from "./features/stream/address_bar.js";
import { Connection } from "./features/stream/connection.js";
import { showReadings, showStatus } from "./features/stream/index.js";
import { keepStatusesLoaded } from "./features/stream/statuses.js";
import { createApp } from "./model/app.js";
import { Plot } from "./plot/plot.js";
import { followCursor } from "./ui/cursor.js";
import { byId } from "./ui/dom.js";
import { listenForGestures } from "./ui/gestures.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { bindToolbar } from "./ui/toolbar.js";

/** Figures that change faster than this cannot be read. */
const READINGS_MS = 200;

export const app = createApp();
restoreToken(app);
const addressRead = followAddress(app);
restoreReference(app);
hideOtherBandOnRetune(app);

const element = byId("plot");
export const plot = new Plot(
  app,
  element,
  byId("waterfall", HTMLCanvasElement),
  byId("overlay", HTMLCanvasElement),
);
byId("no-webgl").hidden = plot.waterfall !== null;
listenForGestures(app, plot, element);
followCursor(plot, element);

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
bindExport(app, plot);
bindShortcuts(app, plot);
const showLevels = bindAppearance(app, plot);

const refreshReadings = throttle(READINGS_MS, () => {
  if (!plot.drawing) return;
  showReadings(plot.drawing.scene);
  showMarkers(app, plot.drawing.scene);
  showLevels();
});
plot.afterDraw.push(refreshReadings, ({ scene }) => refineMarkers(app, scene.traces[0]));
// Clipping comes and goes while the picture is paused.
setInterval(refreshReadings, 5 * READINGS_MS);

keepMeasuring(app);
keepStatusesLoaded(app);
keepHistoryLoaded(app);
keepTrendLoaded(app);
keepEventsLoaded(app);
addressRead.then(() => new Connection(app).start());
