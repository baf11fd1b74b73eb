"""Seeded transmissions of every modulation, with the faults of real ones, and what each is."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from support import signals
from support.scenes import band_limited, detect

RATE_HZ = 250_000
NOISE_DBFS = -32


@dataclass
class Transmission:
    samples: np.ndarray  # centred, and of power 1 while on
    bandwidth_hz: float
    truth: dict  # fields that its event should have
    details: dict = field(default_factory=dict)
    bits: str = ""
    start_s: float = 0.0  # once it is planted


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def convolve(values, kernel):
    size = 1 << (len(values) + len(kernel)).bit_length()
    result = np.fft.ifft(np.fft.fft(values, size) * np.fft.fft(kernel, size))
    result = result[len(kernel) // 2:][:len(values)]
    return result if np.iscomplexobj(values) else result.real


def blur(values, sigma_s):
    reach = int(4 * sigma_s * RATE_HZ) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (sigma_s * RATE_HZ)) ** 2)
    return convolve(values, kernel / kernel.sum())


def hold(values, widths_s):
    ends = np.rint(np.cumsum(widths_s) * RATE_HZ).astype(int)
    return np.repeat(values, np.diff(ends, prepend=0))


def root_raised_cosine(symbols, baud, roll_off):
    count = round(len(symbols) * RATE_HZ / baud)
    spectrum = np.fft.fft(symbols)
    bins = np.rint(np.fft.fftfreq(count) * count).astype(int)
    slope = np.clip((abs(bins) / len(symbols) - (1 - roll_off) / 2) / roll_off, 0, 1)
    shaped = spectrum[bins % len(symbols)] * np.cos(np.pi / 2 * slope)
    return np.fft.ifft(shaped) * count / len(symbols)


def frequency_modulate(frequency_hz):
    return np.exp(2j * np.pi * np.cumsum(frequency_hz) / RATE_HZ)


def random_bits(rng, count):
    """Real messages are often mostly zeros or mostly ones, but never all."""
    while True:
        bits = (rng.random(count) < rng.choice([0.5, 0.5, 0.3, 0.7])).astype(int)
        if 0.15 < bits.mean() < 0.85:
            return bits


def runs_of(levels):
    """The lengths of pulses and gaps in turn, from the first pulse to the last."""
    levels = np.trim_zeros(np.asarray(levels))
    return np.diff(np.flatnonzero(np.diff(levels, prepend=0, append=0))).tolist()


def pwm_row(rng, bits):
    ratio = rng.choice([1.8, 2, 2, 2.5, 3, 3, 4])
    style = rng.choice(["period", "period", "gap first", "fixed gap"])
    pulses = np.where(bits, 1, ratio)
    gaps = 1 + ratio - pulses if style != "fixed gap" else [rng.uniform(1, 2)] * len(bits)
    if style == "gap first":
        gaps = np.roll(gaps, -1)
    lead = [[], [], [1 + ratio] * 8, [3 * ratio, 2 * ratio], [1] * 23 + [10]][rng.integers(5)]
    return lead + np.column_stack([pulses, gaps]).ravel().tolist()[:-1], 4 * ratio


def ppm_row(rng, bits):
    zero = rng.choice([1, 2, 2, 3, 4])
    one = zero * rng.choice([2, 2, 3]) if zero > 1 else rng.choice([3, 5])
    lead = [[], [], [16, 8], [1, 2 * one] * 2, [2] * 8][rng.integers(5)]
    pairs = np.column_stack([np.ones(len(bits)), np.where(bits, one, zero)])
    return lead + pairs.ravel().tolist() + [1], 2.2 * one


def manchester_row(rng, bits):
    bits = np.concatenate([np.zeros(rng.choice([1, 8, 16, 24]), int), bits])
    lead = [[], [], [], [4, 4], [8, 3]][rng.integers(5)]
    return lead + runs_of(np.column_stack([bits, 1 - bits]).ravel()), 12


def nrz_row(rng, bits):
    bits = np.concatenate([[1, 0] * rng.choice([1, 4, 16]), bits, [1]]).astype(int)
    if rng.random() < 0.3:  # return to zero
        return runs_of(np.column_stack([bits, 0 * bits]).ravel()), 30
    return runs_of(bits), 25


ROWS = {"pwm": pwm_row, "ppm": ppm_row, "manchester": manchester_row, "nrz": nrz_row}


def key(rng, widths_s, unit_s):
    """Pulses as a cheap transmitter sends them."""
    is_pulse = np.arange(len(widths_s)) % 2 == 0
    skew_s = rng.choice([0, rng.uniform(-0.2, 0.2)]) * unit_s
    widths_s = widths_s + np.where(is_pulse, skew_s, -skew_s)
    jittered_s = widths_s + rng.normal(0, rng.uniform(0, 0.05) * unit_s, len(widths_s))
    # An oscillator starts later after a longer rest.
    late_s = rng.choice([0, 0, 0.2]) * unit_s * (1 - unit_s / np.maximum(widths_s[1::2], unit_s))
    jittered_s[1::2] += late_s
    jittered_s[2::2] -= late_s
    keyed = hold(np.r_[0, is_pulse, 0].astype(float), np.r_[unit_s, jittered_s, unit_s])
    envelope = blur(keyed, rng.choice([0.01, 0.05, 0.15]) * unit_s)
    progress = np.linspace(0, 1, len(envelope))
    envelope = np.maximum(envelope, rng.choice([0, 0, 0, 0.15]))  # it leaks while off
    envelope *= [1, 1, 1 - 0.4 * progress, 1 + 1.5 * np.exp(-12 * progress)][rng.integers(4)]
    envelope *= 1 + rng.choice([0, 0.1]) * np.sin(progress * rng.uniform(10, 3000))
    # A SAW oscillator is pulled as it starts, and begins each pulse at any phase.
    starts = np.diff(keyed, prepend=0) > 0
    since_s = np.arange(len(keyed))
    since_s = (since_s - np.maximum.accumulate(since_s * starts)) / RATE_HZ
    pull_hz = rng.choice([0, 0, rng.uniform(-8e3, 8e3)])
    carrier = frequency_modulate(pull_hz * np.exp(-since_s / (0.3 * unit_s)))
    if rng.random() < 0.5:
        carrier *= np.exp(1j * np.cumsum(starts * rng.uniform(0, 7, len(keyed))))
    return envelope * carrier, abs(pull_hz), widths_s


def ook(rng, coding=None):
    coding = coding or rng.choice(list(ROWS))
    bits = random_bits(rng, rng.integers(24, 90) + 16 * (coding == "nrz"))
    if coding == "manchester" and rng.random() < 0.2:  # each bit twice, the first time inverted
        bits = np.column_stack([1 - bits, bits]).ravel()
    row, pause = ROWS[coding](rng, bits)
    unit_s = log_uniform(rng, 60e-6, min(1e-3, 11e-3 / max(pause, *row)))
    widths_s = unit_s * np.array(((row + [pause]) * rng.choice([1, 1, 3, 5]))[:-1])
    samples, pull_hz, widths_s = key(rng, widths_s, unit_s)
    return Transmission(samples, 2 / unit_s + pull_hz, {"modulation": "ook", "coding": coding},
                        {"unit_s": unit_s, "widths_s": widths_s}, "".join(map(str, bits)))


def symbol_count(rng, baud, fewest):
    return max(int(min(log_uniform(rng, fewest, 2000), baud)), fewest)


def fsk(rng, levels=2, index=None):
    baud = log_uniform(rng, 300, 40e3 if levels == 2 else 15e3)
    index = index or log_uniform(rng, 0.5 if levels == 2 else 0.27, min(20, 60e3 / baud / levels))
    data = rng.integers(0, levels, symbol_count(rng, baud, 32 * levels))
    symbols = np.r_[[0, levels - 1] * rng.choice([0, 8, 16]), data] * 2.0 - (levels - 1)
    shape = rng.choice(["rectangular", "gaussian" if levels == 2 else "root raised cosine"])
    if shape == "root raised cosine":
        wave = root_raised_cosine(symbols, baud, 0.2).real
    else:
        jitter = rng.normal(0, rng.choice([0, 0.03]), len(symbols) + 1)
        wave = hold(symbols, (1 + np.diff(jitter)) / baud)
    if shape == "gaussian":
        wave = blur(wave, 0.1325 / rng.choice([0.3, 0.5, 0.5, 1]) / baud)
    lead = np.full(round(rng.choice([0, 0, 12]) * RATE_HZ / baud), rng.choice([0, -1]))
    deviation_hz = index * baud / 2 * (levels - 1)
    truth = {"modulation": "fsk", "symbol_rate_hz": baud, "deviation_hz": deviation_hz,
             "levels": levels}
    return Transmission(frequency_modulate(np.r_[lead, wave] * index * baud / 2),
                        2 * deviation_hz + baud, truth,
                        {"shape": shape, "index": index, "symbols": len(symbols)},
                        "".join(map(str, data)))


def sensor_fsk(rng):
    """A short packet on two tones that are far apart."""
    baud, deviation_hz = log_uniform(rng, 4e3, 20e3), rng.uniform(20e3, 55e3)
    data = rng.integers(0, 2, rng.integers(48, 120))
    coding = rng.choice(["nrz", "manchester"])
    chips = data if coding == "nrz" else np.column_stack([data, 1 - data]).ravel()
    symbols = np.r_[[1, 0] * 12, chips, 1, 0] * 2.0 - 1
    wave = hold(symbols, np.full(len(symbols), 1 / baud))
    truth = {"modulation": "fsk", "coding": coding, "symbol_rate_hz": baud,
             "deviation_hz": deviation_hz, "levels": 2}
    return Transmission(frequency_modulate(deviation_hz * wave), 2 * deviation_hz + baud, truth,
                        bits="".join(map(str, data)))


def psk(rng, phases):
    baud = log_uniform(rng, 500, 50e3)
    symbols = np.exp(2j * np.pi / phases * rng.integers(0, phases, symbol_count(rng, baud, 100)))
    roll_off = rng.choice([0, 0, 0.25, 0.35, 0.5, 1])
    samples = (root_raised_cosine(symbols, baud, roll_off) if roll_off
               else hold(symbols, np.full(len(symbols), 1 / baud)))
    return Transmission(samples, baud * (1 + (roll_off or 1)),
                        {"modulation": "psk", "symbol_rate_hz": baud, "levels": phases},
                        {"roll_off": roll_off, "symbols": len(symbols)})


def chirp(rng):
    """A preamble, two sweeps downwards and shifted sweeps, as LoRa has, or else plain sweeps."""
    bandwidth_hz = rng.choice([15.6e3, 31.25e3, 62.5e3, 125e3])
    sweep_s = min(2 ** rng.integers(7, 12) / bandwidth_hz, 0.033)
    shifts = np.r_[np.zeros(12), rng.random(rng.integers(8, 30))]
    signs = np.where(np.isin(np.arange(len(shifts)), [10, 11]), -1, 1)
    if rng.random() < 0.25:
        shifts, signs = np.zeros(rng.integers(1, 6)), np.full(6, rng.choice([-1, 1]))
    sweeps = np.arange(int(len(shifts) * sweep_s * RATE_HZ)) / (sweep_s * RATE_HZ)
    which = sweeps.astype(int)
    place = ((sweeps + shifts[which]) % 1 - 0.5) * signs[which]
    return Transmission(frequency_modulate(bandwidth_hz * place), bandwidth_hz,
                        {"modulation": "chirp"}, {"sweep_s": sweep_s, "sweeps": len(shifts)})


def speech(rng, duration_s):
    """Syllables and pauses, within -1 and 1: voiced, or hiss, or a few tones."""
    time_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ

    def wander(steps_per_s):
        steps = int(duration_s * steps_per_s) + 2
        return np.interp(time_s * steps_per_s, range(steps), rng.uniform(-1, 1, steps))

    style = rng.choice(["voiced", "voiced", "hiss", "tones"])
    if style == "tones":
        sound = sum(np.sin(2 * np.pi * rng.uniform(300, 2500) * time_s + rng.uniform(0, 7))
                    for _ in range(rng.integers(1, 5)))
    else:
        cycles = np.cumsum(rng.uniform(90, 240) * (1 + 0.15 * wander(4))) / RATE_HZ
        source = (np.diff(cycles.astype(int), prepend=0) if style == "voiced"
                  else rng.standard_normal(len(time_s)))
        hz = np.fft.rfftfreq(1 << len(time_s).bit_length(), 1 / RATE_HZ)
        tract = sum(gain / (1 + 1j * (hz - rng.uniform(*formant_hz)) / 90) for gain, formant_hz
                    in ((1, (350, 800)), (0.6, (1000, 2000)), (0.3, (2200, 2800))))
        sound = np.fft.irfft(np.fft.rfft(source, 2 * len(hz) - 2) * tract * (hz > 250)
                             * (hz < 3000))[:len(time_s)]
    if rng.random() < 0.8:
        loudness = np.clip(0.6 + wander(7), 0, 1) * np.clip(2 + 4 * wander(1.5), 0, 1)
        sound = sound * np.maximum(loudness, abs(time_s / duration_s - 0.4) < 0.08)
    return np.tanh(rng.uniform(1, 2.5) * sound / abs(sound).max()), style


def am(rng):
    sound, style = speech(rng, log_uniform(rng, 0.3, 2))
    depth = rng.uniform(0.5, 0.95)
    return Transmission(1 + depth * sound + 0j, 6e3, {"modulation": "am"},
                        {"style": style, "depth": depth})


def fm(rng):
    sound, style = speech(rng, log_uniform(rng, 0.3, 2))
    deviation_hz = rng.choice([1.5e3, 2.5e3, 2.5e3, 5e3])
    ctcss = signals.tone(len(sound), rng.uniform(67, 250), RATE_HZ, rng.choice([0, 0.15])).real
    return Transmission(frequency_modulate(deviation_hz * (sound + ctcss)),
                        2 * deviation_hz + 6e3, {"modulation": "fm"},
                        {"style": style, "deviation_hz": deviation_hz})


def carrier(rng):
    return Transmission(np.ones(round(log_uniform(rng, 0.01, 1) * RATE_HZ), complex), 3e3,
                        {"modulation": "carrier"})


def noise(rng):
    bandwidth_hz = log_uniform(rng, 5e3, 120e3)
    count = round(log_uniform(rng, 0.02, 0.4) * RATE_HZ)
    return Transmission(band_limited(count, bandwidth_hz, RATE_HZ, rng), bandwidth_hz,
                        {"modulation": "noise"})


KINDS: dict[str, Callable[..., Transmission]] = {
    "ook": ook,
    "2-fsk": fsk,
    "msk": lambda rng: fsk(rng, index=0.5),
    "sensor fsk": sensor_fsk,
    "4-fsk": lambda rng: fsk(rng, levels=4),
    "bpsk": lambda rng: psk(rng, 2),
    "qpsk": lambda rng: psk(rng, 4),
    "chirp": chirp,
    "am": am,
    "fm": fm,
    "carrier": carrier,
    "noise": noise,
}


def plant(transmissions, rng, snrs_db=(15, 15, 15, 20, 30), overloaded_share=1 / 6):
    """One after another in noise, off centre and drifting, as cu8."""
    pause = np.zeros(round(0.15 * RATE_HZ))
    parts = [pause, pause]
    for sent in transmissions:
        room_hz = max(0.42 * RATE_HZ - sent.bandwidth_hz / 2, 0)
        offset_hz = rng.choice([-1, 1]) * rng.uniform(0.25, 1) * room_hz
        drift_hz = rng.uniform(-1, 1) * min(0.1 * sent.bandwidth_hz, 1e3)
        snr_db = rng.choice(snrs_db)
        amplitude = np.sqrt(10 ** ((NOISE_DBFS + snr_db) / 10) * sent.bandwidth_hz / RATE_HZ)
        is_clipped = rng.random() < overloaded_share
        if is_clipped:
            amplitude = rng.uniform(1.1, 1.5 if sent.truth["modulation"] in ("am", "noise") else 4)
        sent.start_s = sum(map(len, parts)) / RATE_HZ
        sent.details.update(offset_hz=offset_hz, drift_hz=drift_hz,
                            snr_db="clipped" if is_clipped else snr_db)
        path_hz = offset_hz + drift_hz * np.linspace(-0.5, 0.5, len(sent.samples))
        parts += [amplitude * sent.samples * frequency_modulate(path_hz), pause]
    samples = np.concatenate(parts)
    return signals.encode(samples + signals.noise(len(samples), NOISE_DBFS, rng.integers(1 << 30)),
                          "cu8")


def events_of(sent, events):
    """The events in a transmission's time and band, with the one that holds most of it first."""
    end_s = sent.start_s + len(sent.samples) / RATE_HZ
    own = [event for event in events
           if sent.start_s - 0.02 < event["time"] + event["duration_s"] / 2 < end_s + 0.02
           and abs(event["frequency_hz"] - sent.details["offset_hz"])
           < (sent.bandwidth_hz + event["bandwidth_hz"]) / 2]
    return sorted(own, key=lambda event: -event["duration_s"] * event["bandwidth_hz"]
                  * 10 ** (event["snr_db"] / 10))


