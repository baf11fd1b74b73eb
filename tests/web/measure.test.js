import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { PNG } from "pngjs";
import { Pixels, numberIn } from "./support/browser.js";
import { assertNear, eventually, startDaemon } from "./support/daemon.js";
import {
  CENTRE,
  NOISE_DBFS,
  RATE,
  STRONG,
  WEAK,
  flagsFor,
  recordingOf,
} from "./support/signals.js";
import { assertPeak, suite } from "./support/suite.js";

const CALIBRATION_DB = -30;

describe("measuring a generated recording", () => {
  const shared = suite(() =>
    startDaemon([...flagsFor(recordingOf()), "--calibration", CALIBRATION_DB]),
  );

  test("markers find peaks and give their difference, as the peak table does", async (t) => {
    const viewer = await shared.watch(t, "unit=dbm");
    const { page } = viewer;
    for (const key of "3pm") await page.keyboard.press(key);
    await viewer.shows("#marker-rows tr:nth-child(1)", /100\.250.* MHz\s+−50\.0 dBm/);
    await viewer.shows(
      "#marker-rows tr:nth-child(2)",
      /99\.700.* MHz\s+−5(50|49).* kHz\s+−65\.0 dBm\s+−15\.0 dB/,
    );
    const { peaks } = await shared.daemon.get("receivers/main/measure?seconds=0.5");
    for (const [index, tone] of [STRONG, WEAK].entries()) {
      assertNear(peaks[index].level_dbm, tone.dbfs + CALIBRATION_DB, 0.1);
      const row = `#peak-rows tr:nth-child(${index + 1})`;
      await viewer.reads(`${row} td:nth-child(1)`, peaks[index].frequency_hz, 50);
      await viewer.reads(`${row} td:nth-child(2)`, peaks[index].level_dbm, 0.1);
    }

    await page.keyboard.press(".");
    assertNear((await viewer.markers())[1].hz, CENTRE - 100e3, 1000);
    await viewer.drag(await viewer.pointAt(STRONG.hz), await viewer.pointAt(CENTRE + 400e3));
    assertNear((await viewer.markers())[0].hz, CENTRE + 400e3, 2000);
    await page.keyboard.press("Delete");
    assert.equal((await viewer.markers()).length, 1);
  });

  test("a dragged band gives the power of a tone, and of noise for its bandwidth", async (t) => {
    const viewer = await shared.watch(t);
    await viewer.page.keyboard.press("3");
    await viewer.rows(1);
    async function choose(startHz, stopHz) {
      await viewer.drag(await viewer.pointAt(stopHz), await viewer.pointAt(startHz), "Shift");
      await viewer.reads("#channel-width", stopHz - startHz, 3000);
    }
    await choose(STRONG.hz - 20e3, STRONG.hz + 20e3);
    await viewer.reads("#channel-power", STRONG.dbfs, 0.03);
    await viewer.reads("#channel-occupied", 750, 100);
    await choose(CENTRE, CENTRE + 200e3);
    await viewer.reads("#channel-power", NOISE_DBFS + 10 * Math.log10(200e3 / RATE), 0.15);
    await viewer.reads("#channel-density", NOISE_DBFS - 10 * Math.log10(RATE), 0.1);
    await viewer.reads("#channel-occupied", 198e3, 3000);
  });

  test("an integration shows its progress, outlives a reload and gets a fine scale", async (t) => {
    const viewer = await shared.watch(t, `view=${CENTRE + 60e3},300k`);
    const { page } = viewer;
    await page.keyboard.press("3");
    await viewer.type("#integration-time", "2 hours");
    await viewer.shows("#integration-time-error", /at most 1 min.*token/);
    await viewer.type("#integration-time", "1min");
    await viewer.shows("#integration-state", /^\d+ s of 1 min$/);
    await viewer.shows("#integrating", /^Integrating \d+ %$/);
    await viewer.type("#integration-time", "1,5 s");
    await viewer.shows("#notice", /Stop it first/);
    await viewer.press("Stop");
    await viewer.shows("#integration-state", /^Interrupted/);
    await viewer.press("Start");
    await viewer.shows("#integration-state", /of 1\.5 s|Done/);
    const key = await viewer.inspect(({ app }) => app.store.state.integrationKey);
    await eventually(() => assert.ok(page.url().includes(key)));
    await page.reload();
    await viewer.rows(1);
    await page.keyboard.press("3");
    await viewer.shows("#integration-state", /^Done: 1\.[5-7]\d? s$/);
    await page.getByLabel("Solo").check();
    await eventually(async () => {
      const { bottom, top } = (await viewer.picture()).levels;
      const floor = NOISE_DBFS + 10 * Math.log10(375 / RATE);
      assert.ok(bottom < floor && floor < top && top - bottom < 4, `${bottom} to ${top}`);
    });
    await page.getByRole("button", { name: "Discard" }).click();
    await eventually(() => assert.doesNotMatch(page.url(), /integration/));
  });

  test("a reference leaves only what changes, and is kept across a reload", async (t) => {
    const viewer = await shared.watch(t, "traces=average&average=1");
    t.after(() => shared.daemon.patch({ swap_iq: false, window: "hann" }));
    await viewer.page.keyboard.press("r");
    await eventually(async () =>
      assert.ok(await viewer.inspect(({ app }) => app.store.state.reference.exact)),
    );
    await eventually(() => assert.match(viewer.page.url(), /subtract=1/));
    await assertPeak(viewer, { hz: CENTRE, dbfs: 0 }, RATE, 2);
    await viewer.page.reload();
    await viewer.rows(1);
    await viewer.page.keyboard.press("3");
    await shared.daemon.patch({ swap_iq: true });
    const mirrored = {
      hz: 2 * CENTRE - STRONG.hz,
      dbfs: STRONG.dbfs - NOISE_DBFS - 10 * Math.log10(375 / RATE),
    };
    await assertPeak(viewer, mirrored, 1000, 1.5);
    await viewer.shows("#marker-rows", /\d dB$/);
    assert.equal(await viewer.page.isVisible("#reference-warning"), false);

    await shared.daemon.patch({ window: "flattop" });
    await viewer.shows("#reference-warning", /stored at an RBW of 375 Hz/);
  });

  test("a carrier that has gone shows as a dip, also against a shifted reference", async (t) => {
    const viewer = await shared.watch(t, "traces=average&average=1");
    t.after(() => shared.daemon.patch({ swap_iq: false, frequency_hz: CENTRE }));
    await viewer.page.keyboard.press("r");
    await viewer.page.click('[data-panel="measure"]');
    await viewer.page.check("#shift-reference");
    await eventually(() => assert.match(viewer.page.url(), /shift=1/));
    await shared.daemon.patch({ swap_iq: true, frequency_hz: CENTRE + 3 * RATE });
    const depthDb = STRONG.dbfs - NOISE_DBFS - 10 * Math.log10(375 / RATE);
    await eventually(async () => {
      const { hz, lowest, bottom } = await viewer.inspect(({ plot }) => {
        const [{ levels, startHz, binHz }] = plot.drawing.scene.traces;
        const bin = levels.indexOf(Math.min(...levels.filter(Number.isFinite)));
        return { hz: startHz + bin * binHz, lowest: levels[bin], ...plot.drawing.scene.levels };
      });
      assertNear(hz, STRONG.hz + 3 * RATE, 1000);
      assertNear(lowest, -depthDb, 6);
      assert.ok(bottom < lowest);
      assert.equal(await viewer.page.textContent("#reference-warning"), "");
    });
    await viewer.keepScreenshot("dip");
  });

  test("the CSV holds the traces, and the PNG the plot under a caption", async (t) => {
    const viewer = await shared.watch(t, "traces=live,max&levels=-80,0");
    await viewer.page.keyboard.press("5");
    const csv = await viewer.download(() => viewer.press("Save CSV"));
    assert.match(csv.name, /^spectrumd_main_100000000Hz_\d{8}T\d{6}Z\.csv$/);
    const [header, ...rows] = String(csv.content)
      .trimEnd()
      .split("\n")
      .map((line) => line.split(","));
    assert.deepEqual(header, [
      "frequency_hz",
      "max_dbfs",
      "live_dbfs",
      "rbw_hz",
      "time",
      "gain_db",
      "calibration_db",
    ]);
    const { bins, binHz, layout } = await viewer.picture();
    assert.equal(rows.length, bins);
    const [hz, , live, rbwHz, time] = rows.sort((a, b) => b[2] - a[2])[0];
    assertNear(Number(hz), STRONG.hz, binHz / 2);
    assert.deepEqual([Number(live), Number(rbwHz)], [STRONG.dbfs, 375]);
    assertNear(Date.parse(time), Date.now(), 600e3);

    const png = PNG.sync.read((await viewer.download(() => viewer.press("Save PNG"))).content);
    const captionHeight = png.height - layout.height;
    assert.ok(png.width === layout.width && captionHeight >= 30);
    const pixels = new Pixels(png);
    assert.ok(
      pixels.brightness(Math.floor(pixels.brightestColumn(15, 0, 20)), 15) > 40,
      "no caption",
    );
    const column = pixels.brightestColumn(captionHeight + layout.waterfall.y + 1, layout.gutter);
    assertNear(column, (await viewer.pointAt(STRONG.hz)).x, 1.5);
  });

  test("the keyboard reaches every control, each has a name, and the focus shows", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    await viewer.pause();
    await page.keyboard.press("?");
    await viewer.shows("#help-dialog", /Marker to peak/);
    await page.keyboard.press("Escape");
    await page.keyboard.press("+");
    await viewer.shows("#span", /^512 kHz$/);
    const session = await page.context().newCDPSession(page);
    for (const key of "l1234675") {
      await page.keyboard.press(key);
      const { nodes } = await session.send("Accessibility.getFullAXTree");
      const controls = nodes.filter(({ role }) =>
        /^(button|textbox|combobox|switch|checkbox|slider)$/.test(role?.value),
      );
      assert.ok(controls.length > 18);
      assert.deepEqual(
        controls.filter(({ name }) => !name.value),
        [],
      );
    }
    await page.focus("#tune-down");
    const reached = [];
    while (reached.at(-1) !== "copy-link") {
      await page.keyboard.press("Tab");
      const [id, outline] = await page.evaluate(() => [
        document.activeElement.id,
        getComputedStyle(document.activeElement).outline,
      ]);
      assert.match(outline, /solid/, id);
      assert.ok(reached.push(id) < 45);
    }
    assert.ok(
      ["frequency_hz", "pause", "help", "audio-squelch", "save-png"].every((id) =>
        reached.includes(id),
      ),
    );
    const link = new URL(await page.inputValue("#link"));
    assert.match(link.hash, /^#view=100000000,512000&until=[-\d:.TZ]+&listen=\d+,wfm$/);
    assert.equal(numberIn(await page.inputValue("#frequency_hz")), 100);
  });
});
