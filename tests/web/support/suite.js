import assert from "node:assert/strict";
import { after, before } from "node:test";
import { Viewer, launchBrowser } from "./browser.js";
import { assertNear, eventually, startDaemon } from "./daemon.js";

/** Within describe(): one browser for the suite, and viewers and daemons that end with their test.
 * `start` may give a daemon that all tests share. */
export function suite(start) {
  let usual;
  const shared = {
    async view(t, url, options) {
      if (options) {
        const viewer = await Viewer.open(shared.browser, url, options);
        t.after(() => viewer.close());
        return viewer;
      }
      usual ??= await Viewer.open(shared.browser, "about:blank");
      await usual.page.goto(url);
      t.after(() => usual.reset());
      return usual;
    },
    /** A viewer of the shared daemon, once its waterfall runs. */
    async watch(t, fragment = "", options) {
      const viewer = await shared.view(t, `${shared.daemon.url}#${fragment}`, options);
      await viewer.rows(1);
      return viewer;
    },
    async serve(t, ...options) {
      const daemon = await startDaemon(...options);
      t.after(() => daemon.stop());
      return daemon;
    },
  };
  before(async () => {
    shared.browser = await launchBrowser();
    shared.daemon = await start?.();
  });
  after(async () => {
    await shared.browser?.close();
    await shared.daemon?.stop();
  });
  return shared;
}

/** The frequency of the brightest pixel in a line of the waterfall, and the width of a pixel. */
export async function brightestFrequency(viewer, line = 1) {
  const { startHz, spanHz, layout } = await viewer.picture();
  const pixels = await viewer.pixels("waterfall");
  const pixelHz = spanHz / pixels.width;
  return { hz: startHz + pixels.brightestColumn(line * layout.linePixels) * pixelHz, pixelHz };
}

/** Puts the marker on the strongest peak, until it reads as expected. */
export function assertPeak(viewer, { hz, dbfs }, toleranceHz, toleranceDb) {
  return eventually(async () => {
    await viewer.page.keyboard.press("p");
    const [marker] = await viewer.markers();
    assert.ok(marker, "there is no marker");
    assertNear(marker.hz, hz, toleranceHz);
    assertNear(marker.level, dbfs, toleranceDb);
  });
}
