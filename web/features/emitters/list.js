// The Emitters panel's list.
import { sentenceOf } from "../../base/errors.js";
import { formatDay, formatDuration, formatFixed, formatFrequency } from "../../base/format.js";
import { isArchive, receiverStatusOf, visibleRange } from "../../model/state.js";
import { all, byId, create, setNote, setStatusNote, setText } from "../../ui/dom.js";
import { bindButton, bindSelect } from "../../ui/fields.js";
import { listed, rhythmOf, titleOf } from "./inventory.js";
import { maySeeEmitters } from "./loader.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Emitter, EmitterFilter } from "./index.js" */

const PAGE_SIZE = 50;
const DAY_S = 86400;

/** @param {Emitter} emitter */
export function badgeOf({ state, ignored }) {
  return ignored ? "ignored" : state === "active" ? "" : state;
}

/** @param {number} time @param {State} state */
function ageOf(time, state) {
  const ageS = Date.now() / 1000 - time;
  if (ageS > DAY_S || isArchive(state)) return formatDay(time, state.clock);
  if (ageS < 60) return ageS < 10 ? "now" : `${Math.round(ageS)} s ago`;
  const stepS = ageS < 3600 ? 60 : 3600;
  return `${formatDuration(Math.round(ageS / stepS) * stepS)} ago`;
}

function createRow() {
  const title = create("span", {}, create("b", {}), create("mark", {}));
  const rest = [create("small", {}), create("small", {}), create("small", {})];
  return create("li", {}, create("button", {}, title, ...rest));
}

/** Rows are kept, so that a refresh takes neither the focus nor a click away.
 * @param {App} app @param {Emitter[]} emitters */
function fillRows({ store }, emitters) {
  const list = byId("emitter-rows");
  while (list.children.length > emitters.length) list.lastElementChild?.remove();
  emitters.forEach((emitter, index) => {
    const row = list.children[index] ?? list.appendChild(createRow());
    const button = /** @type {HTMLButtonElement} */ (row.firstElementChild);
    const texts = [
      titleOf(emitter),
      badgeOf(emitter),
      ageOf(emitter.last_seen, store.state),
      `${formatFrequency(emitter.frequency_hz, 1000)}, ${rhythmOf(emitter)}`,
      `${formatFixed(emitter.level_dbfs, 0)} dBFS`,
    ];
    button.querySelectorAll("b, mark, small").forEach((part, at) => setText(part, texts[at]));
    Object.assign(button.dataset, { id: emitter.id, badge: badgeOf(emitter) });
    button.onclick = () => store.set({ selectedEmitter: emitter.id });
  });
}

/** @param {State} state @param {number} found */
function noteOf({ emitters, emittersError, emitterFilter }, found) {
  if (emittersError || found > 0) return emittersError;
  if (!emitters) return "Fetching…";
  if (emitterFilter.text.trim() || emitterFilter.kind !== "all" || emitters.length > 0)
    return "No emitter passes the filter.";
  return "None yet. A device is listed once it has been heard three times.";
}

/** @param {State} state */
function showCounts(state) {
  const counts = maySeeEmitters(state) ? receiverStatusOf(state)?.emitters : null;
  const parts = [
    `${counts?.listed} listed`,
    counts?.new && `${counts.new} new`,
    counts?.silent && `${counts.silent} silent`,
  ];
  setText("emitters-counts", counts ? parts.filter(Boolean).join(", ") : "");
  const error = counts?.store_error;
  setStatusNote("emitters-store", { text: error ? sentenceOf(error) : "", severity: "warn" });
  // On a phone, the tab is behind More.
  for (const id of ["emitters-tab", "more"])
    byId(id).classList.toggle("has-news", Boolean(counts?.new));
}

/** @param {App} app */
function bindFilter(app) {
  const { store } = app;
  const change = (/** @type {Partial<EmitterFilter>} */ changes) =>
    store.set({ emitterFilter: { ...store.state.emitterFilter, ...changes } });
  for (const key of /** @type {const} */ (["kind", "order"])) {
    bindSelect(
      app,
      `emitters-${key}`,
      (state) => state.emitterFilter[key],
      (value) => change({ [key]: value }),
    );
  }
  const search = byId("emitters-search", HTMLInputElement);
  search.addEventListener("input", () => change({ text: search.value }));
  store.watch(["emitterFilter"], ({ emitterFilter: { text } }) => {
    if (search.value !== text) search.value = text;
  });
}

/** @param {App} app */
export function bindList(app) {
  const { store } = app;
  let room = PAGE_SIZE;
  function show() {
    const { state } = store;
    if (state.panel !== "emitters" && state.emitters) return;
    const found = listed(state.emitters ?? [], state.emitterFilter, visibleRange(state));
    fillRows(app, found.slice(0, room));
    setNote("emitters-note", noteOf(state, found.length));
    setNote("emitters-more", found.length > room ? `Show more of ${found.length}` : "");
  }
  bindFilter(app);
  store.watch(["emitterFilter"], () => (room = PAGE_SIZE));
  store.watch(["emitters", "emittersError", "emitterFilter", "panel", "clock"], show);
  store.watch(["zoom", "config"], (state) => state.emitterFilter.kind === "screen" && show());
  store.watch(["statuses", "receiverId", "access"], showCounts);
  bindButton(app, "emitters-more", () => {
    room *= 2;
    show();
  });
  bindButton(app, "emitters-unlock", () => byId("guest").click());

  /** @type {number | null} */
  let before = null;
  let scrollTop = 0;
  store.watch(["access", "selectedEmitter"], (state) => {
    const id = maySeeEmitters(state) ? state.selectedEmitter : null;
    const hadFocus = byId("emitters-panel").contains(document.activeElement);
    if (before === null) scrollTop = byId("panel").scrollTop;
    byId("emitters-locked").hidden = maySeeEmitters(state) || !state.access;
    byId("emitters-main").hidden = !maySeeEmitters(state) || id !== null;
    byId("emitter").hidden = id === null;
    if (id === before) return;
    if (state.panel === "emitters") byId("panel").scrollTop = id === null ? scrollTop : 0;
    const [row] = all(`#emitter-rows [data-id="${before}"]`);
    if (hadFocus) (id === null ? row : byId("emitter-close"))?.focus({ preventScroll: true });
    before = id;
  });
}
