"""The SoapySDR source, through its RTL-SDR module over the emulated dongle."""

import json
import signal
import time
from pathlib import Path

import pytest

from support.daemon import BINARY, wait_for
from support.dongle import LIBRARY, SERIAL
from support.radio import (RETUNE_FLAGS, RETUNE_SCENE, assert_tone, change, check_retunes,
                           check_sweeps, frame_at, receive_for, wait_for_error)
from support.stream import SAMPLES_LOST

SOURCE = "soapy:driver=rtlsdr"

pytestmark = pytest.mark.skipif(
    b"libSoapySDR" not in Path(BINARY).read_bytes()
    or not any(Path("/usr/lib").glob("*/SoapySDR/modules*/librtlsdrSupport.so")),
    reason="needs a build with SoapySDR, and its RTL-SDR module")


@pytest.mark.parametrize(("flags", "iq_format"), [([], "cs8"), (["--format", "cf32"], "cf32")])
def test_ranges_come_from_the_radio_and_settings_reach_it(serve, dongles, flags, iq_format):
    dongles.plug(tones=[(100.3e6, -20), (433.92e6, -20)])
    daemon = serve("--source", SOURCE, "--window", "flattop", *flags, env=dongles.env)
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)

    assert daemon.get("config")["receivers"]["main"]["format"] == iq_format
    can = daemon.get("receivers/main/capabilities")
    assert (can["kind"], can["gains_db"][0], can["gains_db"][-1]) == ("soapy", 0, 49.6)
    assert can["sample_rate_ranges_hz"] == [[225001, 300000], [900001, 3200000]]
    assert "to 1.764" in daemon.patch(frequency_hz=2e9).message

    change(daemon, frequency_hz=433.5e6, sample_rate_hz=1.024e6, gain_db=19, bias_tee=True)
    assert_tone(frame_at(daemon, 433.5e6), 433.92e6, -30)
    assert (dongles.state()["gain_db"], dongles.state()["bias_tee"]) == (19.7, 1)
    assert daemon.status()["gain_in_use_db"] == 19.7
    daemon.stop()
    assert (dongles.state()["bias_tee"], dongles.state()["has_powered"]) == (0, 1)


def test_frequencies_pass_32_bits(serve, dongles):
    dongles.plug(tones=[(489.75e6, -20)])
    env = {**dongles.env, "LD_PRELOAD": f"{LIBRARY} {LIBRARY.with_name('libtransverter.so')}"}
    daemon = serve("--source", SOURCE, "--frequency", "10489550001", "--window", "flattop", env=env)
    frame = frame_at(daemon, 10489550001)
    assert frame.start_hz == 10489550001 - 1.2e6
    assert_tone(frame, 10489.75e6, -20)
    assert "to 11.764" in daemon.patch(frequency_hz=100e6).message


def test_an_overflow_is_flagged_and_counted(serve, dongles):
    """USB holds all of the pause, but the driver's ring of two buffers cannot take it at once."""
    dongles.plug()
    daemon = serve("--source", f"{SOURCE},buffers=2", env=dongles.env)
    before = receive_for(daemon, 0.3)["samples_dropped"]
    with daemon.stream() as stream:
        def pause_overflows():
            """Not always: the reader may happen to keep up with the backlog."""
            daemon.process.send_signal(signal.SIGSTOP)
            time.sleep(0.6)
            daemon.process.send_signal(signal.SIGCONT)
            return any(stream.frame().flags & SAMPLES_LOST for _ in range(30))

        wait_for(pause_overflows, "the flag")
    wait_for(lambda: daemon.status()["samples_dropped"] - before >= 131072, "a buffer's count")


def impostor(dongles, **env):
    return {**dongles.env, "LD_PRELOAD": f"{LIBRARY} {LIBRARY.with_name('libimpostor.so')}", **env}


