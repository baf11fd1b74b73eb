#!/usr/bin/python3
"""Measures the live path: the emulated dongle at 2.4 MS/s, with one viewer on the default view.

The source's own cost is that of rtl_sdr, which reads a second emulated dongle meanwhile.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon  # noqa: E402
from support.dongle import Dongles  # noqa: E402
from support.process import rss_mib  # noqa: E402

RATE_HZ = 2_400_000
WARM_UP_S = 10


def cpu_s(pid: int) -> float:
    """Summed from the scheduler's nanoseconds, since clock ticks miss short wake-ups."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def dongle_environment(folder: Path) -> dict[str, str]:
    dongles = Dongles(folder)
    dongles.plug(tones=[(100.3e6, -20)])
    return dongles.env


@dataclass
class Watch:
    frames: int
    missed_frames: int
    resident_mib: list[float]


def watch(daemon: Daemon, seconds: float) -> Watch:
    result = Watch(0, 0, [])
    with daemon.stream() as stream:
        end_s = time.monotonic() + seconds
        sequence = stream.frame().sequence
        while time.monotonic() < end_s:
            frame = stream.frame()
            result.missed_frames += frame.sequence - sequence - 1
            sequence = frame.sequence
            if result.frames % 25 == 0:
                result.resident_mib.append(rss_mib(daemon.process.pid))
            result.frames += 1
    return result


def measure(daemon: Daemon, reader_pid: int, seconds: float) -> None:
    watch(daemon, WARM_UP_S)
    pids = daemon.process.pid, reader_pid
    before_s = [cpu_s(pid) for pid in pids]
    result = watch(daemon, seconds)
    ours, source = (100 * (cpu_s(pid) - start_s) / seconds for pid, start_s in zip(pids, before_s))

    status = daemon.status()
    memory = result.resident_mib
    print(f"{daemon.get('status')['opencl']['device']}, {seconds:g} s")
    print(f"samples: {status['samples_in']} in, {status['samples_dropped']} lost (target 0)")
    print(f"frames:  {result.frames} received, {result.missed_frames} missed")
    print(f"memory:  {memory[0]:.1f} MiB first, {memory[-1]:.1f} last, {max(memory):.1f} at most "
          "(target flat and under 150)")
    print(f"CPU:     {ours:.2f} % of a core, the source alone {source:.2f} %, "
          f"beyond it {ours - source:.2f} % (target 6, or 3 with --no-history --no-events)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    arguments, flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = dongle_environment(folder / "usb")
        Daemon(folder, *flags, env=environment).stop()  # fills the kernel cache
        daemon = Daemon(folder, *flags, env=environment)
        reader = subprocess.Popen(["rtl_sdr", "-s", str(RATE_HZ), "-b", "32768", os.devnull],
                                  env={**os.environ, **dongle_environment(folder / "other")},
                                  stderr=subprocess.DEVNULL)
        try:
            measure(daemon, reader.pid, arguments.seconds)
        finally:
            reader.kill()
            daemon.stop()


if __name__ == "__main__":
    main()
