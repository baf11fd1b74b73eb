"""The SoapySDR source, through its RTL-SDR module over the emulated dongle."""

import json
from pathlib import Path

import pytest

from support.daemon import BINARY
from support.dongle import SERIAL
from support.radio import (RETUNE_FLAGS, RETUNE_SCENE, assert_tone, change, check_retunes, frame_at,
                           wait_for_error)

SOURCE = "soapy:driver=rtlsdr"

pytestmark = pytest.mark.skipif(
    b"libSoapySDR" not in Path(BINARY).read_bytes()
    or not any(Path("/usr/lib").glob("*/SoapySDR/modules*/librtlsdrSupport.so")),
    reason="needs a build with SoapySDR, and its RTL-SDR module")


@pytest.mark.parametrize("flags", [[], ["--format", "cs8"]])
def test_ranges_come_from_the_radio_and_settings_reach_it(serve, dongles, flags):
    dongles.plug(tones=[(100.3e6, -20), (433.92e6, -20)])
    daemon = serve("--source", SOURCE, "--window", "flattop", *flags, env=dongles.env)
    assert_tone(frame_at(daemon, 100e6), 100.3e6, -20)

    can = daemon.get("receivers/main/capabilities")
    assert (can["kind"], can["gains_db"][0], can["gains_db"][-1]) == ("soapy", 0, 49.6)
    assert can["sample_rate_ranges_hz"] == [[225001, 300000], [900001, 3200000]]
    assert "to 1.764" in daemon.patch(frequency_hz=2e9).message

    change(daemon, frequency_hz=433.5e6, sample_rate_hz=1.024e6, gain_db=19, bias_tee=True)
    assert_tone(frame_at(daemon, 433.5e6), 433.92e6, -30)
    assert (dongles.state()["gain_db"], dongles.state()["bias_tee"]) == (19.7, 1)
    daemon.stop()
    assert not dongles.state()["bias_tee"]


def test_no_frame_has_the_wrong_tuning(serve, dongles):
    dongles.plug(tones=RETUNE_SCENE, control_delay_ms=0.1)
    check_retunes(serve("--source", SOURCE, *RETUNE_FLAGS, env=dongles.env), rounds=3, pause_s=0.2)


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
