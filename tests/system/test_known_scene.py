"""Each figure that the product gives, against a scene whose every quantity is known."""

import csv
import datetime
import io
import json
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from support import history, known_scene, sigmf
from support.broker import Broker
from support.bursts import events, finish, wait_for_captures
from support.daemon import Daemon, run, wait_for
from support.known_scene import (BLIPS, BURSTS, CALIBRATION_DB, CALL, CENTRE_HZ, CHANNEL,
                                 DENSITY_DBFS_HZ, DURATION_S, QUIET, RATE_HZ, SIGNALS, STRONG, WEAK)
from support.scenes import Scene

RX = "receivers/main/"
NOISE_BINS = {"hann": 1.5, "flattop": 3.7702}
INPUT = ["--format", "cf32", "--rate", RATE_HZ, "--frequency", CENTRE_HZ]
KEYED = BURSTS, BLIPS, CALL
EVENT_COUNT = sum(len(signal.starts_s) for signal in KEYED)
DETECTOR_BIN_HZ = RATE_HZ / 256
PIPE_DRIFT = 500e-6  # its times are steered towards the clock
COLOURS = [(6, 8, 24), (28, 28, 96), (96, 36, 136), (176, 52, 116), (236, 100, 60),
           (252, 180, 52), (255, 252, 208)]


def to_db(power):
    return 10 * np.log10(power)


def total_db(*levels_db):
    return to_db(np.sum(10 ** (np.array(levels_db) / 10)))


def band_dbfs(signal):
    return total_db(signal.mean_dbfs, DENSITY_DBFS_HZ + to_db(signal.width_hz + 10_000))


def assert_spectrum(frequencies_hz, levels_dbfs, rbw_hz, tolerance_db, signals=SIGNALS):
    """The bins must be unmerged, or merged by their mean."""
    bin_hz = frequencies_hz[1] - frequencies_hz[0]
    power = 10 ** (np.array(levels_dbfs, float) / 10) * bin_hz / rbw_hz
    for signal in *signals, QUIET:
        is_near = abs(frequencies_hz - signal.frequency_hz) < signal.width_hz / 2 + 5000
        assert to_db(power[is_near].sum()) == approx(band_dbfs(signal), abs=tolerance_db), signal
        centre_hz = np.average(frequencies_hz[is_near], weights=power[is_near])
        assert centre_hz == approx(signal.frequency_hz,
                                   abs=bin_hz / 2 + 300 * (signal in (CHANNEL, QUIET))), signal


def frequencies_of(reply, count):
    return reply["start_hz"] + reply["bin_hz"] * np.arange(count)


def table(daemon, path):
    return list(csv.DictReader(io.StringIO(daemon.request("GET", RX + path).body.decode())))


def metrics(daemon):
    text = daemon.request("GET", "/metrics").body.decode().replace('receiver="main"', "")
    return {name + band: float(value) for name, band, value in
            re.findall(r'^spectrumd_(\w+){(?:,band="(\w+)")?} (\S+)$', text, re.M)}


@pytest.fixture(scope="module")
def samples():
    return known_scene.samples()


@pytest.fixture(scope="module", params=[(4096, "hann", 25), (1024, "flattop", 7)], ids=str)
def site(request, samples, tmp_path_factory):
    """A daemon that has received the whole scene, and what had to be read meanwhile."""
    fft_size, window, fps = request.param
    folder = tmp_path_factory.mktemp("site")
    (folder / "config.json").write_text(json.dumps({
        "rules": [{"name": "call", "min_duration_s": 1, "start_hz": "434M", "stop_hz": "434.04M"}],
        "bands": [{"name": name, "start_hz": signal.frequency_hz - half_hz,
                   "stop_hz": signal.frequency_hz + half_hz}
                  for name, signal, half_hz in [("A", CHANNEL, 15e3), ("B", BURSTS, 5e3)]]}))
    with Broker(folder) as broker:
        broker.keep("roof/main/event")
        daemon = Daemon(folder, "--config", folder / "config.json", "--source", "-", *INPUT,
                        "--fft-size", fft_size, "--window", window, "--fps", fps, "--rewind", 20,
                        "--calibration", CALIBRATION_DB, "--mqtt-topic", "roof", "--mqtt-broker",
                        f"mqtt://127.0.0.1:{broker.port}", stdin=subprocess.PIPE)
        try:
            whole, parts = (
                daemon.request("POST", f"{RX}integrations?{query}", owner=True).json["key"]
                for query in ("seconds=13.9", "seconds=2&repeat=6"))
            daemon.send(samples.tobytes())
            wait_for(lambda: daemon.get(f"{RX}integrations/{whole}?bins=1")["state"] == "done")
            scraped = metrics(daemon)
            finish(daemon, b"")
            daemon.wait_for_state("ended")
            wait_for(lambda: daemon.get(f"{RX}band?rows=1&{QUIET.band()}")["observed_s"][0]
                     > DURATION_S - 0.06, "the last row")
            yield SimpleNamespace(
                daemon=daemon, broker=broker, whole=whole, parts=parts, metrics=scraped, fps=fps,
                start_s=daemon.get(f"{RX}integrations/{whole}?bins=1")["time"],
                bin_hz=RATE_HZ / fft_size, rbw_hz=NOISE_BINS[window] * RATE_HZ / fft_size)
        finally:
            daemon.stop()


