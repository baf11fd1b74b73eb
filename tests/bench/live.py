#!/usr/bin/python3
"""Measures the live path at 2.4 MS/s beside live_baseline, which runs at the same time.

The source is a recording of noise and a carrier, with DC removal as for a radio.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import BINARY, Daemon, wait_for  # noqa: E402
from support.dongle import Dongles  # noqa: E402
from support.process import rss_mib  # noqa: E402

RATE_HZ = 2_400_000
RECORDING_S = 10
WARM_UP_S = 5
BARE = ("--no-history", "--no-events")
CASES = {"defaults": ((), True), "bare": (BARE, True), "unwatched": ((), False)}


def usage(pid: int) -> np.ndarray:
    """CPU seconds and wake-ups, from the scheduler, since clock ticks miss short wake-ups."""
    total = np.zeros(2)
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = (task / "status").read_text()
            total += (int((task / "schedstat").read_text().split()[0]) / 1e9,
                      int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0]))
    return total


def cpu_s(pid: int) -> float:
    return float(usage(pid)[0])


def dongle_environment(folder: Path) -> dict[str, str]:
    dongles = Dongles(folder)
    dongles.plug(tones=[(100.3e6, -20)])
    return dongles.env


def write_recording(path: Path) -> None:
    count = RATE_HZ * RECORDING_S
    values = np.random.default_rng(1).normal(127.4, 4, 2 * count).astype(np.float32)
    values += np.tile(12 * np.exp(2j * np.pi * np.arange(8) / 8).view(float), count // 8)
    values.round().astype(np.uint8).tofile(path)


def watch(daemon: Daemon, seconds: float) -> list[float]:
    """Returns the age of each frame's first sample on arrival."""
    ages_s = []
    with daemon.stream() as stream:
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            frame = stream.frame()
            ages_s.append(time.time() - frame.time)
    return ages_s


def measure_live(name: str, daemon: Daemon, baseline_pid: int, seconds: float) -> None:
    time.sleep(WARM_UP_S)
    wait_for(lambda: usage_is_steady(daemon.process.pid), "the kernels to be built", 600)
    pids = daemon.process.pid, baseline_pid
    before = [usage(pid) for pid in pids]
    ages_s = watch(daemon, seconds) if CASES[name][1] else []
    time.sleep(0 if ages_s else seconds)
    (ours, wakes), (theirs, _) = ((usage(pid) - old) / seconds for pid, old in zip(pids, before))
    age = f", frames {1000 * np.percentile(ages_s, 99):.0f} ms old (p99)" if ages_s else ""
    print(f"{name:10} {100 * ours:5.2f} % of a core, {ours / theirs:.2f} times the baseline's "
          f"{100 * theirs:.2f} %; {wakes:.0f} wake-ups/s, {rss_mib(pids[0]):.0f} MiB, "
          f"{daemon.status()['samples_dropped']} samples lost{age}", flush=True)


def usage_is_steady(pid: int) -> bool:
    before_s = cpu_s(pid)
    time.sleep(1)
    children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return cpu_s(pid) - before_s < 0.3 and not children


def measure_flat_out(folder: Path, recording: Path, passes: int) -> None:
    daemon = Daemon(folder, "--source", "-", "--format", "cu8", "--rate", str(RATE_HZ),
                    "--remove-dc", stdin=subprocess.PIPE, prebuild=True)
    data = recording.read_bytes()

    def send(times: int) -> None:
        wanted = daemon.status()["samples_in"] + times * len(data) // 2
        writer = threading.Thread(target=lambda: [daemon.send(data) for _ in range(times)])
        writer.start()
        writer.join()
        wait_for(lambda: daemon.status()["samples_processed"] >= wanted, "the samples")

    send(1)
    wait_for(lambda: usage_is_steady(daemon.process.pid), "the kernels to be built", 600)
    before_s = cpu_s(daemon.process.pid)
    send(passes)
    used_s = cpu_s(daemon.process.pid) - before_s
    print(f"{'flat-out':10} {passes * len(data) / 2e6 / used_s:.0f} MS per CPU second, on stdin")
    daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "flat-out"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--dongle", action="store_true",
                        help="use the emulated dongle, whose own cost then counts too")
    parser.add_argument("--baseline", default=Path(BINARY).with_name("live_baseline"))
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        recording = folder / "noise.cu8"
        write_recording(recording)
        source, environment = ["--source", recording, "--rate", RATE_HZ, "--remove-dc"], None
        if arguments.dongle:
            source, environment = [], dongle_environment(folder / "usb")
        baseline = subprocess.Popen([arguments.baseline, recording], stdout=subprocess.PIPE)
        stack.callback(baseline.kill)
        assert baseline.stdout and baseline.stdout.readline()
        for case in arguments.cases:
            if case == "flat-out":
                measure_flat_out(folder / case, recording, 20)
                continue
            daemon = Daemon(folder / case, *source, *CASES[case][0], env=environment,
                            prebuild=True)
            try:
                measure_live(case, daemon, baseline.pid, arguments.seconds)
            finally:
                daemon.stop()


if __name__ == "__main__":
    main()
