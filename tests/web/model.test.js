import assert from "node:assert/strict";
import { test } from "node:test";
import { PALETTE_SIZE, palette } from "../../web/plot/colours.js";
import { timeTicks } from "../../web/plot/ticks.js";
import { AutoLevels } from "../../web/model/levels.js";
import { carrierAt } from "../../web/features/measure/carrier.js";
import { findPeaks } from "../../web/features/measure/peaks.js";
import { referenceColumns, subtractReference } from "../../web/model/reference.js";
import { ROW_CAPACITY } from "../../web/model/rows.js";
import { Signal } from "../../web/model/signal.js";
import { extentOf, resample } from "../../web/base/spectrum.js";
import { COLOUR_MAP_NAMES } from "../../web/model/state.js";
import { historyCacheFrom } from "../../web/model/history_cache.js";
import { linesOf, periodOf } from "../../web/model/timeline.js";
import { shownTraces } from "../../web/model/units.js";
import { anchoredZoom, fitZoom } from "../../web/base/zoom.js";
import { unpackLevels } from "../../web/protocol/packed.js";
import { assertNear } from "./support/daemon.js";
import { newApp } from "./support/features.js";
import { seeded } from "./support/random.js";

const STATE = newApp().store.state;

function spectrumOf(levels, grid = {}) {
  const usual = { startHz: 1000, binHz: 10, noiseBandwidthHz: 15 };
  return { ...usual, bins: levels.length, levels: Float32Array.from(levels), ...grid };
}

/** The frame that covers the 40 ms numbered `sequence`; its peak is 5 dB over its mean. */
function frameOf(sequence, means = [-50], fields = {}) {
  const { levels, ...grid } = spectrumOf(means);
  const when = { sequence, time: sequence * 0.04, durationS: 0.04 };
  return {
    kind: "spectrum",
    ...grid,
    ...when,
    mean: levels,
    peak: levels.map((db) => db + 5),
    ...fields,
  };
}

function signalOf(frames, state = STATE) {
  const signal = new Signal();
  for (const frame of frames) signal.add(frame, state);
  return signal;
}

/** The newest lines, oldest first: how many live rows each shows, "s" for stored ones, "/" for a gap. */
function shapeOf(signal, lines, state = STATE) {
  const shown = { ...state, lines };
  return linesOf(signal, shown, periodOf(signal, shown))
    .map(({ live, history, isGap }) =>
      isGap ? "/" : live.end - live.first || (history.end > history.first ? "s" : " "),
    )
    .reverse()
    .join("");
}

/** A history of rows of a second from time 0, each a level or NaN. */
function historyOf(levels, tunings = []) {
  const grid = { startHz: 1000, binHz: 10, bins: 1, from: 0, rowS: 1, rows: levels.length };
  const peak = { ...grid, levels: Float32Array.from(levels), gains: levels.map(() => ({})) };
  return historyCacheFrom({ peak }, tunings, { from: 0, to: levels.length });
}

test("packed levels follow the estimate, escape and start afresh for each trace", () => {
  const bytes = Uint8Array.from([
    9, 3, 8, 9, 9, 9, 9, 4, -128, 0x70, 0xfe, -128, 40, 0, -100, 20, 22,
  ]);
  const levels = [...unpackLevels(bytes, 4, 2)];
  assert.deepEqual(levels, [-200, -200, -197.921875, 20, -50, -40, -39, -38.875]);
  assert.throws(() => unpackLevels(bytes.subarray(0, 12), 4, 2), RangeError);
});

test("a single bin survives on any number of pixels, in the right one", () => {
  const random = seeded(3);
  for (let round = 0; round < 300; round++) {
    const [bins, columns] = [2 + Math.floor(random() * 4000), 1 + Math.floor(random() * 2560)];
    const spectrum = spectrumOf(Array(bins).fill(-90), { startHz: 10489550001, binHz: 2.2888 });
    const bin = Math.floor(random() * bins);
    spectrum.levels[bin] = -10;
    const levels = resample(spectrum, extentOf(spectrum), columns);
    const middle = (levels.indexOf(-10) + levels.lastIndexOf(-10) + 1) / 2;
    assert.ok(levels.includes(-10) && !levels.includes(NaN));
    assertNear(middle, ((bin + 0.5) / bins) * columns, 1);
  }
});

