#!/usr/bin/python3
"""How well `spectrumd emitters` groups scenes of samples, with real estimators' scatter.

Each scene has eight devices on 250 kHz for three minutes: synthetic ones, and real ones where
SPECTRUMD_RECORDINGS names their folder. Two are of one model, and two send at will. They fade,
drift, miss transmissions and collide.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from support import modulations, signals  # noqa: E402
from support.daemon import run  # noqa: E402

RATE_HZ = modulations.RATE_HZ
DURATION_S = 180
NOISE_DBFS = -32
Fields = dict[str, Any]


def read_sensor(path: Path) -> np.ndarray:
    """From its first pulse to its last, without the noise between them."""
    samples = (np.fromfile(path, "u1") / 127.5 - 1).view(complex)
    power = np.convolve(abs(samples) ** 2, np.ones(25) / 25, "same")
    is_on = np.convolve(power > power.max() / 4, np.ones(25), "same") > 0
    first, last = np.flatnonzero(is_on)[[0, -1]]
    return (samples * is_on)[first:last] / np.sqrt(power.max())


def make_devices(rng: np.random.Generator, sensors: list[Any]) -> list[Fields]:
    devices: list[Fields] = []
    for index, path in enumerate([*rng.permutation(sensors)[:4], *[None] * 7][:7]):
        if path:
            sent, name, offset_hz = read_sensor(path), path.name.split("_")[0], 0
        else:
            name = rng.choice(["ook", "ook", "2-fsk"])
            sent = modulations.KINDS[name](rng).samples
            offset_hz = rng.choice([30e3, rng.uniform(-60e3, 60e3)])
        devices.append({"name": name, "sent": sent, "offset_hz": offset_hz,
                        "period_s": None if index in (1, 6) else rng.uniform(12, 35)})
    twin = dict(devices[5])
    twin["period_s"] *= rng.choice([1, rng.uniform(0.9, 1.1)])
    return [*devices, twin]


def make_scene(rng: np.random.Generator, devices: list[Fields]) -> bytes:
    samples = signals.noise(DURATION_S * RATE_HZ, NOISE_DBFS, rng.integers(1 << 30))
    for device in devices:
        period_s, sent = device["period_s"], device["sent"]
        if period_s:
            times_s = np.arange(rng.uniform(1, period_s), DURATION_S - 3, period_s)
            times_s += rng.normal(0, 0.01, len(times_s))
            device["times_s"] = times_s[rng.random(len(times_s)) > 0.08]
        else:
            device["times_s"] = np.sort(rng.uniform(1, DURATION_S - 3, 5))
        level_db, drift_hz = rng.uniform(-28, -14), rng.uniform(-2e3, 2e3)
        for time_s in device["times_s"]:
            start = round(time_s * RATE_HZ)
            samples[start:start + len(sent)] += sent * signals.tone(
                len(sent), device["offset_hz"] + drift_hz * time_s / DURATION_S, RATE_HZ,
                10 ** ((level_db + rng.normal(0, 2.5)) / 20))
    spans = np.array([(time_s, time_s + len(device["sent"]) / RATE_HZ)
                      for device in devices for time_s in device["times_s"]])
    for device in devices:
        length_s = len(device["sent"]) / RATE_HZ
        device["clear"] = sum(((spans[:, 0] < at_s + length_s) & (spans[:, 1] > at_s)).sum() == 1
                              for at_s in device["times_s"])
    return signals.encode(samples, "cu8")


def mismatch(emitter: Fields, device: Fields) -> float:
    """Small if it was first and last seen when the device sent."""
    ends = [abs(device["times_s"] - emitter[key]).min() for key in ("first_seen", "last_seen")]
    period_s = device["period_s"] or 0
    return (sum(min(end_s, 2) for end_s in ends)
            + abs(emitter["count"] - len(device["times_s"])) / 3
            + 2 * (abs((emitter["period_s"] or 0) - period_s) > 0.01 * period_s))


def judge(found: list[Fields], devices: list[Fields]) -> tuple[int, int, int]:
    """Transmissions counted rightly, periods within 1 %, and the emitters left over.

    Transmissions that overlap may make one event, so they may be counted or not.
    """
    pairs = sorted((mismatch(emitter, device), i, j) for i, emitter in enumerate(found)
                   for j, device in enumerate(devices))
    emitters: dict[int, int] = {}
    right = periods = 0
    for cost, i, j in pairs:
        if cost < 5 and j not in emitters and i not in emitters.values():
            emitters[j] = i
    for j, device in enumerate(devices):
        emitter = found[emitters[j]] if j in emitters else {"count": 0, "period_s": None}
        sent, period_s = len(device["times_s"]), device["period_s"]
        is_timed = bool(period_s) and abs((emitter["period_s"] or 0) / period_s - 1) <= 0.01
        wrong = max(device["clear"] - emitter["count"], emitter["count"] - sent, 0)
        right += max(sent - wrong, 0)
        periods += is_timed
        if wrong > 1 or (period_s and not is_timed):
            print(f"  {device['name']}: {emitter['count']} of {sent}, from "
                  f"{device['times_s'][0]:.1f} s, period {emitter['period_s']} for {period_s}")
    return right, periods, len(found) - len(emitters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=range(1, 11))
    folder = os.environ.get("SPECTRUMD_RECORDINGS")
    sensors = sorted(Path(folder).glob("sensors/*.cu8")) if folder else []
    totals = {"--no-decoders": np.zeros(5), "--decoders=rtl_433": np.zeros(5)}
    for seed in parser.parse_args().seeds:
        rng = np.random.default_rng(seed)
        devices = make_devices(rng, sensors)
        data = make_scene(rng, devices)
        for flag, total in totals.items():
            print(f"seed {seed} {flag}", flush=True)
            result = run("emitters", "-", "--format", "cu8", "--rate", RATE_HZ, "--frequency",
                         "433.92M", flag, input=data, text=False)
            assert result.returncode == 0, result.stderr
            total += [*judge([json.loads(line) for line in result.stdout.splitlines()], devices),
                      sum(len(device["times_s"]) for device in devices),
                      sum(bool(device["period_s"]) for device in devices)]
    for flag, (right, periods, spurious, sent, periodic) in totals.items():
        print(f"{flag}: counts agree for {right / sent:.1%} of {sent:.0f} transmissions, "
              f"{periods:.0f} of {periodic:.0f} periods within 1 %, {spurious:.0f} spurious")


if __name__ == "__main__":
    main()
