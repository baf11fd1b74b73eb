"""Files, stdin and the demo as the daemon's source."""

import os
import subprocess
import time
import wave

import numpy as np
import pytest

from support import signals
from support.daemon import run, wait_for
from support.process import wait_until_asleep

pytestmark = pytest.mark.asan

RAW = ["--format", "cs8", "--rate", "10M"]


def mean_spectrum(daemon, query="seconds=0.2"):
    daemon.wait_for_state("running")
    reply = daemon.spectrum(query)
    levels = np.array(reply["mean_dbfs"])
    return reply["start_hz"] + reply["bin_hz"] * np.arange(len(levels)), levels


def strongest(daemon, query="seconds=0.2"):
    frequencies_hz, levels = mean_spectrum(daemon, query)
    return frequencies_hz[levels.argmax()], levels.max()


def test_a_file_shorter_than_the_fft_loops_without_a_phase_jump(serve, tmp_path):
    path = signals.write(tmp_path / "x_10489550001Hz_256k.cs16", signals.tone(100, 64e3, 256e3))
    daemon = serve("--source", path)
    frequency_hz, level_dbfs = strongest(daemon)
    assert frequency_hz == 10489550001 + 64e3
    assert level_dbfs == pytest.approx(-6.02, abs=0.05)


def test_an_8_bit_wav_plays_at_its_own_rate(serve, tmp_path):
    path = tmp_path / "baseband_137100000Hz_12-30-01_02-03-2024.wav"
    samples = signals.noise(250000, -30)
    samples[:5000] += signals.tone(5000, 50e3, 250e3)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 1, 250000, 0, "NONE", ""))
        file.writeframes(signals.encode(samples, "cu8"))

    began_s = time.monotonic()
    daemon = serve("--source", path, "--fft-size", "256")
    starts = []
    with daemon.stream() as stream:
        was_on = True
        while len(starts) < 2:
            frame = stream.frame()
            is_on = frame.peak.max() > -12
            if is_on and not was_on:
                assert frame.frequencies_hz[frame.peak.argmax()] == pytest.approx(137.15e6, abs=1e3)
                starts.append(frame.first_sample / frame.sample_rate_hz)
            was_on = is_on
    assert starts[1] - starts[0] == pytest.approx(1, abs=0.1)
    assert daemon.status()["samples_in"] <= 250e3 * (time.monotonic() - began_s)


@pytest.mark.tsan
def test_a_file_that_vanishes_is_awaited_and_its_path_stays_private(serve, tmp_path):
    samples = signals.noise(1000)
    path = signals.write(tmp_path / "secret_250k.cu8", samples)
    daemon = serve("--source", path)
    daemon.wait_for_state("running")
    path.write_bytes(b"")
    daemon.wait_for_state("waiting")
    wait_for(lambda: "secret" in daemon.get("status", owner=True)["receivers"]["main"]["error"])
    for route in ("status", "receivers/main/capabilities"):
        assert "secret" not in str(daemon.get(route))
    signals.write(path, samples)
    daemon.wait_for_state("running")


@pytest.mark.parametrize("name, flags, cause", [
    ("x_2.4M.cu8", [], "--rate"),
    ("x_250k.raw", [], "--format"),
    ("x.cu8", ["--rate", "0"], "rate"),
    ("-", ["--format", "cu8"], "--rate"),
])
def test_a_source_that_lacks_a_label_does_not_start(tmp_path, name, flags, cause):
    (tmp_path / name).write_bytes(bytes(10000))
    done = run("--listen", "127.0.0.1:0", "--state-dir", "state", "--source", name, *flags,
               cwd=tmp_path)
    assert done.returncode in (1, 2)
    assert cause in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.tsan
def test_stdin_may_split_anywhere_stall_and_end(serve):
    daemon = serve("--source", "-", "--format", "cf32", "--rate", "256k", stdin=subprocess.PIPE)
    data = signals.encode(signals.tone(1 << 20, -32e3, 256e3), "cf32")
    with daemon.process.stdin as pipe:
        for at in range(0, 99, 3):
            os.write(pipe.fileno(), data[at:at + 3])
            time.sleep(0.002)
        assert "writer" in daemon.wait_for_state("stalled")["error"]
        pipe.write(data[99:] + b"odd")
    daemon.wait_for_state("ended")
    wait_for(lambda: daemon.status()["samples_processed"] == 1 << 20, "the last samples")
    reply = daemon.spectrum("bins=4096")
    assert reply["start_hz"] + reply["bin_hz"] * np.argmax(reply["mean_dbfs"]) == -32e3
    assert max(reply["mean_dbfs"]) == pytest.approx(-6.02, abs=0.05)

    status = daemon.status()
    assert (status["samples_in"], status["samples_dropped"]) == (1 << 20, 0)
    wait_until_asleep(daemon.process.pid)
    spectrum_counts = ["samples_in", "samples_processed", "samples_dropped", "frames", "state"]
    later = daemon.status()
    assert [later[key] for key in spectrum_counts] == [status[key] for key in spectrum_counts]


def test_a_fifo_with_no_writer_blocks_neither_start_nor_exit(serve, tmp_path):
    os.mkfifo(tmp_path / "x_250k.cu8")
    daemon = serve("--source", tmp_path / "x_250k.cu8")
    assert daemon.status()["state"] in ("starting", "stalled")
    daemon.stop()


def test_the_demo_is_labelled_and_stays_put_when_tuned(serve):
    def carrier():
        return strongest(daemon, "start_hz=100.04e6&stop_hz=100.06e6&seconds=0.5")

    daemon = serve("--source", "demo", "--window", "flattop")
    frequency_hz, level_dbfs = carrier()
    assert frequency_hz == pytest.approx(100.05e6, abs=600)
    assert daemon.status()["synthetic"]

    with daemon.stream() as stream:
        assert daemon.patch(frequency_hz=99.7e6, sample_rate_hz=1e6, gain_db=20).status == 200
        while stream.frame().sample_rate_hz != 1e6:
            pass
    assert carrier() == (pytest.approx(100.05e6, abs=600), pytest.approx(level_dbfs - 10, abs=0.5))


@pytest.mark.parametrize("name, flags, seconds, peak_hz, within_hz", [
    ("g001_868.3M_250k.cu8", [], 1.573, 868.3e6 - 60425, 62),
    ("dmr_call_48k.sigmf-meta", [], 0.5, 446006250, 2500),
    ("meteor_small.wav", [], 0.3, -96408, 55),
    ("rf-433.000.raw", [*RAW, "--frequency", "433M"], 0.1, 433922852, 2442),
    ("rf-433.000.raw", [*RAW, "--frequency", "433M", "--swap-iq"], 0.1, 432077148, 2442),
])
def test_real_recordings(serve, recordings, name, flags, seconds, peak_hz, within_hz):
    daemon = serve("--source", recordings / name, *flags)
    assert strongest(daemon, f"seconds={seconds}")[0] == pytest.approx(peak_hz, abs=within_hz)
