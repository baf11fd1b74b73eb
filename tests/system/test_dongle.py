"""The daemon and the real librtlsdr, over the emulated dongle."""

import os
import shutil
import subprocess
import time

import numpy as np
import pytest

from support import sigmf
from support.daemon import run, wait_for
from support.dongle import LIBRARY, SERIAL
from support.faults import Faults
from support.radio import (RETUNE_FLAGS, RETUNE_SCENE, TUNING_HZ, assert_tone, change,
                           check_retunes, frame_at, receive_for, spike_db, wait_for_error)
from support.stream import SAMPLES_LOST

OTHER = "00000002"


@pytest.fixture
def start(serve, dongles):
    def start_daemon(*flags, state="running"):
        window = [] if "--window" in flags else ["--window", "flattop"]
        daemon = serve(*window, *flags, env=dongles.env)
        daemon.wait_for_state(state)
        return daemon

    return start_daemon


def test_rtl_power_finds_the_emulators_tone(dongles):
    if not shutil.which("rtl_power"):
        pytest.skip("rtl_power is not installed")
    dongles.plug(tones=[(433.92e6, -20)])
    done = subprocess.run(["rtl_power", "-f", "430M:438M:10k", "-i", "1", "-1"], check=True,
                          env={**os.environ, **dongles.env}, capture_output=True, timeout=60)
    hops = [np.array(line.split(b", ")[2:], float) for line in done.stdout.splitlines()]
    low_hz, _, step_hz, _, *levels = max(hops, key=lambda hop: hop[4:].max())
    assert low_hz + step_hz * np.argmax(levels) == pytest.approx(433.92e6, abs=step_hz)


@pytest.mark.tsan
def test_settings_reach_the_hardware(start, dongles):
    dongles.plug(tones=[(hz, -20) for hz in (100.3e6, 433.92e6, 24.05e6, 1765.95e6, 7.15e6)])
    daemon = start()
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)

    assert change(daemon, frequency_hz=433.5e6, gain_db=20)["gain_db"] == 19.7
    assert_tone(frame_at(daemon, 433.5e6), 433.92e6, -30)

    # At 24 MHz librtlsdr's own choice of filter would land on 1.6 GHz and report success.
    change(daemon, frequency_hz=24e6, sample_rate_hz=250e3)
    assert_tone(frame_at(daemon, 24e6), 24.05e6, -30)
    change(daemon, frequency_hz=1766e6)
    assert_tone(frame_at(daemon, 1766e6), 1765.95e6, -30)

    change(daemon, frequency_hz=7.1e6, direct_sampling="q", sample_rate_hz=1.024e6)
    assert_tone(frame_at(daemon, 7.1e6), 7.15e6, -20)
    assert dongles.state()["direct_sampling"] == 2

    # Leaving direct sampling resets the tuner's gain and filter.
    change(daemon, frequency_hz=100.1e6, direct_sampling="off")
    assert_tone(frame_at(daemon, 100.1e6), 100.3e6, -30)

    rate_hz = change(daemon, frequency_hz=100.2e6, sample_rate_hz=2345678)["sample_rate_hz"]
    frame_at(daemon, 100.2e6)
    assert rate_hz != 2345678
    assert dongles.state()["sample_rate_hz"] == pytest.approx(rate_hz, abs=0.001)
    assert dongles.state()["opens"] == 1
    assert "PLL" not in daemon.log


def test_ppm_corrects_the_crystal(start, dongles):
    dongles.plug(ppm=60, tones=[(1090.2e6, -20)])
    assert_tone(frame_at(start("--frequency", "1090M", "--ppm", "60"), 1090e6), 1090.2e6, -20)
    assert dongles.state()["sample_rate_hz"] == pytest.approx(2.4e6, abs=1)


def test_what_the_hardware_cannot_do_is_refused(start, dongles):
    dongles.plug()
    daemon = start()
    refusals = [({"frequency_hz": hz}, "24 MHz to 1.766 GHz") for hz in (1e3, 1.8e9, 2**32 + 1e8)]
    refusals += [({"sample_rate_hz": hz}, "225001 to 300000 and 900001 to 3200000")
                 for hz in (0, 225000, 300001, 768000, 900000, 3200001)]
    refusals += [({"direct_sampling": "q"}, "28.8 MHz"), ({"ppm": 500}, "ppm")]
    for settings, cause in refusals:
        reply = daemon.patch(**settings)
        assert reply.status == 400 and cause in reply.message, (settings, reply.body)
    frame_at(daemon, 100e6)
    assert dongles.state()["frequency_hz"] == pytest.approx(100e6, abs=TUNING_HZ)


