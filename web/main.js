// Joins the parts: wire -> state -> actions and render -> ui.
import { restoreToken } from "./features/access/token.js";
import { followAddress } from "./ui/address_bar.js";
import { createApp } from "./model/app.js";
import { Connection } from "./features/stream/connection.js";
import { keepEventsLoaded } from "./features/events/loader.js";
import { keepHistoryLoaded, keepTrendLoaded } from "./features/history/loader.js";
import { Integrator } from "./features/measure/integration.js";
import { refineMarkers } from "./features/measure/markers.js";
import { keepMeasuring } from "./features/measure/band_power.js";
import { keepStatusesLoaded } from "./features/receiver/receiver_list.js";
import { hideOtherBandOnRetune, restoreReference } from "./features/measure/reference.js";
import { throttle } from "./base/throttle.js";
import { Plot } from "./plot/plot.js";
import { bindAppearance } from "./features/display/panel.js";
import { followCursor } from "./ui/cursor.js";
import { byId } from "./ui/dom.js";
import { bindEvents } from "./features/events/panel.js";
import { bindExport } from "./features/export/index.js";
import { listenForGestures } from "./ui/gestures.js";
import { bindHistory } from "./features/history/panel.js";
import { bindIntegration, bindReference } from "./features/measure/integration_panel.js";
import { bindListening } from "./features/audio/audio_bar.js";
import { bindMeasurements, showMarkers } from "./features/measure/panel.js";
import { bindPlaces } from "./features/receiver/goto_panel.js";
import { bindReceiverControls } from "./features/receiver/panel.js";
import { bindRules } from "./features/events/rule_editor.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { showReadings, showStatus } from "./features/stream/index.js";
import { bindSweep } from "./features/receiver/sweep_panel.js";
import { bindSwitcher } from "./ui/switcher.js";
import { bindToolbar } from "./ui/toolbar.js";
import { bindUnlock } from "./features/access/index.js";
import { bindWays } from "./features/history/back_buttons.js";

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
