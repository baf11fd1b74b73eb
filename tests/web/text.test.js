import assert from "node:assert/strict";
import { test } from "node:test";
import * as format from "../../web/base/format.js";
import { parseDuration, parseFrequency, parseNumber } from "../../web/base/parse.js";
import { throttle } from "../../web/base/throttle.js";
import { frequencyTicks, levelTicks } from "../../web/plot/ticks.js";

import { eventually } from "./support/daemon.js";
import { seeded } from "./support/random.js";

test("frequencies are read as people type them", () => {
  const ways = [
    "433.92M",
    "433.92",
    " 433.92 mhz ",
    "433,92 MHz",
    "433M92",
    "433920k",
    "433920000",
    "433 920 000 Hz",
    "433,920,000",
    "433.920.000",
    "0.43392 GHz",
    "4.3392e8",
    "433,920.0 kHz",
    "433.920,0 kHz",
    "４３３.９２Ｍ",
    "433.920\u202f000",
    "+433.92\u00a0MHz",
  ];
  for (const text of ways) assert.equal(parseFrequency(text), 433920000, text);
  assert.equal(parseFrequency("10489.550001"), 10489550001);
  assert.equal(parseFrequency("1.420.405.752"), 1420405752);
  assert.equal(parseFrequency("−125M"), -125e6);
  assert.equal(parseFrequency("2.4 MS/s"), 2.4e6);
  assert.equal(parseFrequency("500 Hz"), 500);
  assert.equal(parseFrequency("12.5", 1e3), 12500);
});

test("what is no frequency, or could be two, is refused", () => {
  for (const text of ["", "M", "abc", "1..2", "1.2.3", "12 dB", "1e999", "0x10", "1M2M", "."]) {
    assert.throws(() => parseFrequency(text), /is not a/, text);
  }
  assert.throws(() => parseFrequency("1,420 MHz"), /could be 1\.420 or 1420/);
});

test("a frequency that is shown can be typed back", () => {
  const random = seeded(1);
  for (let round = 0; round < 2000; round++) {
    const hz = Math.round(10 ** (random() * 11)) * (random() < 0.2 ? -1 : 1);
    assert.equal(parseFrequency(format.formatFrequency(hz, 1)), hz);
    assert.equal(parseFrequency(format.formatHertz(hz)), hz);
  }
});

test("levels and durations are read with or without units", () => {
  assert.deepEqual(["−3,5 dB", "-3.5", "-3.5dBm"].map(parseNumber), [-3.5, -3.5, -3.5]);
  const ways = ["5400", "5400 s", "90min", "90 Minutes", "1.5h", "1,5 h", "1 h 30 min"];
  for (const text of ways) assert.equal(parseDuration(text), 5400, text);
  assert.deepEqual(
    ["50 ms", "250us", "1 s 500 ms", "2 days"].map(parseDuration),
    [0.05, 25e-5, 1.5, 172800],
  );
  for (const text of ["", "0", "-5", "soon", "1h30", "5 parsecs"]) {
    assert.throws(() => parseDuration(text), /not a duration/, text);
  }
});

test("readings are written in a unit that suits them", () => {
  const durations = [640e-6, 0.00256, 0.99999, 12, 59.99, 303, 3599.9, 7800];
  assert.deepEqual(durations.map(format.formatDuration), [
    "640 µs",
    "2.56 ms",
    "1 s",
    "12 s",
    "1 min",
    "5 min 3 s",
    "1 h",
    "2 h 10 min",
  ]);
  assert.equal(format.formatHertz(999.9, 3), "1 kHz");
  assert.equal(format.formatFixed(-0.04, 1), "0.0");
  assert.equal(format.formatCount(1234567), "1.23 M");
});

test("local time says how far it is from UTC", () => {
  process.env.TZ = "America/St_Johns";
  const time = Date.UTC(2024, 0, 1, 2, 0, 5) / 1000;
  assert.equal(format.formatDateTime(time, "utc"), "2024-01-01 02:00:05 UTC");
  assert.equal(format.formatDateTime(time, "local"), "2023-12-31 22:30:05 UTC−03:30");
});

test("axis labels differ, name their place and have room at every zoom", () => {
  const random = seeded(2);
  const measure = (text) => text.length * 7;
  for (let round = 0; round < 1000; round++) {
    const [spanHz, width] = [10 ** (1 + random() * 8), 390 + random() * 2170];
    const startHz = 10 ** (random() * 10.1) - spanHz / 2;
    const { unit, major } = frequencyTicks({ startHz, stopHz: startHz + spanHz }, width, measure);
    assert.ok(major.length >= 1);
    major.forEach(({ hz, label }, index) => {
      assert.ok(Math.abs(parseFrequency(label + unit) - hz) < spanHz / width / 10, label);
      const room = index === 0 ? width : ((hz - major[index - 1].hz) / spanHz) * width;
      assert.ok(room > measure(label), label);
    });
  }
  const fine = levelTicks({ bottom: -60.025, top: -59.975 }, 200).map((tick) => tick.label);
  assert.deepEqual(fine, ["−60.02", "−60.01", "−60.00", "−59.99", "−59.98"]);
});

test("a throttled action runs first and last", async () => {
  const seen = [];
  let value = 0;
  const run = throttle(5, () => seen.push(value));
  for (value = 1; value < 100; value++) run();
  await eventually(() => assert.deepEqual(seen, [1, 100]));
});