def test_an_integration_in_json_and_csv(site):
    for query in "bins=4096", "bins=700&merge=mean":
        path = f"integrations/{site.whole}?{query}"
        reply, rows = site.daemon.get(RX + path), table(site.daemon, f"{path}&format=csv")
        assert reply["noise_bandwidth_hz"] == approx(site.rbw_hz, rel=1e-4)
        assert_spectrum(frequencies_of(reply, len(rows)), reply["mean_dbfs"], site.rbw_hz, 0.2)
        frequencies_hz, levels_dbm = (np.array([float(row[key]) for row in rows])
                                      for key in ("frequency_hz", "mean_dbm"))
        assert_spectrum(frequencies_hz, levels_dbm - CALIBRATION_DB, site.rbw_hz, 0.2)

    rows = table(site.daemon, f"integrations/{site.parts}?series=true&format=csv&bins=1&"
                 + CALL.band())
    assert len(rows) == 6
    for row in rows:
        from_s = datetime.datetime.fromisoformat(row["time"]).timestamp() - site.start_s
        length_s = float(row["duration_s"])
        on_s = min(from_s + length_s, CALL.start_s + CALL.on_s) - max(from_s, CALL.start_s)
        level = 10 ** ((float(list(row.values())[-1]) - CALL.level_dbfs) / 10)
        assert level == approx(max(on_s, 0) / length_s, abs=0.02)


def test_measurements(site):
    def measure(query):
        return site.daemon.get(f"{RX}measure?integration={site.whole}&{query}")

    for signal in *SIGNALS, QUIET:
        reply = measure(signal.band())
        assert (reply["channel_power_dbfs"], reply["channel_power_dbm"] - CALIBRATION_DB) == approx(
            (band_dbfs(signal),) * 2, abs=0.12), signal
    assert reply["density_dbfs_hz"] == approx(DENSITY_DBFS_HZ, abs=0.05)
    assert reply["floor_dbfs"] == approx(DENSITY_DBFS_HZ + to_db(site.rbw_hz), abs=0.1)
    assert reply["peaks"] == []

    reply = measure(f"{CHANNEL.band()}&occupied_percent=90")
    assert [reply[f"occupied_{edge}_hz"] - CHANNEL.frequency_hz for edge in ("start", "stop")
            ] == approx([-9000, 9000], abs=60)
    for peak, signal in zip(measure("peaks=4")["peaks"], [STRONG, CALL, BURSTS, WEAK], strict=True):
        assert peak["frequency_hz"] == approx(signal.frequency_hz, abs=site.bin_hz / 20)
        assert (peak["level_dbfs"], peak["level_dbm"] - CALIBRATION_DB) == approx(
            (signal.mean_dbfs,) * 2, abs=0.1), signal


def test_metrics(site):
    assert site.metrics["band_power_dbfsA"] == approx(band_dbfs(CHANNEL), abs=0.1)
    assert site.metrics["band_power_dbmA"] == approx(band_dbfs(CHANNEL) + CALIBRATION_DB, abs=0.1)
    assert site.metrics["band_power_dbfsB"] == approx(band_dbfs(BURSTS), abs=0.5)
    strongest_dbfs = BURSTS.level_dbfs + to_db(min(BURSTS.on_s * site.fps, 1))
    assert site.metrics["band_max_power_dbfsB"] == approx(strongest_dbfs, abs=0.15)
    expected = {"frequency_hertz": CENTRE_HZ, "sample_rate_hertz": RATE_HZ,
                "samples_in_total": RATE_HZ * DURATION_S, "samples_dropped_total": 0,
                "frames_clipped_total": 0, "events_total": EVENT_COUNT}
    assert expected.items() <= metrics(site.daemon).items()


