"""Weak sensors in a wide band, and what the real rtl_433 reads from a channel of it."""

import json
import subprocess

import numpy as np

from support import signals

RATE_HZ = 2_400_000
SENSOR_RATE_HZ = 250_000


def thermometer(identity, repeats=6):
    """A Nexus-TH's keying at RATE_HZ: 21.5 degrees and 40 %, in 75 ms for each repeat."""
    bits = f"{identity:08b}1000{215:012b}1111{40:08b}"
    gaps_ms = ([2 if bit == "1" else 1 for bit in bits] + [4]) * repeats
    return np.concatenate([np.repeat([1.0, 0.0], [RATE_HZ // 2000, gap * RATE_HZ // 1000])
                           for gap in gaps_ms])


def recorded(path):
    """A recording at 250 kS/s, brought to RATE_HZ and to a peak of 1."""
    samples = (np.fromfile(path, "u1") / 127.5 - 1).view(complex)
    samples = np.pad(samples - samples.mean(), (0, -len(samples) % 20480))
    padding = len(samples) * (RATE_HZ - SENSOR_RATE_HZ) // SENSOR_RATE_HZ
    wide = np.fft.ifft(np.insert(np.fft.fft(samples), len(samples) // 2, np.zeros(padding)))
    return wide / abs(wide).max()


def band(duration_s, *transmissions, noise_dbfs=-38):
    """Noise and a DC spike, and each (start_s, samples, offset_hz, level_dbfs), as cu8."""
    samples = signals.noise(round(duration_s * RATE_HZ), noise_dbfs) + 0.02 - 0.01j
    for start_s, sent, offset_hz, level_dbfs in transmissions:
        start = round(start_s * RATE_HZ)
        samples[start:start + len(sent)] += sent * signals.tone(len(sent), offset_hz, RATE_HZ,
                                                                10 ** (level_dbfs / 20))
    return signals.encode(samples, "cu8")


def messages_in(text):
    return [json.loads(line) for line in text.splitlines()]


def decode(path):
    return messages_in(subprocess.run(["rtl_433", "-c", "0", "-F", "json", "-r", path],
                                      capture_output=True, text=True, check=True).stdout)


def thermometers(messages):
    return {message["id"] for message in messages if message["model"] == "Nexus-TH"}
