#!/usr/bin/python3
"""Of the devices that rtl_433 reads from an ideal cut of a 2.4 MS/s band, how many are decoded.

The ideal cut knows each device's time and centre, and tries several widths. Real devices are added
if SPECTRUMD_RECORDINGS names their folder. Usage: decode.py [PAIRS [SEED [CONDITION...]]]
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import devices, signals  # noqa: E402
from support.daemon import run  # noqa: E402

RATE_HZ, NARROW_HZ = 2_400_000, 250_000
CENTRE_HZ = 433_920_000
NOISE_DBFS = -36
TARGET = 0.95
IDEAL_WIDTHS_HZ = 200e3, 80e3, 30e3
STEP_S = 0.1024  # lengths are multiples of this, which the FFT likes at both rates


@dataclass
class Device:
    name: str
    samples: np.ndarray  # at NARROW_HZ, centred, of amplitude 1
    width_hz: float
    identities: set[str]


@dataclass
class Sending:
    device: Device
    start_s: float
    offset_hz: float
    level_dbfs: float


def identity(message: dict) -> str:
    return f"{message['model']} {message.get('id')}"


def read(samples: np.ndarray) -> set[str]:
    padded = np.pad(0.8 * samples / abs(samples).max(), (0, NARROW_HZ // 5))
    lines = subprocess.run(["rtl_433", "-c", "0", "-F", "json", "-s", "250k", "-r", "cu8:-"],
                           input=signals.encode(padded, "cu8"), capture_output=True,
                           check=True).stdout.splitlines()
    return {identity(json.loads(line)) for line in lines}


def frequencies(count: int) -> np.ndarray:
    return np.fft.fftfreq(count, 1 / NARROW_HZ)


def recorded(path: Path) -> Device:
    """Centred on its power, and without the time and band that hold only the recording's noise."""
    samples = (np.fromfile(path, "u1") / 127.5 - 1).view(complex)
    identities = read(samples)
    power = np.convolve(abs(samples) ** 2, np.ones(32) / 32, "same")
    loud = np.flatnonzero(power > np.quantile(power, 0.995) / 3)
    samples = samples[max(loud[0] - 100, 0):loud[-1] + 100]
    spectrum = np.convolve(abs(np.fft.fftshift(np.fft.fft(samples))) ** 2,
                           np.ones(len(samples) // 100), "same")
    strong = np.fft.fftshift(frequencies(len(samples)))[spectrum > spectrum.max() / 10]
    centre_hz, width_hz = (strong[0] + strong[-1]) / 2, strong[-1] - strong[0] + 10e3
    spectrum = np.fft.fft(samples * signals.tone(len(samples), -centre_hz, NARROW_HZ, 1))
    samples = np.fft.ifft(spectrum * (abs(frequencies(len(samples))) < width_hz / 2 + 30e3))
    return Device(path.name.split("_")[0], samples / np.quantile(abs(samples), 0.99), width_hz,
                  identities)


def synthetic(rng: np.random.Generator) -> Device:
    number, deviation_hz = int(rng.integers(1, 64)), rng.uniform(25e3, 70e3)
    name, samples, width_hz = [
        ("thermometer", devices.thermometer(number, NARROW_HZ), 10e3),
        ("remote", devices.remote(number, NARROW_HZ, pause_s=rng.uniform(0.012, 0.2)), 10e3),
        ("fast FSK", devices.weather_sensor(number, NARROW_HZ, 17241, deviation_hz),
         2 * deviation_hz + 20e3),
        ("slow FSK", devices.weather_sensor(number, NARROW_HZ, 9579, deviation_hz),
         2 * deviation_hz + 10e3)][rng.integers(4)]
    return Device(name, samples, width_hz, read(np.pad(samples, (5000, 0))))


def choose(condition: str, real: list[Device], last: list[Device],
           rng: np.random.Generator) -> list[Device]:
    """Not the last two, whose messages would count as repeats. Twins are of one synthetic model."""
    pair: list[Device] = []
    while len(pair) < 2:
        is_real = real and condition != "twins" and rng.random() < 0.7
        device = real[rng.integers(len(real))] if is_real else synthetic(rng)
        if not any(device.identities & other.identities for other in last + pair) and (
                condition != "twins" or not pair or device.name == pair[0].name):
            pair.append(device)
    return pair


def place(condition: str, a: Device, b: Device, rng: np.random.Generator) -> list[Sending]:
    """Two devices, on at once."""
    clear_hz = (a.width_hz + b.width_hz) / 2
    side = rng.choice([-1, 1])
    offsets = [rng.uniform(-1e6, 1e6), 0.0]
    offsets[1] = (offsets[0] + 1e6 + rng.uniform(300e3, 1700e3)) % 2e6 - 1e6
    levels = rng.uniform(-28, -12, 2)
    shorter_s = min(len(a.samples), len(b.samples)) / NARROW_HZ
    starts = 0.3 + rng.uniform(0, shorter_s / 2, 2)
    if condition in ("near", "together", "twins"):
        offsets[1] = offsets[0] + side * (clear_hz + rng.uniform(10e3, 60e3))
    if condition in ("together", "twins"):
        starts[1] = starts[0]
    if condition == "edge and DC":
        offsets = [side * (1.19e6 - a.width_hz / 2 - rng.uniform(0, 40e3)), rng.uniform(-6e3, 6e3)]
    if condition == "weak":  # 9 to 18 dB over the noise in the device's own width
        widths_hz = np.maximum([a.width_hz, b.width_hz], 30e3)
        levels = NOISE_DBFS + 10 * np.log10(widths_hz / RATE_HZ) + rng.uniform(9, 18, 2)
    if condition == "clipped":
        levels[0], levels[1] = rng.uniform(0, 10), rng.uniform(-20, 3)
    return [Sending(*values) for values in zip((a, b), starts, offsets, levels)]


def mix(sendings: list[Sending], seed: int) -> np.ndarray:
    """With noise and a DC spike, as an 8-bit radio gives it."""
    steps = int(max(s.start_s + len(s.device.samples) / NARROW_HZ for s in sendings) / STEP_S) + 4
    count, narrow = round(steps * STEP_S * RATE_HZ), round(steps * STEP_S * NARROW_HZ)
    spectrum = np.zeros(count, complex)
    for sending in sendings:
        timed = np.fft.fft(np.pad(sending.device.samples, (int(sending.start_s * NARROW_HZ), 0)),
                           narrow)
        spectrum[bins_of(sending, count, narrow)] += timed * 10 ** (sending.level_dbfs / 20)
    samples = np.fft.ifft(spectrum) * count / narrow + signals.noise(count, NOISE_DBFS, seed)
    return np.frombuffer(signals.encode(samples + 0.02 - 0.01j, "cu8"), "u1")


def bins_of(sending: Sending, count: int, narrow: int) -> np.ndarray:
    return np.rint((frequencies(narrow) + sending.offset_hz) * count / RATE_HZ).astype(int) % count


def ideally_read(sendings: list[Sending], data: np.ndarray) -> list[Sending]:
    samples = (data / 127.5 - 1).view(complex)
    spectrum = np.fft.fft(samples - samples[:RATE_HZ // 5].mean())
    narrow = len(samples) * NARROW_HZ // RATE_HZ
    return [sending for sending in sendings if any(
        sending.device.identities & read(np.fft.ifft(
            spectrum[bins_of(sending, len(samples), narrow)]
            * (abs(frequencies(narrow)) < width_hz / 2))) for width_hz in IDEAL_WIDTHS_HZ)]


def write_scene(path: Path, condition: str, real: list[Device], pairs: int,
                rng: np.random.Generator) -> list[dict]:
    """Returns what the ideal cuts read."""
    truths, time_s = [], 0.0
    pair: list[Device] = []
    with path.open("wb") as file:
        for _ in range(pairs):
            a, b = pair = choose(condition, real, pair, rng)
            sendings = place(condition, a, b, rng)
            data = mix(sendings, int(rng.integers(1 << 30)))
            file.write(data.tobytes())
            truths += [{"name": s.device.name, "identities": sorted(s.device.identities),
                        "time": time_s + s.start_s, "duration_s": len(s.device.samples) / NARROW_HZ,
                        "offset_hz": s.offset_hz, "width_hz": s.device.width_hz,
                        "level_dbfs": s.level_dbfs} for s in ideally_read(sendings, data)]
            time_s += len(data) / 2 / RATE_HZ
    return truths


def is_at(event: dict, truth: dict) -> bool:
    return bool(truth["time"] - event["duration_s"] - 0.01 < event["time"]
                < truth["time"] + truth["duration_s"]
                and abs(event["frequency_hz"] - CENTRE_HZ - truth["offset_hz"])
                < (truth["width_hz"] + event["bandwidth_hz"]) / 2)


def score(path: Path, truths: list[dict]) -> int:
    """A message counts only on an event at its device's time and frequency."""
    result = run("detect", path, "--rate", RATE_HZ, "--frequency", CENTRE_HZ)
    assert result.returncode == 0, result.stderr
    events = [json.loads(line) for line in result.stdout.splitlines()]
    decoded = 0
    for truth in truths:
        if any(identity(message) in truth["identities"] for event in events if is_at(event, truth)
               for message in event["messages"] or []):
            decoded += 1
        else:
            print(f"    missed {truth['name']} at {truth['time']:.3f} s for "
                  f"{truth['duration_s']:.3f} s, {truth['offset_hz'] / 1e3:.0f} kHz, "
                  f"{truth['level_dbfs']:.0f} dBFS")
    return decoded


def main() -> int:
    pairs = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    known = ["apart", "near", "together", "twins", "edge and DC", "weak", "clipped"]
    folder = os.environ.get("SPECTRUMD_RECORDINGS")
    real = [recorded(path) for path in sorted(Path(folder).glob("sensors/*.cu8"))] if folder else []
    ideal = decoded = 0
    with tempfile.TemporaryDirectory() as scratch:
        for condition in sys.argv[3:] or known:
            path = Path(scratch) / "band.cu8"
            rng = np.random.default_rng([seed, known.index(condition)])
            truths = write_scene(path, condition, real, pairs, rng)
            count = score(path, truths)
            print(f"{condition}: {count} of the {len(truths)} that an ideal cut reads", flush=True)
            ideal, decoded = ideal + len(truths), decoded + count
    print(f"in all: {decoded} of {ideal}, {decoded / ideal:.1%} (target {TARGET:.0%})")
    return decoded < TARGET * ideal


if __name__ == "__main__":
    sys.exit(main())
