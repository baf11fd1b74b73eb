// Jobs that cross features, with a reload, a retune or another receiver along the way.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, test } from "node:test";
import { PHONE } from "./support/browser.js";
import { BINARY, assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { CENTRE, STRONG, recordingOf } from "./support/signals.js";
import { assertPeak, suite } from "./support/suite.js";

/** Ten minutes of 100 bins of 10 kHz, with a carrier in the middle. */
function importLog(folder, mhz, hour) {
  const levels = Array.from({ length: 101 }, (_, bin) => (bin === 50 ? -20 : -70));
  const lines = Array.from({ length: 10 }, (_, minute) =>
    [
      `2026-03-01, ${hour}:1${minute}:00`,
      mhz * 1e6,
      (mhz + 1) * 1e6,
      "10000.00",
      100,
      ...levels,
    ].join(", "),
  );
  fs.writeFileSync(`${folder}/log.csv`, `${lines.join("\n")}\n`);
  const flags = ["--state-dir", `${folder}/state`, "--receiver", "logs"];
  execFileSync(BINARY, ["import", `${folder}/log.csv`, ...flags], {
    env: { ...process.env, TZ: "UTC" },
    stdio: "pipe",
  });
}

describe("whole jobs", () => {
  const main = {
    source: recordingOf([STRONG]),
    sample_rate_hz: "1024k",
    frequency_hz: CENTRE,
    fps: 5,
    rewind_max_mb: 20,
    rewind_s: 120,
  };
  const shared = suite(() => {
    const folder = temporaryFolder();
    for (const [mhz, hour] of [
      [144, 10],
      [433, 12],
      [868, 12],
    ])
      importLog(folder, mhz, hour);
    return startDaemon([], { folder, config: { receivers: { main } } });
  });
  const own = (t, fragment = "", options) =>
    shared.watch(t, `token=${shared.daemon.token}&receiver=main&${fragment}`, options);
  const config = () => shared.daemon.get("config");

  test("a wrong field stops its form and is named, and the keyboard alone gets there", async (t) => {
    const viewer = await own(t);
    const { keyboard } = viewer.page;
    const focused = () => viewer.page.evaluate(() => document.activeElement.id);
    async function fillIn(first, second) {
      await keyboard.type(first);
      await keyboard.press("Tab");
      await keyboard.type(`${second}\n`);
    }
    async function tabTo(id) {
      for (let presses = 0; (await focused()) !== id; presses++) {
        assert.ok(presses < 60, `${id} is out of reach`);
        await keyboard.press("Tab");
      }
    }
    await keyboard.press("7");
    await keyboard.press("Tab");
    assert.equal(await focused(), "rule-new");
    await keyboard.press("Enter");
    await tabTo("rule-min_duration_s");
    await fillIn("5 parsecs", "");
    await viewer.shows("#rule-min_duration_s-error", /“5 parsecs” is not a duration/);
    await eventually(async () => assert.equal(await focused(), "rule-min_duration_s"));
    await fillIn("500 msec", "20 ms");
    await viewer.shows(
      "#rule-max_duration_s-error",
      /^Max\. duration must not be below “Min\. duration”\.$/,
    );
    assert.deepEqual((await config()).rules, []);

    await viewer.page.reload();
    await keyboard.press("7");
    await eventually(async () => assert.ok(await viewer.page.isEnabled("#rule-save")));
    await viewer.type("#rule-max_duration_s", "2 s");
    await viewer.shows("#rules", /Rule 1/);
    const [rule] = (await config()).rules;
    assert.deepEqual([rule.min_duration_s, rule.max_duration_s], [0.5, 2]);
    await viewer.page.click("#rules button");
    await viewer.press("Delete");
    await viewer.shows("#notice", /Rule “Rule 1” deleted/);
    await keyboard.press("Control+z");
    await eventually(async () => assert.deepEqual((await config()).rules, [rule]));

    await keyboard.press("4");
    await tabTo("view-centre");
    await fillIn("100.4", "2400");
    await eventually(async () => {
      const { startHz, spanHz } = await viewer.picture();
      assert.deepEqual([startHz, spanHz], [100.4e6 - 1200, 2400]);
    });
    for (const key of ["Escape", "b", "/"]) await keyboard.press(key);
    await eventually(() => assert.match(viewer.page.url(), /channel=100400000,2400\b/));
  });

  test("at 360 pixels, fingers keep a bookmark and a note, and nothing covers the work", async (t) => {
    const device = { ...PHONE, viewport: { width: 360, height: 640 }, deviceScaleFactor: 1 };
    const viewer = await own(
      t,
      `view=${STRONG.hz},400k&markers=${STRONG.hz}&channel=${STRONG.hz},50k`,
      { device },
    );
    const { page } = viewer;
    const tap = (name) => page.getByRole("button", { name, exact: true }).tap();
    const boxOf = (selector) => page.locator(selector).boundingBox();
    await viewer.assertFits();
    const sizes = await page
      .locator("nav span:visible, footer > :visible")
      .evaluateAll((all) => all.map((one) => parseFloat(getComputedStyle(one).fontSize)));
    assert.ok(Math.min(...sizes) >= 12);
    await eventually(async () => {
      const [{ top, layout }, button] = [await viewer.picture(), await boxOf("#back-span")];
      const reading = (await viewer.labels()).find(({ text }) => text.startsWith("M1"));
      assert.ok(top + reading.bottom < button.y, "a button covers the reading");
      assert.ok(layout.waterfall.width < 280, "the chart covers the waterfall");
    });

    await tap("Go to");
    await tap("Add bookmark");
    await viewer.type("#bookmark-name", "Beacon");
    await tap("Edit Beacon");
    await viewer.type("#bookmark-name", "<b>Gate</b>");
    await tap("Edit <b>Gate</b>");
    await tap("Delete");
    await viewer.shows("#bookmarks-help", /None yet/);
    await tap("Undo");
    await viewer.shows("#bookmarks", /<b>Gate<\/b>/);
    assert.deepEqual((await config()).bookmarks, [
      { name: "<b>Gate</b>", frequency_hz: STRONG.hz, bandwidth_hz: 50e3 },
    ]);

    await tap("Events");
    await tap("New rule");
    const [hint, plot, heading, name] = await Promise.all(
      ["#tool-hint", "#plot", "#panel .heading", "#rule-name"].map(boxOf),
    );
    assert.ok(hint.y + hint.height <= plot.y + 1 && name.y >= heading.y + heading.height);
    await tap("Cancel");

    await tap("Pause");
    for (const button of ["More", "History", "Add note", "Save note"]) await tap(button);
    await viewer.shows("#note-text-error", /^Note must have 1 to 200 characters\.$/);
    await viewer.type("#note-text", "breaker off");
    await viewer.drawsLabel(/^breaker off$/);
    const [note] = (await shared.daemon.get("receivers/main/notes")).notes;
    assertNear(note.frequency_hz, STRONG.hz, 250);
    assertNear(note.time, await viewer.inspect(({ app }) => app.store.state.until), 1e-5);
  });

  test("a reload keeps a change that the address does not hold yet", async (t) => {
    const viewer = await own(t);
    await viewer.inspect(({ app }, hz) => {
      history.replaceState = () => {};
      app.store.set({ markers: [hz] });
    }, STRONG.hz);
    await viewer.page.reload();
    await eventually(() => assert.match(viewer.page.url(), new RegExp(`markers=${STRONG.hz}`)));
  });

  test("each log of a receiver can be reached, and a receiver's view comes back", async (t) => {
    const viewer = await own(t, `view=${STRONG.hz},100k`);
    const { page } = viewer;
    await page.selectOption("#receiver", "logs");
    await viewer.press("History");
    const names = new Set();
    for (const mhz of [144, 433, 868]) {
      await page.getByRole("button", { name: new RegExp(`^${mhz} MHz –`) }).click();
      await assertPeak(viewer, { hz: (mhz + 0.5) * 1e6, dbfs: -20 }, 1e4, 0.3);
      await viewer.press("Export");
      names.add((await viewer.download(() => viewer.press("Save waterfall CSV"))).name);
      await viewer.press("History");
    }
    assert.equal(names.size, 3);
    assert.match(
      [...names][0],
      /^spectrumd_logs_144\d{6}Hz_20260301T10\d{4}Z_\d+s_waterfall-peak_dB\.csv$/,
    );
    await viewer.type("#jump-time", "2026-03-01 11:00");
    await viewer.shows("#past-note", /Nothing was recorded at this time/);
    await viewer.press("Export");
    await viewer.press("Save waterfall CSV");
    await viewer.shows("#notice", /^Nothing was recorded/);

    await page.selectOption("#receiver", "main");
    await viewer.reads("#span", 100e3, 0);
    assert.equal(await page.isVisible("#notice"), false);
  });

  test("a link to a band that was left says so, and leads to it in the history", async (t) => {
    const { daemon } = shared;
    const recorded = async () => (await daemon.get("status")).receivers.main.history.to;
    const before = await eventually(async () => (await recorded()) ?? assert.fail("no rows"));
    await daemon.patch({ frequency_hz: 2 * CENTRE });
    t.after(() => daemon.patch({ frequency_hz: CENTRE }));
    await eventually(async () => assert.ok((await recorded()) > before + 3));
    const viewer = await shared.watch(t, `receiver=main&view=${STRONG.hz + 100},400`);
    await viewer.shows(
      "#off-band",
      /^100\.2501 MHz is not being received\. .* 200 MHz\.\s+Find in history\s+Stay/,
    );
    await viewer.press("Find in history");
    await viewer.shows("#past-note", /history’s bins are \d+ Hz wide/);
    await assertPeak(viewer, STRONG, 250, 0.5);
    assert.ok(
      await viewer.inspect(({ plot }) => plot.drawing.scene.traces[0].bins > 4),
      "no trace",
    );
    await viewer.page.locator("#off-band").waitFor({ state: "hidden" });
  });

  test("the rewind says what the ring holds, and a box that is half too old says so", async (t) => {
    const viewer = await own(t, "line=0.1");
    await viewer.press("Events");
    const { rewind } = (await shared.daemon.get("status")).receivers.main;
    assert.ok(rewind.capacity_s < 5);
    await viewer.reads("#iq-duration", rewind.capacity_s, 0.01);
    // A busy machine may lose the samples of the selected time, and then it is selected anew.
    await eventually(async () => {
      const { layout, top } = await viewer.rows(1);
      const y = top + layout.waterfall.y + 2;
      await viewer.drag({ x: 200, y }, { x: 300, y: y + 100 }, "Control");
      await viewer.shows("#notice", /^(?!Fetching)/);
      assert.match(await viewer.text("#notice"), /^Saved in part: \S+ \(.*\)\. \w/);
    });
  });

  test("the history's warning goes with its cause, and slow or held sound is explained", async (t) => {
    const viewer = await own(t, "line=10");
    const { page } = viewer;
    await page.route(/\/history\?/, (route) => route.abort());
    await page.keyboard.press("+");
    await viewer.shows("#history-error", /cannot be read just now/);
    await page.unrouteAll();
    await page.locator("#history-error").waitFor({ state: "hidden" });

    await page.evaluate(() => {
      navigator.audioSession = {};
      const { resume } = AudioContext.prototype;
      AudioContext.prototype.resume = function () {
        window.context = this;
        return window.inCall ? Promise.reject(new Error("in a call")) : resume.call(this);
      };
    });
    const asked = new Promise((resolve) => page.route(/\/ticket$/, resolve));
    await viewer.press("Listen");
    await viewer.shows("#audio-reason", /preparing the sound/);
    await (await asked).continue();
    await page.unrouteAll();
    await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
    assert.equal(await page.evaluate(() => navigator.audioSession.type), "playback");
    await page.evaluate(() => Object.assign(window, { inCall: true }).context.suspend());
    await viewer.shows("#audio-reason", /paused the sound/);
    await page.evaluate(() => (window.inCall = false));
    await page.keyboard.press("Shift");
    await page.locator("#audio-reason").waitFor({ state: "hidden" });
    assert.equal(await page.evaluate(() => window.context.state), "running");
  });

  test("a changed token makes a guest who can listen, and a forgotten one leaves nothing", async (t) => {
    const folder = temporaryFolder();
    const daemon = await shared.serve(t, [], { folder, config: { receivers: { main } } });
    const viewer = await shared.view(t, `${daemon.url}#token=${daemon.token}`);
    const { page } = viewer;
    await viewer.rows(1);
    await daemon.changeToken("0123456789abcdef0123456789abcdef");
    await viewer.press("Listen");
    await viewer.shows("#notice", /no longer works/);
    await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
    assert.ok(await page.isDisabled("#frequency_hz"));
    await page.click("#guest");
    await viewer.type("#token", daemon.token);
    await eventually(async () => assert.ok(await page.isEnabled("#frequency_hz")));
    assert.ok(await page.isHidden("#notice"));
    await eventually(async () =>
      assert.equal(await viewer.inspect(({ app }) => app.store.state.connection.phase), "open"),
    );

    fs.writeFileSync(
      `${folder}/config.json`,
      JSON.stringify({ private: true, receivers: { main } }),
    );
    daemon.reload();
    await eventually(async () =>
      assert.ok(await viewer.inspect(({ app }) => app.store.state.config.private)),
    );
    await viewer.rows(1);
    const listeners = async () => (await daemon.get("status")).receivers.main.audio.listeners;
    await eventually(async () => assert.equal(await listeners(), 1));
    await viewer.press("Radio");
    await viewer.press("Forget the token");
    await viewer.shows("#unlock-dialog", /This server is private/);
    await eventually(async () => assert.equal(await listeners(), 0));
    await eventually(async () => {
      const left = await viewer.inspect(({ app, plot }) => [app.signal.rows.list, plot.drawing]);
      assert.deepEqual(left, [[], null]);
    });
    assert.deepEqual(
      [await page.inputValue("#frequency_hz"), await page.title(), await viewer.text("footer")],
      ["", "spectrumd", "Private"],
    );
  });
});
