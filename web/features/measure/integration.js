// The server integrates; the page keeps only the key, and so can be closed meanwhile.
import { load, save } from "../../base/storage.js";
import { notify } from "../../model/app.js";
import { refinedResolutionHz, visibleRange } from "../../model/state.js";
import { showTrace } from "../../model/view.js";
import { hasStatus, receiverPath } from "../../protocol/api.js";

/** @import { App } from "../../model/app.js" */
/** @import { Integration } from "../../model/state.js" */
/** @import { IntegrationReply } from "../../protocol/types.js" */

/** @typedef {{key: string, start_hz?: number, stop_hz?: number}} SavedIntegration */

const MAX_BINS = 16384;
const POLL_MS = 1000;

/** @param {IntegrationReply} reply @returns {Integration} */
function readReply(reply) {
  const { key, state, seconds, done_s: doneS, time, mean_dbfs: levels } = reply;
  const spectrum = levels && {
    startHz: reply.start_hz,
    binHz: reply.bin_hz,
    bins: levels.length,
    noiseBandwidthHz: reply.noise_bandwidth_hz,
    levels: Float32Array.from(levels),
  };
  return { key, state, seconds, doneS, time, spectrum: spectrum ?? null };
}

export class Integrator {
  #app;
  /** @type {SavedIntegration | null} */
  #saved = null;
  #timer = 0;

  /** Resumes an integration from before a reload. @param {App} app */
  constructor(app) {
    this.#app = app;
    app.store.watch(["receiverId"], () => (this.#saved = null));
    app.store.watch(["connection"], ({ connection, integration }) => {
      if (connection.phase !== "open" || integration) return;
      this.#saved = load(this.#storageName());
      // A link may name the trace of someone else's integration.
      if (!this.#saved && app.store.state.traces.includes("integration")) this.discard();
      this.#poll();
    });
  }

  /** At a zoom's finer resolution, only what is on screen is fetched. @param {number} seconds */
  async start(seconds) {
    const { api, store } = this.#app;
    const resolutionHz = refinedResolutionHz(store.state);
    const range = resolutionHz === undefined ? null : visibleRange(store.state);
    const query = { seconds, resolution_hz: resolutionHz };
    const reply = await api.request("POST", this.#path(""), { query });
    this.discard();
    this.#remember({ key: reply.key, start_hz: range?.startHz, stop_hz: range?.stopHz });
    store.set({ integration: readReply(reply) });
    showTrace(this.#app, "integration", true);
    this.#poll();
  }

  discard() {
    const { api, store } = this.#app;
    // If this request fails, the integration expires on the server.
    if (this.#saved) api.request("DELETE", this.#path(`/${this.#saved.key}`)).catch(() => {});
    this.#remember(null);
    const others = store.state.traces.filter((name) => name !== "integration");
    store.set({ integration: null, traces: others.length > 0 ? others : ["live"] });
  }

  async #poll() {
    clearTimeout(this.#timer);
    const saved = this.#saved;
    if (!saved) return;
    const { key, ...range } = saved;
    const query = { ...range, bins: MAX_BINS, merge: "mean" };
    const reply = await this.#app.api
      .request("GET", this.#path(`/${key}`), { query })
      .catch((e) => e);
    if (this.#saved !== saved) return;
    if (hasStatus(reply, 404)) {
      this.#lost();
      return;
    }
    if (!(reply instanceof Error)) this.#app.store.set({ integration: readReply(reply) });
    if (reply instanceof Error || reply.state === "running") {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#poll(), POLL_MS);
    }
  }

  /** A restart of the server must not clear a long integration from the screen. */
  #lost() {
    const { store } = this.#app;
    const { integration } = store.state;
    this.#remember(null);
    if (integration?.spectrum) store.set({ integration: { ...integration, state: "interrupted" } });
    else this.discard();
    const advice = integration?.spectrum ? " Save what is shown before you leave the page." : "";
    notify(this.#app, `The server no longer has the integration.${advice}`);
  }

  /** @param {SavedIntegration | null} saved */
  #remember(saved) {
    this.#saved = saved;
    save(this.#storageName(), saved);
  }

  #storageName() {
    return `integration:${this.#app.store.state.receiverId}`;
  }

  /** @param {string} rest */
  #path(rest) {
    return receiverPath(this.#app.store.state.receiverId, `integrations${rest}`);
  }
}
