"""Daemons that read generated samples, from a file or from stdin."""

import subprocess
import threading

from support import signals

RATE_HZ = 2_400_000
CENTRE_HZ = 100_000_000
TONE_HZ = CENTRE_HZ + RATE_HZ // 4


def play(serve, tmp_path, samples, *flags, iq_format="cf32"):
    path = signals.write(tmp_path / f"signal.{iq_format}", samples)
    return serve("--source", path, "--rate", RATE_HZ, "--frequency", CENTRE_HZ, *flags)


def pipe(serve, *flags, iq_format="cf32"):
    return serve("--source", "-", "--format", iq_format, "--rate", RATE_HZ,
                 "--frequency", CENTRE_HZ, *flags, stdin=subprocess.PIPE)


def feed(daemon, data):
    """Writes all of the input in the background, then ends it."""
    def write():
        with daemon.process.stdin as stdin:
            stdin.write(data)

    threading.Thread(target=write, daemon=True).start()
