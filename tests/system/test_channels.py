"""One channel out of a wide band: downloaded, captured by a rule, and read by the real rtl_433."""

import base64

import numpy as np
import pytest

from support import sensors, sigmf, signals
from support.bursts import events, finish, set_rules, start_pipe, wait_for_captures
from support.daemon import run
from support.playback import CENTRE_HZ, RATE_HZ, pipe

WEAK_HZ, STRONG_HZ = CENTRE_HZ - 712_345, CENTRE_HZ - 630_000


@pytest.fixture(scope="module")
def two_sensors():
    """They overlap in time, and the weak one is 20 dB below the other."""
    return sensors.band(1.4, (0.5, sensors.thermometer(71), WEAK_HZ - CENTRE_HZ, -36),
                        (0.62, sensors.thermometer(172), STRONG_HZ - CENTRE_HZ, -16))


def fetch(daemon, path):
    return daemon.request("GET", path, owner=True)


def decode(reply, folder):
    path = folder / sigmf.file_name(reply)
    path.write_bytes(reply.body)
    return sensors.thermometers(sensors.decode(path))


def level_dbfs(samples):
    """Of the pulses."""
    magnitude = np.convolve(abs(samples), np.ones(25) / 25, "same")
    return 20 * np.log10(np.median(magnitude[magnitude > 0.7 * magnitude.max()]))


@pytest.mark.asan
def test_a_box_of_the_ring_is_cut_out(serve, two_sensors, tmp_path):
    daemon = pipe(serve, "--no-history", "--no-events", "--remove-dc", iq_format="cu8")
    daemon.send(two_sensors)
    daemon.process.stdin.close()
    start_s = daemon.wait_for_state("ended")["rewind"]["from"]

    def box(centre_hz, width_hz, more=""):
        return fetch(daemon, f"receivers/main/iq?channel=true&from={start_s + 0.4}&seconds=0.9"
                     f"&start_hz={centre_hz - width_hz / 2}&stop_hz={centre_hz + width_hz / 2}"
                     + more)

    raw = box(WEAK_HZ, 30e3, "&format=raw")
    assert sigmf.file_name(raw).endswith("Z_99.287655M_250k.cu8")
    assert decode(raw, tmp_path) == {71}

    (recording,) = sigmf.recordings_in(box(WEAK_HZ, 30e3))
    (segment,), samples = recording.segments, recording.channel()
    assert recording.data == raw.body and recording.count == pytest.approx(0.9 * 250e3, abs=250)
    assert (segment["frequency"], segment["spectrumd:bandwidth_hz"]) == (WEAK_HZ, 30e3)
    assert level_dbfs(samples) == pytest.approx(-36, abs=0.3)
    assert np.argmax(abs(np.fft.fft(samples))) == 0
    first_pulse = np.argmax(abs(samples) > 10 ** (-36 / 20) / 2)
    assert segment["time"] + first_pulse / 250e3 == pytest.approx(start_s + 0.5, abs=0.001)

    # The spike is at -33 dBFS, and the noise in this band at -57.
    (centre,) = sigmf.recordings_in(box(CENTRE_HZ + 5e3, 30e3))
    assert 10 * np.log10(np.mean(abs(centre.channel()) ** 2)) < -55
    for width_hz, rate_hz in [(1, 250e3), (201e3, 500e3), (1e9, RATE_HZ)]:
        (recording,) = sigmf.recordings_in(box(CENTRE_HZ + width_hz / 2, width_hz))
        assert recording.info["sample_rate"] == rate_hz
    assert box(CENTRE_HZ + 2e6, 30e3).status == 404
    assert "start_hz and stop_hz" in fetch(daemon, "receivers/main/iq?channel=true").message


def test_a_rule_keeps_each_sensor_apart_for_rtl_433(serve, two_sensors, tmp_path):
    daemon = pipe(serve, "--no-history", "--no-decoders", iq_format="cu8")
    set_rules(daemon, {"name": "all", "capture": "channel", "min_duration_s": 0.1})
    finish(daemon, two_sensors)
    assert wait_for_captures(daemon, 2)["missed"] == 0
    weak, strong = sorted(events(daemon, "captured=true"), key=lambda event: event["peak_dbfs"])
    for event, identity, level in [(weak, 71, -36), (strong, 172, -16)]:
        assert decode(fetch(daemon, event["capture"] + "?format=raw"), tmp_path) == {identity}
        (recording,) = sigmf.recordings_in(fetch(daemon, event["capture"]))
        (segment,), (note,) = recording.segments, recording.annotations
        assert level_dbfs(recording.channel()) == pytest.approx(level, abs=0.3)
        assert segment["frequency"] == pytest.approx(event["frequency_hz"], abs=1)
        assert segment["time"] == pytest.approx(event["time"] - 0.25, abs=0.001)
        assert (note["sample_start"], note["sample_count"]) == pytest.approx(
            (0.25 * 250e3, event["duration_s"] * 250e3), abs=3)
        assert not event["capture_truncated"]


def inspect(daemon, start_s, length_s, centre_hz, more=""):
    return fetch(daemon, f"receivers/main/inspect?from={start_s}&to={start_s + length_s}"
                 f"&start_hz={centre_hz - 10e3}&stop_hz={centre_hz + 10e3}{more}")


