"""The automatic gain and the calibration, on the emulated dongle. Its levels hold at 29.7 dB."""

import math

import numpy as np
import pytest

from support.daemon import wait_for
from support.radio import change, frame_at

QUIET = ["--no-history", "--no-events", "--window", "flattop"]
CONVERTER_DBFS = -44


def frame_with(daemon, is_wanted):
    with daemon.stream() as stream:
        stream.view(bins=4096)
        while not is_wanted(frame := stream.frame()):
            pass
        return frame


def noise_dbfs(frame):
    return np.median(frame.mean) + 10 * math.log10(frame.sample_rate_hz / frame.noise_bandwidth_hz)


def wait_for_verdict(daemon, verdict):
    return wait_for(lambda: (status := daemon.status())["gain_verdict"] == verdict and status,
                    f"the verdict {verdict}")


@pytest.mark.tsan
def test_auto_lifts_the_noise_unless_that_clips_and_follows_lasting_overload(serve, dongles):
    dongles.plug(noise_dbfs=-48, tones=[(100.3e6, -40), (200.3e6, 3)])
    daemon = serve(*QUIET, env=dongles.env)
    quiet = frame_at(daemon, 100e6)
    assert 8 < noise_dbfs(quiet) - CONVERTER_DBFS < 17
    assert quiet.gain_db == pytest.approx(dongles.state()["gain_db"])
    assert quiet.mean.max() - quiet.gain_db == pytest.approx(-40 - 29.7, abs=0.3)
    assert wait_for_verdict(daemon, "good")["gain_in_use_db"] == dongles.state()["gain_db"]
    assert change(daemon, frequency_hz=100.1e6, fps=20)["gain_db"] == "auto"
    assert frame_at(daemon, 100.1e6).gain_db == quiet.gain_db

    change(daemon, frequency_hz=200e6)
    loud = frame_at(daemon, 200e6)
    assert loud.mean.max() - loud.gain_db == pytest.approx(3 - 29.7, abs=0.3)
    assert 5 <= wait_for_verdict(daemon, "good")["headroom_db"] == pytest.approx(-loud.mean.max(),
                                                                                 abs=0.6)

    with daemon.stream() as stream:
        dongles.plug(tones=[(200.3e6, 16)])
        assert wait_for_verdict(daemon, "too_high")["headroom_db"] == 0
        while (frame := stream.frame()).gain_db == loud.gain_db:
            pass
    assert frame.mean.max() - frame.gain_db == pytest.approx(16 - 29.7, abs=0.3)
    assert -14 < frame.mean.max() < -5 and dongles.state()["opens"] == 1


def test_a_sweep_has_one_gain_that_suits_its_strongest_hop(serve, dongles):
    dongles.plug(tones=[(101e6, -20), (107e6, 6), (110e6, -20)])
    daemon = serve("--sweep", "100M:111M:10k", *QUIET, env=dongles.env)
    frame = frame_with(daemon, lambda _: True)
    for hz, dbfs in [(101e6, -20), (107e6, 6), (110e6, -20)]:
        level = frame.mean[abs(frame.frequencies_hz - hz) < 20e3].max()
        assert level - frame.gain_db == pytest.approx(dbfs - 29.7, abs=0.3)
    assert -14 < frame.mean.max() < -5


def test_dbm_follows_the_gain_through_a_restart_and_is_absent_under_agc(serve, dongles):
    def dbm_at(gain_db):
        change(daemon, gain_db=gain_db)
        frame = frame_with(daemon, lambda frame: abs(frame.gain_db - gain_db) < 0.01)
        return frame.mean.max() + frame.calibration_db

    def calibration_gain_db():
        return daemon.get("config")["receivers"]["main"]["calibration_gain_db"]

    dongles.plug(tones=[(100.3e6, -25)])
    daemon = serve("--calibration", "-30", "--gain", "20", *QUIET, env=dongles.env)
    assert [dbm_at(19.7), dbm_at(40.2), dbm_at(7.7)] == pytest.approx([-65] * 3, abs=0.2)
    assert wait_for_verdict(daemon, "too_low")["calibration_in_use_db"] == -18
    daemon.stop()

    daemon = serve("--calibration", "-30", *QUIET, env=dongles.env)
    assert dbm_at(7.7) == pytest.approx(-65, abs=0.2) and calibration_gain_db() == 19.7
    change(daemon, calibration_db=-10)
    wait_for(lambda: calibration_gain_db() == 7.7, "a new calibration to hold at the gain in use")
    change(daemon, calibration_gain_db=29.7)
    assert dbm_at(19.7) == pytest.approx(-35, abs=0.2)

    assert change(daemon, gain_db="AGC")["gain_db"] == "agc"
    assert math.isnan(frame_with(daemon, lambda frame: math.isnan(frame.gain_db)).calibration_db)
    status = daemon.status()
    assert "AGC" in status["dbm_unavailable"] and dongles.state()["gain_db"] is None
    assert {status[key] for key in ("gain_in_use_db", "calibration_in_use_db")} == {None}
    assert daemon.get("receivers/main/measure")["channel_power_dbm"] is None

    # With the tuner bypassed there is no gain, and the calibration is added as it is.
    change(daemon, direct_sampling="q", frequency_hz=7e6)
    assert frame_at(daemon, 7e6).calibration_db == -10
