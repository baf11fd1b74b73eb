"""The arm64 daemon in QEMU and this machine's serve one recording. Only scripts/arm64 runs this."""

import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from support import daemon as harness
from support import signals
from support.bursts import events

FRAME_BYTES = 2 * 47 * 2048
FOLDER = harness.ROOT / "build-arm64"
RATE_HZ, CENTRE_HZ = 2_400_000, 433_920_000
TONE_HZ, TONE_DBFS = 312_700, -20
BURST_HZ, BURST_DBFS, BURST_START_S, BURST_S = -501_300, -26, 1.2, 0.06
BUILD_S = 1800  # PoCL's compiler is emulated too

pytestmark = pytest.mark.timeout(2 * BUILD_S)


def recording():
    samples = signals.noise(2 * RATE_HZ, -30)
    samples += signals.tone(len(samples), TONE_HZ, RATE_HZ, 10 ** (TONE_DBFS / 20))
    start, count = round(BURST_START_S * RATE_HZ), round(BURST_S * RATE_HZ)
    samples[start:start + count] += signals.tone(count, BURST_HZ, RATE_HZ, 10 ** (BURST_DBFS / 20))
    return signals.encode(samples, "cu8")


def observe(folder, data):
    """What a client sees. The pipe is fed a frame at a time, so that a slow daemon merges none."""
    daemon = harness.Daemon(folder, "--source", "-", "--format", "cu8", "--rate", RATE_HZ,
                            "--frequency", CENTRE_HZ, stdin=subprocess.PIPE)
    try:
        daemon.send(data[:FRAME_BYTES // 2])
        daemon.wait_for_state("running", timeout_s=BUILD_S)
        frames = []
        with daemon.stream(timeout=BUILD_S) as stream:
            stream.view(bins=4096)
            for start in range(FRAME_BYTES // 2, len(data) - FRAME_BYTES, FRAME_BYTES):
                daemon.send(data[start:start + FRAME_BYTES])
                frames.append(stream.frame())
        daemon.process.stdin.close()
        daemon.wait_for_state("ended")
        harness.wait_for(lambda: daemon.status()["events"]["state"] == "ended", timeout_s=BUILD_S)
        tone_hz = CENTRE_HZ + TONE_HZ
        band = f"start_hz={tone_hz - 3000}&stop_hz={tone_hz + 3000}"
        return SimpleNamespace(frames=frames, events=events(daemon),
                               peaks=daemon.get("receivers/main/history?trace=peak"),
                               band=daemon.get(f"receivers/main/band?{band}"))
    finally:
        daemon.stop()


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    data = recording()
    native = observe(tmp_path_factory.mktemp("native"), data)
    folder = tmp_path_factory.mktemp("arm64")
    program = folder / "spectrumd"
    program.write_text(f'#!/bin/sh\nexec "{FOLDER}/emulate" "{FOLDER}/spectrumd" "$@"\n')
    program.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "BINARY", program)
        return observe(folder, data), native


def test_frames(both):
    arm, native = (np.array([[each.mean, each.peak] for each in side.frames]) for side in both)
    print(f"{len(arm)} frames differ by at most {np.abs(arm - native).max():.2g} dB")
    assert arm == pytest.approx(native, abs=0.01)
    frame = both[0].frames[-1]
    near = np.abs(frame.frequencies_hz - CENTRE_HZ - TONE_HZ) < 3000
    power = np.sum(10 ** (frame.mean[near] / 10)) * frame.bin_hz / frame.noise_bandwidth_hz
    print(f"the tone reads {10 * np.log10(power):.3f} dBFS")
    assert 10 * np.log10(power) == pytest.approx(TONE_DBFS, abs=0.05)


def test_the_event(both):
    (arm,), (native,) = (side.events for side in both)
    print(arm, native, sep="\n")
    assert arm["duration_s"] == pytest.approx(BURST_S, abs=0.003)
    assert arm["frequency_hz"] == pytest.approx(CENTRE_HZ + BURST_HZ, abs=1200)
    assert arm["peak_dbfs"] == pytest.approx(BURST_DBFS, abs=1.5)
    for key, tolerance in {"duration_s": 1e-4, "frequency_hz": 2, "bandwidth_hz": 2,
                           "peak_dbfs": 0.11, "snr_db": 0.11}.items():
        assert arm[key] == pytest.approx(native[key], abs=tolerance), key


def test_the_history(both):
    # Rows follow the clock, so only what spans them all is the same in two runs.
    arm, native = (np.nanmax(np.array(side.peaks["rows"], float), axis=0) for side in both)
    print(f"peaks differ by at most {np.abs(arm - native).max():.2g} dB")
    assert arm == pytest.approx(native, abs=0.3)
    powers = [power for power in both[0].band["power"] if power is not None]
    print(f"the tone's band reads {powers} dBFS")
    assert powers and powers == pytest.approx([TONE_DBFS] * len(powers), abs=0.3)
