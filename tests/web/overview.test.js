import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bandsOf } from "../../web/features/overview/spectra.js";
import { stateOf } from "../../web/features/overview/tile.js";
import { PHONE } from "./support/browser.js";
import { assertNear, emulatedDongle, eventually, startDaemon } from "./support/daemon.js";
import { suite } from "./support/suite.js";

const TONE_HZ = 100.3e6;
const MARKUP = '<img src="x">';

test("tunings that overlap share a band, and a wide sweep has its own", () => {
  const range = (startMhz, stopMhz) => ({ startHz: startMhz * 1e6, stopHz: stopMhz * 1e6 });
  const tunings = [range(433, 435), range(99, 101), range(100, 102)];
  assert.deepEqual(bandsOf(tunings), [range(99, 102), range(433, 435), range(99, 435)]);
  assert.deepEqual(bandsOf([...tunings, range(24, 1700)]), [
    range(99, 102),
    range(24, 1700),
    range(433, 435),
  ]);
});

test("a site is offline since its last frame, or after a restart since its last row", () => {
  const status = { state: "waiting", site: { last_frame: 1800000000 }, history: { to: 17e8 } };
  assert.equal(stateOf(status, "utc").text, "Offline since 2027-01-15 08:00 UTC");
  status.site.last_frame = null;
  assert.equal(stateOf(status, "utc").text, "Offline since 2023-11-14 22:13 UTC");
});

test("a site whose history is still being fetched says so", () => {
  const status = (missingS) => ({ state: "running", replication: { history_missing_s: missingS } });
  assert.equal(stateOf(status(3), "utc").text, "Live");
  assert.equal(stateOf(status(90), "utc").text, "Live, catching up");
});

describe("the overview", () => {
  const shared = suite(() => {
    const receivers = {
      roof: { source: "rtlsdr", events: false },
      pipe: { source: "-", format: "cu8", sample_rate_hz: "1M", events: false },
    };
    return startDaemon([], { config: { receivers }, ...emulatedDongle(`tone=${TONE_HZ}:-20`) });
  });

  test("shows each receiver, with a tone where it is, and leads to its page", async (t) => {
    const viewer = await shared.view(t, shared.daemon.url);
    const { page } = viewer;
    await page.click("#overview");
    await viewer.shows("#overview-tiles a:first-child", /roof\n98.8 MHz to 101.2 MHz\nLive/);
    await viewer.shows("#overview-none", /Nothing was heard/);
    const place = await page.$eval("#overview-tiles canvas", (canvas) => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 1);
      const greens = [...data.filter((_, index) => index % 4 === 1)];
      return (greens.indexOf(Math.max(...greens)) + 0.5) / canvas.width;
    });
    assertNear(98.8e6 + place * 2.4e6, TONE_HZ, 20e3);
    await eventually(() => assert.match(page.url(), /overview=1/));

    await page.click("#overview-tiles a:nth-child(2)");
    await eventually(() => assert.match(page.url(), /#receiver=pipe$/));
    assert.ok(await page.isHidden("#overview-dialog"));
  });

  test("gives one row to what several heard, and says whose clock is too far off", async (t) => {
    const heard = (receiver, dbfs, dbm) => ({
      receiver,
      peak_dbfs: dbfs,
      peak_dbm: dbm,
      ...(dbm ? { snr_db: 12, bandwidth_hz: 130e3 } : { snr_db: 17, bandwidth_hz: 10e3 }),
    });
    const row = { time: 1800000000.25, duration_s: 0.1, frequency_hz: 433.92e6, bandwidth_hz: 1e4 };
    const json = {
      transmissions: [
        { ...row, modulation: "ook", heard: [heard("barn", -40, null), heard("roof", -31, -81)] },
        { ...row, modulation: null, heard: [heard(MARKUP, -50, null)] },
      ],
      clocks: [
        { receiver: "barn", offset_s: 0.02, is_comparable: true },
        { receiver: MARKUP, offset_s: -3, is_comparable: false },
      ],
    };
    const viewer = await shared.view(t, shared.daemon.url, { device: PHONE });
    const { page } = viewer;
    await page.route("**/transmissions?*", (route) => route.fulfill({ json }));
    await viewer.rows(1);
    await viewer.assertFits();
    await page.click("#overview");
    await viewer.shows(
      "#overview-clocks",
      /clock of <img src="x"> is 3 s behind.*too much to tell/,
    );
    const cells = await page.$$eval("#overview-table tr", (rows) =>
      rows.map(({ children }) => [...children].slice(3).map((cell) => cell.textContent)),
    );
    assert.deepEqual(cells, [
      ["Kind", MARKUP, "barn", "roof"],
      ["OOK", "–", "−40.0", "−31.0"],
      ["", "−50.0", "–", "–"],
    ]);
    await viewer.shows("#overview-table b", /^−31\.0$/);
    await viewer.shows("#overview-legend", /in dBFS/);
  });
});
