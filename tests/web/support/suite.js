import assert from "node:assert/strict";
import { after, before } from "node:test";
import { Viewer, launchBrowser } from "./browser.js";
import { assertNear, eventually, startDaemon } from "./daemon.js";

/** Within describe(): one browser and one page for the suite. `start` may give a daemon that all its
 * tests share. A viewer with options, and a daemon from serve(), end with their test. */
export function suite(start) {
  let reused;
  const shared = {
    async view(t, url, options) {
      if (options) {
        // The shared page would go on drawing.
        await reused?.page.goto("about:blank");
        const viewer = await Viewer.open(shared.browser, url, options);
        t.after(() => viewer.close());
        return viewer;
      }
      reused ??= await Viewer.open(shared.browser, "about:blank");
      await reused.visit(url);
      t.after(() => reused.reset());
      return reused;
    },
    /** A viewer of the shared daemon, once its waterfall runs. */
    async watch(t, fragment = "", options) {
      const viewer = await shared.view(t, `${shared.daemon.url}#${fragment}`, options);
      await viewer.rows(1);
      const owner = fragment.includes("token=");
      await eventually(async () =>
        assert.equal(await viewer.inspect(({ app }) => app.store.state.access.owner), owner),
      );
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

/** Waits until the brightest pixel of a waterfall line is at a frequency, within `pixels` plus
 * `toleranceHz`. The line is the one that shows `time`, or else a recent one. */
export function assertBrightestAt(viewer, expectedHz, { time, pixels = 0, toleranceHz = 0 }) {
  return eventually(async () => {
    const { startHz, spanHz, layout, liveLine } = await viewer.picture();
    const line = time === undefined ? liveLine : (await viewer.spotAt(expectedHz, time)).line;
    assert.ok(line >= 0, "the line is not on screen");
    const image = await viewer.pixels("waterfall");
    const pixelHz = spanHz / image.width;
    // Without a gutter, the time's labels lie over the left edge.
    const from = layout.gutter ? 0 : Math.round(60 * layout.ratio);
    const hz = startHz + image.brightestColumn(line * layout.linePixels, from) * pixelHz;
    assertNear(hz, expectedHz, pixels * pixelHz + toleranceHz);
    return { hz, pixelHz };
  });
}
