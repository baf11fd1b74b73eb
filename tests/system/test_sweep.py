"""Sweeps, on the emulated dongle and on the demo."""

import itertools
import re
import time

import numpy as np
import pytest

from support.daemon import run, wait_for
from support.openapi import RECEIVER, Checker
from support.radio import TUNING_HZ, change, frame_at
from support.stream import DENSITY, SAMPLES_LOST, SETTINGS_CHANGED, Frame

# At 2.88 MS/s, 1920 bins of 5625 Hz, in five hops of 384.
START_HZ, HOP_HZ, BIN_HZ = 100e6, 2.16e6, 5625
SPAN = "100M:110.8M:10k"
QUIET = ["--no-history", "--no-events"]


def levels(spectrum):
    values = np.array(spectrum["mean_dbfs"])
    return spectrum["start_hz"] + spectrum["bin_hz"] * np.arange(len(values)), values


def peaks_hz(frequencies_hz, values, above_dbfs):
    inner = values[1:-1]
    is_peak = (inner > above_dbfs) & (inner > values[:-2]) & (inner >= values[2:])
    return list(frequencies_hz[1:-1][is_peak])


def wait_for_sweeps(daemon, count):
    goal = daemon.status()["sweep"]["sweeps"] + count
    wait_for(lambda: daemon.status()["sweep"]["sweeps"] >= goal, "sweeps")


@pytest.fixture
def sweep(serve, dongles):
    def start(*flags, span=SPAN, **scene):
        dongles.plug(**scene)
        daemon = serve("--sweep", span, "--rate", "2.88M", *QUIET, *flags, env=dongles.env)
        daemon.wait_for_state("running")
        return daemon

    return start


def test_noise_is_flat_across_hop_edges_and_centres(sweep, dongles):
    daemon = sweep("--sweep-dwell", "0.2", roll_off=1, mean_byte=131, noise_dbfs=-25)
    assert daemon.status()["sweep"]["hops"] == 5
    _, values = levels(daemon.spectrum())
    assert len(values) == 1920 and np.ptp(values) < 1

    # The roll-off and the offset are there to be seen.
    change(daemon, sweep_crop=0, sweep_dwell_s=0.03, remove_dc=False)
    _, raw = levels(daemon.spectrum())
    assert raw.min() < np.median(raw) - 6 and raw.max() > np.median(raw) + 10

    dongles.plug(wandering_dc=3)
    change(daemon, sweep_crop=0.25, remove_dc=True)
    wait_for_sweeps(daemon, 2)
    _, values = levels(daemon.spectrum())
    assert values.max() < np.median(values) + 1.5


