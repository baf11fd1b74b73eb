// The bins around each marker, unmerged and unrounded. Those on screen are often neither.
import { contains, rangeAround, rangeFields } from "../../base/numbers.js";
import { extentOf } from "../../base/spectrum.js";
import { acquisitionFrom } from "../../model/acquisition.js";
import { topRows } from "../../model/history_traces.js";
import { poll } from "../../model/poll.js";
import { endOf } from "../../model/rows.js";
import { historySpan, isLive, refinedResolutionHz, showsHistory } from "../../model/state.js";
import { periodOf } from "../../model/timeline.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";
import { decodeHistory } from "../../protocol/history.js";
import { CARRIER_REACH_BINS, windowOf } from "./carrier.js";

/** @import { Range } from "../../base/numbers.js" */
/** @import { Grid, Spectrum } from "../../base/spectrum.js" */
/** @import { App } from "../../model/app.js" */
/** @import { Scene } from "../../model/scene.js" */
/** @import { Signal } from "../../model/signal.js" */
/** @import { State, TraceName } from "../../model/state.js" */
/** @import { Plot } from "../../plot/plot.js" */
/** @import { SpectrumReply } from "../../protocol/types.js" */

/** In dBFS. `source` says of which trace.
 * @typedef {Spectrum & {source: string, ffts?: number}} Detail */

const AVERAGE_S = 0.5;
const INTERVAL_MS = 250;

/** @param {SpectrumReply} reply @param {(number | null)[]} levels @returns {Spectrum} */
export function spectrumOfReply(reply, levels) {
  return {
    startHz: reply.start_hz,
    binHz: reply.bin_hz,
    bins: levels.length,
    noiseBandwidthHz: reply.noise_bandwidth_hz,
    acquisition: acquisitionFrom(reply),
    clipping: reply.clipping,
    levels: Float32Array.from(levels, (level) => level ?? NaN),
  };
}

/** @param {TraceName} name */
export const kindOf = (name) => (name === "peak" || name === "max" ? "peak" : "mean");

/** What a request for the live signal needs, to average a little on the FFT that is on screen.
 * @param {State} state */
export function liveQuery(state) {
  const mayAverage = (state.access?.max_integration_s ?? 0) >= AVERAGE_S;
  return { seconds: mayAverage ? AVERAGE_S : undefined, resolution_hz: refinedResolutionHz(state) };
}

/** The whole seconds that a past or paused trace shows.
 * @param {Signal} signal @param {State} state @param {TraceName} name */
export function timesOf(signal, state, name) {
  const rows = state.paused && signal.frame ? [signal.frame] : topRows(signal, state);
  const { from, to } =
    rows.length > 0 && (state.paused || name === "live" || name === "peak")
      ? { from: Math.min(...rows.map((row) => row.time)), to: Math.max(...rows.map(endOf)) }
      : periodOf(signal, state);
  return { from: Math.floor(from), to: Math.max(Math.ceil(to), Math.floor(from) + 1) };
}

/** Every stored bin of a range, over one stretch of time.
 * @param {App} app @param {Grid} shown the same on screen @param {Range} range
 * @param {{from: number, to: number, trace: string}} query @returns {Promise<Spectrum | null>} */
export async function fetchHistory({ api, store }, shown, range, query) {
  if (!historySpan(store.state)) return null;
  const response = await api.fetch("GET", receiverPath(store.state.receiverId, "history"), {
    query: { ...query, ...rangeFields(range), rows: 1, format: "binary" },
  });
  const { startHz, binHz, bins, rows, levels } = await decodeHistory(await response.arrayBuffer());
  const { noiseBandwidthHz, acquisition } = shown;
  const isUsable = rows === 1 && binHz <= shown.binHz * 1.01 && levels.some(Number.isFinite);
  return isUsable ? { startHz, binHz, bins, noiseBandwidthHz, acquisition, levels } : null;
}