test("a reference of merged bins, as 0.1.0 stored it, leaves no dips beside a carrier", () => {
  const fine = spectrumOf([-70, -20, -70, -70, -70, -70, -70, -70]);
  const grid = { startHz: fine.startHz + 1.5 * fine.binHz, binHz: 4 * fine.binHz, bins: 2 };
  const reference = { ...fine, ...grid, mean: Float32Array.of(-20, -70) };
  assert.deepEqual([...subtractReference(fine, reference, "mean").levels], [0, 0]);
  const columnOf = (base, x) => [
    ...referenceColumns(fine, base, "mean", extentOf(fine), 16).subarray(4 * x, 4 * x + 3),
  ];
  assert.deepEqual(columnOf(reference, 6), [-20, 0, 8]);
  assert.deepEqual(columnOf(reference, 8), [-70, 8, 16]);
  assert.deepEqual(columnOf({ ...fine, mean: fine.levels }, 6), [-70, 6, 7]);
});

test("the page finds a carrier's level and place for each window, and none in a plateau", () => {
  const size = 128;
  const windows = [
    [1],
    [0.5, -0.5],
    [0.54, -0.46],
    [0.35875, -0.48829, 0.14128, -0.01168],
    [0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368],
  ];
  for (const terms of windows) {
    const weights = Array.from({ length: size }, (_, i) =>
      terms.reduce((sum, term, k) => sum + term * Math.cos((2 * Math.PI * k * i) / size), 0),
    );
    const sum = (f) => weights.reduce((total, weight, i) => total + f(weight, i), 0);
    const noiseBandwidthHz = (size * sum((w) => w * w)) / sum((w) => w) ** 2;
    const grid = { startHz: 0, binHz: 1, bins: size, noiseBandwidthHz };
    for (const hz of [63.5, 63.77, 64, 64.13, 64.41]) {
      const levels = Float32Array.from(weights, (_, bin) => {
        const parts = [Math.cos, Math.sin].map((f) =>
          sum((w, i) => w * f((2 * Math.PI * (hz - bin) * i) / size)),
        );
        return 10 * Math.log10((Math.hypot(...parts) / sum((w) => w)) ** 2 + 1e-6);
      });
      const carrier = carrierAt({ ...grid, levels }, 64, 50);
      assert.ok(Math.abs(carrier.level) < 0.05 && Math.abs(carrier.hz - hz) < 0.02, `${terms}`);
    }
    const levels = new Float32Array(size).fill(-60).fill(0, 62, 67);
    assert.equal(carrierAt({ ...grid, levels }, 64, 50), null);
  }
});

test("a reference is subtracted by frequency, and leaves nothing where it has no data", () => {
  const reference = { ...spectrumOf([0, 0], { startHz: 1010 }), mean: Float32Array.of(-60, -30) };
  const { levels } = subtractReference(spectrumOf([-50, -50, -20, -50]), reference, "mean");
  assert.deepEqual([...levels], [NaN, 10, 10, NaN]);
});

test("peaks come strongest first, without ripples on their flanks", () => {
  const spectrum = spectrumOf([-80, -40, -80, -78, -80, -32, -34, -20, -60, -80, -50, -80]);
  assert.deepEqual(findPeaks(spectrum, extentOf(spectrum), 6), [1070, 1010, 1100]);
  assert.deepEqual(findPeaks(spectrum, { startHz: 1020, stopHz: 1045 }, 6), [1030]);
});

test("holds keep the extremes, and average in linear power", () => {
  const signal = signalOf([frameOf(0, [-10]), frameOf(1, [-100])]);
  const level = (name) => signal.trace(name, STATE).levels[0];
  assert.deepEqual(["live", "peak", "max", "min"].map(level), [-100, -95, -5, -100]);
  assertNear(level("average"), -13.01, 0.01);
  signal.add(frameOf(2, [-70], { settingsChanged: true }), STATE);
  assert.deepEqual(["max", "min"].map(level), [-65, -70]);
});

test("a slow waterfall merges frames and keeps their peaks", () => {
  const frames = Array.from({ length: 50 }, (_, index) => frameOf(index, [index === 7 ? 0 : -200]));
  const { list } = signalOf(frames, { ...STATE, lineS: 2 }).rows;
  assert.equal(list.length, 2);
  assert.equal(list[0].data.peak[0], 5);
  assertNear(list[0].data.mean[0], -10 * Math.log10(25), 0.01);
});

