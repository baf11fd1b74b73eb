// Drives Debian's Firefox and WebKit on a virtual display. Both take WebDriver's commands: WebKit
// over HTTP, and Firefox over its Marionette socket, since Debian has no geckodriver.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { Viewer, findProgram } from "./browser.js";
import { eventually, temporaryFolder } from "./daemon.js";

/** Each command's name in Marionette, and its method and path over HTTP. */
const COMMANDS = {
  go: ["Navigate", "POST", "url"],
  run: ["ExecuteScript", "POST", "execute/sync"],
  act: ["PerformActions", "POST", "actions"],
  shoot: ["TakeScreenshot", "GET", "screenshot"],
  size: ["SetWindowRect", "POST", "window/rect"],
};
const KEYS = { "\n": "\ue007", "\x1b": "\ue00c" };

const FIREFOX_PREFERENCES = {
  "marionette.port": 0,
  // It can then reach only the daemon, which is given by its address.
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "webgl.force-enabled": true,
};

/** Starts a program, which ends with the test together with its children. */
function start(t, program, flags, options) {
  const child = spawn(findProgram(program), flags, { stdio: "ignore", detached: true, ...options });
  const closed = once(child, "exit");
  t.after(() => {
    if (child.exitCode === null) process.kill(-child.pid);
    return closed;
  });
  return child;
}

/** The environment for a browser: a display and a home of its own. */
async function startDisplay(t) {
  const flags = ["-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"];
  const { stdout } = start(t, "Xvfb", flags, { stdio: ["ignore", "pipe", "ignore"] });
  const [number] = await once(stdout, "data");
  return {
    PATH: process.env.PATH,
    HOME: temporaryFolder(),
    DISPLAY: `:${Number(number)}`,
    LANG: "C.UTF-8",
    NO_AT_BRIDGE: "1",
  };
}

async function startFirefox(t, env) {
  const profile = temporaryFolder();
  const lines = Object.entries(FIREFOX_PREFERENCES).map(
    ([name, value]) => `user_pref("${name}", ${value});\n`,
  );
  fs.writeFileSync(`${profile}/user.js`, lines.join(""));
  start(t, "firefox-esr", ["--marionette", "--no-remote", "--profile", profile], { env });
  const port = await eventually(
    () => Number(fs.readFileSync(`${profile}/MarionetteActivePort`)) || assert.fail("no port"),
  );
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  t.after(() => socket.destroy());
  const chunks = socket[Symbol.asyncIterator]();
  let unread = Buffer.alloc(0);
  /** Each message is its length, a colon and JSON. */
  async function receive() {
    for (;;) {
      const first = unread.indexOf(":") + 1;
      const end = first + parseInt(unread.subarray(0, first));
      if (end <= unread.length) {
        const message = JSON.parse(unread.subarray(first, end));
        unread = unread.subarray(end);
        return message;
      }
      unread = Buffer.concat([unread, (await chunks.next()).value ?? assert.fail("Firefox ended")]);
    }
  }
  async function send([name], body) {
    const text = JSON.stringify([0, 1, `WebDriver:${name}`, { full: false, ...body }]);
    socket.write(`${Buffer.byteLength(text)}:${text}`);
    const [, , error, result] = await receive();
    assert.ok(!error, error?.message);
    return result?.value;
  }
  await receive();
  await send(["NewSession"]);
  return send;
}

async function startWebKit(t, env) {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  start(t, "WebKitWebDriver", [`--port=${port}`], { env });
  async function request(method, path, body) {
    const reply = await fetch(`http://127.0.0.1:${port}/${path}`, {
      method,
      body: JSON.stringify(body),
    });
    const { value } = await reply.json();
    assert.ok(reply.ok, `${value?.error}: ${value?.message}`);
    return value;
  }
  await eventually(() => request("GET", "status"));
  const { sessionId } = await request("POST", "session", { capabilities: {} });
  return ([, method, path], body) => request(method, `session/${sessionId}/${path}`, body);
}

export const ENGINES = { Firefox: startFirefox, WebKit: startWebKit };

/** A Viewer whose page has as much of Playwright's interface as a smoke test needs.
 * Firefox gives a script its own copy of each module, so it cannot inspect the page's state. */
export async function openIn(t, engine) {
  const send = await ENGINES[engine](t, await startDisplay(t));
  await send(COMMANDS.size, { x: 0, y: 0, width: 1000, height: 620 });
  const evaluate = (code) => send(COMMANDS.run, { script: `return ${code}`, args: [] });
  const act = (type, actions) => send(COMMANDS.act, { actions: [{ type, id: type, actions }] });
  const element = (selector) => `document.querySelector(${JSON.stringify(selector)})`;
  const click = (x, y) =>
    act("pointer", [
      { type: "pointerMove", x: Math.round(x), y: Math.round(y) },
      ...["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 })),
    ]);
  const type = (text) =>
    act(
      "key",
      [...text].flatMap((key) =>
        ["keyDown", "keyUp"].map((kind) => ({ type: kind, value: KEYS[key] ?? key })),
      ),
    );
  return new Viewer({
    setDefaultTimeout() {},
    on() {},
    evaluate,
    goto: (url) => send(COMMANDS.go, { url }),
    screenshot: async () => Buffer.from(await send(COMMANDS.shoot), "base64"),
    keyboard: { type },
    async click(selector) {
      const { x, y, width, height } = await evaluate(
        `${element(selector)}.getBoundingClientRect().toJSON()`,
      );
      await click(x + width / 2, y + height / 2);
    },
    locator: (selector) => ({
      isVisible: () => evaluate(`${element(selector)}.getClientRects().length > 0`),
      innerText: () => evaluate(`${element(selector)}.innerText`),
      evaluateAll: (read) =>
        evaluate(`(${read})([...document.querySelectorAll(${JSON.stringify(selector)})])`),
    }),
  });
}
