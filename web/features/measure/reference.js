// The reference. The server keeps the owner's, and a link names it. The browser keeps a guest's,
// and one that was taken from the past on screen.
import { formatHertz } from "../../base/format.js";
import { overlaps, spanOf } from "../../base/numbers.js";
import { extentOf } from "../../base/spectrum.js";
import { load, save } from "../../base/storage.js";
import { notify } from "../../model/app.js";
import { historyTrace } from "../../model/history_traces.js";
import { poll } from "../../model/poll.js";
import { activeReference, sameRbw } from "../../model/reference.js";
import {
  DEFAULT_TRACES,
  isLive,
  liveBand,
  receiverOf,
  refinedResolutionHz,
  showsHistory,
  sweepOf,
  visibleRange,
} from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { offerUndo } from "../../model/undo.js";
import { hasStatus } from "../../protocol/api.js";
import { measuresIntegration } from "./band_power.js";
import { spectrumOfReply } from "./detail.js";
import { integrationPath } from "./integration.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Grid } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Reference } from "../../model/reference.js" */
/** @import { State } from "../../model/state.js" */
/** @import { IntegrationReply } from "../../protocol/types.js" */

const MAX_TAKING_S = 10;
const TAKING_POLL_MS = 400;

/** @param {State} state */
const storageName = ({ receiverId }) => `reference:${receiverId}`;

/** @param {App} app @param {Reference | null} reference @param {boolean} subtract */
function setReference(app, reference, subtract) {
  const referenceKey = reference?.key ?? null;
  const plain = referenceKey
    ? { key: referenceKey }
    : reference && { ...reference, mean: [...reference.mean], peak: [...reference.peak] };
  const isSaved = save(storageName(app.store.state), plain);
  app.store.set({ reference, referenceKey, subtract, takingReference: null });
  if (!isSaved && reference && !referenceKey)
    notify(app, "This browser cannot save the reference, so a reload will lose it.");
}

/** @param {App} app @param {Reference | null} reference */
function replaceReference(app, reference) {
  const { reference: old, subtract, manualLevels } = app.store.state;
  app.store.set({ manualLevels: null });
  if (old) {
    offerUndo(app, `Reference ${reference ? "replaced" : "cleared"}.`, () => {
      setReference(app, old, subtract);
      app.store.set({ manualLevels });
    });
  }
  setReference(app, reference, reference !== null);
}

/** @param {State} state @param {number} fftBinHz */
function isRefined(state, fftBinHz) {
  const receiver = sweepOf(state) ? null : receiverOf(state);
  return receiver !== null && fftBinHz < (0.99 * receiver.sample_rate_hz) / receiver.fft_size;
}

/** @param {App} app @param {string} key @param {number} [part] @returns {Promise<Reference>} */
async function fetchReference({ api, store: { state } }, key, part) {
  const query = { frame_peaks: "true", part };
  /** @type {IntegrationReply} */
  const reply = await api.request("GET", integrationPath(state, key), { query });
  if (!reply.mean_dbfs) throw new Error("The integration holds nothing yet.");
  const { levels, ...grid } = spectrumOfReply(reply, reply.mean_dbfs);
  // A link must give what is on screen, and the server gives a series' last part.
  const isNamed = reply.kept && reply.state !== "running" && reply.part === reply.parts - 1;
  return {
    ...grid,
    mean: levels,
    peak: spectrumOfReply(reply, reply.frame_peak_dbfs ?? []).levels,
    time: reply.time,
    gainDb: reply.gain_db,
    refined: isRefined(state, reply.bin_hz),
    exact: true,
    name: reply.name,
    key: isNamed ? key : undefined,
  };
}

/** @param {App} app @returns {Reference} */
function referenceFromScreen({ signal, store: { state } }) {
  const inHistory = showsHistory(state);
  const source = signal.trace(measuresIntegration(state) ? "integration" : "average", state);
  if (!source) throw new Error("There is no spectrum to store yet.");
  const { levels, acquisition, ...grid } = source;
  const peak = inHistory
    ? historyTrace(signal, state, "meanOfPeaks")?.levels
    : signal.holds?.meanOfPeaks.levels();
  return {
    ...grid,
    mean: levels,
    peak: !measuresIntegration(state) && peak?.length === levels.length ? peak : levels,
    time: periodOf(signal, state).to,
    gainDb: acquisition?.gainDb ?? null,
    refined: isRefined(state, inHistory ? grid.binHz : (state.appliedView?.fft_bin_hz ?? Infinity)),
  };
}

/** @param {App} app */
export async function useIntegrationAsReference(app) {
  const { integration, receiverId } = app.store.state;
  if (!integration) return;
  const reference =
    integration.state === "lost"
      ? referenceFromScreen(app)
      : await fetchReference(app, integration.key, integration.part);
  if (app.store.state.receiverId === receiverId) replaceReference(app, reference);
}

/** Subtracts the integration if it is on screen, else the average. A live average serves only until
 * the server has taken the same with every bin. @param {App} app */
export async function storeReference(app) {
  const { api, store } = app;
  const { state } = store;
  if (measuresIntegration(state)) return useIntegrationAsReference(app);
  const reference = referenceFromScreen(app);
  replaceReference(app, reference);
  const seconds = Math.min(state.averageS, MAX_TAKING_S, state.access?.max_integration_s ?? 0);
  if (!isLive(state) || state.until !== null || seconds === 0) return undefined;
  const name = state.access?.owner ? "Reference" : undefined;
  const query = { seconds, name, resolution_hz: refinedResolutionHz(state) };
  const { key } = await api.request("POST", integrationPath(state), { query });
  return store.state.reference === reference && store.set({ takingReference: key });
}