def test_a_frequency_that_the_dongle_turns_out_to_lack_waits_for_another(start, dongles):
    dongles.plug()
    daemon = start("--frequency", "1M", state="waiting")
    assert "24 MHz to 1.766 GHz" in daemon.status()["error"]
    assert daemon.status()["samples_in"] == 0
    change(daemon, frequency_hz=100e6)
    daemon.wait_for_state("running")


@pytest.mark.parametrize("reader_delay_ms", [0, 150])
@pytest.mark.tsan
@pytest.mark.realtime
def test_no_frame_has_the_wrong_tuning(start, dongles, reader_delay_ms):
    """A late reader queues up blocks from before the retune."""
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1, reader_delay_ms=reader_delay_ms)
    check_retunes(start(*RETUNE_FLAGS), rounds=8, pause_s=0.04)


@pytest.mark.asan
def test_waits_for_a_dongle_and_says_why(start, dongles):
    daemon = start(state="waiting")
    assert "no RTL-SDR dongle" in daemon.status()["error"]

    dongles.plug(open_error=-3)
    assert "plugdev" in wait_for_error(daemon, "udev")
    dongles.plug(open_error=-6)
    assert "other program" in wait_for_error(daemon, "dvb_usb_rtl28xxu")
    log = daemon.log
    time.sleep(1.2)
    assert daemon.log.count("\n") <= log.count("\n") + 1  # ours may follow the status
    assert daemon.log.count("usb_claim_interface") == 1
    assert daemon.status()["frames"] == 0

    dongles.plug(open_error=0)
    assert daemon.wait_for_state("running")["error"] is None
    assert daemon.log.count("no RTL-SDR dongle") == 1


def test_a_serial_is_never_an_index(start, dongles):
    dongles.plug(OTHER)
    dongles.plug("00000003")
    daemon = start("--source", f"rtlsdr:{SERIAL}", state="waiting")
    assert f"{OTHER}, 00000003" in daemon.status()["error"]
    dongles.plug(SERIAL)
    daemon.wait_for_state("running")
    assert [dongles.state(serial)["opens"] for serial in (SERIAL, OTHER, "00000003")] == [1, 0, 0]


@pytest.mark.asan
@pytest.mark.tsan
def test_comes_back_to_the_same_dongle_at_another_index(start, dongles):
    dongles.plug(SERIAL)
    dongles.plug(OTHER)
    daemon = start("--frequency", "433.5M", "--rate", "1.024M", "--gain", "19.7", "--bias-tee")
    before = dongles.state()
    with daemon.stream() as stream:
        dongles.unplug(SERIAL)
        wait_for_error(daemon, f"serial {SERIAL}")
        dongles.plug(SERIAL, tones=[(433.92e6, -20)])
        while not (frame := stream.frame()).flags & SAMPLES_LOST or frame.mean.max() < -40:
            pass
    assert_tone(frame_at(daemon, 433.5e6), 433.92e6, -30)
    assert dongles.state() == {**before, "opens": 2, "closes": 1, "has_powered": 2}
    assert dongles.state(OTHER)["opens"] == 0


@pytest.mark.asan
@pytest.mark.tsan
def test_a_stall_is_shown_and_ended_by_reopening(start, dongles):
    dongles.plug()
    daemon = start()
    dongles.plug(stall=1, stall_opens=1)
    assert "stopped sending" in daemon.wait_for_state("stalled")["error"]
    dongles.plug(stall=0)
    daemon.wait_for_state("running")
    assert dongles.state()["opens"] == 2
    wait_for(lambda: daemon.status()["samples_dropped"] >= 2 * 2.4e6, "the gap to be counted")


def test_a_link_that_fails_as_the_stream_starts_is_tried_again(start, dongles):
    dongles.plug(submit_error=-4)
    daemon = start(state="waiting")
    assert "usbfs_memory_mb" in wait_for_error(daemon, "USB link")
    dongles.plug(submit_error=0)
    daemon.wait_for_state("running")


