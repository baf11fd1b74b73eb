#!/usr/bin/python3
"""Runs eight emulated dongles at 2.4 MS/s, then one looped recording at 100 MS/s, on two cores.

Arguments such as overlap=0 are settings for every receiver.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import process, signals  # noqa: E402
from support.daemon import Daemon  # noqa: E402
from support.dongle import Dongles  # noqa: E402

WARM_UP_S = 5
Receivers = dict[str, dict[str, Any]]


def totals(daemon: Daemon) -> list[float]:
    """Time, CPU time, and samples that came, were processed and were lost."""
    receivers = daemon.get("status")["receivers"].values()
    keys = "samples_in", "samples_processed", "samples_dropped"
    return [time.monotonic(), process.cpu_s(daemon.process.pid),
            *(sum(receiver[key] for receiver in receivers) for key in keys)]


def measure(folder: Path, receivers: Receivers, env: dict[str, str], seconds: float) -> bool:
    config = folder / "config.json"
    config.write_text(json.dumps({"receivers": receivers}))
    daemon = Daemon(folder, "--config", config, env=env)
    try:
        for name in receivers:
            with daemon.stream(name) as stream:
                stream.frame()
        time.sleep(WARM_UP_S)
        before = totals(daemon)
        time.sleep(seconds)
        wall_s, cpu_s, came, processed, lost = (b - a for a, b in zip(before, totals(daemon)))
        memory_mib = process.rss_mib(daemon.process.pid)
    finally:
        daemon.stop()

    # A recording that cannot keep time slows down instead of losing samples.
    due = wall_s * sum(receiver["sample_rate_hz"] for receiver in receivers.values())
    print(f"{len(receivers)} x {due / wall_s / len(receivers) / 1e6:g} MS/s: "
          f"{came / wall_s / 1e6:.1f} MS/s in, {processed / wall_s / 1e6:.1f} processed, "
          f"{lost:.0f} samples lost (target 0), {100 * cpu_s / wall_s:.0f} % of a core with the "
          f"sources, {memory_mib:.0f} MiB, load {os.getloadavg()[0]:.1f}")
    return lost == 0 and came >= 0.995 * due


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("settings", nargs="*", metavar="KEY=JSON")
    arguments = parser.parse_args()
    pairs = (setting.partition("=") for setting in arguments.settings)
    settings = {"history": False, "events": False}
    settings.update((key, json.loads(value)) for key, _, value in pairs)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dongles = Dongles(folder / "usb")
        radios: Receivers = {}
        for serial in map(str, range(1, 9)):
            dongles.plug(serial, tones=[(100.3e6, -20)])
            radio = {"source": f"rtlsdr:{serial}", "sample_rate_hz": 2.4e6}
            radios[f"r{serial}"] = {**radio, **settings}
        path = signals.write(folder / "noise.cs8", signals.noise(1 << 22, -20))
        wide = {"wide": {"source": str(path), "sample_rate_hz": 100e6, **settings}}
        results = [measure(folder, radios, dongles.env, arguments.seconds),
                   measure(folder, wide, {}, arguments.seconds)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
