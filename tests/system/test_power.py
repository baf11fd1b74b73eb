"""`spectrumd power`, beside the real rtl_power on the emulated dongle."""

import calendar
import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.daemon import BINARY, PATIENCE_S, run, wait_for

LINE = re.compile(
    r"\d{4}-\d\d-\d\d, \d\d:\d\d:\d\d, \d+, \d+, \d+\.\d\d, \d+(, (-?\d+\.\d\d|nan)){2,}")
ONCE = ["-i", "1", "-1"]


class Report:
    """The lines that share a stamp, read as heatmap.py reads them."""

    def __init__(self, rows):
        self.stamp = " ".join(rows[0][:2])
        self.layout = [(int(row[2]), int(row[3]), row[4], len(row)) for row in rows]
        self.step_hz = float(rows[0][4])
        self.frequencies_hz = np.concatenate(
            [int(row[2]) + self.step_hz * np.arange(len(row) - 7) for row in rows])
        self.levels = np.array([float(cell) for row in rows for cell in row[6:-1]])
        self.strongest_hz = self.frequencies_hz[self.levels.argmax()]


def reports(text):
    by_stamp = {}
    for line in text.splitlines():
        row = line.split(", ")
        assert row[-1] == row[-2]
        by_stamp.setdefault((row[0], row[1]), []).append(row)
    return [Report(rows) for rows in by_stamp.values()]


def power(dongles, *flags, **env):
    result = run("power", *flags, env={**dongles.env, **env})
    assert result.returncode == 0, result.stderr
    assert all(LINE.fullmatch(line) for line in result.stdout.splitlines())
    return reports(result.stdout)


