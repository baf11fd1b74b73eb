#!/usr/bin/python3
"""Measures the detector: what it finds, how exactly, what it invents in noise, and its cost."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import NormalDist

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from live import cpu_s, dongle_environment  # noqa: E402
from support.scenes import Scene  # noqa: E402
from support.daemon import BINARY, Daemon  # noqa: E402
from support.process import rss_mib  # noqa: E402

BURSTS_PER_SCENE = 100
NOISE_BLOCK_BYTES = 1 << 20
WARM_UP_S = 5


def start_errors_s(rate_hz: int, snr_db: float, seed: int, flags: list[str]) -> list[float]:
    """For each burst of 10 ms and 10 kHz that is found, how far off its start is."""
    scene = Scene(0.05 + 0.03 * BURSTS_PER_SCENE, rate_hz, seed)
    times_s = 0.03 * np.arange(1, BURSTS_PER_SCENE + 1)
    times_s += scene.rng.uniform(0, 0.002, BURSTS_PER_SCENE)
    offsets_hz = scene.rng.uniform(-0.45, 0.45, BURSTS_PER_SCENE) * (rate_hz - 10e3)
    for time_s, offset_hz in zip(times_s, offsets_hz):
        scene.add(scene.noise(0.01), time_s, offset_hz, snr_db)
    events = scene.detect(*flags, iq_format="cu8")
    return [error_s for time_s, offset_hz in zip(times_s, offsets_hz)
            for error_s in [abs(event["time"] - time_s) for event in events
                            if abs(event["time"] - time_s) < 0.01
                            and abs(event["frequency_hz"] - offset_hz) < 5e3][:1]]


def measure_bursts(rate_hz: int, flags: list[str]) -> None:
    for snr_db, scenes, target in ((4, 2, ""), (6, 2, ""), (10, 10, " (target 99 %)"),
                                   (30, 2, " (target 2 ms)")):
        errors_s = [error_s for seed in range(scenes)
                    for error_s in start_errors_s(rate_hz, snr_db, 100 * snr_db + seed, flags)]
        print(f"bursts at {snr_db:2} dB: {len(errors_s)} of {scenes * BURSTS_PER_SCENE} found, "
              f"start within {1e3 * max(errors_s, default=0):.2f} ms{target}", flush=True)


def measure_noise(rate_hz: int, hours: float, flags: list[str]) -> None:
    """Fresh Gaussian noise in cu8, with a DC offset. No stretch of it repeats."""
    gaussian = bytes(round(NormalDist(127.0, 8).inv_cdf((i + 0.5) / 256)) for i in range(256))
    generator = np.random.SFC64(1)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen([BINARY, "detect", "-", "--format", "cu8", "--rate", str(rate_hz),
                               *flags], stdin=subprocess.PIPE, stdout=output) as process:
            assert process.stdin
            for _ in range(int(hours * 3600 * rate_hz * 2 / NOISE_BLOCK_BYTES) + 1):
                uniform = np.asarray(generator.random_raw(NOISE_BLOCK_BYTES // 8))
                process.stdin.write(uniform.tobytes().translate(gaussian))
        assert process.returncode == 0
        output.seek(0)
        events = [json.loads(line) for line in output]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"noise: {len(events)} events in {hours:g} h (target under 1 an hour), "
          f"at {hours * 3600 * rate_hz / used_s / 1e6:.0f} MS per CPU second", flush=True)


def measure_live(rate_hz: int, seconds: float, flags: list[str]) -> None:
    """Two daemons side by side on emulated dongles, of which one detects."""
    with tempfile.TemporaryDirectory() as name:
        daemons: list[Daemon] = []
        try:
            for switch in "--events", "--no-events":
                folder = Path(name) / switch
                folder.mkdir()
                daemons.append(Daemon(folder, "--rate", rate_hz, switch, *flags,
                                      env=dongle_environment(folder / "usb")))
            pids = [daemon.process.pid for daemon in daemons]
            time.sleep(WARM_UP_S)
            before_s = [cpu_s(pid) for pid in pids]
            time.sleep(seconds)
            on, off = (100 * (cpu_s(pid) - start_s) / seconds
                       for pid, start_s in zip(pids, before_s))
            status = daemons[0].status()["events"]
            assert status["state"] == "detecting" and status["samples_skipped"] == 0, status
            print(f"live: {on:.2f} % of a core with it, {off:.2f} % without, so {on - off:.2f} % "
                  f"(target 1.5) and {rss_mib(pids[0]) - rss_mib(pids[1]):.1f} MiB")
        finally:
            for daemon in daemons:
                daemon.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to spectrumd.")
    parser.add_argument("--rate", type=int, default=2_400_000)
    parser.add_argument("--hours", type=float, default=1, help="of noise")
    parser.add_argument("--seconds", type=float, default=30, help="of live running")
    parser.add_argument("--parts", default="bursts,noise,live")
    arguments, flags = parser.parse_known_args()
    if "bursts" in arguments.parts:
        measure_bursts(arguments.rate, flags)
    if "noise" in arguments.parts:
        measure_noise(arguments.rate, arguments.hours, flags)
    if "live" in arguments.parts:
        measure_live(arguments.rate, arguments.seconds, flags)


if __name__ == "__main__":
    main()
