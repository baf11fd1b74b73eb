"""The stream: its frames, views, zoom and persistence."""

import contextlib

import numpy as np
import pytest

from support import signals
from support.daemon import wait_for
from support.playback import (CENTRE_HZ, FRAME_SAMPLES, RATE_HZ, TONE_HZ, SteppedPipe, feed, pipe,
                              play)
from support.stream import CLIPPING, PACKED, SAMPLES_LOST, SETTINGS_CHANGED


def strongest_hz(frame):
    return frame.frequencies_hz[np.argmax(frame.mean)]


@pytest.fixture
def carrier(serve, tmp_path):
    """A carrier of -6.02 dBFS at a quarter of the rate, in noise."""
    count = 1 << 20
    return play(serve, tmp_path, signals.tone(count, RATE_HZ / 4, RATE_HZ) + signals.noise(count))


def test_default_frames_tile_time_and_show_the_carrier(serve):
    source = SteppedPipe(serve)
    with source.daemon.stream() as stream:
        frames = [source.next_frame(stream) for _ in range(10)]
    first = frames[0]
    assert (first.version, first.encoding, first.traces, first.bins) == (1, 0, 3, 2048)
    assert first.bin_hz == RATE_HZ / 2048
    assert first.start_hz == CENTRE_HZ - RATE_HZ / 2 + RATE_HZ / 4096 / 2
    assert first.sample_rate_hz == RATE_HZ
    assert first.noise_bandwidth_hz == pytest.approx(1.5 * RATE_HZ / 4096)
    assert first.ffts == 47 and first.duration_s == pytest.approx(47 * 2048 / RATE_HZ)
    assert abs(strongest_hz(first) - TONE_HZ) < first.bin_hz / 2
    assert first.mean.max() == pytest.approx(-6.02, abs=0.05)
    assert np.all(first.peak >= first.mean)
    for before, after in zip(frames, frames[1:]):
        assert after.sequence == before.sequence + 1
        assert after.first_sample == before.first_sample + before.ffts * 2048
        assert after.flags == 0
    # The time steps forward if the writer has been held up for a second.
    periods = np.diff([frame.time for frame in frames]) / first.duration_s
    assert (periods.min(), np.median(periods)) == pytest.approx((1, 1), rel=0.02)


