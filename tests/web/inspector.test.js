// Looking inside an event, and the list's findings, filters and export.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { PHONE } from "./support/browser.js";
import { eventually, startDaemon } from "./support/daemon.js";
import { CENTRE, flagsFor, recordingOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

/** Pulses of half a millisecond, each followed by its gap. */
function keying(hz, fromS, gapsMs) {
  let time = fromS;
  return gapsMs.map((gapMs) => {
    const start = time;
    time += (0.5 + gapMs) / 1000;
    return { hz, dbfs: -25, fromS: start, toS: start + 0.0005 };
  });
}

const gapsOf = (bits, zeroMs, oneMs) => [...bits].map((bit) => (bit === "1" ? oneMs : zeroMs));
const repeat = (gapsMs, count) => Array(count).fill(gapsMs).flat();

/** A Nexus-TH with the id 71 at 21.5 degrees, and a device that no decoder knows. Once a second. */
const THERMOMETER_HZ = CENTRE - 200e3;
const STRANGER_HZ = CENTRE + 300e3;
const PULSES = [
  ...keying(
    THERMOMETER_HZ,
    0.1,
    repeat([...gapsOf("010001111000000011010111111100101000", 1, 2), 4], 4),
  ),
  ...keying(STRANGER_HZ, 0.6, repeat([...gapsOf("10110010111010001", 0.7, 2.9), 9], 3)),
];

describe("the inspector", () => {
  const shared = suite(() => startDaemon([...flagsFor(recordingOf(PULSES)), "--rewind", 30]));
  const row = (text) => `#event-rows tr:has-text("${text}") >> nth=0`;

  test("shows a decoded sensor from the list, and an unknown one from the waterfall", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    await page.keyboard.press("7");
    await page.click(row("Decoded"));
    await viewer.shows("#inspector-findings", /OOK PPM.*Pulses\s*(4[89]|5[01])\d µs/s);
    await viewer.shows("#inspector-messages", /Nexus-TH.*71.*21\.5/s);
    await viewer.shows("#inspector-note", /rom the rewind buffer/);
    assert.ok(await page.isHidden("#inspector-flex"));

    // Each pulse in view crosses the middle of the amplitude's chart twice.
    const edges = () =>
      page.$eval("#inspector-chart", (canvas) => {
        const line = canvas.getContext("2d").getImageData(0, canvas.height * 0.55, canvas.width, 1);
        const lit = line.data.filter((_, at) => at % 4 === 1).map((green) => green > 100);
        return lit.filter((is, at) => is && !lit[at - 1]).length;
      });
    await viewer.press("Magnify");
    await viewer.press("Magnify");
    const count = await edges();
    assert.ok(count > 24 && count < 48, `${count} edges`);
    const channel = await viewer.download(() => viewer.press("Save for rtl_433"));
    assert.match(channel.name, /_99\.(79|80?)\d*M_250k\.cu8$/);

    await page.click("#inspector-close");
    await eventually(async () => {
      await page.keyboard.press("Home");
      await viewer.inspect(({ app }) => app.store.set({ zoom: null, selectedEvent: null }));
      await viewer.rows(1);
      const band = `start_hz=${STRANGER_HZ - 1e3}&stop_hz=${STRANGER_HZ + 1e3}`;
      const [event] = (await shared.daemon.get(`receivers/main/events?${band}&order=newest`))
        .events;
      await viewer.pause();
      const { x, y } = await viewer.spotAt(STRANGER_HZ, event.time + event.duration_s / 2);
      await page.mouse.click(x, y);
      assert.ok(await page.isVisible("#inspector-flex"));
    });
    await viewer.shows("#inspector-command", /^rtl_433 -f 100\.3M -X '.*m=OOK_PPM.*'$/);

    const markup = '<img src="x"> & <b>co</b>';
    await viewer.inspect(({ app }, text) => {
      const old = { id: undefined, time: 1000, messages: [{ decoder: "own", [text]: text }] };
      app.store.set({ selectedEvent: { ...app.store.state.selectedEvent, ...old } });
    }, markup);
    await viewer.shows("#inspector-note", /Neither the rewind buffer nor a capture/);
    assert.ok((await viewer.text("#inspector-messages")).includes(markup));
    assert.equal(await page.locator("#inspector :is(img, b)").count(), 0);
    assert.ok(await page.isHidden("#inspector-chart"));
  });

  test("the list is filtered and exported, and a rule takes the findings", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`);
    const { page } = viewer;
    await page.keyboard.press("7");
    await viewer.unfold("#events-modulation");
    await page.selectOption("#events-modulation", "fsk");
    await viewer.shows("#events-note", /No event passes the filter/);
    await page.selectOption("#events-modulation", "ook");
    await page.selectOption("#events-coding", "ppm");
    await page.selectOption("#events-decoded", "true");
    await viewer.shows("#event-rows", /^(?!.*100\.3).*OOK PPM.*Decoded/s);
    for (const name of ["List as CSV", "Screen as CSV"]) {
      const { content } = await viewer.download(() => viewer.press(name));
      const [, ...lines] = String(content).trim().split("\n");
      assert.ok(lines.length > 0 && lines.every((line) => line.includes("Nexus-TH")));
    }

    await viewer.press("New rule");
    await page.selectOption("#rule-capture", "audio");
    await page.selectOption("#rule-mode", "nfm");
    await page.selectOption("#rule-modulation", "AM or FM");
    await page.fill("#rule-max_bandwidth_hz", "25");
    await viewer.press("Save rule");
    await viewer.shows("#rules", /records/);
    const [rule] = (await shared.daemon.get("config")).rules;
    assert.deepEqual(
      [rule.capture, rule.mode, rule.modulation, rule.max_bandwidth_hz],
      ["audio", "nfm", ["am", "fm"], 25e3],
    );
  });

  test("on a phone, a guest gets the findings in place of the list", async (t) => {
    const viewer = await shared.watch(t, "", { device: PHONE });
    const { page } = viewer;
    await page.tap("[data-panel=events]");
    await page.tap(row("OOK"));
    await viewer.shows("#inspector-findings", /OOK PPM/);
    await viewer.shows("#inspector-note", /guest: looking at samples needs the token/);
    await viewer.shows("#inspector-messages-note", /guest: reading messages needs the token/);
    assert.ok(await page.isHidden("#event-table"));
    await viewer.assertFits();
    await page.tap("#inspector-close");
    assert.ok(await page.isVisible("#event-table"));
  });
});
