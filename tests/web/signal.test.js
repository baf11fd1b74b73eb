import assert from "node:assert/strict";
import { test } from "node:test";
import { PALETTE_SIZE, palette } from "../../web/render/colours.js";
import { timeTicks } from "../../web/render/ticks.js";
import { AutoLevels } from "../../web/state/levels.js";
import { findPeaks } from "../../web/state/peaks.js";
import { subtractReference } from "../../web/state/reference.js";
import { ROW_CAPACITY } from "../../web/state/rows.js";
import { Signal } from "../../web/state/signal.js";
import { extentOf, resample } from "../../web/state/spectrum.js";
import { COLOUR_MAP_NAMES, initialState } from "../../web/state/state.js";
import { anchoredZoom, fitZoom } from "../../web/state/zoom.js";
import { unpackLevels } from "../../web/wire/packed.js";
import { assertNear } from "./support/daemon.js";
import { seeded } from "./support/random.js";

const STATE = initialState();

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

/** Oldest first: a row's height, or minus a gap's. */
function shapeOf(signal) {
  return signal.rows
    .newest(Infinity)
    .reverse()
    .map(({ row }) => (row.data ? row.lines : -row.lines));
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
  const rows = signalOf(frames, { ...STATE, lineS: 1 }).rows.newest(10);
  assert.equal(rows.length, 2);
  assert.equal(rows[1].row.data.peak[0], 5);
  assertNear(rows[1].row.data.mean[0], -10 * Math.log10(25), 0.01);
});

test("lost samples, skipped frames, silence and a pause each leave a gap", () => {
  const after = (fields) => shapeOf(signalOf([frameOf(0), frameOf(1, [-50], fields)]));
  assert.deepEqual(after({}), [1, 1]);
  assert.deepEqual(after({ samplesLost: true }), [1, -2, 1]);
  assert.deepEqual(after({ sequence: 5, time: 0.2 }), [1, -4, 1]);
  assert.deepEqual(after({ time: 3600 }), [1, -24, 1]);
  const paused = signalOf([frameOf(0)]);
  paused.add(frameOf(1), { ...STATE, paused: true });
  paused.add(frameOf(2), STATE);
  assert.deepEqual(shapeOf(paused), [1, -2, 1]);
});

test("a new view may number its frames anew and begin earlier, without a gap", () => {
  const signal = signalOf([frameOf(10)]);
  signal.startView();
  signal.add(frameOf(0, [-50], { time: 0.3, durationS: 0.2 }), STATE);
  assert.deepEqual(shapeOf(signal), [1, 5]);
});

test("the rows are bounded, and time ticks lie on the lines of their times", () => {
  const signal = signalOf(Array.from({ length: 5000 }, (_, index) => frameOf(index)));
  assert.equal(shapeOf(signal).length, ROW_CAPACITY);
  const ticks = timeTicks(signal.rows.newest(120), "utc");
  assert.deepEqual(
    ticks.map((tick) => tick.label),
    ["00:03:18", "00:03:16"],
  );
  assertNear(ticks[0].line, 50, 0.01);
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
