"""The history of a running daemon, through its routes."""

import contextlib
import datetime
import os
import resource
import socket
import sqlite3
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import signals
from support.commands import assert_fails
from support.daemon import BINARY, Daemon, run, wait_for
from support.faults import Faults
from support.history import assert_intact, decode, stored_sample
from support.openapi import RECEIVER, Checker

RATE_HZ = 64000
HISTORY = "receivers/main/history"
PIPE = ["--source", "-", "--format", "cf32", "--rate", RATE_HZ, "--frequency", "1M",
        "--fft-size", 64, "--no-events"]


def samples(seconds):
    """Each half second has a steady -20 dBFS at 1.008 MHz, and 4 ms of -6 dBFS at 0.984 MHz."""
    index = np.arange(RATE_HZ // 2)
    burst = 0.5 * np.exp(-2j * np.pi * index / 4) * (abs(index - 10000) < 128)
    return signals.encode(0.1 * np.exp(2j * np.pi * index / 8) + burst, "cf32") * (2 * seconds)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("daemon"), *PIPE, "--trusted-proxies", "127.0.0.1",
                    env={"TZ": "Asia/Tokyo"}, stdin=subprocess.PIPE)
    try:
        daemon.send(samples(5))
        wait_for(lambda: len(daemon.get(HISTORY)["rows"]) >= 5, "some seconds")
        yield daemon
    finally:
        daemon.stop()


def whole_seconds(daemon):
    first = daemon.get(HISTORY)["from"] + 1
    return first, f"{HISTORY}?from={first}&to={first + 2}"


def state(daemon):
    return daemon.status()["history"]


def test_levels_are_the_signals_up_to_the_last_frame(daemon):
    _, query = whole_seconds(daemon)
    mean, peak = (daemon.get(f"{query}&trace={trace}") for trace in ("mean", "peak"))
    assert [mean[key] for key in ("row_s", "start_hz", "bin_hz", "unit")] == [1, 968e3, 1e3, "dBFS"]
    assert [row[40] for row in mean["rows"]] == pytest.approx([-20, -20], abs=0.3)
    assert [row[16] for row in peak["rows"]] == pytest.approx([-6, -6], abs=0.3)
    assert max(row[16] for row in mean["rows"]) == pytest.approx(-6 - 21, abs=2)

    frame = daemon.spectrum("bins=1")
    view = daemon.get(HISTORY)
    assert view["to"] >= frame["time"] and all(None not in row for row in view["rows"])


@pytest.mark.asan
def test_every_format_shows_the_same(daemon):
    first, query = whole_seconds(daemon)
    query += "&start_hz=1.007M&stop_hz=1.01M"
    rows = daemon.get(query)["rows"]
    head, levels = decode(daemon.request("GET", f"{query}&format=binary").body)
    assert (head["from"], head["start_hz"]) == (first, 1007e3)
    assert levels == pytest.approx(np.array(rows), abs=0.13)

    for zone, hours in [("", 9), ("&tz=utc", 0), ("&tz=+02:00", 2), ("&tz=UTC+2", 2),
                        ("&tz=GMT-3", -3), ("&tz=America/Lima", -5)]:
        lines = daemon.request("GET", f"{query}&format=csv{zone}").body.decode().splitlines()
        end = datetime.datetime.fromtimestamp(first + 1 + 3600 * hours, datetime.timezone.utc)
        cells = lines[0].split(", ")
        assert cells[:5] == [f"{end:%F}", f"{end:%T}", "1007000", "1010000", "1000.00"]
        assert [float(cell) for cell in cells[6:]] == rows[0] + rows[0][-1:]

    for each in query, f"{HISTORY}?to=1000":
        png = daemon.request("GET", f"{each}&format=png").body
        assert png[1:4] == b"PNG" and min(struct.unpack_from(">II", png, 16)) >= 360


@pytest.mark.asan
def test_periods_and_bands_with_nothing_in_them(daemon):
    first, query = whole_seconds(daemon)
    assert daemon.get(f"{HISTORY}?from=0&to=9999-01-01")["row_s"] == 1
    assert daemon.get(f"{HISTORY}?to=2020-01-01T00:00:00Z")["rows"] == []
    assert daemon.get(f"{query}&start_hz=5G")["rows"] == [[], []]
    padded = daemon.get(f"{HISTORY}?from={first - 10}&to={first + 1}&pad=true&bins=1")["rows"]
    assert len(padded) == 11 and padded[0] == [None] and padded[-1] != [None]
    for name in "json", "csv", "png", "binary":
        wild = f"from=0001-01-01&to=9999-12-31&pad=1&rows=1e99&bins=2&stop_hz=2e99&format={name}"
        assert daemon.request("GET", f"{HISTORY}?{wild}").status == 200


