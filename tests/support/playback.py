"""Daemons that read generated samples, from a file or from stdin."""

import subprocess
import threading

from support import signals

RATE_HZ = 2_400_000
CENTRE_HZ = 100_000_000
TONE_HZ = CENTRE_HZ + RATE_HZ // 4
# With the default settings, a frame is 47 FFTs that start 2048 samples apart.
FRAME_SAMPLES = 47 * 2048


def play(serve, tmp_path, samples, *flags, iq_format="cf32"):
    path = signals.write(tmp_path / f"signal.{iq_format}", samples)
    return serve("--source", path, "--rate", RATE_HZ, "--frequency", CENTRE_HZ, *flags)


def pipe(serve, *flags, iq_format="cf32", **options):
    return serve("--source", "-", "--format", iq_format, "--rate", RATE_HZ,
                 "--frequency", CENTRE_HZ, *flags, stdin=subprocess.PIPE, **options)


def feed(daemon, data):
    """Writes all of the input in the background, then ends it."""
    def write():
        with daemon.process.stdin as stdin:
            stdin.write(data)

    threading.Thread(target=write, daemon=True).start()


class SteppedPipe:
    """A daemon that makes a frame only when told to, so that no clock can lose or skip one.

    Each shows a carrier of -6.02 dBFS at TONE_HZ, in noise.
    """

    def __init__(self, serve, *flags, **options):
        self._frame = signals.encode(signals.tone(FRAME_SAMPLES, RATE_HZ / 4, RATE_HZ)
                                     + signals.noise(FRAME_SAMPLES), "cf32")
        self.daemon = pipe(serve, *flags, **options)
        # A frame's last FFT reaches into the next frame.
        self.daemon.send(self._frame[len(self._frame) // 2:])

    def step(self, frames=1):
        self.daemon.send(self._frame * frames)

    def next_frame(self, stream):
        self.step()
        return stream.frame()

    def finish(self, stream, frames):
        """Sends that many more and ends the input. Returns what the stream still brings."""
        self.step(frames)
        self.daemon.process.stdin.close()
        return stream.frames_until_ended()
