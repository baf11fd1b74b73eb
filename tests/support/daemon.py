"""Runs the real daemon and talks to it as a client would."""

import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import time
from pathlib import Path

from support.stream import Stream

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SPECTRUMD_BINARY", str(ROOT / "build" / "spectrumd"))

# Generous, since a cold kernel cache on a busy machine is slow.
PATIENCE_S = 90


def wait_for(probe, what="a condition", timeout_s=PATIENCE_S):
    """Polls until probe() is truthy, and returns that value."""
    deadline = time.monotonic() + timeout_s
    while not (value := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def run(*arguments, env=None, **options):
    """Runs a command to its end. Output is text unless text=False."""
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([BINARY, *map(str, arguments)], env={**os.environ, **(env or {})},
                          capture_output=True, timeout=2 * PATIENCE_S, check=False, **options)


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def _trusting_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body, parse_constant=_refuse_constant)

    @property
    def message(self):
        return self.json["error"]["message"]


class Daemon:
    """A daemon on a free loopback port. Its state directory is folder/state."""

    def __init__(self, folder, *flags, env=None, stdin=subprocess.DEVNULL, listen="127.0.0.1:0",
                 prebuild=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = folder / "state"
        self._log_path = folder / "log"
        self._is_killed = False
        command = [BINARY, "--listen", listen, "--state-dir", self.state_dir,
                   *([] if prebuild else ["--no-prebuild"]), *flags]
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(map(str, command), stdin=stdin, stdout=log, stderr=log,
                                            env={**os.environ, **(env or {})})
        try:
            found = wait_for(self._find_address, "the daemon to listen")
        except BaseException:
            self.process.kill()
            raise
        self.host, self.port = found[2].strip("[]"), int(found[3])
        self.address = f"{found[2]}:{found[3]}"
        self.tls = _trusting_context() if found[1] == "https" else None

    def _find_address(self):
        assert self.process.poll() is None, f"the daemon exited:\n{self.log}"
        return re.search(r"listening on (https?)://(\S+):(\d+)/", self.log)

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    @property
    def token(self):
        return (self.state_dir / "token").read_text().strip()

    def request(self, method, path, body=None, headers=None, owner=False):
        """A path without a leading slash is under /api/v1/. A dict body is sent as JSON."""
        headers = dict(headers or {})
        if owner:
            headers["Authorization"] = f"Bearer {self.token}"
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE_S)
        try:
            if self.tls:
                connection.connect()
                connection.sock = self.tls.wrap_socket(connection.sock)
            connection.request(method, path if path.startswith("/") else f"/api/v1/{path}",
                               json.dumps(body) if isinstance(body, dict) else body, headers)
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, owner=False):
        """The JSON of a request that must succeed."""
        reply = self.request("GET", path, owner=owner)
        assert reply.status == 200, reply.body
        return reply.json

    def patch(self, receiver="main", **settings):
        """Changes one receiver's settings as the owner, and returns the Reply."""
        return self.request("PATCH", "config", {"receivers": {receiver: settings}}, owner=True)

    def status(self, receiver="main"):
        return self.get("status")["receivers"][receiver]

    def spectrum(self, query="", receiver="main"):
        return self.get(f"receivers/{receiver}/spectrum?{query}")

    def wait_for_state(self, state, receiver="main", timeout_s=PATIENCE_S):
        wait_for(lambda: self.status(receiver)["state"] == state, state, timeout_s)
        return self.status(receiver)

    def stream(self, receiver="main", **options):
        scheme = "wss" if self.tls else "ws"
        return Stream(f"{scheme}://{self.address}/api/v1/receivers/{receiver}/stream",
                      sslopt={"context": self.tls}, **options)

    def send(self, data):
        """Writes to its stdin, which must be a pipe."""
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def reload(self):
        """Sends SIGHUP, and waits until good settings have been taken up."""
        reloads = self.log.count("settings reloaded")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log.count("settings reloaded") > reloads, "the reload")

    def kill(self):
        """Ends the daemon as a crash would. `stop` then has nothing to check."""
        assert self.process.poll() is None, self.log
        self._is_killed = True
        self.process.kill()
        self.process.wait()

    def stop(self, signal_number=signal.SIGTERM):
        """Ends the daemon, which must exit with 0: a sanitizer's report makes it fail."""
        if self._is_killed:
            return
        if self.process.poll() is None:
            self.process.send_signal(signal_number)
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
        assert self.process.returncode == 0, self.log
