// The page's main paths in the two engines that the other tests do not use.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, describe, test } from "node:test";
import { PNG } from "pngjs";
import { Pixels } from "./support/browser.js";
import { assertNear, eventually, startDaemon } from "./support/daemon.js";
import { CENTRE, RATE, STRONG, WEAK, flagsFor, recordingOf } from "./support/signals.js";
import { ENGINES, openIn } from "./support/webdriver.js";

/** The strong tone is in its place at the top of the waterfall, and a marker reads it. */
async function assertTone({ page }) {
  await page.keyboard.type("3");
  await eventually(async () => {
    await page.keyboard.type("p");
    assert.match(
      await page.locator("#marker-rows").innerText(),
      /100\.2(50|49).*\s−(20\.[0-3]|19\.[7-9]) dBFS/s,
    );
    const box = await page.evaluate(
      `document.getElementById("waterfall").getBoundingClientRect().toJSON()`,
    );
    const pixels = new Pixels(PNG.sync.read(await page.screenshot()));
    const column = pixels.brightestColumn(Math.round(box.y) + 8, box.x, box.right);
    assertNear(column, box.x + box.width * (0.5 + (STRONG.hz - CENTRE) / RATE), 2);
  });
  await page.keyboard.type("3");
}

describe("other browsers", () => {
  let daemon;
  before(async () => {
    daemon = await startDaemon([...flagsFor(recordingOf([STRONG, WEAK])), "--no-events"]);
  });
  after(() => daemon.stop());

  for (const engine of Object.keys(ENGINES)) {
    const ubuntu = /^ID=ubuntu$/m.test(fs.readFileSync("/etc/os-release", "utf8"));
    const skip = engine === "Firefox" && ubuntu && "Ubuntu has no firefox-esr";
    test(
      `${engine} draws, marks, listens, tunes, keeps a note and looks back`,
      { skip },
      async (t) => {
        await daemon.patch({ frequency_hz: CENTRE });
        const viewer = await openIn(t, engine);
        const { page } = viewer;
        await page.goto(`${daemon.url}#token=${daemon.token}&levels=-80,0&line=0.2`);
        await page.evaluate(`(window.faults = [], ["error", "unhandledrejection"].forEach((type) =>
        addEventListener(type, (event) => faults.push(String(event.message ?? event.reason)))))`);
        await viewer.shows("#rbw", /^375 Hz$/);
        await viewer.assertFits();
        await assertTone(viewer);

        await page.click("#listen");
        await viewer.reads("#audio-level", STRONG.dbfs, 0.6);
        await page.click("#listen");

        const recorded = async () => (await daemon.get("status")).receivers.main.history.to;
        const since = Date.now() / 1000;
        await eventually(async () => assert.ok((await recorded()) > since + 2));
        await page.keyboard.type("f101.5\n");
        await eventually(async () =>
          assert.match(await page.evaluate("document.title"), /^101\.5 MHz/),
        );
        await page.keyboard.type(`\x1b;${engine} was here\n`);
        await viewer.shows("#notes", new RegExp(`${engine} was here`));

        // After a reload, the time before the retune can come only from the history.
        const faults = await page.evaluate("faults");
        await page.goto("about:blank");
        await page.goto(`${daemon.url}#levels=-80,0&until=${Math.floor(since) + 2}`);
        await viewer.shows("#state", /^History$/);
        await assertTone(viewer);
        assert.equal(await page.locator("#guest").isVisible(), false);
        assert.deepEqual(faults, []);
        const folder = process.env.SPECTRUMD_SCREENSHOTS;
        if (folder) fs.writeFileSync(`${folder}/${engine}.png`, await page.screenshot());
      },
    );
  }
});
