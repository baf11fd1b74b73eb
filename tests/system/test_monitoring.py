"""Metrics and the sample alerts, checked by Prometheus's own tool."""

import json
import re
import subprocess

import pytest

from support import signals
from support.daemon import ROOT, wait_for
from support.playback import RATE_HZ, TONE_HZ, play
from support.ports import reserved_port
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
    assert values['samples_dropped_total{receiver="main"}'] <= daemon.status()["samples_dropped"]

    for wrong, cause in [([bands[1]] * 2, "twice"), ([{**bands[1], "receiver": "x"}], "not exist")]:
        assert cause in daemon.request("PATCH", "config", {"bands": wrong}, owner=True).message

    assert daemon.patch(frequency_hz="200M").status == 200
    wait_for(lambda: "band_power_dbfs" + tone not in scrape(daemon)[1], "the old reading to go")


def test_metrics_count_and_time_sweeps(serve):
    daemon = serve("--source", "demo", "--sweep", "88M:98M:10k")
    wait_for(lambda: daemon.status()["sweep"]["sweeps"] >= 2, "two sweeps")
    text, values = scrape(daemon)
    promtool("check", "metrics", text=text)
    assert 2 <= values['sweeps_total{receiver="main"}'] <= daemon.status()["sweep"]["sweeps"]
    assert 0 < values['sweep_revisit_seconds{receiver="main"}'] < values["uptime_seconds"]


def test_the_manual_and_the_alerts_name_the_metrics_that_exist(serve, tmp_path):
    config = tmp_path / "config.json"
    config.write_text('{"bands": [{"name": "FM", "start_hz": "99.9M", "stop_hz": "100.1M"}]}')
    with reserved_port() as port:
        daemon = serve("--source", "demo", "--config", config, "--calibration", "-7",
                       "--mqtt-broker", f"mqtt://127.0.0.1:{port}")
        wait_for(lambda: "band_power_dbm" in scrape(daemon)[0], "a reading")
        text, values = scrape(daemon)
        daemon.stop()
    promtool("check", "metrics", text=text)
    offered = {name.split("{")[0] for name in values}
    assert set(re.findall(r"spectrumd_(\w+)", ALERTS.read_text())) <= offered
    assert offered <= set(re.findall(r"`(\w+)", (ROOT / "docs/reference/metrics.md").read_text()))


# For each alert, series that are normal for an hour and then faulty, with a sample each minute.
FALLS, RISES, GROWS = "1+0x60 0+0x30", "0+0x60 1+0x30", "0+0x60 0+1e6x30"
RATE = {"spectrumd_sample_rate_hertz": "2400000+0x91"}
FAULTS = {
    "Down": {"up": FALLS},
    "ReceiverNotRunning": {"spectrumd_receiver_up": FALLS},
    "LosingSamples": {"spectrumd_samples_dropped_total": GROWS, **RATE},
    "Clipping": {"spectrumd_frames_clipped_total": "0+10x60 600+500x30",
                 "spectrumd_frames_total": "0+1500x91"},
    "BandPowerRose": {"spectrumd_band_power_dbfs": "-60+0x60 -45+0x30"},
    "BandNotMeasured": {"spectrumd_band_measured": FALLS},
    "HistoryStopped": {"spectrumd_history_stopped": RISES},
    "HistoryLosingRows": {"spectrumd_history_rows_dropped_total": GROWS},
    "EventsNotStored": {"spectrumd_event_store_up": FALLS},
    "DetectorSkipping": {"spectrumd_detector_samples_skipped_total": GROWS, **RATE},
    "CapturesMissed": {"spectrumd_captures_missed_total": GROWS},
    "MqttAway": {"spectrumd_mqtt_connected": FALLS},
}


def test_each_sample_alert_fires_on_its_fault_and_not_before(tmp_path):
    assert list(FAULTS) == re.findall(r"alert: Spectrumd(\w+)", ALERTS.read_text())
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    unit_test = tmp_path / "alerts.json"
    unit_test.write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name + '{job="spectrumd",instance="roof",receiver="main"}',
                          "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": firing, "eval_time": "59m", "exp_samples": []},
            {"expr": firing, "eval_time": "89m",
             "exp_samples": [{"labels": f'{{alertname="Spectrumd{alert}"}}', "value": 1}]}],
    } for alert, series in FAULTS.items()]}))
    promtool("check", "rules", str(ALERTS))
    promtool("test", "rules", str(unit_test))
