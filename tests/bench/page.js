// The page's script time for each frame, and its heap over 20000 frames, on the demo at 2.4 MS/s.
// Usage: npm run bench [-- FRAGMENT], such as "persistence=1&traces=live,peak,average,max,min".
import { setTimeout as sleep } from "node:timers/promises";
import { Viewer, launchBrowser } from "../web/support/browser.js";
import { startDaemon } from "../web/support/daemon.js";

const DEVICE = { viewport: { width: 1440, height: 860 } };
const TIMED_FRAMES = 400;
const HEAP_FRAMES = 20000;
const TARGET_MS = 4;
const FLAT_MIB = 1;
const SCRIPT_EVENTS = ["FireAnimationFrame", "FunctionCall", "RunMicrotasks"];

/** @typedef {{frames: number, draws: number}} Counts */

/** @param {Viewer} viewer @param {number} frames @returns {Promise<Counts>} */
async function afterFrames(viewer, frames) {
  const count = () => viewer.page.evaluate(() => window.counts);
  const goal = (await count()).frames + frames;
  while ((await count()).frames < goal) await sleep(500);
  return count();
}

/** Each of the page's callbacks, with the promise jobs that it leads to, in the CPU time of its
 * thread. Chromium's own ScriptDuration leaves out promise jobs, where frames are decoded.
 * @param {import("playwright-core").Browser} browser @param {Viewer} viewer */
async function timeScript(browser, viewer) {
  await browser.startTracing(viewer.page, { categories: ["devtools.timeline", "v8.execute"] });
  const before = await afterFrames(viewer, 0);
  const after = await afterFrames(viewer, TIMED_FRAMES);
  const spans = JSON.parse(await browser.stopTracing())
    .traceEvents.filter(({ name, tdur }) => tdur && SCRIPT_EVENTS.includes(name))
    .sort((a, b) => a.ts - b.ts || b.dur - a.dur);
  let [drawingUs, otherUs, coveredUntil] = [0, 0, 0];
  for (const { name, ts, dur, tdur } of spans) {
    if (ts < coveredUntil) continue;
    if (name === "FireAnimationFrame") drawingUs += tdur;
    else otherUs += tdur;
    coveredUntil = ts + dur;
  }
  const [frames, draws] = [after.frames - before.frames, after.draws - before.draws];
  // A busy machine draws only some frames, so each is charged for a whole picture.
  const [drawMs, otherMs] = [drawingUs / 1000 / draws, otherUs / 1000 / frames];
  console.log(`Script: ${(drawMs + otherMs).toFixed(2)} ms a frame`);
  console.log(`  ${drawMs.toFixed(2)} ms to draw (${draws} pictures)`);
  console.log(`  ${otherMs.toFixed(2)} ms to decode and for all else (${frames} frames)`);
  return drawMs > 0 && drawMs + otherMs < TARGET_MS;
}

/** What is left after a collection, array buffers included. @param {Viewer} viewer */
async function heapMiB(viewer) {
  const session = await viewer.page.context().newCDPSession(viewer.page);
  // Array buffers are freed after the collection that finds them dead.
  for (let round = 0; round < 2; round++) await session.send("HeapProfiler.collectGarbage");
  const { usedSize, backingStorageSize = 0 } = await session.send("Runtime.getHeapUsage");
  await session.detach();
  return (usedSize + backingStorageSize) / 2 ** 20;
}

/** @param {Viewer} viewer @param {string} label */
async function watchHeap(viewer, label) {
  const sizes = [await heapMiB(viewer)];
  for (let quarter = 0; quarter < 4; quarter++) {
    await afterFrames(viewer, HEAP_FRAMES / 4);
    sizes.push(await heapMiB(viewer));
  }
  const list = sizes.map((size) => size.toFixed(1)).join(", ");
  console.log(`Heap and array buffers every ${HEAP_FRAMES / 4} frames, ${label}: ${list} MiB`);
  return sizes.at(-1) - sizes[0] < FLAT_MIB;
}

const daemon = await startDaemon(["--source", "demo", "--fps", 20]);
const browser = await launchBrowser();
try {
  const url = `${daemon.url}#${process.argv[2] ?? ""}`;
  const viewer = await Viewer.open(browser, url, { device: DEVICE });
  await viewer.countFrames();
  // Fast frames, each with a line of its own, fill the ring of rows before the heap is read.
  await daemon.patch({ fps: 400 });
  await viewer.inspect(({ app }) => app.store.set({ lineS: 0.001 }));
  await afterFrames(viewer, 4000);
  const flatVisible = await watchHeap(viewer, "visible");
  await viewer.suspendAnimation();
  const flatHidden = await watchHeap(viewer, "hidden");
  await viewer.page.evaluate(() => window.resumeAnimation());

  await daemon.patch({ fps: 20 });
  await viewer.inspect(({ app }) => app.store.set({ lineS: 0.04 }));
  await afterFrames(viewer, 300);
  const quick = await timeScript(browser, viewer);
  await viewer.close();
  process.exitCode = flatVisible && flatHidden && quick ? 0 : 1;
} finally {
  await browser.close();
  await daemon.stop();
}
