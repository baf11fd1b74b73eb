// Runs the real nginx with the sample site, through the system tests' helper.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ROOT, temporaryFolder } from "./daemon.js";

const SCRIPT = `
import pathlib, sys
from support.proxy import nginx
with nginx(pathlib.Path(sys.argv[1]), sys.argv[2]) as port:
    print(port, flush=True)
    sys.stdin.read()
`;

/** Gives the port that serves the daemon under /sdr/, with self-signed TLS, until the test ends. */
export async function startProxy(t, daemon) {
  const child = spawn("/usr/bin/python3", ["-c", SCRIPT, temporaryFolder(), daemon.address], {
    cwd: `${ROOT}/tests`,
  });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const closed = once(child, "close");
  t.after(() => {
    child.stdin.end();
    return closed;
  });
  const failed = closed.then(() => Promise.reject(new Error(log)));
  return Number(await Promise.race([once(child.stdout, "data"), failed]));
}
