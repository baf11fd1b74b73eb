// Keeps the list of emitters, and the open one, up to date.
import { sentenceOf } from "../../base/errors.js";
import { poll } from "../../model/poll.js";
import { receiverStatusOf } from "../../model/state.js";
import { ApiError, receiverPath } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { EmitterDetail } from "./index.js" */

/** A long list is fetched less often. */
const LIST_MS = { open: 3000, closed: 15000, each: 5 };
const DETAIL_MS = 3000;
const TIMELINE_EVENTS = 200;

/** @param {State} state */
export function maySeeEmitters({ access }) {
  return Boolean(access?.emitters);
}

/** Counts the owner's changes, so that a reply from before one does not hide it. */
let changes = 0;

/** @param {App} app @param {State} state when it was asked @param {number} changesThen */
function isCurrent({ store }, state, changesThen) {
  const { connection, access } = store.state;
  return connection === state.connection && access === state.access && changes === changesThen;
}

/** @param {App} app */
async function loadList(app) {
  const [{ state }, changesThen] = [app.store, changes];
  const query = { passing: state.emitterFilter.kind === "passing" ? "true" : undefined };
  const reply = await app.api
    .request("GET", receiverPath(state.receiverId, "emitters"), { query })
    .catch((error) => ({ error: sentenceOf(error) }));
  if (!isCurrent(app, state, changesThen)) return;
  const { emitters = state.emitters, error = "" } = reply;
  app.store.set({ emitters, emittersError: error });
}

/** @param {App} app */
async function loadDetail(app) {
  const [{ api, store }, { state }, changesThen] = [app, app.store, changes];
  const { receiverId, selectedEmitter: id } = state;
  const isWanted = () => isCurrent(app, state, changesThen) && store.state.selectedEmitter === id;
  try {
    const emitter = await api.request("GET", receiverPath(receiverId, `emitters/${id}`));
    const query = { emitter: emitter.id, order: "newest", limit: TIMELINE_EVENTS };
    const { events } = receiverStatusOf(state)?.events
      ? await api.request("GET", receiverPath(receiverId, "events"), { query })
      : { events: [] };
    if (isWanted()) store.set({ selectedEmitter: emitter.id, emitterDetail: { emitter, events } });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 404)) throw error;
    if (isWanted()) store.set({ selectedEmitter: null, notice: { text: sentenceOf(error) } });
  }
}

/** Sends a change, and shows it at once. A split gives another emitter than it was sent to.
 * @param {App} app @param {string} method @param {number} id @param {object} body
 * @returns {Promise<EmitterDetail>} */
export async function changeEmitter({ api, store }, method, id, body) {
  const { receiverId } = store.state;
  const emitter = await api.request(method, receiverPath(receiverId, `emitters/${id}`), { body });
  changes++;
  const { emitters, emitterDetail: detail } = store.state;
  if (store.state.receiverId !== receiverId) return emitter;
  store.set({
    emitters: emitters?.map((one) => (one.id === emitter.id ? emitter : one)) ?? null,
    emitterDetail: detail && detail.emitter.id === emitter.id ? { ...detail, emitter } : detail,
  });
  return emitter;
}

/** Runs `load` when its key changes, and otherwise when it is due.
 * @param {App} app @param {(state: State) => unknown[] | null} keyOf null while it is not needed
 * @param {(state: State) => number} intervalMs @param {(app: App) => Promise<void>} load */
function keepLoaded(app, keyOf, intervalMs, load) {
  let loaded = { key: /** @type {unknown[]} */ ([]), atMs: 0 };
  poll(app, async () => {
    const { state } = app.store;
    const own = maySeeEmitters(state) ? keyOf(state) : null;
    const key = own ? [state.connection, state.access, changes, ...own] : [];
    const isSame = key.every((value, index) => value === loaded.key[index]);
    if (own && isSame && performance.now() - loaded.atMs < intervalMs(state)) return;
    loaded = { key, atMs: performance.now() };
    if (own) await load(app);
  });
}

/** @param {App} app */
export function pollEmitters(app) {
  const isOpen = (/** @type {State} */ { panel }) => panel === "emitters";
  // What the last token could read must not stay on screen.
  let wasOwner = false;
  app.store.watch(["access"], (state) => {
    const isOwner = Boolean(state.access?.owner);
    if (!maySeeEmitters(state) || (wasOwner && !isOwner))
      app.store.set({ emitters: null, emittersError: "", emitterDetail: null });
    wasOwner = isOwner;
  });
  keepLoaded(
    app,
    (state) => {
      const counts = receiverStatusOf(state)?.emitters;
      const isShort = (counts?.listed ?? 0) < 1000;
      const passing = state.emitterFilter.kind === "passing";
      return counts ? [isOpen(state), passing, isShort && JSON.stringify(counts)] : null;
    },
    (state) =>
      (isOpen(state) ? LIST_MS.open : LIST_MS.closed) +
      LIST_MS.each * (state.emitters?.length ?? 0),
    loadList,
  );
  keepLoaded(
    app,
    (state) => (isOpen(state) && state.selectedEmitter ? [state.selectedEmitter] : null),
    () => DETAIL_MS,
    loadDetail,
  );
}
