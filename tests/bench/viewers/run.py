#!/usr/bin/python3
"""Measures what viewers cost: bits a bin, CPU, memory, missed frames and latency.

Needs a build with -DSPECTRUMD_BENCHMARKS=ON. Everything stays on loopback.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support import process, signals  # noqa: E402
from support.daemon import BINARY, Daemon  # noqa: E402

RATE_HZ = 2_400_000
CENTRE_HZ = 100_000_000
CARRIERS = {-810_000: 0.2, -305_000: 0.02, 120_000: 0.1, 450_000: 0.005, 930_000: 0.05}
VIEW = {"type": "view", "bins": 1024, "fps": 20, "traces": ["mean"], "encoding": "packed"}
NARROWEST_HZ = 2500

COLUMNS = ["Viewers", "CPU, % of a core", "RSS, MiB", "Frames a second", "Bits a bin",
           "Frames missed", "Samples lost", "Latency, median", "99th percentile"]

View = dict[str, object]


def write_recording(path: Path) -> Path:
    count = 2 * RATE_HZ
    samples = signals.noise(count, power_dbfs=-25)
    for offset_hz, amplitude in CARRIERS.items():
        samples += signals.tone(count, offset_hz, RATE_HZ, amplitude)
    signals.write(path, samples)
    return path


def different_views(count: int) -> list[View]:
    """Spans spread evenly in octaves, from the whole band down to the finest zoom."""
    rng = random.Random(1)
    views = []
    for _ in range(count):
        span_hz = NARROWEST_HZ * (RATE_HZ / NARROWEST_HZ) ** rng.random()
        start_hz = CENTRE_HZ - RATE_HZ / 2 + rng.random() * (RATE_HZ - span_hz)
        views.append({**VIEW, "start_hz": start_hz, "stop_hz": start_hz + span_hz})
    return views


def wide_views(count: int) -> list[View]:
    """Each differs, and each gets 1024 bins in every frame: the most work for the encoder."""
    bin_hz = RATE_HZ / 4096
    starts_hz = (CENTRE_HZ - RATE_HZ / 2 + (index + 0.5) * bin_hz for index in range(count))
    return [{**VIEW, "start_hz": start, "stop_hz": start + 2048 * bin_hz} for start in starts_hz]


def measure(daemon: Daemon, views_path: Path, seconds: int) -> list[str]:
    viewers = len(views_path.read_text().splitlines())
    command = [Path(BINARY).with_name("viewers_load"), daemon.port, seconds, views_path]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as load:
        assert load.stdout
        if not load.stdout.readline():
            sys.exit(1)
        start_s, start_cpu_s = time.monotonic(), process.cpu_s(daemon.process.pid)
        line = load.stdout.readline()
        share = (process.cpu_s(daemon.process.pid) - start_cpu_s) / (time.monotonic() - start_s)
        rss_mib = process.rss_mib(daemon.process.pid)
    if load.returncode != 0:
        sys.exit(1)
    totals = json.loads(line)
    return [f"{100 * share:.1f}", f"{rss_mib:.0f}", f"{totals['frames'] / viewers / seconds:.1f}",
            f"{8 * totals['bytes'] / totals['bins']:.2f}", str(totals["frames_missed"]),
            str(daemon.status()["samples_dropped"]), f"{1000 * totals['median_s']:.0f} ms",
            f"{1000 * totals['p99_s']:.0f} ms"]


def run_case(folder: Path, recording: Path, views: list[View], seconds: int) -> list[str]:
    views_path = folder / "views"
    views_path.write_text("\n".join(map(json.dumps, views)))
    daemon = Daemon(folder, "--source", recording, "--rate", RATE_HZ, "--frequency", CENTRE_HZ,
                    "--fps", VIEW["fps"], "--overlap", 0.5)
    try:
        daemon.wait_for_state("running")
        return measure(daemon, views_path, seconds)
    finally:
        daemon.stop()


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=20, help="for each case, at most 60")
    parser.add_argument("--case", action="append", choices=["one", "same", "wide", "zoomed"])
    options = parser.parse_args()
    count = options.viewers
    cases = {"one": ("1", [VIEW]),
             "same": (f"{count}, one view", [VIEW] * count),
             "wide": (f"{count}, different wide views", wide_views(count)),
             "zoomed": (f"{count}, different zooms", different_views(count))}
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        recording = write_recording(Path(name) / "carriers.cu8")
        print_row(COLUMNS)
        print_row(["---"] * len(COLUMNS))
        for case in options.case or cases:
            title, views = cases[case]
            print_row([title, *run_case(Path(name), recording, views, options.seconds)])


if __name__ == "__main__":
    main()
