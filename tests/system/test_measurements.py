"""The spectrum, measure and integration routes."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import signals
from support.daemon import run, wait_for
from support.dongle import Dongles
from support.playback import CENTRE_HZ, RATE_HZ, TONE_HZ, feed, pipe, play

pytestmark = pytest.mark.asan

COUNT = 1 << 20


def measure(daemon, query=""):
    return daemon.get(f"receivers/main/measure?{query}")


def start_integration(daemon, query, owner=False):
    reply = daemon.request("POST", f"receivers/main/integrations?{query}", owner=owner)
    assert reply.status == 201, reply.body
    return f"receivers/main/integrations/{reply.json['key']}"


def band_of_noise(low_hz, high_hz, power_dbfs):
    spectrum = np.fft.fft(signals.noise(COUNT, 0, seed=2))
    offsets_hz = np.fft.fftfreq(COUNT, 1 / RATE_HZ)
    samples = np.fft.ifft(spectrum * ((offsets_hz >= low_hz) & (offsets_hz < high_hz)))
    return samples * np.sqrt(10 ** (power_dbfs / 10) / np.mean(np.abs(samples) ** 2))


def test_spectrum_is_cut_and_merged_as_asked(serve):
    daemon = pipe(serve)
    feed(daemon, signals.encode(signals.tone(98_304, RATE_HZ / 4, RATE_HZ) + signals.noise(98_304),
                                "cf32"))
    daemon.wait_for_state("ended")

    whole = daemon.spectrum()
    mean = np.array(whole["mean_dbfs"])
    assert (whole["start_hz"], whole["bin_hz"]) == (CENTRE_HZ - RATE_HZ / 2, RATE_HZ / 4096)
    assert len(mean) == 4096 and np.argmax(mean) == 3072

    half_open = daemon.spectrum(f"start_hz=100M&stop_hz={TONE_HZ}")
    assert half_open["start_hz"] == CENTRE_HZ
    assert half_open["mean_dbfs"] == whole["mean_dbfs"][2048:3072]

    assert daemon.spectrum("bins=512")["mean_dbfs"] == list(mean.reshape(512, 8).max(axis=1))
    averaged = daemon.spectrum("bins=512&merge=mean")
    assert averaged["mean_dbfs"] == pytest.approx(
        10 * np.log10((10 ** (mean / 10)).reshape(512, 8).mean(axis=1)), abs=0.001)
    assert averaged["peak_dbfs"] == list(np.reshape(whole["peak_dbfs"], (512, 8)).max(axis=1))

    reply = daemon.request("GET", "receivers/main/spectrum?seconds=1")
    assert reply.status == 503 and "ended" in reply.message
    assert daemon.patch(frequency_hz="1G").status == 200
    assert daemon.spectrum() == whole


def test_bad_requests_name_their_fault(serve):
    daemon = serve("--source", "demo")
    for query, cause in [("bins=0", "bins"), ("bins=1.5", "bins"), ("bins=many", "bins"),
                         ("start_hz=1G", "outside"), ("start_hz=101M&stop_hz=99M", "below"),
                         ("merge=sum", "merge"), ("seconds=-1", "seconds"),
                         ("seconds=nan", "seconds"), ("seconds=25h", "seconds"),
                         ("resolution_hz=0", "resolution_hz"), ("start=99M", "start_hz")]:
        reply = daemon.request("GET", f"receivers/main/spectrum?{query}", owner=True)
        assert reply.status == 400 and cause in reply.message, query
    assert daemon.request("GET", "receivers/other/spectrum").status == 404
    assert daemon.request("GET", "nothing").status == 404
    assert daemon.request("POST", "status", body="").headers["Allow"] == "GET"
    assert daemon.status()["synthetic"]


@pytest.mark.no_asan
def test_channel_power_is_right_for_every_window(serve, tmp_path):
    samples = (band_of_noise(-500e3, -300e3, -20) + signals.noise(COUNT, -70)
               + signals.tone(COUNT, 87_451 * RATE_HZ / COUNT, RATE_HZ, 0.1))
    daemon = play(serve, tmp_path, samples, "--calibration", "-30")
    for window in ["hann", "rect", "hamming", "blackman-harris", "flattop"]:
        assert daemon.patch(window=window).status == 200
        wide = measure(daemon, "start_hz=99.4M&stop_hz=99.8M&seconds=0.44")
        assert wide["channel_power_dbfs"] == pytest.approx(-20, abs=0.1), window
        assert wide["channel_power_dbm"] == pytest.approx(wide["channel_power_dbfs"] - 30)
        assert wide["density_dbfs_hz"] == pytest.approx(-20 - 10 * np.log10(400e3), abs=0.1)
        assert wide["occupied_bandwidth_hz"] == pytest.approx(198e3, rel=0.01)
        assert wide["occupied_start_hz"] == pytest.approx(99.501e6, abs=1000)
        narrow = measure(daemon, "start_hz=100.1M&stop_hz=100.3M")
        assert narrow["channel_power_dbfs"] == pytest.approx(-20, abs=0.05), window


def test_peaks_are_listed_once_each_and_finer_bins_split_them(serve, tmp_path):
    step_hz = RATE_HZ / 4096
    close_hz = 4 * RATE_HZ / 65536
    samples = signals.noise(COUNT) + sum(
        signals.tone(COUNT, offset_hz, RATE_HZ, amplitude) for offset_hz, amplitude in
        [(-1000 * step_hz, 0.01), (500 * step_hz, 0.1), (0, 0.2), (close_hz, 0.1)])
    daemon = play(serve, tmp_path, samples)
    result = measure(daemon, "seconds=0.4")
    assert [peak["frequency_hz"] - CENTRE_HZ for peak in result["peaks"]] == pytest.approx(
        [0, 500 * step_hz, -1000 * step_hz], abs=step_hz / 10)
    assert result["peaks"][1]["level_dbfs"] == pytest.approx(-20, abs=0.05)
    assert result["peaks"][1]["level_dbm"] is None
    assert result["floor_dbfs"] == pytest.approx(-40 + 10 * np.log10(1.5 / 4096), abs=0.1)
    assert len(measure(daemon, "peaks=1")["peaks"]) == 1

    fine = measure(daemon, "start_hz=99.999M&stop_hz=100.001M&resolution_hz=50&peaks=2")
    assert [peak["frequency_hz"] - CENTRE_HZ for peak in fine["peaks"]] == [0, close_hz]


@pytest.mark.no_asan
def test_peaks_give_a_carriers_own_level_between_bins(serve, tmp_path):
    step_hz = RATE_HZ / 4096
    # Whole numbers of cycles, so that the file loops. The strongest lies midway between two bins.
    planted = [(500.5, -20), (-700, -20.5), (1200.25, -30), (-1500.109375, -40)]
    samples = band_of_noise(100e3, 120e3, -33) + signals.noise(COUNT, -60) + sum(
        signals.tone(COUNT, bins * step_hz, RATE_HZ, 10 ** (dbfs / 20)) for bins, dbfs in planted)
    daemon = play(serve, tmp_path, samples, "--calibration", "-30")
    for window in ["hann", "rect", "hamming", "blackman-harris", "flattop"]:
        assert daemon.patch(window=window).status == 200
        *carriers, wide = measure(daemon, "seconds=0.2&peaks=5")["peaks"]
        assert not wide["carrier"] and 100e3 <= wide["frequency_hz"] - CENTRE_HZ < 120e3
        for peak, (bins, dbfs) in zip(carriers, planted):
            assert (peak["frequency_hz"] - CENTRE_HZ) / step_hz == pytest.approx(bins, abs=0.05)
            assert peak["level_dbm"] == pytest.approx(dbfs - 30, abs=0.1), window
    assert not measure(daemon, "start_hz=98.8M&stop_hz=101.2M")["partial"]
    half = measure(daemon, "start_hz=101.1M&stop_hz=101.3M")
    assert half["partial"] and half["bandwidth_hz"] == pytest.approx(100e3, abs=step_hz)


def test_noise_falls_with_the_root_of_time(serve):
    daemon = pipe(serve, iq_format="cu8")
    times_s = [0.12, 1.2, 12]
    paths = [start_integration(daemon, f"seconds={seconds}") for seconds in times_s]
    assert daemon.get(paths[0])["done_s"] == 0
    feed(daemon, np.random.default_rng(3).bytes(2 * 13 * RATE_HZ))
    daemon.wait_for_state("ended")

    results = [daemon.get(path) for path in paths]
    assert [result["state"] for result in results] == ["done"] * 3
    assert [result["duration_s"] for result in results] == pytest.approx(times_s, abs=0.041)
    for result in results:
        power = 10 ** (np.array(result["mean_dbfs"]) / 10)
        # Half-overlapped Hann windows are 1/6 correlated, which adds 2/36 to the variance.
        expected = np.sqrt((1 + 2 / 36) / result["ffts"])
        assert power.std() / power.mean() == pytest.approx(expected, rel=0.06)


@pytest.mark.tsan
def test_a_retune_interrupts_integrations_but_a_calibration_does_not(serve, tmp_path):
    daemon = play(serve, tmp_path, signals.tone(4096, RATE_HZ / 4, RATE_HZ))
    path = start_integration(daemon, "seconds=2h", owner=True)
    with ThreadPoolExecutor() as pool:
        direct = pool.submit(daemon.request, "GET", "receivers/main/spectrum?seconds=50")
        wait_for(lambda: daemon.get(path)["done_s"] > 0.5, "progress")
        assert daemon.patch(calibration_db=-10, frequency_hz=CENTRE_HZ).status == 200
        assert daemon.get(path)["state"] == "running"
        assert daemon.patch(converter_offset_hz="9750M", frequency_hz="9850M").status == 200
        assert direct.result().status == 409

    kept = daemon.get(path)
    assert kept["state"] == "interrupted" and kept["start_hz"] == CENTRE_HZ - RATE_HZ / 2
    assert measure(daemon, f"integration={kept['key']}")["peaks"][0]["frequency_hz"] == TONE_HZ
    assert measure(daemon)["peaks"][0]["frequency_hz"] == TONE_HZ + 9750e6
    assert daemon.request("DELETE", path).status == 200
    assert daemon.request("GET", path).status == 404


def test_version_and_unknown_commands():
    assert run("--version").stdout.startswith("spectrumd 0.")
    assert "psd" in run("--help").stdout
    result = run("pds")
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and "pds" in result.stderr


def test_an_integration_holds_nothing_from_before_its_request(serve):
    daemon = serve("--source", "demo", "--fps", "2")
    wait_for(lambda: daemon.status()["frames"], "a frame")
    asked = time.time()
    assert daemon.spectrum("seconds=0.1&start_hz=1.002e+08")["time"] > asked - 0.1


def test_an_unplugged_dongle_gives_its_last_frame_and_then_no_stale_ones(serve, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    dongles.plug()
    daemon = serve("--fps", "0.01", env=dongles.env)
    wait_for(lambda: daemon.status()["samples_in"] > 1e5, "samples")
    dongles.unplug()
    wait_for(lambda: daemon.status()["frames"] == 1, "the unfinished frame", timeout_s=30)
    reply = daemon.request("GET", "receivers/main/measure")
    assert reply.status == 503 and "waiting" in reply.message


def test_one_guests_integrations_leave_room_for_others(serve):
    daemon = serve("--source", "demo", "--trusted-proxies", "127.0.0.1")

    def start_as(address):
        return daemon.request("POST", "receivers/main/integrations?seconds=9&resolution_hz=1",
                              headers={"X-Forwarded-For": address}).status

    assert [start_as("192.0.2.1") for _ in range(3)] == [201, 201, 429]
    assert [start_as(f"192.0.2.{host}") for host in range(2, 9)] == [201] * 6 + [429]
    assert len(daemon.spectrum("bins=4")["mean_dbfs"]) == 4


def test_a_wav_file_on_a_pipe_is_not_taken_for_samples(serve):
    wav = b"RIFF\xff\xff\xff\xffWAVE" + bytes(100_000)
    result = run("psd", "-", "--format", "cs16", "--rate", "1M", input=wav, text=False)
    assert result.returncode == 1 and b"WAV" in result.stderr
    daemon = pipe(serve)
    os.write(daemon.process.stdin.fileno(), wav[:8])
    time.sleep(0.3)  # so that the signature comes in two reads
    feed(daemon, wav[8:4000])
    wait_for(lambda: "WAV" in str(daemon.get("status", owner=True)), "the error")
    time.sleep(1)  # the source is tried again meanwhile
    status = daemon.get("status", owner=True)["receivers"]["main"]
    assert "WAV" in status["error"] and status["samples_in"] == 0
