/** @typedef {Record<string, string | number | undefined>} Query */
/** @typedef {{query?: Query, body?: object, token?: string | null, timeoutMs?: number}} RequestOptions */

export class ApiError extends Error {
  /** @param {number} status HTTP's, or 0 for no answer @param {string} message
   * @param {{field?: string, reason?: string}} [details] as the server gives them for a setting */
  constructor(status, message, { field, reason } = {}) {
    super(message);
    this.status = status;
    const [prefix = ""] = status === 400 ? (message.match(/^([a-z][\w.[\]-]*: )+/) ?? []) : [];
    /** The last name in the path, or "". */
    this.key = (field ?? prefix).match(/([a-z]\w*)(\[\d+\]|\/\d+)?(: )?$/)?.[1] ?? "";
    /** The message without the path. */
    this.reason = reason ?? message.slice(prefix.length);
  }
}

/** @param {unknown} error @param {...number} statuses */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** @param {string | null} receiverId @param {string} route */
export function receiverPath(receiverId, route) {
  return `receivers/${encodeURIComponent(String(receiverId))}/${route}`;
}

export const STALE_TOKEN = "The saved token no longer works.";

const TIMEOUT_MS = 20000;
const FILE_TIMEOUT_MS = 30 * 60000;

/** The HTTP API, found relative to the page so that a proxy may serve it under any path. */
export class Api {
  /** @type {string | null} */
  token = null;
  /** Called when the server refuses `token`, which it must then replace. */
  onStaleToken = () => {};

  /** @param {string} path @param {Query} [query] */
  url(path, query = {}) {
    const url = new URL(`api/v1/${path}`, document.baseURI);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  /** Gives a successful response, or throws an ApiError with the server's message.
   * @param {string} method @param {string} path @param {RequestOptions} [options]
   * @returns {Promise<Response>} */
  async fetch(method, path, options = {}) {
    const { query, body, token = this.token, timeoutMs = TIMEOUT_MS } = options;
    const response = await fetch(this.url(path, query), {
      method,
      headers: {
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(body && { "Content-Type": "application/merge-patch+json" }),
      },
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(timeoutMs),
    }).catch(() => {
      throw new ApiError(0, "The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401 && token && options.token === undefined) {
      if (token === this.token) this.onStaleToken();
      if (method !== "GET" || token === this.token) throw new ApiError(401, STALE_TOKEN);
      // A guest may read most things.
      return this.fetch(method, path, options);
    }
    const reply = await response.json().catch(() => null);
    const fallback =
      response.status === 502
        ? "The server’s proxy answers, but spectrumd does not."
        : `The server answered with status ${response.status}.`;
    throw new ApiError(response.status, reply?.error?.message ?? fallback, reply?.error);
  }

  /** Gives the reply's JSON.
   * @param {string} method @param {string} path @param {RequestOptions} [options]
   * @returns {Promise<any>} */
  async request(method, path, options) {
    const response = await this.fetch(method, path, options);
    return response.status === 204 ? null : response.json();
  }

  /** Gives the reply under the name that the server gave it, and the server's word on what is
   * missing from it.
   * @param {string} path @param {Query} query */
  async file(path, query) {
    const response = await this.fetch("GET", path, { query, timeoutMs: FILE_TIMEOUT_MS });
    const name = response.headers.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1];
    const file = new File([await response.blob()], name ?? "spectrumd");
    return { file, warning: response.headers.get("Spectrumd-Warning") ?? "" };
  }
}
