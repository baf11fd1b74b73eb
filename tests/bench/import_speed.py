#!/usr/bin/python3
"""How fast `spectrumd import` reads logs of several shapes, and in how much memory.

Usage: import_speed.py [MEGABYTES]
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SPECTRUMD_BINARY", str(ROOT / "build" / "spectrumd"))
TARGET_MB_PER_S = 50
START_S = 1_700_000_000


@dataclass(frozen=True)
class Shape:
    name: str
    hops: int
    bins: int
    interval_s: int
    is_soapy: bool = False


SHAPES = [
    Shape("rtl_power, 600 x 1 bin, 60 s", 600, 1, 60),
    Shape("rtl_power, 1 x 128 bins, 1 s", 1, 128, 1),
    Shape("rtl_power, 8 x 32 bins, 10 s", 8, 32, 10),
    Shape("rtl_power, 8 x 512 bins, 1 s", 8, 512, 1),
    Shape("rtl_power, 8 x 512 bins, 10 s", 8, 512, 10),
    Shape("rtl_power, 600 x 256 bins, 60 s", 600, 256, 60),
    Shape("soapy_power, 8 x 512 bins, 10 s", 8, 512, 10, is_soapy=True),
]


def write_log(path: Path, shape: Shape, size_bytes: int) -> None:
    """Noise of 1.5 dB, in so many different lines that compression finds no repeats to speak of."""
    random = np.random.default_rng(1)
    form = "{:.5f}" if shape.is_soapy else "{:.2f}"
    cells = [form.format(level) for level in random.normal(-30, 1.5, 100_000)]
    width_hz = 2_560_000
    with path.open("w") as log:
        sweep = 0
        while log.tell() < size_bytes:
            stamp = time.strftime("%F, %T", time.gmtime(START_S + sweep * shape.interval_s))
            for hop, first in enumerate(random.integers(len(cells) - shape.bins, size=shape.hops)):
                levels = cells[first:first + shape.bins]
                levels += [] if shape.is_soapy else levels[-1:]
                low_hz = 24_000_000 + hop * width_hz
                log.write(f"{stamp}, {low_hz}, {low_hz + width_hz}, {width_hz / shape.bins:.2f}, "
                          f"4096, {', '.join(levels)}\n")
            sweep += 1


def measure(log: Path, state: Path) -> tuple[float, float, float]:
    """MB a second by the clock, MB a second of CPU, and the most memory in MB."""
    before, began_s, peak_kb = os.times(), time.monotonic(), 0
    command = [BINARY, "import", str(log), "--state-dir", str(state)]
    with subprocess.Popen(command, env={**os.environ, "TZ": "Europe/Berlin"},
                          stdout=subprocess.DEVNULL) as child:
        # The peak that wait4 gives would count this process's memory too.
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            peak_kb = int(found[1]) if found else peak_kb
            time.sleep(0.01)
    assert child.returncode == 0
    wall_s, after = time.monotonic() - began_s, os.times()
    cpu_s = (after.children_user + after.children_system
             - before.children_user - before.children_system)
    size_mb = log.stat().st_size / 1e6
    return size_mb / wall_s, size_mb / cpu_s, peak_kb / 1e3


def main() -> None:
    size_mb = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print(f"Logs of {size_mb} MB. Target: {TARGET_MB_PER_S} MB/s, and memory that does not grow.")
    print(f"{'':34}{'MB/s':>6}{'per CPU s':>11}{'again':>7}{'peak MB':>9}{'at half the size':>18}")
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            log = folder / "log.csv"
            write_log(log, shape, size_mb * 10**6)
            by_wall, by_cpu, peak_mb = measure(log, folder / "whole")
            again, _, _ = measure(log, folder / "whole")
            write_log(log, shape, size_mb * 10**6 // 2)
            _, _, half_peak_mb = measure(log, folder / "half")
        print(f"{shape.name:34}{by_wall:6.0f}{by_cpu:11.0f}{again:7.0f}{peak_mb:9.0f}"
              f"{half_peak_mb:18.0f}", flush=True)


if __name__ == "__main__":
    main()