test("at any speed, each row is on a line and no line between rows is empty", () => {
  const random = seeded(8);
  for (let round = 0; round < 100; round++) {
    let time = 1774101900 + random();
    const frames = Array.from({ length: 40 }, (_, index) => {
      const durationS = 0.03 + random() * 0.02;
      return frameOf(index, [-50], { time: (time += durationS) - durationS, durationS });
    });
    const signal = signalOf(frames);
    const lineS = 0.004 * 100 ** random();
    const state = { ...STATE, lineS, lines: Math.ceil(2.1 / lineS) + 1 };
    const runs = linesOf(signal, state, periodOf(signal, state)).map((line) => line.live);
    const seen = runs.flatMap(({ first, end }) => signal.rows.list.slice(first, end));
    assert.equal(new Set(seen).size, 40);
    assert.match(shapeOf(signal, state.lines, state), /^ *\d+$/);
  }
});

test("lost samples, skipped frames and silence each leave a gap of their length", () => {
  const after = (fields) => shapeOf(signalOf([frameOf(0), frameOf(1, [-50], fields)]), 12).trim();
  assert.equal(after({}), "11");
  assert.equal(after({ samplesLost: true, time: 0.12 }), "1//1");
  assert.equal(after({ sequence: 5, time: 0.2 }), "1////1");
  assert.equal(after({ time: 3600 }), "///////////1");
});

test("a new view may number its frames anew and begin earlier, without a gap", () => {
  const signal = signalOf([frameOf(10)]);
  signal.startView();
  signal.add(frameOf(0, [-50], { time: 0.3, durationS: 0.3 }), STATE);
  assert.equal(shapeOf(signal, 6), " 11111");
});

test("the history fills in what this viewer missed, but not what the receiver lost", () => {
  const state = { ...STATE, lineS: 0.5 };
  const frames = (fields) => [
    frameOf(0, [-50], { time: 3, durationS: 0.5 }),
    frameOf(1, [-50], { time: 4, durationS: 0.5, ...fields }),
  ];
  for (const [fields, shape] of [
    [{ sequence: 2 }, "ss//ss1s1"],
    [{ samplesLost: true }, "ss//ss1/1"],
  ]) {
    const signal = Object.assign(signalOf(frames(fields)), {
      history: historyOf([-9, NaN, -9, -9, -9]),
    });
    assert.equal(shapeOf(signal, 9, state), shape);
  }
});

test("a time spent on other frequencies is no gap", () => {
  const elsewhere = { from: 1, to: 2, start_hz: 5000, stop_hz: 6000, bin_hz: 10 };
  const times = (tunings) => historyOf([-9, NaN, NaN], tunings).rows.map((row) => row.time);
  assert.deepEqual([times([]), times([elsewhere])], [[0], [0, 1]]);
});

test("in the past, the traces are those of the top line and of the screen", () => {
  const signal = signalOf([-10, -40, -30, 0].map((db, index) => frameOf(index, [db])));
  const past = { ...STATE, until: 0.12 };
  const level = (name) => signal.trace(name, past).levels[0];
  assert.deepEqual(["live", "peak", "max", "min"].map(level), [-30, -25, -5, -40]);
  assertNear(level("average"), 10 * Math.log10(0.1011 / 3), 0.001);
});

test("in the past, lines of another band do not blank the traces", () => {
  const there = { from: 1, to: 2, start_hz: 5000, stop_hz: 6000, bin_hz: 10 };
  const signal = signalOf([frameOf(0, [-50], { time: 2, durationS: 1, startHz: 5000 })]);
  signal.history = historyOf([-9, NaN], [there]);
  const past = { ...STATE, until: 3, lineS: 1, historyBand: { startHz: 900, stopHz: 1100 } };
  for (const name of ["peak", "max"]) assert.deepEqual([...signal.trace(name, past).levels], [-9]);
});

