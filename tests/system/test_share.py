"""The rtl_tcp server, with bare sockets, the real rtl_433 and another daemon as its clients."""

import contextlib
import json
import re
import select
import socket
import struct
import subprocess

import numpy as np
import pytest

from support import sensors, signals
from support.commands import assert_fails
from support.daemon import PATIENCE_S, run, wait_for
from support.openapi import Checker
from support.playback import CENTRE_HZ, RATE_HZ, feed, pipe
from support.radio import assert_tone, change, frame_at

SHARE = ("--share", "127.0.0.1:0")
LIGHT = ("--no-history", "--no-events", "--overlap", "0")
FREQUENCY, RATE, GAIN_MODE, GAIN, PPM = 1, 2, 3, 4, 5
DIRECT_SAMPLING, GAIN_INDEX, BIAS_TEE = 9, 13, 14


def share_port(daemon):
    return int(re.search(r"sharing at rtl_tcp://\S+:(\d+)", daemon.log)[1])


def share(daemon):
    return daemon.status()["share"]


def tuning(daemon, *keys):
    settings = daemon.get("config")["receivers"]["main"]
    settings["sample_rate_hz"] = round(settings["sample_rate_hz"])
    return tuple(settings[key] for key in keys)


def commands(*pairs):
    return b"".join(struct.pack(">BI", opcode, value % 2**32) for opcode, value in pairs)


class Client:
    def __init__(self, daemon, source="127.0.0.1"):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(PATIENCE_S)
        self.socket.bind((source, 0))
        self.socket.connect(("127.0.0.1", share_port(daemon)))
        self.greeting = self.read(12)

    def read(self, count=2**40):
        """That many bytes, or fewer if the server closes the connection."""
        data = bytearray()
        with contextlib.suppress(ConnectionResetError):
            while len(data) < count and (piece := self.socket.recv(min(count - len(data), 65536))):
                data += piece
        return bytes(data)

    def send(self, *pairs):
        self.socket.sendall(commands(*pairs))

    def is_silent(self):
        """Empties the socket, and says whether it had nothing for a while."""
        return not (select.select([self.socket], [], [], 0.2)[0] and self.socket.recv(1 << 20))


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        def open_client(daemon, **options):
            client = Client(daemon, **options)
            stack.enter_context(client.socket)
            return client

        yield open_client


@pytest.fixture
def radio(serve, dongles):
    def start(*flags):
        dongles.plug(tones=[(100.05e6, -10), (433.95e6, -10)])
        daemon = serve("--rate", "250k", *SHARE, *LIGHT, *flags, env=dongles.env)
        daemon.wait_for_state("running")
        return daemon

    return start


@pytest.mark.parametrize("iq_format, flags", [
    ("cu8", ()), ("cs8", ()), ("cs16", ()), ("cf32", ("--swap-iq",))])
@pytest.mark.tsan
def test_every_client_gets_every_sample_as_cu8(serve, connect, iq_format, flags):
    wanted = np.random.default_rng(1).integers(0, 256, 600_000).astype(np.uint8)
    given = {"cu8": wanted, "cs8": (wanted - 128.0).astype("i1"),
             "cs16": ((wanted - 127.5) * 256).astype("<i2"),
             "cf32": ((wanted - 127.5) / 127.5).astype("<f4")}[iq_format]
    if iq_format == "cf32":
        given[:4], wanted[:4] = [np.nan, np.inf, -7, 1.014], [128, 255, 0, 255]
        wanted = wanted.reshape(-1, 2)[:, ::-1]
    daemon = pipe(serve, *SHARE, *LIGHT, *flags, iq_format=iq_format)
    clients = [connect(daemon) for _ in range(3)]
    feed(daemon, given.tobytes())
    for client in clients:
        assert client.greeting == b"RTL0" + struct.pack(">II", 5, 29)
        assert client.read() == wanted.tobytes()
    assert share(daemon)["bytes_sent"] == 3 * (12 + wanted.size)
    assert share(daemon)["clients_dropped"] == 0