@pytest.mark.parametrize("transfer", [1, 50, 100, 250])
def test_a_loose_plug_while_the_dongle_is_being_opened_is_survived(start, dongles, transfer):
    """Cut off before it has found the tuner, librtlsdr reports success and no tuner."""
    dongles.plug(tones=[(100.3e6, -20)], bounce_at=transfer)
    daemon = start()
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)
    assert dongles.state()["opens"] == 2
    assert "no known tuner" not in daemon.log


def test_a_dongle_that_lacks_the_frequency_gives_way_to_one_that_has_it(start, dongles):
    dongles.plug(no_tuner=1)
    daemon = start(state="waiting")
    assert "(no known tuner) cannot tune to 100 MHz" in daemon.status()["error"]
    wait_for(lambda: dongles.state()["closes"] >= 2, "another try")
    assert daemon.log.count("cannot tune") == 1
    dongles.unplug()
    dongles.plug(OTHER, tones=[(100.3e6, -20)])
    daemon.wait_for_state("running")
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)


def test_an_index_stays_with_its_dongle_through_a_refusal(start, dongles):
    dongles.plug()
    dongles.plug(OTHER)
    daemon = start("--source", "rtlsdr:#0", "--frequency", "2G", state="waiting")
    wait_for_error(daemon, "cannot tune")
    dongles.unplug()
    wait_for_error(daemon, f"serial {SERIAL}; plugged in: {OTHER}")
    assert dongles.state(OTHER)["opens"] == 0


def test_an_index_stays_with_its_dongle_among_equal_serials_through_a_refusal(serve, dongles):
    scene = f"serial={SERIAL} tone=100.2e6:-20; serial={SERIAL} tone=100.5e6:-20"
    daemon = serve("--source", "rtlsdr:#1", "--frequency", "2G", "--window", "flattop",
                   env={**dongles.env, "DONGLE_DIR": "", "DONGLE": scene})
    wait_for_error(daemon, "cannot tune")
    change(daemon, frequency_hz=100e6)
    assert_tone(frame_at(daemon, 100e6), 100.5e6, -20)


def test_a_named_dongle_that_is_wedged_is_not_called_absent(start, dongles):
    dongles.plug(wedged=1)
    daemon = start("--source", f"rtlsdr:{SERIAL}", state="waiting")
    wait_for_error(daemon, "plugged in: one whose serial cannot be read")


def test_a_wedged_dongle_is_not_taken_for_one_with_no_serial_or_tuner(start, dongles):
    dongles.plug(wedged=1)
    daemon = start(state="waiting")
    assert "plug it in again" in daemon.status()["error"]
    dongles.plug(wedged=0, tones=[(100.3e6, -20)])
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)


def test_the_bias_tee_is_on_only_when_asked_and_off_after_a_stall(start, dongles):
    dongles.plug()
    daemon = start()
    assert not dongles.state()["bias_tee"]
    change(daemon, bias_tee=True)
    wait_for(lambda: dongles.state()["bias_tee"], "power")
    dongles.plug(stall=1)
    time.sleep(0.1)
    daemon.stop()
    assert not dongles.state()["bias_tee"]
    assert dongles.state()["closes"] == dongles.state()["opens"]


def test_a_dongle_that_answers_nothing_does_not_block_the_exit(start, dongles):
    dongles.plug(control_delay_ms=300)
    daemon = start(state="starting")
    wait_for(lambda: dongles.state()["opens"], "the open to begin")
    daemon.stop()
    assert "does not answer" in daemon.log


@pytest.mark.realtime
def test_a_loss_is_flagged_counted_and_placed(start, dongles):
    """A busy machine may lose more. tests/bench/losses.py measures how exact the count is."""
    dongles.plug()
    daemon = start("--rate", "250k", "--gain", "30", "--rewind", "120")
    # A loss in a stream's first second may be missed.
    before = receive_for(daemon, 1.2, 250e3)["samples_dropped"]
    with daemon.stream() as stream:
        dongles.plug(lose=50000, tones=[(100.05e6, -10)])  # the tone shows where the loss was
        while not stream.frame().flags & SAMPLES_LOST:
            pass
    wait_for(lambda: daemon.status()["samples_dropped"] - before > 47500, "the whole gap")
    receive_for(daemon, 0.1, 250e3)
    (recording,) = sigmf.recordings_in(daemon.request("GET", "receivers/main/iq", owner=True))
    lost_at = np.argmax(np.frombuffer(recording.data, np.uint8) > 155) // 2
    assert any(0 <= lost_at + 5 - note["sample_start"] <= note["sample_count"] + 10
               for note in recording.annotations if note["label"] == "samples lost")


