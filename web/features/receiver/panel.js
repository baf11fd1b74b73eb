// The controls that change the receiver for everyone, and so need the token.
import { formatDigits, formatFixed, formatHertz, formatSampleRate } from "../../base/format.js";
import { parseFrequency, parseNumber } from "../../base/parse.js";
import { isRemote, lockReason, receiverOf, sweepOf } from "../../model/state.js";
import { byId, disableBecause, setNote } from "../../ui/dom.js";
import { bindButton, bindSelect, bindSwitch, bindText } from "../../ui/fields.js";
import { configure, setConverterOffset, setDirectSampling, stepTuning, tune } from "./tuning.js";

/** @import { App } from "../../model/app.js" */
/** @import { State } from "../../model/state.js" */
/** @import { ReceiverConfig } from "../../protocol/types.js" */

const MEGAHERTZ = { scale: 1e6, name: "MHz" };

/** Each control's id is its setting's key. */
const SWITCHES = /** @type {const} */ (["bias_tee", "remove_dc", "swap_iq"]);
const CHOICES = /** @type {const} */ ([
  "gain_db",
  "fft_size",
  "window",
  "overlap",
  "direct_sampling",
]);

/** @type {Partial<Record<keyof ReceiverConfig, {show(value: any): string, commit(app: App, text: string): unknown}>>} */
const FIELDS = {
  frequency_hz: {
    show: (hz) => formatDigits(hz, 1, MEGAHERTZ),
    commit: (app, text) => tune(app, parseFrequency(text)),
  },
  sample_rate_hz: {
    show: formatSampleRate,
    // No radio runs at 250 MS/s, so a bare "250" means thousands.
    commit(app, text) {
      const hz = parseFrequency(text);
      return configure(app, { sample_rate_hz: hz > 1e8 ? parseFrequency(text, 1e3) : hz });
    },
  },
  converter_offset_hz: {
    show: (hz) => (hz === 0 ? "" : formatHertz(hz)),
    commit: (app, text) => setConverterOffset(app, text.trim() ? parseFrequency(text) : 0),
  },
  ppm: { show: String, commit: (app, text) => configure(app, { ppm: parseNumber(text) }) },
  fps: { show: String, commit: (app, text) => configure(app, { fps: parseNumber(text) }) },
  calibration_db: {
    show: (db) => (db === null ? "" : `${formatFixed(db, 2)} dB`),
    commit: (app, text) =>
      configure(app, { calibration_db: text.trim() ? parseNumber(text) : null }),
  },
};

/** @param {State} state */
function enableControls(state) {
  const { capabilities } = state;
  const locked = lockReason(state);
  const recorded = capabilities?.tunable === false && !isRemote(state);
  const direct =
    capabilities?.direct_sampling === true && receiverOf(state)?.direct_sampling !== "off";
  /** @type {Record<string, string | false>} */
  const unsupported = {
    gain_db:
      (recorded && "Recorded samples have no gain to set.") ||
      (direct && "Direct sampling bypasses the tuner and its gain."),
    ppm: recorded && "Recorded samples have no oscillator to correct.",
    ...Object.fromEntries(
      ["tune-down", "tune-up", "fft_size"].map((id) => [
        id,
        sweepOf(state) !== null && "Not during a sweep.",
      ]),
    ),
    bias_tee: !capabilities?.bias_tee && "This source has no bias tee.",
    direct_sampling: !capabilities?.direct_sampling && "This source has no direct sampling.",
  };
  for (const id of [...SWITCHES, ...CHOICES, ...Object.keys(FIELDS), "tune-down", "tune-up"]) {
    disableBecause(id, locked || unsupported[id] || "");
  }
  setNote("lock-reason", locked);
  const ranges = (capabilities?.frequency_ranges_hz ?? []).map((range) =>
    range.map((hz) => formatHertz(hz)).join(" to "),
  );
  const coverage = ranges.length > 0 ? `Tunes from ${ranges.join(", and ")}.` : "";
  setNote(
    "source-note",
    recorded ? "Frequency and rate only label this source’s samples." : coverage,
  );
}

/** @param {App} app */
export function bindReceiverControls(app) {
  const sizes = Array.from({ length: 17 }, (_, step) => new Option(String(64 << step)));
  byId("fft_size").append(...sizes);
  app.store.watch(["connection", "access", "capabilities", "config"], enableControls);

  for (const [key, field] of Object.entries(FIELDS)) {
    const show = (/** @type {State} */ state) => {
      const value = receiverOf(state)?.[/** @type {keyof ReceiverConfig} */ (key)];
      const sweep = key === "frequency_hz" && sweepOf(state);
      if (sweep)
        return [sweep.start_hz, sweep.stop_hz]
          .map((hz) => Number((hz / 1e6).toFixed(2)))
          .join(" – ");
      return value === undefined ? "" : field.show(value);
    };
    bindText(app, key, show, (text) => field.commit(app, text));
  }
  for (const key of CHOICES) {
    const commit = (/** @type {string} */ value) =>
      key === "direct_sampling"
        ? setDirectSampling(app, /** @type {ReceiverConfig["direct_sampling"]} */ (value))
        : configure(app, { [key]: Number.isNaN(Number(value)) ? value : Number(value) });
    bindSelect(app, key, (state) => receiverOf(state)?.[key], commit);
  }
  for (const key of SWITCHES) {
    bindSwitch(
      app,
      key,
      (state) => receiverOf(state)?.[key],
      (on) => configure(app, { [key]: on }),
    );
  }
  bindButton(app, "tune-down", () => stepTuning(app, -1));
  bindButton(app, "tune-up", () => stepTuning(app, 1));
}
