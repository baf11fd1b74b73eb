import { ApiError } from "../protocol/api.js";

/** @import { App } from "./app.js" */

const IDLE_MS = 100;
const DELAY_AFTER_ERROR_MS = 3000;

/** Repeats a step, one at a time, while the tab is visible and the stream is open.
 * @param {App} app
 * @param {() => Promise<unknown> | null} step fetches what is missing. A number that it gives is
 * the
 * delay before the next step, in milliseconds.
 * @param {(error: unknown) => void} [failed] */
export async function poll(app, step, failed) {
  let delayMs = IDLE_MS;
  try {
    const result =
      !document.hidden && app.store.state.connection.phase === "open" && (await step());
    if (typeof result === "number") delayMs = result;
  } catch (error) {
    if (!(error instanceof ApiError)) reportError(error);
    failed?.(error);
    delayMs = DELAY_AFTER_ERROR_MS;
  }
  setTimeout(() => poll(app, step, failed), delayMs);
}
