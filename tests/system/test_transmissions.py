"""Findings and messages, from the samples to the API, the stream, the broker and the rules."""

import contextlib
import csv
import io
import json
import sqlite3
import time
from pathlib import Path

import numpy as np
import pytest

from support import devices, sensors, sigmf, signals, voice
from support.broker import Broker
from support.bursts import CENTRE_HZ, RATE_HZ, events, finish, set_rules, start_pipe
from support.daemon import Daemon, run, wait_for
from support.openapi import RECEIVER, Checker

pytestmark = pytest.mark.asan

HOSTILE = '=cmd|";=1+1\n"'
LABELS = ["--format", "cu8", "--rate", RATE_HZ, "--frequency", CENTRE_HZ]


def band(duration_s, *sent, iq_format="cu8"):
    """Noise and a DC spike, and each (start_s, samples, offset_hz)."""
    samples = signals.noise(round(duration_s * RATE_HZ), -40) + 0.03
    for start_s, part, offset_hz in sent:
        start = round(start_s * RATE_HZ)
        samples[start:start + len(part)] += part * signals.tone(len(part), offset_hz, RATE_HZ, 0.1)
    return signals.encode(samples, iq_format)


# Two thermometers that start together beside DC, four repeats of a remote, and a packet of FSK.
SCENE = band(2.4, (0.4, devices.thermometer(11, RATE_HZ), 1_500),
             (0.4, devices.thermometer(212, RATE_HZ), 41_000),
             (1.0, devices.remote(77, RATE_HZ, pause_s=0.15), -70_000),
             (2.0, devices.weather_sensor(9, RATE_HZ), 10_000))
SENT = [("ook", [("Nexus-TH", 11)]), ("ook", [("Nexus-TH", 212)]),
        ("ook", [("Generic-Remote", 77)]), ("ook", []), ("ook", []), ("ook", []),
        ("fsk", [("LaCrosse-TX29IT", 9)])]
MODELS = {model for _, messages in SENT for model, _ in messages}


def summary(listed):
    """Other decoders of rtl_433 may claim the same bits."""
    found = [(event["modulation"], [(each["model"], each["id"]) for each in event["messages"] or []
                                    if each["model"] in MODELS]) for event in listed]
    return sorted(found[:2]) + found[2:]


def owned(daemon, query=""):
    return daemon.get(f"receivers/main/events?{query}", owner=True)["events"]


def detect(*flags, data=SCENE):
    result = run("detect", "-", *LABELS, *flags, input=data, text=False)
    assert (result.returncode, result.stderr) == (0, b"")
    return [json.loads(line) for line in result.stdout.splitlines()]


def pushed(stream, count):
    """The first message of each event."""
    found = {}
    while len(found) < count:
        for event in stream.message("events")["events"]:
            found.setdefault(event["id"], event)
    return list(found.values())


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    """A daemon that has seen SCENE, and what the owner's viewer and a guest's were sent."""
    daemon = start_pipe(lambda *flags, **options: Daemon(tmp_path_factory.mktemp("heard"), *flags,
                                                         **options))
    try:
        set_rules(daemon, {"name": HOSTILE, "modulation": "fsk", "capture": "channel"},
                  {"name": "wide", "min_bandwidth_hz": "60k", "capture": "raw"})
        with daemon.stream(header={"Authorization": f"Bearer {daemon.token}"}) as owner, \
                daemon.stream() as guest:
            for stream in owner, guest:
                stream.view(bins=16, fps=0.1)
            finish(daemon, SCENE)
            yield daemon, pushed(owner, len(SENT)), pushed(guest, len(SENT))
    finally:
        daemon.stop()


@pytest.mark.tsan
def test_events_come_in_order_with_findings_and_one_message_for_all_repeats(heard):
    daemon, to_owner, _ = heard
    listed = owned(daemon)
    assert [event["id"] for event in to_owner] == [event["id"] for event in listed]
    assert summary(listed) == summary(to_owner) == SENT
    assert [event["coding"] for event in listed[:3]] == ["ppm", "ppm", "pwm"]
    assert listed[-1]["symbol_rate_hz"] == pytest.approx(17241, rel=0.02)
    status = daemon.status()["events"]
    assert (status["analysed"], status["shed"], status["analysis_error"]) == (len(SENT), 0, None)


def test_guests_get_the_findings_and_no_message(heard):
    daemon, _, to_guest = heard
    for listed in events(daemon), to_guest:
        assert [(event["modulation"], event["messages"], event["emitter"])
                for event in listed] == [(modulation, None, None) for modulation, _ in SENT]
    assert b"Nexus" not in daemon.request("GET", "receivers/main/events?format=csv").body
    for query in "decoded=true", "decoded=false", "emitter=1":
        assert daemon.request("GET", f"receivers/main/events?{query}").status == 401


