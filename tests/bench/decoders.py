#!/usr/bin/python3
"""The CPU time that decoding takes at ten transmissions a second, children included."""

import resource
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import sensors  # noqa: E402
from support.scenes import detect  # noqa: E402

SECONDS, PER_SECOND = 10, 10
TARGET_PERCENT = 5


def scene() -> bytes:
    """Thermometers that each send for 0.3 s, on seven frequencies."""
    sent = [(0.5 + index / PER_SECOND, sensors.thermometer(index + 1, repeats=4),
             (index * 3 % 7 - 3) * 270e3 + 31e3, -20) for index in range(SECONDS * PER_SECOND)]
    return bytes(sensors.band(SECONDS + 1, *sent))


def run(data: bytes, flag: str) -> tuple[float, int]:
    """The least CPU time of three runs, and how many thermometers were read."""
    times_s = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        events = detect("-", "--format", "cu8", "--rate", sensors.RATE_HZ, flag, input=data)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times_s.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    messages = [message for event in events for message in event["messages"] or []]
    return float(np.min(times_s)), len(sensors.thermometers(messages))


def main() -> None:
    data = scene()
    without_s, _ = run(data, "--no-decoders")
    with_s, read = run(data, "--decoders=rtl_433")
    percent = 100 * (with_s - without_s) / SECONDS
    print(f"rtl_433 read {read} of {SECONDS * PER_SECOND}, with {percent:.1f} % of a core "
          f"(target {TARGET_PERCENT}); all the rest took {100 * without_s / SECONDS:.1f} %")
    sys.exit(0 if percent <= TARGET_PERCENT and read == SECONDS * PER_SECOND else 1)


if __name__ == "__main__":
    main()
