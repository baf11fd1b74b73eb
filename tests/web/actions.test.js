// What the page's controls do, without a browser.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { formatSampleRate } from "../../web/base/format.js";
import { parseDuration, parseFrequencyNear } from "../../web/base/parse.js";
import { passbandOf } from "../../web/features/audio/modes.js";
import { queryOf } from "../../web/features/audio/player.js";
import * as audio from "../../web/features/audio/vfo.js";
import { presetTuning } from "../../web/features/band_plan/panel.js";
import { LEVEL } from "../../web/features/events/rule_editor.js";
import * as rules from "../../web/features/events/rules.js";
import { captions } from "../../web/features/export/png.js";
import { tuningOnScreen } from "../../web/features/history/bands.js";
import { pastNote } from "../../web/features/history/status.js";
import { referenceMismatch } from "../../web/features/measure/reference.js";
import { partsAfterGaps } from "../../web/features/measure/series.js";
import { notesAsCsv } from "../../web/features/notes/panel.js";
import { gainVerdict } from "../../web/features/receiver/gain.js";
import { holesNote, sweepLabel } from "../../web/features/receiver/sweep_panel.js";
import { configure, stepTuning } from "../../web/features/receiver/tuning.js";
import { attempt } from "../../web/model/app.js";
import { SceneBuilder } from "../../web/model/scene.js";
import { jumpTo } from "../../web/model/time_navigation.js";
import { momentIn, periodOf } from "../../web/model/timeline.js";
import { undo } from "../../web/model/undo.js";
import { resetHolds } from "../../web/model/view.js";
import { Scales, layOut } from "../../web/plot/layout.js";
import { envelopeOf } from "../../web/plot/traces.js";
import { assertNear, startDaemon } from "./support/daemon.js";
import { newApp } from "./support/features.js";

const NOW = Date.UTC(2026, 2, 1, 12) / 1000;
const RECEIVER = {
  frequency_hz: 100e6,
  sample_rate_hz: 1e6,
  window: "hann",
  gain_db: 29.7,
  calibration_db: null,
};

/** An owner's page, on a receiver that has recorded for a day. */
function ownerApp(state = {}) {
  const app = newApp();
  const history = { state: "recording", from: NOW - 86400, to: NOW };
  app.store.set({
    receiverId: "main",
    connection: { phase: "open" },
    access: { owner: true },
    config: { receivers: { main: RECEIVER } },
    statuses: { main: { history } },
    ...state,
  });
  return app;
}

/** Adds a second of a flat spectrum. */
function addFrame({ signal, store }, second, db, fields = {}) {
  const levels = new Float32Array(100).fill(db);
  const grid = { startHz: 99.5e6, binHz: 1e4, bins: 100, noiseBandwidthHz: 15e3 };
  const when = { sequence: second, time: NOW + second, durationS: 1 };
  const settings = { gainDb: store.state.config.receivers.main.gain_db, calibrationDb: null };
  signal.add(
    { kind: "spectrum", ...grid, ...when, mean: levels, peak: levels, ...settings, ...fields },
    store.state,
  );
}

const sceneOf = ({ signal, store }) => new SceneBuilder().build(signal, store.state);

test("short units and bare numbers are read as they are meant", () => {
  for (const text of ["500 msec", "500 milliseconds", "500000 µsec"])
    assertNear(parseDuration(text), 0.5, 1e-12);
  assert.equal(formatSampleRate(250000.000414), "250 kS/s");
  const inBand = (text) => parseFrequencyNear(text, 433e6, 435e6, 1e6);
  assert.deepEqual(
    ["433.92", "433920", "433920000", "7"].map(inBand),
    [433.92e6, 433.92e6, 433.92e6, 7e6],
  );
  const width = (mode, text) => {
    const app = ownerApp({ vfo: { frequencyHz: 1e8, mode, ...passbandOf(mode) } });
    audio.setBandwidth(app, text);
    return app.store.state.vfo.highHz - app.store.state.vfo.lowHz;
  };
  assert.deepEqual(
    [width("usb", "2400"), width("lsb", "2.4"), width("cw", "100"), width("wfm", "150")],
    [2400, 2400, 100, 150e3],
  );
  assert.throws(() => width("usb", "30 kHz"), /USB takes 50 Hz to 19\.7 kHz/);
});

