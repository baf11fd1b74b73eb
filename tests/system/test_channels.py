"""One channel out of a wide band: downloaded, captured by a rule, and read by the real rtl_433."""

import numpy as np
import pytest

from support import sensors, sigmf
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