/** Names the data of the trace that markers read, or is "" if the server has none finer.
 * @param {Pick<Scene, "state" | "signal" | "traces">} scene */
function sourceOf({ state, signal, traces: [trace] }) {
  if (!trace) return "";
  if (trace.name === "integration")
    return windowOf(trace) ? "" : `${state.integration?.key} ${state.integration?.part}`;
  const fft = `${kindOf(trace.name)} ${trace.noiseBandwidthHz} ${trace.acquisition?.gainDb}`;
  if (!showsHistory(state))
    return windowOf(trace) && state.appliedView?.encoding === "f32" ? "" : fft;
  return trace.name === "min" ? "" : `${fft} ${Object.values(timesOf(signal, state, trace.name))}`;
}

/** The detail for each marker, where there is one.
 * @param {Pick<Scene, "state" | "signal" | "traces">} scene */
export function detailsOf(scene) {
  const { markers, details } = scene.state;
  const source = details.length > 0 && sourceOf(scene);
  return markers.map((hz) =>
    details.find((detail) => {
      const { startHz, stopHz } = extentOf(detail);
      const marginHz = scene.traces[0]?.binHz + 5 * detail.binHz;
      const inner = { startHz: startHz + marginHz, stopHz: stopHz - marginHz };
      return detail.source === source && contains(inner, hz);
    }),
  );
}

/** @param {App} app @param {Scene} scene @param {number} hz @returns {Promise<Spectrum | null>} */
async function fetchDetail(app, { state, signal, traces: [trace] }, hz) {
  // No window's RBW is under a bin.
  const reachHz = 2 * trace.binHz + CARRIER_REACH_BINS * (trace.noiseBandwidthHz || trace.binHz);
  const range = rangeAround(hz, 2 * reachHz);
  const kind = kindOf(trace.name);
  const integration = trace.name === "integration" && state.integration;
  if (!integration && showsHistory(state))
    return fetchHistory(app, trace, range, { ...timesOf(signal, state, trace.name), trace: kind });
  if (!integration && !isLive(state)) return null;
  const route = integration ? `integrations/${integration.key}` : "spectrum";
  const query = {
    ...rangeFields(range),
    ...(integration ? { part: integration.part } : liveQuery(state)),
  };
  const reply = await app.api.request("GET", receiverPath(state.receiverId, route), { query });
  const spectrum = spectrumOfReply(reply, reply[`${kind}_dbfs`]);
  const sameFft = Math.abs(spectrum.noiseBandwidthHz / trace.noiseBandwidthHz - 1) < 0.01;
  return sameFft ? Object.assign(spectrum, { ffts: kind === "mean" ? reply.ffts : 1 }) : null;
}

/** @param {App} app @param {Plot} plot */
export function pollDetails(app, plot) {
  const { store } = app;
  let asked = "";
  store.watch(["receiverId", "connection"], () => (asked = ""));
  poll(app, async () => {
    const scene = plot.drawing?.scene;
    const source = scene && scene.state.markers.length > 0 && sourceOf(scene);
    if (!scene || !source) return undefined;
    const { state } = scene;
    const integrated = scene.traces[0].name === "integration";
    const stands = integrated || state.until !== null || !isLive(state);
    const question = [source, state.markers, integrated && state.integration?.doneS].join();
    if (stands && question === asked) return undefined;
    const old = detailsOf(scene);
    const found = await Promise.all(
      state.markers.map(async (hz, index) => {
        if (old[index] && stands && !integrated) return old[index];
        const spectrum = await fetchDetail(app, scene, hz).catch((error) => {
          // The marker is outside the band, or the receiver has changed.
          if (!hasStatus(error, 400, 404, 409)) throw error;
        });
        return spectrum && { ...spectrum, source };
      }),
    );
    if (store.state.receiverId !== state.receiverId) return undefined;
    asked = question;
    store.set({ details: found.flatMap((detail) => detail ?? []) });
    return INTERVAL_MS;
  });
}
