// The server integrates and keeps the result. The page holds only the key, in its link.
import { overlaps, rangeAround, rangeFields, spanOf, centreOf } from "../../base/numbers.js";
import { load, save } from "../../base/storage.js";
import { notify } from "../../model/app.js";
import { poll } from "../../model/poll.js";
import { DEFAULT_TRACES, liveBand, refinedResolutionHz, visibleRange } from "../../model/state.js";
import { offerUndo } from "../../model/undo.js";
import { showTrace } from "../../model/view.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { saveFromServer } from "../../ui/download.js";
import { spectrumOfReply } from "./detail.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Integration, State } from "../../model/state.js" */
/** @import { IntegrationReply } from "../../protocol/types.js" */

const MAX_BINS = 16384;
const RUNNING_MS = 1000;
const LIST_MS = 2000;
/** A guest may hold few at once, so those further back than this cannot be brought back. */
const MAX_SET_ASIDE = 3;

/** A guest's own integrations that are no longer on screen, as paths. @type {string[]} */
const setAside = [];

/** @param {State} state @param {string | null} [key] */
export function integrationPath({ receiverId }, key) {
  return receiverPath(receiverId, key ? `integrations/${key}` : "integrations");
}

/** @param {State} state */
const storageName = ({ receiverId }) => `integration:${receiverId}`;

/** @param {IntegrationReply} reply @returns {Integration} */
function readReply(reply) {
  const { key, name, state, reason, kept, seconds, repeat, parts, part, time, ffts } = reply;
  return {
    ...{ key, name, state, reason, kept, seconds, repeat, parts, part, time, ffts },
    doneS: reply.done_s,
    durationS: reply.duration_s ?? 0,
    storageError: reply.storage_error,
    band: rangeAround(reply.frequency_hz, reply.span_hz),
    fftBinHz: reply.fft_bin_hz,
    spectrum: reply.mean_dbfs
      ? { ...spectrumOfReply(reply, reply.mean_dbfs), merge: "mean" }
      : null,
  };
}

/** The part of an integration to ask for: all of it, unless a zoom would then lack bins.
 * @param {State} state @param {number} maxBins */
export function rangeQuery(state, maxBins) {
  const [{ integration }, range] = [state, visibleRange(state)];
  const isLarge = integration && spanOf(integration.band) / integration.fftBinHz > maxBins + 1;
  const zoomed = isLarge && range && state.zoom && overlaps(range, integration.band);
  const wider = zoomed && rangeFields(rangeAround(centreOf(range), spanOf(range) * 1.1));
  return { ...wider, bins: maxBins, merge: "mean" };
}

/** Shows it, alone if the receiver has left its band.
 * @param {App} app @param {IntegrationReply} reply */
export function openIntegration(app, reply) {
  const { store } = app;
  const [integration, live] = [readReply(reply), liveBand(store.state)];
  save(storageName(store.state), { key: reply.key });
  store.set({ integrationKey: reply.key, integrationPart: null, integration });
  if (live && overlaps(live, integration.band)) showTrace(app, "integration", true);
  else store.set({ traces: ["integration"], zoom: null, manualLevels: null });
}

/** Takes it off the screen, and leaves it on the server. @param {App} app */
export function closeIntegration({ store }) {
  const { state } = store;
  if (load(storageName(state))?.key === state.integrationKey) save(storageName(state), null);
  const others = state.traces.filter((name) => name !== "integration");
  const traces = others.length > 0 ? others : DEFAULT_TRACES;
  store.set({ integrationKey: null, integrationPart: null, integration: null, traces });
}

/** @param {App} app @param {string} key @param {object} body */
async function change({ api, store }, key, body) {
  const reply = await api.request("PATCH", integrationPath(store.state, key), { body });
  store.set({ integrationEdits: store.state.integrationEdits + 1 });
  return /** @type {IntegrationReply} */ (reply);
}

/** @param {App} app @param {{running: false} | {name: string}} body */
export async function changeIntegration(app, body) {
  const { integration } = app.store.state;
  if (!integration) return;
  const { name, state } = await change(app, integration.key, body);
  if (app.store.state.integration?.key === integration.key)
    app.store.set({ integration: { ...app.store.state.integration, name, state } });
}

/** Leaves a guest's result to expire on the server, so that it can be brought back.
 * @param {App} app @param {Integration} integration @param {string} text */
function setAsideWithUndo(app, { key }, text) {
  const { api, store } = app;
  const path = integrationPath(store.state, key);
  if (load(storageName(store.state))?.key === key) setAside.push(path);
  for (const old of setAside.splice(0, setAside.length - MAX_SET_ASIDE))
    api.request("DELETE", old).catch(() => {});
  offerUndo(app, text, async () => {
    openIntegration(app, await api.request("GET", path, { query: { bins: 1 } }));
    if (setAside.includes(path)) setAside.splice(setAside.indexOf(path), 1);
  });
}

