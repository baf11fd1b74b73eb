"""A daemon that is fed bursts through stdin, as fast as it takes them."""

import subprocess

from support import signals
from support.daemon import wait_for

RATE_HZ = 250_000
CENTRE_HZ = 433_920_000


def with_bursts(duration_s, bursts, iq_format="cu8"):
    """Noise, and a tone for each (start_s, length_s, offset_hz)."""
    samples = signals.noise(round(duration_s * RATE_HZ), -30)
    for start_s, length_s, offset_hz in bursts:
        start, count = round(start_s * RATE_HZ), round(length_s * RATE_HZ)
        samples[start:start + count] += signals.tone(count, offset_hz, RATE_HZ, 0.1)
    return signals.encode(samples, iq_format)


def start_pipe(serve, *flags, iq_format="cu8", frequency_hz=CENTRE_HZ, **options):
    return serve("--source", "-", "--format", iq_format, "--rate", RATE_HZ, "--no-history",
                 "--frequency", frequency_hz, *flags, stdin=subprocess.PIPE, **options)


def set_rules(daemon, *rules):
    reply = daemon.request("PATCH", "config", {"rules": rules}, owner=True)
    assert reply.status == 200, reply.body


def finish(daemon, data):
    """Sends the last of the input, and waits until all its events are known."""
    daemon.send(data)
    daemon.process.stdin.close()
    wait_for(lambda: daemon.status()["events"]["state"] == "ended", "the detector to finish")


def events(daemon, query=""):
    return daemon.get(f"receivers/main/events?{query}")["events"]


def wait_for_captures(daemon, count):
    def probe():
        captures = daemon.status()["captures"]
        return captures["saved"] + captures["missed"] >= count and captures

    return wait_for(probe, "the captures")
