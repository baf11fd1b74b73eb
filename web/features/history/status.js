// The status of the server's history, as text.
import { sentenceOf } from "../../base/errors.js";
import { formatBytes, formatDateTime, formatDuration, formatHertz } from "../../base/format.js";
import { spanOf } from "../../base/numbers.js";
import {
  historySpan,
  isArchive,
  isRemote,
  receiverStatusOf,
  showsHistory,
} from "../../model/state.js";
import { latestTimeOf, rowsIn } from "../../model/timeline.js";

/** @import { Scene } from "../../model/scene.js" */
/** @import { State } from "../../model/state.js" */
/** @import { StatusNote } from "../../ui/dom.js" */

/** A view of fewer bins than this shows their width. */
const COARSE_BINS = 16;

/** @param {State} state @returns {StatusNote} */
export function recordingStatus(state) {
  const history = receiverStatusOf(state)?.history;
  if (!history) return { text: "", severity: "" };
  const size = formatBytes(history.bytes);
  if (history.error) {
    const text = `Not recording. ${sentenceOf(history.error)} The live view goes on, and recording resumes by itself once it can.`;
    return { text, severity: "warn" };
  }
  if (isArchive(state)) return { text: `An archive of ${size}, with no radio.`, severity: "" };
  if (history.state !== "recording")
    return { text: "Not recording: the history is switched off in the settings.", severity: "" };
  if (history.hidden_until) {
    const until = formatDateTime(history.hidden_until, state.clock);
    const text = `The history already reaches ${until}, so the server’s clock is or was wrong. What is recorded until then is kept apart, and not shown.`;
    return { text, severity: "warn" };
  }
  const room = `${size} of ${formatBytes(history.quota_bytes)} used`;
  const doing = isRemote(state) ? "Copying the site’s history" : "Recording";
  return {
    text: `${doing}, with or without viewers: ${room}. When that is full, the oldest fine detail goes first.`,
    severity: "",
  };
}

/** Why the past on screen is empty, or coarser than it was live; else "". @param {Scene} scene */
export function pastNote({ state, signal, period, lines, range, traces }) {
  const history = receiverStatusOf(state)?.history;
  if (!showsHistory(state) || !history) return "";
  if (lines.some((line) => rowsIn(signal, line).length > 0)) {
    const binHz = traces[0]?.binHz ?? 0;
    return spanOf(range) < COARSE_BINS * binHz
      ? `The history’s bins are ${formatHertz(binHz, 3)} wide, so this zoom has less detail than it has live, and other levels.`
      : "";
  }
  const from = historySpan(state)?.from;
  if (period.from > latestTimeOf(signal, state))
    return isArchive(state) ? "The archive ends before this time." : "This time has not come yet.";
  if (from === undefined)
    return history.state === "off"
      ? "The history is switched off, so this time was not kept."
      : "Nothing has been recorded yet.";
  if (period.to <= from) return `The history begins at ${formatDateTime(from, state.clock)}.`;
  const loaded =
    signal.history && signal.history.from <= period.from && signal.history.to >= period.from;
  return loaded ? "Nothing was recorded at this time." : "";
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
