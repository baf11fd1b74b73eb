"""`spectrumd psd`. Each pair of FFT size and format costs a compile, so tests share a few."""

import contextlib
import os
import pty
import re
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image
from scipy import signal

from support import signals
from support.commands import assert_fails, odd_driver
from support.daemon import BINARY, PATIENCE_S, run

RATE_HZ = 2_400_000
SCIPY_WINDOWS = {"hann": "hann", "rect": "boxcar", "hamming": "hamming",
                 "blackman-harris": "blackmanharris", "flattop": "flattop"}
FORMATS = {"cu8": ("u1", 127.5, 127.5), "cs8": ("i1", 0, 128), "cs16": ("<i2", 0, 32768),
           "cf32": ("<f4", 0, 1)}


def decode(data, iq_format):
    dtype, zero, full_scale = FORMATS[iq_format]
    return ((np.frombuffer(data, dtype).astype(float) - zero) / full_scale).view(complex)


def psd_lines(*arguments, **options):
    result = run("psd", *arguments, text=False, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    header, *lines = result.stdout.decode().splitlines()
    assert header == "frequency_hz,mean_dbfs,peak_dbfs"
    return lines


def psd(*arguments, **options):
    """Frequencies, means and peaks."""
    lines = psd_lines(*arguments, **options)
    assert re.fullmatch(r"(-?\d+(\.\d+)?[,\n])+", "\n".join(lines[:5000]) + "\n")
    return np.loadtxt(lines, delimiter=",").T


def assert_matches_scipy(table, samples, rate_hz, centre_hz=0, window="hann", overlap=0.5):
    frequencies_hz, mean_dbfs, peak_dbfs = table
    size = len(frequencies_hz)
    how = {"fs": rate_hz, "window": SCIPY_WINDOWS[window], "nperseg": size, "detrend": False,
           "noverlap": int(size * overlap), "scaling": "spectrum", "return_onesided": False}
    offsets_hz, mean = signal.welch(samples, **how)
    peak = signal.spectrogram(samples, **how)[2].max(axis=1)
    np.testing.assert_allclose(frequencies_hz, centre_hz + np.fft.fftshift(offsets_hz), 0, 1e-3)
    for ours, power in (mean_dbfs, mean), (peak_dbfs, peak):
        right = 10 * np.log10(np.fft.fftshift(power))
        strong = right > right.max() - 80
        assert strong.mean() > 0.05
        np.testing.assert_allclose(ours[strong], right[strong], 0, 0.05)


def busy_band(count):
    burst = signals.tone(count, -700e3, RATE_HZ, 0.2) * (np.arange(count) < count / 5)
    return signals.tone(count, 301_234, RATE_HZ, 0.3) + burst + signals.noise(count, -20)


@pytest.fixture
def capture(tmp_path):
    return signals.write(tmp_path / "capture_100M_2400k.cu8", busy_band(100_000))


@pytest.mark.parametrize("name, iq_format, header_bytes, rate_hz, centre_hz, needs_flags", [
    ("modes1.bin", "cu8", 0, 2e6, 1090e6, True),
    ("g001_868.3M_250k.cu8", "cu8", 0, 250e3, 868.3e6, False),
    ("rf-100.900-2.raw", "cs8", 0, 10e6, 100.9e6, True),
    ("rf-433.000.raw", "cs8", 0, 10e6, 433e6, True),
    ("dmr_call_48k.sigmf-data", "cf32", 0, 48e3, 446_006_250, False),
    ("meteor_small.wav", "cs16", 44, 222_222, 0, False),
])
def test_recordings_match_welch(recordings, name, iq_format, header_bytes, rate_hz, centre_hz,
                                needs_flags):
    flags = ["--format", iq_format, "--rate", rate_hz, "--frequency", centre_hz] * needs_flags
    samples = decode((recordings / name).read_bytes()[header_bytes:], iq_format)
    assert_matches_scipy(psd(recordings / name, *flags), samples, rate_hz, centre_hz)


@pytest.mark.parametrize("iq_format, size, window, overlap, count", [
    ("cu8", 4096, "hann", 0, 4_500_001),  # several batches
    ("cs8", 4096, "hamming", 0.3, 50_000),
    ("cs16", 4096, "flattop", 0.75, 50_000),
    ("cf32", 64, "rect", 0.9375, 150_000),  # summed in double
    ("cf32", 2400, "blackman-harris", 0.5, 50_000),
    ("cf32", 1009, "hann", 0.5, 50_000),  # odd and prime
    ("cf32", 1 << 18, "hann", 0.5, 1_000_000),
])
def test_generated_files_match_welch(tmp_path, iq_format, size, window, overlap, count):
    path = signals.write(tmp_path / f"band.{iq_format}", busy_band(count))
    table = psd(path, "--rate", RATE_HZ, "--fft-size", size, "--window", window,
                "--overlap", overlap)
    assert table.shape == (3, size)
    assert_matches_scipy(table, decode(path.read_bytes(), iq_format), RATE_HZ, 0, window, overlap)


def test_the_path_of_a_gpu_matches_welch(tmp_path):
    """Pinned slots, a queue for uploads and polled waits, on a CPU that claims to be a GPU."""
    path = signals.write(tmp_path / "band.cu8", busy_band(100_000))
    table = psd(path, "--rate", RATE_HZ, "--opencl", "gpu", "--png", tmp_path / "band.png",
                "--fft-size", 256, env=odd_driver(gpu=1))
    assert_matches_scipy(table, decode(path.read_bytes(), "cu8"), RATE_HZ)


@pytest.mark.parametrize("window, size", [
    *((window, size) for window in SCIPY_WINDOWS for size in (64, 2400)),
    ("flattop", 4096), ("hamming", 1 << 18), ("blackman-harris", 1 << 22)])
def test_levels_do_not_drift(tmp_path, window, size):
    path = tmp_path / "tone.cf32"
    path.write_bytes(signals.encode(signals.tone(4, 1, 4), "cf32") * (size // 4))
    lines = psd_lines(path, "--rate", RATE_HZ, "--fft-size", size, "--window", window)
    assert lines[size * 3 // 4] == "600000,-6.021,-6.021"


def test_frequencies_are_exact_past_32_bits(tmp_path):
    path = signals.write(tmp_path / "noise.cf32", signals.noise(5000))
    lines = psd_lines(path, "--rate", "2.4M", "--frequency", 10489550001, "--fft-size", 2400)
    assert [line.split(",")[0] for line in lines] == [
        str(10489550001 + 1000 * offset) for offset in range(-1200, 1200)]


def test_narrow_bins_keep_their_digits(tmp_path):
    path = signals.write(tmp_path / "noise.cf32", signals.noise(5000))
    for index, line in enumerate(psd_lines(path, "--rate", 1)):
        assert abs(Fraction(line.split(",")[0]) - Fraction(index - 2048, 4096)) < 1e-9


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_nothing_but_zeros_or_non_finite_samples_reads_the_floor(tmp_path, value):
    path = tmp_path / "blank.cf32"
    path.write_bytes(np.full(20_000, value, "<f4").tobytes())
    assert (psd(path, "--rate", "1M", "--png", tmp_path / "blank.png")[1:] == -200).all()


def test_swap_iq_mirrors_the_band(recordings):
    flags = [recordings / "rf-433.000.raw", "--format", "cs8", "--rate", "10M",
             "--frequency", "433M"]
    for switch, right_hz in ("--no-swap-iq", 433.923e6), ("--swap-iq", 432.077e6):
        frequencies_hz, mean_dbfs, _ = psd(*flags, switch)
        assert frequencies_hz[mean_dbfs.argmax()] == pytest.approx(right_hz, abs=1e3)


def test_the_centre_spike_goes_only_when_asked(tmp_path):
    path = signals.write(tmp_path / "noise.cu8",
                         signals.noise(4_000_000, -35) - (1 + 1j) * 0.1 / 127.5)
    kept, removed = (psd(path, "--rate", RATE_HZ, *flags)[1] for flags in ([], ["--remove-dc"]))
    assert kept[2048] > np.median(kept) + 9
    np.testing.assert_allclose(removed[2046:2051], np.median(removed), atol=0.4)
    np.testing.assert_allclose(removed[:2040], kept[:2040], atol=0.002)


def test_a_carrier_at_the_centre_stays(tmp_path):
    path = signals.write(tmp_path / "carrier.cf32", signals.tone(10_000, 0, RATE_HZ))
    assert psd_lines(path, "--rate", RATE_HZ)[2048] == "0,-6.021,-6.021"


@pytest.mark.tsan
def test_stdin_reads_as_the_file_does(capture):
    flags = ["--format", "cu8", "--rate", "2.4M", "--frequency", "100M"]
    assert psd_lines("-", *flags, input=capture.read_bytes()) == psd_lines(capture)


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.asan
def test_the_picture_puts_a_burst_in_its_place(tmp_path, is_piped):
    count = 6_000_000
    samples = signals.noise(count)
    samples[count // 2:count * 3 // 4] += signals.tone(count // 4, RATE_HZ / 4, RATE_HZ)
    path = signals.write(tmp_path / "burst.cu8", samples)
    flags = ["--format", "cu8", "--rate", RATE_HZ]
    table = psd("-" if is_piped else path, *flags, "--png", tmp_path / "burst.png",
                input=path.read_bytes() * is_piped)
    np.testing.assert_allclose(table, psd(path, *flags), 0, 0.002)

    lightness = np.asarray(Image.open(tmp_path / "burst.png").convert("L"))
    rows, columns = (np.flatnonzero((lightness < 100).mean(axis) > 0.35) for axis in (1, 0))
    top, left = rows[-1] - 511, columns[0]
    ys, xs = np.nonzero(lightness[top:top + 510, left + 2:left + 1022] > 200)
    assert np.median(xs) + 2 == pytest.approx(768, abs=3)
    assert (ys.min(), ys.max()) == pytest.approx((256, 384), abs=4)


def test_a_terminal_shows_progress_and_is_left_clean():
    terminal, program_side = pty.openpty()
    os.set_blocking(terminal, False)
    shown = b""
    with subprocess.Popen([BINARY, "psd", "-", "--format", "cu8", "--rate", "1M"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=program_side,
                          env={**os.environ, "TERM": "xterm"}) as process:
        for _ in range(100_000):
            process.stdin.write(bytes(1 << 20))
            with contextlib.suppress(BlockingIOError):
                shown += os.read(terminal, 4096)
                break
    os.close(program_side)
    os.set_blocking(terminal, True)
    with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as rest:
        while more := rest.read(4096):
            shown += more
    assert process.returncode == 0
    assert b"MS/s" in shown and shown.endswith(b"\r\x1b[K")


def test_less_than_one_window_is_refused(tmp_path):
    path = signals.write(tmp_path / "short.cu8", signals.noise(4095))
    for source in path, "-":
        result = run("psd", source, "--format", "cu8", "--rate", "1M", text=False,
                     input=path.read_bytes())
        assert_fails(result, 1, "4095 samples", "--fft-size")
        assert result.stdout == b""


@pytest.mark.asan
def test_bad_arguments_are_named(capture, tmp_path):
    assert_fails(run("psd"), 2, "FILE")
    assert_fails(run("psd", tmp_path / "absent.cu8"), 1, "absent.cu8")
    assert_fails(run("psd", capture, "--fft-size", 63), 2, "--fft-size")
    assert_fails(run("psd", capture, "--gain", 10), 2, "--gain")
    assert_fails(run("psd", capture, "--rate", 0), 1, "rate")
    assert_fails(run("psd", capture, "--png", tmp_path / "absent" / "a.png"), 1, "absent")


def test_the_picture_never_replaces_a_recording(capture):
    before = capture.read_bytes()
    assert_fails(run("psd", capture, "--png", capture), 2, "overwrite")
    assert capture.read_bytes() == before


def test_an_older_picture_is_replaced_whole(capture, tmp_path):
    picture = tmp_path / "old.PNG"
    picture.write_bytes(bytes(5_000_000))
    psd_lines(capture, "--png", picture)
    assert picture.read_bytes()[-8:-4] == b"IEND"
    assert_fails(run("psd", capture, "--png", "/dev/full"), 1, "No space")


def test_a_full_disk_is_an_error(capture):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([BINARY, "psd", capture], stdout=full, stderr=subprocess.PIPE,
                                timeout=PATIENCE_S, check=False)
    assert_fails(result, 1, "stdout", "No space")


@pytest.mark.tsan
def test_a_long_file_shared_among_threads_counts_each_window_once(tmp_path):
    """Against a pipe, which one thread reads. Clicks make a lost or doubled window show."""
    rng = np.random.default_rng(5)
    values = np.full(2 * 17_001_003, 128, np.uint8)
    values[rng.integers(0, len(values), 300)] = rng.integers(0, 256, 300)
    values[-5000] = 255
    path = tmp_path / "clicks.cu8"
    values.tofile(path)
    flags = "--rate", RATE_HZ, "--overlap", 0.9375
    piped = psd("-", "--format", "cu8", *flags, input=values.tobytes())
    np.testing.assert_allclose(psd(path, *flags), piped, atol=0.002)
