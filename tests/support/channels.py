"""A scene of keyed channels in noise, whose occupancy is known."""

from collections import namedtuple

import numpy as np

PERIOD_S = 7
NOISE = 0.01  # rms
Channel = namedtuple("Channel", "kind on_s every_s snr_db", defaults=[15])

CHANNELS = [
    Channel("tone", 0.02, 0.35), Channel("noise", 0.02, 0.1), Channel("tone", 0.03, 0.7),
    Channel("noise", 0.1, 1), Channel("fm", 1.4, 7), Channel("fm", 0.025, 0.1),
    Channel("noise", 0.03, 0.0625), Channel("tone", 0.02, 0.05, 40), Channel("noise", 7, 7),
    Channel("idle", 0, 7), Channel("fsk", 0.3, 1), Channel("drift", 0.05, 0.25),
    Channel("noise", 0.023, 0.175, 30), Channel("chirp", 0.5, 1.75),
]
WIDTH_HZ = 12500
BASEBAND_HZ = 32000


def centre_hz(index):
    return (index - len(CHANNELS) / 2) * WIDTH_HZ + 2137


def modulation(kind, time_s, rate_hz, random):
    """A signal of power 1, and the bandwidth that its power is spread over."""
    if kind == "noise":
        spectrum = random.normal(size=time_s.size) + 1j * random.normal(size=time_s.size)
        signal = np.fft.ifft(spectrum * (abs(np.fft.fftfreq(time_s.size, 1 / rate_hz)) < 4000))
        return signal / signal.std(), 8000
    offset_hz, width_hz = {
        "fm": lambda: (2500 * np.sin(2 * np.pi * 700 * time_s), 8000),
        "fsk": lambda: (random.choice([-3000, 3000], 400)[(time_s * 45).astype(int)], 0),
        "drift": lambda: (random.uniform(-3000, 3000, 29)[(time_s * 4).astype(int)], 0),
        "chirp": lambda: (7000 * (time_s / 0.033 % 1 - 0.5), 8000),
    }.get(kind, lambda: (0 * time_s, 0))()
    return np.exp(2j * np.pi * np.cumsum(offset_hz) / rate_hz), width_hz


def scene(rate_hz, rbw_hz, keyed=CHANNELS):
    """One period. A narrow signal is snr_db over the noise of one bin, and a wide one over that of
    its own width."""
    random = np.random.default_rng(5)
    count = PERIOD_S * rate_hz
    time_s = np.arange(PERIOD_S * BASEBAND_HZ) / BASEBAND_HZ
    places = np.fft.fftfreq(time_s.size, 1 / time_s.size).round().astype(int)
    spectrum = random.normal(0, np.sqrt(count / 2), 2 * count).view(complex)
    for index, channel in enumerate(keyed):
        signal, width_hz = modulation(channel.kind, time_s, BASEBAND_HZ, random)
        is_on = (time_s - 0.0037 * index) % channel.every_s < channel.on_s
        power = 10 ** (channel.snr_db / 10) * (width_hz or rbw_hz) / rate_hz
        spectrum[places + round(centre_hz(index) * PERIOD_S)] += np.fft.fft(
            np.sqrt(power) * is_on * signal) * rate_hz / BASEBAND_HZ
    return (NOISE * np.fft.ifft(spectrum)).astype(np.complex64)
