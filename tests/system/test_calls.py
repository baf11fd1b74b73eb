"""Recordings of voice calls, against the messages that were sent, and the sound of the past."""

import dataclasses
import json
import subprocess
import time

import numpy as np
import pytest

from support import audio, signals
from support.daemon import Daemon, run, wait_for
from support.openapi import RECEIVER, Checker
from support.voice import (SOUND_HZ, Call, decode, find_message, keyed, level_db, likeness, scene,
                           speech)

RATE = 240_000
CENTRE_HZ = 145_000_000
PIPE = ["--source", "-", "--format", "cs16", "--rate", RATE, "--frequency", CENTRE_HZ,
        "--no-history", "--no-decoders", "--fps", 2]
SYLLABLE = SOUND_HZ // 10


def samples_of(calls, seconds):
    """With the offset that a radio has at its centre."""
    return signals.encode(scene(calls, seconds, RATE) + 0.01, "cs16")


def read_name(name):
    _, _, megahertz, mode, seconds = name.removesuffix("s.opus").split("/")[-1].split("_")
    return {"frequency_hz": float(megahertz[:-1]) * 1e6, "mode": mode, "duration_s": float(seconds)}


def assert_is_recording_of(call, name, data, before_s=0.25, after_s=0.25, least_likeness=0.9):
    named, sound = read_name(name), decode(data)
    assert named["mode"] == call.mode
    assert named["frequency_hz"] == pytest.approx(CENTRE_HZ + call.offset_hz, abs=30)
    assert named["duration_s"] == pytest.approx(call.seconds, abs=0.06)
    assert len(sound) / SOUND_HZ == pytest.approx(before_s + call.seconds + after_s, abs=0.06)
    assert len(data) < 5000 * len(sound) / SOUND_HZ

    start_s, heard = find_message(sound, call.message)
    assert start_s == pytest.approx(before_s, abs=0.05)
    assert likeness(heard, call.heard) > least_likeness
    first, *_, last = np.nonzero(call.message)[0]
    for part in [slice(first, first + SYLLABLE), slice(last - SYLLABLE, last)]:
        assert likeness(heard[part], call.message[part]) > least_likeness - 0.05
    for margin in [sound[:round((before_s - 0.02) * SOUND_HZ)],
                   sound[-round((after_s - 0.02) * SOUND_HZ):]]:
        assert np.abs(margin).max() < 0.02
    return heard


def detect(tmp_path, calls, seconds):
    """The events, and the files by frequency and time."""
    path = tmp_path / "band_145M_240k.cs16"
    path.write_bytes(samples_of(calls, seconds))
    result = run("detect", path, "--no-decoders", "--save", tmp_path / "kept", "--capture", "audio")
    assert result.returncode == 0, result.stderr
    files = sorted((tmp_path / "kept").iterdir(), key=lambda file: (
        round(read_name(file.name)["frequency_hz"] / 2000), file.name.split("_")[1]))
    return [json.loads(line) for line in result.stdout.splitlines()], files


NO_VOICE = [
    Call("nfm", 80_000, 1, keyed(1, 1200), depth=4500),
    Call("nfm", 80_000, 3, keyed(1, 4800, [-1, -1 / 3, 1 / 3, 1]), depth=1944),
    Call("am", 104_000, 1.2, keyed(0.8, 2000), depth=1),
    Call("nfm", 104_000, 3.2, np.zeros(SOUND_HZ)),
    Call("nfm", 104_000, 5, speech(0.05, 8)),
]


