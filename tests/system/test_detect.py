"""`spectrumd detect`: what becomes an event, what does not, and how exactly it is measured."""

import numpy as np
import pytest
from pytest import approx

from support import signals
from support.scenes import NOISE_DBFS, Scene, detect
from support.commands import assert_fails, odd_driver
from support.daemon import run

# Few rates, since each has a kernel of its own to compile.
RATE_HZ = 250_000


def starts(events):
    return np.array([event["time"] for event in events])


def test_a_burst_is_measured(tmp_path):
    scene = Scene(0.6, 2_400_000)
    scene.add(scene.noise(0.05, 40e3), 0.3, 300e3, 25, 40e3)
    scene.add(scene.carrier(0.02), 0.05, -600e3, 30)
    path = signals.write(tmp_path / "g001_433.92M_2400k.cu8", scene.samples)
    tone, wide = detect(path)
    assert (wide["time"], wide["duration_s"]) == approx((0.3, 0.05), abs=0.001)
    assert (wide["frequency_hz"], wide["bandwidth_hz"]) == approx((434.22e6, 40e3), abs=1500)
    assert wide["snr_db"] == approx(25, abs=0.5) and not wide["truncated"]
    # It lies among the samples that the floor is first learned from.
    assert (tone["time"], tone["duration_s"]) == approx((0.05, 0.02), abs=0.001)
    assert (tone["frequency_hz"], tone["peak_hz"]) == approx((433.32e6, 433.32e6), abs=600)
    assert tone["peak_dbfs"] == approx(NOISE_DBFS + 30 - 10 * np.log10(240), abs=0.5)
    assert detect(path, "--swap-iq")[1]["frequency_hz"] == approx(433.62e6, abs=1500)


@pytest.mark.parametrize("iq_format, rate_hz, count", [
    ("cu8", RATE_HZ, 200), ("cs8", 2_400_000, 25), ("cs16", 48_000, 200)])
def test_weak_bursts_are_all_found_and_nothing_else(iq_format, rate_hz, count):
    scene = Scene(0.05 + 0.04 * count, rate_hz)
    times_s = 0.03 + 0.04 * np.arange(count) + scene.rng.uniform(0, 0.004, count)
    offsets_hz = scene.rng.uniform(-0.38, 0.38, count) * rate_hz
    for time_s, offset_hz in zip(times_s, offsets_hz):
        scene.add(scene.noise(0.01), time_s, offset_hz, 10)
    events = scene.detect(iq_format=iq_format)
    assert starts(events) == approx(times_s, abs=0.002)
    assert [event["frequency_hz"] for event in events] == approx(offsets_hz, abs=2500)


def test_noise_with_slopes_spurs_and_a_dc_spike_is_no_event():
    scene = Scene(10, RATE_HZ)
    scene.add(scene.noise(10, 80e3), 0, 70e3, 20, 80e3)
    for offset_hz, snr_db in (-90e3, -5), (-60e3, 5), (-30e3, 50):
        scene.add(scene.carrier(10), 0, offset_hz, snr_db)
    scene.samples += np.where(np.arange(scene.count(10)) < scene.count(3), 0.01, 0.03)
    scene.add(scene.noise(0.01), 8, 70e3, 30)
    scene.add(scene.noise(0.01), 9, 0, 10)
    assert starts(scene.detect()) == approx([8, 9], abs=0.002)


