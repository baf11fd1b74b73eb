"""Seeded transmissions for the detector, and a way to run it on them."""

import json

import numpy as np

from support import signals
from support.daemon import run

NOISE_DBFS = -30


def band_limited(count, bandwidth_hz, rate_hz, rng):
    """Noise of power 1 with a flat spectrum."""
    spectrum = rng.standard_normal((count, 2)).view(complex)[:, 0]
    spectrum[abs(np.fft.fftfreq(count, 1 / rate_hz)) > bandwidth_hz / 2] = 0
    samples = np.fft.ifft(spectrum)
    return samples / np.sqrt(np.mean(abs(samples) ** 2))


class Scene:
    """White noise, to which signals of power 1 are added at a level."""

    def __init__(self, duration_s, rate_hz, seed=1, noise_dbfs=NOISE_DBFS):
        self.rate_hz, self.noise_dbfs = rate_hz, noise_dbfs
        self.rng = np.random.default_rng([seed, 1])
        self.samples = signals.noise(self.count(duration_s), noise_dbfs, seed)

    def count(self, duration_s):
        return round(duration_s * self.rate_hz)

    def add(self, signal, start_s, offset_hz, snr_db, bandwidth_hz=10e3):
        """`snr_db` is over the noise in that bandwidth."""
        dbfs = self.noise_dbfs + snr_db + 10 * np.log10(bandwidth_hz / self.rate_hz)
        carrier = signals.tone(len(signal), offset_hz, self.rate_hz, 10 ** (dbfs / 20))
        first = self.count(start_s)
        self.samples[first:first + len(signal)] += signal * carrier

    def carrier(self, duration_s):
        return np.ones(self.count(duration_s))

    def noise(self, duration_s, bandwidth_hz=10e3):
        return band_limited(self.count(duration_s), bandwidth_hz, self.rate_hz, self.rng)

    def bits(self, duration_s, baud):
        """They begin and end with a 1."""
        symbols = (np.arange(self.count(duration_s)) * baud / self.rate_hz).astype(int)
        values = self.rng.integers(0, 2, symbols[-1] + 1)
        values[[0, -1]] = 1
        return values[symbols]

    def modulate(self, frequency_hz):
        return np.exp(2j * np.pi * np.cumsum(frequency_hz) / self.rate_hz)

    def fsk(self, duration_s, baud, shift_hz):
        return self.modulate((self.bits(duration_s, baud) - 0.5) * shift_hz)

    def programme(self, duration_s):
        """Sound within about -1 to 1, with beats, quiet passages and pauses."""
        time_s = np.arange(self.count(duration_s)) / self.rate_hz

        def wander(steps_per_s):
            steps = int(duration_s * steps_per_s) + 2
            return np.interp(time_s * steps_per_s, range(steps), self.rng.uniform(-1, 1, steps))

        loudness = np.clip(0.4 + wander(6), 0, 1) * (0.7 + 0.3 * wander(1))
        return loudness * (0.5 * wander(300) + 0.3 * wander(2000) + 0.2 * wander(9000))

    def broadcast_fm(self, duration_s):
        pilot = signals.tone(self.count(duration_s), 19e3, self.rate_hz, 6750).real
        return self.modulate(68e3 * self.programme(duration_s) + pilot)

    def detect(self, *flags, iq_format="cf32", **options):
        return detect("-", "--format", iq_format, "--rate", self.rate_hz, *flags,
                      input=signals.encode(self.samples, iq_format), **options)


def detect(*arguments, **options):
    """The events that `spectrumd detect` prints, in the order of their starts."""
    result = run("detect", *arguments, text=False, **options)
    assert result.returncode == 0, result.stderr
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda event: event["time"])
