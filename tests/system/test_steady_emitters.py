"""The emitters that give no events: carriers and stations, and what logs and sweeps show."""

import json
import subprocess

import numpy as np
import pytest

from support.daemon import run, wait_for
from support.logs import (BIN_HZ, CARRIER_BIN, CARRIER_DB, LOW_HZ, START_S, add_power,
                          import_levels, quiet_levels)

RATE_HZ, CENTRE_HZ = 1e6, 100e6
CARRIER_HZ, STATION_HZ = 100.3217e6, 99.78e6
PIPE = ["--source", "-", "--format", "cs16", "--rate", RATE_HZ, "--frequency", CENTRE_HZ]


def band(seconds):
    """A carrier, broadcast FM, a DC offset, and a burst in each second."""
    random = np.random.default_rng(2)
    count = int(seconds * RATE_HZ)
    times = np.arange(count) / RATE_HZ
    sound = np.interp(times, np.arange(seconds * 8000) / 8000, random.normal(size=seconds * 8000))
    sound *= 25e3 * (1 + 0.6 * np.sin(2 * np.pi * 0.7 * times))
    samples = 0.02 + 0.1 * np.exp(2j * np.pi * np.cumsum(STATION_HZ - CENTRE_HZ + sound) / RATE_HZ)
    samples += 0.01 * np.exp(2j * np.pi * (CARRIER_HZ - CENTRE_HZ) * times)
    samples += 0.05 * np.exp(2j * np.pi * 130e3 * times) * (abs(times % 1 - 0.5) < 0.15)
    values = samples.view(float) + random.standard_normal(2 * count, np.float32) * 0.003
    return (values * 32768).astype("<i2").tobytes()


def assert_station_and_carrier(emitters):
    station, carrier = sorted((each for each in emitters if each["kind"] == "continuous"),
                              key=lambda each: each["frequency_hz"])
    assert station["frequency_hz"] == pytest.approx(STATION_HZ, abs=3e3)
    assert 60e3 < station["bandwidth_hz"] < 200e3
    assert carrier["frequency_hz"] == pytest.approx(CARRIER_HZ, abs=50)
    assert carrier["level_dbfs"] == pytest.approx(-40, abs=0.3)
    assert station["count"] == carrier["count"] == 1
    assert all(each["frequency_hz"] == pytest.approx(100.13e6, abs=5e3)
               for each in emitters if each["kind"] != "continuous")


def test_a_short_recording_has_its_station_and_carrier(tmp_path):
    (tmp_path / "band.cs16").write_bytes(band(3))
    result = run("emitters", tmp_path / "band.cs16", "--rate", RATE_HZ, "--frequency", CENTRE_HZ)
    assert result.returncode == 0, result.stderr
    emitters = [json.loads(line) for line in result.stdout.splitlines()]
    assert_station_and_carrier(emitters)
    assert (emitters[0]["first_seen"], emitters[0]["last_seen"]) == pytest.approx((0, 3), abs=0.6)


def test_a_receiver_lists_them_within_ten_seconds(serve):
    daemon = serve(*PIPE, "--no-decoders", stdin=subprocess.PIPE)
    daemon.send(band(3) * 3)

    def listed():
        emitters = daemon.get("receivers/main/emitters", owner=True)["emitters"]
        return sum(each["kind"] == "continuous" for each in emitters) >= 2 and emitters
    assert_station_and_carrier(wait_for(listed, "two continuous emitters"))


def test_a_receiver_that_records_nothing_keeps_no_emitters(serve, tmp_path):
    daemon = serve(*PIPE, "--no-history", "--no-events", stdin=subprocess.PIPE)
    daemon.send(band(3) * 3)
    daemon.process.stdin.close()
    daemon.wait_for_state("ended")
    assert daemon.get("receivers/main/emitters", owner=True)["emitters"] == []
    daemon.stop()
    assert not list(tmp_path.rglob("emitters.db"))


def day_of_log(seed):
    """A beacon every 10 minutes, and a wide nuisance three times."""
    levels = quiet_levels(2880, seed=seed)
    add_power(levels, slice(7, None, 20), slice(140, 143), -25)
    for first in (310, 1410, 2230):
        add_power(levels, slice(first, first + 12), slice(0, 200), -33)
    return levels


def test_logs_give_their_emitters_once(serve, tmp_path):
    state = tmp_path / "daemon" / "state"

    def check(days, first_s):
        daemon = serve(*PIPE, "--no-events")

        def listed():
            emitters = daemon.get("receivers/roof/emitters", owner=True)["emitters"]
            counts = {each["kind"]: each["count"] for each in emitters}
            return counts.get("burst", 0) >= 144 * days and counts.get("wideband") and emitters
        carrier, nuisance, beacon = sorted(wait_for(listed, "the log's emitters"),
                                           key=lambda each: each["frequency_hz"])
        assert (carrier["kind"], nuisance["kind"], beacon["kind"]) == \
            ("continuous", "wideband", "burst")
        assert carrier["frequency_hz"] == pytest.approx(LOW_HZ + CARRIER_BIN * BIN_HZ, abs=100)
        assert carrier["level_dbfs"] == pytest.approx(CARRIER_DB, abs=0.3)
        assert (carrier["first_seen"], carrier["last_seen"]) == (first_s, first_s + days * 86400)
        assert (carrier["count"], nuisance["count"], beacon["count"]) == (1, 3 * days, 144 * days)
        assert beacon["period_s"] == pytest.approx(600, rel=0.01)
        assert beacon["level_dbfs"] == pytest.approx(-25, abs=0.5)
        assert beacon["first_seen"] == pytest.approx(first_s + 210, abs=30)
        daemon.stop()

    import_levels(state, day_of_log(1), 30)
    check(1, START_S)
    import_levels(state, day_of_log(1), 30)
    import_levels(state, day_of_log(2), 30, START_S + 86400)
    check(2, START_S)
    # As after a crash, which leaves it unknown what was read.
    next(state.rglob("roof/*/emitters-read.json")).unlink()
    import_levels(state, day_of_log(3), 30, START_S - 86400)
    check(3, START_S - 86400)
