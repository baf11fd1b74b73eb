"""Emitters from real samples: through the command, and through a daemon and its restarts."""

import base64
import json
import shutil
import time

import numpy as np
import pytest

from support import bursts, signals
from support.bursts import CENTRE_HZ, RATE_HZ
from support.daemon import run, wait_for
from support.openapi import RECEIVER, Checker

EVERY, ONE = RECEIVER + "emitters", RECEIVER + "emitters/{key}"
NOISE_DBFS = -36


def keyed(widths_s):
    """Pulses and gaps in turn."""
    counts = np.rint(np.array(widths_s) * RATE_HZ).astype(int)
    return np.repeat(1.0 - np.arange(len(counts)) % 2, counts)


def thermometer(identity):
    bits = f"{identity:08b}1000{215:012b}1111{40:08b}"
    gaps_s = ([2e-3 if bit == "1" else 1e-3 for bit in bits] + [4e-3]) * 4
    return keyed([width for gap_s in gaps_s for width in (5e-4, gap_s)])


def remote(repeats):
    row = [width for bit in f"{0xA5C396:024b}" for width in ((9e-4, 3e-4), (3e-4, 9e-4))[int(bit)]]
    return keyed((row + [3e-4, 9e-3]) * repeats)


def scene(duration_s, *devices):
    """Each device is (samples or a list of them, start times, offset_hz, amplitude)."""
    samples = signals.noise(round(duration_s * RATE_HZ), NOISE_DBFS)
    for sent, times_s, offset_hz, amplitude in devices:
        for index, time_s in enumerate(times_s):
            each = sent[index] if isinstance(sent, list) else sent
            start = round(time_s * RATE_HZ)
            samples[start:start + len(each)] += each * signals.tone(len(each), offset_hz, RATE_HZ,
                                                                    amplitude)
    return signals.encode(samples, "cu8")


def list_file(data, *flags):
    result = run("emitters", "-", "--format", "cu8", "--rate", RATE_HZ, "--frequency", CENTRE_HZ,
                 *flags, input=data, text=False)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("decodes", [False, True])
