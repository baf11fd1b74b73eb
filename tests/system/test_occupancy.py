"""The `band` route's shares of time, against signals whose timing is known."""

import subprocess
import time

import numpy as np
import pytest

from support import channels
from support.daemon import run, wait_for

RATE_HZ, FFT_SIZE, CENTRE_HZ = 600_000, 1024, 100e6
YEAR_S = 365 * 86400


@pytest.fixture(scope="module")
def scene():
    return channels.scene(RATE_HZ, 1.5 * RATE_HZ / FFT_SIZE)


@pytest.fixture
def record(serve):
    def record_samples(pieces, *flags, rate_hz=RATE_HZ, fft_size=FFT_SIZE):
        daemon = serve("--source", "-", "--format", "cf32", "--rate", rate_hz, "--frequency",
                       CENTRE_HZ, "--fft-size", fft_size, "--no-events", *flags,
                       stdin=subprocess.PIPE)
        for piece in pieces:
            daemon.send(piece.tobytes())
        daemon.process.stdin.close()
        daemon.wait_for_state("ended")
        return daemon

    return record_samples


def band(daemon, start_hz, stop_hz, query=""):
    """The reply, and its duty and occupancy over the whole period."""
    reply = daemon.get(f"receivers/main/band?start_hz={start_hz}&stop_hz={stop_hz}&{query}")
    weights = np.nan_to_num(np.array(reply["observed_s"], float))
    return reply, *(np.average(np.nan_to_num(np.array(reply[key], float)), weights=weights)
                    for key in ("duty", "occupancy"))


def channel(daemon, index, query="", count=1):
    start_hz = CENTRE_HZ + channels.centre_hz(index) - channels.WIDTH_HZ / 2
    return band(daemon, start_hz, start_hz + count * channels.WIDTH_HZ, query)


@pytest.mark.parametrize("fps", [25, 0.3, 400])
def test_each_channel_reads_its_share_of_time(record, scene, fps):
    daemon = record([scene, scene], "--fps", fps)
    now_s = time.time()
    for index, each in enumerate(channels.CHANNELS):
        truth = each.on_s / each.every_s
        for query in "", f"pad=true&from={now_s - YEAR_S}&to={now_s + 1000}":
            reply, duty, occupancy = channel(daemon, index, query)
            assert duty == pytest.approx(truth, rel=0.1, abs=0.005), each
            if each.kind == "noise":  # 8 kHz wide, and a bin or two of skirts
                assert 0.6 * truth < occupancy < 0.8 * truth
            assert reply["bound"] is None or each.kind == "chirp", each

    reply, duty, _ = channel(daemon, 1, count=3)
    assert reply["bound"] == "lower" and reply["bound_reasons"] == ["several_channels"]
    assert 0.19 < duty < 0.35
    assert channel(daemon, 1, "threshold_db=-50&trace=peak")[0]["bound"] == "upper"
    reply, duty, _ = band(daemon, CENTRE_HZ + 100e3, CENTRE_HZ + 400e3)
    assert duty < 0.005 and reply["bound_reasons"] == ["partly_tuned"]
    assert reply["noise_rise_db"] <= 1
    assert "fills_tuning" in band(daemon, CENTRE_HZ - 250e3, CENTRE_HZ + 250e3)[0]["bound_reasons"]


def test_a_neighbour_that_is_keyed_at_the_same_time_changes_nothing(record):
    """With the longest FFT that still gives true shares."""
    tones = [channels.Channel("tone", on_s, 0.1) for on_s in (0.02, 0.025, 0.028, 0.035, 0.04)]
    keyed = [*tones, channels.Channel("tone", 0.025, 0.1, 30)]
    daemon = record([channels.scene(250_000, 1.5 * 250_000 / 4096, keyed)], rate_hz=250_000,
                    fft_size=4096)
    for index, each in enumerate(keyed):
        assert channel(daemon, index)[1] == pytest.approx(each.on_s / each.every_s, rel=0.08), each


def test_the_threshold_follows_the_noise(record, scene):
    daemon = record([scene, scene * np.float32(10), scene * np.float32(0.1)])
    reply, duty, _ = channel(daemon, 3)
    assert duty == pytest.approx(0.1, rel=0.1)
    assert reply["noise_rise_db"] == pytest.approx(40, abs=1)
    assert band(daemon, CENTRE_HZ - 290e3, CENTRE_HZ - 100e3)[1] < 0.005


def test_noise_is_idle_through_a_sweep_and_each_gain_is_kept(serve, dongles):
    tone_hz = 100_300_000
    dongles.plug(tones=[(tone_hz, -30)])
    daemon = serve("--frequency", "100M", "--gain", 20.7, "--calibration", -30, "--no-events",
                   env=dongles.env)

    def wait_for_stretch(count):
        def found():
            tunings = daemon.get("receivers/main/tunings")["tunings"]
            return len({(each["gain_db"], each["bin_hz"]) for each in tunings}) == count and tunings

        return wait_for(found, f"{count} stretches")

    wait_for_stretch(1)
    assert daemon.patch(gain_db=29.7).status == 200
    wait_for_stretch(2)
    assert daemon.patch(sweep="98M:104M:25k").status == 200
    tunings = wait_for_stretch(3)
    assert {each["gain_db"] for each in tunings} == {20.7, 29.7}

    reply, duty, _ = band(daemon, 99.4e6, 99.6e6)
    assert duty < 0.005 and reply["bound_reasons"] == ["sampled"]
    assert band(daemon, tone_hz - 50e3, tone_hz + 50e3)[1] > 0.99

    wait_for(lambda: 29.7 in daemon.get("receivers/main/history?bins=1")["gain_db"], "the gain")
    assert {each["calibration_db"] for each in tunings if each["gain_db"] == 20.7} == {-30}
    assert run("import", "-", "--state-dir", daemon.state_dir, "--receiver", "main",
               input="2020-01-01, 00:00:00, 1000, 3000, 1000.00, 1, -12, -2, -2\n").returncode == 0
    log = daemon.get("receivers/main/history?to=2021-01-01&rows=1")
    assert (log["rows"], log["unit"], log["calibration_db"]) == ([[-12, -2]], "dB", [None])