@pytest.mark.parametrize("query, cause", [
    ("history?from=5&to=5", "before"), ("history?start_hz=2M&stop_hz=1M", "below"),
    ("history?rows=0", "rows"), ("history?format=gif", "png"), ("history?from=noon", "from"),
    ("history?tz=Mars/Olympus", "time zone"), ("history?tz=/no/zone", "time zone"),
    ("history?tz=leapseconds", "time zone"),
    ("band?start_hz=1M", "stop_hz"), ("tunings?bins=1", "unknown")])
def test_a_bad_query_is_named(daemon, query, cause):
    reply = daemon.request("GET", f"receivers/main/{query}")
    assert reply.status == 400 and cause in reply.message and "GLib" not in daemon.log


def test_the_routes_answer_as_described(daemon):
    api = Checker(daemon)
    first, _ = whole_seconds(daemon)
    for name in "json", "csv", "png", "binary":
        api.check("GET", RECEIVER + "history", query=f"rows=2&bins=4&trace=peak&format={name}")
    query = f"start_hz=1.004M&stop_hz=1.012M&from={first}&to={first + 2}&threshold_db=-40"
    band = api.check("GET", RECEIVER + "band", query=query)
    assert band["power"] == pytest.approx([-20, -20], abs=0.3)
    assert (band["occupancy"], band["duty"]) == ([3 / 8, 3 / 8], [1, 1])
    assert api.check("GET", RECEIVER + "band", query=f"{query}&format=csv").count("\n") == 3
    assert api.check("GET", RECEIVER + "tunings")["tunings"][0]["start_hz"] == 967.5e3
    api.assert_complete()

    status = api.check("GET", "/api/v1/status", owner=True)
    assert "folder" in status["receivers"]["main"]["history"]
    assert "folder" not in state(daemon) and state(daemon)["tiers"][0]["from"] == first - 1
    assert b'spectrumd_history_stopped{receiver="main"} 0' in daemon.request("GET", "/metrics").body


def test_a_view_leaves_no_thread_at_a_low_priority(serve):
    def priorities():
        with contextlib.suppress(ProcessLookupError):  # a thread that has just ended
            return {os.getpriority(os.PRIO_PROCESS, int(thread))
                    for thread in os.listdir(f"/proc/{daemon.process.pid}/task")}

    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    daemon.send(samples(2))
    daemon.spectrum()
    before = wait_for(priorities)
    daemon.get(HISTORY)
    daemon.spectrum()
    wait_for(lambda: priorities() == before, "the priorities of before")


@pytest.mark.asan
def test_a_guests_flood_is_capped_and_leaves_nothing_behind(daemon):
    heavy = f"/api/v1/{HISTORY}?from=0&pad=1&rows=4096&format=png"
    guest = {"X-Forwarded-For": "192.0.2.7"}
    sockets = [socket.create_connection((daemon.host, daemon.port)) for _ in range(30)]
    for each in sockets:
        each.sendall(f"GET {heavy} HTTP/1.1\r\nHost: localhost\r\n"
                     "X-Forwarded-For: 192.0.2.7\r\n\r\n".encode())
    assert any(each.recv(12) == b"HTTP/1.1 429" for each in reversed(sockets))
    assert daemon.request("GET", HISTORY, headers=guest, owner=True).status == 200
    for each in sockets:
        each.close()

    def all_are_served():
        with ThreadPoolExecutor(8) as pool:
            replies = pool.map(lambda _: daemon.request("GET", HISTORY, headers=guest), range(8))
            return all(reply.status == 200 for reply in replies)

    wait_for(all_are_served, "the requests to be released")


@pytest.mark.tsan
def test_a_retune_a_clock_step_and_a_restart_are_kept(serve, tmp_path):
    faults = Faults(tmp_path / "faults")
    flags = "--source", "demo", "--rate", "250k", "--no-events"
    daemon = serve(*flags, env=faults.env)

    def tunings(count):
        return wait_for(lambda: (found := daemon.get("receivers/main/tunings")["tunings"])
                        and len(found) >= count and found, f"{count} tunings")

    tunings(1)
    reply = daemon.patch(sweep="88M:89M:10k")
    assert reply.status == 200, reply.body
    tunings(2)
    faults.begin("clock-a-day-back")
    before = tunings(3)
    bands_mhz = [round(each["start_hz"] / 1e6) for each in before]
    assert bands_mhz in ([88, 100, 88], [88, 88, 100])  # the retune may be in the first second
    assert before[1]["from"] - before[0]["from"] == pytest.approx(86400, abs=100)
    daemon.stop()

    daemon = serve(*flags, "--no-history")
    assert tunings(3)[1:] == before[1:] and state(daemon)["state"] == "off"