def test_filters(heard):
    daemon = heard[0]
    listed = owned(daemon)
    for query, expected in [("modulation=FSK", [6]), ("modulation=ook&coding=pwm", [2, 3, 4, 5]),
                            ("decoded=true", [0, 1, 2, 6]), ("decoded=false", [3, 4, 5]),
                            ("modulation=chirp", []), ("emitter=99", [])]:
        assert [event["id"] for event in owned(daemon, query)] == [
            listed[index]["id"] for index in expected], query
    Checker(daemon).check("GET", RECEIVER + "events", 200, "decoded=true", owner=True)
    assert "modulation" in daemon.request("GET", "receivers/main/events?modulation=qam").message


def test_csv_has_the_same_values_and_no_formula(heard):
    daemon = heard[0]
    reply = daemon.request("GET", "receivers/main/events?format=csv", owner=True)
    assert reply.headers["Content-Type"].startswith("text/csv")
    rows = list(csv.DictReader(io.StringIO(reply.body.decode())))
    listed = owned(daemon)
    assert len(rows) == len(listed) == reply.body.count(b"\n") - 1 and b";" not in reply.body
    for row, event in zip(rows, listed):
        assert row["modulation"] == event["modulation"] and row["time_utc"].endswith("Z")
        for key in "id", "time", "peak_dbfs", "clipping", "gain_db", "messages", "rules":
            assert json.loads(row[key] or "null") == (None if event[key] == [] else event[key])
    assert HOSTILE in json.loads(rows[-1]["rules"])
    assert daemon.request("GET", "receivers/main/events?format=csv&limit=2").body.count(b"\n") == 3


def test_two_kinds_of_capture_are_both_kept_and_rtl_433_reads_the_channel(heard, tmp_path):
    daemon = heard[0]
    (event,) = wait_for(lambda: [each for each in events(daemon) if len(each["captures"]) == 2])
    assert (event["rules"], event["capture"]) == (["wide", HOSTILE], event["captures"][0])
    assert event["capture"].endswith("_433.92M_250k.cu8")
    reply = daemon.request("GET", event["captures"][1] + "?format=raw", owner=True)
    (tmp_path / sigmf.file_name(reply)).write_bytes(reply.body)
    assert "LaCrosse-TX29IT" in [each["model"]
                                 for each in sensors.decode(tmp_path / sigmf.file_name(reply))]


@pytest.mark.parametrize("is_on", [False, True])
def test_messages_go_to_the_broker_only_if_asked(serve, tmp_path, is_on):
    with Broker(tmp_path) as broker:
        broker.keep("roof/main/event")
        daemon = start_pipe(serve, "--mqtt-broker", f"mqtt://127.0.0.1:{broker.port}",
                            "--mqtt-topic", "roof", *["--mqtt-messages"] * is_on)
        finish(daemon, SCENE)
        sent = list(map(json.loads, broker.collect("roof/main/event", len(SENT))))
        assert summary(sent) == [(kind, messages * is_on) for kind, messages in SENT]


def test_detect_gives_the_same_and_saves_each_channel(tmp_path):
    folder = tmp_path / "new" / "folder"
    for _ in "12":
        listed = detect("--save", folder, "--capture", "channel")
        assert summary(listed) == SENT
        assert all(Path(event["capture"]).parent == folder for event in listed)
    saved = {Path(event["capture"]) for event in listed}
    assert len(saved) == 4 and saved < set(folder.iterdir()) and len(list(folder.iterdir())) == 8
    assert summary(detect("--no-decoders")) == [(kind, []) for kind, _ in SENT]
    for flags, status in [(["--capture", "audio"], 2), (["--save", folder, "--capture", "wav"], 2),
                          (["--save", listed[0]["capture"]], 1)]:
        result = run("detect", "-", *LABELS, *flags, input=SCENE, text=False)
        assert (result.returncode, result.stdout) == (status, b"")


def test_a_call_is_recorded_by_detect_and_by_a_rule_for_its_channel_and_modulation(serve, tmp_path):
    calls = [voice.Call("nfm", -50e3, 0.4, voice.speech(2, 1)),
             voice.Call("nfm", 30e3, 0.6, voice.speech(2, 2))]
    data = signals.encode(voice.scene(calls, 3.5, RATE_HZ), "cu8")
    listed = detect("--save", tmp_path / "calls", "--capture", "audio", data=data)
    assert len({event["capture"] for event in listed}) == 2
    assert all(len(voice.decode(Path(event["capture"]).read_bytes())) > 2 * voice.SOUND_HZ
               for event in listed)

    daemon = start_pipe(serve)
    set_rules(daemon, {"name": "net", "channels": ["433.95M", "434M"], "modulation": "fm",
                       "capture": "audio"})
    finish(daemon, data)
    (event,) = wait_for(lambda: events(daemon, "captured=true"), "the recording")
    sound = voice.decode(daemon.request("GET", event["capture"], owner=True).body)
    assert voice.likeness(voice.find_message(sound, calls[1].message)[1], calls[1].message) > 0.7