def assert_shows_keying(picture, shift_s, level):
    """3 kHz below its centre, and from that time on 3 kHz above."""
    def halves(values):
        middle = round(len(values) * (shift_s - picture["from"])
                       / (picture["to"] - picture["from"]))
        slack = len(values) // 100
        return (np.array(values[3:middle - slack], float),
                np.array(values[middle + slack:-3], float))

    spectrogram = picture["spectrogram"]
    levels = np.frombuffer(base64.b64decode(spectrogram["levels"]), "u1").reshape(
        spectrogram["columns"], spectrogram["rows"])
    rows_hz = ((levels.argmax(axis=1) + 0.5) / spectrogram["rows"] - 0.5) * picture["bandwidth_hz"]
    for offsets_hz in [rows_hz, picture["offset_hz"]["min"], picture["offset_hz"]["max"]]:
        before, after = halves(offsets_hz)
        assert np.nanmax(abs(before + 3e3)) < 400 and abs(after - 3e3).max() < 400
    for levels_db in [spectrogram["min_dbfs"] + spectrogram["step_db"] * levels.max(axis=1),
                      picture["amplitude_dbfs"]["min"], picture["amplitude_dbfs"]["max"]]:
        assert np.median(halves(levels_db)[1]) == pytest.approx(level, abs=0.5)


@pytest.mark.asan
@pytest.mark.tsan
@pytest.mark.parametrize("kind", ["channel", "sigmf"])
def test_a_long_event_outlasts_the_ring_and_can_be_looked_into(serve, kind):
    """It lasts from 1 s to 7 s, grows by 12 dB at 4.5 s and changes its tone at 5 s."""
    time_s = np.arange(10 * 250_000) / 250e3
    sent = np.exp(2j * np.pi * np.cumsum(41_234 + np.where(time_s < 5, -3e3, 3e3)) / 250e3)
    sent *= np.interp(time_s, [4.2, 4.5], [0.025, 0.1]) * (time_s >= 1) * (time_s < 7)
    sent[round(9.5 * 250e3):round(9.7 * 250e3)] = signals.tone(50_000, -70e3, 250e3, 0.05)
    centre_hz = 433_920_000 + 41_234
    daemon = start_pipe(serve, "--rewind", 2, "--no-decoders", iq_format="cs16")
    set_rules(daemon, {"name": "call", "capture": kind, "start_hz": centre_hz - 5e3,
                       "stop_hz": centre_hz + 5e3, "max_capture_s": 1 if kind == "channel" else 10})
    finish(daemon, signals.encode(sent + signals.noise(len(sent), -55), "cs16"))
    wait_for_captures(daemon, 1)
    call = max(events(daemon, "captured=true"), key=lambda event: event["duration_s"])
    (recording,) = sigmf.recordings_in(fetch(daemon, call["capture"]))
    first = recording.segments[0]
    start_s, end_s = first["time"] - first["global_index"] / 250e3, daemon.status()["rewind"]["to"]

    if kind == "channel":
        assert len(recording.segments) > 1 and "spectrumd:clipped_samples" not in recording.info
        assert not call["capture_truncated"]
        samples = recording.channel()
        assert len(samples) / 250e3 == pytest.approx(6.5, abs=0.02)
        wanted = (sent * signals.tone(len(sent), 433_920_000 - first["frequency"], 250e3, 1))[
            first["global_index"]:][:len(samples)]
        assert abs(abs(samples) - abs(wanted))[64_000:-66_000].max() < 0.005
        assert abs(np.vdot(wanted, samples)) == pytest.approx(abs(np.vdot(wanted, wanted)), 0.01)

    gone = inspect(daemon, start_s + 4.8, 0.5, centre_hz)
    assert gone.status == 404 and "neither the rewind buffer nor a capture" in gone.message
    for from_s, length_s in [(4.9, 0.3), (1.5, 5)]:
        picture = inspect(daemon, start_s + from_s, length_s, centre_hz,
                          f"&capture={call['capture']}").json
        assert picture["source"] == "capture"
        assert (picture["from"] - start_s, picture["to"] - start_s) == pytest.approx(
            (from_s, from_s + length_s), abs=0.001)
        assert_shows_keying(picture, start_s + 5, -20)
    assert inspect(daemon, start_s, 0.5, centre_hz, f"&capture={call['capture']}").status == 404
    assert inspect(daemon, start_s + 2, 1, centre_hz, "&capture=../token").status == 404

    recent = inspect(daemon, end_s - 0.6, 0.2, 433_849_000, "&points=10").json
    assert recent["source"] == "ring" and recent["offset_hz"]["max"][:4] == [None] * 4
    assert recent["offset_hz"]["max"][6:] == pytest.approx([1000] * 4, abs=300)
    wide = fetch(daemon, f"receivers/main/inspect?from={end_s - 0.1}&to={end_s}"
                 "&start_hz=400M&stop_hz=467.84M").json
    assert wide["bandwidth_hz"] == 200e3 and wide["to"] > wide["from"]
    assert daemon.request("GET", "receivers/main/inspect").status == 401
    assert fetch(daemon, "receivers/main/inspect?from=1&to=2").status == 400


def test_real_sensors_decode_from_the_channels_of_a_wide_band(recordings, tmp_path):
    _, *rows = [line.split("\t") for line in
                (recordings / "sensors/labels.tsv").read_text().splitlines()]
    missed = []
    for index, (name, model, *_) in enumerate(rows):
        sent = sensors.recorded(recordings / "sensors" / name)
        path = tmp_path / "band_433.92M_2400k.cu8"
        path.write_bytes(sensors.band(len(sent) / RATE_HZ + 1,
                                      (0.5, sent, index * 131e3 - 900e3, -24)))
        result = run("detect", path, "--no-decoders", "--save", tmp_path / model,
                     "--capture", "channel")
        assert result.returncode == 0, result.stderr
        models = set()
        for capture in (tmp_path / model).iterdir():
            (recording,) = sigmf.recordings_of(capture.read_bytes())
            raw = tmp_path / f"{capture.stem}.cu8"
            raw.write_bytes(recording.data)
            models |= {message["model"] for message in sensors.decode(raw)}
        missed += [model] * (model not in models)
    assert missed == []