TRANSMISSIONS = {
    "carrier": lambda scene: scene.carrier(0.1),
    "OOK": lambda scene: scene.bits(0.1, 2000),
    "fast OOK": lambda scene: scene.bits(0.1, 10_000),
    "pulses 10 ms apart": lambda scene: np.arange(scene.count(0.1005)) % 2500 < 125,
    "narrow FSK": lambda scene: scene.fsk(0.1, 512, 9e3),
    "wide FSK": lambda scene: scene.fsk(0.1, 1000, 100e3),
    "slow, wide FSK": lambda scene: scene.modulate(
        np.repeat([50e3, -50e3, -50e3, 50e3], scene.count(0.025))),
    "fast FSK": lambda scene: scene.fsk(0.1, 10_000, 80e3),
    "two tones in turn": lambda scene: scene.modulate(
        (np.arange(scene.count(0.1)) // 50 % 2 - 0.5) * 100e3),
    "one tone, then another": lambda scene: scene.modulate(
        np.repeat([-10e3, 10e3], scene.count(0.05))),
    "chirps": lambda scene: scene.modulate((np.arange(scene.count(0.1)) / 6250 % 1 - 0.5) * 125e3),
}


@pytest.mark.parametrize("snr_db", [15, 30, 60])
@pytest.mark.asan
def test_one_transmission_is_one_event(snr_db):
    scene = Scene(0.2 * len(TRANSMISSIONS) + 0.2, RATE_HZ, noise_dbfs=-60)
    for index, make in enumerate(TRANSMISSIONS.values()):
        scene.add(make(scene), 0.2 + 0.2 * index, 23e3, snr_db)
    events = scene.detect()
    assert starts(events) == approx(0.2 + 0.2 * np.arange(len(TRANSMISSIONS)), abs=0.001)
    for name, event in zip(TRANSMISSIONS, events):
        assert event["duration_s"] == approx(0.1, abs=0.002), name
        assert event["frequency_hz"] == approx(23e3, abs=5e3), name


def test_transmissions_that_overlap_in_time_stay_apart():
    scene = Scene(1.5, RATE_HZ, noise_dbfs=-50)
    sent = [(0.2, -50e3, scene.carrier(0.1), 45), (0.25, 50e3, scene.carrier(0.1), 45),
            (0.5, -80e3, scene.fsk(0.3, 4800, 5e3), 40), (0.6, 60e3, scene.noise(0.01), 10),
            (0.9, -90e3, scene.noise(0.05), 20), (0.9, 90e3, scene.noise(0.05), 20),
            (1.1, 0, scene.noise(0.1, 8e3), 25), (1.15, 25e3, scene.noise(0.1, 8e3), 25)]
    for start_s, offset_hz, signal, snr_db in sent:
        scene.add(signal, start_s, offset_hz, snr_db)
    found = [(round(event["time"], 2), round(event["frequency_hz"] / 5e3) * 5e3)
             for event in scene.detect()]
    assert sorted(found) == [burst[:2] for burst in sent]


def test_a_weak_burst_beside_a_long_wide_transmission_is_found():
    scene = Scene(1, RATE_HZ)
    scene.add(scene.noise(0.6, 60e3), 0.3, -50e3, 35)
    scene.add(scene.noise(0.01), 0.7, 30e3, 10)
    assert starts(scene.detect()) == approx([0.3, 0.7], abs=0.002)


def test_a_busy_channel_is_not_learned_as_floor():
    scene = Scene(8, RATE_HZ)
    scene.add(scene.carrier(8), 0, 51e3, 3)
    for index in range(130):
        scene.add(scene.fsk(0.03, 4800, 4e3), 0.02 + 0.06 * index, 50e3, 25)
    assert starts(scene.detect()) == approx(0.02 + 0.06 * np.arange(130), abs=0.001)


STATIONS = {
    "broadcast FM": lambda scene: scene.broadcast_fm(6),
    "AM": lambda scene: 1 + 0.9 * scene.programme(6),
    "beating carriers": lambda scene: 1 + signals.tone(scene.count(6), 20, RATE_HZ, 0.7),
    "drifting carrier": lambda scene: scene.modulate(np.linspace(0, 30e3, scene.count(6))),
    "phase jumps": lambda scene: np.exp(2j * (np.arange(scene.count(6)) // 123_456)),
}


@pytest.mark.parametrize("name", STATIONS)
def test_a_station_that_is_always_on_is_no_event(name):
    scene = Scene(6, RATE_HZ)
    scene.add(STATIONS[name](scene), 0, -25e3, 45)
    scene.add(scene.noise(0.01), 5.7, 110e3, 12)
    assert starts(scene.detect()) == approx([5.7], abs=0.002)


def test_long_transmissions_have_their_lengths():
    scene = Scene(15.5, RATE_HZ)
    sent = [(0.3, 7, -70e3, scene.bits(7, 1000)), (0.6, 12, 0, scene.fsk(12, 1200, 20e3)),
            (0.9, 14, 60e3, scene.modulate(np.linspace(0, 20e3, scene.count(14)) - 10e3)),
            (7.5, 0.5, -70e3, scene.carrier(0.5))]
    for start_s, _, offset_hz, signal in sent:
        scene.add(signal, start_s, offset_hz, 25)
    events = scene.detect(iq_format="cu8")
    assert len(events) == len(sent)
    for event, (start_s, length_s, offset_hz, _) in zip(events, sent):
        assert (event["time"], event["duration_s"]) == approx((start_s, length_s), abs=0.003)
        assert event["frequency_hz"] == approx(offset_hz, abs=1000)
        assert not event["truncated"] and event["clipping"] is False


def test_wipe_outs_have_their_lengths():
    scene = Scene(13, RATE_HZ, noise_dbfs=-40)
    for start_s, length_s in (0.5, 3), (4.5, 8):
        scene.add(scene.noise(length_s, RATE_HZ), start_s, 0, 20, RATE_HZ)
    found = [(event["time"], event["duration_s"], event["snr_db"] / 100)
             for event in scene.detect(iq_format="cu8")]
    assert found == [approx(row, abs=0.005) for row in [(0.5, 3, 0.2), (4.5, 8, 0.2)]]


def test_keying_from_the_first_sample_is_an_event():
    scene = Scene(0.3, RATE_HZ)
    scene.add(np.arange(scene.count(0.22)) // 250 % 2 == 0, 0, 20e3, 35)
    (event,) = scene.detect(iq_format="cu8")
    assert (event["time"], event["duration_s"]) == approx((0, 0.219), abs=0.002)
    assert event["frequency_hz"] == approx(20e3, abs=500) and event["truncated"]


def test_a_fading_station_gives_no_flood():
    scene = Scene(30, 48_000)
    scene.add(scene.noise(29.5, 3), 0.5, 10e3, 8)
    assert max(starts(scene.detect())) < 15


@pytest.mark.parametrize("iq_format", ["cu8", "cf32"])
def test_bursts_over_full_scale_are_flagged_and_have_no_ghosts(iq_format):
    scene = Scene(1, RATE_HZ)
    for index in range(10):
        scene.add(scene.fsk(0.03, 4800, 3e3), 0.2 + 0.06 * index, 21e3, 54)
    scene.add(scene.carrier(0.03), 0.9, -63e3, 30)
    scene.samples = np.clip(scene.samples.real, -1, 1) + 1j * np.clip(scene.samples.imag, -1, 1)
    events = scene.detect(iq_format=iq_format)
    assert [event["clipping"] for event in events] == [True] * 10 + [False]
    assert [event["frequency_hz"] for event in events] == approx([21e3] * 10 + [-63e3], abs=1500)


@pytest.mark.parametrize("step_db", [2, 20, -20])
def test_a_change_of_gain_is_no_event_and_hides_none(step_db):
    scene = Scene(2, RATE_HZ)
    scene.add(scene.carrier(2), 0, -50e3, 40)
    scene.add(scene.modulate(4e3 * scene.programme(2)), 0, -90e3, 30)
    for time_s in 0.7, 1.05, 1.8:
        scene.add(scene.noise(0.01), time_s, 50e3, 10)
    scene.samples[scene.count(0.503):] *= 10 ** (step_db / 20)
    assert starts(scene.detect()) == approx([0.7, 1.05, 1.8], abs=0.002)


def test_a_burst_that_fills_the_band_is_an_event():
    scene = Scene(1, RATE_HZ)
    scene.add(scene.noise(0.05, RATE_HZ), 0.5, 0, 15, RATE_HZ)
    (event,) = scene.detect()
    assert (event["time"], event["duration_s"]) == approx((0.5, 0.05), abs=0.0015)
    assert event["bandwidth_hz"] > 0.95 * RATE_HZ and event["snr_db"] == approx(15, abs=1)


def test_a_transmission_that_overloads_the_receiver_is_one_event():
    scene = Scene(2, RATE_HZ)
    scene.add(scene.fsk(1.2, 5000, 60e3), 0.4, 50e3, 55)
    scene.add(scene.carrier(0.1), 0.3, 20e3, 40)
    (event,) = scene.detect(iq_format="cu8")
    assert (event["time"], event["duration_s"]) == approx((0.3, 1.3), abs=0.002)


def test_clipping_makes_no_events_of_the_other_signals():
    scene = Scene(2, RATE_HZ)
    scene.add(scene.carrier(2), 0, -50e3, 25)
    scene.add(scene.carrier(0.1), 0.3, 25e3, 54)
    scene.add(scene.bits(1, 2000), 0.7, 25e3, 44)
    assert starts(scene.detect(iq_format="cu8")) == approx([0.3, 0.7], abs=0.001)


@pytest.mark.asan
def test_numbers_that_are_not_finite_leave_no_trace():
    scene = Scene(2, RATE_HZ)
    scene.add(scene.carrier(2), 0, -50e3, 30)
    scene.add(scene.noise(0.01), 1.52, 50e3, 10)
    scene.samples[[10, 100_000, 150_000, 200_000]] = np.nan, np.inf, -np.inf, 3e38
    scene.samples[scene.count(1):scene.count(1.5)] = np.nan
    assert starts(scene.detect()) == approx([1.52], abs=0.002)


def test_bursts_in_perfect_silence():
    scene = Scene(1, RATE_HZ)
    scene.samples[:] = 0
    scene.add(scene.carrier(0.02), 0.05, 50e3, 30)
    scene.add(scene.carrier(0.02), 0.5, -50e3, 30)
    for iq_format in "cf32", "cu8":
        assert starts(scene.detect(iq_format=iq_format)) == approx([0.05, 0.5], abs=0.001)


def test_a_margin_leaves_out_weak_bursts():
    scene = Scene(1, RATE_HZ)
    scene.add(scene.noise(0.01), 0.3, 50e3, 10)
    scene.add(scene.noise(0.01), 0.6, 50e3, 25)
    assert starts(scene.detect("--event-margin", "12")) == approx([0.6], abs=0.001)


def test_a_device_that_is_not_the_cpu_finds_the_same():
    scene = Scene(0.5, RATE_HZ)
    scene.add(scene.noise(0.01), 0.3, 50e3, 20)
    (expected,), (event,) = scene.detect(), scene.detect(env=odd_driver(gpu=1))
    assert event == approx(expected, rel=1e-3)


def test_short_empty_and_missing_input(tmp_path):
    assert detect("-", "--format", "cu8", "--rate", RATE_HZ, input=bytes(1001)) == []
    assert_fails(run("detect", "-", "--format", "cu8", "--rate", RATE_HZ), 1, "no samples")
    assert_fails(run("detect", tmp_path / "absent.cu8", "--rate", RATE_HZ), 1, "absent.cu8")
    assert_fails(run("detect"), 2, "FILE")


def test_the_dmr_call(recordings):
    events = detect(recordings / "dmr_call_48k.sigmf-meta")
    assert starts(events) == approx(0.1675 + 0.06 * np.arange(26), abs=0.001)
    for event in events:
        assert event["duration_s"] == approx(0.03, abs=0.0005)
        assert event["frequency_hz"] == approx(446_006_250, abs=1000)


def test_the_dmr_call_over_full_scale(recordings):
    call = np.fromfile(recordings / "dmr_call_48k.sigmf-data", np.complex64)
    spectrum = np.zeros(50 * len(call), complex)
    spectrum[np.fft.fftfreq(len(call), 1 / len(call)).round().astype(int)] = np.fft.fft(call)
    scene = Scene(len(call) / 48e3, 2_400_000, noise_dbfs=-40)
    scene.samples += 50 * np.fft.ifft(spectrum) * signals.tone(len(spectrum), 200e3, 2.4e6, 3.16)
    events = scene.detect(iq_format="cu8")
    assert starts(events) == approx(0.1675 + 0.06 * np.arange(26), abs=0.001)
    assert all(event["clipping"] and abs(event["frequency_hz"] - 200e3) < 2e3 for event in events)


def test_a_sensor_that_makes_the_agc_step(recordings):
    (event,) = detect(recordings / "sensors/Oregon-CM160_433.92M_250k.cu8")
    assert (event["time"], event["duration_s"]) == approx((0.093, 0.129), abs=0.002)


def test_the_doorbell(recordings):
    (event,) = detect(recordings / "g001_868.3M_250k.cu8")
    assert (event["time"], event["duration_s"]) == approx((0.295, 1.213), abs=0.001)
    assert event["peak_hz"] == approx(868.3e6 - 60_425, abs=1000)
    assert event["frequency_hz"] + event["bandwidth_hz"] / 2 > 868.3e6 + 39_368


def test_the_short_recordings(recordings):
    flags = "--format", "cs8", "--rate", "10M"
    (event,) = detect(recordings / "rf-433.000.raw", *flags, "--frequency", "433M")
    assert (event["time"], event["duration_s"]) == approx((0.0038, 0.0079), abs=0.001)
    assert event["peak_hz"] == approx(433_922_852, abs=2500)
    assert detect(recordings / "rf-100.900-2.raw", *flags) == []
    assert detect(recordings / "meteor_small.wav") == []


def test_narrow_signals_all_over_the_band_are_no_rise_of_the_whole():
    scene = Scene(2.2, 2_400_000)
    offsets_hz = (np.arange(16) - 7.5) * 150e3
    for index, offset_hz in enumerate(offsets_hz):
        scene.add(scene.noise(1, 12e3), 0.4 + 0.037 * (index * 7 % 16), offset_hz, 10, 12e3)
    # A station that swings, and so raises the band's total now and then.
    swing = np.exp(1j * 40 * np.sin(2 * np.pi * 1500 * np.arange(5_280_000) / 2.4e6))
    scene.add(swing * (1 + 0.2 * np.sin(2 * np.pi * 9 * np.arange(5_280_000) / 2.4e6)), 0, 0, 45)
    events = [event for event in scene.detect() if abs(event["frequency_hz"]) > 100e3
              or event["bandwidth_hz"] > 300e3]
    assert sorted(event["frequency_hz"] for event in events) == \
        approx(list(offsets_hz[abs(offsets_hz) > 100e3]), abs=3e3)
