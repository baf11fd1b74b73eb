import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";
import {
  channelsOf,
  formatChannels,
  parseChannels,
} from "../../web/features/recordings/channels.js";
import { PHONE } from "./support/browser.js";
import { ROOT, assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { suite } from "./support/suite.js";

describe("channels", () => {
  const band = { startHz: 144e6, stopHz: 146e6 };
  const bookmarks = [{ name: "Calling", frequency_hz: 145.5e6 }];
  const parse = (text, within = band) =>
    parseChannels(text, within, bookmarks).map((channel) => channel.frequency_hz);

  test("are written so that they read back the same", () => {
    const airband = { startHz: 117e6, stopHz: 119e6 };
    const channels = parseChannels("118.005, 118.010, 118.025, 118.1-118.35", airband, []);
    assert.deepEqual(parseChannels(formatChannels(channels), airband, []), channels);
  });

  test("are read as people type them", () => {
    for (const text of [
      "145.5, 145.525",
      "145.5,145.525",
      "145.500 145.525",
      "145,5; 145,5250",
      "145,500 145,525",
      "145,500 MHz; 145,525 kHz",
      "145,5 MHz, 145,525.0 kHz",
      "145.5M 145.525M",
      " 145.5 MHz\n145.525 MHz,",
      "145500 145525",
      "145 500 000; 145 525 000",
      "calling and 145M525",
    ])
      assert.deepEqual(parse(text), [145.5e6, 145.525e6], text);
    for (const text of ["145.2-145.8", "145.8 – 145.2 MHz", "145200 to 145800 kHz"])
      assert.deepEqual(parseChannels(text, band, []), [
        { frequency_hz: 145.5e6, bandwidth_hz: 600e3 },
      ]);
    assert.deepEqual(
      parse("118.005 118.010 118.015 118.025", { startHz: 117e6, stopHz: 119e6 }),
      [118e6, 118008333, 118016667, 118025000],
    );
    assert.throws(() => parse("7,074 kHz", { startHz: 0, stopHz: 8e6 }), /could be/);
    assert.throws(() => parse("145.5, tower"), /“tower” is not a frequency/);
    assert.throws(() => parse(" , "), /Type some/);
  });

  test("gather the calls of radios that are a little off", () => {
    const calls = [145500900, 145499200, 145512300, 145513100, 118008100, 118000300].map((hz) => ({
      frequency_hz: hz,
      mode: "nfm",
    }));
    const channels = channelsOf(calls, bookmarks);
    assert.deepEqual(
      calls.map((call) => channels.get(call).name),
      ["Calling", "Calling", "145.5125 MHz", "145.5125 MHz", "118.00833 MHz", "118 MHz"],
    );
  });
});

/** Calls of a second each, by turns on two channels, and a third channel that is not asked for. */
function writeBand() {
  const path = `${temporaryFolder()}/calls_145M_240k.cs16`;
  const script = `
import pathlib, sys
from support import signals
from support.voice import Call, scene, speech
calls = [Call("am", -50e3, 0.9, speech(1, 1)), Call("nfm", 25e3, 1.3, speech(1, 2)),
         Call("nfm", 90e3, 1, speech(1.5, 3))]
signals.write(pathlib.Path(sys.argv[1]), scene(calls, 3, 240e3))`;
  execFileSync("/usr/bin/python3", ["-c", script, path], { cwd: `${ROOT}/tests` });
  return path;
}

/** In the page: notes each sound that starts, and plays faster. */
function watchPlayer() {
  const audio = document.getElementById("call-audio");
  window.played = [];
  audio.defaultPlaybackRate = 3;
  audio.addEventListener("playing", () => {
    if (window.played.at(-1)?.source !== audio.src)
      window.played.push({ source: audio.src, seconds: audio.duration });
  });
}

const playedIn = (page, count) =>
  eventually(async () => {
    const played = await page.evaluate(() => window.played);
    assert.ok(played.length >= count);
    return played;
  });

describe("calls", () => {
  const shared = suite(() =>
    startDaemon(["--source", writeBand(), "--no-history", "--no-decoders", "--fps", "5"]),
  );
  const rules = async () => (await shared.daemon.get("config")).rules;

  test("one button records the channels, and they play in order", async (t) => {
    await shared.daemon.request("PATCH", "config", {
      bookmarks: [{ name: "Tower <b>", frequency_hz: 144.95e6 }],
    });
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    await page.click('[data-panel="calls"]');
    await page.selectOption("#record-what", "channels");
    await viewer.type("#record-channels", "145.025, 446.1");
    await viewer.shows("#record-form", /446\.1 MHz is outside the band/);
    await viewer.type("#record-channels", "tower <b>, 145.025");
    await viewer.shows("#record-status", /^Recording 144\.95 MHz, 145\.025 MHz/);
    await viewer.shows("#recording-calls", /Recording/);
    await viewer.shows(
      "#call-channel",
      /Tower <b> \(([2-9]|\d\d+)\)\s*145\.025 MHz \(([2-9]|\d\d+)\)$/,
    );
    await viewer.keepScreenshot("calls");
    await viewer.press("Stop recording");
    await eventually(async () => assert.deepEqual(await rules(), []));
    await page.waitForSelector("#recording-calls", { state: "hidden" });
    await page.reload();
    await page.click('[data-panel="calls"]');
    await page.waitForSelector("#record-channels");
    assert.equal(await page.inputValue("#record-channels"), "144.95M, 145.025M");
    await viewer.shows("#call-channel", /145\.025 MHz/);

    await page.evaluate(watchPlayer);
    await page.selectOption("#call-channel", { index: 1 });
    await viewer.press("Play all");
    const [first, second] = (await playedIn(page, 2)).map(({ source }) => source.split("_"));
    assert.deepEqual([first[3], second[3]], ["am", "am"]);
    assert.ok(first[1] < second[1] && first[0].includes("/captures/"));
    await viewer.shows("#call-title", /^Tower <b>, /);
    const seekableS = await page.evaluate(() =>
      document.getElementById("call-audio").seekable.end(0),
    );
    assert.ok(seekableS > 0.3);
  });

  test("a click on the waterfall plays that moment", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}&line=0.05`);
    const { page } = viewer;
    await page.click('[data-panel="calls"]');
    await page.evaluate(watchPlayer);
    // On a busy machine the moment may have left the buffer before it is clicked.
    await eventually(async () => {
      const { events } = await shared.daemon.get(
        "receivers/main/events?start_hz=145.08M&from=" + (Date.now() / 1000 - 5),
      );
      const event = events.at(-1);
      assert.ok(event);
      const { x, y } = await viewer.spotAt(145.09e6, event.time + event.duration_s / 2);
      await page.mouse.click(x, y);
      await page.waitForFunction(() => window.played.length > 0, null, { timeout: 5000 });
    });
    await viewer.shows("#call-title", /^145\.09 MHz NFM/);
    assert.match((await playedIn(page, 1))[0].source, /^blob:/);
  });

  test("a guest can neither record nor hear them", async (t) => {
    const guest = await shared.watch(t);
    await guest.page.click('[data-panel="calls"]');
    await guest.shows("#calls-note", /needs the token/);
    assert.equal(await guest.page.isDisabled("#record"), true);
  });

  test("a phone without Opus plays them as WAV", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`, PHONE);
    const { page } = viewer;
    await page.addInitScript(() => (HTMLMediaElement.prototype.canPlayType = () => ""));
    await page.reload();
    await viewer.rows(1);
    await page.evaluate(watchPlayer);
    await page.tap("#more");
    await viewer.assertFits();
    await page.tap('[data-panel="calls"]');
    await page.locator("#calls button").last().tap();
    const [first, second] = await playedIn(page, 2);
    assert.match(first.source, /\/recordings\/v/);
    assert.notEqual(first.source.split("_")[1], second.source.split("_")[1]);
    const { recordings } = await shared.daemon.get("receivers/main/recordings");
    assertNear(first.seconds, recordings.at(-1).duration_s + 0.5, 0.1);
    await viewer.assertFits();
    await viewer.keepScreenshot("calls-phone");
  });
});