@pytest.mark.parametrize("span_s", [0, 3600, 365 * 86400])
def test_each_bands_power_and_duty(site, span_s):
    period = f"&pad=true&from={site.start_s - span_s}&to={site.start_s + 1000}" * (span_s > 0)
    for signal in *SIGNALS, QUIET:
        reply = site.daemon.get(f"{RX}band?{signal.band()}{period}")
        weights, power_db, duty = (np.nan_to_num(np.array(reply[key], float))
                                   for key in ("observed_s", "power", "duty"))
        assert to_db(np.average(10 ** (power_db / 10), weights=weights)) == approx(
            band_dbfs(signal), abs=0.4), signal
        assert np.average(duty, weights=weights) == approx(
            signal.duty * (signal is not QUIET), rel=0.05, abs=0.002), signal
        assert weights.sum() == approx(DURATION_S, abs=0.1) and reply["bound"] is None


def test_a_band_in_csv(site):
    (row,) = table(site.daemon, f"band?{BURSTS.band()}&rows=1&unit=dbm&format=csv")
    assert [float(row[key]) - CALIBRATION_DB for key in ("power_dbm", "peak_dbm")] == approx(
        [band_dbfs(BURSTS), BURSTS.level_dbfs], abs=0.5)
    assert float(row["duty"]) == approx(BURSTS.duty, rel=0.03)
    (row,) = table(site.daemon, f"band?{CHANNEL.band()}&rows=1&format=csv")
    assert float(row["occupancy"]) == approx(2 / 3, abs=2 * site.rbw_hz / 30_000)


def test_the_history_in_each_format(site):
    (tuning,) = site.daemon.get(f"{RX}tunings")["tunings"]
    assert (tuning["from"], tuning["to"]) == approx((site.start_s, site.start_s + DURATION_S),
                                                    abs=1.1)
    assert (tuning["start_hz"], tuning["stop_hz"]) == approx(
        CENTRE_HZ - site.bin_hz / 2 + np.array([-0.5, 0.5]) * RATE_HZ, abs=0.01)
    assert (tuning["gain_db"], tuning["calibration_db"]) == (None, CALIBRATION_DB)

    for bins in 4096, 700:
        path = f"{RX}history?rows=1&bins={bins}"
        reply = site.daemon.get(f"{path}&unit=dbm")
        levels_dbfs = np.array(reply["rows"][0]) - CALIBRATION_DB
        assert_spectrum(frequencies_of(reply, levels_dbfs.size), levels_dbfs, site.rbw_hz, 0.4)
        head, (levels_dbfs,) = history.decode(
            site.daemon.request("GET", f"{path}&format=binary").body)
        assert_spectrum(frequencies_of(head, head["bins"]), levels_dbfs, site.rbw_hz, 0.6)
        cells = site.daemon.request("GET", f"{path}&format=csv").body.decode().split(", ")
        assert_spectrum(float(cells[2]) + float(cells[4]) * np.arange(len(cells) - 7), cells[6:-1],
                        site.rbw_hz, 0.4)


def colour_places(pixels):
    """Where each pixel lies on the colour bar, from 0 to 1."""
    places = np.linspace(0, 1, 256)
    bar = np.transpose([np.interp(places, np.linspace(0, 1, len(COLOURS)), channel)
                        for channel in np.transpose(COLOURS)])
    return places[abs(pixels[:, None] - bar).sum(2).argmin(1)]


def column_of(signal, columns):
    return int((signal.offset_hz / RATE_HZ + 0.5) * columns)


def test_the_historys_picture(site):
    """Its colours run from the noise to the strongest cell, and its time runs down."""
    body = site.daemon.request("GET", f"{RX}history?format=png").body
    reply = site.daemon.get(f"{RX}history?bins=1024")

    pixels = np.asarray(Image.open(io.BytesIO(body)).convert("RGB"), float)
    plot_px = np.flatnonzero(pixels[:, 160].sum(1) < 100)
    rows_px = (plot_px.size + 1) / len(reply["rows"])

    def row_at(time_s):
        row = int(site.start_s + time_s - reply["from"])
        return colour_places(pixels[int(plot_px[0] + (row + 0.5) * rows_px), 150:150 + 1024])

    bottom_db = np.floor(DENSITY_DBFS_HZ + to_db(site.rbw_hz) - 0.5)
    top_db = np.ceil(np.max(reply["rows"]))
    assert bottom_db + row_at(6)[column_of(CHANNEL, 1024)] * (top_db - bottom_db) == approx(
        CHANNEL.level_dbfs + to_db(site.rbw_hz / CHANNEL.width_hz), abs=1.5)
    assert row_at(6).argmax() == approx(column_of(STRONG, 1024), abs=1)
    assert [row_at(time_s)[column_of(CALL, 1024)] > 0.7 for time_s in (1, 3.3, 9.5, 11.8)] == [
        False, True, True, False]


