#!/usr/bin/python3
"""Measures what recording costs: two daemons on emulated dongles at 2.4 MS/s, one without history.
"""

import argparse
import contextlib
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.daemon import Daemon  # noqa: E402
from support.dongle import Dongles  # noqa: E402
from support.process import rss_mib  # noqa: E402


def usage(pid: int) -> tuple[float, int]:
    """The CPU seconds of the threads that record, and the bytes that the history's wrote."""
    cpu_s, written = 0.0, 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        is_history = (task / "comm").read_text() == "history\n"
        if is_history or (task / "comm").read_text() == "spectrum\n":
            cpu_s += int((task / "schedstat").read_text().split()[0]) / 1e9
        if is_history:
            written += int((task / "io").read_text().split()[3])
    return cpu_s, written


def finest_mb_a_day(daemon: Daemon) -> float:
    (path,) = daemon.state_dir.rglob("history.db")
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        (per_s,) = database.execute("SELECT sum(bytes) * 1.0 / sum((to_s - from_s) * (strip = 0))"
                                    " FROM pieces WHERE tier = 0 AND is_rolled").fetchone()
    return float(per_s) * 86400 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=180)
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        daemons = []
        for switch in "--history", "--no-history":
            dongles = Dongles(Path(name) / f"usb{switch}")
            dongles.plug(tones=[(100.3e6, -20)])
            daemons.append(Daemon(Path(name) / switch, switch, *flags, env=dongles.env))
            stack.callback(daemons[-1].stop)
            daemons[-1].wait_for_state("running")
        pids = [daemon.process.pid for daemon in daemons]
        before = [usage(pid) for pid in pids]
        time.sleep(arguments.seconds)
        after = [usage(pid) for pid in pids]
        on, off = (100 * (b[0] - a[0]) / arguments.seconds for a, b in zip(before, after))
        print(f"CPU:     {on - off:.2f} % of a core (target 1)")
        print(f"memory:  {rss_mib(pids[0]) - rss_mib(pids[1]):.1f} MiB")
        print(f"stored:  {finest_mb_a_day(daemons[0]):.0f} MB a day at 1 s (target 250)")
        print(f"written: {(after[0][1] - before[0][1]) / arguments.seconds / 1e3:.0f} kB/s")


if __name__ == "__main__":
    main()
