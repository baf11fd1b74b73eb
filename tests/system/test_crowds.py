"""Many guests: each gets every sample's worth, in fewer frames if need be."""

import contextlib

import numpy as np
import pytest

from support import signals
from support.playback import CENTRE_HZ, RATE_HZ, feed, pipe

GUESTS = 40  # more than are served one frame at a time


@pytest.fixture
def crowd(serve):
    daemon = pipe(serve, "--max-viewers", GUESTS)
    with contextlib.ExitStack() as stack:
        yield daemon, [stack.enter_context(daemon.stream()) for _ in range(GUESTS)]


@pytest.mark.asan
def test_every_guest_gets_all_the_time_and_the_burst_and_the_owner_every_frame(crowd):
    daemon, guests = crowd
    for index, guest in enumerate(guests):
        guest.view(bins=64 + index // 2)
    samples = signals.noise(RATE_HZ, power_dbfs=-60)
    samples[1_000_000:1_012_000] += signals.tone(12_000, RATE_HZ / 4, RATE_HZ, 0.1)
    windows = (RATE_HZ - 4096) // 2048 + 1

    with daemon.stream(header=[f"Authorization: Bearer {daemon.token}"]) as owner:
        owner.view(bins=64)
        feed(daemon, signals.encode(samples, "cf32"))
        exact = owner.frames_until_ended()
    assert len(exact) == daemon.status()["frames"]
    power = np.average([10 ** (frame.mean / 10) for frame in exact], axis=0,
                       weights=[frame.ffts for frame in exact])

    for guest in guests:
        frames = []
        while sum(frame.ffts for frame in frames) < windows:
            frames.append(guest.frame())
        assert [frame.first_sample for frame in frames] == \
            [2048 * sum(frame.ffts for frame in frames[:index]) for index in range(len(frames))]
        assert max(frame.peak.max() for frame in frames) == pytest.approx(-20, abs=0.05)
        merged = np.average([10 ** (frame.mean.max() / 10) for frame in frames],
                            weights=[frame.ffts for frame in frames])
        assert 10 * np.log10(merged) == pytest.approx(10 * np.log10(power.max()), abs=0.05)


@pytest.mark.asan
def test_view_messages_in_a_rush_all_take_effect(crowd):
    _, guests = crowd
    for guest in guests:
        guest.send({"type": "view", "id": 1, "bins": 100, "merge": "mean"})
        guest.send({"type": "view", "id": 2, "bins": 200, "encoding": "packed"})
        guest.send({"type": "view", "id": 3, "start_hz": CENTRE_HZ})
    for guest in guests[::2]:
        guest.socket.shutdown()
    for guest in guests[1::2]:
        while (view := guest.message("view", "error"))["id"] != 3:
            assert view["type"] == "view"
        assert (view["merge"], view["encoding"], view["start_hz"] >= CENTRE_HZ) == \
            ("mean", "packed", True)
        assert 100 < view["bins"] <= 200
