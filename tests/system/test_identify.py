"""What `spectrumd detect` says that a transmission is. tests/bench/identify.py tries many more."""

import csv
from collections import Counter

import numpy as np
import pytest

from support import modulations, signals
from support.daemon import wait_for
from support.modulations import Transmission, verdict
from support.scenes import detect


@pytest.fixture(scope="module")
def results():
    """Pairs of a planted transmission and its event."""
    rng = np.random.default_rng(14)
    planted = [make(rng) for kind, make in modulations.KINDS.items()
               for _ in range(2 if kind in ("am", "fm") else 4)]
    planted += [modulations.ook(rng, coding) for coding in modulations.ROWS for _ in range(4)]
    return list(zip(planted, modulations.identify(planted, rng)))


@pytest.mark.parametrize("key", ["modulation", "coding", "symbol_rate_hz", "deviation_hz",
                                 "levels"])
def test_findings_match_what_was_planted(results, key):
    counts = Counter(verdict(sent, event, key) for sent, event in results if key in sent.truth)
    assert counts["wrong"] <= 1 and counts["right"] >= 0.9 * counts.total(), counts


def test_the_carrier_is_found_between_the_detector_s_bins(results):
    errors_hz = [abs(event["carrier_hz"] - sent.details["offset_hz"]) for sent, event in results
                 if event["modulation"] in ("fsk", "psk", "am", "fm", "carrier")
                 and not event["clipping"]]
    assert np.median(errors_hz) < 20 and max(errors_hz) < 500


def test_rtl_433_prints_the_planted_bits_with_the_line(results):
    keyed = [(sent, event) for sent, event in results if "coding" in sent.truth]
    assert sum(modulations.flex_gives_bits(*pair) for pair in keyed) >= 0.85 * len(keyed)


def keyed(widths_us):
    return modulations.hold(np.arange(len(widths_us)) % 2 == 0, 1e-6 * np.array(widths_us)) + 0j


def test_widths_and_signals_that_resemble_others():
    rng = np.random.default_rng(3)
    bits = rng.integers(0, 2, 300)
    row = [width for bit in bits[:24] for width in ((370, 1130), (1110, 390))[bit]] + [370, 9300]
    packet = modulations.frequency_modulate(modulations.hold(8e3 * bits - 4e3, [1 / 9600] * 300))
    audio = np.sin(np.cumsum(modulations.hold(1200 + 1000 * bits, [1 / 1200] * 300))
                   * 2 * np.pi / modulations.RATE_HZ)
    planted = [Transmission(samples, 15e3, {"modulation": modulation}) for modulation, samples in (
        ("ook", keyed((3 * row)[:-1])),
        ("fsk", np.tile(np.pad(packet, 400), 5)),  # packets with pauses are no pulses
        ("fm", modulations.frequency_modulate(3e3 * audio)))]  # packet radio's tones are sound
    events = modulations.identify(planted, rng, snrs_db=[20], overloaded_share=0)
    assert [event["modulation"] for event in events] == ["ook", "fsk", "fm"]
    assert events[0]["pulse_widths_s"] == pytest.approx([370e-6, 1110e-6], abs=20e-6)
    assert events[0]["gap_widths_s"] == pytest.approx([390e-6, 1130e-6, 9300e-6], abs=20e-6)
    assert events[0]["symbol_rate_hz"] is None and events[1]["pulse_widths_s"] is None


def test_a_weak_signal_is_unknown_rather_than_wrong():
    rng = np.random.default_rng(5)
    planted = [modulations.KINDS[kind](rng) for kind in 4 * ["ook", "msk", "4-fsk", "qpsk"]]
    events = modulations.identify(planted, rng, snrs_db=[5, 8], overloaded_share=0)
    counts = Counter(verdict(sent, event, "modulation")
                     for sent, event in zip(planted, events) if event)
    assert counts["wrong"] == 0 and counts.total() >= 10, counts


def test_the_far_tones_of_a_short_packet_make_one_event():
    rng = np.random.default_rng(1)
    symbols = rng.choice([-45e3, 45e3], 120)
    samples = modulations.frequency_modulate(modulations.hold(symbols, [58e-6] * len(symbols)))
    sent = Transmission(samples, 107e3, {"modulation": "fsk", "deviation_hz": 45e3})
    event, = modulations.identify([sent], rng, snrs_db=[12], overloaded_share=0)
    assert [verdict(sent, event, key) for key in sent.truth] == ["right", "right"]


def test_real_devices(recordings):
    with open(recordings / "sensors/labels.tsv") as file:
        for label in csv.DictReader(file, delimiter="\t"):
            events = detect(recordings / "sensors" / label["file"], "--no-decoders")
            event = max(events, key=lambda event: event["peak_dbfs"])
            assert (event["modulation"], event["coding"]) == (label["modulation"], label["coding"])

    doorbell, = detect(recordings / "g001_868.3M_250k.cu8", "--no-decoders")
    assert (doorbell["modulation"], doorbell["levels"]) == ("fsk", 2)
    assert doorbell["deviation_hz"] == pytest.approx(48.5e3, rel=0.05)

    bursts = detect(recordings / "dmr_call_48k.sigmf-data", "--no-decoders")
    known = [burst for burst in bursts if burst["modulation"] != "unknown"]
    assert len(known) >= 25
    for burst in known:
        assert (burst["modulation"], burst["levels"]) == ("fsk", 4)
        assert burst["symbol_rate_hz"] == pytest.approx(4800, rel=0.005)
        assert burst["deviation_hz"] == pytest.approx(1944, rel=0.1)

    # The satellite never stops, and only what starts is an event.
    pairs = np.fromfile(recordings / "meteor_small.wav", "<i2", offset=44) / 32768
    samples = np.pad(pairs.view(complex), 100_000)
    events = detect("-", "--format", "cf32", "--rate", 222_222, "--no-decoders",
                    input=signals.encode(samples + signals.noise(len(samples), -25), "cf32"))
    meteor = max(events, key=lambda event: event["bandwidth_hz"])
    assert (meteor["modulation"], meteor["levels"]) == ("psk", 4)
    assert meteor["symbol_rate_hz"] == pytest.approx(72e3, rel=0.005)


def test_the_demo_has_a_thermometer_that_rtl_433_decodes(serve):
    daemon = serve("--source", "demo", "--frequency", "100.6M", "--rate", modulations.RATE_HZ,
                   "--no-history")

    def decoded():
        reply = daemon.get("receivers/main/events", owner=True)
        return next((event for event in reply["events"] if event["messages"]), None)

    event = wait_for(decoded, "the thermometer")
    assert (event["coding"], event["messages"][0]["model"]) == ("ppm", "Nexus-TH")
    assert 15 < event["messages"][0]["temperature_C"] < 24
