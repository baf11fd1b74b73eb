import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startDaemon } from "./support/daemon.js";
import { suite } from "./support/suite.js";

describe("a first visit", () => {
  const shared = suite(() => startDaemon(["--source", "demo", "--fps", 5, "--no-events"]));

  test("loads the page over a handful of connections", async (t) => {
    const viewer = await shared.view(t, "about:blank", {});
    const session = await viewer.page.context().newCDPSession(viewer.page);
    const connections = [];
    session.on("Network.responseReceived", ({ response }) => {
      if (!response.url.includes("/api/")) connections.push(response.connectionId);
    });
    await session.send("Network.enable");
    await viewer.visit(shared.daemon.url);
    const count = new Set(connections).size;
    t.diagnostic(`${connections.length} files over ${count} connections`);
    // Chromium opens six at a time. On a busy machine some idle out, and are opened again.
    assert.ok(connections.length > 80 && count <= 18);
  });
});
