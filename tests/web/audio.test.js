import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { RATE_HZ } from "../../web/features/audio/block.js";
import { MODES, passbandOf } from "../../web/features/audio/modes.js";
import { JitterBuffer, stretch } from "../../web/features/audio/jitter_buffer.js";
import { LAN_HOST, numberIn } from "./support/browser.js";
import { assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { seeded } from "./support/random.js";
import { STRONG, WEAK, flagsFor, recordingOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

const BLOCK = 1920;
const BLOCKS_A_MINUTE = (60 * RATE_HZ) / BLOCK;

/** Feeds a jitter buffer blocks that arrive at the times given, in samples. */
function simulate(count, arrivalOf) {
  const buffer = new JitterBuffer();
  const result = { dropouts: [], leadsS: [] };
  for (let i = 0, now = 0, end = null; i < count; i++) {
    now = Math.max(now, arrivalOf(i));
    const slot = buffer.slot(now, BLOCK);
    if (end !== null && slot?.start !== end) result.dropouts.push(i);
    if (!slot) continue;
    end = slot.start + slot.length;
    result.leadsS.push((slot.start - now) / RATE_HZ);
  }
  return result;
}

describe("the jitter buffer", () => {
  for (const ppm of [-200, 0, 200]) {
    test(`an hour at ${ppm} ppm with jitter has no dropout and little delay`, () => {
      const random = seeded(1);
      const arrivalOf = (i) => i * BLOCK * (1 + ppm / 1e6) + random() * 0.03 * RATE_HZ;
      const { dropouts, leadsS } = simulate(60 * BLOCKS_A_MINUTE, arrivalOf);
      assert.deepEqual(dropouts, []);
      assert.ok(leadsS.every((lead) => lead < 0.12));
    });
  }

  test("bursts of half a second soon play without a dropout", () => {
    const { dropouts } = simulate(10 * BLOCKS_A_MINUTE, (i) => Math.floor(i / 13) * 13 * BLOCK);
    assert.deepEqual(
      dropouts.filter((i) => i > BLOCKS_A_MINUTE / 6),
      [],
    );
  });

  test("the delay returns after a stall", () => {
    const stalled = (i) => (i >= 100 && i < 200 ? 200 : i) * BLOCK;
    assert.ok(simulate(BLOCKS_A_MINUTE / 2, stalled).leadsS.at(-1) < 0.2);
  });

  test("a stretch keeps both ends", () => {
    const target = new Float32Array(5);
    stretch(Float32Array.of(0, 2, 0), target);
    assert.deepEqual([...target], [0, 1, 2, 1, 0]);
  });

  test("a passband is brought within reach", () => {
    assert.deepEqual(passbandOf("usb", 5e4, 0), { lowHz: 19950, highHz: 20000 });
    assert.deepEqual(passbandOf("wfm", -1e6), { lowHz: -125000, highHz: 100000 });
  });
});

/** In the page: keeps what is sent to the sound card. */
function tapOutput() {
  const { connect } = AudioNode.prototype;
  AudioNode.prototype.connect = function (target) {
    if (target instanceof AudioDestinationNode) {
      window.analyser ??= connect.call(this, new AnalyserNode(this.context, { fftSize: 8192 }));
    }
    return connect.call(this, target);
  };
}

/** In the page: the last 170 ms of it, which hold several joints between blocks. */
function readOutput() {
  const samples = new Float32Array(8192);
  window.analyser.getFloatTimeDomainData(samples);
  return [...samples.slice(0, 8160)];
}

/** In the page: a player without the rest of the page. */
async function setUpPlayer() {
  const { Api } = await import("/protocol/api.js");
  const { Player } = await import("/features/audio/player.js");
  window.Player = Player;
  window.api = new Api();
  window.player = new Player(window.api, { changed() {}, level: (now) => (window.level = now) });
}

/** The amplitude of a tone, and how far the worst sample is from it. */
function fitTone(samples, hz) {
  const angle = (i) => (2 * Math.PI * hz * i) / RATE_HZ;
  const [a, b] = [Math.cos, Math.sin].map(
    (wave) => (2 * samples.reduce((sum, x, i) => sum + x * wave(angle(i)), 0)) / samples.length,
  );
  const errors = samples.map((x, i) => x - a * Math.cos(angle(i)) - b * Math.sin(angle(i)));
  return { amplitude: Math.hypot(a, b), worst: Math.max(...errors.map(Math.abs)) };
}

describe("listening", () => {
  const shared = suite(() =>
    startDaemon([
      ...flagsFor(recordingOf([STRONG, WEAK])),
      "--no-events",
      "--allowed-hosts",
      LAN_HOST,
    ]),
  );

  test("a click on a signal plays it, with a passband to drag, a meter and a squelch", async (t) => {
    const viewer = await shared.view(t, `http://${LAN_HOST}:${shared.daemon.port}/#levels=-80,0`);
    await viewer.rows(1);
    const { page } = viewer;
    assert.equal(await page.evaluate(() => isSecureContext), false);
    await page.evaluate(tapOutput);
    await viewer.press("Listen");
    await page.selectOption("#audio-mode", "am");
    await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
    const { x, y } = await viewer.pointAt(WEAK.hz);
    await page.mouse.click(x + 3, y);
    await viewer.reads("#audio-level", WEAK.dbfs, 0.6);
    assertNear(numberIn(await page.inputValue("#audio-frequency")), WEAK.hz, 500);
    await eventually(async () => assert.ok((await page.evaluate(readOutput)).some(Boolean)));

    await page.click("#audio-squelch", {
      position: { x: (await page.locator("#audio-squelch").boundingBox()).width * 0.8, y: 22 },
    });
    await viewer.reads("#audio-squelch-text", -20, 2);
    await page.waitForSelector('#audio-meter[data-severity="idle"]');

    await page.evaluate((hz) => (location.hash = `view=${hz},100k&listen=${hz},am`), WEAK.hz);
    await viewer.reads("#span", 100e3, 0);
    const dragBy = async (hz, byHz) =>
      viewer.drag(await viewer.pointAt(hz), await viewer.pointAt(hz + byHz));
    await dragBy(WEAK.hz + 5000, 3000);
    assertNear(numberIn(await page.inputValue("#audio-bandwidth")), 13000, 200);
    await dragBy(WEAK.hz, 30e3);
    await eventually(async () => assert.ok(numberIn(await viewer.text("#audio-level")) < -55));
    await page.keyboard.press("l");
    assert.equal(await page.isVisible("#audio-bar"), false);

    await page.evaluate((hz) => (location.hash = `listen=${hz},cw`), STRONG.hz);
    await viewer.shows("#audio-level", /^–$/);
    assert.equal(await viewer.inspect(({ app }) => app.store.state.audioStatus.phase), "off");
    await page.click("#audio-play");
    await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
  });

  test("on plain HTTP the player plays cleanly, retunes, explains and comes back", async (t) => {
    // A carrier of -20 dBFS at the centre.
    const path = `${temporaryFolder()}/carrier.cf32`;
    fs.writeFileSync(
      path,
      new Float32Array(480000).map((_, i) => (i % 2 ? 0 : 0.1)),
    );
    const flags = ["--source", path, "--rate", "240k", "--frequency", "7M", "--no-history"];
    flags.push("--no-events", "--allowed-hosts", LAN_HOST, "--max-listeners", 1);
    const first = await startDaemon(flags);
    t.after(() => first.stop());
    const { page } = await shared.view(t, `http://${LAN_HOST}:${first.port}/healthz`);
    assert.equal(await page.evaluate(() => isSecureContext), false);
    await page.evaluate(tapOutput);
    await page.evaluate(setUpPlayer);

    const play = (tuning) => page.evaluate((wanted) => window.player.play("main", wanted), tuning);
    const shows = (phase, reason, name = "player") =>
      eventually(async () => {
        const status = await page.evaluate((key) => window[key].status, name);
        assert.equal(status.phase, phase);
        assert.match(status.reason, reason);
      });

    const hears = (hz, expected) =>
      eventually(async () => {
        const samples = await page.evaluate(readOutput);
        const { amplitude, worst } = fitTone(samples, hz);
        assertNear(amplitude, expected, expected / 100);
        assert.ok(worst < expected / 300, `a sample is off by ${worst}`);
      });

    await play({ frequencyHz: 6999000, mode: "usb" });
    await hears(1000, 0.125);
    await shows("playing", /^$/);
    assertNear((await page.evaluate(() => window.level)).dbfs, -20, 0.1);
    await page.evaluate(() => (window.player.volume = 1));
    await play({ frequencyHz: 7e6, mode: "cw" });
    await hears(700, 0.5);

    await page.evaluate(() => {
      window.second = new window.Player(window.api, { changed() {}, level() {} });
      window.second.play("main", { frequencyHz: 7e6, mode: "am" });
    });
    await shows("failed", /max_listeners/, "second");
    await play({ frequencyHz: 8e6, mode: "cw" });
    await shows("waiting", /outside the band/);

    await first.stop();
    await play({ frequencyHz: 7002000, mode: "lsb" });
    const daemon = await shared.serve(t, flags, { port: first.port });
    await hears(2000, 0.5);
    await page.evaluate(() => window.player.stop());
    await shows("off", /^$/);
    await eventually(async () => {
      assert.equal((await daemon.get("status")).receivers.main.audio.listeners, 0);
    });

    for (const [mode, { lowHz, highHz }] of Object.entries(MODES)) {
      const url = `ws://${LAN_HOST}:${daemon.port}/api/v1/receivers/main/audio?frequency_hz=7M`;
      const ask = (address) =>
        new Promise((resolve, reject) => {
          const socket = new WebSocket(address);
          socket.onerror = reject;
          socket.onmessage = ({ data }) => {
            socket.onclose = () => resolve(JSON.parse(data));
            socket.close();
          };
        });
      const tuning = await eventually(() => page.evaluate(ask, `${url}&mode=${mode}`));
      assert.deepEqual([tuning.low_hz, tuning.high_hz], [lowHz, highHz]);
    }
  });
});
