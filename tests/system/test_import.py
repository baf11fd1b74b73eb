"""spectrumd import, and what a daemon then shows of it."""

import bz2
import calendar
import contextlib
import gzip
import lzma
import os
import pty
import select
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from support.commands import assert_fails
from support.daemon import BINARY, PATIENCE_S, run, wait_for
from support.history import stored_sample

START_S = 1_700_000_040  # 2023-11-14 22:14:00 UTC
STEP_DB = 0.26


def make_log(levels, interval_s=1, start_s=START_S):
    """Two hops of rtl_power for each row of levels, in bins of 1 kHz from 100 MHz."""
    lines = []
    for index, row in enumerate(levels):
        stamp = time.strftime("%F, %T", time.gmtime(start_s + (index + 1) * interval_s))
        for number, hop in enumerate(np.split(row, 2)):
            low_hz = 100_000_000 + number * len(hop) * 1000
            cells = ", ".join(f"{level:.2f}" for level in [*hop, hop[-1]])
            lines.append(f"{stamp}, {low_hz}, {low_hz + len(hop) * 1000}, 1000.00, 64, {cells}\n")
    return "".join(lines).encode()


def stored_in_zstd(content):
    """A frame of one raw block, since Python has no packer for it."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(content) << 3 | 1).to_bytes(3, "little") + content


def noise(rows, bins=16):
    return np.random.default_rng(1).uniform(-40, -10, (rows, bins))


@pytest.fixture
def state(tmp_path):
    return tmp_path / "daemon" / "state"


@pytest.fixture
def import_log(tmp_path, state):
    """import_log(bytes) imports them as a file."""
    def import_bytes(content, receiver="roof", *flags, zone="UTC", must_work=True):
        (tmp_path / "log.csv").write_bytes(content)
        result = run("import", tmp_path / "log.csv", "--state-dir", state, "--receiver", receiver,
                     *flags, env={"TZ": zone})
        assert result.returncode == 0 or not must_work, result.stderr
        return result

    return import_bytes


@pytest.fixture
def start_daemon(serve):
    return lambda: serve("--source", "-", "--format", "cu8", "--rate", "1M", "--no-events")


def history(daemon, receiver="roof", query=""):
    reply = daemon.get(f"receivers/{receiver}/history?{query}")
    return reply, np.array(reply["rows"], dtype=float)


@pytest.mark.asan
def test_a_daemon_shows_the_log_as_an_archive(import_log, start_daemon, state):
    levels = noise(20)
    levels[3, 7], levels[4, 9:15] = -np.inf, np.nan
    log = make_log(levels)
    assert "Read 20 rows, 100 MHz to 100.016 MHz" in import_log(log).stdout
    forms = {"gzip": gzip.compress(log), "xz": lzma.compress(log), "bzip2": bz2.compress(log),
             "windows": log.replace(b"\n", b"\r\n").decode().encode("utf-16"),
             "german": b"Dach\n" + log.replace(b", ", b";").replace(b".", b",")}
    forms["zstd"] = stored_in_zstd(log)
    for name, content in forms.items():
        assert import_log(content, name).stderr == ""
    assert run("import", "-", "--state-dir", state, "--receiver", "piped", input=forms["gzip"],
               text=False, env={"TZ": "UTC"}).returncode == 0
    import_log(log, "tokyo", zone="JST-9")

    daemon = start_daemon()
    assert daemon.status("roof")["state"] == "archive"
    reply, rows = history(daemon)
    assert [reply[key] for key in ["from", "row_s", "start_hz", "bin_hz", "unit"]] == [
        START_S, 1, 100e6, 1000, "dB"]
    np.testing.assert_allclose(rows, np.where(np.isfinite(levels), levels, np.nan), atol=STEP_DB)
    for name in [*forms, "piped"]:
        assert history(daemon, name)[0] == reply
    assert history(daemon, "tokyo")[0]["from"] == START_S - 9 * 3600

    # What the history exports is again a log with the same rows.
    exported = daemon.request("GET", "receivers/roof/history?format=csv&tz=UTC").body
    assert "Added 0 " in import_log(exported).stdout


def dump(state):
    [path] = state.glob("receivers/roof/*/history.db")
    with contextlib.closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def test_importing_again_adds_only_what_is_new(import_log, start_daemon, state):
    levels = noise(120)
    log = make_log(levels, interval_s=5)
    lines = log.splitlines(keepends=True)
    cut_log = b"".join(lines[:101]) + lines[101][:60]  # in the second hop of a sweep
    cut = import_log(cut_log)
    assert "Added 51 " in cut.stdout and "skipped line 102: it is cut short" in cut.stderr
    assert "Added 0 " in import_log(cut_log).stdout and "quota" not in cut.stdout
    daemon = start_daemon()
    assert np.isnan(history(daemon)[1][50, 8:]).all()
    assert "Added 70 " in import_log(log).stdout
    np.testing.assert_allclose(history(daemon)[1], levels, atol=STEP_DB)
    wait_for(lambda: daemon.status("roof")["history"]["to"] == START_S + 600, "the status")
    daemon.stop()

    before = dump(state)
    assert "Added 0 " in import_log(log).stdout
    assert dump(state) == before


def test_the_repeated_hour_keeps_both_of_its_passes(import_log, start_daemon):
    change_s = calendar.timegm((2023, 10, 29, 1, 0, 0))
    levels = noise(48)
    summer = make_log(levels[:23], 300, change_s)
    winter = make_log(levels[23:], 300, change_s - 300 + 3600)
    import_log(summer + winter, zone="CET-1CEST,M3.5.0,M10.5.0/3")
    reply, rows = history(start_daemon())
    assert (reply["from"], reply["row_s"]) == (change_s - 7200, 300)
    np.testing.assert_allclose(rows, levels, atol=STEP_DB)


def test_a_real_log(import_log, start_daemon, recordings):
    path = recordings / "fm802-3.csv"
    import_log(path.read_bytes(), zone="JST-9")
    reply, rows = history(start_daemon(), query="trace=peak")
    assert (reply["start_hz"], reply["bin_hz"]) == (80_150_000, 781.25)
    assert reply["from"] + 1 == calendar.timegm((2018, 11, 18, 3, 48, 15))
    written = np.loadtxt(path, delimiter=",", usecols=range(6, 134))
    np.testing.assert_allclose(rows, written, atol=STEP_DB)


def test_logs_of_the_real_rtl_power(import_log, start_daemon, dongles):
    tone_hz = 93_123_000
    plans = {"plain": ["-f", "88M:98M:25k"], "cropped": ["-f", "88M:98M:10k", "-c", "33%"],
             "narrow": ["-f", "93M:93.3M:1k", "-c", "20%"], "total": ["-f", "88M:98M:1M"]}
    for index in range(len(plans)):
        dongles.plug(f"0000000{index + 1}", tones=[(tone_hz, -30)])
    loggers = [subprocess.Popen(["rtl_power", "-d", str(index), *plan, "-i", "1", "-1"],
                                env={**os.environ, **dongles.env, "TZ": "UTC"},
                                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
               for index, plan in enumerate(plans.values())]
    for name, logger in zip(plans, loggers):
        result = import_log(logger.communicate(timeout=PATIENCE_S)[0], name)
        assert "Read 1 row," in result.stdout and result.stderr == ""

    daemon = start_daemon()
    for name in plans:
        reply, [row] = history(daemon, name)
        assert np.isfinite(row).all()
        assert reply["start_hz"] + row.argmax() * reply["bin_hz"] == pytest.approx(
            tone_hz, abs=reply["bin_hz"] + 1000)


def test_what_is_refused_leaves_no_receiver(import_log, state, tmp_path):
    log = make_log(noise(2))
    slashed = log.replace(b"2023-11-14", b"11/12/2023")
    assert_fails(import_log(b"", must_work=False), 1, "log.csv: is empty")
    assert_fails(import_log(b"a,b\n1,2\n", must_work=False), 1, "rtl_power's layout", "line 1")
    assert_fails(import_log(slashed, must_work=False), 1, "11/12/2023", "--date-order")
    assert_fails(import_log(log, "../roof", must_work=False), 2, "--receiver")
    assert_fails(import_log(log, zone="Europe/Berln", must_work=False), 2, "TZ", "Europe/Berln")
    assert_fails(import_log(gzip.compress(b"1" * (65 << 20), 1), must_work=False), 1,
                 "limit of 64 MiB")
    assert_fails(run("import", tmp_path / "absent.csv", "--state-dir", state), 1, "absent.csv")
    assert_fails(run("import", tmp_path, "--state-dir", state), 1, "folder")
    assert "2023-12-11" in import_log(slashed, "roof", "--date-order", "dmy", "--dry-run").stdout
    assert not state.exists()


def test_a_cut_archive_fails_and_keeps_what_it_had(import_log):
    packed = gzip.compress(make_log(noise(300, 512)), 1)
    assert_fails(import_log(packed[:len(packed) * 3 // 4], must_work=False), 1,
                 "cannot be read to its end", "rows imported before that")
    assert "it already had" in import_log(packed).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_files_that_the_service_can_open(tmp_path):
    (tmp_path / "log.csv").write_bytes(make_log(noise(2)))
    with tempfile.TemporaryDirectory() as state:
        os.chown(state, 65534, 65534)
        assert run("import", tmp_path / "log.csv", "--state-dir", state).returncode == 0
        assert {path.stat().st_uid for path in Path(state).rglob("*")} == {65534}


def test_a_terminal_gets_a_progress_bar(state):
    def shows_progress():
        importer.stdin.write(block)
        return select.select([screen], [], [], 0)[0] and b"MB/s" in os.read(screen, 4096)

    block = make_log(noise(50, 512))
    screen, terminal = pty.openpty()
    with subprocess.Popen([BINARY, "import", "-", "--state-dir", state], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=terminal,
                          env={**os.environ, "TERM": "xterm"}) as importer:
        wait_for(shows_progress, "the bar")
    os.close(terminal)
    os.close(screen)
    assert importer.returncode == 0


def band_duty(daemon, query, receiver="roof"):
    reply = daemon.get(f"receivers/{receiver}/band?rows=1&{query}")
    return reply["duty"][0], reply["bound"]


def test_a_logs_occupancy_is_the_same_at_every_span(import_log, start_daemon):
    random = np.random.default_rng(2)
    levels = random.normal(-40, 0.5, (400, 16))
    levels[::4, 5] += 15
    levels[200:] += 12  # the noise rises for good
    import_log(make_log(levels, 10))
    levels[1::5] += 15  # a signal as wide as the log
    import_log(make_log(levels, 10), "wide")
    import_log(make_log(10 * np.log10(random.exponential(1, (400, 200)))), "unaveraged")
    daemon = start_daemon()
    for span_s in 4000, 7 * 86400, 365 * 86400:
        period = f"pad=true&from={START_S}&to={START_S + span_s}"
        busy, idle = "start_hz=100.004M&stop_hz=100.007M", "start_hz=100.008M&stop_hz=100.015M"
        assert band_duty(daemon, f"{busy}&{period}") == (pytest.approx(0.25, abs=0.005),
                                                         "approximate")
        assert band_duty(daemon, f"{idle}&{period}")[0] == 0
        assert band_duty(daemon, f"{idle}&{period}", "wide")[0] == pytest.approx(0.2, abs=0.01)
        assert band_duty(daemon, f"{idle}&{period}", "unaveraged")[0] < 0.005


def soapy_log(levels):
    return "".join(f"2023-11-14, 22:14:{10 * row + 10}, 100000000.0, 100004000.0, 1000.0, 4096, "
                   + ", ".join(map(str, each)) + "\n" for row, each in enumerate(levels)).encode()


SOAPY_LEVELS = np.array([[-101.234, -102.345, -80.456, -103.567]] * 3)
HACKRF_LOG = b"".join(
    b"2023-11-14, 22:14:0%d.250000, %d, %d, 1000000.00, 20, -70.00, -70.00, %d.00, -70.00, -70.00\n"
    % (second, mhz * 10**6, (mhz + 5) * 10**6, -20 if mhz == 2405 else -70)
    for second in (1, 2) for mhz in (2400, 2410, 2405, 2415))


def test_other_loggers_keep_their_own_conventions(import_log, start_daemon):
    log = soapy_log(SOAPY_LEVELS)
    forms = {"soapy": log, "saved": log.replace(b".0,", b","),
             "rounded": soapy_log(SOAPY_LEVELS.round(1)),
             "linear": soapy_log(10 ** (SOAPY_LEVELS / 10))}
    for name, content in forms.items():
        assert "UTC" in import_log(content, name, zone="JST-9").stdout
    import_log(HACKRF_LOG, "hackrf", zone="JST-9")
    assert_fails(import_log(b"# soapy_power output\n#\n1e8 -90\n", must_work=False), 1,
                 "rtl_power_fftw")

    daemon = start_daemon()
    for name in forms:
        reply, rows = history(daemon, name)
        assert (reply["from"], reply["start_hz"]) == (START_S, 100e6)
        np.testing.assert_allclose(rows, SOAPY_LEVELS, atol=STEP_DB)
    reply, rows = history(daemon, "hackrf")
    assert (reply["from"], reply["start_hz"]) == (START_S - 9 * 3600, 2400.5e6)
    assert rows.shape == (2, 20) and rows.argmax() == 7


def test_an_import_can_be_taken_back(import_log, start_daemon, state):
    levels = noise(300)
    kept, wrong = make_log(levels[:100]), make_log(levels[100:], start_s=START_S + 100)
    assert_fails(import_log(wrong, "roof", "--undo", must_work=False), 1, "no rows of this log")
    assert not state.exists()
    import_log(kept)
    daemon = start_daemon()
    views = ["", f"pad=true&from={START_S - 10**7}&to={START_S + 10**7}&trace=peak"]
    before = [history(daemon, query=query)[0] for query in views]
    import_log(wrong, zone="JST-9")
    assert "twice" in import_log(wrong, zone="CET-1").stderr
    assert "Took it out" in import_log(wrong, "roof", "--undo").stdout
    assert [history(daemon, query=query)[0] for query in views] == before
    assert "Added 200 " in import_log(wrong).stdout
    np.testing.assert_allclose(history(daemon)[1], levels, atol=STEP_DB)


def test_what_format_1_imported_is_not_added_twice_and_can_be_mended(import_log, start_daemon,
                                                                     state):
    """The sample has both logs, and the first again a minute later, imported under JST-9."""
    stored_sample(state, "history_1_imports.sql", "roof")[1].close()
    logs = soapy_log(SOAPY_LEVELS), HACKRF_LOG
    for log in logs:
        result = import_log(log, zone="JST-9")
        assert "Added 0 " in result.stdout and "--undo" in result.stderr
        import_log(log, "roof", "--undo", zone="JST-9")
        assert "already had" not in import_log(log, zone="JST-9").stdout
    daemon = start_daemon()
    tokyo_s = START_S - 9 * 3600
    assert [(each["from"], each["to"], each["start_hz"])
            for each in daemon.get(f"receivers/roof/tunings?to={tokyo_s + 1000}")["tunings"]] == [
        (tokyo_s, tokyo_s + 2, 2400e6), (tokyo_s + 60, tokyo_s + 90, 99_999_500)]
    assert history(daemon, query=f"from={START_S - 1000}")[1].shape[0] == 103
    assert band_duty(daemon, f"start_hz=100.0015M&stop_hz=100.0025M&to={tokyo_s + 1000}") == (
        1, "upper")
