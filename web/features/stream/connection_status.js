import { sentenceOf } from "../../base/errors.js";

/** @import { State } from "../../model/state.js" */

/**
 * @typedef {object} Condition
 * @property {"good" | "idle" | "bad"} tone
 * @property {string} word
 * @property {string} headline empty when there is nothing to explain
 * @property {string} detail
 */

/** @type {Record<string, [tone: Condition["tone"], word: string, headline: string, advice: string]>} */
const RECEIVER_STATES = {
  starting: ["idle", "Starting", "The receiver is starting", ""],
  waiting: ["bad", "Waiting", "Waiting for the radio", "The server keeps trying."],
  stalled: ["bad", "Stalled", "The source has stalled", "The server keeps trying."],
  archive: ["idle", "Imported log", "", ""],
  ended: ["idle", "Ended", "The input has ended", "No more samples will come."],
};

/** The state of the connection and the receiver in plain words.
 * @param {State} state @returns {Condition} */
export function conditionOf({ connection, status, paused, until }) {
  const again = `${connection.reason} This page keeps trying.`.trim();
  if (connection.phase === "private") {
    const detail = "Enter its token to see it.";
    return { tone: "idle", word: "Private", headline: "This server is private", detail };
  }
  if (connection.phase === "refused") {
    return {
      tone: "bad",
      word: "Refused",
      headline: "The server refuses this viewer",
      detail: again,
    };
  }
  if (connection.phase === "lost") {
    return { tone: "bad", word: "Offline", headline: "No connection to the server", detail: again };
  }
  if (!status) return { tone: "idle", word: "Connecting", headline: "Connecting…", detail: "" };
  if (status.state === "running") {
    const word =
      until === null ? (status.sweep ? "Sweeping" : "Live") : paused ? "Paused" : "History";
    return { tone: until === null ? "good" : "idle", word, headline: "", detail: "" };
  }
  const unknown = ["idle", status.state, `The receiver’s state is “${status.state}”`, ""];
  const [tone, word, headline, advice] = RECEIVER_STATES[status.state] ?? unknown;
  const cause = status.error ? sentenceOf(status.error) : "";
  return { tone, word, headline, detail: `${cause} ${advice}`.trim() };
}
