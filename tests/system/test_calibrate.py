"""POST calibrate, on radios with a planted error of the crystal."""

import contextlib
import socket
import struct
import threading
import time

import numpy as np
import pytest

from support import signals
from support.dongle import Dongles

pytestmark = pytest.mark.asan

RATE_HZ = 2_400_000


def calibrate(daemon, query, owner=True):
    return daemon.request("POST", f"receivers/main/calibrate?{query}", owner=owner)


@pytest.mark.tsan
def test_a_carrier_gives_the_crystals_error_from_any_start(serve, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    dongles.plug(ppm=37, tones=[(1090.3e6, -30)])
    flags = ["--frequency", "1090M", "--gain", "29.7"]
    daemon = serve(*flags, env=dongles.env)
    daemon.wait_for_state("running")
    assert calibrate(daemon, "true_frequency_hz=1090.3M", owner=False).status == 401
    for query, status, cause in [("", 400, "true_frequency_hz"),
                                 ("true_frequency_hz=1090.3&frequency_hz=1090.3M", 400, "far off"),
                                 ("true_frequency_hz=1G", 400, "outside"),
                                 ("true_frequency_hz=1089.5M&seconds=0.5", 409, "no steady")]:
        reply = calibrate(daemon, query)
        assert reply.status == status and cause in reply.message, query

    first = calibrate(daemon, "true_frequency_hz=1090.3M&seconds=0.5").json
    assert first["measured_frequency_hz"] == pytest.approx(1090.3e6 * (1 - 37e-6), abs=500)
    assert (first["previous_ppm"], first["ppm"]) == (0, 37)

    dongles.plug(ppm=-21)
    daemon.stop()
    daemon = serve(*flags, env=dongles.env)
    daemon.wait_for_state("running")
    second = calibrate(daemon, "true_frequency_hz=1090.3M&frequency_hz=1090.363M&seconds=0.5").json
    assert (second["previous_ppm"], second["ppm"]) == (37, -21)
    peak = daemon.get("receivers/main/measure?seconds=0.2")["peaks"][0]
    # What is left is the rounding in librtlsdr's sums for the tuner.
    assert peak["frequency_hz"] == pytest.approx(1090.3e6, abs=2000)


@contextlib.contextmanager
def rtl_tcp_server(second):
    """Plays one second of bytes over and over, whatever it is told."""
    def run():
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            client.sendall(b"RTL0" + struct.pack(">II", 5, 29))
            while True:
                for piece in np.split(np.frombuffer(second, np.uint8), 20):
                    client.sendall(piece)
                    time.sleep(0.048)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, daemon=True).start()
        yield f"rtl_tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.tsan
def test_an_fm_station_is_taken_by_its_centre(serve):
    """Lopsided modulation and an echo put the middle of its spectrum kilohertz away."""
    time_s = np.arange(RATE_HZ) / RATE_HZ
    deviation_hz = sum(peak_hz * np.cos(2 * np.pi * hz * time_s) for hz, peak_hz in
                       [(41, 25e3), (82, 15e3), (1013, 15e3), (19000, 7e3)])
    error_hz = -5296  # 52.8 ppm of 100.3 MHz
    station = 0.3 * np.exp(2j * np.pi * np.cumsum(300e3 + error_hz + deviation_hz) / RATE_HZ)
    samples = station + 0.3j * np.roll(station, 4) + signals.noise(RATE_HZ, -25)
    with rtl_tcp_server(signals.encode(samples, "cu8")) as source:
        daemon = serve("--source", source, "--frequency", "100M", "--rate", RATE_HZ, "--gain", "20")
        daemon.wait_for_state("running")
        reply = calibrate(daemon, "signal=fm&true_frequency_hz=99.5M&seconds=0.5")
        assert reply.status == 409 and "no clear FM" in reply.message
        result = calibrate(daemon, "signal=fm&true_frequency_hz=100.3M&frequency_hz=100.35M"
                                   "&seconds=1").json
        assert result["implied_ppm"] == pytest.approx(52.8, abs=0.1) and result["ppm"] == 53
