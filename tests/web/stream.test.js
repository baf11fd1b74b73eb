import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { describe, test } from "node:test";
import { ROW_CAPACITY } from "../../web/model/rows.js";
import { palette } from "../../web/plot/colours.js";
import { LAN_HOST } from "./support/browser.js";
import { assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { startProxy } from "./support/proxy.js";
import { seeded } from "./support/random.js";
import { CENTRE, STRONG, flagsFor, recordingOf, samplesOf } from "./support/signals.js";
import { assertPeak, suite } from "./support/suite.js";

const DEMO = ["--source", "demo", "--fps", 5];
const SMALL = { viewport: { width: 500, height: 400 } };

/** Gives the socket of one more viewer. */
async function occupyStream(daemon) {
  const headers = {
    Connection: "Upgrade",
    Upgrade: "websocket",
    "Sec-WebSocket-Version": 13,
    "Sec-WebSocket-Key": Buffer.alloc(16).toString("base64"),
  };
  const [, socket] = await once(
    http.get(`${daemon.url}api/v1/receivers/main/stream`, { headers }),
    "upgrade",
  );
  return socket.resume();
}

describe("the stream, and access to it", () => {
  const shared = suite();

  test("on plain HTTP the demo is labelled, and the page returns after a restart", async (t) => {
    const flags = [...DEMO, "--allowed-hosts", LAN_HOST];
    const first = await startDaemon(flags);
    t.after(() => first.stop());
    const url = `http://${LAN_HOST}:${first.port}/#view=100.3M,1M`;
    const viewer = await shared.view(t, url);
    await viewer.rows();
    assert.equal(await viewer.page.evaluate(() => isSecureContext), false);
    await viewer.shows("#synthetic", /Synthetic demo/);
    await viewer.page.keyboard.press("3");
    await viewer.type("#integration-time", "1 min");
    await viewer.shows("#integration-state", /^[1-9]\d* s of 1 min$/);
    await first.stop();
    await viewer.shows("#banner", /No connection to the server/);
    await shared.serve(t, flags, { port: first.port });
    await viewer.shows("#state", /^Live$/);
    await viewer.shows("#integration-state", /^The server has lost it/);
    await viewer.rows();
    await eventually(async () => {
      const { bins, binHz } = await viewer.picture();
      assertNear(bins * binHz, 1e6, 5e4);
    });
  });

  test("a full server gives its reason, and a history that is not recorded its cause", async (t) => {
    const folder = temporaryFolder();
    fs.mkdirSync(`${folder}/state/receivers/main/demo`, { recursive: true });
    fs.writeFileSync(`${folder}/state/receivers/main/demo/history.db`, "no database ".repeat(500));
    const daemon = await shared.serve(t, [...DEMO, "--max-viewers", 1], { folder });
    const other = await occupyStream(daemon);
    t.after(() => other.destroy());
    const viewer = await shared.view(t, daemon.url);
    await viewer.shows("#banner", /refuses this viewer.*max_viewers/s);
    other.destroy();
    await viewer.press("Not recording");
    await viewer.shows("#recording", /^Not recording\. .*damaged/);
    await viewer.rows(1);
  });

  test("page, API and socket work under /sdr/ behind nginx with TLS", async (t) => {
    const daemon = await shared.serve(t, [...DEMO, "--trusted-proxies", "127.0.0.1"]);
    const base = `https://127.0.0.1:${await startProxy(t, daemon)}/sdr/`;
    const urls = [];
    const viewer = await shared.view(t, `${base.slice(0, -1)}#token=${daemon.token}`, {
      device: SMALL,
      ignoreHTTPSErrors: true,
      prepare(page) {
        page.on("request", (request) => urls.push(request.url()));
        page.on("websocket", (socket) => urls.push(socket.url().replace("wss", "https")));
      },
    });
    await viewer.type("#frequency_hz", "101M");
    await eventually(async () => assert.equal((await viewer.rows(1)).startHz, 99.8e6));
    assert.ok(urls.some((url) => url.includes("/stream")));
    const strays = urls.slice(1).filter((url) => !url.startsWith(base) && !url.startsWith("data:"));
    assert.deepEqual(strays, []);
    assert.ok(!urls.some((url) => url.split("#")[0].includes(daemon.token)));
  });

  test("a private server asks for the token, and its receivers can be switched", async (t) => {
    const receivers = {
      attic: { source: "demo", frequency_hz: "145M" },
      roof: { source: recordingOf([STRONG]), sample_rate_hz: "1024k", frequency_hz: CENTRE },
      shed: { source: "-", format: "cu8", sample_rate_hz: "250k" },
    };
    const daemon = await shared.serve(t, [], { config: { private: true, receivers } });
    const viewer = await shared.view(t, `${daemon.url}#colours=grey`);
    const { page } = viewer;
    await viewer.shows("#unlock-dialog", /This server is private/);
    await viewer.type("#token", daemon.token);
    assert.equal((await viewer.rows()).startHz, 143.8e6);
    await viewer.shows("#receiver", /attic\s+roof\s+shed \((starting|stalled|waiting)\)/);
    for (const width of [761, 1100, 360]) {
      await page.setViewportSize({ width, height: 400 });
      await eventually(() => viewer.assertFits());
    }

    await page.setViewportSize({ width: 1200, height: 400 });
    await page.context().grantPermissions(["clipboard-read"]);
    await page.click("#listen");
    await page.click("#audio-link");
    await viewer.shows("#notice", /opens once/);
    const sound = await fetch(await page.evaluate(() => navigator.clipboard.readText()));
    assert.equal(sound.status, 200);
    await sound.body.cancel();

    await page.selectOption("#receiver", "roof");
    await page.locator("#receiver").blur();
    await assertPeak(viewer, STRONG, 1000, 0.25);
    assert.equal(await page.isVisible("#synthetic"), false);
    await eventually(() => assert.match(page.url(), /#receiver=roof&colours=grey/));
    await page.reload();
    await assertPeak(viewer, STRONG, 1000, 0.25);

    await viewer.inspect(({ app }) => (app.api.token = "stale"));
    await page.selectOption("#receiver", "attic");
    await viewer.shows("#unlock-dialog", /This server is private/);
    await viewer.shows("#notice", /no longer works/);
  });

  test("a tone at full scale is the brightest colour, and the end of input is told", async (t) => {
    const daemon = await shared.serve(t, flagsFor("-"));
    const viewer = await shared.view(t, `${daemon.url}#levels=-100,0`);
    await eventually(async () =>
      assert.ok(await viewer.inspect(({ app }) => app.store.state.appliedView)),
    );
    const samples = samplesOf([{ hz: STRONG.hz, dbfs: 0 }], -70);
    await eventually(async () => {
      await new Promise((resolve) => daemon.stdin.write(samples, resolve));
      assert.equal(await viewer.text("#clipping"), "Clipping");
    });
    daemon.stdin.end();
    await viewer.shows("#banner", /The input has ended/);

    // The words can be ahead of the picture.
    await eventually(async () => {
      const pixels = await viewer.pixels("waterfall");
      const column = Math.floor(pixels.brightestColumn(1));
      assertNear(pixels.x + column + 0.5, (await viewer.pointAt(STRONG.hz)).x, 1);
      assert.deepEqual(pixels.colour(column, 1), [...palette("night").slice(-4, -1)]);
    });
    await assertPeak(viewer, { hz: STRONG.hz, dbfs: 0 }, 1000, 0);
  });

  test("a hidden tab keeps a bounded number of rows, draws none, and comes back live", async (t) => {
    const daemon = await shared.serve(t, [
      ...["--source", "-", "--format", "cu8", "--rate", "256k"],
      ...["--fps", 1000, "--fft-size", 256, "--overlap", 0, "--no-events"],
    ]);
    // A fine scale gets frames that are not packed, which are much cheaper to take in.
    const viewer = await shared.view(t, `${daemon.url}#line=0.001&levels=-50,-40`);
    await viewer.countFrames();
    await viewer.suspendAnimation();
    const counts = () => viewer.page.evaluate(() => window.counts);
    const random = seeded(5);
    const hundredFrames = Uint8Array.from({ length: 100 * 256 * 2 }, () => 100 + random() * 56);
    async function feed(frames) {
      while ((await counts()).frames < frames)
        await new Promise((resolve) => daemon.stdin.write(hundredFrames, resolve));
    }
    await feed(500);
    const { draws } = await counts();
    await feed(ROW_CAPACITY + 1000);
    assert.equal(await viewer.inspect(({ app }) => app.signal.rows.list.length), ROW_CAPACITY);
    assert.equal((await counts()).draws, draws);

    const behind = await viewer.inspect(({ app, plot }) => {
      const requests = window.resumeAnimation();
      const shown = app.signal.rows.list[plot.drawing.scene.lines[0].live.end - 1].time;
      return { requests, live: Math.abs(app.signal.frame.time - shown) < 0.002 };
    });
    assert.deepEqual(behind, { requests: 1, live: true });
  });
});
