"""Seeded test signals, as complex arrays and as files."""

import numpy as np


def tone(count, offset_hz, rate_hz, amplitude=0.5):
    return amplitude * np.exp(2j * np.pi * offset_hz / rate_hz * np.arange(count))


def noise(count, power_dbfs=-40, seed=1):
    """White noise with that power in the whole band."""
    pairs = np.random.default_rng(seed).standard_normal((count, 2))
    return pairs.view(complex)[:, 0] * np.sqrt(10 ** (power_dbfs / 10) / 2)


def encode(samples, iq_format):
    values = np.ascontiguousarray(samples, complex).view(float)
    if iq_format == "cf32":
        return values.astype("<f4").tobytes()
    scale, offset, dtype = {"cu8": (127.5, 127.5, "u1"), "cs8": (128, 0, "i1"),
                            "cs16": (32768, 0, "<i2")}[iq_format]
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values * scale + offset), limits.min, limits.max).astype(dtype).tobytes()


def write(path, samples):
    """Writes a raw file in the format that its extension names, and returns the path."""
    path.write_bytes(encode(samples, path.suffix[1:]))
    return path
