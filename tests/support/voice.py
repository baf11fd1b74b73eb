"""Voice calls with a known message, and checks of the sound that was kept of them."""

import dataclasses
import subprocess

import numpy as np

from support import signals

SOUND_HZ = 48000
DEVIATION_HZ = {"nfm": 2500, "wfm": 75000}
BANDWIDTH_HZ = {"am": 6000, "nfm": 11000, "wfm": 180000, "usb": 2700, "lsb": 2700, "cw": 500}


def band_pass(values, low_hz, high_hz, rate_hz=SOUND_HZ):
    hz = np.fft.rfftfreq(len(values), 1 / rate_hz)
    return np.fft.irfft(np.fft.rfft(values) * ((hz >= low_hz) & (hz <= high_hz)), len(values))


def syllable(seconds, random):
    """A gliding pitch whose harmonics pass three formants."""
    count = round(seconds * SOUND_HZ)
    pitch_hz = random.uniform(95, 230) * np.linspace(1, random.uniform(0.85, 1.15), count)
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SOUND_HZ
    formants_hz = random.uniform([350, 1000, 2300], [800, 2000, 2900])
    sound = np.zeros(count)
    for harmonic in range(1, int(2900 / pitch_hz.max()) + 1):
        hz = harmonic * pitch_hz.mean()
        weight = np.sum([1, 0.5, 0.25] / (1 + ((hz - formants_hz) / 120) ** 2)) * (hz > 330)
        sound += weight * np.sin(harmonic * phase + random.uniform(0, 2 * np.pi))
    return sound / np.abs(sound).max() * np.sin(np.linspace(0, np.pi, count)) ** 0.5


def speech(seconds, seed, pauses=()):
    """Syllables from the first sample to the last, but for `pauses`, given as (from, to)."""
    random = np.random.default_rng(seed)
    sound = np.zeros(round(seconds * SOUND_HZ))
    edges_s = [0, *(edge for pause in pauses for edge in pause), seconds]
    for from_s, to_s in zip(edges_s[::2], edges_s[1::2]):
        while to_s - from_s > 0.01:
            length_s = random.uniform(0.12, 0.25) if to_s - from_s > 0.45 else to_s - from_s
            part = syllable(length_s, random) * random.uniform(0.6, 1)
            first = round(from_s * SOUND_HZ)
            sound[first:first + len(part)] = part[:len(sound) - first]
            from_s += length_s + random.uniform(0.01, 0.08)
    return sound


def keyed(seconds, baud, levels=(-1, 1)):
    """Random data, with its edges rounded."""
    symbols = np.random.default_rng(baud).choice(levels, round(seconds * baud) + 1)
    steps = symbols[np.arange(round(seconds * SOUND_HZ)) * baud // SOUND_HZ]
    return np.convolve(steps, np.hanning(9) / 4, "same")


def resample(values, rate_hz):
    """The analytic signal, at another rate."""
    count = round(len(values) * rate_hz / SOUND_HZ)
    spectrum = np.fft.rfft(values)[:count // 2]
    spectrum[0] /= 2
    return np.fft.ifft(spectrum, count) * 2 * count / len(values)


@dataclasses.dataclass
class Call:
    mode: str
    offset_hz: float
    start_s: float
    message: np.ndarray
    snr_db: float = 30  # of the carrier or the peaks, in the mode's own band
    depth: float = None  # AM's index, or FM's deviation in Hz
    fades: tuple = ()  # (from, to) within the call, where nothing is heard

    @property
    def seconds(self):
        return len(self.message) / SOUND_HZ

    @property
    def heard(self):
        """The message, less what the fades take."""
        message = self.message.copy()
        for from_s, to_s in self.fades:
            message[round(from_s * SOUND_HZ):round(to_s * SOUND_HZ)] = 0
        return message

    def baseband(self, rate_hz):
        message = resample(self.message, rate_hz)
        if self.mode in DEVIATION_HZ:
            deviation_hz = self.depth or DEVIATION_HZ[self.mode]
            sent = np.exp(2j * np.pi * deviation_hz / rate_hz * np.cumsum(message.real))
        else:
            sent = {"am": 1 + (self.depth or 0.8) * message.real + 0j, "usb": message,
                    "lsb": message.conj(), "cw": message.real + 0j}[self.mode]
        for from_s, to_s in self.fades:
            sent[round(from_s * rate_hz):round(to_s * rate_hz)] = 0
        return sent


def scene(calls, seconds, rate_hz, noise_dbfs=-45, seed=1):
    samples = signals.noise(round(seconds * rate_hz), noise_dbfs, seed)
    for call in calls:
        level_db = noise_dbfs + call.snr_db + 10 * np.log10(BANDWIDTH_HZ[call.mode] / rate_hz)
        first = round(call.start_s * rate_hz)
        sent = call.baseband(rate_hz)[:len(samples) - first]
        samples[first:first + len(sent)] += sent * signals.tone(len(sent), call.offset_hz, rate_hz,
                                                                10 ** (level_db / 20))
    return samples


def decode(data):
    """The sound of an Ogg Opus file."""
    result = subprocess.run(["opusdec", "--quiet", "--float", "--rate", str(SOUND_HZ), "-", "-"],
                            input=data, capture_output=True, check=True)
    return np.frombuffer(result.stdout, "<f4").astype(float)


def likeness(a, b):
    """1 for the same sound at any level and phase, and about 0 for unrelated ones."""
    a, b = resample(a, SOUND_HZ), resample(b, SOUND_HZ)
    return abs(np.vdot(a, b)) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-20)


def find_message(sound, message):
    """Where the message starts in the sound, in seconds, and the part of the sound that has it."""
    count = 1 << (len(sound) + len(message)).bit_length()
    product = np.fft.rfft(sound, count) * np.fft.rfft(message, count).conj()
    lag = int(np.argmax(np.abs(np.fft.ifft(product, count))))
    lag -= count * (lag >= len(sound))
    padded = np.pad(sound, len(message))
    return lag / SOUND_HZ, padded[len(message) + lag:2 * len(message) + lag]


def level_db(sound):
    return 10 * np.log10(np.mean(sound ** 2) + 1e-12)
