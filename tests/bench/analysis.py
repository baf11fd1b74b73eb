#!/usr/bin/python3
"""What the analysis of a 2.4 MS/s band costs and sheds, and how long events wait for it."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import devices, process, sensors, signals  # noqa: E402
from support.daemon import Daemon, wait_for  # noqa: E402

RATE_HZ = sensors.RATE_HZ
LOOP_S, MEASURED_S = 4, 12
TARGET_PERCENT, TARGET_DELAY_S = 10, 1.5


def sensor_band(path: Path) -> None:
    """Ten bursts a second: thermometers, remotes, packets of FSK, and keying that nothing reads."""
    rng = np.random.default_rng(1)
    sent = []
    for index in range(10 * LOOP_S):
        unknown = np.repeat(np.resize([1, 0], 80), rng.choice([800, 1900], 80))
        samples = [devices.thermometer(index + 1, RATE_HZ, repeats=3), unknown,
                   devices.remote(index + 1, RATE_HZ, repeats=1),
                   devices.weather_sensor(index + 1, RATE_HZ)][index % 4]
        sent.append((index / 10 * 0.98, samples, (index * 3 % 7 - 3) * 290e3 + 31e3, -22))
    path.write_bytes(sensors.band(LOOP_S, *sent))


def crowded_band(path: Path) -> None:
    """300 bursts of 10 ms a second, on 29 channels."""
    burst = np.repeat(np.resize([1, 1, 0, 1, 0], 19), RATE_HZ // 2000)
    path.write_bytes(sensors.band(LOOP_S + 0.02, *[
        (index / 300, burst, (index * 11 % 29 - 14) * 75e3 + 20e3, -32)
        for index in range(300 * LOOP_S)]))


def family_cpu_s(pid: int) -> float:
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for child in path.read_text().split()]
    return float(sum(map(process.cpu_s, [pid, *children])))


def watch(path: Path, *flags: str) -> dict:
    """Plays the file in a loop, and returns what changed while it was watched."""
    daemon = Daemon(path.parent / path.stem, "--source", path, "--rate", RATE_HZ, "--frequency",
                    "433.92M", *flags)
    try:
        wait_for(lambda: daemon.status()["events"]["samples_examined"] > LOOP_S * RATE_HZ)
        with daemon.stream(header={"Authorization": f"Bearer {daemon.token}"}) as stream:
            stream.view(bins=16, fps=2)
            before, cpu_s = daemon.status(), family_cpu_s(daemon.process.pid)
            start_s, delays_s, decoded = time.time(), [], 0
            while time.time() < start_s + MEASURED_S:
                message = stream.receive()
                if isinstance(message, dict) and message["type"] == "events":
                    delays_s += [time.time() - event["time"] - event["duration_s"]
                                 for event in message["events"]]
                    decoded += sum(bool(event["messages"]) for event in message["events"])
            percent = 100 * (family_cpu_s(daemon.process.pid) - cpu_s) / (time.time() - start_s)
        after = daemon.status()
    finally:
        daemon.stop()
    return {"cpu_percent": round(percent, 1), "decoded": decoded, "pushed": len(delays_s),
            "median_delay_s": round(np.median(delays_s or 0), 2),
            "longest_delay_s": round(max(delays_s, default=0), 2),
            "samples_dropped": after["samples_dropped"] - before["samples_dropped"],
            **{key: after["events"][key] - before["events"][key]
               for key in ("detected", "analysed", "shed", "dropped", "samples_skipped")}}


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        quiet, usual, crowded = (Path(name) / f"{stem}.cu8" for stem in ("quiet", "usual", "crowd"))
        quiet.write_bytes(signals.encode(signals.noise(LOOP_S * RATE_HZ, -38), "cu8"))
        sensor_band(usual)
        crowded_band(crowded)
        results = {"quiet": watch(quiet), "10 a second": watch(usual),
                   "10 a second, no decoders": watch(usual, "--no-decoders"),
                   "300 a second": watch(crowded)}
    for title, result in results.items():
        print(f"{title}: {json.dumps(result)}")
    ten, crowd = results["10 a second"], results["300 a second"]
    added = ten["cpu_percent"] - results["quiet"]["cpu_percent"]
    print(f"ten bursts a second add {added:.1f} % of a core (target {TARGET_PERCENT}), and wait "
          f"at most {ten['longest_delay_s']} s (target {TARGET_DELAY_S})")
    return bool(added > TARGET_PERCENT or ten["longest_delay_s"] > TARGET_DELAY_S or ten["shed"]
                or crowd["dropped"] or crowd["samples_dropped"] or crowd["samples_skipped"])


if __name__ == "__main__":
    sys.exit(main())
