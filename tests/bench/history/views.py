#!/usr/bin/python3
"""Times 1000 x 1000 views of 3 and of 30 days of 4096 bins, while a viewer watches the live stream.

Filling takes some minutes and 3 GB of disk; --keep DIR saves that for the next run.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.daemon import BINARY, Daemon  # noqa: E402
from support.process import rss_mib  # noqa: E402

DAY_S = 86400
VIEW = "receivers/main/history?rows=1000&bins=1000"
# Just under these, a view reads the most rows that it ever does.
WORST_SPANS_S = [2500 * row_s for row_s in (1, 5, 15, 60, 300, 900)]


class Viewer(threading.Thread):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__()
        self.server = daemon
        self.is_done = False
        self.frames = self.missed = 0
        self.longest_wait_s = 0.0

    def run(self) -> None:
        with self.server.stream() as stream:
            sequence, last_s = stream.frame().sequence, time.monotonic()
            while not self.is_done:
                frame, now_s = stream.frame(), time.monotonic()
                self.frames += 1
                self.missed += frame.sequence - sequence - 1
                self.longest_wait_s = max(self.longest_wait_s, now_s - last_s)
                sequence, last_s = frame.sequence, now_s


def cpu_s(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def time_view(daemon: Daemon, query: str) -> tuple[float, float]:
    """In milliseconds: by the clock, and of the whole daemon's CPU."""
    start_s, start_cpu_s = time.monotonic(), cpu_s(daemon.process.pid)
    reply = daemon.request("GET", f"{VIEW}&{query}")
    assert reply.status == 200, reply.body
    return 1e3 * (time.monotonic() - start_s), 1e3 * (cpu_s(daemon.process.pid) - start_cpu_s)


def draw_views(first_s: float, days: float, count: int) -> list[str]:
    rng = random.Random(1)
    whole_s = days * DAY_S
    spans_s = [whole_s, *(span_s for span_s in WORST_SPANS_S if span_s < whole_s)]
    spans_s += [1000 * (whole_s / 1000) ** rng.random() for _ in range(count - len(spans_s))]
    views = []
    for index, span_s in enumerate(spans_s):
        is_worst = index <= len(WORST_SPANS_S)
        from_s = int(first_s + (whole_s - span_s) * (1 if is_worst else rng.random()))
        width_hz = 2.4e6 if is_worst else rng.uniform(0.6e6, 2.4e6)
        start_hz = 98.8e6 + rng.random() * (2.4e6 - width_hz)
        views += [f"from={from_s}&to={int(from_s + span_s)}&start_hz={start_hz}"
                  f"&stop_hz={start_hz + width_hz}&trace={trace}" for trace in ("mean", "peak")]
    return views


def report_store(daemon: Daemon) -> None:
    history = daemon.status()["history"]
    tiers, now_s = history["tiers"], time.time()
    print("  tiers: " + ", ".join(f"{tier['row_s']} s: {(now_s - tier['from']) / DAY_S:.1f} d, "
                                  f"{tier['bytes'] / 1e6:.0f} MB" for tier in tiers))
    overhead = history["bytes"] / sum(tier["bytes"] for tier in tiers)
    filled_s = daemon.get("receivers/main/tunings")["tunings"][0]["to"]
    stored_s = filled_s - tiers[0]["from"]
    print(f"  {history['bytes'] / 1e6:.0f} MB in all; the finest tier takes "
          f"{overhead * tiers[0]['bytes'] / 1e6 * DAY_S / stored_s:.0f} MB a day (target 250)")
    rows = daemon.get(f"{VIEW}&trace=peak&to={filled_s - 3600}")["rows"]
    highest = max(level for row in rows for level in row if level is not None)
    print(f"  a burst of one FFT at -20 dBFS reads {highest} in the whole view")


def measure(daemon: Daemon, days: float, count: int) -> dict[str, float]:
    daemon.wait_for_state("running")
    views = draw_views(daemon.status()["history"]["from"], days, count)
    viewer = Viewer(daemon)
    viewer.start()
    figures, before_mib = {}, rss_mib(daemon.process.pid)
    try:
        for name in "binary", "png":
            time_view(daemon, f"to=1&format={name}")  # loads the fonts
            wall, cpu = zip(*(time_view(daemon, f"{view}&format={name}") for view in views))
            figures[f"{name}, median"] = statistics.median(cpu)
            figures[f"{name}, all the data"] = min(cpu[:2])
            print(f"  {name}: {len(views)} views, median {statistics.median(wall):.0f} ms, slowest "
                  f"{max(wall):.0f} ms (target 200); CPU {statistics.median(cpu):.0f} and "
                  f"{max(cpu):.0f} ms")
    finally:
        viewer.is_done = True
        viewer.join()
    print(f"  live: {viewer.frames} frames, {viewer.missed} missed (target 0), at most "
          f"{1e3 * viewer.longest_wait_s:.0f} ms apart (40 when idle), "
          f"{daemon.status()['samples_dropped']} samples lost (target 0)")
    print(f"  memory: {before_mib:.0f} MiB before, {rss_mib(daemon.process.pid):.0f} after")
    report_store(daemon)
    return figures


def run(folder: Path, days: float, count: int) -> dict[str, float]:
    print(f"{days:g} days", flush=True)
    store = folder / "state" / "receivers" / "main" / "demo"
    if not store.exists():
        subprocess.run([Path(BINARY).with_name("history_fill"), store, str(days)], check=True)
    daemon = Daemon(folder, "--source", "demo")
    try:
        return measure(daemon, days, count)
    finally:
        daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--views", type=int, default=30)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        few, many = (run((arguments.keep or Path(name)) / f"{days:g}", days, arguments.views)
                     for days in (arguments.days / 10, arguments.days))
    print("ten times the data takes, in CPU time (target 2):")
    for key in few:
        print(f"  {key}: {many[key] / few[key]:.2f} times")


if __name__ == "__main__":
    main()
