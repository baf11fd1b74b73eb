// All receivers at once. One request serves them all, so they take none of the server's streams.
import { sentenceOf } from "../../base/errors.js";
import { switchReceiver } from "../../model/app.js";
import { FLAG } from "../../model/link.js";
import { poll } from "../../model/poll.js";
import { palette } from "../../plot/colours.js";
import { byId, create, setNote, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { bandsOf, decodeThumbnail, overlapHz, rangeText } from "./spectra.js";
import { Tile } from "./tile.js";
import { TraceChart } from "./traces.js";
import { bindTransmissions } from "./transmissions.js";

/** @import { App } from "../../model/app.js" */
/** @import { Feature } from "../../ui/feature.js" */
/** @import { Thumbnail } from "./spectra.js" */
/** @import { Trace } from "./traces.js" */

/** @typedef {{overview: boolean}} OverviewState */

const SPECTRA_MS = { few: 500, many: 1000 };
const MANY_RECEIVERS = 12;
const TRANSMISSIONS_MS = 2000;

class Overview {
  /** @type {Map<string, Tile>} */
  #tiles = new Map();
  /** @type {Trace[]} */
  #traces = [];
  /** @type {string | null} */
  #picked = null;
  #chart = new TraceChart(byId("overview-traces", HTMLCanvasElement));
  #bands = byId("overview-band", HTMLSelectElement);
  #after = 0;
  #app;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#bands.addEventListener("change", () => this.#drawTraces());
  }

  /** @param {string} id */
  #makeTile(id) {
    const tile = new Tile(id);
    /** @param {string | null} picked */
    const pick = (picked) => () => {
      this.#picked = picked;
      this.#drawTraces();
    };
    for (const name of ["pointerenter", "focus"]) tile.element.addEventListener(name, pick(id));
    for (const name of ["pointerleave", "blur"]) tile.element.addEventListener(name, pick(null));
    tile.element.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (id !== this.#app.store.state.receiverId) switchReceiver(this.#app, id);
      this.#app.store.set({ overview: false });
    });
    return tile;
  }

  /** Nothing is left in the page once it is closed. */
  showReceivers() {
    const { overview, config, statuses, clock } = this.#app.store.state;
    const ids = overview ? Object.keys(config?.receivers ?? {}) : [];
    if (ids.join() !== [...this.#tiles.keys()].join()) {
      this.#tiles = new Map(ids.map((id) => [id, this.#tiles.get(id) ?? this.#makeTile(id)]));
      byId("overview-tiles").replaceChildren(
        ...[...this.#tiles.values()].map((tile) => tile.element),
      );
    }
    ids.forEach((id, index) => this.#tiles.get(id)?.describe(index, statuses[id], clock));
    if (ids.length === 0) byId("overview-rows").replaceChildren();
  }

  #drawTraces() {
    const bands = bandsOf(this.#traces.map(({ spectrum }) => spectrum.range));
    const [texts, chosen] = [bands.map(rangeText), this.#bands.value];
    if (texts.join() !== [...this.#bands.options].map(({ value }) => value).join())
      this.#bands.replaceChildren(
        ...texts.map((text) => create("option", { selected: text === chosen }, text)),
      );
    this.#bands.hidden = bands.length < 2;
    const band = bands[this.#bands.selectedIndex];
    const shown = this.#traces.filter(({ spectrum }) => overlapHz(spectrum.range, band) > 0);
    const isDbm = this.#chart.draw(shown, band, this.#picked);
    const caveat = isDbm ? "" : " In dBFS, the traces differ by each receiver’s gain and FFT too.";
    setText("overview-unit", `Each trace has the colour beside its receiver’s name.${caveat}`);
  }

  /** @returns {Promise<number>} the delay before the next time */
  async loadSpectra() {
    const { api, store } = this.#app;
    const query = { after: this.#after };
    /** @type {{cursor: number, receivers: Record<string, Thumbnail | null>}} */
    const { cursor, receivers } = await api.request("GET", "overview", { query });
    const colours = palette(store.state.colourMap);
    this.#after = cursor;
    this.#traces = [...this.#tiles].flatMap(([id, tile], index) => {
      if (!receivers[id]) return [];
      const spectrum = decodeThumbnail(receivers[id]);
      tile.add(spectrum, colours);
      return [{ id, index, spectrum }];
    });
    this.#drawTraces();
    setNote("overview-error", "");
    return SPECTRA_MS[this.#tiles.size > MANY_RECEIVERS ? "many" : "few"];
  }
}

/** @param {App} app */
function bindDialog(app) {
  const { store } = app;
  const dialog = byId("overview-dialog", HTMLDialogElement);
  bindButton(app, "overview", () => store.set({ overview: true }));
  dialog.addEventListener(
    "close",
    () => store.state.config && store.set({ overview: dialog.open }),
  );
  store.watch(["overview", "config"], ({ overview, config }) => {
    byId("overview").hidden = Object.keys(config?.receivers ?? {}).length < 2;
    if (overview && config && !dialog.open) dialog.showModal();
    else if (!overview || !config) dialog.close();
  });
  store.watch(["connection"], ({ connection }) => {
    const isLost = connection.phase === "lost" || connection.phase === "refused";
    setNote("overview-error", isLost ? "No connection to the server. This page keeps trying." : "");
  });
}

/** @type {Feature} */
export const overviewFeature = {
  link: { overview: { name: "overview", codec: FLAG, initial: false } },

  start(app) {
    const { store } = app;
    const overview = new Overview(app);
    const loadTransmissions = bindTransmissions(app);
    bindDialog(app);
    store.watch(["overview", "config", "statuses", "clock"], () => overview.showReceivers());
    poll(
      app,
      () => (store.state.overview ? overview.loadSpectra() : null),
      (error) => setNote("overview-error", sentenceOf(error)),
    );
    poll(
      app,
      () => (store.state.overview ? loadTransmissions().then(() => TRANSMISSIONS_MS) : null),
      (error) => setNote("overview-none", `This list is out of date. ${sentenceOf(error)}`),
    );
  },
};