test("a squelch follows the gain and ends with its station, and a link has all the settings", () => {
  const vfo = { frequencyHz: 1e8, mode: "am", ...passbandOf("am") };
  const app = ownerApp({ vfo, status: { gain_in_use_db: 30 } });
  const squelch = () => app.store.state.audioSettings.squelchDbfs;
  audio.endSquelchWithStation(app);
  audio.changeAudioSettings(app, { squelchDbfs: -40, agc: "off", gainDb: 25 });
  audio.changeVfo(app, { frequencyHz: 1e8 + 3000 });
  app.store.set({ status: { gain_in_use_db: 20 } });
  const query = queryOf(audio.tuningOf(vfo, app.store.state));
  assert.deepEqual([query.squelch_dbfs, query.agc, query.gain_db], [-50, "off", 25]);
  audio.changeVfo(app, { frequencyHz: 1e8 + 6000 });
  assert.equal(squelch(), null);
  assert.match(app.store.state.notice.text, /squelch is off/);
});

test("the picture of a paused trace has its own gain, tuning and clipping", () => {
  const app = ownerApp();
  addFrame(app, 0, -20, { clipping: true });
  const main = { ...RECEIVER, gain_db: 20.7, frequency_hz: 100.1e6, window: "flattop" };
  app.store.set({ paused: true, until: NOW + 1, config: { receivers: { main } } });
  addFrame(app, 1, -29, { settingsChanged: true, noiseBandwidthHz: 38e3 });
  const caption = () => captions(sceneOf(app)).join(", ");
  assert.match(
    caption(),
    /RBW 15 kHz, hann window, Tuned to 100 MHz, 1 MS\/s, Gain 29\.7 dB, CLIPPING$/,
  );
  app.store.set({ paused: false, until: null });
  addFrame(app, 2, -29, { noiseBandwidthHz: 38e3 });
  assert.match(
    caption(),
    /flattop window, Tuned to 100\.1 MHz, 1 MS\/s, Gain 20\.7 dB, CLIPPING on the waterfall, Several gains on the waterfall$/,
  );
});

test("a long max hold comes back after its reset, with what came since", async () => {
  const app = ownerApp({ traces: ["max"] });
  const held = () => app.signal.trace("max", app.store.state).levels[0];
  for (const [second, db] of [
    [0, -30],
    [60, -70],
  ])
    addFrame(app, second, db);
  resetHolds(app);
  addFrame(app, 61, -90);
  assert.equal(held(), -70);
  await undo(app);
  assert.deepEqual([held(), app.signal.trace("min", app.store.state).levels[0]], [-30, -90]);
});

test("a typed time is marked on a screen that stands still, at any span", () => {
  for (const spanS of [20, 3600, 30 * 86400]) {
    for (const agoS of [2, 480, 86000]) {
      const app = ownerApp({ lineS: spanS / 500 });
      jumpTo(app, `${agoS} s ago`);
      const period = periodOf(app.signal, app.store.state);
      assert.equal(momentIn(app.store.state, period), NOW - agoS);
      assert.ok(period.to < NOW && period.to - (NOW - agoS) >= 9 * period.lineS);
    }
  }
});

test("the band shown is that of the typed time, the zoom or the log that was chosen", () => {
  const tuning = (mhz, time, to) => ({ startHz: mhz * 1e6, stopHz: (mhz + 2) * 1e6, time, to });
  const [early, late] = [tuning(433, NOW - 900, NOW - 100), tuning(868, NOW - 100, NOW)];
  const shown = (tunings, state) => {
    const { signal, store } = ownerApp({ until: NOW - 50, lineS: 1, ...state });
    signal.history = { tunings, to: NOW };
    return tuningOnScreen(signal, store.state);
  };
  assert.equal(shown([early, late], {}), late);
  assert.equal(shown([early, late], { moment: NOW - 101, zoom: late }), early);
  assert.equal(shown([early, late], { zoom: early }), early);
  assert.equal(shown([early, late], { historyBand: early }), late);
  const meanwhile = { ...early, to: NOW };
  assert.equal(shown([meanwhile, late], { historyBand: early }), meanwhile);
});

