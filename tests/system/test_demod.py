"""`spectrumd demod`: the quality of each mode, and what the command does with its input."""

import subprocess

import numpy as np
import pytest

from support import signals
from support.commands import assert_fails
from support.daemon import BINARY, run
from support.audio import (MODES, RATE_HZ, between, frequency_modulate, from_wav, level_db,
                           pitch_of, sinad_db, transmit, worst_error_db)
from support.tools import find_tool

RATE = 240_000
# No FFT length fits it, so its channels come at another rate than the sound's.
ODD_RATE = 271_371
OFFSET_HZ = 12_345.6


@pytest.fixture
def demod(tmp_path):
    def demodulate(samples, mode, *flags, rate=RATE, tune=OFFSET_HZ, iq_format="cf32"):
        path = signals.write(tmp_path / f"signal.{iq_format}", samples)
        result = run("demod", path, "--rate", rate, "--tune", tune, "--mode", mode, *flags,
                     text=False)
        assert result.returncode == 0, result.stderr
        sound = from_wav(result.stdout)
        assert len(result.stdout) == 44 + 2 * len(sound)
        assert len(sound) == round(len(samples) / rate * RATE_HZ)
        return sound

    return demodulate


@pytest.mark.parametrize("mode", MODES)
def test_a_tone_is_clean_and_has_no_clicks_beside_a_stronger_station(demod, mode):
    count = ODD_RATE // 2
    samples = (transmit(mode, count, OFFSET_HZ, ODD_RATE, amplitude=0.01)
               + signals.tone(count, -101e3, ODD_RATE, amplitude=0.5))
    sound = between(demod(samples, mode, "--agc", "fast", rate=ODD_RATE), 0.15, 0.45)
    assert sinad_db(sound, pitch_of(mode)) > 60
    assert worst_error_db(sound, pitch_of(mode)) < -50
    assert -12 < level_db(sound, pitch_of(mode)) < -2


