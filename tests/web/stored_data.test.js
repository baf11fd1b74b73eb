// What users keep from 0.1.0. The data file holds what that release's page wrote; never change it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { assertNear, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { BURST, importMonth } from "./support/month.js";
import { STRONG, flagsFor, recordingOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

const OLD = JSON.parse(fs.readFileSync(new URL("data/browser-0.1.0.json", import.meta.url)));
const oldValue = (name) => JSON.parse(OLD.localStorage[`spectrumd:1:/:${name}`]);

describe("what 0.1.0 left in a browser", () => {
  const shared = suite(() => {
    const folder = temporaryFolder();
    importMonth(folder);
    fs.writeFileSync(`${folder}/state/token`, `${oldValue("token")}\n`, { mode: 0o600 });
    return startDaemon([...flagsFor(recordingOf([STRONG])), "--fft-size", 64, "--no-events"], {
      folder,
    });
  });

  test("a permalink opens with every field, and shows the burst that it was made for", async (t) => {
    const viewer = await shared.view(t, shared.daemon.url + OLD.permalink);
    await eventually(async () => {
      assert.deepEqual(
        (await viewer.markers()).map(({ levelText }) => levelText),
        ["−20.0 dB", "−70.0 dB"],
      );
    });
    const expected = {
      receiverId: "month",
      zoom: { startHz: 433.3e6, stopHz: 433.7e6 },
      traces: ["max", "min"],
      averageS: 10,
      persistence: true,
      waterfall: "mean",
      lineS: 60,
      until: BURST.time + 3600,
      colourMap: "viridis",
      manualLevels: { bottom: -80, top: -10, colourMin: -75, colourMax: -15 },
      unit: "density",
      clock: "local",
      traceShare: 0.55,
      labels: false,
      markers: [433.5e6, 433.6e6],
      channel: { startHz: 433.475e6, stopHz: 433.525e6 },
      trend: false,
      showEvents: false,
      vfo: { frequencyHz: 433.5e6, mode: "usb", lowHz: 200, highHz: 2400 },
    };
    const state = await viewer.inspect(({ app }) => app.store.state);
    for (const [key, value] of Object.entries(expected)) assert.deepEqual(state[key], value, key);

    await viewer.press("Export");
    await viewer.press("Copy permalink");
    const fieldsOf = (hash) => hash.slice(1).split("&").sort();
    const { hash } = new URL(await viewer.page.inputValue("#link"));
    assert.deepEqual(fieldsOf(hash), fieldsOf(OLD.permalink));
  });

  test("the token, the reference, an integration and the audio settings are all there", async (t) => {
    // The server holds the integration itself, so the stored key is swapped for one that it knows.
    const { key } = await shared.daemon.post("receivers/main/integrations?seconds=0.5");
    const items = JSON.stringify(OLD.localStorage).replace(oldValue("integration:main").key, key);
    const viewer = await shared.view(t, `${shared.daemon.url}healthz`);
    const { page } = viewer;
    await page.evaluate((values) => Object.assign(localStorage, values) && null, JSON.parse(items));
    await page.goto(`${shared.daemon.url}#traces=average&listen=${STRONG.hz},am`);
    await viewer.rows(1);
    await eventually(async () => assert.ok(await page.isEnabled("#frequency_hz"), "not the owner"));

    const controls = ["volume", "agc", "gain", "deemphasis"].map((id) =>
      page.inputValue(`#audio-${id}`),
    );
    assert.deepEqual(await Promise.all(controls), ["0.3", "off", "25", "75"]);

    await viewer.press("Measure");
    await viewer.shows("#integration-state", /^Done/);
    const reference = await viewer.inspect(({ app }) => {
      const { mean, peak, ...rest } = app.store.state.reference;
      return { ...rest, mean: [...mean], peak: [...peak] };
    });
    assert.deepEqual(reference, oldValue("reference:main"));
    await page.getByLabel("Subtract").check();
    await page.keyboard.press("p");
    await eventually(async () => {
      const [{ level, levelText }] = await viewer.markers();
      assert.match(levelText, / dB$/);
      assertNear(level, 0, 1);
    });
    assert.equal(await page.isVisible("#reference-warning"), false);
  });
});