def test_a_long_transmission_is_identified_under_way_and_decoded_past_the_ring(serve):
    """The ring holds 2 s. The message is at the start, and the keying goes on for 6 s."""
    sent = np.concatenate([devices.thermometer(5, RATE_HZ), np.zeros(RATE_HZ // 100),
                           np.resize(np.repeat([1, 0, 1, 0], [100, 200, 200, 100]), 6 * RATE_HZ)])
    data = band(7.5, (0.4, sent, 30_000), iq_format="cf32")
    daemon = start_pipe(serve, "--rewind", 2, iq_format="cf32")
    daemon.send(data[:8 * 3 * RATE_HZ])
    wait_for(lambda: [each["modulation"] for each in
                      daemon.get("receivers/main/events")["ongoing"]] == ["ook"], "a modulation")
    finish(daemon, data[8 * 3 * RATE_HZ:])
    assert daemon.status()["rewind"]["capacity_s"] < 3
    assert summary(owned(daemon)) == [("ook", [("Nexus-TH", 5)])]


def test_a_pause_of_the_input_holds_back_no_event(serve):
    daemon = start_pipe(serve)
    daemon.send(band(0.95, (0.4, devices.thermometer(5, RATE_HZ), 30_000)))
    assert summary(wait_for(lambda: owned(daemon), "the event")) == [("ook", [("Nexus-TH", 5)])]


@pytest.mark.tsan
def test_a_retune_during_analysis_loses_and_mixes_nothing(serve, dongles):
    """Bursts come ten times a second, so some wait in a group at each retune."""
    dongles.plug(tones=[(hz, -30, 0.04, 0.1, 10000) for hz in (100.05e6, 199.93e6)])
    daemon = serve("--rate", "250k", "--gain", 29.7, "--no-history", env=dongles.env)
    for centre_hz, tone_hz in [(100e6, 100.05e6), (200e6, 199.93e6)] * 2:
        assert daemon.patch(frequency_hz=centre_hz).status == 200
        query = f"from={time.time()}&start_hz={tone_hz - 500}&stop_hz={tone_hz + 500}"
        wait_for(lambda: events(daemon, query + "&modulation=carrier"), "an identified burst")
    assert daemon.patch(frequency_hz=300e6).status == 200

    def settled():
        status = daemon.status()["events"]
        listed = events(daemon, "limit=1000")
        return status["detected"] <= status["analysed"] + status["shed"] == len(listed) and listed

    for event in wait_for(settled, "every event"):
        if event["carrier_hz"]:
            assert event["carrier_hz"] == pytest.approx(
                100.05e6 if event["frequency_hz"] < 150e6 else 199.93e6, abs=500)


def with_hung_decoder(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"receivers": {"main": {"decoders": [
        {"name": "hung", "command": ["sleep", "600"], "input": "cu8", "sample_rate_hz": RATE_HZ,
         "output": "text", "timeout_s": 60}]}}}))
    return tmp_path / "config.json"


@pytest.mark.realtime
@pytest.mark.no_asan
def test_a_hung_decoder_does_not_hold_a_pipe_from_a_radio(serve, tmp_path):
    def keeps_time(data):
        start_s, worst_s = time.monotonic(), 0
        for offset in range(0, len(data), RATE_HZ // 10):
            due_s = start_s + offset / 2 / RATE_HZ
            time.sleep(max(0, due_s - time.monotonic()))
            daemon.send(data[offset:offset + RATE_HZ // 10])
            worst_s = max(worst_s, time.monotonic() - due_s)
        return worst_s < 0.3

    daemon = start_pipe(serve, "--config", with_hung_decoder(tmp_path))
    daemon.send(band(1))
    wait_for(lambda: daemon.status()["events"]["samples_examined"], "the detector")
    quiet = band(5)
    wait_for(lambda: keeps_time(quiet), "five seconds in step")
    keeps_time(SCENE)
    wait_for(lambda: daemon.status()["events"]["stored"], "an event")
    metrics = daemon.request("GET", "/metrics").body
    assert b'decoders_failing{receiver="main"} 0' in metrics, "the event waited for its time limit"


@pytest.mark.tsan
@pytest.mark.parametrize("has_clock", [True, False])
def test_a_hung_decoder_loses_no_event(serve, tmp_path, has_clock):
    """With a clock the events go on without it. A fast pipe waits for it, until the stop."""
    config, path = with_hung_decoder(tmp_path), tmp_path / "scene.cu8"
    path.write_bytes(SCENE)
    if has_clock:
        daemon = serve("--source", path, *LABELS, "--no-history", "--config", config)
        wait_for(lambda: daemon.status()["events"]["stored"], "an event")
        wait_for(lambda: b'decoders_dropped_total{receiver="main"} 0' not in daemon.request(
            "GET", "/metrics").body, "a cut that it had no time for")
    else:
        daemon = start_pipe(serve, "--config", config)
        daemon.send(SCENE)
        wait_for(lambda: daemon.status()["events"]["detected"] == len(SENT), "the events")
    detected = daemon.status()["events"]["detected"]
    daemon.stop()
    (store,) = daemon.state_dir.glob("receivers/main/*/events.db")
    with contextlib.closing(sqlite3.connect(store)) as database:
        assert database.execute("SELECT count(*) FROM events").fetchone()[0] >= detected > 0
