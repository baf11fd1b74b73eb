// The Go to panel: the view's centre and span, and bookmarks.
import { formatFrequency, formatHertz, frequencyUnit } from "../../base/format.js";
import { centreOf, contains, spanOf } from "../../base/numbers.js";
import { parseFrequency, parseFrequencyNear } from "../../base/parse.js";
import { attempt } from "../../model/app.js";
import { bandOf, isArchive, lockReason, visibleRange } from "../../model/state.js";
import { setZoom } from "../../model/view.js";
import { byId, create, disableBecause, editButton } from "../../ui/dom.js";
import { bindButton, bindText } from "../../ui/fields.js";
import { editBookmark, noBookmarksReason } from "./bookmarks.js";
import { goTo, tune } from "./tuning.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */

/** @typedef {{name: string, detail: string, inBand: boolean, go(): unknown, edit?(): unknown}} Destination */

/** A bookmark is shown with this many times its bandwidth. */
const BOOKMARK_SPAN_FACTOR = 5;

/** @param {App} app @param {State} state @param {Range} band @returns {Destination[]} */
function bookmarks(app, state, band) {
  return (state.config?.bookmarks ?? []).map((bookmark) => {
    const { name, frequency_hz: hz, bandwidth_hz: widthHz } = bookmark;
    return {
      name,
      detail: formatHertz(hz),
      inBand: contains(band, hz),
      go: () => goTo(app, hz, widthHz ? widthHz * BOOKMARK_SPAN_FACTOR : spanOf(band) / 10),
      edit: noBookmarksReason(state) ? undefined : () => editBookmark(app, bookmark),
    };
  });
}

/** @param {App} app @param {string} id @param {Destination[]} destinations */
export function listDestinations(app, id, destinations) {
  // In a log, a place outside the band may have been recorded at another time.
  const { state } = app.store;
  const fixed = state.capabilities?.tunable === false ? "This source cannot be tuned." : "";
  const locked = isArchive(state) ? "" : lockReason(state) || fixed;
  const items = destinations.map(({ name, detail, inBand, go, edit }) => {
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
    return create("li", {}, button, edit ? editButton(name, () => attempt(app, edit)) : "");
  });
  const focused = [...byId(id).children].findIndex((item) => item.contains(document.activeElement));
  byId(id).replaceChildren(...items);
  items[focused]?.querySelector("button")?.focus();
  byId(`${id}-help`).hidden = destinations.length > 0;
}

/** Narrows the span if need be, since the view cannot reach past the band.
 * @param {App} app @param {number} hz @param {number} spanHz */
async function centreOn(app, hz, spanHz) {
  await goTo(app, hz, spanHz);
  const band = bandOf(app.store.state);
  if (!band || !contains(band, hz)) return;
  setZoom(app, hz, 0.5, Math.min(spanHz, 2 * (hz - band.startHz), 2 * (band.stopHz - hz)));
}

/** @param {App} app */
export function bindGotoPanel(app) {
  const { store } = app;
  const shown = () => visibleRange(store.state) ?? { startHz: 0, stopHz: 1 };
  const showCentre = () => formatFrequency(centreOf(shown()), Math.max(spanOf(shown()) / 1000, 1));
  /** The centre as it was typed, and the zoom that this led to. A retune takes a while.
   * @type {Promise<{hz: number, zoom: Range | null} | null>} */
  let typed = Promise.resolve(null);
  // A number without a unit is in the unit that the field showed.
  bindText(app, "view-centre", showCentre, (text) => {
    const hz = parseFrequency(text, frequencyUnit(centreOf(shown())).scale);
    const centred = centreOn(app, hz, spanOf(shown()));
    typed = centred.then(
      () => ({ hz, zoom: store.state.zoom }),
      () => null,
    );
    return centred;
  });
  bindText(
    app,
    "view-span",
    () => formatHertz(spanOf(shown()), 4),
    async (text) => {
      const centre = await typed;
      const widestHz = 2 * spanOf(bandOf(store.state) ?? shown());
      const spanHz = parseFrequencyNear(text, 0, widestHz, frequencyUnit(spanOf(shown())).scale);
      if (spanHz <= 0) throw new Error("The span must be more than 0 Hz.");
      const kept = centre?.zoom === store.state.zoom ? centre : null;
      setZoom(app, kept?.hz ?? centreOf(shown()), 0.5, spanHz);
      if (kept) kept.zoom = store.state.zoom;
    },
  );
  bindButton(app, "tune-here", () => tune(app, centreOf(shown())));
  store.watch(["config", "access", "connection", "panel", "historyBand"], (state) => {
    if (state.panel !== "goto") return;
    const band = bandOf(state);
    disableBecause("tune-here", lockReason(state));
    listDestinations(app, "bookmarks", band ? bookmarks(app, state, band) : []);
  });
}
