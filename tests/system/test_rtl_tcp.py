"""The rtl_tcp source, against the real rtl_tcp over the emulated dongle and against mocks."""

import contextlib
import os
import shutil
import socket
import struct
import subprocess
import threading
import time

import pytest

from support import signals
from support.daemon import PATIENCE_S, run, wait_for
from support.radio import (RETUNE_FLAGS, RETUNE_SCENE, assert_tone, change, check_retunes,
                           check_sweeps, frame_at, spike_db, wait_for_error)

GREETING = b"RTL0" + struct.pack(">II", 5, 29)


@pytest.fixture
def listener():
    """Bound on loopback, and refusing connections until it is told to listen."""
    with socket.socket() as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE_S)
        yield server


@pytest.fixture
def source(listener):
    return ["--source", f"rtl_tcp://127.0.0.1:{listener.getsockname()[1]}"]


@pytest.fixture
def rtl_tcp(listener, dongles):
    """Runs the real server on the port that `listener` keeps from other tests."""
    if not shutil.which("rtl_tcp"):
        pytest.skip("rtl_tcp is not installed")

    @contextlib.contextmanager
    def running():
        command = ["rtl_tcp", "-a", "127.0.0.1", "-p", str(listener.getsockname()[1])]
        with subprocess.Popen(command, env={**os.environ, **dongles.env},
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                yield
            finally:
                server.kill()

    return running


def test_settings_are_sent_again_after_the_server_was_away(serve, source, rtl_tcp, dongles):
    dongles.plug(tones=[(433.92e6, -20)], ppm=30)
    daemon = serve(*source, "--frequency", "433.5M", "--rate", "1.024M", "--gain", "20",
                   "--ppm", "30", "--bias-tee", "--window", "flattop")
    with rtl_tcp():
        assert_tone(frame_at(daemon, 433.5e6), 433.92e6, -30)
        before = dongles.state()
        assert (before["gain_db"], before["bias_tee"]) == (19.7, 1)
        assert "26.3 MHz to 1.766 GHz" in daemon.patch(frequency_hz=1e6).message
        assert "900001" in daemon.patch(sample_rate_hz=768e3).message

    wait_for_error(daemon, "refused")
    for route in ("status", "config"):
        assert "127.0.0.1" not in str(daemon.get(route)["receivers"])
    assert "127.0.0.1" not in str(daemon.get("receivers/main/capabilities"))
    lines = daemon.log.count("\n")
    time.sleep(1)
    assert daemon.log.count("\n") <= lines + 1  # the last line may follow the status

    with rtl_tcp():
        daemon.wait_for_state("running")
        assert dongles.state() == before
        change(daemon, frequency_hz=433.85e6, sample_rate_hz=250e3)
        assert_tone(frame_at(daemon, 433.85e6), 433.92e6, -30)
        daemon.stop()
        wait_for(lambda: not dongles.state()["bias_tee"], "the power to go off")


@pytest.mark.tsan
@pytest.mark.realtime
def test_no_frame_has_the_wrong_tuning(serve, source, rtl_tcp, dongles):
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1)
    with rtl_tcp():
        check_retunes(serve(*source, *RETUNE_FLAGS), rounds=3, pause_s=0.3)


@pytest.mark.realtime
def test_a_sweep_has_nothing_from_before_a_retune(serve, source, rtl_tcp, dongles):
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1)
    with rtl_tcp():
        check_sweeps(serve(*source), 1)


@pytest.mark.realtime
def test_a_sweep_leaves_out_the_hole_in_a_tuners_range(serve, source, listener):
    def send_tone():
        with contextlib.suppress(OSError):
            while True:
                client.sendall(block)
                time.sleep(0.01)

    block = signals.encode(signals.tone(24000, 300e3, 2.4e6), "cu8")
    listener.listen()
    daemon = serve(*source, "--sweep", "1098M:1252M:40k", "--gain", "20")
    with listener.accept()[0] as client:
        client.sendall(b"RTL0" + struct.pack(">II", 1, 14))  # an E4000
        threading.Thread(target=send_tone, daemon=True).start()
        levels = daemon.spectrum()["mean_dbfs"]
        commands = struct.iter_unpack(">BI", client.recv(5000))
        daemon.stop()
    tuned_hz = {value for opcode, value in commands if opcode == 1}
    assert len(tuned_hz) == 2 and not any(1100e6 < hz < 1250e6 for hz in tuned_hz)
    assert min(max(levels[:47]), max(levels[-47:])) > -8 and set(levels[48:-48]) == {None}