def identify(transmissions, rng, **options):
    """The main event of each transmission, as `spectrumd detect` prints it, or {}."""
    events = detect("-", "--format", "cu8", "--rate", RATE_HZ, "--no-decoders",
                    input=plant(transmissions, rng, **options))
    return [next(iter(events_of(sent, events)), {}) for sent in transmissions]


def verdict(sent, event, key):
    """Whether a field is right, wrong or unknown."""
    found, truth = event.get(key), sent.truth[key]
    if found in (None, "unknown"):
        return "unknown"
    tolerance = {"symbol_rate_hz": 0.02, "deviation_hz": 0.1}.get(key)
    is_right = abs(found / truth - 1) <= tolerance if tolerance else found == truth
    return "right" if is_right else "wrong"


def flex_gives_bits(sent, event):
    """Whether rtl_433 prints the planted bits with the event's line. It finds its threshold on the
    first of them, and no gap follows the last."""
    flex = event.get("rtl_433_flex")
    return bool(flex) and any(sent.bits[4:-1] in row for row in bits_by_rtl_433(sent, flex))


def bits_by_rtl_433(sent, flex):
    """The rows of bits that rtl_433 prints for a transmission, centred and strong."""
    samples = np.pad(0.7 * sent.samples / abs(sent.samples).max(), RATE_HZ // 5)
    data = signals.encode(samples + signals.noise(len(samples), -35), "cu8")
    result = subprocess.run(["rtl_433", "-c", "0", "-R", "0", "-X", flex, "-s", str(RATE_HZ), "-r",
                             "cu8:-", "-F", "json", "-Y", "minmax"],
                            input=data, capture_output=True, check=True)
    # Long output is not always valid JSON.
    rows = re.findall(r'"len" : (\d+), "data" : "(\w*)', result.stdout.decode())
    return ["".join(f"{int(digit, 16):04b}" for digit in digits)[:int(count)]
            for count, digits in rows]
