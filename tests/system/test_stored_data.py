"""A state folder written by release 0.1.0 opens whole, and can be added to.

support/first_release.py says what was planted in it. Nothing here depends on today's date.
"""

import contextlib
import os
import shutil
import sqlite3
import subprocess

import numpy as np
import pytest

from support import bursts, first_release as planted, sigmf
from support.daemon import ROOT, run, wait_for

pytestmark = pytest.mark.asan

STORED = ROOT / "tests" / "system" / "state_0.1.0"
TIERS_S = [1, 5, 15, 60, 300, 900, 3600, 14400, 43200]
# When the dongle's samples began and ended in each run, the band's edges, and the length of a row.
TUNINGS = [(1709294406, 1709294422, 433_795_000, 434_045_000, 1),
           (1709366401, 1709366416, 868_175_000, 868_425_000, 1),
           (1712750402, 1712750414, 88_000_000, 92_000_000, 2)]
HANN_SCALLOP_DB = 1.43


@pytest.fixture
def start(serve, dongles, tmp_path):
    """Starts a daemon on a copy of the folder, with no dongle plugged in yet."""
    shutil.copytree(STORED, tmp_path / "daemon")
    return lambda: serve("--config", tmp_path / "daemon" / "config.json", env=dongles.env,
                         stdin=subprocess.PIPE)


def assert_holds(found, expected):
    """Later releases may have more keys."""
    assert {key: found[key] for key in expected} == expected


def check_settings(daemon):
    config = daemon.get("config", owner=True)
    assert_holds(config, {"max_viewers": 50, "allowed_hosts": ["radio.example"]})
    assert_holds(config["receivers"]["main"],
                 {"source": "rtlsdr", "fft_size": 256, "history_quota_mb": 500})
    assert_holds(config["receivers"]["pipe"], {"source": "-", "format": "cs16", "history": False,
                                               "sample_rate_hz": 250_000})
    for name, settings in planted.SAVED_RECEIVERS.items():
        for key, value in settings.items():
            # A dongle's exact rate is a little off the round one. No sweep is shown as null.
            assert config["receivers"][name][key] == (
                None if key == "sweep" else pytest.approx(value, rel=1e-8)), key
    for key, items in planted.SAVED_LISTS.items():
        for found, item in zip(config[key], items, strict=True):
            assert_holds(found, item)


def assert_shows_tone(view, tone):
    """Every row with data has the tone in the right bin, at its level. Returns their number."""
    tone_hz, level_dbfs = tone
    rows = [row for row in np.array(view["rows"], float) if not np.isnan(row).all()]
    for row in rows:
        offset_bins = (view["start_hz"] - tone_hz) / view["bin_hz"] + np.nanargmax(row)
        assert abs(offset_bins) < 1.5  # the tuner lands up to about a bin from the request
        assert level_dbfs - HANN_SCALLOP_DB - 0.5 <= np.nanmax(row) <= level_dbfs + 0.5
        assert np.nanmedian(row) < level_dbfs - 20
    return len(rows)


