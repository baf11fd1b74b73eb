import { sentenceOf } from "../../base/errors.js";
import { clamp, rangeAround, rangeFields } from "../../base/numbers.js";
import { poll } from "../../model/poll.js";
import { receiverStatusOf, visibleRange } from "../../model/state.js";
import { scrollToTime } from "../../model/time_navigation.js";
import { latestTimeOf, periodOf } from "../../model/timeline.js";
import { receiverPath } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Query } from "../../protocol/api.js" */
/** @import { RadioEvent } from "../../protocol/types.js" */

/** @typedef {{events: RadioEvent[], ongoing: RadioEvent[], more: boolean}} EventPage */

const MAX_BOXES = 500;
const PAGE_SIZE = 25;
const REFRESH_MS = 1000;
const HOLD_MS = 3000;
/** An event is shown with this many times its bandwidth and its duration. */
const ZOOM_OUT_FACTOR = 8;
const MIN_SPAN_S = 6;
const MIN_SPAN_HZ = 400e3;

/** @param {App} app @param {Query} query @returns {Promise<EventPage>} */
function fetchEvents({ api, store }, query) {
  const path = receiverPath(store.state.receiverId, "events");
  return api.request("GET", path, { query: { ...query, order: "newest" } });
}

/** @param {State} state */
function hasEvents(state) {
  return receiverStatusOf(state)?.events !== undefined;
}

/** Fetches the events on screen. The stream brings those that come after. @param {App} app */
export function pollEvents(app) {
  const { store, signal } = app;
  let loaded = "";
  store.watch(["connection"], () => (loaded = ""));
  poll(app, async () => {
    const { state } = store;
    const range = visibleRange(state);
    if (!state.showEvents || !range || !hasEvents(state)) return;
    const { from, to, lineS } = periodOf(signal, state);
    const key = JSON.stringify([range, state.until, lineS, state.lines, !signal.frame]);
    if (key === loaded) return;
    const band = rangeFields(range);
    const times = { from: Math.max(from, 0), to: state.until === null ? undefined : to };
    const { events } = await fetchEvents(app, { ...band, ...times, limit: MAX_BOXES });
    if (store.state.connection !== state.connection) return;
    loaded = key;
    state.eventLog.replaceFetched(events);
    signal.onChange();
  });
}

/** The table of events, a page at a time, back from the time on screen. While that is live, its
 * first page follows new events. */
export class EventList {
  #app;
  /** For each page after the first, the id that it begins below. @type {number[]} */
  #cursors = [];
  /** The list ends at `to`, which follows `until` unless a row moved that.
   * @type {{to: number | null, until: number | null}} */
  #end = { to: null, until: null };
  #heldUntilMs = 0;
  #loaded = { key: "", version: -1, ongoing: 0, atMs: 0 };
  /** @type {RadioEvent[]} */
  #events = [];

  /** @param {App} app
   * @param {(page: EventPage & {isFirst: boolean, to: number | null, error: string}) => void} show */
  constructor(app, show) {
    this.#app = app;
    app.store.watch(["connection", "eventFilter"], () => {
      this.#cursors = [];
      this.#loaded.key = "";
    });
    /** @param {unknown} error */
    const failed = (error) => {
      this.#loaded.key = "";
      show({
        events: [],
        ongoing: [],
        more: false,
        isFirst: true,
        to: null,
        error: sentenceOf(error),
      });
    };
    poll(
      app,
      async () => {
        const page = await this.#fetchIfStale(app);
        if (page)
          show({ ...page, isFirst: this.#cursors.length === 0, to: this.#end.to, error: "" });
      },
      failed,
    );
  }

  /** Keeps the rows still for a moment, so that none moves under a click or a key. */
  hold() {
    this.#heldUntilMs = performance.now() + HOLD_MS;
  }

  /** Shows an event on the waterfall, and leaves the list as it is. @param {RadioEvent} event */
  choose(event) {
    showEvent(this.#app, event);
    this.#end.until = this.#app.store.state.until;
  }

  /** What selects the events of all its pages. @returns {Query} */
  query() {
    const { eventFilter, channel, access } = this.#app.store.state;
    const { kind, decoded, ...limits } = eventFilter;
    return {
      ...limits,
      decoded: access?.owner ? decoded : undefined,
      to: this.#end.to ?? undefined,
      captured: kind === "captured" ? "true" : undefined,
      rule: kind.match(/^rule:(.*)/s)?.[1],
      ...(kind === "band" && channel && rangeFields(channel)),
    };
  }

  older() {
    const last = this.#events.at(-1);
    if (last?.id && last.id !== this.#cursors.at(-1)) this.#cursors.push(last.id);
  }

  newer() {
    this.#cursors.pop();
  }

  /** @param {App} app */
  async #fetchIfStale(app) {
    const { state } = app.store;
    if (state.panel !== "events" || !hasEvents(state)) return null;
    if (state.until !== this.#end.until) {
      this.#end = { to: state.until, until: state.until };
      this.#cursors = [];
    }
    const query = { ...this.query(), before: this.#cursors.at(-1) };
    const now = {
      key: JSON.stringify([query, state.access?.owner]),
      version: state.eventLog.version,
      ongoing: state.eventLog.ongoing.length,
      atMs: performance.now(),
    };
    const follows =
      state.until === null && now.atMs > this.#heldUntilMs && this.#cursors.length === 0;
    const hasNew =
      (now.ongoing > 0 && this.#loaded.ongoing === 0) ||
      (now.version !== this.#loaded.version && now.atMs - this.#loaded.atMs > REFRESH_MS);
    if (now.key === this.#loaded.key && !(follows && hasNew)) return null;
    const page = await fetchEvents(app, { ...query, limit: PAGE_SIZE });
    if (app.store.state.connection !== state.connection) return null;
    this.#loaded = now;
    this.#events = page.events;
    return page;
  }
}

/** @param {App} app @param {RadioEvent} event */
export function showEvent(app, event) {
  const { store, signal } = app;
  const { time, duration_s: durationS, frequency_hz: hz } = event;
  const lineS = Math.max(durationS * ZOOM_OUT_FACTOR, MIN_SPAN_S) / store.state.lines;
  const ageS = latestTimeOf(signal, store.state) - time - durationS / 2;
  // The newest event has little above it, and must not scroll away.
  scrollToTime(
    app,
    time + durationS / 2,
    clamp((ageS / lineS - 2) / store.state.lines, -1, 0.4),
    lineS,
  );
  const spanHz = Math.max(event.bandwidth_hz * ZOOM_OUT_FACTOR, MIN_SPAN_HZ);
  const moment = store.state.until === null ? null : time + durationS / 2;
  store.set({ moment, selectedEvent: event, zoom: rangeAround(hz, spanHz) });
}