def test_a_carrier_reads_the_same_at_every_zoom(carrier):
    with carrier.stream() as stream:
        for span_hz, bins in [(2e6, 100), (1e6, 1000), (100e3, 1024), (3e3, 1024)]:
            view = stream.view(start_hz=TONE_HZ - span_hz / 4, stop_hz=TONE_HZ + span_hz / 4,
                               bins=bins // 2)
            frame = stream.frame()
            assert bins / 4 <= frame.bins <= bins / 2
            assert (view["start_hz"], view["bin_hz"], view["bins"]) == (
                frame.start_hz, frame.bin_hz, frame.bins)
            assert abs(strongest_hz(frame) - TONE_HZ) <= frame.bin_hz / 2
            assert frame.mean.max() == pytest.approx(-6.02, abs=0.05)


@pytest.mark.asan
@pytest.mark.tsan
def test_zoom_resolves_close_carriers_for_one_viewer_and_only_while_watched(serve, tmp_path):
    count = 1 << 20
    apart_hz = 8 * RATE_HZ / count
    daemon = play(serve, tmp_path, signals.tone(count, 0, RATE_HZ, 0.2) + signals.noise(count)
                  + signals.tone(count, apart_hz, RATE_HZ, 0.2))
    with daemon.stream() as wide:
        with daemon.stream() as close:
            view = close.view(start_hz=CENTRE_HZ - 1000, stop_hz=CENTRE_HZ + 1000, bins=1024)
            frame = close.frame()
            assert daemon.status()["fft_sizes"] == [4096, 1 << 20]
        assert view["fft_size"] == 1 << 20 and frame.bin_hz < 3
        found_hz = frame.frequencies_hz[frame.mean > -15] - CENTRE_HZ
        assert found_hz == pytest.approx([0, apart_hz], abs=0.01)
        assert {frame.bin_hz for frame in wide.frames(5)} == {RATE_HZ / 2048}
        wait_for(lambda: daemon.status()["fft_sizes"] == [4096], "the fine FFT to stop")
        assert wide.view(start_hz="99.999M", stop_hz="100.001M", refine=False)["fft_size"] == 4096


@pytest.mark.tsan
def test_a_slower_view_merges_every_frame(serve):
    daemon = pipe(serve)
    with daemon.stream() as fast, daemon.stream() as slow:
        fast.view(bins=64)
        slow.view(bins=64, fps=10)
        feed(daemon, signals.encode(signals.noise(RATE_HZ), "cf32"))
        fast_frames, slow_frames = fast.frames_until_ended(), slow.frames_until_ended()

    assert len(slow_frames) in (10, 11)
    windows = (RATE_HZ - 4096) // 2048 + 1
    assert sum(frame.ffts for frame in slow_frames) == windows
    for merged in slow_frames:
        end = merged.first_sample + merged.ffts * 2048
        parts = [frame for frame in fast_frames if merged.first_sample <= frame.first_sample < end]
        power = np.average([10 ** (part.mean / 10) for part in parts], axis=0,
                           weights=[part.ffts for part in parts])
        assert merged.mean == pytest.approx(10 * np.log10(power), abs=0.001)
        assert np.array_equal(merged.peak, np.max([part.peak for part in parts], axis=0))
    status = daemon.status()
    assert (status["samples_in"], status["samples_processed"]) == (RATE_HZ, RATE_HZ)
    assert (status["frames"], status["samples_dropped"]) == (len(fast_frames), 0)


def test_every_short_burst_shows_in_the_peak_trace(serve):
    """100 bursts of 50 microseconds, 20 dB over the noise, at any place in a window."""
    random = np.random.default_rng(7)
    spacing, length = 150_000, 120
    samples = signals.noise(101 * spacing, -35)
    starts = spacing * np.arange(1, 101) + random.integers(0, 8192, 100)
    offsets_hz = random.uniform(-1e6, 1e6, 100)
    for start, offset_hz in zip(starts, offsets_hz):
        samples[start:start + length] += signals.tone(length, offset_hz, RATE_HZ, 10 ** (-15 / 20))

    daemon = pipe(serve, iq_format="cu8")
    with daemon.stream() as stream:
        stream.view(bins=512, traces=["peak"])
        frames = []
        # A frame's worth at a time, since a viewer that falls behind misses frames.
        for first in range(0, len(samples), FRAME_SAMPLES):
            daemon.send(signals.encode(samples[first:first + FRAME_SAMPLES], "cu8"))
            if 0 < first < len(samples) - FRAME_SAMPLES:
                frames.append(stream.frame())

    floor = np.median([frame.peak for frame in frames])
    for start, offset_hz in zip(starts, offsets_hz):
        column = np.argmin(np.abs(frames[0].frequencies_hz - CENTRE_HZ - offset_hz))
        level = max(frame.peak[column] for frame in frames
                    if -4096 < start - frame.first_sample < frame.ffts * 2048 + 2048)
        assert level - floor > 10


@pytest.mark.parametrize("amplitude", [0, 1, 1000])
@pytest.mark.asan
def test_packed_matches_f32_from_the_floor_to_far_over_full_scale(serve, amplitude):
    daemon = pipe(serve)
    with daemon.stream() as plain, daemon.stream() as packed:
        plain.view()
        packed.view(encoding="packed")
        samples = signals.tone(200_000, RATE_HZ / 4, RATE_HZ, 1) + signals.noise(200_000, -70)
        feed(daemon, signals.encode(amplitude * samples, "cf32"))
        pairs = list(zip(plain.frames_until_ended(), packed.frames_until_ended()))
    assert len(pairs) == 3
    for exact, small in pairs:
        assert small.encoding == PACKED and small.size < exact.size / 5
        assert small.mean == pytest.approx(exact.mean, abs=0.255)
        assert small.peak == pytest.approx(exact.peak, abs=0.255)
        assert small.mean.max() == pytest.approx(
            20 * np.log10(amplitude) if amplitude else -200, abs=0.255)


def test_non_finite_samples_do_not_stick(serve):
    samples = signals.tone(400_000, RATE_HZ / 4, RATE_HZ) + signals.noise(400_000)
    samples[[5, 1000, 2000]] = [np.nan, np.inf, complex(0, -np.inf)]
    daemon = pipe(serve, "--remove-dc")
    with daemon.stream() as stream:
        stream.view()
        feed(daemon, signals.encode(samples, "cf32"))
        frames = stream.frames_until_ended()
    assert all(np.isfinite([frame.mean, frame.peak]).all() for frame in frames)
    assert frames[2].mean.max() == pytest.approx(-6.02, abs=0.05)
    assert np.sort(frames[2].mean)[-4] < -65


def test_clipping_is_flagged_in_its_own_frame(serve):
    samples = signals.noise(5 * FRAME_SAMPLES + 2048, -30)
    samples[int(2.5 * FRAME_SAMPLES)] = 1
    daemon = pipe(serve, iq_format="cu8")
    with daemon.stream() as stream:
        stream.view()
        feed(daemon, signals.encode(samples, "cu8"))
        assert [frame.flags for frame in stream.frames_until_ended()] == [0, 0, CLIPPING, 0, 0]


def test_a_retune_is_flagged_once_and_brings_a_lost_view_back(serve):
    source = SteppedPipe(serve)
    with source.daemon.stream() as stream:
        stream.view(start_hz="99M", stop_hz="101M")
        source.next_frame(stream)
        assert source.daemon.patch(frequency_hz=10_489_550_001, fft_size=2400).status == 200
        assert stream.message("view")["bins"] == 1200
        frames = source.finish(stream, 3)
    first, *later = [frame for frame in frames if frame.start_hz > 1e9]
    assert [frame for frame in frames if frame.flags & SETTINGS_CHANGED] == [first]
    assert (first.start_hz, first.bin_hz) == (10_489_550_001 - RATE_HZ / 2 + 500, 2000)
    assert later and not any(frame.flags & SAMPLES_LOST for frame in frames)
    assert source.daemon.status()["samples_dropped"] == 0


@pytest.mark.asan
def test_a_bad_message_names_its_fault_and_keeps_the_view(carrier):
    cases = [("{", "line 1"), ("[]", "type"), ({"type": "nope"}, "type"),
             ({"type": "view", "bins": 0}, "bins"), ({"type": "view", "bins": "9"}, "bins"),
             ({"type": "view", "fps": -1}, "fps"), ({"type": "view", "traces": []}, "traces"),
             ({"type": "view", "traces": ["mean", "x"]}, "traces"),
             ({"type": "view", "merge": "sum"}, "merge"), ({"type": "view", "bin": 9}, "bin"),
             ({"type": "view", "encoding": "png"}, "encoding"),
             ({"type": "view", "start_hz": "abc"}, "start_hz"),
             ({"type": "view", "start_hz": 101e6, "stop_hz": 99e6}, "below"),
             ({"type": "view", "bins": 7, "start_hz": 5e6, "stop_hz": 6e6}, "98.8 MHz")]
    with carrier.stream() as stream:
        before = stream.view(bins=64, traces=["peak"])
        for message, cause in cases:
            stream.send(message)
            answer = stream.message("view", "error")
            assert answer["type"] == "error" and cause in answer["message"], message
        assert stream.view(id=5) == {**before, "id": 5}
        stream.send(before)
        assert stream.message("view", "error") == before


@pytest.mark.asan
@pytest.mark.tsan
def test_persistence_shows_a_rare_signal_under_a_steady_one(serve, tmp_path):
    """A carrier that dips for 3 ms in each 100 leaves no mark in a mean or a peak trace."""
    count = 245_760
    samples = signals.tone(count, RATE_HZ / 4, RATE_HZ, 10 ** (-10.5 / 20))
    samples[102_400:102_400 + 8192] *= 0.1
    daemon = play(serve, tmp_path, samples + signals.noise(count, -60))
    assert not daemon.status()["persistence"]
    with daemon.stream() as stream:
        stream.view(persistence=True, start_hz=TONE_HZ - 100e3, stop_hz=TONE_HZ + 100e3)
        density = [stream.frame(density=True) for _ in range(10)][-1]
        assert daemon.status()["persistence"]
        column = density.shares[np.argmin(np.abs(density.frequencies_hz - TONE_HZ))]
        share_at = dict(zip(density.levels_dbfs, column))
        assert share_at[-11] > 0.85
        assert 1.5 / 120 < share_at[-31] < 3.5 / 120  # two or three windows fit in the dip
        assert share_at[-40] == 0
        assert density.shares.sum(axis=1) == pytest.approx(1, abs=0.06)
        stream.view(persistence=False)
        wait_for(lambda: not daemon.status()["persistence"], "the histogram to stop")


@pytest.mark.asan
def test_a_crowd_gets_persistence_in_turns_while_some_leave(carrier):
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(carrier.stream()) for _ in range(24)]
        for stream in streams:
            stream.view(persistence=True, bins=16, start_hz=TONE_HZ - 5e3, stop_hz=TONE_HZ + 5e3)
        for stream in streams:
            assert stream.frame(density=True).shares.sum(axis=1) == pytest.approx(1, abs=0.06)
            assert not stream.view(persistence=False)["persistence"]


def test_long_lists_are_sent_at_first_and_when_they_change(carrier):
    with carrier.stream() as stream:
        assert stream.message("config")["config"]["bookmarks"] == []
        marks = [{"name": "a", "frequency_hz": 1}]
        assert carrier.request("PATCH", "config", {"bookmarks": marks}, owner=True).status == 200
        assert stream.message("config")["config"]["bookmarks"] == marks
        assert carrier.patch(frequency_hz="1G").json["bookmarks"] == marks
        assert "bookmarks" not in stream.message("config")["config"]