/** @param {App} app */
export function clearReference(app) {
  replaceReference(app, null);
}

/** Differences need another scale than levels. @param {App} app @param {boolean} subtract */
export function setSubtraction({ store }, subtract) {
  if (store.state.reference || !subtract) store.set({ subtract, manualLevels: null });
}

/** @param {App} app @param {string} key */
async function finishTaking(app, key) {
  const { api, store } = app;
  const path = integrationPath(store.state, key);
  const reply = await api.request("GET", path, { query: { bins: 1 } }).catch(() => null);
  if (reply?.state === "running") return TAKING_POLL_MS;
  // One that was interrupted by a change of settings still holds what came before it.
  const reference = reply?.done_s > 0 && (await fetchReference(app, key));
  if (reply && !reply.kept) api.request("DELETE", path).catch(() => {});
  if (store.state.takingReference !== key) return 0;
  if (reference) setReference(app, reference, store.state.subtract);
  else store.set({ takingReference: null });
  return 0;
}

/** @param {App} app @param {string} key */
async function followKey(app, key) {
  const { store } = app;
  const reference = await fetchReference(app, key).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
    return null;
  });
  if (store.state.referenceKey !== key) return;
  if (reference) return store.set({ reference: { ...reference, key } });
  if (load(storageName(store.state))?.key === key) save(storageName(store.state), null);
  store.set({ reference: null, referenceKey: null });
  notify(app, "The server no longer has the reference.");
}

/** What this browser last chose, unless the link names another. @param {App} app */
function restore({ store }) {
  const saved = load(storageName(store.state));
  // JSON has null for a bin with no data.
  const read = (/** @type {(number | null)[]} */ list) =>
    Float32Array.from(list, (db) => db ?? NaN);
  if (saved?.key) store.set({ referenceKey: saved.key });
  else if (saved)
    store.set({ reference: { ...saved, mean: read(saved.mean), peak: read(saved.peak) } });
  else if (store.state.reference) store.set({ reference: null });
  // Levels that were set for differences would leave the plot black.
  else if (store.state.subtract) store.set({ subtract: false, manualLevels: null });
}

/** Keeps the reference equal to what the link or the browser names. @param {App} app */
export function followReference(app) {
  poll(app, async () => {
    const { reference, referenceKey, takingReference } = app.store.state;
    if (takingReference) return finishTaking(app, takingReference);
    if (referenceKey) return reference?.key !== referenceKey && followKey(app, referenceKey);
    return (!reference || reference.key) && restore(app);
  });
}

/** After a retune to another band, subtracting the old one, or showing its integration alone,
 * would hide the new one. Both are kept, to be switched on again. @param {App} app */
export function hideOtherBandOnRetune(app) {
  const { store } = app;
  let before = liveBand(store.state);
  store.watch(["config"], (state) => {
    const [old, band] = [before, liveBand(state)];
    before = band;
    if (!old || !band || showsHistory(state)) return;
    const left = (/** @type {Grid | null | undefined} */ grid) =>
      grid && overlaps(extentOf(grid), old) && !overlaps(extentOf(grid), band);
    if (left(activeReference(state))) {
      setSubtraction(app, false);
      notify(app, "The reference is for another band, and is no longer subtracted.");
    }
    if (state.traces.includes("integration") && left(state.integration?.spectrum)) {
      const others = state.traces.filter((name) => name !== "integration");
      store.set({ traces: others.length > 0 ? others : DEFAULT_TRACES, manualLevels: null });
    }
  });
}

/** Beyond the reference the plot is empty. @param {Range} own @param {Range | null} view */
function coverageNote(own, view) {
  if (!view) return "";
  const sharedHz = Math.min(own.stopHz, view.stopHz) - Math.max(own.startHz, view.startHz);
  const edges = [own.startHz, own.stopHz].map((hz) => formatHertz(hz, 7)).join(" to ");
  return sharedHz < 0.75 * spanOf(view) ? `The reference covers only ${edges}.` : "";
}

/** Why the difference from the reference may mislead, or "".
 * @param {State} state @param {Grid} shown */
export function referenceMismatch(state, shown) {
  const reference = activeReference(state);
  if (!reference) return "";
  if (!overlaps(extentOf(reference), extentOf(shown)))
    return `The reference does not cover these frequencies.${reference.exact ? " You can shift it to this tuning." : ""}`;
  const [then, now] = [reference.gainDb, shown.acquisition?.gainDb].map((gainDb) =>
    typeof gainDb === "number" ? gainDb : null,
  );
  if (then !== null && now !== null && Math.abs(then - now) > 0.01)
    return `The reference was stored at another gain, ${then} dB. Signals compare, but noise may not.`;
  if ((then === null) !== (now === null)) return "The reference was stored at another gain.";
  if (sameRbw(reference.noiseBandwidthHz, shown.noiseBandwidthHz))
    return coverageNote(extentOf(reference), visibleRange(state));
  const rbw = formatHertz(reference.noiseBandwidthHz, 3);
  return `The reference was stored at an RBW of ${rbw}. Noise compares, but carriers do not.`;
}