@pytest.mark.tsan
def test_each_client_gets_what_it_asks_for_or_silence(serve, connect):
    daemon = pipe(serve, *SHARE, *LIGHT, "--swap-iq")
    wishes = [(100_500_000, 250_000), (100_123_457, 1_024_000), (None, 1_800_000),
              (101_100_000, 300_000), (433_920_000, 250_000), (CENTRE_HZ, 0), (CENTRE_HZ, RATE_HZ)]
    clients = [connect(daemon) for _ in wishes]
    for client, (frequency_hz, rate_hz) in zip(clients, wishes):
        client.send((RATE, rate_hz), *[(FREQUENCY, frequency_hz)] * bool(frequency_hz))
    wait_for(lambda: share(daemon)["commands"] == 13)
    streams = share(daemon)["streams"]
    assert [stream["gets"] for stream in streams] == ["channel"] * 4 + [
        "silence", "nothing", "whole_band"]
    assert [bool(stream["reason"]) for stream in streams] == [False] * 3 + [True] * 3 + [False]

    count = RATE_HZ // 4
    carriers = signals.tone(count, 460e3, RATE_HZ, 0.5) + signals.tone(count, -1.19e6, RATE_HZ, 0.2)
    feed(daemon, signals.encode(1j * carriers.conj(), "cf32"))
    for client, (frequency_hz, rate_hz), level in zip(clients, wishes[:6], [0.5] * 3 + [0] * 3):
        samples = (np.frombuffer(client.read(), "u1") / 127.5 - 1).view(complex)
        assert len(samples) == pytest.approx(rate_hz / 4, abs=1)
        wanted = signals.tone(len(samples), 100.46e6 - (frequency_hz or CENTRE_HZ), rate_hz or 1,
                              level)
        assert (abs(samples - wanted)[500:-500] < 0.008).all()
    assert len(clients[6].read()) == 2 * count


def test_rtl_433_decodes_a_weak_sensor_off_centre(serve, tmp_path):
    (tmp_path / "band.cu8").write_bytes(sensors.band(
        1, (0.3, sensors.thermometer(71), -700e3, -33), (0.1, sensors.thermometer(5), 3e5, -6)))
    daemon = serve("--source", tmp_path / "band.cu8", "--rate", RATE_HZ, "--frequency", "434.6M",
                   *SHARE, *LIGHT)
    # On a busy machine the first kernel build can outlast rtl_433's patience.
    assert wait_for(lambda: sensors.thermometers(sensors.messages_in(subprocess.run(
        ["rtl_433", "-c", "0", "-d", f"rtl_tcp://127.0.0.1:{share_port(daemon)}", "-F", "json",
         "-E", "quit", "-T", "10"], capture_output=True, text=True, check=False).stdout))) == {71}


def test_rtl_433_decodes_the_doorbell(serve, recordings):
    daemon = serve("--source", recordings / "g001_868.3M_250k.cu8", *SHARE, *LIGHT)
    result = subprocess.run(
        ["rtl_433", "-c", "0", "-d", f"rtl_tcp://127.0.0.1:{share_port(daemon)}", "-f", "868.3M",
         "-s", "250k", "-F", "json", "-E", "quit", "-T", str(PATIENCE_S)],
        capture_output=True, text=True, timeout=2 * PATIENCE_S, check=False)
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    assert messages, result.stderr
    assert (messages[0]["model"], messages[0]["id"]) == ("Honeywell-ActivLink", 903989)
    assert "asks for" not in daemon.log