/** @param {App} app @param {{seconds: number, name?: string, repeat?: number}} plan */
export async function startIntegration(app, plan) {
  const { api, store } = app;
  const { integration: old, access } = store.state;
  if (old?.state === "running" && !(old.kept && access?.owner))
    throw new Error("An integration is running. Stop it first.");
  const { receiverId } = store.state;
  const query = { ...plan, resolution_hz: refinedResolutionHz(store.state) };
  const reply = await api.request("POST", integrationPath(store.state), { query });
  if (store.state.receiverId !== receiverId) return;
  if (old && !old.kept) setAsideWithUndo(app, old, "The last integration was replaced.");
  else if (old?.state === "running") notify(app, "The one before goes on, and is in the list.");
  openIntegration(app, reply);
}

/** @param {App} app */
export async function deleteIntegration(app) {
  const { api, store } = app;
  const { integration, referenceKey, subtract } = store.state;
  if (!integration) return;
  const { key } = integration;
  if (integration.kept) {
    await api.request("DELETE", integrationPath(store.state, key));
    offerUndo(app, `“${integration.name ?? "Integration"}” deleted.`, async () => {
      openIntegration(app, await change(app, key, { deleted: false }));
      if (referenceKey === key) store.set({ referenceKey, subtract });
    });
    store.set({ integrationEdits: store.state.integrationEdits + 1 });
  } else {
    setAsideWithUndo(app, integration, "Integration discarded.");
  }
  closeIntegration(app);
}

/** In full resolution, with its difference from the reference where the server has both.
 * @param {App} app */
export function saveIntegration(app) {
  const { state } = app.store;
  const { integration, reference } = state;
  if (!integration) return undefined;
  const compares = state.subtract && reference?.binHz === integration.fftBinHz;
  const series = integration.repeat > 1 && state.integrationPart === null;
  return saveFromServer(app, integrationPath(state, integration.key), {
    ...(state.zoom && rangeFields(/** @type {Range} */ (visibleRange(state)))),
    format: "csv",
    series: String(series),
    part: state.integrationPart ?? undefined,
    reference: compares ? reference.key : undefined,
    shift_reference: compares && reference.key && state.shiftReference ? "true" : undefined,
  });
}

/** A guest's integration ends with a restart of the server, but must not vanish from the screen.
 * @param {App} app */
function lose(app) {
  const { store } = app;
  const { integration } = store.state;
  const isShown = integration?.key === store.state.integrationKey && integration.spectrum;
  if (isShown && !integration.kept) {
    save(storageName(store.state), null);
    store.set({ integration: { ...integration, state: "lost" } });
  } else {
    closeIntegration(app);
  }
  notify(app, "The server no longer has the integration.");
}

/** Keeps the integration on screen up to date. @param {App} app */
export function pollIntegration(app) {
  const { api, store } = app;
  let loaded = "";
  store.watch(["receiverId", "connection", "integrationKey"], () => (loaded = ""));
  poll(app, async () => {
    const { state } = store;
    const key = state.integrationKey ?? load(storageName(state))?.key ?? null;
    if (key !== state.integrationKey) return store.set({ integrationKey: key });
    // A link of 0.1.0 may name the trace, but no integration.
    if (!key)
      return (state.integration || state.traces.includes("integration")) && closeIntegration(app);
    const own = state.integration?.key === key ? state : { ...state, integration: null };
    const query = { ...rangeQuery(own, MAX_BINS), part: state.integrationPart ?? undefined };
    const question = JSON.stringify([query, state.integrationEdits]);
    const isRunning = own.integration?.state === "running";
    if (own.integration?.state === "lost" || (question === loaded && !isRunning)) return undefined;
    const reply = await api.request("GET", integrationPath(state, key), { query }).catch((e) => e);
    if (store.state.integrationKey !== key || store.state.receiverId !== state.receiverId) return 0;
    if (hasStatus(reply, 404)) return lose(app);
    if (hasStatus(reply, 400) && query.part !== undefined)
      return store.set({ integrationPart: null });
    if (reply instanceof Error) throw reply;
    const isRepeat = question === loaded;
    loaded = question;
    store.set({ integration: readReply(reply) });
    return isRepeat ? RUNNING_MS : 0;
  });
}

/** Keeps the owner's list up to date while it can be seen. @param {App} app */
export function pollKeptList(app) {
  const { api, store } = app;
  let loadedMs = -Infinity;
  store.watch(
    ["receiverId", "integrationKey", "referenceKey", "integrationEdits"],
    () => (loadedMs = -Infinity),
  );
  poll(app, async () => {
    const { access, panel, receiverId, keptList } = store.state;
    if (!access?.owner && keptList) store.set({ keptList: null });
    if (!access?.owner || panel !== "measure" || performance.now() - loadedMs < LIST_MS) return;
    loadedMs = performance.now();
    const reply = await api.request("GET", integrationPath(store.state));
    if (store.state.receiverId === receiverId) store.set({ keptList: reply });
  });
}