@pytest.mark.asan
def test_detect_gives_each_call_one_file_and_any_other_event_its_own(tmp_path):
    calls = [
        Call("am", -100_130, 1, speech(3, 1, [(1, 2)])),
        Call("nfm", -99_820, 4.9, speech(0.5, 5), snr_db=22),  # an answer on the same channel
        Call("nfm", -80_000, 1.1, speech(4.8, 2, [(0, 4)])),  # a bare carrier at first
        Call("nfm", -58_370, 1.2, speech(3, 3), depth=5000, fades=[(0.15, 0.2), (1.5, 1.9)]),
        Call("am", 0, 1.3, speech(1, 4)),  # on the DC offset
        Call("am", 30_000, 1.4, speech(1.5, 6, [(0, 0.3)]), snr_db=10),
        Call("nfm", 49_720, 1.5, speech(1.5, 7, [(0, 0.3)]), snr_db=9),
    ]
    events, files = detect(tmp_path, calls + NO_VOICE, 6.5)
    assert len(files) == len(calls + NO_VOICE)
    for call, file in zip(calls, files):
        heard = assert_is_recording_of(call, file.name, file.read_bytes(),
                                       least_likeness=0.9 if call.snr_db > 20 else 0.45)
        own = [event for event in events
               if abs(event["frequency_hz"] - CENTRE_HZ - call.offset_hz) < 3000
               and -0.01 < event["time"] - call.start_s < call.seconds]
        assert {event["capture"] for event in own} == {str(file)}
        for from_s, to_s in call.fades:
            assert len(own) > 1
            assert level_db(audio.between(heard, from_s + 0.01, to_s - 0.01)) < -45
    for other, file in zip(NO_VOICE, files[len(calls):]):
        (event,) = [event for event in events if event["capture"] == str(file)]
        assert event["time"] == pytest.approx(other.start_s, abs=0.02)
        assert len(decode(file.read_bytes())) / SOUND_HZ == pytest.approx(other.seconds + 0.5,
                                                                          abs=0.06)


def test_the_early_fades_of_a_long_call_leave_no_files_of_their_own(tmp_path):
    call = Call("nfm", 20_000, 1, speech(26, 1), fades=[(0.5, 0.75), (1.25, 1.5)])
    events, (file,) = detect(tmp_path, [call], 28)
    assert [event["capture"] for event in events] == [str(file)] * 3


def test_neighbours_are_kept_apart(tmp_path):
    calls = [
        Call("am", -100_000, 1, speech(1.5, 1)),
        Call("am", -91_667, 1, speech(1.5, 2)),
        Call("am", -50_000, 1, speech(3, 3), snr_db=40),
        Call("am", -41_667, 1.8, speech(1, 4), snr_db=24),
        Call("nfm", 20_000, 1.1, speech(1.5, 5)),
        Call("nfm", 32_500, 1.1, speech(1.5, 6)),
        Call("nfm", 80_000, 1.2, speech(2, 7), snr_db=23),
        Call("nfm", 92_500, 2, speech(2, 8), snr_db=40),
    ]
    _, files = detect(tmp_path, calls, 4.2)
    assert len(files) == len(calls)
    for index, (call, file) in enumerate(zip(calls, files)):
        heard = assert_is_recording_of(call, file.name, file.read_bytes())
        other = calls[index ^ 1]
        from_s = max(call.start_s, other.start_s)
        to_s = min(call.start_s + call.seconds, other.start_s + other.seconds)
        own, sent, leak = (
            audio.between(sound, from_s - of.start_s, to_s - of.start_s)
            for sound, of in [(heard, call), (call.message, call), (other.message, other)])
        assert likeness(own, leak) < likeness(sent, leak) + 0.02


def test_a_faint_call_beside_a_loud_one_is_recorded_and_the_loud_one_only_once(tmp_path):
    calls = [Call("nfm", -43_750, 1, speech(4, 7), snr_db=55),
             Call("nfm", -31_250, 1.8, speech(2, 8), snr_db=15)]
    _, files = detect(tmp_path, calls, 6)
    named = [read_name(file.name) for file in files]
    assert [(one["frequency_hz"] - CENTRE_HZ, one["duration_s"])
            for one in named if one["duration_s"] > 0.1] == [
        (pytest.approx(call.offset_hz, abs=500), pytest.approx(call.seconds, abs=0.1))
        for call in calls]


def test_broadcast_fm_is_one_call_whatever_its_width_and_a_tone_is_no_am(tmp_path):
    calls = [Call("wfm", 7_700, 1, speech(2.5, 1, [(0, 0.8), (1.4, 2)]), snr_db=20),
             Call("nfm", 50_000, 4.4, np.sin(np.arange(SOUND_HZ) * 0.33), depth=5000)]
    _, files = detect(tmp_path, calls, 5.6)
    assert [read_name(file.name)["mode"] for file in files] == ["wfm", "nfm"]
    assert_is_recording_of(calls[0], files[0].name, files[0].read_bytes())
    assert read_name(files[1].name)["frequency_hz"] == pytest.approx(CENTRE_HZ + 50_000, abs=30)


