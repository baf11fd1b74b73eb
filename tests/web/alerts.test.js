// The list of alerts.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { PHONE } from "./support/browser.js";
import { startDaemon } from "./support/daemon.js";
import { flagsFor, recordingOf } from "./support/signals.js";
import { suite } from "./support/suite.js";

describe("alerts", () => {
  const shared = suite(() => startDaemon([...flagsFor(recordingOf([])), "--no-events"]));

  test("the owner sees one come, reads it on a phone, and sends a test", async (t) => {
    const viewer = await shared.watch(t, `token=${shared.daemon.token}`, PHONE);
    await shared.daemon.post("receivers/main/alerts");
    await viewer.shows("#alerts-count", /1 unread/);
    await viewer.assertFits();
    await viewer.page.click("#alerts-count");
    await viewer.shows("#alerts .unread", /This is a test alert/);
    await viewer.shows("#alerts-delivery", /set webhooks/);
    await viewer.page.click("#alerts-test");
    await viewer.shows("#alerts-count", /2 unread/);
    await viewer.keepScreenshot("alerts");
    await viewer.page.click("#alerts button");
    await viewer.shows("#alerts-count", /^Alerts$/);
  });

  test("a guest sees none", async (t) => {
    const viewer = await shared.watch(t);
    assert.ok(await viewer.page.isDisabled("#alerts-open"));
    assert.ok(await viewer.page.isHidden("#alerts-count"));
  });
});
