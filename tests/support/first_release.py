"""What was planted in tests/system/state_0.1.0, and the program that wrote that folder.

The folder stands for users' data, so it is never written again. To make its like with another
release, install faketime and run, from tests/:

    SPECTRUMD_BINARY=BUILD/spectrumd /usr/bin/python3 -m support.first_release NEW_FOLDER
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support import bursts
from support.daemon import Daemon, run, wait_for
from support.dongle import Dongles

CONFIG = {
    "version": 1,
    "max_viewers": 50,
    "allowed_hosts": ["radio.example"],
    "bookmarks": [{"name": "Overridden", "frequency_hz": "1M"}],
    "receivers": {
        "main": {"source": "rtlsdr", "frequency_hz": "433.92M", "sample_rate_hz": "250k",
                 "fft_size": 256, "history_quota_mb": 500},
        "pipe": {"source": "-", "format": "cs16", "frequency_hz": "433.92M",
                 "sample_rate_hz": "250k", "fft_size": 256, "history": False}}}

SAVED_LISTS = {
    "bookmarks": [{"name": "Türklingel", "frequency_hz": 868_300_000, "bandwidth_hz": 25_000}],
    "band_plan": [{"name": "FM broadcast", "start_hz": 87_500_000, "stop_hz": 108_000_000}],
    "bands": [{"name": "ISM", "start_hz": 433_050_000, "stop_hz": 434_790_000, "receiver": "main"}],
    "rules": [
        {"name": "remote", "receiver": "main", "start_hz": 433_840_000, "stop_hz": 433_880_000,
         "min_snr_db": 12, "min_duration_s": 0.02, "max_duration_s": 2, "holdoff_s": 60,
         "capture": "sigmf", "before_s": 0.02, "after_s": 0.01, "announce": False},
        {"name": "sensor", "receiver": "pipe", "min_peak_dbfs": -40, "capture": "raw",
         "before_s": 0.005, "after_s": 0.005,
         "mask": [{"frequency_hz": 433_900_000, "level_dbfs": -50},
                  {"frequency_hz": 434_000_000, "level_dbfs": -45}]}]}

# Every setting that the API may change is saved for one of the receivers.
SAVED_RECEIVERS = {
    "main": {"frequency_hz": 433_900_000, "sample_rate_hz": 300_000, "gain_db": 29.7, "ppm": 3,
             "bias_tee": True, "direct_sampling": "off", "remove_dc": False, "overlap": 0.75,
             "fps": 10, "calibration_db": -12.5, "sweep": False, "sweep_crop": 0.3,
             "sweep_dwell_s": 0.05, "event_margin_db": 2},
    "pipe": {"swap_iq": True, "fft_size": 64, "window": "flattop", "events": False,
             "converter_offset_hz": -125_000_000}}

# Three runs of the dongle: the UTC time at the start, the settings, and a steady tone (Hz, dBFS).
# They lie a day and a month apart, so that rows have been merged into all nine tiers.
RUNS = [(1709294390, {}, (433_950_300, -20)),
        (1709366400, {"frequency_hz": "868.3M"}, (868_261_700, -30)),
        (1712750400, {"sweep": "88M:92M:10k"}, (90_403_000, -25))]
RUN_S = 14

# In the first run. The dongle's bursts: Hz, dBFS, length, period and count.
DONGLE_BURSTS = (433_861_000, -15, 0.04, 1, 3)
# Those on stdin, at -20 dBFS: start, length and offset. The mask covers only the second.
PIPE_BURSTS = [(0.5, 0.05, -60_000), (0.9, 0.02, 40_000)]

# The imported log: rows of 10 s in bins of 1 kHz from 100 MHz.
LOG_START_S, LOG_ROW_S = 1_700_000_400, 10
LOG_LEVELS = -60 + (np.arange(90)[:, None] * 7 + np.arange(16) * 13) % 160 / 4


def power_log(levels, start_s=LOG_START_S):
    """As rtl_power writes it under TZ=UTC."""
    lines = []
    for index, row in enumerate(levels):
        stamp = time.strftime("%F, %T", time.gmtime(start_s + (index + 1) * LOG_ROW_S))
        cells = ", ".join(f"{level:.2f}" for level in [*row, row[-1]])
        lines.append(f"{stamp}, 100000000, 100016000, 1000.00, 64, {cells}\n")
    return "".join(lines)


def _save(daemon, patch):
    reply = daemon.request("PATCH", "config", patch, owner=True)
    assert reply.status == 200, reply.body


def _record(folder, start_s, settings, tone):
    dongles = Dongles(folder / "usb")
    faketime = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    env = {**dongles.env, "LD_PRELOAD": f"{dongles.env['LD_PRELOAD']} {faketime}",
           "FAKETIME": f"{start_s - time.time():+.0f}", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    daemon = Daemon(folder, "--config", folder / "config.json", env=env, stdin=subprocess.PIPE)
    _save(daemon, {"receivers": {"main": settings}, **SAVED_LISTS})
    dongles.plug(tones=[tone])
    daemon.wait_for_state("running")
    time.sleep(RUN_S / 2)
    if not settings:
        dongles.plug(tones=[tone, DONGLE_BURSTS])
        daemon.send(bursts.with_bursts(1.5, PIPE_BURSTS, "cs16"))
        wait_for(lambda: daemon.status("pipe")["captures"]["saved"], "the capture")
    time.sleep(RUN_S / 2)
    if "sweep" in settings:
        dongles.unplug()
        daemon.wait_for_state("waiting")
        _save(daemon, {"receivers": SAVED_RECEIVERS})
    daemon.stop()


def make(target):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps(CONFIG, indent=2) + "\n")
        for each in RUNS:
            _record(folder, *each)
        run("import", "-", "--state-dir", folder / "state", "--receiver", "roof",
            input=power_log(LOG_LEVELS), env={"TZ": "UTC"}).check_returncode()
        (folder / "state" / "token").unlink()
        shutil.copytree(folder / "state", target / "state")
        shutil.copy(folder / "config.json", target)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