class SlowLink:
    """Relays one client to a port, passing commands at once and samples at `bytes_per_s`."""

    def __init__(self, port):
        self.bytes_per_s = float("inf")
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.source = f"rtl_tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._relay, args=[port], daemon=True).start()

    def _relay(self, port):
        def connect():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection(("127.0.0.1", port))

        # The client comes first, or the server would queue samples from before its connection.
        with self._listener, self._listener.accept()[0] as client, wait_for(connect) as server:
            threading.Thread(target=self._copy, args=[client, server], daemon=True).start()
            self._copy(server, client)

    def _copy(self, origin, destination):
        with contextlib.suppress(OSError):
            while data := origin.recv(65536):
                destination.sendall(data)
                time.sleep(len(data) / self.bytes_per_s)


@pytest.mark.realtime
def test_samples_queued_on_a_slow_link_keep_their_old_tuning(serve, listener, rtl_tcp, dongles):
    dongles.plug(tones=RETUNE_SCENE)
    with rtl_tcp():
        link = SlowLink(listener.getsockname()[1])
        daemon = serve("--source", link.source, *RETUNE_FLAGS)
        daemon.wait_for_state("running")
        link.bytes_per_s = 0.8 * 2 * 2.4e6
        time.sleep(3.5)  # long enough to pass for a loss
        threading.Timer(0.6, setattr, [link, "bytes_per_s", float("inf")]).start()
        check_retunes(daemon, rounds=0, pause_s=0)
        daemon.stop()


def test_the_centre_spike_is_as_on_a_dongle(serve, source, rtl_tcp, dongles):
    dongles.plug(mean_byte=127.4, noise_dbfs=-45)
    with rtl_tcp():
        daemon = serve(*source, "--gain", "29.7")
        daemon.wait_for_state("running")
        assert spike_db(daemon) < 2
        change(daemon, remove_dc=False, frequency_hz=101e6)
        frame_at(daemon, 101e6)
        # An offset of 0.1 in I and in Q.
        spikes = sorted(max(daemon.spectrum("seconds=0.3")["mean_dbfs"]) for _ in range(3))
        assert spikes[1] == pytest.approx(-59, abs=0.5)


@pytest.mark.asan
def test_reads_may_split_anywhere_and_silence_is_a_stall(serve, source, listener):
    listener.listen()
    daemon = serve(*source, "--window", "flattop")
    block = signals.encode(signals.tone(40000, 600e3, 2.4e6), "cu8")
    with listener.accept()[0] as client, daemon.stream() as stream:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in GREETING:
            client.sendall(bytes([byte]))
            time.sleep(0.002)
        while daemon.status()["frames"] < 3:
            for piece in (block[:1], block[1:4098], block[4098:4101], block[4101:]):
                client.sendall(piece)
                time.sleep(0.004)
        for frame in stream.frames(2):
            assert_tone(frame, 100.6e6, -6.02)
            assert frame.peak[frame.frequencies_hz < 100e6].max() < -45  # swapped I and Q

        daemon.wait_for_state("stalled")
        listener.accept()[0].close()


@pytest.mark.asan
def test_another_kind_of_server_is_named_as_such(serve, source, listener):
    listener.listen()
    daemon = serve(*source)
    with listener.accept()[0] as client:
        client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        assert "RTL0" in wait_for_error(daemon, "not an rtl_tcp server")
        assert daemon.status()["samples_in"] == 0


@pytest.mark.tsan
def test_waiting_for_a_greeting_does_not_block_the_exit(serve, listener):
    listener.listen()
    daemon = serve("--source", f"rtl_tcp://localhost:{listener.getsockname()[1]}")
    with listener.accept()[0]:
        daemon.stop()
    assert "does not answer" not in daemon.log


@pytest.mark.parametrize("address", ["", ":1234", "localhost:port", "localhost:70000", "[::1"])
def test_a_bad_address_is_refused(tmp_path, address):
    done = run("--listen", "127.0.0.1:0", "--state-dir", tmp_path, f"--source=rtl_tcp://{address}")
    assert done.returncode in (1, 2) and "rtl_tcp://HOST:PORT" in done.stderr