test("an empty past says why it is empty", () => {
  const note = (state) => pastNote(sceneOf(ownerApp(state)));
  const off = { main: { history: { state: "off", from: null, to: null } } };
  assert.match(note({ until: NOW, statuses: off }), /history is switched off/);
  assert.match(note({ until: NOW - 2 * 86400 }), /begins at 2026-02-28 12:00/);
  assert.match(note({ until: NOW + 3600 }), /not come yet/);
  assert.equal(note({}), "");
});

test("the gain is judged in words, with a remedy that is still open", () => {
  const verdict = (gain, status, clipping = false) => {
    const config = { receivers: { main: { gain_db: gain } } };
    const { state } = ownerApp({ config, status, capabilities: { gains_db: [0, 25, 49.6] } }).store;
    return Object.values(gainVerdict(state, clipping)).join(" | ");
  };
  const at = (db, word) => ({ gain_in_use_db: db, gain_verdict: word, headroom_db: 12.4 });
  assert.equal(verdict(25, null), " |  | ");
  assert.match(verdict(25, at(25, "good")), /^Headroom 12 dB.*is right/);
  assert.match(verdict(25, at(25, "good"), true), /^Clipping \| bad.*Lower the gain/);
  assert.match(verdict("auto", at(0, "too_high")), /^Gain too high.*attenuator/);
  assert.match(verdict(0, at(0, "too_low")), /^Gain too low.*Raise the gain/);
  assert.match(verdict(49.6, at(49.6, "too_low")), /antenna/);
  assert.match(verdict("agc", at(null, null)), /cannot be compared/);
});

test("a rule's threshold is shown and read in the unit on screen, or in the one typed", () => {
  const { state } = ownerApp({ unit: "dbm", acquisition: { calibrationDb: -30 } }).store;
  assert.equal(LEVEL.show(-40, state), "−70.0 dBm");
  assert.deepEqual(
    ["-70", "-70 dBm", "-40 dBFS"].map((text) => LEVEL.read(text, state)),
    [-40, -40, -40],
  );
  assert.throws(() => LEVEL.read("-70 dBm", ownerApp().store.state), /needs a calibration/);
});

test("a band redrawn on the waterfall keeps its level, and a learned mask is not lost", async () => {
  const app = ownerApp();
  const rule = () => app.store.state.draft.rule;
  addFrame(app, 0, -60);
  function drag(part) {
    const [scene, layout] = [
      sceneOf(app),
      layOut({ width: 800, height: 600, ratio: 1 }, app.store.state, 0),
    ];
    const y = layout[part].y + 50;
    const drawing = { scene, layout, scales: new Scales(layout, scene) };
    rules.ruleDrag(app, drawing, { x: 200, y }).move([{ x: 400, y }]);
  }
  rules.startRule(app);
  rules.changeDraft(app, { min_peak_dbfs: -45 });
  drag("waterfall");
  assert.ok(rule().start_hz > 99.5e6 && rule().min_peak_dbfs === -45);
  rules.learnMask(app);
  const { mask } = rule();
  assert.deepEqual([mask[0].level_dbfs, app.store.state.tool], [-54, null]);
  drag("trace");
  assert.equal(rule().mask, undefined);
  await undo(app);
  rules.cancelDraft(app);
  await undo(app);
  assert.deepEqual(rule().mask, mask);
  rules.changeDraft(app, { start_hz: 433e6, stop_hz: 434e6 });
  await assert.rejects(rules.saveDraft(app), { id: "rule-start_hz", message: /mask lies outside/ });
});

test("a note stays text in its CSV", () => {
  const csv = notesAsCsv([{ time: NOW, frequency_hz: null, text: '=1+1, "off"' }]);
  assert.equal(csv, `time,frequency_hz,text\n2026-03-01T12:00:00.000Z,,"'=1+1, ""off"""\n`);
});