@pytest.mark.tsan
def test_rows_reach_the_disk_while_the_loop_is_stalled(serve, tmp_path):
    faults = Faults(tmp_path / "faults")
    daemon = serve("--source", "demo", "--rate", "250k", "--no-events", env=faults.env)
    wait_for(lambda: state(daemon)["rows_written"], "the first row")
    (path,) = daemon.state_dir.rglob("history.db")
    faults.begin("loop-stalls")
    try:
        target_s = time.time() + 3
        with contextlib.closing(sqlite3.connect(path)) as database:
            wait_for(lambda: database.execute("SELECT max(to_s) FROM pieces").fetchall()[0][0]
                     >= target_s, "later rows")
        with socket.create_connection(("127.0.0.1", daemon.port), timeout=0.2) as client:
            client.sendall(b"GET /api/v1/status HTTP/1.0\r\n\r\n")
            with pytest.raises(TimeoutError):
                client.recv(1)
    finally:
        faults.end("loop-stalls")
    assert state(daemon)["to"] >= target_s and state(daemon)["rows_dropped"] == 0


def test_a_full_disk_stops_only_the_recording_and_for_a_while(serve):
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    pid, unlimited = daemon.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (8192, unlimited))
    daemon.send(samples(5))
    wait_for(lambda: state(daemon)["state"] == "stopped", "the stop")
    assert "full" in state(daemon)["error"] and daemon.spectrum()["mean_dbfs"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_for(lambda: state(daemon)["state"] == "recording", "the recording")
    assert state(daemon)["rows_written"] > 0
    rows = daemon.get(HISTORY)["rows"]
    assert len(rows) >= 5 and all(None not in row for row in rows)


def test_whole_rows_reach_the_disk_unasked_and_survive_sigkill(serve):
    """tests/bench/history/kills.py measures how many seconds a kill loses."""
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    daemon.send(samples(7))
    wait_for(lambda: state(daemon)["rows_written"] >= 6, "the rows to be written")
    before = daemon.get(HISTORY)
    daemon.kill()

    daemon = serve(*PIPE, "--no-history")
    after = daemon.get(HISTORY)
    assert after["from"] == before["from"] and after["rows"][:6] == before["rows"][:6]
    assert_intact(daemon, after["from"])


def test_a_recording_in_the_first_format_is_read_and_added_to(serve, tmp_path):
    stored_sample(tmp_path / "daemon" / "state", "history_1_recorded.sql")[1].close()
    daemon = serve("--source", "demo", "--rate", "250k", "--no-history")
    start_s = 1788480050
    mean = np.full((14, 4100), -100.0)
    mean[::2, 2000:2100] = -50
    peak = mean + 10
    peak[3, 4099] = 0

    def levels(query):
        reply = daemon.get(f"receivers/old/history?from={start_s}&{query}")
        return np.array(reply["rows"], dtype=float)

    def check():
        np.testing.assert_allclose(levels("trace=mean"), mean, atol=0.01)
        np.testing.assert_array_equal(levels("trace=peak"), peak)
        np.testing.assert_array_equal(levels("trace=peak&bins=1025"),
                                      peak.reshape(14, -1, 4).max(axis=2))
        fives = levels(f"to={start_s + 5000}&pad=true&rows=1000")[:3, 2050]
        assert fives == pytest.approx(-50 + 10 * np.log10([3 / 5, 2 / 5, 2 / 4]), abs=0.13)

    check()
    busy, idle = (daemon.get(f"receivers/old/band?rows=1&start_hz={hz}&stop_hz={hz + 5e3}")
                  for hz in (102_050_000, 100_009_000))
    assert (busy["duty"], busy["bound"], idle["duty"]) == ([0.5], "upper", [0])
    result = run("import", "-", "--state-dir", daemon.state_dir, "--receiver", "old",
                 input="2020-01-01, 00:00:00, 1000, 3000, 1000.00, 1, -1, -2, -2\n")
    assert "Added 1 " in result.stdout and "history_quota_mb" in result.stdout
    check()


def test_the_first_format_opens_and_a_newer_one_is_refused_untouched(serve, tmp_path):
    folder, database = stored_sample(tmp_path / "daemon" / "state", "history_1.sql")
    daemon = serve("--source", "demo", "--rate", "250k", "--no-history")
    view = daemon.get("receivers/old/history")
    assert (view["from"], view["row_s"], view["unit"]) == (1788480000, 10, "dB")
    assert view["rows"] == [[-10.25, None, -30], [-11, -20.5, 3]]
    assert daemon.status("old")["history"]["to"] == 1788480020
    assert not list(daemon.state_dir.glob("receivers/main/*/history.db"))

    database.execute("PRAGMA user_version = 99")
    database.close()
    before = (folder / "history.db").read_bytes()
    reply = daemon.request("GET", "receivers/old/history")
    assert reply.status == 503 and "newer" in reply.message and str(tmp_path) not in reply.message
    daemon.stop()
    assert (folder / "history.db").read_bytes() == before


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_the_migration_survives_a_fault_at_any_write(tmp_path, fault):
    def levels():
        with contextlib.closing(sqlite3.connect(folder / "history.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return database.execute("SELECT start_hz, times, mean, peak FROM levels NATURAL JOIN"
                                    " pieces JOIN bands ON band = bands.id WHERE NOT is_imported"
                                    " ORDER BY levels.id").fetchall()

    def migrate(env=None, max_bytes=resource.RLIM_INFINITY):
        return subprocess.run(
            [BINARY, "import", "-", "--undo", "--state-dir", state_dir, "--receiver", "old"],
            input="2020-01-01, 00:00:00, 1000, 3000, 1000.00, 1, -1, -2, -2\n", text=True,
            capture_output=True, env={**os.environ, **(env or {})},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)))

    for step in range(1, 500, 3):
        state_dir = tmp_path / str(step)
        folder, database = stored_sample(state_dir, "history_1_recorded.sql")
        database.close()
        before = levels()
        if fault == "kill":
            result = migrate({**Faults(tmp_path / f"faults{step}").env, "KILL_AT_WRITE": str(step)})
        else:
            result = migrate(max_bytes=4096 * step)
        if "no rows of this log" in result.stderr:
            break
        assert result.returncode == -9 if fault == "kill" else "full" in result.stderr
        assert "no rows of this log" in migrate().stderr and levels() == before
    assert 5 < step < 490 and levels() == before


