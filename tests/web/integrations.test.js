// Readings between bins and in the past, and what the server keeps for its owner.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Viewer } from "./support/browser.js";
import { assertNear, emulatedDongle, eventually, startDaemon } from "./support/daemon.js";
import { CENTRE, NOISE_DBFS, RATE, flagsFor, recordingOf } from "./support/signals.js";
import { assertPeak, suite } from "./support/suite.js";

/** Midway between two bins, of the usual FFT and of one 16 times as fine. */
const CARRIER = { hz: CENTRE + 250133, dbfs: -30 };
const BURST = { hz: CENTRE - 200060, dbfs: -25, fromS: 0.3, toS: 0.5 };
const [BIN_HZ, FINE_BIN_HZ] = [RATE / 4096, RATE / 65536];

function assertMarker(viewer, { hz, dbfs }, toleranceHz, toleranceDb) {
  return eventually(async () => {
    const [marker] = await viewer.markers();
    assertNear(marker.hz, hz, toleranceHz);
    assertNear(marker.level, dbfs, toleranceDb);
  });
}

/** The lowest and highest level of the first trace, within a range. */
function extremes(viewer, startHz, stopHz) {
  return viewer.inspect(
    ({ plot }, range) => {
      const [trace] = plot.drawNow().scene.traces;
      const [first, end] = range.map((hz) => Math.round((hz - trace.startHz) / trace.binHz));
      const levels = trace.levels.slice(Math.max(first, 0), end);
      return [Math.min(...levels), Math.max(...levels)];
    },
    [startHz, stopHz],
  );
}

