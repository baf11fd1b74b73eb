// Drives the page in the Chromium on PATH.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";
import { PATIENCE_MS, eventually } from "./daemon.js";

/** Low, since the software GPU's time goes with the waterfall's area. */
export const DESKTOP = { viewport: { width: 1024, height: 460 }, timezoneId: "Asia/Kolkata" };
export const PHONE = {
  viewport: { width: 390, height: 664 },
  deviceScaleFactor: 2,
  isMobile: true,
  hasTouch: true,
};

/** A name that reaches loopback but is no secure context, like a host on a LAN. */
export const LAN_HOST = "receiver.test";

/** The first four start a renderer that no test uses, for each context. The list replaces
 * Playwright's own, and the rest are the entries of that which matter here. */
const DISABLED_FEATURES = [
  "PreloadTopChromeWebUI",
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "SpareRendererForSitePerProcess",
  "HttpsUpgrades",
  "PaintHolding",
  "MediaRouter",
  "Translate",
];

export function findProgram(...names) {
  const folders = [...process.env.PATH.split(path.delimiter), "/usr/sbin"];
  const found = names.flatMap((name) => folders.map((f) => path.join(f, name))).find(fs.existsSync);
  assert.ok(found, `${names[0]} is not installed`);
  return found;
}

export function launchBrowser(...flags) {
  return chromium.launch({
    executablePath: findProgram("chromium", "chromium-browser", "google-chrome"),
    args: [
      // Only WebGL goes through the software GPU; compositing there would be much slower.
      "--disable-gpu",
      "--enable-unsafe-swiftshader",
      "--no-proxy-server",
      `--disable-features=${DISABLED_FEATURES}`,
      `--host-resolver-rules=MAP ${LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
      ...flags,
    ],
  });
}

/** "−12.5 dBFS" or "433.920 5 MHz" as a number, in hertz for a frequency. */
export function numberIn(text) {
  const [, digits, prefix] = text
    .replaceAll("\u202f", "")
    .replace("−", "-")
    .match(/([-+]?[\d.]+)(?: ([kM])Hz)?/);
  return Number(`${digits}e${{ k: 3, M: 6 }[prefix] ?? 0}`);
}

/** The box of each text in one picture. */
function labelBoxes({ plot }) {
  const { context } = plot.drawing.canvas;
  const boxes = [];
  context.fillText = (text, x, y) => {
    const size = context.measureText(text);
    const [left, right] = [x - size.actualBoundingBoxLeft, x + size.actualBoundingBoxRight];
    const [top, bottom] = [y - size.actualBoundingBoxAscent, y + size.actualBoundingBoxDescent];
    boxes.push({ text, left, right, top, bottom });
  };
  plot.drawNow();
  delete context.fillText;
  return boxes.filter((box) => box.text);
}

/** The page in a browser context of its own. */
export class Viewer {
  /** Uncaught errors, and whatever the content security policy blocked. */
  faults = [];

  static async open(browser, url, { device = DESKTOP, prepare, ...options } = {}) {
    const context = await browser.newContext({ ...device, ...options });
    const viewer = new Viewer(await context.newPage());
    await prepare?.(viewer.page);
    await viewer.page.goto(url);
    return viewer;
  }

  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (message) => {
      if (/Content Security Policy|WebGL: INVALID|GL_INVALID/.test(message.text()))
        this.faults.push(message.text());
    });
  }

  /** Opens a link. If the page is already loaded, it is given a new page's state and a new stream
   * instead, which takes a fraction of the time. */
  async visit(url) {
    const [address, fragment = ""] = url.split("#");
    if (this.page.url().split("#")[0] !== address) {
      await this.page.goto(url);
      return;
    }
    await this.inspect(async ({ app, plot }, hash) => {
      const { createApp } = await import(new URL("model/app.js", location.href));
      app.api.token = null;
      sessionStorage.clear();
      app.signal.clear();
      app.store.set(createApp(app.features).store.state);
      plot.drawNow();
      history.replaceState(null, "", hash);
      dispatchEvent(new HashChangeEvent("hashchange"));
    }, `#${fragment}`);
  }

  /** Undoes what a test leaves outside the page's state. */
  async reset() {
    await this.page.mouse.move(0, 0);
    await this.page.evaluate(() => {
      for (const dialog of document.querySelectorAll("dialog")) dialog.close();
      document.activeElement.blur();
      localStorage.clear();
      sessionStorage.clear();
    });
    await this.page.setViewportSize(DESKTOP.viewport);
    assert.deepEqual(this.faults.splice(0), []);
  }

  async close() {
    await this.page.context().close();
    assert.deepEqual(this.faults, []);
  }

  /** Runs a function of `{app, plot}` in the page. */
  inspect(probe, argument) {
    const call = `(main) => (${probe})(main, ${JSON.stringify(argument)})`;
    return this.page.evaluate(`import(new URL("main.js", location.href)).then(${call})`);
  }

  /** The picture on screen: its layout, its scales and the newest frame's grid. */
  picture() {
    return this.inspect(({ plot }) => {
      const { layout, scene } = plot.drawing;
      const { binHz, bins, time, durationS } = scene.signal.frame ?? {};
      const box = document.getElementById("plot").getBoundingClientRect();
      return {
        ...scene.range,
        spanHz: scene.range.stopHz - scene.range.startHz,
        binHz,
        bins,
        time,
        middleTime: time + durationS / 2,
        layout,
        levels: scene.levels,
        top: box.top,
        period: scene.period,
        newestSerial: scene.signal.rows.list[scene.lines[0].live.end - 1]?.serial,
        // The newest line with a frame, below the markers' tips. A busy machine leaves gaps.
        liveLine: scene.lines.findIndex(({ live }, line) => line > 5 && live.first < live.end),
      };
    });
  }

  /** Waits until a live row has been drawn, and then this many more. */
  async rows(count = 3) {
    const newestSerial = await eventually(async () => {
      const picture = await this.picture();
      assert.ok(picture.newestSerial >= 0, "the waterfall has no live row");
      return picture.newestSerial;
    });
    return eventually(async () => {
      const picture = await this.picture();
      assert.ok(picture.newestSerial >= newestSerial + count, "the waterfall stands still");
      return picture;
    });
  }

  /** Where a frequency is on the page, half-way down the trace. */
  async pointAt(hz) {
    const { startHz, spanHz, layout, top } = await this.picture();
    const { x, y, width, height } = layout.trace;
    return { x: x + ((hz - startHz) / spanHz) * width, y: top + y + height / 2 };
  }

  /** Where a frequency and a time are on the waterfall, and the line that shows that time. */
  async spotAt(hz, time) {
    const { startHz, spanHz, layout, top, period } = await this.picture();
    const line = (period.to - time) / period.lineS;
    return {
      x: layout.waterfall.x + ((hz - startHz) / spanHz) * layout.waterfall.width,
      y: top + layout.waterfall.y + (line * layout.linePixels) / layout.ratio,
      line: Math.floor(line),
    };
  }

  /** The file that an action makes the browser save. */
  async download(action) {
    const [file] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return { name: file.suggestedFilename(), content: fs.readFileSync(await file.path()) };
  }

  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  labels() {
    return this.inspect(labelBoxes);
  }

  drawsLabel(pattern) {
    return eventually(async () => {
      const texts = (await this.labels()).map((box) => box.text);
      assert.ok(
        texts.some((text) => pattern.test(text)),
        `${pattern} is not among ${texts.join(" | ")}`,
      );
    });
  }

  markers() {
    return this.inspect(async ({ plot }) => {
      const { markerReadings } = await import(
        new URL("features/measure/markers.js", location.href)
      );
      return markerReadings(plot.drawNow().scene);
    });
  }

  async pause() {
    await this.page.keyboard.press("Space");
    await this.shows("#state", /^Paused$/);
    await this.inspect(({ plot }) => void plot.drawNow());
  }

  /** Nothing in the bars is cut off, squeezed or outside the window. */
  async assertFits() {
    const misfits = await this.page
      .locator("header > *, header input, nav > button, #audio-bar > *, footer > *")
      .evaluateAll((all) =>
        all
          .filter((element) => {
            const { left, right, bottom, width } = element.getBoundingClientRect();
            const outside =
              width > 0 && left < element.parentElement.getBoundingClientRect().left - 1;
            const squeezed =
              element.matches("button, input") && element.scrollWidth > element.clientWidth + 1;
            return outside || right > innerWidth + 1 || bottom > innerHeight + 1 || squeezed;
          })
          .map((element) => element.id || element.textContent),
      );
    assert.deepEqual(misfits, []);
  }

  text(selector) {
    return this.page.locator(selector).innerText();
  }

  async shows(selector, pattern) {
    await eventually(async () => {
      assert.ok(await this.page.locator(selector).isVisible(), `${selector} is hidden`);
      assert.match(await this.text(selector), pattern);
    });
  }

  /** Waits for the figure in an element to come within a tolerance. */
  async reads(selector, expected, tolerance) {
    await eventually(async () => {
      const text = await this.text(selector);
      assert.ok(Math.abs(numberIn(text) - expected) <= tolerance, `${text} is not ${expected}`);
    });
  }

  /** Opens the fold that holds a control, if there is one. */
  async unfold(selector) {
    const summary = this.page.locator(`details:not([open]):has(${selector}) > summary`);
    if (await summary.isVisible()) await summary.click();
  }

  async type(selector, text) {
    await this.unfold(selector);
    await this.page.locator(selector).fill(text);
    await this.page.keyboard.press("Enter");
  }

  async drag(from, to, key) {
    if (key) await this.page.keyboard.down(key);
    await this.page.mouse.move(from.x, from.y);
    await this.page.mouse.down();
    await this.page.mouse.move(to.x, to.y, { steps: 3 });
    await this.page.mouse.up();
    if (key) await this.page.keyboard.up(key);
  }

  /** Puts fingers down on the first list of [x, y], moves them through the rest, and lifts them. */
  async touch(...steps) {
    const session = await this.page.context().newCDPSession(this.page);
    for (const [index, points] of [...steps, []].entries()) {
      const type = points.length === 0 ? "touchEnd" : index === 0 ? "touchStart" : "touchMove";
      const touchPoints = points.map(([x, y], id) => ({ x, y, id }));
      await session.send("Input.dispatchTouchEvent", { type, touchPoints });
    }
    await session.detach();
  }

  /** What the screen really shows of the trace or the waterfall, in device pixels. */
  async pixels(part) {
    const { layout, top } = await this.picture();
    const png = PNG.sync.read(await this.page.screenshot());
    const [x, y, width, height] = [
      layout[part].x,
      layout[part].y + top,
      layout[part].width,
      layout[part].height,
    ].map((length) => Math.round(length * layout.ratio));
    return new Pixels(png, { x, y, width, height });
  }

  /** From now on, `window.counts` holds the frames that were taken in and the pictures drawn. */
  countFrames() {
    return this.inspect(({ app: { signal }, plot }) => {
      const counts = (window.counts = { frames: 0, draws: 0 });
      const add = signal.add.bind(signal);
      signal.add = (frame, state) => {
        counts.frames += frame.kind === "spectrum";
        add(frame, state);
      };
      plot.afterDraw.push(() => counts.draws++);
    });
  }

  /** As in a hidden tab, animation frames wait until `window.resumeAnimation()`, which counts them. */
  suspendAnimation() {
    return this.page.evaluate(() => {
      const request = window.requestAnimationFrame;
      const waiting = [];
      window.requestAnimationFrame = (callback) => waiting.push(callback);
      window.resumeAnimation = () => {
        window.requestAnimationFrame = request;
        waiting.forEach((callback) => callback());
        return waiting.length;
      };
    });
  }

  /** Keeps a screenshot where $SPECTRUMD_SCREENSHOTS names a folder. */
  async keepScreenshot(name) {
    const folder = process.env.SPECTRUMD_SCREENSHOTS;
    if (!folder) return;
    await this.rows(100);
    await this.page.screenshot({ path: path.join(folder, `${name}.png`) });
  }
}

export class Pixels {
  constructor(png, box = { x: 0, y: 0, width: png.width, height: png.height }) {
    Object.assign(this, box, { png });
  }

  colour(x, y) {
    const at = ((this.y + y) * this.png.width + this.x + x) * 4;
    return [...this.png.data.subarray(at, at + 3)];
  }

  brightness(x, y) {
    const [red, green, blue] = this.colour(x, y);
    return 0.21 * red + 0.72 * green + 0.07 * blue;
  }

  /** The middle of the brightest columns in a line. */
  brightestColumn(y, from = 0, to = this.width) {
    const line = Array.from({ length: to - from }, (_, x) => this.brightness(from + x, y));
    const highest = Math.max(...line);
    return from + (line.indexOf(highest) + line.lastIndexOf(highest) + 1) / 2;
  }
}