def test_twins_a_remote_and_sparks_are_told_apart(decodes, tmp_path):
    if decodes and not shutil.which("rtl_433"):
        pytest.skip("rtl_433 is not installed")
    sparks = signals.noise(RATE_HZ // 2, 0, seed=5) * (np.arange(RATE_HZ // 2) % 12500 < 300)
    data = scene(40,
                 (thermometer(17), 1 + 6.01 * np.arange(7), 41_300, 0.1),
                 (thermometer(99), 3.6 + 6.17 * np.arange(6), 41_300, 0.1),
                 ([remote(4), remote(9), remote(6)], [2.2, 11.4, 35.9], 41_300, 0.2),
                 (sparks, [5.2, 17.5, 23.8], 0, 0.2))
    flags = ["--decoders=rtl_433"] if decodes else ["--no-decoders", "--save", tmp_path / "kept"]
    found = list_file(data, *flags)
    assert decodes or len(list((tmp_path / "kept").iterdir())) >= 16
    first, pressed, second, nuisance = sorted(found, key=lambda each: each["first_seen"])
    assert [each["count"] for each in (first, second, pressed, nuisance)] == [7, 6, 3, 3]
    assert [first["period_s"], second["period_s"]] == pytest.approx([6.01, 6.17], abs=0.005)
    assert [first["first_seen"], first["last_seen"]] == pytest.approx([1, 37.06], abs=0.01)
    assert (pressed["period_s"], pressed["coding"], first["coding"]) == (None, "pwm", "ppm")
    assert first["frequency_hz"] == pytest.approx(CENTRE_HZ + 41_300, abs=200)
    assert pressed["level_dbfs"] > first["level_dbfs"] + 3
    assert (first["kind"], nuisance["kind"]) == ("burst", "wideband")
    assert [first["identity"], second["identity"]] == [
        {"model": "Nexus-TH", "id": identity} if decodes else None for identity in (17, 99)]


def emitters(daemon):
    return daemon.get("receivers/main/emitters", owner=True)["emitters"]


def events_of(daemon, emitter):
    found = daemon.get(f"receivers/main/events?emitter={emitter}", owner=True)["events"]
    return [event["emitter"] for event in found]


@pytest.mark.asan
@pytest.mark.tsan
def test_the_owner_corrects_the_list_and_that_stands(serve):
    daemon = bursts.start_pipe(serve, "--learning", "4")
    bursts.finish(daemon, scene(
        22, (thermometer(17), 0.6 + 2 * np.arange(5), 41_300, 0.1),
        (remote(5), [5.5, 9.7, 16.1], -60_000, 0.05), (remote(5), [7.1, 13.2, 19.9], -60_000, 0.3)))
    wait_for(lambda: [each["count"] for each in emitters(daemon)] == [5, 6], "two emitters")
    api = Checker(daemon)
    sensor, button = api.check("GET", EVERY, owner=True)["emitters"]
    assert (sensor["state"], button["state"]) == ("silent", "new")
    assert events_of(daemon, sensor["id"]) == [sensor["id"]] * 5
    assert api.check("GET", EVERY, query="stop_hz=433.9M", owner=True)["emitters"] == [button]

    api.check("GET", EVERY, 401)
    assert daemon.get("access")["emitters"] is False and daemon.status()["emitters"] is None
    assert {event["emitter"] for event in bursts.events(daemon)} == {None}

    api.names["key"] = sensor["id"]
    detail = api.check("GET", ONE, owner=True)
    picture = detail["picture"]
    levels = np.frombuffer(base64.b64decode(picture["levels"]), "u1").reshape(picture["rows"], -1)
    row_hz = (picture["stop_hz"] - picture["start_hz"]) / picture["rows"]
    assert picture["stop_hz"] - (levels.sum(1).argmax() + 0.5) * row_hz == pytest.approx(
        CENTRE_HZ + 41_300, abs=row_hz)
    assert sum(detail["hours"]) == sum(day["count"] for day in detail["days"]) == 5
    name = 'Shed "\\ <b>é'
    changed = api.check("PATCH", ONE, body={"name": name, "silent_after_s": "2h"}, owner=True)
    assert (changed["name"], changed["timeout_s"], changed["state"]) == (name, 7200, "active")
    for method, body, cause in [
            ("PATCH", {"name": "x" * 65}, "64"), ("PATCH", {"nmae": "a"}, "nearest is name"),
            ("PATCH", {"name": "a", "ignored": 1}, "ignored"), ("PATCH", "[]", "object"),
            ("PATCH", {"silent_after_s": -1}, "silent_after_s"), ("POST", {"merge": ["a"]}, "ids"),
            ("POST", {"split": {"by": "colour", "above": 1}}, "frequency_hz"),
            ("POST", {}, "merge")]:
        assert cause in api.check(method, ONE, 400, body=body, owner=True)["error"]["message"]
    api.check("POST", ONE, 404, body={"merge": [button["id"], 999]}, owner=True)
    api.check("PATCH", ONE, 401, body={"name": "a"})

    api.names["key"] = button["id"]
    strong = api.check("POST", ONE, body={"split": {"by": "peak_dbfs", "above": -22}}, owner=True)
    assert strong["count"] == 3 and events_of(daemon, strong["id"]) == [strong["id"]] * 3
    api.names["key"] = sensor["id"]
    assert api.check("POST", ONE, body={"merge": [button["id"]]}, owner=True)["count"] == 8
    assert events_of(daemon, button["id"]) == [sensor["id"]] * 8
    before = emitters(daemon)
    detected = daemon.status()["events"]["detected"]
    wait_for(lambda: daemon.status()["events"]["stored"] == detected, "the events to be stored")

    daemon.kill()
    # A pipe runs ahead of the clock, and a burst at the time of an earlier one would be part of it.
    ahead_s = max(max(each["last_seen"] for each in before) + 1 - time.time(), 0)
    daemon = bursts.start_pipe(serve, "--public-emitters")
    kept = ["id", "name", "count", "silent_after_s", "first_seen", "identity"]
    after = emitters(daemon)
    assert [[each[key] for key in kept] for each in after] == [
        [each[key] for key in kept] for each in before]
    api.daemon = daemon
    assert api.check("GET", EVERY)["emitters"] == [{**each, "identity": None} for each in after]
    assert api.check("GET", ONE)["values"] is None
    bursts.finish(daemon, scene(ahead_s + 5, (remote(5), [ahead_s + 0.8], -60_000, 0.05),
                                (remote(5), [ahead_s + 3], -60_000, 0.3)))
    wait_for(lambda: [each["count"] for each in emitters(daemon)] == [9, 4], "two more")
    part = api.check("GET", ONE)["parts"][1]["part"]
    assert api.check("POST", ONE, body={"split": {"part": part}}, owner=True)["id"] == button["id"]
    assert events_of(daemon, button["id"]) == [button["id"]] * 4
    assert api.check("DELETE", ONE, owner=True)["name"] == name
    api.check("GET", ONE, 404)
    assert events_of(daemon, sensor["id"]) == []
    api.assert_complete()


def test_real_sensors_are_one_emitter_each(recordings):
    rng = np.random.default_rng(2)
    names = ["Acurite-5n1", "LaCrosse-TX", "WT450-TH", "X10-RF", "Danfoss-CFR"]
    devices = []
    for index, name in enumerate(names):
        raw = np.fromfile(recordings / "sensors" / f"{name}_433.92M_250k.cu8", "u1")
        sent = (raw / 127.5 - 1).view(complex)
        faded = [sent * rng.uniform(0.3, 1) for _ in range(4)]
        devices.append((faded, 0.5 + 1.4 * index + (7 + 0.1 * index) * np.arange(4), 0, 0.06))
    found = sorted(list_file(scene(30, *devices), "--no-decoders"), key=lambda e: e["first_seen"])
    assert [each["count"] for each in found] == [4] * 5
    assert [each["period_s"] for each in found] == pytest.approx(7 + 0.1 * np.arange(5), rel=0.002)
