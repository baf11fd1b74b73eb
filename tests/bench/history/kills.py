#!/usr/bin/python3
"""Kills recording daemons with SIGKILL at random moments, and checks what each has left.

A quota of 1 MB keeps them dropping tiles too.
"""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.history import kill_and_check  # noqa: E402

FLAGS = ["--source", "demo", "--rate", "250k", "--no-events", "--history-quota-mb", "1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=100)
    parser.add_argument("--daemons", type=int, default=5)
    arguments = parser.parse_args()
    rng = random.Random(1)
    lives_s = [rng.uniform(3, 12) for _ in range(arguments.tries)]

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(arguments.daemons) as pool:
        def run(index: int) -> list[float]:
            return list(kill_and_check(Path(name) / str(index), FLAGS,
                                       lives_s[index::arguments.daemons]))

        lost_s = [each for part in pool.map(run, range(arguments.daemons)) for each in part]
    print(f"{len(lost_s)} kills, every database intact and without a hole; lost "
          f"{sum(lost_s) / len(lost_s):.1f} s on average, {max(lost_s):.1f} s at most (target 5)")


if __name__ == "__main__":
    main()
