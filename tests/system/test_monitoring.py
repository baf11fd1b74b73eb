"""Metrics and the sample alerts, checked by Prometheus's own tool."""

import json
import re
import subprocess

import pytest

from support import signals
from support.daemon import ROOT, wait_for
from support.playback import RATE_HZ, TONE_HZ, play
from support.tools import find_tool

ALERTS = ROOT / "config" / "prometheus-alerts.yml"


def promtool(*arguments, text=""):
    result = subprocess.run([find_tool("promtool"), *arguments], input=text, text=True,
                            capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def scrape(daemon):
    text = daemon.request("GET", "/metrics").body.decode()
    lines = re.findall(r"(?m)^spectrumd_(.*) (.*)", text)
    return text, {name: float(value) for name, value in lines}


def test_metrics_give_the_power_of_each_named_band(serve, tmp_path):
    bands = [{"name": 'the "tone" \\ é', "start_hz": TONE_HZ - 50e3, "stop_hz": TONE_HZ + 50e3},
             {"name": "quiet", "start_hz": "99M", "stop_hz": "99.24M"},
             {"name": "half seen", "start_hz": "101M", "stop_hz": "102M"}]
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"bands": bands}))
    samples = signals.tone(1 << 20, RATE_HZ / 4, RATE_HZ, 0.1) + signals.noise(1 << 20, -50)
    daemon = play(serve, tmp_path, samples, "--config", config, "--calibration", "-7")
    wait_for(lambda: daemon.status()["frames"] > 10, "frames")

    text, values = scrape(daemon)
    promtool("check", "metrics", text=text)
    tone = r'{receiver="main",band="the \"tone\" \\ é"}'
    quiet = '{receiver="main",band="quiet"}'
    assert values["band_power_dbfs" + tone] == pytest.approx(-20, abs=0.05)
    assert values["band_power_dbm" + tone] == pytest.approx(-27, abs=0.05)
    assert values["band_power_dbfs" + quiet] == pytest.approx(-60, abs=0.1)
    assert 0 < values["band_max_power_dbfs" + quiet] - values["band_power_dbfs" + quiet] < 0.5
    assert values['band_measured{receiver="main",band="half seen"}'] == 0
    assert 'band_power_dbfs{receiver="main",band="half seen"}' not in values
    assert values['receiver_up{receiver="main"}'] == 1
    assert values['samples_dropped_total{receiver="main"}'] == 0

    used = set(re.findall(r"spectrumd_(\w+)", ALERTS.read_text()))
    offered = {name.split("{")[0] for name in values}
    assert used <= offered
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert [name for name in offered if f"`{name}`" not in manual] == []

    for wrong, cause in [([bands[1]] * 2, "twice"), ([{**bands[1], "receiver": "x"}], "not exist")]:
        assert cause in daemon.request("PATCH", "config", {"bands": wrong}, owner=True).message

    assert daemon.patch(frequency_hz="200M").status == 200
    wait_for(lambda: "band_power_dbfs" + tone not in scrape(daemon)[1], "the old reading to go")


def test_the_sample_alerts_fire(tmp_path):
    labels = {"instance": "roof", "receiver": "main", "band": "ISM", "severity": "warning"}
    unit_test = tmp_path / "alerts.json"
    unit_test.write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{
            "series": 'spectrumd_band_power_dbfs{instance="roof",receiver="main",band="ISM"}',
            "values": "-60+0x60 -45+0x10"}],
        "alert_rule_test": [
            {"eval_time": "50m", "alertname": "SpectrumdBandPowerRose", "exp_alerts": []},
            {"eval_time": "70m", "alertname": "SpectrumdBandPowerRose", "exp_alerts": [{
                "exp_labels": labels,
                "exp_annotations": {"summary": "ISM at roof is 10 dB over its daily median"}}]}],
    }]}))
    promtool("check", "rules", str(ALERTS))
    promtool("test", "rules", str(unit_test))
