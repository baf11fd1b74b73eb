"""The sample Mosquitto configuration at work, and a slow link to a broker."""

import contextlib
import socket
import subprocess
import threading
import time

from support.broker import Broker
from support.certificates import make_certificate
from support.daemon import ROOT, wait_for

SAMPLE = ROOT / "config" / "mosquitto"


class SampleBroker(Broker):
    """Only the sample's port and paths are changed. Each user's password is its name."""

    def __init__(self, folder, *users):
        self._folder = folder
        self._certificate, key = make_certificate(folder, "broker")
        passwords = folder / "passwords"
        passwords.write_text("".join(f"{user}:{user}\n" for user in users))
        subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
        config = (SAMPLE / "spectrumd.conf").read_text()
        for sample, actual in {"listener 8883": "",
                               "/etc/mosquitto/certs/broker.pem": self._certificate,
                               "/etc/mosquitto/certs/broker.key": key,
                               "/etc/mosquitto/spectrumd.passwords": passwords,
                               "/etc/mosquitto/conf.d": SAMPLE}.items():
            assert sample in config
            config = config.replace(sample, str(actual))
        super().__init__(folder, config)

    def flags(self, user, topic=None, port=None):
        """For a daemon: a site, unless the user is hub."""
        password = self._folder / f"{user}.password"
        password.write_text(user)
        role = ["--mqtt-topic", topic or ("hubs/one" if user == "hub" else f"sites/{user}")]
        return ["--mqtt-broker", f"mqtts://127.0.0.1:{port or self.port}", "--mqtt-username", user,
                "--mqtt-ca-file", self._certificate, "--mqtt-password-file", password, *role,
                *([] if user == "hub" else ["--mqtt-spectrum"])]

    def client(self, program, user, *flags):
        """The command of mosquitto_pub or mosquitto_sub."""
        return list(map(str, [program, "-V", 5, "-h", "127.0.0.1", "-p", self.port, "-u", user,
                              "-P", user, "--cafile", self._certificate, *flags]))

    def publish(self, user, topic, payload, *flags):
        """Returns whether the broker took it."""
        command = self.client("mosquitto_pub", user, "-t", topic, "-q", 1, "-s", *flags)
        result = subprocess.run(command, input=payload, capture_output=True, check=True)
        return b"Not authorized" not in result.stderr

    def next_payload(self, topic):
        command = self.client("mosquitto_sub", "hub", "-t", topic, "-C", 1, "-N", "-W", 90)
        return subprocess.run(command, capture_output=True, check=True).stdout


class Link:
    """Relays one port to another on 127.0.0.1. While `is_open` is clear, it buffers the uplink
    without limit, as a home router all but does."""

    def __init__(self, port):
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.is_open = threading.Event()
        self.is_open.set()
        self.bytes_up = 0
        self._began_s = None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                self._began_s = self._began_s or time.monotonic()
                far = socket.create_connection(("127.0.0.1", self._target))
                for ends in (near, far, True), (far, near, False):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, is_up):
        with contextlib.suppress(OSError), source:
            while data := source.recv(1 << 16):
                if is_up:
                    self.is_open.wait()
                    self.bytes_up += len(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def seconds_ahead(self, bits_per_s):
        """How far the uplink has run ahead of that rate since its first connection."""
        return 8 * self.bytes_up / bits_per_s - (time.monotonic() - self._began_s)

    def close(self):
        self.is_open.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


def wait_for_receiver(hub, receiver, state="running"):
    def probe():
        status = hub.get("status", owner=True)["receivers"].get(receiver)
        return status and status["state"] == state and status

    return wait_for(probe, f"{receiver} to be {state}")


def metric(daemon, name):
    """The first value of that metric."""
    lines = daemon.request("GET", "/metrics").body.decode().splitlines()
    return next(float(line.split()[-1]) for line in lines
                if line.split("{")[0].split()[0] == f"spectrumd_{name}")
