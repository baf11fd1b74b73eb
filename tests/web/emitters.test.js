import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { hoursByClock } from "../../web/features/emitters/charts.js";
import { emitterAt, listed, titleOf } from "../../web/features/emitters/inventory.js";
import { claim } from "../../web/features/emitters/overlay.js";
import { valuesOf } from "../../web/features/emitters/values.js";
import { placesOfRule } from "../../web/features/events/rules.js";
import { PHONE } from "./support/browser.js";
import { eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { CENTRE, flagsFor, samplesOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

const MARKUP = "<i>Gate</i> & co";
const SHORT = { hz: CENTRE - 200e3, dbfs: -20, fromS: 0.1, toS: 0.15 };
const LONG = { hz: CENTRE + 150e3, dbfs: -30, fromS: 0.1, toS: 0.3 };

function emitterOf(id, fields) {
  return {
    ...{ id, name: null, note: null, identity: null, ignored: false, passing: false },
    ...{ kind: "burst", state: "active", modulation: "ook", coding: "pwm", period_s: null },
    ...{ frequency_hz: 433.92e6, bandwidth_hz: 10e3, level_dbfs: -40 },
    ...{ count: 3, first_seen: 1e9, last_seen: 1e9 },
    ...fields,
  };
}

describe("the inventory", () => {
  const emitters = [
    emitterOf(1, { name: "Shed 10", frequency_hz: 434.075e6, note: "North wall" }),
    emitterOf(2, { identity: { model: "Nexus-TH", id: 0 }, state: "new" }),
    emitterOf(3, { name: "shed 9", state: "silent", frequency_hz: 433.921e6 }),
    emitterOf(4, { kind: "wideband", bandwidth_hz: 2e6, frequency_hz: 434e6 }),
    emitterOf(5, { ignored: true, frequency_hz: 868.3e6, modulation: "unknown", coding: null }),
  ];
  const ids = (filter, range = null) =>
    listed(emitters, { kind: "all", order: "frequency", text: "", ...filter }, range).map(
      ({ id }) => id,
    );

  test("sorts, filters and searches", () => {
    assert.deepEqual(ids({}), [2, 3, 4, 1]);
    assert.deepEqual(ids({ order: "name" }), [2, 3, 1, 4]);
    assert.deepEqual(ids({ kind: "silent" }), [3]);
    assert.deepEqual(ids({ kind: "ignored" }), [5]);
    assert.deepEqual(ids({ kind: "screen" }, { startHz: 434.07e6, stopHz: 435e6 }), [4, 1]);
    for (const text of [" NORTH shed", "434.075", "434,075 MHz", "434.075M"])
      assert.deepEqual(ids({ text }), [1], text);
    assert.deepEqual(ids({ text: "868.3" }), [5]);
    assert.deepEqual(emitters.map(titleOf).slice(1), [
      "Nexus-TH 0",
      "shed 9",
      "Wideband #4",
      "Bursts #5",
    ]);
  });

  test("takes a place for the narrow emitter that is on the air", () => {
    const at = (hz) => emitterAt(emitters, hz, 1e3)?.id;
    assert.deepEqual([433.921e6, 434.07e6, 434.5e6, 436e6].map(at), [2, 1, 4, undefined]);
  });

  test("gives readings their units, and leaves other fields as they are", () => {
    const message = {
      model: "Acurite-5n1",
      id: 839,
      battery_ok: 0,
      temperature_1_C: -3.5,
      rain_rate_mm_h: 2,
      wind_dir_deg: 90,
      plugged_in: "yes",
      code: 7,
    };
    assert.deepEqual(Object.fromEntries(valuesOf(message)), {
      Battery: "low",
      "Temperature 1": "-3.5 °C",
      "Rain rate": "2 mm/h",
      "Wind dir": "90°",
      "Plugged in": "yes",
      Code: "7",
    });
  });

  test("places a rule on its emitter or its channels, and not on the whole band", () => {
    const placesOf = (rule) => placesOfRule(rule, { emitters });
    assert.deepEqual(placesOf({ emitter: 1 }), [{ startHz: 434.07e6, stopHz: 434.08e6 }]);
    assert.deepEqual(placesOf({ channels: [{ frequency_hz: 7e6, bandwidth_hz: 2e3 }] }), [
      { startHz: 6.999e6, stopHz: 7.001e6 },
    ]);
    assert.deepEqual(placesOf({ emitter: 99 }), []);
    assert.equal(placesOf({}), null);
  });

  test("turns hours of UTC into those of the clock", () => {
    const hours = Array.from({ length: 24 }, (_, hour) => hour);
    assert.deepEqual(hoursByClock(hours, 5.5 * 3600)[0], { value: 19, startS: 1800 });
    assert.deepEqual(hoursByClock(hours, -8 * 3600)[0], { value: 8, startS: 0 });
  });

  test("gives a label the first place that is free", () => {
    const box = (x, y) => ({ x, y, width: 50, height: 18 });
    const taken = [box(0, 0)];
    assert.deepEqual(claim(taken, [box(49, 0), box(49, 18)]), box(49, 18));
    assert.equal(claim(taken, [box(30, 0), box(60, 30)]), undefined);
  });
});

describe("emitters on the page", () => {
  const shared = suite(async () => {
    const file = `${temporaryFolder()}/bursts.cf32`;
    const quiet = samplesOf([]);
    const samples = [samplesOf([SHORT, LONG]), quiet.subarray(0, quiet.length / 2)];
    fs.writeFileSync(file, Buffer.concat(samples));
    const daemon = await startDaemon([...flagsFor(file), "--no-decoders"]);
    await eventually(async () => assert.equal((await inventory(daemon)).length, 2));
    return daemon;
  });
  const inventory = async (daemon = shared.daemon) =>
    (await daemon.get("receivers/main/emitters")).emitters.sort(
      (a, b) => a.frequency_hz - b.frequency_hz,
    );
  const own = (t, options) => shared.watch(t, `token=${shared.daemon.token}`, options);
  const labelsOf = (viewer) =>
    viewer.inspect(({ plot }) => {
      const { prototype } = plot.drawNow().canvas.constructor;
      const [texts, { text }] = [[], prototype];
      prototype.text = (one) => texts.push(one);
      plot.drawNow();
      prototype.text = text;
      return texts;
    });

  test("a click says what a signal is, and a name labels it", async (t) => {
    const viewer = await own(t);
    const { page } = viewer;

    await eventually(async () => {
      const { x, y } = await viewer.pointAt(SHORT.hz);
      await page.mouse.click(x, y);
      assert.match(await viewer.text("#notice"), /^Carrier #\d+: 99\.800 MHz/);
    });
    assert.ok(!(await labelsOf(viewer)).some((text) => text.includes("Carrier")));
    await page.click("#notice button");
    await viewer.shows("#emitter-facts", /Length\s+(49|5\d)(\.\d)? ms/);

    await viewer.type("#emitter-name", MARKUP);
    await viewer.type("#emitter-silent_after_s", "2 h");
    await viewer.shows("#emitter-title", /<i>Gate/);
    await eventually(async () => {
      const [{ name, silent_after_s: afterS }] = await inventory();
      assert.deepEqual([name, afterS], [MARKUP, 7200]);
    });
    await page.click("#close-panel");
    // One on the trace, and one on the waterfall.
    await eventually(async () =>
      assert.equal((await labelsOf(viewer)).filter((text) => text === MARKUP).length, 2),
    );

    await page.click("#emitters-tab");
    await page.click("#emitter-events button");
    await viewer.shows("#inspector-emitter", /From <i>Gate/);
  });

  test("merging can be undone, and an ignored one leaves the list", async (t) => {
    const viewer = await own(t);
    const { page } = viewer;
    const [first, second] = (await inventory()).map(({ id }) => id);
    const rows = (count) =>
      eventually(async () => assert.equal(await page.locator("#emitter-rows li").count(), count));
    await page.click("#emitters-tab");
    await page.click(`#emitter-rows [data-id="${first}"]`);
    await page.click("#emitter-regroup summary");
    await page.selectOption("#emitter-other", String(second));
    await page.click("#emitter-merge");
    await viewer.shows("#emitter-parts", /99\.800.*Split off/s);
    await rows(1);
    await page.click("#notice button");
    await rows(2);
    assert.deepEqual(
      (await inventory()).map(({ id }) => id),
      [first, second],
    );
    await page.click("#emitter-ignored");
    await rows(1);
    await page.click("#emitter-ignored");
    await rows(2);
  });

  test("a guest on a phone learns what to do, and a long list is paged", async (t) => {
    const viewer = await shared.watch(t, "", { device: PHONE });
    const { page } = viewer;
    const emitters = Array.from({ length: 10000 }, (_, index) =>
      emitterOf(index + 1, { name: `Tyre ${index}`, frequency_hz: CENTRE - 5e5 + 100 * index }),
    );
    await page.route("**/emitters", (route) => route.fulfill({ json: { emitters } }));
    await page.tap("#more");
    await page.tap("#emitters-tab");
    await viewer.shows("#emitters-locked", /need the token.*public_emitters/s);
    await page.tap("#emitters-unlock");
    await viewer.type("#token", shared.daemon.token);
    await viewer.shows("#emitters-more", /of 10000/);
    assert.equal(await page.locator("#emitter-rows li").count(), 50);
    await page.fill("#emitters-search", "tyre 9876");
    await viewer.shows("#emitter-rows", /^Tyre 9876/);
    await viewer.assertFits();

    await page.evaluate(() => document.getElementById("change-access").click());
    await page.waitForSelector("#emitters-locked");
    assert.doesNotMatch(await page.textContent("#emitters-panel"), /Tyre/);
    assert.ok(!(await labelsOf(viewer)).some((text) => text.includes("Tyre")));
  });
});