@pytest.mark.tsan
def test_rows_of_a_late_clock_stay_apart_and_move_when_it_is_set(serve, tmp_path):
    def tunings():
        return daemon.get("receivers/main/tunings")["tunings"]

    flags = "--source", "demo", "--rate", "250k", "--no-events"
    daemon = serve(*flags)
    wait_for(lambda: state(daemon)["rows_written"], "a row")
    daemon.stop()
    faults = Faults(tmp_path / "faults")
    faults.begin("clock-a-day-back")
    started_s = time.time()
    daemon = serve(*flags, "--frequency", "200M", env=faults.env)
    wait_for(lambda: state(daemon)["rows_written"], "a row")
    late_s = tunings()[0]["from"]
    assert late_s < started_s - 80000
    faults.end("clock-a-day-back")
    wait_for(lambda: state(daemon)["from"] > started_s - 1000, "the rows to move")
    moved = [each["from"] for each in tunings() if each["start_hz"] > 150e6]
    assert moved[0] - late_s in (86400, 86401)  # the first second may be the other run's


def test_a_second_daemon_is_refused_and_a_renamed_receiver_is_an_archive(serve, tmp_path):
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    daemon.send(samples(3))
    wait_for(lambda: state(daemon)["rows_written"] >= 2, "rows")
    assert_fails(run("--source", "demo", "--listen", "127.0.0.1:0", "--state-dir",
                     daemon.state_dir), 1, "another spectrumd", "--state-dir")
    before = daemon.get(HISTORY)
    daemon.stop()

    (tmp_path / "config.json").write_text('{"receivers": {"attic": {"source": "-", '
                                          '"format": "cu8", "sample_rate_hz": 1e6, '
                                          '"events": false}}}')
    daemon = serve("--config", tmp_path / "config.json")
    assert daemon.status()["state"] == "archive"
    after = daemon.get(HISTORY)
    assert after["unit"] == "dBFS" and after["rows"][:2] == before["rows"][:2]
    assert daemon.get("receivers/main/events")["events"] == []