def assert_events(found, start_s, drift=0):
    assert len(found) == EVENT_COUNT
    for signal in KEYED:
        own = [event for event in found if abs(event["peak_hz"] - signal.frequency_hz) < 5000]
        for event, time_s in zip(own, signal.starts_s, strict=True):
            assert event["time"] - start_s == approx(
                time_s, abs=0.002 + drift * (time_s + signal.on_s))
            assert event["duration_s"] == approx(signal.on_s, abs=0.002)
            assert event["peak_hz"] == approx(signal.frequency_hz, abs=DETECTOR_BIN_HZ / 20)
            assert event["frequency_hz"] == approx(signal.frequency_hz, abs=DETECTOR_BIN_HZ / 4)
            # The highest FFT has the noise that helped it most.
            assert -0.1 < event["peak_dbfs"] - signal.level_dbfs < 0.45
            assert event["snr_db"] == approx(
                signal.level_dbfs - DENSITY_DBFS_HZ - to_db(event["bandwidth_hz"]), abs=1)
            assert not event["truncated"] and not event["clipping"]


def test_events_their_capture_and_mqtt(site, samples):
    wait_for_captures(site.daemon, 1)
    found = wait_for(lambda: events(site.daemon, "captured=true") and events(site.daemon,
                                                                             "limit=1000"))
    assert_events(found, site.start_s, PIPE_DRIFT)
    assert [event["peak_dbm"] - event["peak_dbfs"] for event in found] == approx(
        [CALIBRATION_DB] * EVENT_COUNT, abs=0.11)
    (call,) = [event for event in found if event["rules"] == ["call"]]
    published = json.loads(site.broker.collect("roof/main/event", 1)[0])
    assert {**published, "capture": None} == {**call, "capture": None}

    (recording,) = sigmf.recordings_in(site.daemon.request("GET", call["capture"], owner=True))
    (segment,), (note,) = recording.segments, recording.annotations
    first = segment["global_index"]
    assert recording.data == samples[first:first + recording.count].tobytes()
    assert (recording.info["sample_rate"], segment["frequency"]) == (RATE_HZ, CENTRE_HZ)
    assert segment["spectrumd:calibration_db"] == approx(CALIBRATION_DB)
    assert segment["time"] - site.start_s == approx(first / RATE_HZ, abs=PIPE_DRIFT * DURATION_S)
    assert (first / RATE_HZ, recording.count / RATE_HZ) == approx(
        (CALL.start_s - 0.25, CALL.on_s + 0.5), abs=0.003)
    assert (note["sample_start"] / RATE_HZ, note["sample_count"] / RATE_HZ) == approx(
        (0.25, CALL.on_s), abs=0.002)
    assert note["freq_lower_edge"] < CALL.frequency_hz < note["freq_upper_edge"]


def test_detect(samples):
    result = run("detect", "-", *INPUT, input=samples.tobytes(), text=False)
    assert_events([json.loads(line) for line in result.stdout.splitlines()], 0)


def test_psd_and_its_picture(samples, tmp_path):
    result = run("psd", "-", *INPUT, "--png", tmp_path / "a.png", input=samples.tobytes(),
                 text=False)
    frequencies_hz, mean_dbfs, _ = np.loadtxt(io.BytesIO(result.stdout), delimiter=",",
                                              skiprows=1).T
    rbw_hz = 1.5 * RATE_HZ / 4096
    assert_spectrum(frequencies_hz, mean_dbfs, rbw_hz, 0.1)

    # The traces' box is 1024 by 280 pixels from (84, 72), and spans -20 to -90 dBFS.
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), float)[:, 84:84 + 1024]
    is_mean = pixels[72:352, :, 2] > pixels[72:352, :, 0] + 40
    for signal, level_dbfs in [(QUIET, DENSITY_DBFS_HZ + to_db(rbw_hz)), (WEAK, WEAK.level_dbfs),
                               (CHANNEL, CHANNEL.level_dbfs + to_db(rbw_hz / CHANNEL.width_hz))]:
        column = column_of(signal, 1024)
        top_px = is_mean[:, column - 1:column + 2].any(1).argmax()
        assert -20 - top_px / 4 == approx(level_dbfs, abs=0.8), signal
    is_on = colour_places(pixels[384:384 + 511, column_of(CALL, 1024)]) > 0.8
    assert np.flatnonzero(is_on)[[0, -1]] / 512 * DURATION_S == approx(
        [CALL.start_s, CALL.start_s + CALL.on_s], abs=0.08)


