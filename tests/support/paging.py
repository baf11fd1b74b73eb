"""Baseband of pagers, DTMF, emergency alerts and packet radio. Each gives values from -1 to 1."""

import subprocess

import numpy as np
from scipy import signal
from scipy.io import wavfile

POCSAG_SYNC, POCSAG_IDLE = 0x7CD215D8, 0x7A89C197


def pocsag_codeword(data):
    """21 bits, their BCH(31, 21) check and even parity."""
    remainder = data << 10
    for bit in range(30, 9, -1):
        if remainder >> bit & 1:
            remainder ^= 0x769 << (bit - 10)
    word = (data << 10 | remainder) << 1
    return word | bin(word).count("1") & 1


def pocsag(address, text, baud, rate):
    bits = "".join(f"{ord(letter):07b}"[::-1] for letter in text)
    words = [POCSAG_IDLE] * (2 * (address & 7)) + [pocsag_codeword(address >> 3 << 2 | 3)]
    words += [pocsag_codeword(1 << 20 | int(bits[i:i + 20].ljust(20, "0"), 2))
              for i in range(0, len(bits), 20)]
    words += [POCSAG_IDLE] * (16 - len(words) % 16)
    stream = "10" * 288 + "".join(
        f"{word:032b}" for i in range(0, len(words), 16)
        for word in [POCSAG_SYNC, *words[i:i + 16]])
    levels = 1 - 2 * np.array([int(bit) for bit in stream])
    return levels[(np.arange(int(len(levels) * rate / baud)) * baud / rate).astype(int)]


def dtmf(digits, rate):
    t = np.arange(int(0.16 * rate)) / rate
    keys = [divmod("123A456B789C*0#D".index(digit), 4) for digit in digits]
    return np.concatenate([
        (t < 0.09) * (np.sin(2 * np.pi * (697, 770, 852, 941)[row] * t)
                      + np.sin(2 * np.pi * (1209, 1336, 1477, 1633)[column] * t)) / 2
        for row, column in keys])


def emergency_alert(header, rate):
    """A SAME header, three times."""
    bits = np.unpackbits(np.frombuffer(b"\xab" * 16 + header.encode(), np.uint8), bitorder="little")
    index = (np.arange(int(len(bits) * 1.92e-3 * rate)) / rate / 1.92e-3).astype(int)
    burst = np.sin(2 * np.pi * np.cumsum((3 + bits[index]) / 1.92e-3) / rate)
    return np.tile(np.concatenate([burst, np.zeros(int(0.3 * rate))]), 3)


def packet(line, rate, folder):
    """AX.25 at 1200 baud, from direwolf's own generator."""
    subprocess.run(["gen_packets", "-r", "48000", "-o", folder / "packet.wav", "-"], input=line,
                   check=True, capture_output=True)
    audio = wavfile.read(folder / "packet.wav")[1].astype(float)
    return signal.resample_poly(audio / abs(audio).max(), int(rate), 48000)


def frequency_modulate(baseband, deviation_hz, rate):
    return np.exp(2j * np.pi * deviation_hz / rate * np.cumsum(baseband))
