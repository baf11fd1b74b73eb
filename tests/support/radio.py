"""Steps and checks that the tests of every kind of radio share."""

import time

import numpy as np
import pytest

from support.daemon import wait_for

# The tuner's synthesiser has steps of up to 440 Hz, and librtlsdr rounds to 1 kHz before that.
TUNING_HZ = 1000

# By tuning, a tone of -10 dBFS at an offset that no other tuning has.
RETUNE_TONES = {100e6: 100.2e6, 200e6: 200.4e6, 300e6: 300.6e6, 400e6: 399.2e6}
RETUNE_SCENE = [(hz, -10) for hz in RETUNE_TONES.values()]
RETUNE_FLAGS = ["--window", "flattop", "--fps", "100", "--fft-size", "512", "--overlap", "0"]


def change(daemon, **settings):
    reply = daemon.patch(**settings)
    assert reply.status == 200, reply.body
    return reply.json["receivers"]["main"]


def centre_hz(frame):
    return frame.start_hz + frame.sample_rate_hz / 2


def frame_at(daemon, frequency_hz):
    with daemon.stream() as stream:
        stream.view(bins=4096)
        while abs(centre_hz(frame := stream.frame()) - frequency_hz) > 1:
            pass
        return frame


def assert_tone(frame, frequency_hz, level_dbfs):
    strongest = frame.mean.argmax()
    assert frame.frequencies_hz[strongest] == pytest.approx(frequency_hz,
                                                            abs=frame.bin_hz + TUNING_HZ)
    assert frame.mean[strongest] == pytest.approx(level_dbfs, abs=0.3)


def wait_for_error(daemon, part, receiver="main"):
    """Returns the error as the owner sees it."""
    def probe():
        error = daemon.get("status", owner=True)["receivers"][receiver]["error"] or ""
        return part in error and error

    return wait_for(probe, f'an error with "{part}"')


def receive_for(daemon, seconds, rate_hz=2.4e6):
    goal = daemon.status()["samples_in"] + seconds * rate_hz
    wait_for(lambda: daemon.status()["samples_in"] >= goal, "samples")
    return daemon.status()


def spike_db(daemon):
    """How far the centre bin stands over the floor."""
    levels = np.array(daemon.spectrum("seconds=0.3")["mean_dbfs"])
    return levels[len(levels) // 2] - np.median(levels)


def check_sweeps(daemon, count):
    """Sweeps across one tone. Samples from before a retune would show it at another hop too."""
    change(daemon, sweep="97M:104M:10k", window="flattop")
    with daemon.stream() as stream:
        while stream.frame().start_hz != 97e6:
            pass
        for frame in stream.frames(count):
            assert_tone(frame, RETUNE_TONES[100e6], -10)
            assert frame.peak[abs(frame.frequencies_hz - RETUNE_TONES[100e6]) > 50e3].max() < -35


def check_retunes(daemon, rounds, pause_s):
    """Retunes at random among RETUNE_TONES, and checks each frame against its own label."""
    def read_until(frequency_hz):
        while True:
            frame = stream.frame()
            tone_hz = RETUNE_TONES[centre_hz(frame)]
            assert frame.peak[abs(frame.frequencies_hz - tone_hz) > 50e3].max() < -35
            # One FFT from halfway through a retune would lower the mean.
            assert frame.mean.max() == pytest.approx(-10, abs=0.15)
            if centre_hz(frame) == frequency_hz:
                return

    *usual, last_hz = RETUNE_TONES
    random = np.random.default_rng(1)
    with daemon.stream() as stream:
        for _ in range(rounds):
            for frequency_hz in random.permutation(usual):
                time.sleep(random.uniform(0, pause_s))
                change(daemon, frequency_hz=frequency_hz)
            read_until(frequency_hz)
        change(daemon, frequency_hz=last_hz)
        read_until(last_hz)
