import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { PHONE, Viewer, launchBrowser, numberIn } from "./support/browser.js";
import { assertNear, eventually, startDaemon } from "./support/daemon.js";
import { CENTRE, RATE, STRONG, TWINS, WEAK, flagsFor, recordingOf } from "./support/signals.js";
import { assertBrightestAt, assertPeak, suite } from "./support/suite.js";

const CONFIG = {
  bookmarks: [0, 9e3, 2e5].map((hz) => ({
    name: "A bookmark with a long name",
    frequency_hz: CENTRE + hz,
  })),
  band_plan: [
    { name: "A wide band", start_hz: 87.5e6, stop_hz: 108e6 },
    { name: "A narrow band within the wide one", start_hz: 99.95e6, stop_hz: 100.1e6 },
  ],
};

/** The level at which the live trace's highest pixel near a frequency is drawn. */
async function drawnLevel(viewer, hz) {
  const { startHz, spanHz, levels } = await viewer.picture();
  const pixels = await viewer.pixels("trace");
  const column = Math.floor(((hz - startHz) / spanHz) * pixels.width);
  const lit = (y) => [-1, 0, 1].some((dx) => pixels.colour(column + dx, y)[1] > 80);
  const y = Array.from({ length: pixels.height }).findIndex((_, row) => lit(row));
  return levels.top - (y / pixels.height) * (levels.top - levels.bottom);
}