test("traces keep the gain, calibration and clipping of their own time", () => {
  const at = (gain, calibration, more) => ({
    ...STATE,
    receiverId: "main",
    config: { receivers: { main: { gain_db: gain, calibration_db: calibration } } },
    unit: "dbm",
    traces: ["max", "average"],
    ...more,
  });
  const signal = new Signal();
  const add = (index, db, state, fields = {}) => {
    const { gain_db: gainDb, calibration_db: calibrationDb } = state.config.receivers.main;
    signal.add(frameOf(index, [db], { gainDb, calibrationDb, ...fields }), state);
  };
  const shown = (state) =>
    shownTraces(signal, { ...state, acquisition: signal.shownAcquisition(state) }).map(
      ({ levels, acquisition, clipping }) => [Math.round(levels[0]), acquisition.gainDb, clipping],
    );
  // One signal of -70 dBm, before and after the gain is raised by 20 dB.
  add(0, -40, at(10, -30), { clipping: true });
  add(1, -40, at(10, -30));
  const paused = at(30, -50, { paused: true, until: 0.08 });
  add(2, -20, paused, { settingsChanged: true });
  const both = (gainDb, clipping) => [-65, -70].map((db) => [db, gainDb, clipping]);
  assert.deepEqual(shown(paused), both(10, true));
  add(3, -20, at(30, -50));
  assert.deepEqual(shown(at(30, -50)), both(30, false));
  assert.deepEqual(shown(at(30, -50, { until: 0.16 })), both(null, true));
});

test("the rows are bounded, and those being looked at outlast newer ones", () => {
  const frames = Array.from({ length: 5000 }, (_, index) => frameOf(index));
  assert.equal(signalOf(frames).rows.list.length, ROW_CAPACITY);
  const paused = signalOf(frames, { ...STATE, until: 40, paused: true, lines: 100 });
  assert.equal(paused.rows.list.length, ROW_CAPACITY);
  assertNear(paused.rows.list[0].time, 36, 0.05);
});

test("time ticks are round, from tenths of a second to days", () => {
  const labels = (to, lineS) =>
    timeTicks({ from: to - 140 * lineS, to, lineS }, "utc").map((tick) => tick.label);
  assert.deepEqual(labels(200.01, 0.002), ["03:20.0", "03:19.9", "03:19.8"]);
  assert.deepEqual(labels(199, 0.04), ["00:03:18", "00:03:16", "00:03:14"]);
  assert.deepEqual(labels(90000, 60), ["01:00", "2 Jan", "23:00"]);
  assert.deepEqual(labels(40 * 86400, 5000), ["9 Feb", "6 Feb", "3 Feb"]);
});

test("zoom keeps its anchor, and stays in the band", () => {
  const band = { startHz: 0, stopHz: 8192 };
  assert.deepEqual(anchoredZoom(500, 0.25, 400, band), { startHz: 400, stopHz: 800 });
  assert.deepEqual(anchoredZoom(8100, 0.25, 400, band), { startHz: 7792, stopHz: 8192 });
  assert.deepEqual(anchoredZoom(500, 0.5, 1e-9, band), { startHz: 499.5, stopHz: 500.5 });
  assert.equal(anchoredZoom(500, 0.5, 1e9, band), null);
  assert.equal(fitZoom({ startHz: 9000, stopHz: 9100 }, band), null);
});

test("automatic levels stand still on noise, and make room for a burst for a while", () => {
  const [auto, random] = [new AutoLevels(), seeded(4)];
  const see = (time, ceiling) => {
    const floor = -80 + random();
    auto.follow({ floor, ceiling, rowFloor: floor, rowCeiling: ceiling }, time, 30, "same");
    return auto.levels;
  };
  const quiet = see(0, -50);
  for (let time = 0; time < 20; time += 0.04) assert.deepEqual(see(time, -50 + random()), quiet);
  assert.ok(see(20, -5).top > -5 && see(25, -50).top > -5);
  assert.ok(see(60, -50).top < -35);
});

test("every colour map gets lighter all the way", () => {
  for (const name of COLOUR_MAP_NAMES) {
    const bytes = palette(name);
    const luminance = (index) =>
      [0.2126, 0.7152, 0.0722].reduce(
        (sum, weight, at) => sum + weight * bytes[index * 4 + at] ** 2.2,
        0,
      );
    for (let index = 4; index < PALETTE_SIZE; index++) {
      assert.ok(luminance(index) > luminance(index - 4), `${name} at ${index}`);
    }
  }
});
