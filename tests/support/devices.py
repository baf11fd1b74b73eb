"""Synthetic devices that rtl_433 knows, as complex samples of amplitude 1 at any rate."""

import numpy as np


def _hold(values, widths_s, rate_hz):
    ends = np.rint(np.cumsum(widths_s) * rate_hz).astype(int)
    return np.repeat(values, np.diff(ends, prepend=0))


def _keyed(pulses_and_gaps_us, rate_hz):
    widths_s = np.ravel(pulses_and_gaps_us) * 1e-6
    return _hold(np.resize([1 + 0j, 0], len(widths_s)), widths_s, rate_hz)


def thermometer(identity, rate_hz, repeats=6):
    """Nexus-TH: pulse positions, in one burst."""
    bits = f"{identity:08b}1000{215:012b}1111{40:08b}"
    row = [(500, 2000 if bit == "1" else 1000) for bit in bits] + [(500, 4000)]
    return _keyed(row * repeats, rate_hz)


def remote(identity, rate_hz, repeats=4, pause_s=0.03):
    """Generic-Remote: pulse widths, with a pause after each repeat."""
    row = [(1404, 464) if bit == "1" else (464, 1404) for bit in f"{identity:016b}{0x35:08b}"]
    return _keyed((row + [(464, pause_s * 1e6)]) * repeats, rate_hz)


def weather_sensor(identity, rate_hz, baud=17241, deviation_hz=45e3):
    """LaCrosse-TX29IT, or at 9579 baud TX35DTHIT: one short packet of FSK. Identity is 6 bits."""
    data = bytes([0x90 | identity >> 2, (identity & 3) << 6 | 0x06, 0x15,
                  0x6a if baud > 10000 else 0x28])
    check = 0
    for byte in data:
        check ^= byte
        for _ in range(8):
            check = (check << 1 ^ (0x31 if check & 0x80 else 0)) & 0xff
    packet = b"\xaa\xaa\xaa\x2d\xd4" + data + bytes([check, 0])
    bits = np.unpackbits(np.frombuffer(packet, "u1"))
    tones_hz = _hold(deviation_hz * (2.0 * bits - 1), [1 / baud] * len(bits), rate_hz)
    return np.exp(2j * np.pi * np.cumsum(tones_hz) / rate_hz)
