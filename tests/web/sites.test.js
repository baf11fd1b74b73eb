import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { describe, test } from "node:test";
import { findProgram } from "./support/browser.js";
import { emulatedDongle, eventually, startDaemon, temporaryFolder } from "./support/daemon.js";
import { assertBrightestAt, assertPeak, suite } from "./support/suite.js";

const TONE = { hz: 100.3e6, dbfs: -20 };
const MARKUP = '<img src="x"> & co';

/** Gives the flags that name it. Daemons keep trying until it listens. */
async function startBroker(t) {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const config = `${temporaryFolder()}/mosquitto.conf`;
  fs.writeFileSync(config, `listener ${port} 127.0.0.1\nallow_anonymous true\n`);
  const program = findProgram("mosquitto");
  const broker = spawn(program, ["-c", config], { stdio: "ignore" });
  t.after(() => broker.kill());
  return ["--mqtt-broker", `127.0.0.1:${port}`];
}

describe("a hub", () => {
  const shared = suite();

  test("shows sites as they appear, and sends what needs samples to their page", async (t) => {
    const broker = await startBroker(t);
    const hub = await shared.serve(t, [...broker, "--mqtt-follow", "sites/+"]);
    const viewer = await shared.view(t, `${hub.url}#token=${hub.token}`);
    const { page } = viewer;
    await viewer.shows("#banner-headline", /no sites yet/);

    const site = [...broker, "--mqtt-spectrum", "--no-events", "--mqtt-topic"];
    const url = "https://roof.example.org/";
    const { env } = emulatedDongle(`tone=${TONE.hz}:${TONE.dbfs}`);
    await shared.serve(t, [...site, "sites/roof", "--site-name", MARKUP, "--site-url", url], {
      env,
    });
    await viewer.rows(2);
    await assertBrightestAt(viewer, TONE.hz, { pixels: 2, toleranceHz: 1000 });
    await assertPeak(viewer, TONE, 1000, 2);
    assert.equal(await page.textContent("#source-name"), MARKUP);
    assert.equal(await page.getAttribute("footer .site-link", "href"), `${url}#receiver=main`);
    assert.match(await page.getAttribute("#listen", "title"), /samples stay at the site/);
    assert.match(await page.getAttribute("#frequency_hz", "title"), /Only its own page/);

    await viewer.inspect(({ app }) =>
      app.store.set({ zoom: { startHz: 100.29e6, stopHz: 100.31e6 } }),
    );
    await page.waitForSelector("#site-zoom .site-link");

    const barn = await startDaemon(["--source", "demo", ...site, "sites/barn"]);
    try {
      await page.selectOption("#receiver", "barn.main");
      await eventually(async () => assert.ok(await page.isHidden("footer .site-link")));
      await viewer.rows(1);
    } finally {
      await barn.stop();
    }
    await viewer.shows("#banner", /Waiting for the site.*The site is offline/s);
  });
});
