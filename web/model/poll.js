import { ApiError } from "../protocol/api.js";

const IDLE_MS = 100;
const REST_AFTER_ERROR_MS = 3000;

/** Keeps one request in flight at most, and none from a hidden tab or without a connection.
 * @param {import("./app.js").App} app
 * @param {() => Promise<unknown> | null} step fetches what is missing; null if nothing is
 * @param {(error: unknown) => void} [failed] */
export async function poll(app, step, failed) {
  let restMs = IDLE_MS;
  try {
    if (!document.hidden && app.store.state.connection.phase === "open") await step();
  } catch (error) {
    if (!(error instanceof ApiError)) reportError(error);
    failed?.(error);
    restMs = REST_AFTER_ERROR_MS;
  }
  setTimeout(() => poll(app, step, failed), restMs);
}
