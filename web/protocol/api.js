/** @typedef {Record<string, string | number | undefined>} Query */
/** @typedef {{query?: Query, body?: object, token?: string | null, timeoutMs?: number}} RequestOptions */

export class ApiError extends Error {
  /** @param {number} status HTTP's, or 0 for no answer @param {string} message
   * @param {string} [field] the path of the value at fault, such as rules[2].name */
  constructor(status, message, field) {
    super(message);
    this.status = status;
    const [prefix = ""] = status === 400 ? (message.match(/^([a-z][\w.[\]-]*: )+/) ?? []) : [];
    /** The last name in the path, or "". */
    this.key = (field ?? prefix).match(/(\w+)(\[\d+\])?(: )?$/)?.[1] ?? "";
    /** The message without the path. */
    this.reason = message.slice(prefix.length);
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

const TIMEOUT_MS = 20000;
const FILE_TIMEOUT_MS = 30 * 60000;

/** The HTTP API, found relative to the page so that a proxy may serve it under any path. */
export class Api {
  /** @type {string | null} */
  token = null;

  /** @param {string} path @param {Query} [query] */
  url(path, query = {}) {
    const url = new URL(`api/v1/${path}`, document.baseURI);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  /** Gives a successful response, or throws an ApiError with the server's message.
   * @param {string} method @param {string} path @param {RequestOptions} [options] */
  async fetch(method, path, { query, body, token = this.token, timeoutMs = TIMEOUT_MS } = {}) {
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
    const reply = await response.json().catch(() => null);
    const fallback =
      response.status === 502
        ? "The server’s proxy answers, but spectrumd does not."
        : `The server answered with status ${response.status}.`;
    throw new ApiError(response.status, reply?.error?.message ?? fallback, reply?.error?.field);
  }

  /** Gives the reply's JSON.
   * @param {string} method @param {string} path @param {RequestOptions} [options]
   * @returns {Promise<any>} */
  async request(method, path, options) {
    const response = await this.fetch(method, path, options);
    return response.status === 204 ? null : response.json();
  }

  /** Gives the reply under the name that the server gave it.
   * @param {string} path @param {Query} query */
  async file(path, query) {
    const response = await this.fetch("GET", path, { query, timeoutMs: FILE_TIMEOUT_MS });
    const name = response.headers.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1];
    return new File([await response.blob()], name ?? "spectrumd");
  }
}