def in_parallel(function, cases):
    """Each run mostly waits for its interval to end."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(function, cases))


@contextlib.contextmanager
def started(command, env, **options):
    with subprocess.Popen(command, env={**os.environ, **env}, text=True, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(not shutil.which("rtl_power"), reason="rtl_power is not installed")
@pytest.mark.parametrize("flags", [
    "-f 88M:108M:125k",
    "-f 95m:104.7m:10k -c 23% -w blackman-harris -g 29.7",
    "-f 100.2M:100.5M:1k -F 9 -c 0.5",
    "-f 90M:111M:2M",
])
@pytest.mark.realtime
def test_the_layout_and_the_signal_are_where_rtl_power_has_them(dongles, flags):
    dongles.plug(tones=[(100.317e6, -30)])
    with started(["rtl_power", *flags.split(), "-g", "29.7", *ONCE], dongles.env) as real:
        (ours,) = power(dongles, *flags.split(), *ONCE)
        (theirs,) = reports(real.communicate(timeout=PATIENCE_S)[0])
    assert ours.layout == theirs.layout
    assert ours.strongest_hz == pytest.approx(theirs.strongest_hz, abs=1.01 * ours.step_hz)
    assert ours.strongest_hz == pytest.approx(100.317e6, abs=ours.step_hz)

    # Each value is the power in its step, in dBFS.
    noise = (10 ** -3.5 + 10 ** -4.4) * ours.step_hz / 2.4e6
    at = ours.levels.argmax()
    tone = (10 ** (ours.levels[at - 2:at + 3] / 10)).sum() - 5 * noise
    assert 10 * np.log10(tone) == pytest.approx(-30, abs=0.7)
    assert np.median(ours.levels) == pytest.approx(10 * np.log10(noise), abs=1.5)


def test_a_survey_in_megahertz_steps_has_no_dips_at_the_hop_edges(dongles):
    dongles.plug(roll_off=1)
    (report,) = power(dongles, "-f", "90M:118M:1M", *ONCE)
    assert len(report.levels) == 28 and np.ptp(report.levels) < 0.6


@pytest.mark.asan
def test_reports_come_each_interval_in_local_time_and_replace_the_file(dongles, tmp_path):
    dongles.plug()
    path = tmp_path / "log.csv"
    path.write_text("an older log\n" * 1000)
    assert not power(dongles, "-f100M:105M:50k", "-i1s", "-e", "2", "-s", "avg", "-t", "1", "-O",
                     path, TZ="XYZ-5:30")
    stamps = [calendar.timegm(time.strptime(report.stamp, "%Y-%m-%d %H:%M:%S"))
              for report in reports(path.read_text())]
    assert 1 <= len(stamps) <= 2 and stamps[-1] - 5.5 * 3600 == pytest.approx(time.time(), abs=600)
    assert len(path.read_text().splitlines()) == 2 * len(stamps)


@pytest.mark.realtime
def test_peak_hold_keeps_the_level_of_short_bursts(dongles):
    dongles.plug(tones=[(100.3e6, -20, 0.001, 0.02, 1e6)])
    flags = ["-f", "100M:101M:100k", "-w", "hamming", "-i", "1"]
    (mean,), (peak,) = in_parallel(lambda last: power(dongles, *flags, last), ["-1", "-1P"])
    assert mean.levels.max() == pytest.approx(-33, abs=2)
    assert peak.levels.max() == pytest.approx(-20, abs=2)


def test_levels_keep_their_scale_when_the_gain_falls_and_a_hole_is_nan(dongles, tmp_path):
    def written():
        text = path.read_text() if path.exists() else ""
        return reports(text) if text.endswith("\n") else []

    def level_at(report, hz):
        return report.levels[abs(report.frequencies_hz - hz) < 150e3].max()

    path = tmp_path / "log.csv"
    dongles.plug(tones=[(101e6, -20)], hole_from_hz=110e6, hole_to_hz=120e6)
    with started([BINARY, "power", "-f", "100M:110M:100k", "-w", "hann", "-i", "1", path],
                 dongles.env):
        before = wait_for(written, "a report")[-1]
        dongles.plug(tones=[(101e6, -20), (104e6, 5)])
        wait_for(lambda: level_at(written()[-1], 104e6) > 4.5 and dongles.state()["gain_db"] < 20,
                 "the strong tone at its true level")
        count = len(written())
        after = wait_for(lambda: written()[count:], "a report at one gain")[-1]
    assert level_at(after, 101e6) == pytest.approx(level_at(before, 101e6), abs=0.3)
    is_nan = np.isnan(after.levels)
    assert is_nan[after.frequencies_hz > 108.1e6].all()
    assert not is_nan[after.frequencies_hz < 107.8e6].any()


def test_the_dongle_is_chosen_by_serial_or_index(dongles):
    scene = "serial=00000001 tone=100.2e6:-20; serial=00000001 tone=100.5e6:-20; " \
            "serial=rooftop tone=100.8e6:-20"
    env = {**dongles.env, "DONGLE_DIR": "", "DONGLE": scene}
    runs = in_parallel(lambda name: power(dongles, "-f100M:101M:10k", "-d", name, *ONCE, **env),
                       ["00000001", "1", "roof"])
    assert [report.strongest_hz for report, in runs] == pytest.approx([100.2e6, 100.5e6, 100.8e6],
                                                                      abs=10e3)
    result = run("power", "-f", "100M:101M:10k", "-d", "7", env=env)
    assert result.returncode == 1 and "2 (serial rooftop)" in result.stderr


def test_it_survives_a_hangup_and_an_unplug_and_stops_cleanly(dongles, tmp_path):
    def sees(tone_hz):
        text = path.read_text() if path.exists() else ""
        return text.endswith("\n") and abs(reports(text)[-1].strongest_hz - tone_hz) < 50e3

    path = tmp_path / "log.csv"
    dongles.plug(tones=[(101e6, -20)], ppm=-200)
    command = ["nohup", BINARY, "power", "-f", "100M:105M:50k", "-i", "1", "-T", "-g", "20",
               "-p", "-200", path]
    with started(command, dongles.env) as process:
        wait_for(lambda: sees(101e6), "a report")
        assert (dongles.state()["bias_tee"], dongles.state()["gain_db"]) == (1, 19.7)
        process.send_signal(signal.SIGHUP)
        dongles.unplug()
        wait_for(lambda: dongles.state()["closes"] == 1, "the unplug")
        dongles.plug(tones=[(104e6, -20)], ppm=-200)
        wait_for(lambda: sees(104e6), "a report after the unplug")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    assert not dongles.state()["bias_tee"]
    assert all(len(report.layout) == 2 for report in reports(path.read_text()))


def test_a_failed_start_names_the_cause_and_keeps_the_file(dongles, tmp_path):
    def failure(*flags):
        result = run("power", *flags, *ONCE, env=dongles.env)
        (line,) = [line for line in result.stderr.splitlines()
                   if line.startswith("spectrumd") and not re.search("sweeping;|a gain of", line)]
        return result.returncode, line

    path = tmp_path / "log.csv"
    path.write_text("last night")
    for flags, words in [("", "needs a range"), ("-f 88M:108M", "START:STOP:BIN"),
                         ("-f 108M:88M:1k", "must rise"), ("-f 88M:89M:2M", "narrower"),
                         ("-f 88M:108M:1k -c 20", "0 to 99%"), ("-f 88M:108M:1k -e x", "-e:"),
                         ("-f 88M:108M:1k -x", "unknown flag")]:
        status, line = failure(*flags.split(), path)
        assert status == 2 and words in line
    status, line = failure("-f", "88M:108M:125k", path)
    assert status == 1 and "no RTL-SDR dongle" in line
    dongles.plug()
    status, line = failure("-f", "1M:30M:125k", path)
    assert status == 1 and "direct_sampling" in line
    assert path.read_text() == "last night"
    status, line = failure("-f", "88M:108M:125k", "/dev/full")
    assert status == 1 and "No space left" in line