def test_the_stream_in_each_encoding(serve, samples):
    daemon = serve("--source", "-", *INPUT, "--calibration", CALIBRATION_DB, "--no-events",
                   "--no-history", stdin=subprocess.PIPE)
    with daemon.stream() as stream:
        for second, encoding, tolerance_db in (0, "f32", 0.1), (1, "packed", 0.35):
            view = stream.view(start_hz=STRONG.frequency_hz - 3100, bins=200, merge="mean",
                               stop_hz=STRONG.frequency_hz + 47_000, encoding=encoding)
            daemon.send(samples[second * RATE_HZ:][:RATE_HZ].tobytes())
            frame = stream.frame()
            assert frame.bin_hz == view["bin_hz"] and frame.calibration_db == approx(CALIBRATION_DB)
            near = slice(0, 25)
            power = 10 ** (frame.mean[near] / 10) * frame.bin_hz / frame.noise_bandwidth_hz
            assert to_db(power.sum()) == approx(STRONG.level_dbfs, abs=tolerance_db)
            assert np.average(frame.frequencies_hz[near], weights=power) == approx(
                STRONG.frequency_hz, abs=frame.bin_hz / 2)


def test_power_reads_a_carrier_at_the_gain_that_it_names(dongles):
    tone_hz = 100_312_345
    dongles.plug(tones=[(tone_hz, -32)])
    result = run("power", "-f", "99M:101M:25k", "-w", "blackman-harris", "-i", 1, "-1",
                 env=dongles.env)
    gain_db = float(re.search(r"at a gain of (\S+) dB", result.stderr)[1])
    lines = [line.split(", ") for line in result.stdout.splitlines()]
    level_dbfs, frequency_hz = max((float(cell), int(cells[2]) + float(cells[4]) * index)
                                   for cells in lines for index, cell in enumerate(cells[6:-1]))
    assert frequency_hz == approx(tone_hz, abs=float(lines[0][4]) / 2)
    assert -0.95 < level_dbfs - (-32 + gain_db - 29.7) < 0.15  # the window loses up to 0.83 dB


def test_dbm_is_the_same_at_each_gain_of_a_dongle(serve, dongles):
    tone_hz, tone_dbm = 100_312_345, -32 + CALIBRATION_DB
    dongles.plug(tones=[(tone_hz, -32)])
    band = f"start_hz={tone_hz - 5000}&stop_hz={tone_hz + 5000}"
    daemon = serve("--frequency", "100M", "--gain", 29.7, "--calibration", CALIBRATION_DB,
                   "--no-events", env=dongles.env)
    for gain_db in 29.7, 38.6:
        assert daemon.patch(gain_db=gain_db).status == 200
        wait_for(lambda: gain_db in daemon.get(f"{RX}band?{band}")["gain_db"], "a row at that gain")
        for resolution in "", "&resolution_hz=40":
            reply = daemon.get(f"{RX}measure?{band}&seconds=0.2{resolution}")
            peak = reply["peaks"][0]
            assert (reply["channel_power_dbm"], peak["level_dbm"]) == approx((tone_dbm,) * 2,
                                                                             abs=0.3)
            assert peak["level_dbfs"] == approx(-32 + gain_db - 29.7, abs=0.3)
            assert peak["frequency_hz"] == approx(
                tone_hz, abs=daemon.status()["tuning_uncertainty_hz"] + reply["bin_hz"] / 20)
        assert metrics(daemon)["gain_db"] == approx(gain_db)
    for rows in 1000, 1:
        powers = daemon.get(f"{RX}band?{band}&unit=dbm&rows={rows}")["power"]
        assert all(power == approx(tone_dbm, abs=0.6) for power in powers if power), powers


def test_narrow_signals_all_over_the_band_do_not_raise_its_noise():
    """So a weak burst among them is found."""
    scene = Scene(2, 2_400_000)
    for index in range(16):
        scene.add(scene.carrier(1 - index / 50), 0.3 + index / 40, (index - 7.4) * 150e3, 30)
    scene.add(scene.carrier(0.05), 0.9, 15e3, 5)
    found = scene.detect()
    assert len(found) == 17 and all(event["bandwidth_hz"] < 20e3 for event in found)