def check_history(daemon):
    tunings = daemon.get(f"receivers/main/tunings?to={TUNINGS[-1][1]}")["tunings"]
    for found, (from_s, to_s, start_hz, stop_hz, row_s), (_, _, tone) in zip(
            tunings, TUNINGS, planted.RUNS, strict=True):
        assert (found["from"], found["to"], found["unit"]) == (from_s, to_s, "dBFS")
        assert (found["start_hz"], found["stop_hz"]) == pytest.approx(
            (start_hz, stop_hz), abs=found["bin_hz"])
        view = daemon.get(f"receivers/main/history?from={from_s}&to={to_s}")
        assert view["row_s"] == row_s and assert_shows_tone(view, tone) == (to_s - from_s) / row_s
        band = daemon.get(f"receivers/main/band?from={from_s}&to={to_s}"
                          f"&start_hz={tone[0] - 20_000}&stop_hz={tone[0] + 20_000}")
        assert len(band["power"]) * band["row_s"] == to_s - from_s
        assert band["power"] == pytest.approx([tone[1]] * len(band["power"]), abs=0.5)

    # The first run as each tier has it.
    from_s, _, start_hz, stop_hz, _ = TUNINGS[0]
    noon_s = from_s - from_s % TIERS_S[-1]
    burst_hz, burst_dbfs = planted.DONGLE_BURSTS[:2]
    for row_s in TIERS_S:
        query = (f"receivers/main/history?from={noon_s}&to={noon_s + 30 * row_s}&rows=30&pad=true"
                 f"&start_hz={start_hz}&stop_hz={stop_hz}")
        mean, peak = daemon.get(query), daemon.get(f"{query}&trace=peak")
        assert mean["row_s"] == row_s and assert_shows_tone(mean, planted.RUNS[0][2])
        highest = np.nanmax(np.array(peak["rows"], float), axis=0)
        assert peak["start_hz"] + highest.argmax() * peak["bin_hz"] == pytest.approx(
            burst_hz, abs=1500)
        assert highest.max() == pytest.approx(burst_dbfs - HANN_SCALLOP_DB / 2, abs=1.2)
    assert [tier["row_s"] for tier in daemon.status()["history"]["tiers"]
            if tier["from"] == from_s] == TIERS_S


def check_archive(daemon):
    assert daemon.status("roof")["state"] == "archive"
    levels, from_s = planted.LOG_LEVELS, planted.LOG_START_S
    query = f"receivers/roof/history?from={from_s}&to={from_s + len(levels) * planted.LOG_ROW_S}"
    view = daemon.get(query)
    assert_holds(view, {"from": from_s, "row_s": planted.LOG_ROW_S, "start_hz": 100e6,
                        "bin_hz": 1000, "unit": "dB", "rows": levels.tolist()})
    minutes = daemon.get(f"{query}&rows=15&trace=peak")
    assert minutes["rows"] == levels.reshape(15, 6, -1).max(axis=1).tolist()


def stored_events(daemon, receiver):
    return daemon.get(f"receivers/{receiver}/events?from={TUNINGS[0][0]}&to={TUNINGS[0][1]}")[
        "events"]


def check_events(daemon):
    events = stored_events(daemon, "main")
    burst_hz, burst_dbfs, length_s, period_s, count = planted.DONGLE_BURSTS
    assert [event["id"] for event in events] == list(range(1, count + 1))
    assert [event["rules"] for event in events] == [["remote"], [], []]  # held off
    assert np.diff([event["time"] for event in events]) == pytest.approx(period_s, abs=0.01)
    for event in events:
        assert event["duration_s"] == pytest.approx(length_s, abs=0.003)
        assert (event["frequency_hz"], event["peak_hz"]) == pytest.approx([burst_hz] * 2, abs=1500)
        assert event["peak_dbfs"] == pytest.approx(burst_dbfs - HANN_SCALLOP_DB / 2, abs=1)
        assert 1000 < event["bandwidth_hz"] < 5000 and event["snr_db"] > 30
        assert not event["truncated"]

    piped = stored_events(daemon, "pipe")
    assert [(event["id"], event["rules"]) for event in piped] == [(1, []), (2, ["sensor"])]
    for event, (_, length_s, offset_hz) in zip(piped, planted.PIPE_BURSTS):
        assert event["duration_s"] == pytest.approx(length_s, abs=0.003)
        assert event["peak_hz"] == pytest.approx(bursts.CENTRE_HZ + offset_hz, abs=500)
    assert piped[1]["time"] - piped[0]["time"] == pytest.approx(0.4, abs=0.003)


def strongest_hz(values):
    spectrum = np.abs(np.fft.fft((values - values.mean()).view(complex), bursts.RATE_HZ))
    return bursts.CENTRE_HZ + np.fft.fftfreq(bursts.RATE_HZ, 1 / bursts.RATE_HZ)[spectrum.argmax()]


