// The Calls panel's list: loads it, shows it, and plays it in order.
import { sentenceOf } from "../../base/errors.js";
import { formatDay, formatDuration, formatTime } from "../../base/format.js";
import { attempt } from "../../model/app.js";
import { poll } from "../../model/poll.js";
import { isRemote, ownerReason, receiverStatusOf } from "../../model/state.js";
import { receiverPath } from "../../protocol/api.js";
import { byId, create, setNote, setText } from "../../ui/dom.js";
import { bindButton } from "../../ui/fields.js";
import { saveCapture } from "../capture/index.js";
import { channelsOf, isChannel } from "./channels.js";
import { bindPlayer, playRecording, stopPlaying } from "./player.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { Recording } from "./index.js" */

export const FIRST_LIMIT = 500;
const MOST_LIMIT = 10000;

/** The recordings of the chosen channel, newest first. @param {State} state */
function listed({ recordings, config, callChannelHz }) {
  const channels = channelsOf(recordings, config?.bookmarks ?? []);
  const shown = recordings.filter((one) => isChannel(channels.get(one), callChannelHz));
  return { channels, shown };
}

/** @param {App} app @param {Recording} recording @param {number} [fromS] */
export function playCall(app, recording, fromS) {
  const { state } = app.store;
  const when = `${formatDay(recording.time, state.clock)} ${formatTime(recording.time, state.clock)}`;
  const name = listed(state).channels.get(recording)?.name;
  return playRecording(app, recording, `${name}, ${when}`, fromS);
}

/** @param {App} app @param {1 | -1} step forward in time, or back */
function skip(app, step) {
  const { state } = app.store;
  const current = state.playing?.recording;
  if (!current) return;
  const shown = new Set(listed(state).shown);
  const order = step > 0 ? [...state.recordings].reverse() : state.recordings;
  const at = order.findIndex(({ capture }) => capture === current.capture);
  const next = order.slice(at + 1).find((one) => shown.has(one));
  if (next) attempt(app, () => playCall(app, next));
}

/** @param {App} app @param {Recording} recording @param {string} name of its channel */
function itemOf(app, recording, name) {
  const length = formatDuration(Math.max(Math.round(recording.duration_s), 1));
  const button = create(
    "button",
    { title: "Play from here on", onclick: () => attempt(app, () => playCall(app, recording)) },
    create("time", {}, formatTime(recording.time, app.store.state.clock)),
    create("span", {}, name),
    create("small", {}, `${recording.mode.toUpperCase()} · ${length}`),
  );
  const item = create("li", {}, button);
  item.dataset.capture = recording.capture;
  return item;
}

/** @param {State} state */
function markPlaying({ playing }) {
  for (const item of /** @type {HTMLCollectionOf<HTMLElement>} */ (byId("calls").children)) {
    const isPlaying =
      item.dataset.capture === playing?.recording?.capture && "capture" in item.dataset;
    item.ariaCurrent = isPlaying ? "true" : null;
  }
}

/** @param {State} state @param {ReturnType<typeof listed>["channels"]} channels */
function listChannels({ callChannelHz }, channels) {
  /** @type {Map<number, {name: string, count: number}>} */
  const counts = new Map();
  for (const { hz, name } of channels.values())
    counts.set(hz, { name, count: (counts.get(hz)?.count ?? 0) + 1 });
  const options = [...counts].map(([hz, { name, count }]) => {
    const isChosen = callChannelHz !== null && isChannel({ hz, name }, callChannelHz);
    return new Option(`${name} (${count})`, String(hz), false, isChosen);
  });
  byId("call-channel").replaceChildren(new Option(`All (${channels.size})`, ""), ...options);
}

/** @param {App} app @param {State} state */
function showList(app, state) {
  const { channels, shown } = listed(state);
  const dayOf = (/** @type {Recording} */ { time }) => formatDay(time, state.clock);
  const items = shown.flatMap((recording, index) => [
    ...(index === 0 || dayOf(shown[index - 1]) !== dayOf(recording)
      ? [create("li", { className: "day" }, dayOf(recording))]
      : []),
    itemOf(app, recording, channels.get(recording)?.name ?? ""),
  ]);
  const focused = document.activeElement?.closest("li")?.dataset.capture;
  byId("calls").replaceChildren(...items);
  if (focused)
    items
      .find((item) => item.dataset.capture === focused)
      ?.querySelector("button")
      ?.focus();
  markPlaying(state);
  // New options would close the list under a finger.
  if (document.activeElement !== byId("call-channel")) listChannels(state, channels);
  byId("call-filter").hidden = state.recordings.length === 0;
  byId("calls-older").hidden = !state.hasOlderCalls || state.callLimit >= MOST_LIMIT;
  const none = isRemote(state) ? "Calls stay at the site." : "No call has been recorded yet.";
  const empty = state.recordings.length > 0 ? "" : none;
  setNote("calls-note", ownerReason(state, "playing calls") || state.callsError || empty);
}

/** The list is loaded again when the status shows that the folder has changed. @param {App} app */
function pollRecordings(app) {
  const { api, store } = app;
  let loaded = "";
  store.watch(["connection", "access"], ({ access }) => {
    loaded = "";
    if (access && !access.owner) store.set({ recordings: [], playing: null });
  });
  /** @param {unknown} error */
  const failed = (error) => store.set({ callsError: sentenceOf(error) });
  async function step() {
    const { access, panel, receiverId, callLimit: limit } = store.state;
    const status = receiverStatusOf(store.state);
    const wanted = [receiverId, limit, status?.recordings?.saved, status?.captures?.count].join();
    if (!access?.owner || panel !== "calls" || wanted === loaded) return;
    const path = receiverPath(receiverId, "recordings");
    const { recordings, more } = await api.request("GET", path, { query: { limit } });
    if (store.state.receiverId !== receiverId) return;
    store.set({ recordings, hasOlderCalls: more, callsError: "" });
    loaded = wanted;
  }
  poll(app, step, failed);
}

/** @param {App} app */
export function bindList(app) {
  const { store } = app;
  const channel = byId("call-channel", HTMLSelectElement);
  channel.addEventListener("change", () =>
    store.set({ callChannelHz: channel.value ? Number(channel.value) : null }),
  );
  channel.addEventListener("blur", () => listChannels(store.state, listed(store.state).channels));
  bindButton(app, "calls-play", () => {
    const oldest = listed(store.state).shown.at(-1);
    return oldest && playCall(app, oldest);
  });
  bindButton(app, "calls-older", () =>
    store.set({ callLimit: Math.min(3 * store.state.callLimit, MOST_LIMIT) }),
  );
  bindButton(app, "call-previous", () => skip(app, -1));
  bindButton(app, "call-next", () => skip(app, 1));
  bindButton(app, "call-close", () => stopPlaying(app));
  bindButton(app, "call-save", () =>
    saveCapture(app, store.state.playing?.recording?.capture ?? "", undefined),
  );
  bindPlayer(app, (step) => skip(app, step));
  store.watch(
    ["recordings", "callChannelHz", "callsError", "config", "clock", "access", "connection"],
    (state) => showList(app, state),
  );
  store.watch(["playing"], (state) => {
    byId("call-bar").hidden = !state.playing;
    setText("call-title", state.playing?.title ?? "");
    for (const id of ["call-previous", "call-next", "call-save"])
      byId(id).hidden = !state.playing?.recording;
    markPlaying(state);
  });
  pollRecordings(app);
}