function assertApart(boxes, width) {
  assert.ok(boxes.length > 8);
  boxes.forEach((a, index) => {
    assert.ok(a.left >= 0 && a.right <= width, `${a.text} is cut off`);
    const hit = boxes
      .slice(index + 1)
      .find((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    assert.equal(hit, undefined, `${a.text} overlaps ${hit?.text} at a width of ${width}`);
  });
}

describe("the display of a generated recording", () => {
  const shared = suite(() => startDaemon(flagsFor(recordingOf()), { config: CONFIG }));

  test("tones are drawn at their frequency and level, and the cursor reads them", async (t) => {
    const viewer = await shared.watch(t, "traces=live&levels=-80,0");
    const { pixelHz } = await assertBrightestAt(viewer, STRONG.hz, { pixels: 1 });
    for (const tone of [STRONG, WEAK]) {
      assertNear(await drawnLevel(viewer, tone.hz), tone.dbfs, 1);
      const { x, y } = await viewer.pointAt(tone.hz);
      await viewer.page.mouse.move(x, y);
      await viewer.reads("#cursor-frequency", tone.hz, pixelHz);
      await viewer.reads("#cursor-level", tone.dbfs, 0.25);
    }
    await viewer.shows("#rbw", /^375 Hz$/);
    await viewer.shows("#burst", /^6 ms$/);
    await viewer.shows("#clipping", /^(No clipping|Headroom 1\d dB)$/);
    assert.equal(await viewer.page.isVisible("#synthetic"), false);
  });

  test("the wheel zooms about the pointer and adds detail, and a drag pans", async (t) => {
    const viewer = await shared.watch(t, "levels=-90,-30");
    const { page } = viewer;
    const { x, y } = await viewer.pointAt(TWINS[0].hz);
    await page.mouse.move(Math.round(x), y);
    const { layout } = await viewer.picture();
    const underPointer = ({ startHz, spanHz }) =>
      startHz + ((Math.round(x) - layout.trace.x) / layout.trace.width) * spanHz;
    const anchorHz = underPointer(await viewer.picture());
    for (let turn = 0; turn < 7; turn++) await page.mouse.wheel(0, -240);
    await eventually(async () => {
      const zoomed = await viewer.picture();
      assert.ok(zoomed.spanHz <= RATE / 64 && zoomed.binHz < 16);
      assertNear(underPointer(zoomed), anchorHz, 1);
    });
    await page.keyboard.press("p");
    await page.keyboard.press("m");
    await eventually(async () => {
      const found = (await viewer.markers()).map((marker) => marker.hz).sort((a, b) => b - a);
      TWINS.forEach((twin, index) => assertNear(found[index], twin.hz, 8));
    });

    const before = await viewer.picture();
    await viewer.drag({ x: 700, y: 300 }, { x: 600, y: 300 });
    const panned = before.startHz + (100 / layout.trace.width) * before.spanHz;
    await eventually(async () => assertNear((await viewer.picture()).startHz, panned, 1));

    await eventually(() =>
      assertNear(Number(page.url().match(/view=([\d.]+)/)[1]), panned + before.spanHz / 2, 1),
    );
    await page.reload();
    assertNear((await viewer.rows(1)).startHz, panned, 1);
    assert.equal((await viewer.markers()).length, 2);
  });

  test("a pasted link wins over a change of view that comes before its event", async (t) => {
    const viewer = await shared.watch(t);
    await viewer.inspect(async ({ app: { store } }) => {
      // Once its throttle has run out, a change of view is written to the address at once.
      await new Promise((resolve) => setTimeout(resolve, 1000));
      location.hash = "view=100M,200k";
      store.set({ clock: "local" });
    });
    await viewer.reads("#span", 200e3, 0);
    await eventually(() => assert.match(viewer.page.url(), /#view=100000000,200000$/));
  });

  test("old rows stay aligned through a zoom, and survive a lost WebGL context", async (t) => {
    const viewer = await shared.watch(t, "levels=-80,0&line=0.2");
    const { middleTime: oldTime } = await viewer.rows(2);
    await viewer.page.evaluate(
      (hz) => (location.hash = `levels=-80,0&line=0.2&view=${hz},200k`),
      STRONG.hz - 30e3,
    );
    await eventually(async () => assert.ok((await viewer.picture()).binHz <= 250));
    await viewer.rows();
    await viewer.pause();
    async function assertAligned() {
      for (const time of [undefined, oldTime])
        await assertBrightestAt(viewer, STRONG.hz, { time, toleranceHz: 500 });
    }
    await assertAligned();
    await viewer.inspect(async ({ plot: { waterfallCanvas: canvas } }) => {
      const control = canvas.getContext("webgl2").getExtension("WEBGL_lose_context");
      const event = (name) =>
        new Promise((resolve) => canvas.addEventListener(name, () => setTimeout(resolve)));
      control.loseContext();
      await event("webglcontextlost");
      control.restoreContext();
      await event("webglcontextrestored");
    });
    await assertAligned();
  });

  test("a storm of wheel events stays under the server's limit on messages", async (t) => {
    const viewer = await shared.watch(t);
    await viewer.page.evaluate(async () => {
      const start = performance.now();
      const { send } = WebSocket.prototype;
      const times = [];
      window.stopCounting = () => {
        WebSocket.prototype.send = send;
        return times;
      };
      WebSocket.prototype.send = function (text) {
        times.push(performance.now() - start);
        send.call(this, text);
      };
      for (let step = 0; step < 200; step++) {
        document
          .getElementById("plot")
          .dispatchEvent(new WheelEvent("wheel", { deltaY: -2, clientX: 500, clientY: 400 }));
        if (step % 20 === 0) await new Promise((resolve) => setTimeout(resolve));
      }
    });
    await eventually(async () => {
      const { bins, binHz, spanHz } = await viewer.picture();
      assert.ok(spanHz < RATE / 3);
      assertNear(bins * binHz, spanHz, spanHz * 0.03);
    });
    // Counted only now, since a quick storm is over before the page sends anything.
    const sentAtMs = await viewer.page.evaluate(() => window.stopCounting());
    assert.ok(sentAtMs.length <= 2 + sentAtMs.at(-1) / 90, `messages at [${sentAtMs}] ms`);
  });

  test("a zoom whose frames are slow to come says why the picture stands still", async (t) => {
    const viewer = await shared.watch(t);
    await viewer.inspect(({ app }) => void (app.signal.add = () => {}));
    await viewer.page.goto(`${shared.daemon.url}#view=${CENTRE},100k`);
    await viewer.shows("#zoom-wait", /preparing a finer FFT/);
    await viewer.inspect(({ app }) => delete app.signal.add);
    await viewer.page.locator("#zoom-wait").waitFor({ state: "hidden" });
  });

  test("a pause holds the picture, and the waterfall then has what came meanwhile", async (t) => {
    const viewer = await shared.watch(t, "line=0.2");
    await viewer.pause();
    const { time, period } = await viewer.picture();
    const meanwhile = await eventually(async () => {
      const row = await viewer.inspect(({ app }) => ({
        ...app.signal.rows.list.at(-1),
        data: null,
      }));
      assert.ok(row.time > period.to);
      return row.time + row.durationS / 2;
    });
    await viewer.inspect(({ plot }) => void plot.drawNow());
    const held = await viewer.picture();
    assert.deepEqual([held.time, held.period], [time, period]);
    await viewer.press("Back to live");
    await viewer.rows(1);
    await viewer.pause();
    await assertBrightestAt(viewer, STRONG.hz, { time: meanwhile, toleranceHz: 1500 });
  });

  test("a marker stays on its peak when a pan regroups its bin, or a zoom splits it", async (t) => {
    const viewer = await shared.watch(t, `view=${STRONG.hz},256k`);
    await eventually(async () => assert.equal((await viewer.picture()).binHz, 500));
    await assertPeak(viewer, STRONG, 125, 0.25);
    for (const step of [1, 2]) {
      await viewer.inspect(({ app: { store } }) => {
        const { startHz, stopHz } = store.state.zoom;
        store.set({ zoom: { startHz: startHz + 250, stopHz: stopHz + 250 } });
      });
      await eventually(async () => {
        const [{ hz, level }] = await viewer.markers();
        assert.deepEqual([hz, Math.round(level)], [STRONG.hz, STRONG.dbfs], `pan ${step}`);
      });
    }
    for (const key of "+++") await viewer.page.keyboard.press(key);
    await eventually(async () => {
      const [{ hz, level }] = await viewer.markers();
      assert.deepEqual([hz, Math.round(level)], [STRONG.hz, STRONG.dbfs]);
    });
  });

  test("the Display panel sets persistence, colours, units, levels and the clock", async (t) => {
    const viewer = await shared.watch(t, "traces=live&levels=-100,0");
    const { page } = viewer;
    await page.getByRole("button", { name: "Display" }).click();
    await page.getByLabel("Colour map").selectOption("grey");
    await page.getByLabel("Persistence").check();
    await page.getByLabel("Live").uncheck();
    // An older picture's live trace would pass for persistence.
    await viewer.inspect(({ plot }) => void plot.drawNow());
    await eventually(async () => {
      // Single FFTs of the noise gather around its mean of -74.4 dBFS, and none comes near -50.
      const pixels = await viewer.pixels("trace");
      const at = (dbfs) => pixels.brightness(50, Math.round((-dbfs / 100) * pixels.height));
      assert.ok(at(-74) > 60 && at(-74) > at(-88) && at(-50) < 30);
    });
    await eventually(async () => {
      const waterfall = await viewer.pixels("waterfall");
      assert.equal(new Set(waterfall.colour(50, 1)).size, 1, "grey has no hue");
    });

    await page.getByLabel("Live").check();
    await page.getByLabel("Unit").selectOption("density");
    await page.selectOption("#select-clock", "local");
    const { x, y } = await viewer.pointAt(STRONG.hz);
    await page.mouse.move(x, y);
    await viewer.reads("#cursor-level", STRONG.dbfs - 10 * Math.log10(375), 0.3);
    await viewer.shows("#cursor-level", /dBFS\/Hz$/);

    await viewer.type("#level-top", "−45,5 dB");
    await viewer.type("#level-bottom", "-46");
    await eventually(async () => {
      const { levels } = await viewer.picture();
      assert.deepEqual([levels.bottom, levels.top], [-46, -45.5]);
      // A fine scale gets levels that are not rounded at all.
      assert.ok(
        await viewer.inspect(({ app }) => app.signal.frame.mean.some((db) => (db * 128) % 1)),
      );
    });

    await page.keyboard.press("Escape");
    await viewer.pause();
    const { layout, top, time } = await viewer.picture();
    await page.mouse.move(x, top + layout.waterfall.y);
    await eventually(async () => {
      const [hours, minutes, seconds] = (await viewer.text("#cursor-time")).slice(-11).split(":");
      assertNear(hours * 3600 + minutes * 60 + Number(seconds), (time + 19800) % 86400, 0.4);
    });
  });

  test("each key changes what the help says that it does", async (t) => {
    const viewer = await shared.watch(t, `levels=-80,0&listen=${CENTRE},am`);
    const steps = [
      ["+", (state) => state.zoom.startHz === CENTRE - RATE / 4],
      ["ArrowRight", (state) => state.zoom.startHz === CENTRE - RATE / 5],
      ["0", (state) => state.zoom === null],
      ["ArrowDown", (state) => state.manualLevels.top === 4],
      ["a", (state) => state.manualLevels === null],
      ["h", (state) => state.traces.includes("max")],
      ["v", (state) => state.traces.includes("average")],
      ["d", (state) => state.persistence],
      ["c", (state) => state.colourMap === "inferno"],
      ["e", (state) => !state.showEvents],
      ["b", (state) => state.tool === "channel"],
      ["Escape", (state) => state.tool === null],
      ["q", (state) => /guest/.test(state.notice.text)],
      ["k", (state) => state.vfo.frequencyHz === CENTRE + 1000],
      ["t", (state) => state.vfo.mode === "nfm"],
      ["y", (state) => state.audioSettings.volume === 0.5],
      ["o", (state) => state.lineS === 0.12],
      ["Home", (state) => state.lineS === null],
      ["f", (state) => state.panel === "goto"],
    ];
    for (const [key, holds] of steps) {
      await viewer.page.keyboard.press(key);
      assert.ok(holds(await viewer.inspect(({ app }) => app.store.state)), key);
    }
  });

  for (const [ratio, widths] of [
    [1, [390, 2560]],
    [1.25, [777, 1366]],
    [2, [390, 1024]],
  ]) {
    test(`pixels and cursor agree and labels stay apart at a pixel ratio of ${ratio}`, async (t) => {
      const device = { viewport: { width: 390, height: 420 }, deviceScaleFactor: ratio };
      const viewer = await shared.watch(
        t,
        `levels=-80,0&markers=${WEAK.hz}`,
        ratio === 1 ? undefined : { device },
      );
      await viewer.rows(1);
      await viewer.pause();
      for (const width of widths) {
        await viewer.page.mouse.move(0, 0);
        await viewer.page.setViewportSize({ width, height: 420 });
        await eventually(async () => assertNear((await viewer.picture()).layout.width, width, 1));
        // The frames' bins are merged by up to four, each 250 Hz wide.
        const toleranceHz = (await viewer.picture()).binHz / 2;
        const { hz, pixelHz } = await assertBrightestAt(viewer, STRONG.hz, {
          pixels: 1,
          toleranceHz,
        });
        const { x, y } = await viewer.pointAt(hz);
        await viewer.page.mouse.move(x, y);
        await viewer.reads("#cursor-frequency", hz, pixelHz * ratio);
        assertApart(await viewer.labels(), width);
        await viewer.assertFits();
      }
    });
  }

  test("on a phone, fingers pinch, pan and mark, and every tool is in reach", async (t) => {
    const viewer = await shared.watch(t, "", { device: PHONE });
    const { page } = viewer;
    await viewer.assertFits();
    const { layout } = await viewer.picture();
    assert.ok(layout.height > 0.75 * PHONE.viewport.height && layout.trace.width === 390);

    const touch = (...steps) => viewer.touch(...steps.map((xs) => xs.map((x) => [x, 400])));
    const { x } = await viewer.pointAt(STRONG.hz);
    await touch([x - 20, x + 20], [x - 50, x + 50], [x - 80, x + 80]);
    await eventually(async () => assertNear((await viewer.picture()).spanHz, RATE / 4, 1000));
    assertNear((await viewer.pointAt(STRONG.hz)).x, x, 1);
    await touch([200], [150], [100]);
    await eventually(async () => assertNear((await viewer.pointAt(STRONG.hz)).x, x - 100, 1));

    await page.touchscreen.tap(x - 92, 400);
    await page.getByRole("button", { name: "Measure" }).tap();
    await viewer.shows("#marker-rows", /M1\s+100\.2[45].*−20\.0 dBFS/);
    await viewer.assertFits();
    await page.getByRole("button", { name: "More" }).tap();
    await page.getByRole("button", { name: "Band", exact: true }).tap();
    await page.getByRole("button", { name: "Close the panel" }).tap();
    await touch([x - 130], [x - 100], [x - 70]);
    // Chromium takes a tap right after a quick drag as the end of its fling.
    await eventually(async () => {
      if (await page.isHidden("#panel")) await page.getByRole("button", { name: "Measure" }).tap();
      assert.ok(await page.isVisible("#channel-power"));
    });
    await viewer.reads("#channel-power", STRONG.dbfs, 0.05);

    await page.getByRole("button", { name: "Listen" }).tap();
    await page.getByRole("button", { name: "Close the panel" }).tap();
    await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
    await viewer.assertFits();

    await page.locator("#frequency_hz").tap({ force: true });
    await viewer.shows("#notice", /You are a guest/);
  });

  test("without WebGL2 the page says so, and still draws the trace", async () => {
    const browser = await launchBrowser("--disable-webgl2");
    try {
      const viewer = await Viewer.open(browser, `${shared.daemon.url}#traces=live&levels=-80,0`);
      await viewer.rows();
      await viewer.shows("#no-webgl", /no WebGL2/);
      assertNear(await drawnLevel(viewer, STRONG.hz), STRONG.dbfs, 1);
      assert.equal(numberIn(await viewer.text("#span")), RATE);
      await viewer.close();
    } finally {
      await browser.close();
    }
  });
});
