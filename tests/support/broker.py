"""A real Mosquitto on a free loopback port, and its own subscriber."""

import contextlib
import getpass
import os
import shutil
import subprocess

from support.daemon import PATIENCE_S, wait_for
from support.ports import reserved_port

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


class Broker:
    """Daemons connect to `port`, which `lines` of configuration govern. Tests read on another."""

    def __init__(self, folder, *lines):
        self._ports = contextlib.ExitStack()
        self.port, self._open_port = (self._ports.enter_context(reserved_port()) for _ in range(2))
        self._config, self._log = folder / "mosquitto.conf", folder / "mosquitto.log"
        self._config.write_text("\n".join([
            "per_listener_settings true", f"user {getpass.getuser()}", "max_queued_messages 0",
            "persistence true", f"persistence_location {folder}/",
            f"listener {self._open_port} 127.0.0.1", "allow_anonymous true",
            f"listener {self.port} 127.0.0.1", *(lines or ["allow_anonymous true"]), ""]))
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._ports.close()

    def start(self):
        with self._log.open("wb") as log:
            self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=log)
        wait_for(lambda: " running" in self._log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, self._log.read_text()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _subscribe(self, *flags):
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", self._open_port, "-W", PATIENCE_S]
        return subprocess.run(map(str, [*command, *flags]), capture_output=True, text=True,
                              check=True).stdout.splitlines()

    def retained(self, topic):
        """Waits for a value, if there is none yet."""
        return self._subscribe("-t", topic, "-C", 1)[0]

    def keep(self, topic):
        """Has it keep that topic's messages for `collect`, also across a restart."""
        self._subscribe("-t", topic, "-q", 1, "-c", "-i", topic, "-E")

    def collect(self, topic, count):
        return self._subscribe("-t", topic, "-q", 1, "-c", "-i", topic, "-C", count)
