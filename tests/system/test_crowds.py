"""Many guests: each gets every sample's worth, in fewer frames if need be."""

import contextlib
import json

import numpy as np
import pytest
from websocket import ABNF

from support import signals
from support.daemon import wait_for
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
        frames = guest.frames_until_ended()
        assert sum(frame.ffts for frame in frames) == windows
        assert [frame.first_sample for frame in frames] == \
            [2048 * sum(frame.ffts for frame in frames[:index]) for index in range(len(frames))]
        assert max(frame.peak.max() for frame in frames) == pytest.approx(-20, abs=0.05)
        merged = np.average([10 ** (frame.mean.max() / 10) for frame in frames],
                            weights=[frame.ffts for frame in frames])
        assert 10 * np.log10(merged) == pytest.approx(10 * np.log10(power.max()), abs=0.05)


def send_together(guest, *messages):
    guest.socket.sock.sendall(b"".join(
        ABNF.create_frame(json.dumps({"type": "view", **message}), ABNF.OPCODE_TEXT).format()
        for message in messages))


@pytest.mark.asan
def test_view_messages_in_a_rush_take_effect_and_fail_one_by_one(crowd):
    _, guests = crowd
    whole = guests[0].view(bins=64)
    for guest in guests:
        # An answer that is sent back has its start_hz moved, but the next message has not.
        send_together(guest, {**whole, "id": 1, "merge": "mean"}, {"id": 2, "fps": "fast"},
                      {"bins": 4096}, {"id": 3, "start_hz": CENTRE_HZ, "encoding": "packed"},
                      {"id": 4, "start_hz": 1, "stop_hz": 2})
    for guest in guests[::2]:
        guest.socket.shutdown()
    for guest in guests[1::2]:
        answers = {}
        while 4 not in answers:
            answer = guest.message("view", "error")
            answers[answer.get("id")] = answer
        answers.pop(None, None)
        assert [(key, answer["type"]) for key, answer in answers.items()] == \
            [(1, "view"), (2, "error"), (3, "view"), (4, "error")]
        view = answers[3]
        assert (view["merge"], view["encoding"], view["start_hz"], view["bins"]) == \
            ("mean", "packed", CENTRE_HZ, 2048)


@pytest.mark.asan
def test_guests_who_leave_large_frames_unread_make_way_for_one_who_reads(serve):
    daemon = serve("--source", "demo", "--fft-size", 65536, "--no-events", "--no-history")
    stalled = 100  # each holds at least one frame of 512 KiB
    with contextlib.ExitStack() as stack:
        for _ in range(stalled):
            stack.enter_context(daemon.stream()).send({"type": "view", "bins": 65536})
        wait_for(lambda: daemon.get("status")["viewers"] <= 64, "the stalled guests to go")
        with daemon.stream() as reader:
            reader.view(bins=65536)
            assert [frame.bins for frame in reader.frames(3)] == [65536] * 3
