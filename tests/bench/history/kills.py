#!/usr/bin/python3
"""Kills recording daemons with SIGKILL at random moments, and checks what each has left.

A quota of 1 MB keeps them dropping tiles too.
"""

import argparse
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.daemon import Daemon, wait_for  # noqa: E402
from support.history import assert_intact  # noqa: E402

FLAGS = ["--source", "demo", "--rate", "250k", "--no-events", "--history-quota-mb", "1"]


def kill_and_check(folder: Path, life_s: float) -> float:
    """Returns the seconds that were lost."""
    daemon = Daemon(folder, *FLAGS)
    try:
        first_s = wait_for(lambda: daemon.spectrum("bins=1"), "a frame")["time"]
        time.sleep(life_s)
        seen = daemon.spectrum("bins=1")
    finally:
        daemon.kill()

    daemon = Daemon(folder, *FLAGS, "--no-history")
    try:
        view = assert_intact(daemon, first_s + 1)
    finally:
        daemon.stop()
    return max(seen["time"] + seen["duration_s"] - (view["to"] if view["rows"] else first_s), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=100)
    parser.add_argument("--daemons", type=int, default=5)
    arguments = parser.parse_args()
    rng = random.Random(1)
    lives_s = [rng.uniform(3, 12) for _ in range(arguments.tries)]

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(arguments.daemons) as pool:
        def run(index: int) -> list[float]:
            return [kill_and_check(Path(name) / str(index), life_s)
                    for life_s in lives_s[index::arguments.daemons]]

        lost_s = [each for part in pool.map(run, range(arguments.daemons)) for each in part]
    print(f"{len(lost_s)} kills, every database intact and without a hole; lost "
          f"{sum(lost_s) / len(lost_s):.1f} s on average, {max(lost_s):.1f} s at most (target 5)")


if __name__ == "__main__":
    main()