describe("with a daemon", () => {
  let daemon;
  before(async () => {
    daemon = await startDaemon(["--source", "demo", "--no-events", "--no-history"]);
    globalThis.document = { baseURI: daemon.url };
  });
  after(() => daemon.stop());
  const stored = async () => (await daemon.get("config")).rules;

  async function connect() {
    const app = ownerApp({ config: await daemon.get("config") });
    app.api.token = daemon.token;
    return app;
  }

  test("every quick step of the tuning counts, the zoom moves along, and a refusal names no key", async () => {
    const app = await connect();
    app.store.set({ zoom: { startHz: 100e6, stopHz: 100.25e6 } });
    await Promise.all([1, 1, 1, -1, 1, 1].map((direction) => stepTuning(app, direction)));
    assert.equal((await daemon.settings()).frequency_hz, 100.04e6);
    assert.equal(app.store.state.zoom.startHz, 100.04e6);
    await attempt(app, () => configure(app, { fft_size: 3 }));
    assert.match(app.store.state.notice.text, /^3 /);
  });

  test("two owners' changes to rules are both kept, or their clash is told", async () => {
    const apps = [await connect(), await connect()];
    const [one, other] = apps;
    for (const [index, app] of apps.entries()) {
      rules.startRule(app);
      rules.changeDraft(app, { name: `R${index}`, before_s: 2 });
    }
    await Promise.all(apps.map(rules.saveDraft));
    assert.deepEqual((await stored()).map(({ name }) => name).sort(), ["R0", "R1"]);

    async function bothChange(ours, theirs) {
      for (const app of apps) rules.editRule(app, (await stored())[0]);
      rules.changeDraft(other, theirs);
      await rules.saveDraft(other);
      rules.changeDraft(one, ours);
      await rules.saveDraft(one);
    }
    await bothChange({ min_snr_db: 10 }, { holdoff_s: 5 });
    await assert.rejects(bothChange({ min_snr_db: 20 }, { min_snr_db: 30 }), {
      id: "rule-min_snr_db",
    });
    assert.equal((await stored())[0].min_snr_db, 30);
    await rules.saveDraft(one);
    const list = await stored();
    assert.deepEqual([list[0].min_snr_db, list[0].holdoff_s, list[0].before_s], [20, 5, 2]);

    rules.editRule(one, list[0]);
    await rules.deleteRule(one);
    assert.deepEqual(await stored(), list.slice(1));
    await undo(one);
    assert.deepEqual(await stored(), list);
  });
});

test("a preset keeps its frequency off the DC spike at any rate", () => {
  const hydrogen = { start_hz: 1419.9e6, stop_hz: 1421.3e6, frequency_hz: 1420405752 };
  assert.deepEqual(presetTuning(hydrogen, 2.4e6), { hz: 1420.8e6, isWhole: true });
  const adsb = { start_hz: 1089e6, stop_hz: 1091e6, frequency_hz: 1090e6 };
  for (const preset of [hydrogen, adsb]) {
    for (let rateHz = 250e3; rateHz <= 3.2e6; rateHz += 50e3) {
      const share = Math.abs(presetTuning(preset, rateHz).hz - preset.frequency_hz) / rateHz;
      assert.ok(share > 0.02 && share < 0.4, `${share} at ${rateHz}`);
    }
  }
});

test("a sweep names its holes, and is offered again only within its range", () => {
  const status = { sweep: { holes_hz: [[117.1e6, 123.4e6]] } };
  assert.match(holesNote({ status }), /cannot tune from 117\.1\sMHz to 123\.4\sMHz\.$/);
  const labelAfter = (startHz) => {
    const capabilities = { last_sweep: { start_hz: startHz, stop_hz: startHz + 20e6 } };
    return sweepLabel(ownerApp({ leftSweep: true, capabilities }).store.state);
  };
  assert.deepEqual([88e6, 430e6].map(labelAfter), ["Resume sweep", ""]);
});

test("an integration is drawn about its true baseline, and a series shows its gaps", () => {
  const trace = { startHz: 0.5, binHz: 1, bins: 4, levels: Float32Array.of(1, -1, -2, 2) };
  assert.deepEqual([...envelopeOf(trace, { startHz: 0, stopHz: 4 }, 2)], [1, -1, 2, -2]);
  const rows = [0, 300, 420, 1400, 1700].map((time) => ({ time }));
  assert.deepEqual(partsAfterGaps(rows, 300), [3]);
});

test("a reference that was stored in a zoom says why the rest is empty", () => {
  const shown = { startHz: 99.505e6, binHz: 1e4, bins: 100, noiseBandwidthHz: 15e3 };
  const noteFor = (bins) => {
    const { state } = ownerApp({ subtract: true, reference: { ...shown, bins } }).store;
    return referenceMismatch(state, shown);
  };
  assert.match(noteFor(10), /covers only 99\.5\sMHz to 99\.6\sMHz/);
  assert.equal(noteFor(100), "");
});
