// The reconnecting socket's timing, which would take too long in a browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiError } from "../../web/protocol/api.js";
import { ReconnectingSocket } from "../../web/protocol/socket.js";

const settle = async () => {
  for (let turn = 0; turn < 20; turn++) await null;
};

/** Connects with fake timers. `made` lists the WebSockets, and `log` what the handler was given. */
async function connect(t, { probeStatus = 426, decode = String } = {}) {
  t.mock.timers.enable();
  t.mock.method(Math, "random", () => 0.5);
  const [made, log] = [[], []];
  globalThis.WebSocket = class {
    static OPEN = 1;
    sent = [];
    constructor() {
      made.push(this);
    }
    accept() {
      this.readyState = WebSocket.OPEN;
      this.onopen();
    }
    send(text) {
      this.sent.push(text);
    }
    close() {
      this.readyState = 3;
    }
  };
  const api = {
    url: (path) => new URL(path, "http://receiver.test/"),
    request: () => Promise.reject(new ApiError(probeStatus, "too many viewers")),
  };
  const socket = new ReconnectingSocket(api, {
    endpoint: () => ({ path: "stream", probe: { status: 426 } }),
    opened() {},
    message: (message) => log.push(message),
    decode,
    binary: (decoded) => log.push(decoded),
    failed: (failure) => log.push(failure.message ?? failure) > 0,
    ping: "ping",
  });
  await socket.connect();
  async function advance(ms) {
    t.mock.timers.tick(ms);
    await settle();
  }
  return { socket, made, log, advance };
}

test("a silent server is pinged, and then given up", async (t) => {
  const { made, log, advance } = await connect(t);
  made[0].accept();
  for (let check = 0; check < 2; check++) await advance(5000);
  assert.deepEqual([made[0].sent, log], [['"ping"'], []]);
  await advance(5000);
  assert.deepEqual(log, ["The server has stopped answering."]);
  await advance(400);
  assert.equal(made.length, 2);
});

test("retries back off up to 5 s, and end with close()", async (t) => {
  const { socket, made, advance } = await connect(t);
  for (const waitMs of [400, 640, 1024, 1639, 2622, 4195, 5000, 5000]) {
    const count = made.length;
    made.at(-1).onclose({});
    await settle();
    await advance(waitMs - 2);
    assert.equal(made.length, count, `before ${waitMs} ms`);
    await advance(3);
    assert.equal(made.length, count + 1, `after ${waitMs} ms`);
  }
  made.at(-1).onclose({});
  await settle();
  socket.close();
  await advance(60000);
  assert.equal(made.length, 9);
});

for (const [probeStatus, reason] of [
  [429, /too many viewers/],
  [426, /does not get through/],
]) {
  test(`a failed handshake is explained by a plain request that gets ${probeStatus}`, async (t) => {
    const { made, log } = await connect(t, { probeStatus });
    made[0].onclose({});
    await settle();
    assert.match(log[0], reason);
  });
}

test("messages wait for a frame being decoded, and none outlives its connection", async (t) => {
  const decoding = [];
  const decode = () => new Promise((resolve) => decoding.push(resolve));
  const { socket, made, log } = await connect(t, { decode });
  made[0].accept();
  for (const data of [new ArrayBuffer(1), '"text"', new ArrayBuffer(1), '"late text"'])
    made[0].onmessage({ data });
  assert.deepEqual(log, []);
  decoding[0]("frame");
  await settle();
  await socket.connect();
  decoding[1]("late frame");
  await settle();
  assert.deepEqual(log, ["frame", "text"]);
});