def test_fine_bins_have_no_hole_at_the_centres(sweep):
    daemon = sweep(span="100M:110.8M:400", mean_byte=131)
    wait_for_sweeps(daemon, 3)
    with daemon.stream() as stream:
        stream.view(bins=65536, traces=["mean"])
        power = 10 ** (np.array([frame.mean for frame in stream.frames(12)]).reshape(60, -1) / 10)
    centres = power[:, power.shape[1] // 2]
    assert abs(10 * np.log10(centres.mean() / power.mean())) < 4


@pytest.mark.parametrize(("control_delay_ms", "settle_ms"), [(0, 4), (1, 7)])
@pytest.mark.realtime
def test_each_tone_appears_once_and_nothing_from_before_a_retune(sweep, control_delay_ms,
                                                                 settle_ms):
    """On the edge between two hops, between the bins of one, at a hop's centre, and anywhere."""
    tones_hz = [START_HZ + HOP_HZ, START_HZ + 2 * HOP_HZ - BIN_HZ / 2, START_HZ + 3.5 * HOP_HZ,
                109.3e6]
    daemon = sweep("--window", "blackman-harris", tones=[(hz, -18) for hz in tones_hz],
                   roll_off=1, settle_ms=settle_ms, control_delay_ms=control_delay_ms)
    wait_for_sweeps(daemon, 1)
    with daemon.stream() as stream:
        stream.view(bins=4096)
        frames = stream.frames(6)
    for frame in frames:
        assert (frame.start_hz, frame.bin_hz, frame.bins) == (START_HZ, BIN_HZ, 1920)
        assert peaks_hz(frame.frequencies_hz, frame.peak, -42) == pytest.approx(
            tones_hz, abs=BIN_HZ / 2 + TUNING_HZ)
        for hz in tones_hz:
            # One FFT from before the tuner had settled would lower the mean.
            at = abs(frame.frequencies_hz - hz).argmin()
            assert -19.1 < frame.mean[at] < -17.8 and frame.peak[at] - frame.mean[at] < 0.3

    periods_s = np.diff([frame.time for frame in frames])
    assert np.median(periods_s / [frame.duration_s for frame in frames[:-1]]) == pytest.approx(
        1, abs=0.3)
    reply = daemon.get("receivers/main/measure?start_hz=102.1M&stop_hz=102.2M")
    assert reply["channel_power_dbfs"] == pytest.approx(-18, abs=0.2)


def test_the_whole_range_of_the_tuner(sweep):
    tones_hz = [24.1e6, 433.92e6, 1765.9e6]
    daemon = sweep("--rate", "3.2M", "--sweep-crop", "0", span="24M:1766M:50k",
                   tones=[(hz, -20) for hz in tones_hz])
    with daemon.stream() as stream:
        seen = [stream.message("status")["sweep"] for _ in range(3)]
    assert seen[0]["hops"] == 545 and seen[0]["hop"] != seen[2]["hop"]
    assert seen[2]["progress"] == pytest.approx(seen[2]["hop"] / 545)
    assert seen[2]["revisit_s"] > 545 * 0.007

    spectrum = daemon.spectrum()
    assert peaks_hz(*levels(spectrum), -35) == pytest.approx(tones_hz, abs=25e3)
    assert min(spectrum["mean_dbfs"]) > -60
    # A new viewer need not wait for the next sweep.
    with daemon.stream() as stream:
        assert stream.frame().time == pytest.approx(spectrum["time"], abs=0.01)


@pytest.mark.asan
@pytest.mark.parametrize(("oscillator_hz", "hops"), [
    ((100e6, 106e6), (0, 1)), ((106e6, 111e6), (1, 3)), ((112e6, 120e6), (4, 5))])
def test_hops_that_do_not_lock_are_a_hole_named_once(sweep, dongles, oscillator_hz, hops):
    tones_hz = [START_HZ + (hop + 0.3) * HOP_HZ for hop in range(5)]
    daemon = sweep("--gain", "30", "--bias-tee", tones=[(hz, -20) for hz in tones_hz],
                   hole_from_hz=oscillator_hz[0], hole_to_hz=oscillator_hz[1])
    wait_for_sweeps(daemon, 3)
    with daemon.stream() as stream:
        stream.view(bins=4096)
        frame = stream.frame()
    first, end = hops
    assert frame.holes == [(384 * first, 384 * (end - first))] and np.isfinite(frame.mean).all()
    assert peaks_hz(frame.frequencies_hz, frame.mean, -30) == pytest.approx(
        tones_hz[:first] + tones_hz[end:], abs=BIN_HZ)
    assert daemon.status()["sweep"]["holes_hz"] == [
        [START_HZ + hop * HOP_HZ - BIN_HZ / 2 for hop in hops]]
    assert daemon.spectrum()["mean_dbfs"].count(None) == 384 * (end - first)
    assert daemon.log.count("cannot reach") == 1 and "PLL" not in daemon.log
    assert (dongles.state()["opens"], dongles.state()["has_powered"]) == (1, 1)


@pytest.mark.asan
def test_one_patch_goes_live_and_one_goes_back(sweep, dongles):
    daemon = sweep(tones=[(104.5e6, -20)])
    with daemon.stream() as stream:
        assert stream.frame().start_hz == START_HZ
        live = change(daemon, sweep=False, frequency_hz="104.2M")
        assert (live["sweep"], live["sample_rate_hz"]) == (None, 2.88e6)
        while (status := stream.message("status"))["sweep"]:
            pass
        assert status["state"] == "running"
        while (frame := stream.frame()).start_hz == START_HZ:
            pass
        assert frame.flags & SETTINGS_CHANGED
        assert frame.frequencies_hz[frame.mean.argmax()] == pytest.approx(104.5e6, abs=3e3)

        change(daemon, sweep=daemon.get("receivers/main/capabilities")["last_sweep"])
        while (frame := stream.frame()).start_hz != START_HZ:
            pass
        assert frame.frequencies_hz[frame.mean.argmax()] == pytest.approx(104.5e6, abs=BIN_HZ)
    assert dongles.state()["opens"] == 1


@pytest.mark.tsan
def test_an_unplug_loses_the_sweep_under_way_and_no_more(sweep, dongles):
    daemon = sweep("--sweep-dwell", "0.15", tones=[(101e6, -20), (110e6, -20)])
    with daemon.stream() as stream:
        stream.frame()
        wait_for(lambda: daemon.status()["sweep"]["hop"] in (1, 2), "the middle of a sweep")
        dongles.unplug()
        daemon.wait_for_state("waiting")
        assert daemon.request("GET", "receivers/main/spectrum").status == 503
        plugged_s = time.time()
        dongles.plug(tones=[(101.5e6, -20), (109e6, -20)])
        while (frame := stream.frame()).time < plugged_s:
            assert peaks_hz(frame.frequencies_hz, frame.mean, -30) == pytest.approx(
                [101e6, 110e6], abs=BIN_HZ)
    assert frame.flags & SAMPLES_LOST
    assert peaks_hz(frame.frequencies_hz, frame.mean, -30) == pytest.approx([101.5e6, 109e6],
                                                                            abs=BIN_HZ)


def test_a_converter_and_direct_sampling(sweep, dongles):
    daemon = sweep("--converter-offset", "-125M", span="0:8M:10k", tones=[(132.1e6, -20)])
    assert peaks_hz(*levels(daemon.spectrum()), -35) == pytest.approx([7.1e6], abs=BIN_HZ)
    dongles.plug(tones=[(3.6e6, -20)])
    change(daemon, converter_offset_hz=0, direct_sampling="q")
    wait_for_sweeps(daemon, 2)
    assert peaks_hz(*levels(daemon.spectrum()), -35) == pytest.approx([3.6e6], abs=BIN_HZ)


def test_refusals_name_the_cause_and_keep_the_sweep(sweep):
    daemon = sweep()
    for span, words in [("10M:30M:10k", "24 MHz to 1.766 GHz"), ("1.7G:1.8G:10k", "1.766 GHz"),
                        ("1G:3G:10k", "2.2 GHz"), ("24M:1766M:100", "bin_hz of 704 or more"),
                        ("100M:100.001M:0.1", "4194304"), ("0:1e12:1M", "narrow it")]:
        reply = daemon.patch(sweep=span)
        assert reply.status == 400 and "sweep" in reply.message and words in reply.message
    # The live frequency is unused meanwhile, so it does not start the sweep again.
    wait_for_sweeps(daemon, 3)
    change(daemon, frequency_hz="433.92M")
    status = daemon.status()["sweep"]
    assert status["stop_hz"] == 110.8e6 and status["sweeps"] >= 3


def test_a_source_that_cannot_tune_refuses(serve, tmp_path):
    recording = tmp_path / "x_100M_250k.cu8"
    recording.write_bytes(bytes(100000))
    for source in (recording, "-"):
        result = run("--source", source, "--format", "cu8", "--rate", "250k", "--sweep", SPAN,
                     "--state-dir", tmp_path / "state", "--listen", "127.0.0.1:0")
        assert result.returncode == 1 and "cannot be tuned" in result.stderr
    daemon = serve("--source", recording, *QUIET)
    assert not daemon.get("receivers/main/capabilities")["sweep"]
    assert "cannot be tuned" in daemon.patch(sweep=SPAN).message


@pytest.mark.asan
def test_views_measurements_and_metrics_see_one_wide_spectrum(serve):
    daemon = serve("--source", "demo", *QUIET)
    live = frame_at(daemon, 100e6)
    with daemon.stream() as stream:
        assert stream.view(start_hz=100e6, stop_hz=100.1e6, persistence=True)["fft_size"] > 4096
        stream.frame(density=True)
        change(daemon, sweep="94M:104M:5k")
        reply = daemon.request("PATCH", "config", owner=True, body={
            "bands": [{"name": "wide", "start_hz": "95M", "stop_hz": "103M"}]})
        assert reply.status == 200
        wait_for(lambda: daemon.status()["fft_sizes"] == [512]
                 and not daemon.status()["persistence"], "the zoom and persistence FFTs to stop")
        view = stream.view(fps=4)
        assert (view["fft_size"], view["bin_hz"]) == (512, 4687.5) and view["fps"] <= 4
        items = iter(stream.receive, None)
        for frame in itertools.islice((item for item in items if isinstance(item, Frame)), 3):
            assert frame.encoding != DENSITY and frame.bins == view["bins"]
        stream.view(fps=2)
        assert max(frame.duration_s for frame in stream.frames(2)) > 0.25

        spectrum = daemon.spectrum("seconds=0.5&resolution_hz=10")
        assert spectrum["bin_hz"] == 4687.5 and spectrum["duration_s"] >= 0.5
        # A broadcast station has a steady power, whichever way it is measured.
        in_channel = abs(live.frequencies_hz - 100.3e6) < 100e3
        live_dbfs = 10 * np.log10((10 ** (live.mean[in_channel] / 10)).sum() / 1.5)
        swept = daemon.get("receivers/main/measure?start_hz=100.2M&stop_hz=100.4M&seconds=0.2")
        assert swept["channel_power_dbfs"] == pytest.approx(live_dbfs, abs=0.5)
        metrics = daemon.request("GET", "/metrics").body.decode()
        assert float(re.search(r"band_power_dbfs{.*} (\S+)", metrics)[1]) > live_dbfs
        checker = Checker(daemon)
        for path in ("/api/v1/status", "/api/v1/config", RECEIVER + "capabilities"):
            checker.check("GET", path)

        change(daemon, sweep=False)
        stream.frame(density=True)


def test_history_holds_whole_sweeps(serve, dongles):
    dongles.plug(tones=[(101e6, -20), (110e6, -20)], hole_from_hz=106e6, hole_to_hz=107e6)
    daemon = serve("--sweep", SPAN, env=dongles.env)

    def recorded():
        reply = daemon.request("GET", "receivers/main/history?bins=4096&trace=peak")
        return reply.status == 200 and any(any(row) for row in reply.json["rows"]) and reply.json

    history = wait_for(recorded, "a row of history")
    row = next(row for row in history["rows"] if any(row))
    frequencies_hz, values = levels({**history, "mean_dbfs": np.array(row, float)})
    assert peaks_hz(frequencies_hz, values, -30) == pytest.approx([101e6, 110e6], abs=BIN_HZ)
    assert frequencies_hz[np.isnan(values)][[0, -1]] == pytest.approx([103.6e6, 105.4e6], abs=1e4)
    assert dongles.state()["sample_rate_hz"] == 2.4e6


def test_a_span_of_one_hop_keeps_the_frame_rate(serve):
    daemon = serve("--source", "demo", "--sweep", "100M:100.1M:1k", *QUIET)
    with daemon.stream() as stream:
        frames = stream.frames(5)
    assert daemon.status()["sweep"]["hops"] == 1
    assert all(frame.duration_s == pytest.approx(0.04, rel=0.02) for frame in frames)
    carriers = abs(frames[0].frequencies_hz - 100.05e6) < 1e3
    assert all(frame.peak[carriers].max() > -44 for frame in frames)
