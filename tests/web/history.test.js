import assert from "node:assert/strict";

import { describe, test } from "node:test";
import { PHONE } from "./support/browser.js";
import { assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { BURST, DAILY, DAY, HOUR, LOG_STEP_S, START, importMonth } from "./support/month.js";
import { CENTRE, RATE, STRONG, flagsFor, recordingOf } from "./support/signals.js";
import { assertBrightestAt, assertPeak, suite } from "./support/suite.js";

describe("the history", () => {
  const shared = suite(() => {
    const folder = temporaryFolder();
    importMonth(folder);
    return startDaemon(flagsFor(recordingOf([STRONG])), { folder });
  });
  const periodOf = async (viewer) => (await viewer.picture()).period;

  async function openMonth(t, options) {
    const viewer = await shared.view(t, `${shared.daemon.url}#receiver=month`, options);
    await eventually(async () => {
      const { from, to, lineS } = await periodOf(viewer);
      assertNear(from, START, 2 * lineS);
      assertNear(to, START + 30 * DAY, 2 * lineS);
    });
    return viewer;
  }

  test("the owner saves a report on the band in view, and a guest is told why not", async (t) => {
    const address = `${shared.daemon.url}#receiver=month&view=434M,500k`;
    const viewer = await shared.view(t, address);
    await viewer.shows("#state", /^Archive$/);
    await viewer.page.keyboard.press("5");
    await viewer.shows("#report-reason", /needs the token/);
    await viewer.page.goto(`${address}&token=${shared.daemon.token}`);
    await viewer.page.fill("#report-title", "Mornings <at> home");
    const { name, content } = await viewer.download(() => viewer.page.click("#report-save"));
    assert.match(name, /^spectrumd_month_434000000Hz_.*_report\.html$/);
    assert.match(String(content), /Mornings &lt;at&gt; home.*26 episodes.*360 minutes a day/s);
  });

  test("an imported month opens whole, with its one burst and its gap, and zooms", async (t) => {
    const viewer = await openMonth(t);
    const { page } = viewer;
    await viewer.shows("#state", /^Archive$/);
    for (const id of ["#listen", "#integration-start"]) assert.ok(await page.isDisabled(id));
    await viewer.drawsLabel(/^Gap of (4 days|3 days 2\d h)$/);
    const { x, y, line } = await viewer.spotAt(BURST.hz, BURST.time);
    await eventually(async () => {
      const pixels = await viewer.pixels("waterfall");
      const near = [-1, 0, 1].map((step) =>
        pixels.brightness(Math.floor(x) - pixels.x, line + step),
      );
      assert.ok(Math.max(...near) > 200, "the burst does not show");
    });
    await page.keyboard.press("h");
    await assertPeak(viewer, { hz: BURST.hz, dbfs: BURST.db }, 5e3, 0.3);

    await page.mouse.move(30, y);
    const before = await periodOf(viewer);
    await page.mouse.wheel(0, -240);
    await eventually(async () => assertNear((await periodOf(viewer)).lineS, before.lineS / 4, 1));
    assertNear((await viewer.spotAt(BURST.hz, BURST.time)).y, y, 5);

    const corner = (hz, hours) => viewer.spotAt(BURST.hz + hz, BURST.time + hours * HOUR);
    await viewer.drag(await corner(-1e5, 12), await corner(1e5, -12), "Alt");
    await viewer.reads("#span", 2e5, 5e3);
    await eventually(async () => {
      const spot = await viewer.spotAt(BURST.hz, BURST.time + LOG_STEP_S / 2);
      await page.mouse.move(spot.x, spot.y);
      assert.equal(await viewer.text("#cursor-level"), "−20.0 dB");
      assert.match(await viewer.text("#cursor-time"), /^12 Mar 14:0\d:\d\d$/);
    });
    await viewer.press("Show all");
    await eventually(async () => assert.deepEqual(await periodOf(viewer), before));
  });

  test("a typed date is shown, with a band's power over time, a CSV and a link", async (t) => {
    const viewer = await openMonth(t);
    const { page } = viewer;
    await page.keyboard.press("g");
    await viewer.shows("#recording", /An archive of/);
    await viewer.type("#jump-time", "03/04/2026");
    await viewer.shows("#jump-time-error", /could be 3 April or 4 March/);
    await viewer.type("#jump-time", "1 Feb");
    await viewer.shows("#jump-time-error", /nothing from 2026-02-01.* runs from 2026-03-01/);
    await viewer.type("#jump-time", "March 5th");
    const showsTheDay = async () => {
      const { from, to, lineS } = await periodOf(viewer);
      assertNear(from, START + 4 * DAY, 2 * lineS);
      assertNear(to, START + 5 * DAY, 2 * lineS);
    };
    await eventually(showsTheDay);

    await viewer.press("Select band");
    await viewer.drag(await viewer.pointAt(DAILY.hz - 5e4), await viewer.pointAt(DAILY.hz + 5e4));
    await viewer.drawsLabel(/^Occupied ≈ 2[4-6] %$/);
    const { x, y } = await viewer.spotAt(435e6, START + 4 * DAY + 3 * HOUR);
    await page.mouse.move(x + 50, y);
    await viewer.reads("#cursor-frequency", DAILY.db, 0.4);
    const trend = await viewer.download(() => viewer.press("Save as CSV"));
    assert.match(String(trend.content), /power/);

    await viewer.press("Export");
    const { content } = await viewer.download(() => viewer.press("Save waterfall CSV"));
    const rows = String(content).split("\n");
    assert.ok(rows.filter((row) => row.startsWith("2026-03-05, ")).length > 100);
    await viewer.press("Copy permalink");
    const link = await page.inputValue("#link");
    await page.goto("about:blank");
    await page.goto(link);
    await eventually(showsTheDay);
  });

  test("on a phone, fingers zoom and drag the time and leave the frequencies alone", async (t) => {
    const viewer = await openMonth(t, { device: PHONE });
    const before = await viewer.picture();
    const apart = (half) => [400 - half, 400 + half].map((y) => [200, y]);
    await viewer.touch(apart(30), apart(60), apart(120));
    await eventually(async () =>
      assertNear((await periodOf(viewer)).lineS, before.period.lineS / 4, 1),
    );
    const { to, lineS } = await periodOf(viewer);
    await viewer.touch([[200, 500]], [[202, 450]], [[210, 400]]);
    await eventually(async () =>
      assertNear((await periodOf(viewer)).to, to - 100 * lineS, 1.5 * lineS),
    );
    assert.equal((await viewer.picture()).spanHz, before.spanHz);
    await viewer.assertFits();
  });

  test("a live waterfall opens filled, drags back across a retune, and returns", async (t) => {
    const { daemon } = shared;
    const recorded = async () => (await daemon.get("status")).receivers.main.history;
    async function recordFor(seconds) {
      const from = await eventually(async () => (await recorded()).to ?? assert.fail("no rows"));
      await eventually(async () => assert.ok((await recorded()).to >= from + seconds));
      return from;
    }
    // A drag stops while a tenth of the waterfall is still filled.
    await eventually(async () => {
      const { from, to } = await recorded();
      assert.ok(to - from > 6);
    });
    const early = await recordFor(2);
    await daemon.patch({ frequency_hz: 2 * CENTRE });
    const late = await recordFor(3);

    const viewer = await shared.watch(t, "levels=-80,0&line=0.25");
    const { page } = viewer;
    await viewer.pause();
    await assertBrightestAt(viewer, STRONG.hz + CENTRE, { time: late + 1.5, toleranceHz: 1500 });
    await viewer.drawsLabel(/^Tuned to 100 MHz, 1\.02 MHz wide$/);

    const { period } = await viewer.picture();
    const lines = Math.round((period.to - early - 0.5) / period.lineS);
    await viewer.drag({ x: 200, y: 425 }, { x: 203, y: 425 - lines });
    await viewer.shows("#state", /^History$/);
    await eventually(async () =>
      assertNear((await viewer.picture()).startHz, CENTRE - RATE / 2, 500),
    );
    await assertPeak(viewer, STRONG, 1000, 0.5);

    await page.keyboard.press("6");
    await viewer.shows("#recording", /^Recording, with or without viewers: .* of 2 GB used/);
    await viewer.shows("#tiers", /1 s resolution since\s+20\d\d-/);
    await page.keyboard.press("Home");
    await viewer.shows("#state", /^Live$/);
    assert.equal((await viewer.rows(1)).startHz, 2 * CENTRE - RATE / 2);
  });
});