def test_calls_that_start_and_end_together_are_each_an_event(tmp_path):
    calls = [Call(["am", "nfm"][i % 2], -100_000 + 40_000 * i, 1, speech(1, i)) for i in range(6)]
    events, files = detect(tmp_path, calls, 2.5)
    assert sorted(event["capture"] for event in events) == sorted(map(str, files))
    assert len(files) == len(calls)


# ---- In the daemon ----

def set_rules(daemon, *rules):
    rules = [{"name": f"rule {i}", "capture": "audio", **rule} for i, rule in enumerate(rules)]
    assert daemon.request("PATCH", "config", {"rules": rules}, owner=True).status == 200


def recordings(daemon, count):
    """Waits for that many, and gives them by frequency."""
    def listed():
        return daemon.get("receivers/main/recordings", owner=True)["recordings"]

    wait_for(lambda: len(listed()) >= count, f"{count} recordings")
    return sorted(listed(), key=lambda recording: recording["frequency_hz"])


def fetch(daemon, path, **headers):
    return daemon.request("GET", path, headers=headers, owner=True)


@pytest.mark.tsan
def test_sixteen_calls_at_once_outlast_the_ring(serve):
    calls = [Call(["am", "nfm"][i % 2], -101_000 + 12_500 * i, 1 + 0.03 * (i % 5), speech(5, i),
                  snr_db=26 + i % 4 * 3) for i in range(16)]
    daemon = serve(*PIPE, "--rewind", 1, stdin=subprocess.PIPE)
    set_rules(daemon, {"before_s": 1, "after_s": 0.1})
    daemon.send(samples_of(calls, 7.5))
    listed = recordings(daemon, 16)
    assert daemon.status()["rewind"]["capacity_s"] < 5
    assert len(listed) == 16
    assert daemon.get("status", owner=True)["receivers"]["main"]["recordings"]["missed"] == 0
    for call, recording in zip(calls, listed):
        assert_is_recording_of(call, recording["capture"], fetch(daemon, recording["capture"]).body,
                               before_s=1, after_s=0.1)

    def named():
        events = daemon.get("receivers/main/events", owner=True)["events"]
        return {path for event in events for path in event["captures"]}

    wait_for(lambda: named() == {recording["capture"] for recording in listed}, "their events")


