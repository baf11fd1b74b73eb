"""Decoder programs, from their settings to the messages of events."""

import json

import numpy as np
import pytest

from support import devices, paging, sensors
from support.daemon import run
from support.scenes import Scene, detect

OWN = {"name": "own", "command": ["no-such-decoder", "--key=secret"], "input": "fm",
       "sample_rate_hz": 8000, "output": "text"}


def write_config(folder, decoders):
    path = folder / "config.json"
    path.write_text(json.dumps({"receivers": {"main": {"decoders": decoders}}}))
    return path


def test_only_the_owner_sees_decoders_and_nobody_sets_them_through_the_api(serve, tmp_path):
    daemon = serve("--source", "-", "--format", "cu8", "--rate", "250k", "--frequency", "433.92M",
                   "--config", write_config(tmp_path, ["Multimon_NG", OWN]))
    status = daemon.get("status", owner=True)["receivers"]["main"]["decoders"]
    assert [(each["name"], each["state"]) for each in status["programs"]] == [
        ("multimon-ng", "ready"), ("own", "missing")]
    assert "no-such-decoder is not installed" in status["programs"][1]["error"]
    assert daemon.status()["decoders"] is None
    for path in ("status", "config", "/metrics"):
        assert b"no-such-decoder" not in daemon.request("GET", path).body
    assert b'spectrumd_decoders_failing{receiver="main"} 1' in daemon.request(
        "GET", "/metrics").body
    assert daemon.patch(decoders=[{**OWN, "command": ["true"]}]).status in (400, 403)
    assert daemon.get("config", owner=True)["receivers"]["main"]["decoders"] == ["multimon-ng", OWN]


@pytest.mark.parametrize("decoders, cause", [
    ("rtl433", "is not rtl_433, multimon-ng or direwolf"),
    ([{**OWN, "command": "decode -q"}], "decoders[0].command: must be a list"),
    ([{**OWN, "command": []}], "must begin with a program"),
    ([{**OWN, "command": ["./decode"]}], "full path"),
    ([{**OWN, "sample_rate_hz": None}], "sample_rate_hz: is missing"),
    (["rtl_433", {"name": "direwolf", "modulations": ["gfsk"]}], "decoders[1].modulations"),
    ([{"name": "rtl_433", "argument": []}], "the nearest is arguments"),
    ([7], "must be a name or an object"),
])
def test_a_bad_entry_is_refused_with_its_cause(tmp_path, decoders, cause):
    result = run("--config", write_config(tmp_path, decoders), "--state-dir", tmp_path,
                 "--check-config")
    assert result.returncode != 0 and cause in result.stderr


def messages_of(events):
    return [message for event in events for message in event["messages"] or []]


def vowels(scene, count):
    """Each has two formants near a DTMF pair, and a pitch that glides through them."""
    time_s = np.arange(scene.count(0.25)) / scene.rate_hz
    sounds = []
    for _ in range(count):
        pitch_hz = scene.rng.uniform(170, 260) * (1 + 0.4 * time_s)
        formants_hz = scene.rng.uniform(680, 950), scene.rng.uniform(1200, 1650)
        phase = 2 * np.pi * np.cumsum(pitch_hz) / scene.rate_hz
        sound = sum(np.sin(k * phase) / (1 + ((k * pitch_hz - hz) / 200) ** 2)
                    for k in range(1, 12) for hz in formants_hz)
        sounds.append(sound / abs(sound).max() * np.hanning(len(sound)))
    return np.concatenate(sounds)


def test_pagers_tones_alerts_and_packets_are_decoded_and_speech_is_not(tmp_path):
    rate = 250_000
    scene = Scene(4.5, rate)
    header = "ZCZC-WXR-TOR-020103+0030-1051700-KEAX/NWS-"
    sent = [(paging.pocsag(baud + 7, f'<b>"{baud}"', baud, rate), 4500)
            for baud in (512, 1200, 2400)]
    sent += [(paging.dtmf("1123#", rate), 3000), (paging.emergency_alert(header, rate), 3000),
             (paging.packet(b"N0CALL-7>APRS,WIDE1-1:>caf\xe9", rate, tmp_path), 3000),
             (vowels(scene, 14), 3000)]
    for index, (baseband, deviation_hz) in enumerate(sent):
        scene.add(scene.modulate(baseband * deviation_hz), 0.5, 30e3 * index - 97e3, 25)
    messages = messages_of(scene.detect("--decoders", "multimon-ng,direwolf"))
    assert sorted((each.get("protocol") or each["source"], each.get("address"), each["text"])
                  for each in messages) == [
        ("DTMF", None, "1123#"), ("EAS", None, header), ("N0CALL-7", None, ">caf\ufffd"),
        *[(f"POCSAG{baud}", baud + 7, f'<b>"{baud}"') for baud in (1200, 2400, 512)]]


def test_two_short_packets_of_one_model_that_start_together_are_both_decoded():
    rate, distances_hz = 2_400_000, (140e3, 180e3, 250e3)
    scene = Scene(0.85, rate, noise_dbfs=-36)
    for index, distance_hz in enumerate(distances_hz):
        for identity, offset_hz in (index, -400e3), (20 + index, distance_hz - 400e3):
            scene.add(devices.weather_sensor(identity, rate), 0.35 + 0.15 * index, offset_hz, 38)
    assert sorted(each["id"] for each in messages_of(scene.detect())
                  if each["model"] == "LaCrosse-TX29IT") == [0, 1, 2, 20, 21, 22]


def test_every_real_sensor_gives_one_message_of_its_model(recordings):
    for path in sorted((recordings / "sensors").glob("*.cu8")):
        messages = messages_of(detect(path))
        model = path.name.split("_")[0]
        expected = {json.dumps({key: value for key, value in message.items()
                                if key not in ("time", "sequence_num")})
                    for message in sensors.decode(path) if message["model"] == model}
        assert 1 <= sum(message["model"] == model for message in messages) <= len(expected), model
