#!/usr/bin/python3
"""Times a sweep beside the real rtl_power's, with the same crop, on an emulated dongle that takes
1 ms for each control transfer."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import BINARY, Daemon  # noqa: E402
from support.dongle import LIBRARY  # noqa: E402

ENV = {"LD_PRELOAD": str(LIBRARY), "DONGLE": "tone=100.3e6:-20 control_delay_ms=1"}
# rtl_power overflows, and hangs, where a span over the share that it keeps passes 2.147 GHz.
CASES = [("88M:108M:10k", "25%"), ("88M:108M:125k", "0%"), ("430M:440M:100", "25%"),
         ("400M:500M:10k", "50%")]
WHOLE_RANGE = ("24M:1766M:100k", "10%")


def time_reports(command: list[str], seconds: float) -> tuple[float, int, str]:
    """Runs a program that writes rtl_power's CSV for at least that long after its first report.
    Gives the time from the first report to the last, their FFTs for each hop, and its stderr."""
    with subprocess.Popen(["timeout", "-s", "KILL", "600", *command, "-i", "1"], text=True,
                          env={**os.environ, **ENV}, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout
        first_low, first_s, lasted_s, ffts = None, 0.0, 0.0, 0
        for line in process.stdout:
            _, _, low, _, _, count, _ = line.split(", ", 6)
            if first_low is None:
                first_low, first_s = low, time.monotonic()
            elif low == first_low:
                lasted_s, ffts = time.monotonic() - first_s, ffts + int(count)
                if lasted_s >= seconds:
                    break
        process.terminate()
        return lasted_s, ffts, process.communicate()[1]


def number_in(text: str, pattern: str) -> int:
    found = re.search(pattern, text)
    assert found, text
    return int(found[1])


def rtl_power_s(span: str, crop: str, seconds: float) -> float:
    lasted_s, ffts, log = time_reports(["rtl_power", "-f", span, "-c", crop], seconds)
    fft_size = number_in(log, r"Total FFT bins: (\d+)") // number_in(log, r"hops: (\d+)")
    return lasted_s / (ffts / (number_in(log, r"Buffer size: (\d+)") / 2 / fft_size))


def power_s(span: str, crop: str, seconds: float) -> float:
    lasted_s, ffts, log = time_reports([BINARY, "power", "-f", span, "-c", crop], seconds)
    return lasted_s / (ffts / number_in(log, r"FFTs at each: (\d+)"))


def server_s(span: str, crop: str, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as name:
        daemon = Daemon(Path(name), "--sweep", span, "--sweep-crop", crop, env=ENV)
        try:
            with daemon.stream() as stream:
                stream.frame()
                first_s, lasted_s, sweeps = time.monotonic(), 0.0, 0
                while lasted_s < seconds:
                    stream.frame()
                    lasted_s, sweeps = time.monotonic() - first_s, sweeps + 1
                return lasted_s / sweeps
        finally:
            daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="for each program and span")
    parser.add_argument("--whole-range", action="store_true", help="takes three minutes more")
    arguments = parser.parse_args()
    print("Seconds for a sweep. The target is rtl_power's or less.")
    print(f"{'span':<16}{'crop':>5}{'rtl_power':>11}{'server':>9}{'power':>9}")
    is_met = True
    for span, crop in CASES + [WHOLE_RANGE] * arguments.whole_range:
        theirs_s, *ours_s = (measure(span, crop, arguments.seconds)
                             for measure in (rtl_power_s, server_s, power_s))
        is_met &= max(ours_s) <= theirs_s
        print(f"{span:<16}{crop:>5}{theirs_s:>11.3f}{ours_s[0]:>9.3f}{ours_s[1]:>9.3f}", flush=True)
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
