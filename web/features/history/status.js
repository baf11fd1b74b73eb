// The status of the server's history, as text.
import { sentenceOf } from "../../base/errors.js";
import { formatBytes, formatDuration } from "../../base/format.js";
import { isArchive, receiverStatusOf } from "../../model/state.js";

/** @import { State } from "../../model/state.js" */
/** @import { StatusNote } from "../../ui/dom.js" */

/** @param {State} state @returns {StatusNote} */
export function recordingStatus(state) {
  const history = receiverStatusOf(state)?.history;
  if (!history) return { text: "", severity: "" };
  const size = formatBytes(history.bytes);
  if (history.error) {
    const text = `Not recording. ${sentenceOf(history.error)} The live view goes on, and recording resumes by itself once it can.`;
    return { text, severity: "warn" };
  }
  if (isArchive(state)) return { text: `An imported log of ${size}, with no radio.`, severity: "" };
  if (history.state !== "recording")
    return { text: "Not recording: the history is switched off in the settings.", severity: "" };
  const room = `${size} of ${formatBytes(history.quota_bytes)} used`;
  return {
    text: `Recording, with or without viewers: ${room}. When that is full, the oldest fine detail goes first.`,
    severity: "",
  };
}

/** How far back each tier reaches, leaving out those that reach no further than a finer one.
 * @param {State} state @returns {{step: string, from: number}[]} */
export function tierRetention(state) {
  const retention = [];
  let oldest = Infinity;
  for (const { row_s: rowS, from } of receiverStatusOf(state)?.history?.tiers ?? []) {
    if (from === null || from + rowS > oldest) continue;
    retention.push({ step: formatDuration(rowS), from });
    oldest = from;
  }
  return retention;
}
