// Real recordings, against figures from SciPy's Welch over each whole file (Hann, 4096 points).
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { assertNear, eventually } from "./support/daemon.js";
import { assertPeak, suite } from "./support/suite.js";

const FOLDER = process.env.SPECTRUMD_RECORDINGS;

const hackrf = (hz) => ({ format: "cs8", sample_rate_hz: 10e6, frequency_hz: hz });

/** `seconds` is near a whole number of loops of the file. */
const RECORDINGS = [
  { file: "g001_868.3M_250k.cu8", seconds: 1.573, hz: 868.3e6 - 60425, dbfs: -9.2 },
  {
    file: "rf-433.000.raw",
    settings: hackrf(433e6),
    seconds: 0.2,
    hz: 433e6 + 922852,
    dbfs: -10.3,
  },
  // Its top is flat for 2 kHz on either side, so the strongest bin may be anywhere there.
  { file: "dmr_call_48k.sigmf-data", seconds: 1.7, hz: 446006250, dbfs: -24.5, toleranceHz: 2000 },
  { file: "meteor_small.wav", seconds: 0.99, hz: -96408, dbfs: -31.9 },
];

const skip = !(FOLDER && fs.existsSync(FOLDER)) && "SPECTRUMD_RECORDINGS names no folder";

describe("real recordings", { skip }, () => {
  const shared = suite();

  for (const { file, settings, seconds, toleranceHz, ...peak } of RECORDINGS) {
    test(`${file} shows its strongest signal at the right frequency and level`, async (t) => {
      const main = { source: path.resolve(FOLDER, file), fps: 5, events: false, ...settings };
      const daemon = await shared.serve(t, [], { config: { receivers: { main } } });
      const viewer = await shared.view(t, `${daemon.url}#waterfall=mean`);
      const { spanHz } = await viewer.rows(1);
      await viewer.page.keyboard.press("3");
      await viewer.type("#integration-time", `${seconds} s`);
      await viewer.shows("#integration-state", /^Done/);
      await viewer.page.keyboard.press("Escape");
      await assertPeak(viewer, peak, toleranceHz ?? spanHz / 4096, 1);
      // The stream's own average agrees with the integration.
      await viewer.page.keyboard.press("v");
      await eventually(async () => {
        const level = await viewer.inspect(
          ({ plot }, hz) => {
            const { levels, startHz, binHz } = plot.drawing.scene.traces.find(
              ({ name }) => name === "average",
            );
            return levels[Math.round((hz - startHz) / binHz)];
          },
          (await viewer.markers())[0].hz,
        );
        assertNear(level, peak.dbfs, 1.5);
      });

      await viewer.keepScreenshot(file);
    });
  }
});