@pytest.mark.parametrize("wanted, other", [("usb", "lsb"), ("lsb", "usb")])
def test_the_other_sideband_is_rejected(demod, wanted, other):
    pitches_hz = [300, 1700, 3000]
    samples = transmit(wanted, RATE // 2, OFFSET_HZ, RATE) + sum(
        transmit(other, RATE // 2, OFFSET_HZ, RATE, tone_hz=hz) for hz in pitches_hz)
    sound = between(demod(samples, wanted), 0.1, 0.4)
    assert max(level_db(sound, hz) for hz in pitches_hz) < level_db(sound) - 90


def test_the_passband_is_where_it_was_put_and_fixed_gain_is_exact(demod):
    gains_db = {500: None, 800: -6.02, 1000: 0, 7000: 0, 9000: -6.02, 9300: None}
    samples = sum(transmit("usb", RATE // 2, OFFSET_HZ, RATE, 0.01, hz) for hz in gains_db)
    flags = ["--low", 800, "--high", "9k", "--agc", "off", "--fixed-gain", "20 dB"]
    sound = between(demod(samples, "usb", *flags), 0.1, 0.4)
    for hz, gain_db in gains_db.items():
        level = level_db(sound, hz) + 26.02
        assert level < -80 if gain_db is None else level == pytest.approx(gain_db, abs=0.05)


@pytest.mark.parametrize("flags, constant_s", [([], 50e-6), (["--deemphasis", "75us"], 75e-6)])
def test_broadcast_fm_is_deemphasised_and_loses_its_pilot(demod, flags, constant_s):
    message = sum(signals.tone(RATE // 2, hz, RATE, 1).real for hz in [1000, 5000, 14000, 19000])
    sound = between(demod(frequency_modulate(message, 5e3, RATE), "wfm", *flags, tune=0), 0.1, 0.4)
    for hz in [5000, 14000]:
        expected = abs((1 + 2j * np.pi * 1000 * constant_s) / (1 + 2j * np.pi * hz * constant_s))
        assert level_db(sound, hz) - level_db(sound) == pytest.approx(20 * np.log10(expected),
                                                                      abs=0.2)
    assert level_db(sound, 19000) < level_db(sound) - 60


def test_narrow_fm_is_clean_at_full_deviation_and_beside_the_next_channel(demod):
    message = signals.tone(RATE // 2, 1000, RATE, 1).real
    full = 0.1 * frequency_modulate(message, 5e3, RATE)
    crowded = (transmit("nfm", RATE // 2, 0, RATE)
               + transmit("nfm", RATE // 2, 12.5e3, RATE, tone_hz=700))
    for samples in [full, crowded]:
        assert sinad_db(between(demod(samples, "nfm", tune=0), 0.1, 0.4)) > 45


def test_multimon_ng_decodes_dtmf_from_noisy_narrow_fm_at_full_deviation(demod):
    keys, length = "123A456B789C*0#D", RATE // 10
    message = np.concatenate([
        part for row in [697, 770, 852, 941] for column in [1209, 1336, 1477, 1633]
        for part in [np.zeros(length // 2),
                     (signals.tone(length, row, RATE) + signals.tone(length, column, RATE)).real]])
    samples = frequency_modulate(message, 5e3, RATE) * signals.tone(len(message), 50.3e3, RATE, 0.1)
    sound = demod(samples + signals.noise(len(samples), -30), "nfm", "--frequency", "145M",
                  tune="145.05 MHz", iq_format="cu8")
    at_22050 = np.interp(np.arange(0, len(sound), RATE_HZ / 22050), np.arange(len(sound)), sound)
    decoded = subprocess.run([find_tool("multimon-ng"), "-q", "-a", "DTMF", "-t", "raw", "-"],
                             input=(at_22050 * 32767).astype("<i2").tobytes(),
                             stdout=subprocess.PIPE, check=True).stdout.decode()
    assert "".join(decoded.replace("DTMF:", "").split()) == keys


def test_the_squelch_passes_a_transmission_and_none_of_the_noise_around_it(demod):
    seconds = np.arange(RATE) / RATE
    samples = transmit("nfm", RATE, OFFSET_HZ, RATE) * ((seconds > 0.31) & (seconds < 0.69))
    sound = demod(samples + signals.noise(RATE, -60), "nfm", "--squelch", -40)
    assert not between(sound, 0, 0.305).any() and not between(sound, 0.7, 1).any()
    assert sinad_db(between(sound, 0.4, 0.68)) > 40


def test_the_agc_levels_steps_without_overshoot_and_gets_over_a_crash(demod):
    amplitudes = np.repeat([0.001, 0.5, 0.5], RATE // 2)
    samples = transmit("usb", len(amplitudes), OFFSET_HZ, RATE, amplitudes)
    samples[RATE // 10] = 100
    sound = demod(samples, "usb")
    assert np.abs(sound).max() < 0.6
    for from_s in [0.3, 0.55]:
        assert level_db(between(sound, from_s, from_s + 0.1)) == pytest.approx(-6, abs=3)


def test_values_that_are_not_numbers_leave_no_trace(demod):
    samples = transmit("am", RATE // 2, OFFSET_HZ, RATE)
    samples[[100, 200, 300]] = [np.nan, np.inf, -3e38]
    assert sinad_db(between(demod(samples, "am", "--remove-dc"), 0.2, 0.45)) > 60


def test_zeros_are_silence_even_in_fm(demod):
    assert not demod(np.zeros(RATE // 4), "nfm").any()


@pytest.mark.parametrize("iq_format", ["cs8", "cs16"])
def test_swapped_iq_with_an_offset_is_put_right(demod, iq_format):
    samples = 1j * transmit("usb", RATE // 2, -500, RATE, 0.5).conj() + (0.2 - 0.1j)
    sound = demod(samples, "usb", "--swap-iq", "--remove-dc", tune=-500, iq_format=iq_format)
    assert sinad_db(between(sound, 0.3, 0.45)) > 40


def test_a_pipe_gives_an_endless_head_that_a_file_gets_corrected(tmp_path):
    data = signals.encode(transmit("am", 12345, 0, RATE), "cs16")
    flags = ["demod", "-", "--format", "cs16", "--rate", str(RATE), "--tune", "0", "--mode", "AM"]
    piped = run(*flags, input=data, text=False).stdout
    assert piped[40:44] == b"\xff" * 4 and len(piped) == 44 + 2 * 2469
    with (tmp_path / "sound.wav").open("wb") as file:
        subprocess.run([BINARY, *flags], input=data, stdout=file, check=True)
    saved = (tmp_path / "sound.wav").read_bytes()
    assert int.from_bytes(saved[40:44], "little") == 2 * 2469 and saved[44:] == piped[44:]


def test_the_squelch_finds_each_burst_of_the_dmr_call(recordings):
    result = run("demod", recordings / "dmr_call_48k.sigmf-meta", "--tune", "446.00625M", "--mode",
                 "nfm", "--squelch", -20, text=False)
    is_heard = from_wav(result.stdout).reshape(-1, RATE_HZ // 1000).any(axis=1)
    starts_ms = np.flatnonzero(np.diff(is_heard.astype(int)) > 0)
    assert starts_ms == pytest.approx(167 + 60 * np.arange(26), abs=6)


@pytest.mark.parametrize("flags, status, causes", [
    (["--mode", "am"], 2, ["--tune is missing"]),
    (["--tune", "0"], 2, ["--mode", "nfm"]),
    (["--tune", "0", "--mode", "dsb"], 2, ["--mode", "usb"]),
    (["--tune", "loud", "--mode", "am"], 2, ["--tune", "loud"]),
    (["--tune", "0", "--mode", "usb", "--high", "310"], 2, ["--high", "--low"]),
    (["--tune", "0", "--mode", "nfm", "--low", "-30k"], 2, ["--low", "-20000"]),
    (["--tune", "145M", "--mode", "am"], 1, ["--tune", "120 kHz", "--frequency"]),
    (["--tune", "120k", "--mode", "usb"], 1, ["passband"]),
    (["--tune", "0", "--mode", "am", "--rate", "10"], 1, ["1 kS/s"]),
])
def test_wrong_flags_are_named(tmp_path, flags, status, causes):
    path = signals.write(tmp_path / "signal.cf32", np.zeros(100))
    result = run("demod", path, *([] if "--rate" in flags else ["--rate", RATE]), *flags)
    assert_fails(result, status, *causes)
    assert result.stdout == ""
