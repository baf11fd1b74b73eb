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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support import process, signals  # noqa: E402
from support.daemon import BINARY, Daemon  # noqa: E402

RATE_HZ = 2_400_000
CENTRE_HZ = 100_000_000
CARRIERS = {-810_000: 0.2, -305_000: 0.02, 120_000: 0.1, 450_000: 0.005, 930_000: 0.05}
VIEW = {"type": "view", "bins": 1024, "fps": 25, "traces": ["mean"], "encoding": "packed"}
NARROWEST_HZ = 2500

COLUMNS = ["Viewers", "CPU, % of a core", "RSS, MiB", "Frames a second", "For the slowest",
           "Bits a bin", "Frames missed", "Samples lost", "Rows lost", "Latency, median",
           "99th percentile", "The owner's frames a second", "Status, at worst"]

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


def large_views(count: int) -> list[View]:
    """Two traces of 65536 bins, at the finest resolution."""
    starts_hz = (CENTRE_HZ - RATE_HZ / 2 + 10_000 * index for index in range(count))
    return [{"type": "view", "bins": 65536, "start_hz": start, "stop_hz": start + 500_000}
            for start in starts_hz]


def watch_as_owner(daemon: Daemon, seconds: int) -> float:
    with daemon.stream(header=[f"Authorization: Bearer {daemon.token}"]) as stream:
        stream.view(bins=2000, encoding="packed")
        end_s, frames = time.monotonic() + seconds, 0
        while time.monotonic() < end_s:
            frames += isinstance(stream.socket.recv(), bytes)
    return frames / seconds


def slowest_status_s(daemon: Daemon, seconds: int) -> float:
    slowest_s, end_s = 0.0, time.monotonic() + seconds
    while (start_s := time.monotonic()) < end_s:
        daemon.get("status", owner=True)
        slowest_s = max(slowest_s, time.monotonic() - start_s)
        time.sleep(0.2)
    return slowest_s


def measure(daemon: Daemon, views_path: Path, seconds: int, changes: int) -> list[str]:
    viewers = len(views_path.read_text().splitlines())
    command = [Path(BINARY).with_name("viewers_load"), daemon.port, seconds, views_path, changes]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as load:
        assert load.stdout
        if not load.stdout.readline():
            sys.exit(1)
        start_s, start_cpu_s = time.monotonic(), process.cpu_s(daemon.process.pid)
        with ThreadPoolExecutor() as pool:
            owner_fps = pool.submit(watch_as_owner, daemon, seconds - 1)
            status_s = pool.submit(slowest_status_s, daemon, seconds - 1)
            line = load.stdout.readline()
        share = (process.cpu_s(daemon.process.pid) - start_cpu_s) / (time.monotonic() - start_s)
        rss_mib = process.rss_mib(daemon.process.pid)
    if load.returncode != 0:
        sys.exit(1)
    totals = json.loads(line)
    return [f"{100 * share:.1f}", f"{rss_mib:.0f}", f"{totals['frames'] / viewers / seconds:.1f}",
            f"{totals['fewest_frames'] / seconds:.1f}",
            f"{8 * totals['bytes'] / totals['bins']:.2f}", str(totals["frames_missed"]),
            str(daemon.status()["samples_dropped"]),
            str(daemon.status()["history"]["rows_dropped"]), f"{1000 * totals['median_s']:.0f} ms",
            f"{1000 * totals['p99_s']:.0f} ms", f"{owner_fps.result():.1f}",
            f"{1000 * status_s.result():.0f} ms"]


def run_case(folder: Path, recording: Path, views: list[View], seconds: int,
             changes: int) -> list[str]:
    views_path = folder / "views"
    views_path.write_text("\n".join(map(json.dumps, views)))
    daemon = Daemon(folder, "--source", recording, "--rate", RATE_HZ, "--frequency", CENTRE_HZ,
                    "--fps", VIEW["fps"], "--max-viewers", 10000)
    try:
        daemon.wait_for_state("running")
        return measure(daemon, views_path, seconds, changes)
    finally:
        daemon.stop()


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--viewers", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=20, help="for each case, at most 60")
    parser.add_argument("--case", action="append",
                        choices=["one", "same", "wide", "zoomed", "restless", "large"])
    options = parser.parse_args()
    count = options.viewers
    cases = {"one": ("1", [VIEW], 0),
             "same": (f"{count}, one view", [VIEW] * count, 0),
             "wide": (f"{count}, different wide views", wide_views(count), 0),
             "zoomed": (f"{count}, different zooms", different_views(count), 0),
             "restless": (f"{count}, 45 zooms a second each", different_views(count), 45),
             "large": ("16, changing views of 65536 bins", large_views(16), 45)}
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        recording = write_recording(Path(name) / "carriers.cu8")
        print_row(COLUMNS)
        print_row(["---"] * len(COLUMNS))
        for case in options.case or cases:
            title, views, changes = cases[case]
            print_row([title, *run_case(Path(name), recording, views, options.seconds, changes)])


if __name__ == "__main__":
    main()
