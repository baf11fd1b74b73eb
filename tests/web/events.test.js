// Events, rules and IQ captures, on plain HTTP.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { LAN_HOST, numberIn } from "./support/browser.js";
import { assertNear, eventually, startDaemon } from "./support/daemon.js";
import { CENTRE, RATE, STRONG, WEAK, flagsFor, recordingOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

/** Once a second. */
const BURST = { hz: CENTRE - 100e3, dbfs: -25, fromS: 0.4, toS: 0.5 };
const MARKUP = '<img src="x"> & <b>co</b>';

describe("events and captures", () => {
  const shared = suite(() =>
    startDaemon([...flagsFor(recordingOf([STRONG, WEAK, BURST])), "--allowed-hosts", LAN_HOST]),
  );

  async function open(t, fragment, options) {
    const url = `http://${LAN_HOST}:${shared.daemon.port}/#levels=-80,0&${fragment}`;
    const viewer = await shared.view(t, url, options);
    await viewer.rows(1);
    return viewer;
  }

  test("a guest sees events boxed and listed, jumps to one, and is told why not to save", async (t) => {
    const viewer = await open(t, "");
    const { page } = viewer;
    await page.keyboard.press("7");
    await viewer.shows(
      "#event-rows tr:nth-child(2)",
      /99\.(900|899).* MHz.*\s(9\d|10\d)(\.\d)? ms/s,
    );
    await page.click("#event-rows tr:nth-child(1) button");
    await viewer.shows("#state", /^History$/);
    const event = await viewer.inspect(({ app }) => app.store.state.selectedEvent);
    await eventually(async () => {
      const { startHz, spanHz } = await viewer.picture();
      assertNear(startHz + spanHz / 2, BURST.hz, 2000);
      const { x, y, line } = await viewer.spotAt(BURST.hz, event.time + event.duration_s / 2);
      const pixels = await viewer.pixels("waterfall");
      const colours = Array.from({ length: pixels.width }, (_, at) =>
        pixels.colour(at, line).join(),
      );
      const sides = [colours.indexOf("255,209,102"), colours.lastIndexOf("255,209,102")];
      assert.ok(sides[0] > 0 && sides[0] < x - pixels.x && x - pixels.x < sides[1], "no box");
      await page.mouse.move(x, y);
      assert.match(await viewer.text("#cursor-event"), /^Event: .* ms/);
      assert.ok(numberIn(await viewer.text("#cursor-level")) > BURST.dbfs - 3);
    });

    await viewer.shows("#iq-reason", /guest: saving samples needs the token/);
    assert.ok(await page.isDisabled("#rule-new"));
    await viewer.drag({ x: 300, y: 300 }, { x: 400, y: 350 }, "Control");
    await viewer.shows("#notice", /guest: saving samples needs the token/);
  });

  test("a transmission is listed while it is under way", async (t) => {
    const call = { ...BURST, fromS: 0.05, toS: 0.95 };
    const daemon = await shared.serve(t, flagsFor(recordingOf([call])));
    const viewer = await shared.view(t, daemon.url);
    await viewer.rows(1);
    await viewer.page.keyboard.press("7");
    await viewer.shows("#event-rows tr:nth-child(1)", /Under way.*99\.(900|899).* MHz/s);
    await viewer.shows("#event-rows", /(899|90\d) ms/);
  });

  test("the list follows the time on screen and its filters, and goes on once live", async (t) => {
    const viewer = await open(t, "");
    const { page } = viewer;
    const ended = "#event-rows tr:not(:has-text('Under way'))";
    const newest = () => page.locator(`${ended} >> nth=0`).innerText();
    await page.keyboard.press("7");
    await page.click(`${ended} >> nth=2`);
    await viewer.shows("#state", /^History$/);
    const [chosen, top] = [await viewer.text("#event-rows [aria-current]"), await newest()];
    const { time } = await viewer.inspect(({ app }) => app.store.state.selectedEvent);
    // The pointer stays on the table.
    await page.keyboard.press("Home");
    await eventually(async () => assert.notEqual(await newest(), top));

    await viewer.inspect(({ app }, until) => app.store.set({ until }), time + 0.001);
    await viewer.shows("#events-scope", /^until /);
    assert.equal(await newest(), chosen);
    await viewer.type("#events-max_duration_s", "150 ms");
    await viewer.type("#events-min_duration_s", "120 ms");
    await viewer.shows("#events-note", /No event passes the filter/);
    await viewer.type("#events-min_duration_s", "1 ms");
    await eventually(async () => assert.equal(await newest(), chosen));
  });

  test("a drawn rule captures the burst, and a dragged box saves its samples", async (t) => {
    const viewer = await open(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    const rules = async () => (await shared.daemon.get("config")).rules;
    await page.keyboard.press("7");
    await viewer.press("New rule");
    await viewer.rows(1);
    await viewer.drag(await viewer.pointAt(BURST.hz - 50e3), await viewer.pointAt(BURST.hz + 50e3));
    await page.fill("#rule-name", MARKUP);
    await page.fill("#rule-min_duration_s", "50 ms");
    await page.fill("#rule-holdoff_s", "1 min");
    await viewer.press("Save rule");
    await viewer.shows("#rules", /<img src="x"> & <b>co<\/b>/);
    const [rule] = await rules();
    assert.deepEqual([rule.name, rule.min_duration_s, rule.holdoff_s], [MARKUP, 0.05, 60]);
    assertNear(rule.start_hz, BURST.hz - 50e3, 3000);
    assertNear(rule.min_peak_dbfs, -40, 1);

    await page.selectOption("#events-filter", { label: `Rule: ${MARKUP}` });
    await viewer.shows("#event-rows", /^[^I]*IQ\s*$/);
    const capture = await viewer.download(() => viewer.press("IQ"));
    assert.match(capture.name, /\.sigmf$/);
    assert.match(String(capture.content), /core:sample_rate/);
    assert.equal(await page.locator("#panel :is(img, b)").count(), 0);

    await page.click("#rules button");
    await viewer.press("Draw mask");
    const [from, to] = [await viewer.pointAt(CENTRE - 200e3), await viewer.pointAt(CENTRE)];
    await viewer.drag(from, { ...to, y: to.y + 20 });
    await viewer.press("Save rule");
    await eventually(async () => {
      const [{ mask, min_peak_dbfs: level }] = await rules();
      assert.ok(
        mask.length >= 3 && level === undefined && mask.at(-1).level_dbfs < mask[0].level_dbfs - 5,
      );
    });
    await page.click("#rules button");
    await viewer.press("Delete");
    await eventually(async () => assert.deepEqual(await rules(), []));

    await eventually(async () => assert.equal(await page.inputValue("#events-filter"), "all"));
    const formats = [
      ["channel-raw", /_[\d.]+M_250k\.cu8$/, 2 * 250e3],
      ["raw", /100M_1024k\.cf32$/, 8 * RATE],
    ];
    assert.equal(await page.inputValue("#iq-format"), "channel-raw");
    for (const [format, name, bytesPerS] of formats) {
      await page.selectOption("#iq-format", format);
      await page.locator("#iq-format").blur();
      // A busy machine may lose samples in the selected time, and then it is selected anew.
      await eventually(async () => {
        await page.keyboard.press("Home");
        await viewer.rows(1);
        await viewer.press("Select IQ");
        await viewer.pause();
        const { layout, top, period } = await viewer.picture();
        const y = top + layout.waterfall.y + 2;
        const raw = await viewer.download(() => viewer.drag({ x: 200, y }, { x: 300, y: y + 10 }));
        assert.match(raw.name, name);
        assertNear(raw.content.length / bytesPerS, 10 * period.lineS, 0.01);
      });
    }
  });
});