def test_the_centre_spike_is_removed_unless_asked_not_to(start, dongles):
    dongles.plug(mean_byte=127.4, noise_dbfs=-45)
    daemon = start("--gain", "29.7")
    assert spike_db(daemon) < 2
    change(daemon, remove_dc=False, frequency_hz=101e6)
    frame_at(daemon, 101e6)
    assert spike_db(daemon) > 8


@pytest.mark.parametrize(("model", "name"), [(1, "Blog V4 ("), (2, "Blog V4L (")])
def test_a_blog_v4_hears_hf_or_names_the_library_that_it_needs(serve, dongles, model, name):
    dongles.plug(blog_v4=model, tones=[(100.3e6, -20), (7.15e6, -20)])
    daemon = serve("--window", "flattop", env=dongles.env)
    status = wait_for(lambda: (now := daemon.status())["state"] != "starting" and now, "an open")
    if model == 2 and status["state"] == "waiting":
        assert "does not know the RTL-SDR Blog V4L" in status["error"] and not status["samples_in"]
        return
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)
    can = daemon.get("receivers/main/capabilities")
    assert name in can["name"] and not can["direct_sampling"]
    if can["warning"]:
        assert can["frequency_ranges_hz"] == [[28.8e6, 1766e6]]
        assert "for HF, build spectrumd against" in daemon.patch(frequency_hz=7.1e6).message
    else:
        change(daemon, frequency_hz=7.1e6)
        assert_tone(frame_at(daemon, 7.1e6), 7.15e6, -20)


def test_a_pll_that_does_not_lock_is_coaxed_or_reported_and_gets_no_power(start, dongles):
    dongles.plug(warm_above_hz=1e9, hole_from_hz=1.4e9, hole_to_hz=1.5e9, tones=[(1090.2e6, -20)])
    daemon = start("--frequency", "1420M", "--bias-tee", state="waiting")
    assert "does not lock at 1.42 GHz" in daemon.status()["error"]
    wait_for(lambda: dongles.state()["closes"] >= 3, "more tries")
    assert daemon.status()["samples_in"] == 0 and not dongles.state()["has_powered"]
    assert daemon.log.count("lock") == 1

    change(daemon, frequency_hz=1090e6)
    assert_tone(frame_at(daemon, 1090e6), 1090.2e6, -20)
    assert dongles.state()["has_powered"] == 1
    change(daemon, frequency_hz=1421e6)
    wait_for_error(daemon, "does not lock at 1.421 GHz")


def test_the_tuning_is_within_its_stated_uncertainty(start, dongles):
    """At 27 MHz that is less than the error of an IF worked out without the correction."""
    dongles.plug(ppm=200)
    daemon = start("--gain", "30")
    change(daemon, ppm=200)
    for hz in (27.123e6, 433.92e6, 1420.406e6):
        change(daemon, frequency_hz=hz)
        frame_at(daemon, hz)
        uncertainty_hz = daemon.status()["tuning_uncertainty_hz"]
        assert abs(dongles.state()["frequency_hz"] - hz) <= uncertainty_hz < 5e-6 * hz


def test_an_fc0012_gets_its_agc_back(start, dongles):
    dongles.plug(fc0012=1)
    daemon = start("--gain", "18")
    assert dongles.state()["gain_db"] == 17.9
    change(daemon, gain_db="agc")
    wait_for(lambda: dongles.state()["gain_db"] is None, "the AGC")


def test_a_slewed_clock_is_no_loss(serve, dongles, tmp_path):
    """The slew is far more than a busy machine could really lose."""
    faults = Faults(tmp_path / "faults")
    dongles.plug()
    daemon = serve("--rate", "250k", env={**dongles.env, **faults.env,
                                          "LD_PRELOAD": f"{LIBRARY} {faults.env['LD_PRELOAD']}"})
    receive_for(daemon, 1.2, 250e3)
    (tmp_path / "faults" / "clock-slewed").touch()
    assert receive_for(daemon, 1.5, 250e3)["samples_dropped"] < 10 * 250e3


def test_devices_lists_each_dongle_and_its_problem(dongles):
    dongles.plug(SERIAL)
    dongles.plug(OTHER, open_error=-6)
    listing = run("devices", env=dongles.env).stdout
    for part in (SERIAL, "RTL2838UHIDIR (R820T)", OTHER, "dvb_usb_rtl28xxu"):
        assert part in listing
