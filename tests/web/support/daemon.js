// Runs the real daemon.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BINARY = path.resolve(process.env.SPECTRUMD_BINARY ?? `${ROOT}/build/spectrumd`);

/** Generous, since a cold kernel cache on a busy machine is slow. */
export const PATIENCE_MS = Number(process.env.SPECTRUMD_PATIENCE_S ?? 90) * 1000;

/** Retries until `check` stops throwing, and gives its result. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(40);
    }
  }
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(
    Math.abs(actual - expected) <= tolerance,
    `${actual} is not ${expected} ± ${tolerance}`,
  );
}

let scratch;

/** A new folder, which is removed when the process ends. */
export function temporaryFolder() {
  if (!scratch) {
    scratch = fs.mkdtempSync(path.join(os.tmpdir(), "spectrumd-web-"));
    process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));
  }
  return fs.mkdtempSync(`${scratch}/`);
}

/** Gives a daemon that is listening. The caller stops it. */
export async function startDaemon(
  flags,
  { config, env, port = 0, folder = temporaryFolder() } = {},
) {
  const all = ["--listen", `127.0.0.1:${port}`, "--state-dir", `${folder}/state`, ...flags];
  all.push("--no-prebuild");
  if (config) {
    fs.writeFileSync(`${folder}/config.json`, JSON.stringify(config));
    all.push("--config", `${folder}/config.json`);
  }
  const child = spawn(BINARY, all.map(String), { env: { ...process.env, ...env } });
  const closed = once(child, "close");
  let log = "";
  const address = await new Promise((resolve, reject) => {
    for (const output of [child.stdout, child.stderr]) {
      output.on("data", (text) => {
        const found = (log += text).match(/listening on http:\/\/(\S+:\d+)\//);
        if (found) resolve(found[1]);
      });
    }
    closed.then(() => reject(new Error(`The daemon exited:\n${log}`)), reject);
  });
  const url = `http://${address}/`;
  let token = fs.readFileSync(`${folder}/state/token`, "utf8").trim();

  async function request(method, route, body) {
    const headers = { Authorization: `Bearer ${token}`, Connection: "close" };
    const reply = await fetch(`${url}api/v1/${route}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const json = await reply.json();
    assert.ok(reply.ok, json.error?.message);
    return json;
  }

  return {
    url,
    address,
    get token() {
      return token;
    },
    folder,
    port: Number(new URL(url).port),
    stdin: child.stdin,
    request,
    get: (route) => request("GET", route),
    post: (route) => request("POST", route),
    settings: async () => (await request("GET", "config")).receivers.main,
    patch: (main) => request("PATCH", "config", { receivers: { main } }),
    reload: () => child.kill("SIGHUP"),
    async changeToken(text) {
      const old = { headers: { Authorization: `Bearer ${token}`, Connection: "close" } };
      fs.writeFileSync(`${folder}/state/token`, `${(token = text)}\n`);
      this.reload();
      await eventually(async () =>
        assert.equal((await fetch(`${url}api/v1/access`, old)).status, 401),
      );
    },
    async stop() {
      child.stdin.destroy();
      child.kill();
      const [code] = await closed;
      assert.equal(code, 0, log);
    },
  };
}

/** The environment that gives the daemon an emulated dongle, and a way to change that dongle. */
export function emulatedDongle(description) {
  const folder = temporaryFolder();
  function describe(text) {
    fs.writeFileSync(`${folder}/next`, text && `${text}\n`);
    fs.renameSync(`${folder}/next`, `${folder}/dongles`);
  }
  describe(description);
  const env = {
    LD_PRELOAD: path.join(path.dirname(BINARY), "libdongle.so"),
    DONGLE_DIR: folder,
    ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ""}:verify_asan_link_order=0`,
  };
  return { env, describe };
}
