// The Radio panel's sweep, and its progress in the status bar.
import { formatDuration, formatHertz } from "../../base/format.js";
import { contains, overlaps, rangeOf } from "../../base/numbers.js";
import { parseDuration, parseFrequency } from "../../base/parse.js";
import { liveBand, lockReason, receiverOf, sweepOf, visibleRange } from "../../model/state.js";
import { byId, disableBecause, setNote, setText } from "../../ui/dom.js";
import { FieldError } from "../../ui/field_errors.js";
import { bindButton, bindForm, bindText, readField } from "../../ui/fields.js";
import { defaultBinHz, startSweep, toggleSweep } from "./sweep.js";
import { configure } from "./tuning.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { SweepSpan } from "../../protocol/types.js" */

const KEYS = /** @type {const} */ (["start_hz", "stop_hz", "bin_hz"]);
/** A quicker sweep is over before a bar could be read. */
const SLOW_SWEEP_S = 1.5;

const fieldOf = (/** @type {keyof SweepSpan} */ key) => byId(`sweep-${key}`, HTMLInputElement);

/** @returns {SweepSpan} */
function readForm() {
  const startHz = readField("sweep-start_hz", parseFrequency);
  const stopHz = readField("sweep-stop_hz", parseFrequency);
  if (startHz >= stopHz)
    throw new FieldError("sweep-stop_hz", "The stop frequency must be above the start frequency.");
  // Bins are some kilohertz wide, so a bare 10 means that, and a bare 5000 means hertz.
  const binHz = readField("sweep-bin_hz", (bin) =>
    bin.trim()
      ? parseFrequency(bin, /^\s*\d{4,}\s*$/.test(bin) ? 1 : 1e3)
      : defaultBinHz(stopHz - startHz),
  );
  return { start_hz: startHz, stop_hz: stopHz, bin_hz: binHz };
}

/** Explains the black columns of a sweep, or is "". @param {State} state */
export function holesNote({ status }) {
  const holes = (status?.sweep?.holes_hz ?? []).map((edges) =>
    edges.map((hz) => formatHertz(hz, 4)).join(" to "),
  );
  return holes.length > 0 ? `The radio cannot tune from ${holes.join(", or from ")}.` : "";
}

/** @param {State} state */
function showProgress(state) {
  const { status } = state;
  setNote("sweep-holes", holesNote(state));
  const sweep = status?.sweep;
  byId("sweeping").hidden = !sweep;
  byId("burst-reading").hidden = Boolean(sweep) || status?.state === "archive";
  if (!sweep) return setNote("sweep-note", "");
  const revisit = sweep.revisit_s === null ? "–" : formatDuration(sweep.revisit_s);
  const bar = byId("sweep-progress", HTMLProgressElement);
  bar.hidden = (sweep.revisit_s ?? Infinity) < SLOW_SWEEP_S;
  bar.value = sweep.progress;
  setText("revisit", revisit);
  const plan = `${sweep.hops} hops and ${sweep.bins} bins of ${formatHertz(sweep.bin_hz, 3)}`;
  return setNote(
    "sweep-note",
    `${plan}. Each frequency is measured every ${revisit}; a burst between two visits is missed.`,
  );
}

/** The label of the button that leaves or resumes the sweep, or "". @param {State} state */
export function sweepLabel(state) {
  if (!state.access?.owner) return "";
  if (!sweepOf(state)) {
    // A user who has tuned out of the sweep's range has moved on.
    const [left, band] = [state.leftSweep && state.capabilities?.last_sweep, liveBand(state)];
    return left && band && overlaps(rangeOf(left), band) ? "Resume sweep" : "";
  }
  const [range, hz] = [visibleRange(state), state.markers[state.activeMarker]];
  return range && contains(range, hz) ? `Tune to ${formatHertz(hz, 6)}` : "Tune to peak";
}

/** @param {State} state */
function enableControls(state) {
  const reason =
    lockReason(state) || (state.capabilities?.sweep ? "" : "This source cannot sweep.");
  for (const name of [...KEYS, "dwell", "start"]) disableBecause(`sweep-${name}`, reason);
  disableBecause("sweep-stop", reason || (sweepOf(state) ? "" : "There is no sweep."));
}

/** @param {App} app */
export function bindSweep(app) {
  const { store } = app;
  bindForm(app, "sweep-form", () => startSweep(app, readForm()));
  bindButton(app, "back-sweep", () => toggleSweep(app));
  store.watchAll((state) => {
    setNote("back-sweep", sweepLabel(state));
    disableBecause("back-sweep", lockReason(state));
  });
  bindButton(app, "sweep-stop", () => configure(app, { sweep: false }));
  bindText(
    app,
    "sweep-dwell",
    (state) =>
      receiverOf(state)?.sweep_dwell_s
        ? formatDuration(Number(receiverOf(state)?.sweep_dwell_s))
        : "",
    (text) => configure(app, { sweep_dwell_s: /^[\s0]*$/.test(text) ? 0 : parseDuration(text) }),
  );
  let filledWith = "";
  store.watch(["config", "capabilities", "receiverId"], (state) => {
    const span = sweepOf(state) ?? state.capabilities?.last_sweep;
    const key = JSON.stringify([state.receiverId, span]);
    if (key === filledWith) return;
    filledWith = key;
    for (const name of KEYS)
      fieldOf(name).value = span ? formatHertz(span[name]) : fieldOf(name).defaultValue;
  });
  store.watch(["status"], showProgress);
  store.watch(["config", "capabilities", "access", "connection"], enableControls);
}