def test_a_pause_in_the_pipe_does_not_move_the_start_of_a_call(serve):
    data = samples_of([Call("nfm", 20_000, 1, speech(1.5, 1))], 5)
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    set_rules(daemon, {})
    first_s = time.time()
    daemon.send(data[:len(data) * 2 // 5])
    wait_for(lambda: daemon.status()["events"]["samples_examined"] > 1.5 * RATE, "the detector")
    time.sleep(max(0, first_s + 4 - time.time()))
    daemon.send(data[len(data) * 2 // 5:])
    (recording,) = recordings(daemon, 1)

    def named():
        events = daemon.get("receivers/main/events", owner=True)["events"]
        return [event for event in events if event["captures"] == [recording["capture"]]]

    (event,) = wait_for(named, "its event")
    assert event["time"] == pytest.approx(recording["time"], abs=0.1)


@pytest.mark.asan
def test_auto_leaves_out_what_is_no_voice_and_a_named_mode_keeps_it(serve):
    """The ring holds 4.4 s, so the rules come too late for the start of the first call."""
    late = Call("am", -20_000, 0.5, speech(6.5, 1))
    click = Call("am", -100_000, 7, np.sin(np.arange(SOUND_HZ // 20) * 0.13))
    carrier = Call("am", -80_000, 7.5, np.zeros(SOUND_HZ))
    others = [dataclasses.replace(other, start_s=other.start_s + 6) for other in NO_VOICE]
    sweep = Call("nfm", 50_000, 7, np.linspace(-1, 1, SOUND_HZ) + speech(1, 2) / 8, depth=4000)
    data = samples_of([late, click, carrier, sweep, *others], 12)
    daemon = serve(*PIPE, "--rewind", 1, stdin=subprocess.PIPE)
    daemon.send(data[:len(data) // 2])
    wait_for(lambda: daemon.status()["events"]["samples_examined"] > 5.5 * RATE, "the detector")
    set_rules(daemon, {"start_hz": "144.95M", "stop_hz": "145.2M"},
              {"start_hz": "144.8M", "stop_hz": "144.93M", "mode": "am"})
    daemon.send(data[len(data) // 2:])
    daemon.process.stdin.close()

    def status():
        return daemon.get("status", owner=True)["receivers"]["main"]["recordings"]

    wait_for(lambda: status()["skipped"] >= 5, "the data")
    listed = recordings(daemon, 3)
    assert [recording["frequency_hz"] - CENTRE_HZ for recording in listed] == pytest.approx(
        [call.offset_hz for call in [click, carrier, late]], abs=500)
    start_s, heard = find_message(decode(fetch(daemon, listed[0]["capture"]).body), click.message)
    assert start_s == pytest.approx(0.25, abs=0.02) and likeness(heard, click.message) > 0.8
    assert status()["missed"] == 1


LISTED = Call("nfm", -50_000, 1.5, speech(1, 1), snr_db=25)
SIDEBAND = Call("usb", 20_130, 1, speech(3, 3, [(1, 2.2)]), snr_db=35)
LOWER = Call("lsb", 45_000, 1.1, speech(1, 4), snr_db=35)
UNLISTED = Call("nfm", -62_500, 1, speech(2.5, 2), snr_db=42)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("calls"), *PIPE, stdin=subprocess.PIPE)
    try:
        set_rules(daemon, {"channels": ["144.95M"]},
                  {"start_hz": "145.01M", "stop_hz": "145.03M", "mode": "usb"},
                  {"channels": ["145.045M"], "mode": "lsb"})
        daemon.send(samples_of([LISTED, UNLISTED, SIDEBAND, LOWER], 5))
        daemon.process.stdin.close()
        daemon.wait_for_state("ended")
        yield daemon
    finally:
        daemon.stop()


@pytest.mark.asan
def test_only_the_rules_channels_are_recorded_each_in_its_mode(daemon):
    listed, sideband, lower = recordings(daemon, 3)
    assert_is_recording_of(LISTED, listed["capture"], fetch(daemon, listed["capture"]).body)
    assert (sideband["mode"], lower["frequency_hz"]) == ("usb", CENTRE_HZ + LOWER.offset_hz)
    assert sideband["frequency_hz"] == pytest.approx(CENTRE_HZ + SIDEBAND.offset_hz, abs=20)
    assert sideband["duration_s"] == pytest.approx(SIDEBAND.seconds, abs=0.1)
    sound = decode(fetch(daemon, sideband["capture"]).body)
    assert level_db(audio.between(sound, 1.7, 2.3)) < level_db(sound) - 30
    _, heard = find_message(decode(fetch(daemon, lower["capture"]).body), LOWER.message)
    assert likeness(heard, LOWER.message) > 0.9


@pytest.mark.asan
def test_the_list_is_filtered_private_and_as_described(daemon):
    listed, sideband, lower = recordings(daemon, 3)
    api = Checker(daemon)

    def ask(query):
        return api.check("GET", RECEIVER + "recordings", 200, query, owner=True)

    assert ask("limit=2") == {"recordings": [listed, lower], "more": True}
    assert ask(f"to={lower['time']}") == {"recordings": [sideband], "more": False}
    assert ask(f"from={lower['time']}&start_hz=145M&stop_hz=146M")["recordings"] == [lower]
    api.check("GET", RECEIVER + "recordings", 400, "from=2&to=1", owner=True)
    api.names["key"] = listed["capture"].split("/")[-1]
    for route in ["recordings", "recordings/{key}", "captures/{key}"]:
        api.check("GET", RECEIVER + route, 401)
        api.check("GET", RECEIVER + route, owner=True)
    assert fetch(daemon, "receivers/main/recordings/v9_nothing.opus").status == 404
    assert api.check("GET", "/api/v1/status")["receivers"]["main"]["recordings"] is None
    status = api.check("GET", "/api/v1/status", owner=True)["receivers"]["main"]
    assert (status["recordings"]["saved"], status["recordings"]["missed"]) == (3, 0)
    assert status["captures"]["bytes"] == listed["bytes"] + sideband["bytes"] + lower["bytes"]


@pytest.mark.asan
def test_a_player_seeks_with_one_ticket(daemon):
    listed, other, _ = recordings(daemon, 3)
    whole = fetch(daemon, listed["capture"])
    length = len(whole.body)
    assert whole.headers["Content-Type"].startswith("audio/ogg")
    assert (whole.headers["Content-Length"], length) == (str(length), listed["bytes"])

    ticket = daemon.request("POST", "ticket", owner=True).json["ticket"]
    for text, first, end in [("0-1", 0, 2), ("100-", 100, length), ("-7", length - 7, length),
                             ("5-999999999", 5, length)]:
        part = daemon.request("GET", f"{listed['capture']}?ticket={ticket}",
                              headers={"Range": f"bytes={text}"})
        assert (part.status, part.body) == (206, whole.body[first:end])
        assert part.headers["Content-Range"] == f"bytes {first}-{end - 1}/{length}"
    assert daemon.request("GET", f"{other['capture']}?ticket={ticket}",
                          headers={"Range": "bytes=0-"}).status == 401
    assert fetch(daemon, listed["capture"], Range=f"bytes={length}-").status == 416
    for text in ["bytes=9-1", "bytes=0-1,5-6", "bytes=-", "bytes=x-", "seconds=1-2"]:
        assert fetch(daemon, listed["capture"], Range=text).body == whole.body

    wav, sound = fetch(daemon, listed["wav"]).body, decode(whole.body)
    assert np.abs(audio.from_wav(wav) - sound).max() < 1e-3
    part = fetch(daemon, listed["wav"], Range="bytes=60045-80044").body
    assert likeness(audio.from_pcm(part[1:-1]), audio.from_pcm(wav[60046:80044])) > 0.99


@pytest.mark.asan
def test_a_stretch_of_the_past_is_heard_with_the_token(daemon):
    ring = daemon.status()["rewind"]
    start_s = ring["from"] + UNLISTED.start_s
    tuning = {"frequency_hz": CENTRE_HZ + UNLISTED.offset_hz, "mode": "nfm"}

    def path(from_s, to_s, **more):
        return audio.audio_path(**{**tuning, **more, "from": from_s, "to": to_s})

    for kind, read in [("wav", audio.from_wav), ("opus", decode)]:
        reply = fetch(daemon, path(start_s + 0.5, start_s + 1.5, format=kind))
        sound = read(reply.body)
        assert len(sound) == pytest.approx(SOUND_HZ, abs=50)
        assert "Spectrumd-Warning" not in reply.headers
        found_s, heard = find_message(sound, audio.between(UNLISTED.message, 0.5, 1.5))
        assert abs(found_s) < 0.005
        assert likeness(heard, audio.between(UNLISTED.message, 0.5, 1.5)) > 0.95
    assert daemon.request("GET", path(start_s, start_s + 1)).status == 401
    late = fetch(daemon, path(ring["to"] - 1, ring["to"] + 1))
    assert "only 1 s of the 2 s" in late.headers["Spectrumd-Warning"]
    assert fetch(daemon, path(start_s - 100, start_s - 99)).status == 404
    assert fetch(daemon, path(start_s, start_s)).status == 400
    outside = fetch(daemon, path(start_s, start_s + 1, frequency_hz="1G"))
    assert "outside the band" in outside.message


def test_a_crash_keeps_what_was_said_and_the_quota_removes_the_oldest(serve):
    call = Call("am", 40_000, 1, speech(4, 1))
    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    set_rules(daemon, {})
    daemon.send(samples_of([call], 4.5))
    wait_for(lambda: sum(file.stat().st_size for file in daemon.state_dir.rglob("*.opus")) > 7000,
             "two seconds of sound")
    daemon.kill()

    daemon = serve(*PIPE, stdin=subprocess.PIPE)
    (recording,) = recordings(daemon, 1)
    said = audio.between(call.message, 0, 1.8)
    _, heard = find_message(decode(fetch(daemon, recording["capture"]).body), said)
    assert recording["duration_s"] > 2 and likeness(heard, said) > 0.9
    daemon.stop()

    (file,) = daemon.state_dir.rglob("*.opus")
    file.write_bytes(bytes(999_000))
    daemon = serve(*PIPE, "--captures-quota-mb", 1, stdin=subprocess.PIPE)
    assert recordings(daemon, 1)[0]["bytes"] == 999_000
    daemon.send(samples_of([Call("nfm", -40_000, 1, speech(1, 2))], 3.5))
    wait_for(lambda: [item["mode"] for item in recordings(daemon, 0)] == ["nfm"], "the new call")
    assert not file.exists()
