// The Go to panel: the view's centre and span, bookmarks and the band plan.
import { formatFrequency, formatHertz, frequencyUnit } from "../../base/format.js";
import { centreOf, contains, overlaps, spanOf } from "../../base/numbers.js";
import { parseFrequency } from "../../base/parse.js";
import { attempt } from "../../model/app.js";
import { bandOf, lockReason, visibleRange } from "../../model/state.js";
import { setZoom } from "../../model/view.js";
import { byId, create, disableBecause } from "../../ui/dom.js";
import { bindButton, bindText } from "../../ui/fields.js";
import { goTo, tune } from "./tuning.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** @typedef {{name: string, detail: string, inBand: boolean, go(): unknown}} Destination */

/** A bookmark is shown with this many times its bandwidth. */
const BOOKMARK_SPAN_FACTOR = 5;

/** @param {App} app @param {State} state @param {Range} band @returns {Destination[]} */
function bookmarks(app, state, band) {
  return (state.config?.bookmarks ?? []).map(
    ({ name, frequency_hz: hz, bandwidth_hz: widthHz }) => ({
      name,
      detail: formatHertz(hz),
      inBand: contains(band, hz),
      go: () => goTo(app, hz, widthHz ? widthHz * BOOKMARK_SPAN_FACTOR : spanOf(band) / 10),
    }),
  );
}

/** @param {App} app @param {State} state @param {Range} band @returns {Destination[]} */
function allocations(app, state, band) {
  return (state.config?.band_plan ?? []).map(({ name, start_hz: startHz, stop_hz: stopHz }) => {
    const range = { startHz, stopHz };
    const inBand = overlaps(range, band);
    const zoom = {
      startHz: Math.max(startHz, band.startHz),
      stopHz: Math.min(stopHz, band.stopHz),
    };
    return {
      name,
      detail: `${formatHertz(startHz)} – ${formatHertz(stopHz)}`,
      inBand,
      go: () => (inBand ? app.store.set({ zoom }) : goTo(app, centreOf(range), spanOf(range))),
    };
  });
}

/** @param {App} app @param {string} id @param {Destination[]} destinations */
function list(app, id, destinations) {
  const locked = lockReason(app.store.state);
  const items = destinations.map(({ name, detail, inBand, go }) => {
    const button = create(
      "button",
      {
        disabled: !inBand && locked !== "",
        title: inBand ? "" : `Outside the band being received. ${locked || "This retunes."}`,
        onclick: () => attempt(app, go),
      },
      create("span", {}, name),
      create("small", {}, detail),
    );
    return create("li", {}, button);
  });
  const focused = [...byId(id).children].findIndex((item) => item.contains(document.activeElement));
  byId(id).replaceChildren(...items);
  items[focused]?.querySelector("button")?.focus();
  byId(`${id}-help`).hidden = destinations.length > 0;
}

/** @param {App} app */
export function bindGotoPanel(app) {
  const { store } = app;
  const shown = () => visibleRange(store.state) ?? { startHz: 0, stopHz: 1 };
  const showCentre = () => formatFrequency(centreOf(shown()), Math.max(spanOf(shown()) / 1000, 1));
  // A number without a unit is in the unit that the field showed.
  bindText(app, "view-centre", showCentre, (text) =>
    goTo(app, parseFrequency(text, frequencyUnit(centreOf(shown())).scale), spanOf(shown())),
  );
  bindText(
    app,
    "view-span",
    () => formatHertz(spanOf(shown()), 4),
    (text) => {
      const spanHz = parseFrequency(text, frequencyUnit(spanOf(shown())).scale);
      if (spanHz <= 0) throw new Error("The span must be more than 0 Hz.");
      setZoom(app, centreOf(shown()), 0.5, spanHz);
    },
  );
  bindButton(app, "tune-here", () => tune(app, centreOf(shown())));
  store.watch(["config", "access", "connection", "panel"], (state) => {
    if (state.panel !== "goto") return;
    const band = bandOf(state);
    disableBecause("tune-here", lockReason(state));
    list(app, "bookmarks", band ? bookmarks(app, state, band) : []);
    list(app, "band-plan", band ? allocations(app, state, band) : []);
  });
}
