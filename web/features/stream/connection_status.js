import { sentenceOf } from "../../base/errors.js";
import { isRemote } from "../../model/state.js";

/** @import { State } from "../../model/state.js" */

/**
 * @typedef {object} ConnectionStatus
 * @property {"good" | "idle" | "bad"} severity
 * @property {string} word
 * @property {string} headline empty when there is nothing to explain
 * @property {string} detail
 */

/** @type {Record<string, [severity: ConnectionStatus["severity"], word: string, headline: string, advice: string]>} */
const RECEIVER_STATES = {
  starting: ["idle", "Starting", "The receiver is starting", ""],
  waiting: ["bad", "Waiting", "Waiting for the radio", "The server keeps trying."],
  stalled: ["bad", "Stalled", "The source has stalled", "The server keeps trying."],
  archive: ["idle", "Archive", "", ""],
  ended: ["idle", "Ended", "The input has ended", "No more samples will come."],
};

/** The state of the connection and the receiver in plain words.
 * @param {State} state @returns {ConnectionStatus} */
export function connectionStatus(state) {
  const { connection, status, paused, until } = state;
  const again = `${connection.reason} This page keeps trying.`.trim();
  if (connection.phase === "private") {
    const detail = "Enter its token to see it.";
    return { severity: "idle", word: "Private", headline: "This server is private", detail };
  }
  if (connection.phase === "empty") {
    const detail = "The first one that appears at the broker will show here.";
    return { severity: "idle", word: "No sites", headline: "This hub has no sites yet", detail };
  }
  if (connection.phase === "refused") {
    return {
      severity: "bad",
      word: "Refused",
      headline: "The server refuses this viewer",
      detail: again,
    };
  }
  if (connection.phase === "lost") {
    return {
      severity: "bad",
      word: "Offline",
      headline: "No connection to the server",
      detail: again,
    };
  }
  if (!status) return { severity: "idle", word: "Connecting", headline: "Connecting…", detail: "" };
  if (status.state === "running" && status.choosing_gain && until === null)
    return { severity: "idle", word: "Choosing the gain", headline: "", detail: "" };
  if (status.state === "running") {
    const word =
      until === null ? (status.sweep ? "Sweeping" : "Live") : paused ? "Paused" : "History";
    return { severity: until === null ? "good" : "idle", word, headline: "", detail: "" };
  }
  const unknown = ["idle", status.state, `The receiver’s state is “${status.state}”`, ""];
  const [severity, word, headline, advice] = RECEIVER_STATES[status.state] ?? unknown;
  const cause = status.error ? sentenceOf(status.error) : "";
  if (isRemote(state) && status.state === "waiting")
    return { severity, word, headline: "Waiting for the site", detail: cause };
  return { severity, word, headline, detail: `${cause} ${advice}`.trim() };
}
