"""Decoder programs, from their settings to the messages of events."""

import json

import pytest

from support.daemon import run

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
