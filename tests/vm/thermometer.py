"""Writes to stdout a recording in which one thermometer sends, as cu8 at 250 kS/s."""

import sys

from support import devices, signals

RATE_HZ = 250_000

sent = devices.thermometer(7, RATE_HZ)
samples = signals.noise(4 * RATE_HZ, -35)
samples[RATE_HZ:RATE_HZ + len(sent)] += sent * signals.tone(len(sent), 40e3, RATE_HZ, 0.3)
sys.stdout.buffer.write(signals.encode(samples, "cu8"))
