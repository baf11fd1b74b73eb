"""A scene whose every quantity is known, and none of which lies on a bin, a frame or a second."""

from collections import namedtuple

import numpy as np

from support import signals

RATE_HZ, CENTRE_HZ, DURATION_S = 250_000, 433_920_000, 14
NOISE_DBFS = -50
DENSITY_DBFS_HZ = NOISE_DBFS - 10 * np.log10(RATE_HZ)
CALIBRATION_DB = -31.7


class Signal(namedtuple("Signal", "offset_hz level_dbfs start_s on_s every_s width_hz",
                        defaults=[0, DURATION_S, DURATION_S, 0])):
    """A carrier, or noise of that width. Its level holds while it is on."""

    @property
    def frequency_hz(self):
        return CENTRE_HZ + self.offset_hz

    @property
    def starts_s(self):
        return np.arange(self.start_s, DURATION_S, self.every_s)

    @property
    def duty(self):
        return len(self.starts_s) * self.on_s / DURATION_S

    @property
    def mean_dbfs(self):
        return self.level_dbfs + 10 * np.log10(self.duty)

    def band(self, width_hz=10_000):
        """As a query."""
        half_hz = (self.width_hz + width_hz) / 2
        return f"start_hz={self.frequency_hz - half_hz}&stop_hz={self.frequency_hz + half_hz}"


STRONG = Signal(-91_337.7, -20.4)
WEAK = Signal(12_345.6, -43.3)
CHANNEL = Signal(-50_321, -30.2, width_hz=20_000)
BURSTS = Signal(40_527, -28.6, 0.531, 0.113, 0.7)
BLIPS = Signal(70_111, -35.5, 0.271, 0.02, 0.35)
CALL = Signal(100_100, -26.8, 2.217, 8.43)
QUIET = Signal(-20_000, -np.inf)
SIGNALS = STRONG, WEAK, CHANNEL, BURSTS, BLIPS, CALL


def samples():
    count = DURATION_S * RATE_HZ
    time_s = np.arange(count) / RATE_HZ
    total = signals.noise(count, NOISE_DBFS)
    for signal in SIGNALS:
        wave = signals.tone(count, signal.offset_hz, RATE_HZ, 10 ** (signal.level_dbfs / 20))
        if signal.width_hz:
            is_inside = abs(np.fft.fftfreq(count, 1 / RATE_HZ)) < signal.width_hz / 2
            noise = np.fft.ifft(signals.noise(count, seed=2) * is_inside)
            wave *= noise / noise.std()
        since_s = time_s - signal.start_s
        total += wave * ((since_s >= 0) & (since_s % signal.every_s < signal.on_s))
    return total.astype(np.complex64)