def check_captures(daemon):
    def download(receiver, name):
        (event,) = [event for event in stored_events(daemon, receiver) if event["capture"]]
        reply = daemon.request("GET", event["capture"], owner=True)
        (path,) = STORED.rglob(name)
        assert (sigmf.file_name(reply), reply.body) == (name, path.read_bytes())
        return event, reply

    event, reply = download("main", "g1_433.92M_250k.sigmf")
    (recording,) = sigmf.recordings_in(reply)
    assert recording.segments[0]["time"] == pytest.approx(event["time"] - 0.02, abs=0.001)
    assert recording.annotations[0]["label"] == "remote"
    assert daemon.request("GET", f"{event['capture']}?format=raw",
                          owner=True).body == recording.data
    assert strongest_hz(np.frombuffer(recording.data, "u1")) == pytest.approx(
        planted.DONGLE_BURSTS[0], abs=1000)

    _, reply = download("pipe", "g2_433.92M_250k.cs16")
    assert strongest_hz(np.frombuffer(reply.body, "<i2")) == pytest.approx(
        bursts.CENTRE_HZ + planted.PIPE_BURSTS[1][2], abs=10)


def check_all(daemon):
    for check in check_settings, check_history, check_archive, check_events, check_captures:
        check(daemon)


def test_everything_is_read(start):
    daemon = start()
    check_all(daemon)
    status = daemon.status()
    assert (status["events"]["stored"], status["captures"]["count"]) == (3, 1)


@pytest.mark.tsan
def test_every_store_takes_more_and_keeps_what_it_had(start, dongles):
    daemon = start()
    new_tone = (434_000_000, -35)
    dongles.plug(ppm=3, tones=[new_tone, (*planted.DONGLE_BURSTS[:3], 0.5, 1000)])
    captured = wait_for(lambda: bursts.events(daemon, "captured=true&after=3"), "a capture")[0]
    assert dongles.state()["bias_tee"]
    new_rows = "receivers/main/history?start_hz=433.95M&stop_hz=434.05M&from=" + str(
        int(captured["time"]))
    wait_for(lambda: daemon.get(new_rows)["rows"], "a new row")
    assert daemon.patch("pipe", fps=7).status == 200

    levels = np.concatenate([planted.LOG_LEVELS, planted.LOG_LEVELS[:6]])
    result = run("import", "-", "--state-dir", daemon.state_dir, "--receiver", "roof",
                 input=planted.power_log(levels), env={"TZ": "UTC"})
    assert "Added 6 " in result.stdout, result.stderr
    daemon.stop()

    dongles.unplug()
    daemon = start()
    check_all(daemon)
    assert daemon.get("config")["receivers"]["pipe"]["fps"] == 7
    assert daemon.get("receivers/roof/history")["rows"] == levels.tolist()
    assert assert_shows_tone(daemon.get(new_rows), new_tone)
    assert captured in bursts.events(daemon, "captured=true")
    assert daemon.request("GET", captured["capture"], owner=True).status == 200


def test_an_archive_is_held_to_no_quota(serve, tmp_path):
    """Its own quotas left the config file with it. Small ones stand in for the defaults."""
    shutil.copytree(STORED / "state", tmp_path / "daemon" / "state")
    folder = tmp_path / "daemon" / "state" / "receivers" / "main" / "radio"
    capture = next(folder.glob("captures/*"))
    os.truncate(capture, 2_000_000)
    with contextlib.closing(sqlite3.connect(folder / "events.db")) as database, database:
        database.executemany("INSERT INTO events VALUES (?, 1, 1, 1, 1, 1, 1, 1, 0, NULL)",
                             [(number,) for number in range(1000, 11000)])
        (count,) = database.execute("SELECT count(*) FROM events").fetchone()
    serve("--source", "archive", "--captures-quota-mb", 1, "--events-quota-mb", 0.1).stop()
    with contextlib.closing(sqlite3.connect(folder / "events.db")) as database:
        left = database.execute("SELECT count(*) FROM events").fetchone()[0]
    assert (left, capture.exists()) == (count, True)