def test_rtl_433_tunes_the_dongle_where_it_may(radio):
    daemon = radio("--share-tuning")
    command = ["rtl_433", "-c", "0", "-d", f"rtl_tcp://127.0.0.1:{share_port(daemon)}",
               "-f", "433.92M", "-s", "300k", "-g", "28"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as rtl_433:
        try:
            wait_for(lambda: tuning(daemon, "frequency_hz", "sample_rate_hz", "gain_db")
                     == (433.92e6, 300e3, 28))
        finally:
            rtl_433.kill()


def test_another_daemon_sees_and_tunes_the_dongle(radio, serve, dongles):
    first = radio("--share-tuning")
    second = serve("--source", f"rtl_tcp://127.0.0.1:{share_port(first)}", "--rate", "250k",
                   "--frequency", "433.92M", "--bias-tee", "--window", "flattop", *LIGHT,
                   name="second")
    wait_for(lambda: tuning(first, "frequency_hz") == (433.92e6,))
    wait_for(lambda: frame_at(second, 433.92e6).mean.max() > -10.2)
    assert_tone(frame_at(second, 433.92e6), 433.95e6, -10)
    assert not dongles.state()["bias_tee"]


def test_commands_are_ignored_by_default(radio, connect, dongles):
    daemon = radio()
    client = connect(daemon)
    client.send((FREQUENCY, 433_920_000), (RATE, 1_024_000), (GAIN, 280), (BIAS_TEE, 1))
    wait_for(lambda: share(daemon)["commands_ignored"] == 4)
    wait_for(lambda: set(client.read(200_000)) == {128})
    assert tuning(daemon, "frequency_hz", "sample_rate_hz", "gain_db") == (100e6, 250e3, "auto")
    assert not dongles.state()["bias_tee"]
    assert "asks for 433.92 MHz at 1.024 MS/s: that frequency is outside" in daemon.log

    checker = Checker(daemon)
    anonymous = checker.check("GET", "/api/v1/status")["receivers"]["main"]["share"]
    owned = checker.check("GET", "/api/v1/status", owner=True)["receivers"]["main"]["share"]
    assert "127.0.0.1" not in json.dumps(anonymous) and not anonymous["tuning"]
    assert owned["peers"] == ["127.0.0.1"]
    assert owned["address"] == f"127.0.0.1:{share_port(daemon)}"
    metrics = daemon.request("GET", "/metrics").body.decode()
    assert 'spectrumd_share_clients{receiver="main"} 1\n' in metrics
    assert 'spectrumd_share_commands_ignored_total{receiver="main"} 4\n' in metrics


def test_allowed_commands_apply_however_they_are_cut(radio, connect, dongles):
    daemon = radio("--share-tuning")
    client = connect(daemon)
    for byte in commands((BIAS_TEE, 1), (0x77, 1), (PPM, -12), (GAIN_MODE, 1), (GAIN_INDEX, 28),
                         (FREQUENCY, 433_920_000)):
        client.socket.send(bytes([byte]))
        daemon.status()
    wait_for(lambda: tuning(daemon, "frequency_hz", "ppm", "gain_db") == (433.92e6, -12, 49.6))

    # A bad value takes no good one with it.
    client.send((RATE, 768_000), (GAIN_MODE, 0), (FREQUENCY, 7_000_000), (DIRECT_SAMPLING, 2))
    wait_for(lambda: tuning(daemon, "frequency_hz", "direct_sampling", "gain_db")
             == (7e6, "q", "agc"))
    assert tuning(daemon, "sample_rate_hz", "bias_tee") == (250e3, False)
    assert share(daemon)["changes_refused"] == 1 and "sample_rate_hz" in daemon.log
    assert not dongles.state()["bias_tee"]

    before = share(daemon)["changes"]
    client.send(*[(FREQUENCY, 7_000_000 + step) for step in range(1, 501)])
    wait_for(lambda: tuning(daemon, "frequency_hz") == (7_000_500,))
    assert share(daemon)["changes"] - before <= 3


@pytest.mark.asan
def test_a_clients_tuning_is_never_saved(radio, connect):
    daemon = radio("--share-tuning")
    change(daemon, frequency_hz=101e6)
    client = connect(daemon)
    client.send((FREQUENCY, 433_920_000), (RATE, 300_000))
    wait_for(lambda: tuning(daemon, "frequency_hz", "sample_rate_hz") == (433.92e6, 300e3))
    assert change(daemon, ppm=3)["frequency_hz"] == 433.92e6
    daemon.reload()
    assert tuning(daemon, "frequency_hz", "sample_rate_hz", "ppm") == (101e6, 250e3, 3)

    client.send((FREQUENCY, 433_920_000))
    wait_for(lambda: tuning(daemon, "frequency_hz") == (433.92e6,))
    change(daemon, ppm=4)
    daemon.stop()
    assert tuning(radio(), "frequency_hz", "ppm") == (101e6, 4)


def test_nothing_is_sent_or_obeyed_while_sweeping(radio, connect):
    daemon = radio("--share-tuning")
    client = connect(daemon)
    client.read(2)  # the pause after the greeting would pass for silence
    change(daemon, sweep="100M:101M:10k")
    wait_for(client.is_silent)
    client.send((FREQUENCY, 433_920_000))
    wait_for(lambda: share(daemon)["commands_ignored"] == 1)
    before = daemon.status()
    wait_for(lambda: daemon.status()["frames"] > before["frames"] + 1)
    assert share(daemon)["bytes_sent"] == before["share"]["bytes_sent"]
    change(daemon, sweep=False)
    assert len(client.read(100_000)) == 100_000


def test_a_slow_client_is_dropped_alone(serve, connect, tmp_path):
    """The limit of 5 s applies only to a source with a clock, so this cannot use stdin."""
    counter = np.arange(2**16, dtype="<u2")
    counter.tofile(tmp_path / "counter.cu8")
    daemon = serve("--source", tmp_path / "counter.cu8", "--rate", "500k", *SHARE, *LIGHT)
    slow, quick = connect(daemon), connect(daemon)
    received = bytearray()
    wait_for(lambda: received.extend(quick.read(400_000)) or share(daemon)["clients_dropped"])
    received += quick.read(400_000)
    assert len(received) >= 5 * 2 * 500_000
    assert (np.diff(np.frombuffer(received, "<u2")) == 1).all()
    assert len(slow.read()) < 1_000_000
    assert (share(daemon)["clients"], share(daemon)["clients_dropped"]) == (1, 1)
    assert "does not keep up" in daemon.log


@pytest.mark.asan
def test_which_clients_are_refused(radio, connect):
    daemon = radio("--share-tuning", "--share-allowed", "127.0.0.2/31")
    assert connect(daemon, source="127.0.0.4").greeting == b""
    assert "refused 127.0.0.4: share_allowed" in daemon.log

    browser, flooder = (connect(daemon, source="127.0.0.3") for _ in range(2))
    browser.socket.sendall(b"POST / HTTP/1.1\r\nA: b\r\n\r\n" + commands((FREQUENCY, 433_920_000)))
    browser.read()
    assert share(daemon)["commands"] == 0
    flooder.send(*[(0x77, 0)] * 10_000)
    flooder.read()
    assert share(daemon)["clients_dropped"] == 2

    clients = [connect(daemon, source="127.0.0.2") for _ in range(16)]
    assert all(client.greeting for client in clients)
    for _ in range(40):
        assert connect(daemon, source="127.0.0.2").greeting == b""
    assert share(daemon)["clients_refused"] == 41 and daemon.log.count(": share: ") <= 32
    clients[0].socket.close()
    wait_for(lambda: share(daemon)["clients"] < 16)
    assert connect(daemon, source="127.0.0.2").greeting


def test_off_loopback_needs_a_list(tmp_path):
    def check(*flags):
        return run("--check-config", "--state-dir", tmp_path, "--source", "demo", *flags)

    for address in ["0.0.0.0:1234", ":1234", "[::]:1234", "192.0.2.1:1234", "pi.example:1234"]:
        assert_fails(check("--share", address), 1, "share_allowed", address)
        assert check("--share", address, "--share-allowed", "192.0.2.0/24").returncode == 0
    for address in ["127.0.0.1:1234", "[::1]:1234", "LocalHost:1234"]:
        assert check("--share", address).returncode == 0
    assert_fails(check("--share", "127.0.0.1:8750"), 1, "used twice")


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("--state-dir", tmp_path, "--source", "demo", "--listen", "127.0.0.1:0",
                     "--share", f"127.0.0.1:{taken.getsockname()[1]}")
    assert_fails(result, 1, "already in use", "--share")