describe("a carrier between bins, beside a burst", () => {
  const shared = suite(() =>
    startDaemon([...flagsFor(recordingOf([CARRIER, BURST])), "--no-events"]),
  );
  const around = `view=${CARRIER.hz},400k`;

  test("a marker reads the carrier's own level: live, zoomed, paused and in the history", async (t) => {
    const viewer = await shared.watch(t);
    const { x, y } = await viewer.pointAt(CARRIER.hz);
    await viewer.page.mouse.click(x, y);
    await assertMarker(viewer, CARRIER, BIN_HZ / 20, 0.1);
    await viewer.pause();
    await assertMarker(viewer, CARRIER, BIN_HZ / 20, 0.1);
    await eventually(() => assert.match(viewer.page.url(), /markers=1002501[234]\d/));
    await viewer.page.keyboard.press("Space");
    await viewer.inspect(
      ({ app }, hz) => app.store.set({ zoom: { startHz: hz - 5e3, stopHz: hz + 5e3 } }),
      CARRIER.hz,
    );
    await assertMarker(viewer, CARRIER, FINE_BIN_HZ / 20, 0.1);

    // The history keeps levels in steps of 0.5 dB. A band that is half outside says so.
    const { from, to } = await eventually(async () => {
      const { history } = (await shared.daemon.get("status")).receivers.main;
      assert.ok(history.to - history.from >= 3);
      return history;
    });
    const until = new Date((Math.ceil(from + to) / 2) * 1000).toISOString();
    const past = `until=${until}&line=1&traces=live&markers=${CARRIER.hz}`;
    for (const [view, channel] of [
      ["", `${CARRIER.hz},20k`],
      [`&view=${CARRIER.hz},500`, "100.512M,100k"],
    ]) {
      await shared.view(t, `${shared.daemon.url}#${past}${view}&channel=${channel}`);
      await assertMarker(viewer, CARRIER, BIN_HZ / 20, 0.3);
      await viewer.page.keyboard.press("3");
      const power = view ? NOISE_DBFS + 10 * Math.log10(50e3 / RATE) : CARRIER.dbfs;
      await viewer.reads("#channel-power", power, 0.3);
      assert.equal(await viewer.page.isVisible("#channel-note"), view !== "");
    }
  });

  test("a click on a past burst reads that burst, and a band can be chosen in a pause", async (t) => {
    const viewer = await shared.watch(t, "line=0.01");
    await viewer.rows(8);
    await viewer.pause();
    const time = await viewer.inspect(({ app: { signal } }, hz) => {
      const level = ({ data }) => data.mean[Math.round((hz - data.startHz) / data.binHz)];
      const row = signal.rows.list.findLast(
        (one) => one.time < signal.frame.time - 0.3 && level(one) > -40,
      );
      return row.time + row.durationS / 2;
    }, BURST.hz);
    await viewer.page.keyboard.press("3");
    await viewer.drag(await viewer.pointAt(CENTRE), await viewer.pointAt(CENTRE + 200e3), "Shift");
    await viewer.reads("#channel-power", NOISE_DBFS + 10 * Math.log10(200e3 / RATE), 0.3);
    const { x, y } = await viewer.spotAt(BURST.hz, time);
    await viewer.page.mouse.click(x, y);
    await assertMarker(viewer, BURST, 2 * BIN_HZ, 0.7);
  });

  test("a link shows a fine integration whole, and its marker reads unmerged bins", async (t) => {
    const { key } = await shared.daemon.post(
      "receivers/main/integrations?seconds=1&resolution_hz=16&name=<b>fine",
    );
    const viewer = await shared.watch(t, `integration=${key}&traces=integration&${around}`);
    await assertPeak(viewer, CARRIER, FINE_BIN_HZ / 20, 0.1);
    await viewer.inspect(({ app }) => app.store.set({ zoom: null }));
    await eventually(async () =>
      assertNear((await extremes(viewer, BURST.hz - 1e3, BURST.hz + 1e3))[1], -40, 8),
    );
    await assertMarker(viewer, CARRIER, FINE_BIN_HZ / 20, 0.1);
    await viewer.page.keyboard.press("3");
    assert.equal(await viewer.page.inputValue("#integration-name"), "<b>fine");
    assert.ok(await viewer.page.isDisabled("#integration-discard"));
  });

  test("a reference has every bin, outlasts a reload, and the R key can be undone", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}&average=1&traces=live`);
    const { page } = viewer;
    await page.keyboard.press("r");
    const [key] = await eventually(() => page.url().match(/(?<=reference=)\w+/) ?? assert.fail());
    await page.reload();
    await viewer.rows(1);
    for (const spanHz of [RATE, 20e3]) {
      await viewer.inspect(
        ({ app }, [hz, span]) =>
          app.store.set({ zoom: { startHz: hz - span / 2, stopHz: hz + span / 2 } }),
        [CARRIER.hz, spanHz],
      );
      await viewer.rows(2);
      await eventually(async () => {
        const [low, high] = await extremes(viewer, CARRIER.hz - 8e3, CARRIER.hz + 8e3);
        assert.ok(low > -2 && low < 0 && high < 2, `${low} to ${high}`);
      });
    }
    await page.keyboard.press("r");
    await eventually(() => assert.ok(!page.url().includes(key)));
    await viewer.press("Undo");
    await eventually(() => assert.ok(page.url().includes(key)));
  });

  test("a series is named, drawn against the reference, exported, deleted and brought back", async (t) => {
    const { key } = await shared.daemon.post("receivers/main/integrations?seconds=1&name=sky");
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    await page.keyboard.press("3");
    await page.getByRole("button", { name: /^sky/ }).click();
    await viewer.shows("#integration-state", /^Done/);
    await viewer.press("Use as reference");
    await page.fill("#integration-repeat", "a while");
    await viewer.type("#integration-time", "0.2 s");
    await viewer.shows("#integration-repeat-error", /./);
    await viewer.type("#integration-repeat", "1.2 s");
    await viewer.shows("#integration-facts", /^Part 6 of 6/);
    await viewer.shows("#integration-state", /^Done/);
    await viewer.type("#integration-name", "drift");
    await viewer.drawsLabel(/^drift: −.* dB$/);

    const csv = await viewer.download(() => viewer.press("Export CSV"));
    const [header, ...rows] = String(csv.content)
      .trimEnd()
      .split("\n")
      .map((line) => line.split(","));
    assert.equal(rows.length, 6);
    const column = header.indexOf(String(CENTRE + 250000));
    for (const row of rows) assertNear(Number(row[column]), 0, 0.1);

    await viewer.press("Delete");
    await viewer.shows("#kept-rows", /^(?![^]*drift)/);
    await viewer.press("Undo");
    await viewer.shows("#kept-rows", /drift/);
    const link = await eventually(
      () => page.url().match(`.*traces=integration.*&integration=.*reference=${key}.*`)[0],
    );
    const other = await Viewer.open(shared.browser, link);
    t.after(() => other.close());
    await other.drawsLabel(/^drift: −.* dB$/);
  });

  test("a reference keeps its own gain, and a marked carrier sets ppm", async (t) => {
    const tone = { hz: 434.22e6, dbfs: -30 };
    const { env } = emulatedDongle(`ppm=37 tone=${tone.hz}:${tone.dbfs}`);
    const flags = ["--frequency", "433.92M", "--gain", 29.7, "--fps", 5, "--no-events"];
    const daemon = await shared.serve(t, flags, { env });
    const viewer = await shared.view(t, `${daemon.url}#token=${daemon.token}`, {});
    const { page } = viewer;
    await viewer.rows(1);
    await page.keyboard.press("3");
    await page.keyboard.press("p");
    await page.getByText("Calibrate on this signal").click();
    await viewer.type("#calibrate-true_frequency_hz", "433.22");
    await viewer.shows("#calibrate-true_frequency_hz-error", /no crystal is so far off/);
    await viewer.type("#calibrate-true_frequency_hz", "434,22 MHz");
    await viewer.shows("#notice", /now 37 ppm; it was 0/);
    assert.equal((await daemon.settings()).ppm, 37);

    await viewer.type("#integration-time", "0.4 s");
    await viewer.shows("#integration-state", /^Done/);
    await daemon.patch({ gain_db: 20.7 });
    await viewer.press("Use as reference");
    await viewer.shows("#reference-note", /gain 29\.7 dB/);
    await viewer.press("Hide");
    await viewer.shows("#reference-warning", /another gain, 29\.7 dB/);
    await assertMarker(viewer, { hz: tone.hz, dbfs: 0 }, 1000, 0.7);
  });
});
