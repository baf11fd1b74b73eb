#!/usr/bin/python3
"""Unplugs and stalls the emulated dongle over and over, and looks for slow recoveries and leaks."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import outages, process  # noqa: E402
from support.daemon import Daemon  # noqa: E402
from support.dongle import Dongles  # noqa: E402

TARGET_S = 3
GROWTH_MIB = 2


def measure(daemon: Daemon, dongles: Dongles, cycles: int) -> bool:
    pauses = random.Random(1)
    daemon.wait_for_state("running")
    outages.unplug(daemon, dongles)
    outages.stall(daemon, dongles)
    counts = outages.descriptors_and_threads(daemon)
    first_mib = process.rss_mib(daemon.process.pid)

    worst_s = {"unplug": 0.0, "stall": 0.0}
    for _ in range(cycles):
        for name, outage in (("unplug", outages.unplug), ("stall", outages.stall)):
            recovery_s = outage(daemon, dongles, lambda: time.sleep(pauses.random() ** 4 * 5))
            worst_s[name] = max(worst_s[name], recovery_s)

    last_counts = outages.descriptors_and_threads(daemon)
    last_mib = process.rss_mib(daemon.process.pid)
    for name, seconds in worst_s.items():
        print(f"{cycles} x {name}: frames again within {seconds:.2f} s (target {TARGET_S})")
    print(f"descriptors and threads: {counts} before, {last_counts} after")
    print(f"memory: {first_mib:.1f} MiB before, {last_mib:.1f} after")
    return (max(worst_s.values()) <= TARGET_S and last_counts == counts
            and last_mib - first_mib < GROWTH_MIB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=100, help="each has an unplug and a stall")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        dongles = Dongles(Path(name) / "usb")
        dongles.plug()
        # The stores open their files at their first write, which would pass for a leak.
        daemon = Daemon(Path(name), "--no-history", "--no-events", env=dongles.env)
        try:
            is_met = measure(daemon, dongles, arguments.cycles)
        finally:
            daemon.stop()
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
