import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { emulatedDongle, eventually, startDaemon } from "./support/daemon.js";
import { assertBrightestAt, assertPeak, suite } from "./support/suite.js";

/** Both lie on a bin's centre when the dongle is tuned to 100 MHz or 434.22 MHz. */
const BROADCAST = { hz: 100.3e6, dbfs: -20 };
const REMOTE = { hz: 433.92e6, dbfs: -30 };
const SCENE = [BROADCAST, REMOTE].map(({ hz, dbfs }) => `tone=${hz}:${dbfs}`).join(" ");
const MARKUP = '<img src="x"> & <b>co</b>';
const CONFIG = {
  bookmarks: [{ name: MARKUP, frequency_hz: REMOTE.hz, bandwidth_hz: 100e3 }],
  band_plan: [{ name: MARKUP, start_hz: 100.2e6, stop_hz: 100.6e6 }],
};

describe("an emulated dongle at 2.4 MS/s", () => {
  const dongle = emulatedDongle(SCENE);
  const shared = suite(() =>
    startDaemon(["--fps", 5, "--no-events"], { env: dongle.env, config: CONFIG }),
  );
  const setting = (key, value) =>
    eventually(async () => assert.equal((await shared.daemon.settings())[key], value));

  async function own(t, fragment = "") {
    dongle.describe(SCENE);
    await shared.daemon.patch({ frequency_hz: 100e6, converter_offset_hz: 0, gain_db: "auto" });
    const viewer = await shared.watch(t, `token=${shared.daemon.token}&${fragment}`);
    assert.doesNotMatch(viewer.page.url(), /token/);
    return viewer;
  }

  test("a preset tunes and chooses the mode, and the band plan follows its region", async (t) => {
    const viewer = await own(t);
    const { page } = viewer;
    const names = () =>
      viewer.inspect(({ app }) => app.store.state.allocations.map(({ name }) => name));
    t.after(() => shared.daemon.patch({ frequency_hz: 100e6 }));
    await page.keyboard.press("4");
    await page.click("#goto-panel summary:text('All bands')");
    await page.selectOption("#itu_region", "2");
    await page.click("#presets button:text('FRS and GMRS')");
    await viewer.shows("#span", /^200 kHz$/);
    assert.ok((await names()).includes("ISM 915 MHz"));

    await page.selectOption("#itu_region", "1");
    await eventually(async () => assert.ok(!(await names()).includes("ISM 915 MHz")));
    assert.equal((await names())[0], MARKUP);
    await page.click("#presets button:text('Airband')");
    await setting("frequency_hz", 121.7e6);
    await viewer.shows("#band-plan", /Airband/);
    await eventually(async () => assert.equal(await page.inputValue("#audio-mode"), "am"));
    assert.match(await page.inputValue("#audio-frequency"), /^121\.500/);
    await viewer.keepScreenshot("presets");

    await page.click("#presets button:text('ISM 433')");
    await assertPeak(viewer, REMOTE, 2400, 1.5);
    assert.ok(await page.isHidden("#audio-bar"));
  });

  test("a guest sees its tone, and why the controls are locked, until the token is given", async (t) => {
    const viewer = await shared.watch(t);
    const { page } = viewer;
    await assertPeak(viewer, BROADCAST, 2400, 0.5);
    await assertBrightestAt(viewer, BROADCAST.hz, { pixels: 1 });
    await viewer.keepScreenshot("dongle");

    await page.keyboard.press("4");
    await viewer.shows("#bookmarks", /<img src="x"> & <b>co<\/b>/);
    assert.equal(await page.locator("#panel :is(img, b)").count(), 0);
    for (const control of ["#frequency_hz", "#gain_db", "#bias_tee", "#bookmarks button"]) {
      assert.ok(await page.isDisabled(control));
      assert.match(await page.getAttribute(control, "title"), /guest/);
    }
    await page.click("#band-plan button");
    await viewer.shows("#span", /^400 kHz$/);

    await page.click("#guest");
    await viewer.type("#token", "wrong");
    await viewer.shows("#token-error", /not this server’s token/);
    await viewer.type("#token", ` ${shared.daemon.token} `);
    await page.click("#bookmarks button:first-child");
    await assertPeak(viewer, REMOTE, 600, 1.5);

    await page.reload();
    await page.getByRole("button", { name: "Radio" }).click();
    await page.getByRole("button", { name: "Forget the token" }).click();
    await viewer.shows("#lock-reason", /guest/);
  });

  test("the owner tunes and sets the gain, and old rows stay where they were", async (t) => {
    const viewer = await own(t, "levels=-80,0&line=0.2");
    const { page } = viewer;
    const { middleTime: oldTime } = await viewer.rows(2);
    await viewer.type("#frequency_hz", "100,6");
    await eventually(async () => assert.equal((await viewer.picture()).startHz, 99.4e6));
    await viewer.rows(6);
    await page.keyboard.press("Escape");
    await viewer.pause();
    for (const time of [undefined, oldTime])
      await assertBrightestAt(viewer, BROADCAST.hz, { time, pixels: 1.5 });
    await page.click("#pause");

    await viewer.type("#frequency_hz", "5 GHz");
    await viewer.shows("#notice", /^5 GHz is out of range.* 24 MHz to/);
    await viewer.type("#frequency_hz", "ninety");
    await viewer.shows("#notice", /“ninety” is not a frequency/);
    await page.keyboard.press("Escape");
    assert.equal(await page.inputValue("#frequency_hz"), "100.600\u202f000");
    await page.keyboard.press("f");
    await page.keyboard.type("434120k\n");
    await setting("frequency_hz", 434.12e6);
    await eventually(async () => assert.equal((await viewer.picture()).startHz, 432.92e6));
    await page.click("#tune-up");
    await assertPeak(viewer, REMOTE, 2400, 0.5);
    await page.selectOption("#gain_db", "19.7");
    await page.locator("#gain_db").blur();
    await assertPeak(viewer, { ...REMOTE, dbfs: REMOTE.dbfs - 10 }, 2400, 0.5);
  });

  test("the gain is shown and judged, and dBm holds across a change of it", async (t) => {
    const viewer = await own(t, "unit=dbm");
    const { page } = viewer;
    t.after(() => shared.daemon.patch({ calibration_db: null }));
    const setGain = async (value) => {
      await page.selectOption("#gain_db", value);
      await page.locator("#gain_db").blur();
    };
    await viewer.shows("#clipping", /^Headroom 1\d dB$/);
    await page.click("#clipping");
    await viewer.shows("#gain-in-use", /^29\.7 dB$/);
    assert.equal(await page.locator("#gain_db :checked").innerText(), "Auto 29.7 dB");
    await viewer.type("#calibration_db", "-30");
    await page.locator("#calibration_db").blur();
    const inDbm = { ...BROADCAST, dbfs: BROADCAST.dbfs - 30 };
    await assertPeak(viewer, inDbm, 2400, 0.5);
    await viewer.pause();
    await setGain("19.7");
    await viewer.shows("#gain-in-use", /^19\.7 dB$/);
    await assertPeak(viewer, inDbm, 2400, 0.5);
    await page.click("#pause");
    await eventually(async () =>
      assert.equal(
        await viewer.inspect(({ app }) => app.store.state.acquisition.gainDb.toFixed(1)),
        "19.7",
      ),
    );
    await assertPeak(viewer, inDbm, 2400, 0.5);

    await setGain("0");
    await viewer.shows("#clipping", /^Gain too low$/);
    await viewer.shows("#gain-advice", /Raise the gain/);
    dongle.describe(`tone=${BROADCAST.hz}:-5`);
    await setGain("49.6");
    await viewer.shows("#clipping", /^Gain too high$/);
    await viewer.keepScreenshot("gain");
    await setGain("agc");
    await viewer.shows("#dbm-reason", /AGC/);
    await eventually(async () => assert.match((await viewer.markers())[0].levelText, /dBFS$/));
  });

  test("HF and back takes one step, and leaves behind a reference that would blank it", async (t) => {
    const viewer = await own(t);
    await viewer.page.keyboard.press("r");
    assert.ok(await viewer.page.isChecked("#subtract"));
    await viewer.page.keyboard.press("1");
    await viewer.type("#frequency_hz", "14.2");
    await setting("direct_sampling", "q");
    await eventually(async () => {
      assert.equal(await viewer.page.isChecked("#subtract"), false);
      assert.ok(await viewer.page.isDisabled("#gain_db"));
    });
    await viewer.type("#frequency_hz", "145");
    await setting("direct_sampling", "off");
    await viewer.unfold("#direct_sampling");
    await viewer.page.selectOption("#direct_sampling", "i");
    await setting("frequency_hz", 7.1e6);
    await viewer.page.selectOption("#direct_sampling", "off");
    await setting("frequency_hz", 100e6);
  });

  test("a converter takes the cursor past 32 bits, exact to the hertz", async (t) => {
    const viewer = await own(t);
    await viewer.page.keyboard.press("1");
    await viewer.type("#converter_offset_hz", "10389.550001");
    await setting("frequency_hz", 10489550001);
    await eventually(async () =>
      assert.equal(await viewer.page.inputValue("#frequency_hz"), "10489.550\u202f001"),
    );
    await viewer.page.getByRole("button", { name: "Go to" }).click();
    await viewer.type("#view-span", "636 Hz");
    await viewer.type("#view-centre", "10489850001");
    await eventually(async () => {
      const { startHz, binHz } = await viewer.picture();
      assert.ok(startHz === 10489850001 - 318 && binHz < 3);
    });
    const { x, y } = await viewer.pointAt(10489850001);
    await viewer.page.mouse.move(x, y);
    await viewer.shows("#cursor-frequency", /^10489\.850\u202f001 MHz$/);
    await viewer.page.mouse.move(x + 1, y);
    await viewer.shows("#cursor-frequency", /^10489\.850\u202f002 MHz$/);
    await viewer.page.mouse.move(0, 0);
    await viewer.rows(1);
    // The tuner's synthesiser is some hertz off, so the API says where the tone really is.
    const query = "start_hz=10489849800&stop_hz=10489850200&resolution_hz=3";
    const [peak] = (await shared.daemon.get(`receivers/main/measure?${query}`)).peaks;
    await assertBrightestAt(viewer, peak.frequency_hz, { toleranceHz: 1.5 });
  });

  test("a sweep shows one wide spectrum, and one action leads to a signal and one back", async (t) => {
    const viewer = await own(t);
    const { page } = viewer;
    t.after(() => shared.daemon.patch({ sweep: false }));
    await page.keyboard.press("1");
    await page.fill("#sweep-start_hz", "428");
    await page.fill("#sweep-stop_hz", "440 MHz");
    await viewer.type("#sweep-bin_hz", "10");
    await viewer.shows("#sweep-note", /^\d+ hops and \d+ bins of [\d.]+ kHz/);
    await viewer.shows("#sweeping", /Revisit [\d.]+ m?s$/);
    assert.ok(await page.isDisabled("#listen"));
    await viewer.press("Close the panel");
    await viewer.shows("#span", /^12 MHz$/);
    await assertPeak(viewer, REMOTE, 12e3, 2);

    const { x, y } = await viewer.pointAt(REMOTE.hz);
    await page.mouse.dblclick(x, y);
    await viewer.shows("#state", /^Live$/);
    await viewer.shows("#rbw", /^\d+ Hz$/);
    await assertPeak(viewer, REMOTE, 2400, 2);
    await page.reload();
    await viewer.press("Resume sweep");
    await viewer.shows("#state", /^Sweeping$/);
    assert.deepEqual((await shared.daemon.settings()).sweep, {
      start_hz: 428e6,
      stop_hz: 440e6,
      bin_hz: 10e3,
    });
  });

  test("a hole in a sweep is a gap in every trace, until the tuner reaches it again", async (t) => {
    const viewer = await own(t);
    t.after(() => shared.daemon.patch({ sweep: false }));
    t.after(() => dongle.describe(SCENE));
    const gaps = () =>
      viewer.inspect(({ app }) =>
        ["live", "average", "max"].map((name) => {
          const levels = app.signal.trace(name, app.store.state)?.levels ?? [];
          return Math.round((7 * levels.filter(Number.isNaN).length) / levels.length);
        }),
      );
    dongle.describe(`${SCENE} hole_from_hz=438e6 hole_to_hz=439.7e6`);
    await shared.daemon.patch({ sweep: "428M:440M:10k" });
    await eventually(async () => assert.deepEqual(await gaps(), [1, 1, 1]));
    await assertPeak(viewer, REMOTE, 12e3, 2);
    dongle.describe(SCENE);
    await eventually(async () => assert.deepEqual(await gaps(), [0, 0, 0]));
  });

  test("a stall and an unplug are put in words, and leave a gap", async (t) => {
    const viewer = await own(t, "line=0.2");
    dongle.describe(`${SCENE} stall=1`);
    await viewer.shows("#state", /^Stalled$/);
    await viewer.shows("#banner", /The source has stalled/);
    dongle.describe("");
    await viewer.shows("#banner", /Waiting for the radio\s+\w/);
    dongle.describe(SCENE);
    await viewer.shows("#state", /^Live$/);
    await viewer.rows(2);
    assert.equal(await viewer.page.isVisible("#banner"), false);
    await viewer.pause();
    await eventually(async () => {
      const line = await viewer.inspect(({ plot }) =>
        plot.drawing.scene.lines.findIndex((one, at, all) => one.isGap && all[at + 1]?.isGap),
      );
      const pixels = await viewer.pixels("waterfall");
      const colours = Array.from({ length: 200 }, (_, x) =>
        pixels.colour(x + 600, line + 1).join(),
      );
      assert.equal(new Set(colours).size, 2, "a gap is hatched, and shows no signal");
    });
  });
});