@pytest.mark.parametrize(("driver", "highest_auto", "stages"), [
    ("HackRF", "AMP=0 LNA=40 VGA=62", {30: "AMP=0 LNA=16 VGA=14", 104: "AMP=14 LNA=40 VGA=50"}),
    ("SDRplay", "IFGR=20", {0: "IFGR=59", 30: "IFGR=29"}),
    ("Airspy", "LNA=14 MIX=14 VGA=10", {19.7: "LNA=6 MIX=5 VGA=10"}),
])
def test_each_known_radio_gets_its_gain_in_its_own_stages(serve, dongles, driver, highest_auto,
                                                          stages):
    """The stages go nowhere, so the noise stays too low, and auto goes as far as it may."""
    def wait_for_stages(expected):
        lines = "".join(f"stage {stage}\n" for stage in expected.split())
        wait_for(lambda: lines in daemon.log, expected)

    dongles.plug(noise_dbfs=-90, dither=0.05, mean_byte=127)
    daemon = serve("--source", SOURCE, env=impostor(dongles, SOAPY_DRIVER=driver))
    daemon.wait_for_state("running")
    wait_for_stages(highest_auto)
    assert "AMP=14" not in daemon.log
    for gain_db, expected in stages.items():
        change(daemon, gain_db=gain_db)
        wait_for_stages(expected)


def test_a_stream_that_has_stopped_is_not_polled_in_a_spin(serve, dongles):
    dongles.plug()
    daemon = serve("--source", SOURCE, env=impostor(dongles, SOAPY_STOPPED="1"))
    daemon.wait_for_state("stalled")
    assert 0 < daemon.log.count("empty read") < 5000


def test_a_blog_v4_gets_a_warning(serve, dongles):
    dongles.plug(blog_v4=1)
    daemon = serve("--source", SOURCE, env=dongles.env)
    wait_for(lambda: "Blog V4" in daemon.log, "the warning")


@pytest.mark.realtime
def test_no_frame_has_the_wrong_tuning(serve, dongles):
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1)
    check_retunes(serve("--source", SOURCE, *RETUNE_FLAGS, env=dongles.env), rounds=3, pause_s=0.2)


@pytest.mark.asan
def test_waits_for_its_radio_and_shares_it_with_no_other_receiver(serve, dongles, tmp_path):
    receivers = {"any": {"source": SOURCE}, "main": {"source": f"{SOURCE},serial={SERIAL}"}}
    (tmp_path / "config.json").write_text(json.dumps({"receivers": receivers}))
    daemon = serve("--config", tmp_path / "config.json", env=dongles.env)
    wait_for_error(daemon, "no such radio")
    dongles.plug()
    daemon.wait_for_state("running")
    dongles.unplug()
    wait_for_error(daemon, "no such radio")
    dongles.plug()
    daemon.wait_for_state("running")
    wait_for_error(daemon, "another receiver", receiver="any")
    assert daemon.status("any")["samples_in"] == 0


def test_a_radio_that_never_suited_gives_way_to_another(serve, dongles):
    dongles.plug()
    daemon = serve("--source", SOURCE, "--frequency", "2G", env=dongles.env)
    wait_for_error(daemon, "to 1.764")
    dongles.unplug()
    wait_for_error(daemon, "no such radio")
    dongles.plug("00000002")
    change(daemon, frequency_hz=100e6)
    daemon.wait_for_state("running")


def test_a_radio_that_lacks_the_format_is_neither_powered_nor_waited_for(serve, dongles):
    dongles.plug()
    daemon = serve("--source", SOURCE, "--format", "cu8", "--bias-tee", env=dongles.env)
    wait_for_error(daemon, "format: the radio has no cu8; it has cs8, cs16, cf32")
    dongles.unplug()
    dongles.plug("00000002")
    wait_for(lambda: dongles.state("00000002")["closes"] >= 2, "tries of the other radio")
    assert not dongles.state()["has_powered"]


@pytest.mark.realtime
def test_a_sweep_has_nothing_from_before_a_retune(serve, dongles):
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1)
    check_sweeps(serve("--source", SOURCE, env=dongles.env), 2)
