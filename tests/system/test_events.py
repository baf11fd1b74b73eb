"""Events from detection to the API, the stream, the disk and their captures."""

import json
import subprocess

import pytest

from support import sigmf
from support.bursts import (CENTRE_HZ, RATE_HZ, events, finish, set_rules, start_pipe,
                            wait_for_captures, with_bursts)
from support.daemon import Daemon, run, wait_for
from support.openapi import RECEIVER, Checker

pytestmark = pytest.mark.asan

LOW_HZ, HIGH_HZ = -60_000, 40_000
BURSTS = [(0.5 + 0.4 * i, 0.05, HIGH_HZ if i % 2 else LOW_HZ) for i in range(6)]
HIGH_RULE = {"name": 'the "high" one', "start_hz": "433.95M", "stop_hz": "433.97 MHz",
             "before_s": 0.1, "after_s": 0.2}


def ids(listed):
    return [event["id"] for event in listed]


@pytest.fixture(scope="module")
def detected(tmp_path_factory):
    """A daemon that has seen BURSTS, the input, and what a viewer was sent."""
    data = with_bursts(3, BURSTS)
    daemon = start_pipe(lambda *flags, **options: Daemon(tmp_path_factory.mktemp("events"), *flags,
                                                         **options))
    try:
        set_rules(daemon, HIGH_RULE)
        with daemon.stream() as stream:
            stream.view(bins=16, fps=0.1)
            finish(daemon, data)
            pushed = []
            while len(pushed) < 9:
                pushed += stream.message("events")["events"]
        yield daemon, data, pushed
    finally:
        daemon.stop()


def test_each_burst_is_listed_and_pushed(detected):
    daemon, _, pushed = detected
    listed = events(daemon)
    assert ids(listed) == [1, 2, 3, 4, 5, 6]
    start_s = daemon.status()["rewind"]["from"]
    for event, (offset_s, length_s, offset_hz) in zip(listed, BURSTS):
        assert event["time"] - start_s == pytest.approx(offset_s, abs=0.005)
        assert event["duration_s"] == pytest.approx(length_s, abs=0.005)
        assert event["frequency_hz"] == pytest.approx(CENTRE_HZ + offset_hz, abs=3000)
        assert event["rules"] == ([HIGH_RULE["name"]] if offset_hz == HIGH_HZ else [])
        assert bool(event["capture"]) == (offset_hz == HIGH_HZ)
    assert list({event["id"]: event for event in pushed}.values()) == listed


def test_pages_and_filters(detected):
    daemon = detected[0]
    third = events(daemon)[2]
    for query, expected, has_more in [
            ("limit=4", [1, 2, 3, 4], True), ("limit=2&after=4", [5, 6], False),
            ("after=6", [], False), ("limit=100000", [1, 2, 3, 4, 5, 6], False),
            ("order=newest&limit=2", [6, 5], True), ("order=Newest&before=3", [2, 1], False),
            (f"from={third['time'] + 0.02}&to={third['time'] + 0.5}", [3, 4], False),
            ("to=2001-01-01T00:00:00Z", [], False), ("start_hz=433.93M", [2, 4, 6], False),
            ("stop_hz=433.9M&order=newest", [5, 3, 1], False), ("min_snr_db=90", [], False),
            ("min_duration_s=1ms&max_duration_s=1s", [1, 2, 3, 4, 5, 6], False),
            ("min_duration_s=1s", [], False), ("max_duration_s=1ms", [], False),
            ("captured=true&limit=2", [2, 4], True),
            ("rule=the%20%22high%22%20one", [2, 4, 6], False), ("rule=the", [], False)]:
        page = daemon.get(f"receivers/main/events?{query}")
        assert (ids(page["events"]), page["more"]) == (expected, has_more), query
    for query in ["limit=0", "after=x", "from=2&to=1", "order=up", "stop_hz=1&start_hz=2",
                  "afer=1"]:
        reply = daemon.request("GET", f"receivers/main/events?{query}")
        assert reply.status == 400 and query.split("=")[0] in reply.message


@pytest.mark.tsan
def test_a_capture_holds_the_exact_samples_around_its_event(detected, tmp_path):
    daemon, data, _ = detected
    event = events(daemon)[1]
    reply = daemon.request("GET", event["capture"], owner=True)
    assert sigmf.file_name(reply) == "g2_433.92M_250k.sigmf"
    (recording,) = sigmf.recordings_in(reply)
    (segment,), (note,) = recording.segments, recording.annotations
    assert (recording.info["datatype"], recording.info["sample_rate"]) == ("cu8", RATE_HZ)
    assert segment["frequency"] == CENTRE_HZ
    assert segment["time"] == pytest.approx(event["time"] - 0.1, abs=0.001)
    assert segment["global_index"] / RATE_HZ == pytest.approx(BURSTS[1][0] - 0.1, abs=0.005)
    assert data[2 * segment["global_index"]:].startswith(recording.data)
    assert note["sample_start"] == 0.1 * RATE_HZ
    assert recording.count - note["sample_start"] - note["sample_count"] == 0.2 * RATE_HZ
    assert note["freq_lower_edge"] < CENTRE_HZ + HIGH_HZ < note["freq_upper_edge"]
    assert note["label"] == HIGH_RULE["name"]

    raw = daemon.request("GET", event["capture"] + "?format=raw", owner=True)
    assert (sigmf.file_name(raw), raw.body) == ("g2_433.92M_250k.cu8", recording.data)

    (tmp_path / "capture.sigmf").write_bytes(reply.body)
    rows = [line.split(",") for line in run("psd", tmp_path / "capture.sigmf").stdout.split()[1:]]
    assert float(max(rows, key=lambda row: float(row[1]))[0]) == pytest.approx(
        CENTRE_HZ + HIGH_HZ, abs=100)


def test_samples_need_the_token_or_a_ticket(detected):
    daemon = detected[0]
    for path in [events(daemon)[1]["capture"], "receivers/main/iq"]:
        assert daemon.request("GET", path).status == 401
        ticket = daemon.request("POST", "ticket", owner=True).json["ticket"]
        assert [daemon.request("GET", f"{path}?ticket={ticket}").status for _ in "12"] == [200, 401]
    for name in ["g1_433.92M_250k.sigmf", "g2_433.92M_250k.cu8", "events.db", "g2" + "x" * 400]:
        assert daemon.request("GET", f"receivers/main/captures/{name}", owner=True).status == 404


def test_routes_and_status_answer_as_described(detected):
    daemon = detected[0]
    api = Checker(daemon)
    listed = api.check("GET", RECEIVER + "events", 200, "after=1&order=oldest&captured=true")
    api.names["key"] = listed["events"][0]["capture"].split("/")[-1]
    api.check("GET", RECEIVER + "captures/{key}", 200, "format=raw", owner=True)
    api.check("GET", RECEIVER + "iq", 200, "seconds=0.01", owner=True)
    api.check("GET", RECEIVER + "iq", 404, "from=1&to=2", owner=True)
    end_s = daemon.status()["rewind"]["to"]
    api.check("GET", RECEIVER + "inspect", 200,
              f"from={end_s - 1}&to={end_s}&start_hz=433.9M&stop_hz=433.95M", owner=True)
    api.assert_complete()
    api.check("GET", "/api/v1/config")
    wait_for(lambda: daemon.status()["events"]["stored"] == 6, "the events to be written")
    status = api.check("GET", "/api/v1/status")["receivers"]["main"]
    assert (status["events"]["detected"], status["captures"]["count"]) == (6, 3)
    metrics = daemon.request("GET", "/metrics").body.decode()
    assert 'spectrumd_events_total{receiver="main"} 6\n' in metrics
    assert 'spectrumd_captures_saved_total{receiver="main"} 3\n' in metrics


def test_a_margin_set_while_running_hides_weak_bursts(serve):
    daemon = start_pipe(serve)
    assert daemon.patch(event_margin_db=60).status == 200
    finish(daemon, with_bursts(3, BURSTS))
    assert events(daemon) == [] and daemon.status()["events"]["samples_examined"] > 0
    assert daemon.patch(events=False).status == 200
    assert daemon.status()["events"]["state"] == "off"


def test_a_pipe_many_rings_long_loses_no_capture_and_keeps_the_quota(serve):
    daemon = start_pipe(serve, "--rewind", 1, "--captures-quota-mb", 2, iq_format="cf32")
    set_rules(daemon, {"name": "all", "capture": "raw", "before_s": 0.2, "after_s": 0.1})
    finish(daemon, with_bursts(1, [(0.5, 0.05, LOW_HZ)], "cf32") * 12)
    captures = wait_for_captures(daemon, 12)
    assert (captures["saved"], captures["count"]) == (12, 2)
    assert ids(events(daemon, "captured=true")) == [11, 12]
    files = list(daemon.state_dir.glob("receivers/main/*/captures/*"))
    assert [path.stat().st_size / 8 / RATE_HZ for path in files] == pytest.approx([0.35] * 2, 0.02)


def test_a_long_event_is_seen_and_captured_while_under_way(serve):
    data = with_bursts(9, [(0.5, 8, HIGH_HZ)])
    daemon = start_pipe(serve, "--rewind", 2, "--calibration", -30)
    set_rules(daemon, {"name": "long", "min_duration_s": 1, "max_capture_s": 6},
              {"name": "bounded", "min_duration_s": 7, "max_duration_s": 60, "capture": False})
    with daemon.stream() as stream:
        stream.view(bins=16, fps=0.1)
        daemon.send(data[:2 * 3 * RATE_HZ])
        while not any(item["rules"] for item in stream.message("ongoing")["events"]):
            pass
        page = Checker(daemon).check("GET", RECEIVER + "events")
        (ongoing,) = page["ongoing"]
        assert (page["events"], ongoing["rules"]) == ([], ["long"]) and "id" not in ongoing
        assert 1 <= ongoing["duration_s"] <= 2.5
        assert daemon.get("receivers/main/events?stop_hz=433.9M")["ongoing"] == []
        finish(daemon, data[2 * 3 * RATE_HZ:])
        while stream.message("ongoing")["events"]:
            pass
    wait_for_captures(daemon, 1)
    (event,) = events(daemon)
    assert (event["id"], event["rules"], event["truncated"]) == (1, ["long", "bounded"], False)
    assert event["duration_s"] == pytest.approx(8, abs=0.003) and event["capture_truncated"]
    assert event["peak_dbm"] == pytest.approx(event["peak_dbfs"] - 30)
    (recording,) = sigmf.recordings_in(daemon.request("GET", event["capture"], owner=True))
    (segment,), (note,) = recording.segments, recording.annotations
    assert (note["sample_start"], recording.count) == (0.25 * RATE_HZ, 6.25 * RATE_HZ)
    assert data[2 * segment["global_index"]:].startswith(recording.data)
    assert segment["spectrumd:calibration_db"] == -30 and "only a part" in note["comment"]


def test_a_stop_keeps_the_event_under_way_and_its_capture(serve):
    daemon = start_pipe(serve)
    set_rules(daemon, {"name": "all"})
    daemon.send(with_bursts(2, [(0.5, 1.5, HIGH_HZ)]))
    wait_for(lambda: daemon.get("receivers/main/events")["ongoing"], "an event under way")
    daemon.stop()
    (event,) = events(start_pipe(serve))
    assert event["truncated"] and event["capture"] and 0.5 <= event["duration_s"] <= 1.51


@pytest.mark.tsan
def test_a_crowd_of_events_has_no_sample_written_twice(serve):
    bursts = [(0.3 + 0.04 * i, 0.01, -100e3 + 20e3 * (3 * i % 11)) for i in range(130)]
    data = with_bursts(6, bursts)
    daemon = start_pipe(serve, "--rewind", 2)
    set_rules(daemon, {"name": "all", "max_capture_s": 1})
    finish(daemon, data)
    listed = wait_for(lambda: (found := events(daemon, "limit=1000")) and all(
        event["capture"] for event in found) and found, "the captures")
    assert len(listed) == 130 and sum(event["capture_truncated"] for event in listed) < 5
    end = noted = 0
    for path in dict.fromkeys(event["capture"] for event in listed):
        (recording,) = sigmf.recordings_in(daemon.request("GET", path, owner=True))
        (segment,) = recording.segments
        assert segment["global_index"] >= end
        assert data[2 * segment["global_index"]:].startswith(recording.data)
        end, noted = segment["global_index"] + recording.count, noted + len(recording.annotations)
    assert noted > 0.9 * len(listed)


def test_a_mask_outside_its_band_is_refused(detected):
    mask = [{"frequency_hz": hz, "level_dbfs": -50} for hz in ("434M", "435M")]
    reply = detected[0].request("PATCH", "config", {"rules": [{**HIGH_RULE, "mask": mask}]},
                                owner=True)
    assert reply.status == 400 and reply.json["error"]["field"] == "/rules/0/mask"


def test_events_and_captures_keep_their_gain_and_calibration(serve, dongles):
    dongles.plug(tones=[(100.05e6, -40, 0.05, 0.8, 1000)])
    daemon = serve("--rate", "250k", "--gain", 29.7, "--calibration", -30, "--no-history",
                   env=dongles.env)
    set_rules(daemon, {"name": "all", "before_s": 0.01, "after_s": 0.01})
    for gain_db in 29.7, 20.7:
        assert daemon.patch(gain_db=gain_db).status == 200
        event = wait_for(lambda: next((
            event for event in events(daemon, "captured=true") if event["gain_db"] == gain_db),
            None), "a capture at that gain")
        assert event["calibration_db"] == pytest.approx(-30 + 29.7 - gain_db)
        assert event["peak_dbm"] == pytest.approx(event["peak_dbfs"] + event["calibration_db"],
                                                  abs=0.11)
        assert event["calibration_db"] == pytest.approx(-30 + 29.7 - gain_db)
        assert event["peak_dbm"] == pytest.approx(-70, abs=4)  # with the highest noise
        (recording,) = sigmf.recordings_in(daemon.request("GET", event["capture"], owner=True))
        assert [recording.segments[0][f"spectrumd:{name}"] for name in (
            "gain_db", "calibration_db")] == pytest.approx([gain_db, event["calibration_db"]])
    assert all(event["bandwidth_hz"] < 100e3 for event in events(daemon))


def test_events_and_captures_survive_a_restart_and_ids_a_crash(serve):
    data = with_bursts(1.5, BURSTS[:2])
    daemon = start_pipe(serve)
    set_rules(daemon, HIGH_RULE)
    finish(daemon, data)
    wait_for_captures(daemon, 1)
    before = events(daemon)
    daemon.stop()

    daemon = start_pipe(serve)
    daemon.send(data)
    wait_for(lambda: daemon.status()["events"]["stored"] > 2, "a write")
    finish(daemon, data)
    listed = events(daemon)
    daemon.kill()
    assert listed[:2] == before and ids(listed) == [1, 2, 3, 4, 5, 6]

    daemon = start_pipe(serve)
    finish(daemon, data)
    after = events(daemon)
    assert after[:3] == listed[:3] and ids(after)[-2] > 6
    assert daemon.request("GET", before[1]["capture"], owner=True).status == 200


def test_a_damaged_store_stops_nothing_else_and_is_replaced_once_moved(serve, tmp_path):
    path = tmp_path / "daemon/state/receivers/main/stdin/events.db"
    path.parent.mkdir(parents=True)
    path.write_text("not a database" * 100)
    daemon = start_pipe(serve)
    with daemon.stream() as stream:
        stream.view(bins=16, fps=0.1)
        finish(daemon, with_bursts(1, BURSTS[:1]))
        pushed = stream.message("events")["events"]
    reply = daemon.request("GET", "receivers/main/events")
    assert reply.status == 503 and "damaged" in reply.message and "/" not in reply.message
    assert wait_for(lambda: daemon.status()["events"]["store_error"]) == reply.message
    assert path.read_text() == "not a database" * 100 and daemon.log.count("is damaged") == 1
    path.unlink()
    assert events(daemon) == pushed


def test_rtl_433_decodes_the_capture_of_a_doorbell(serve, recordings, tmp_path):
    daemon = start_pipe(serve, frequency_hz=868.3e6)
    set_rules(daemon, {"name": "doorbell", "min_duration_s": 0.5})
    finish(daemon, (recordings / "g001_868.3M_250k.cu8").read_bytes())
    wait_for_captures(daemon, 1)
    (event,) = events(daemon, "rule=doorbell")
    for path in [event["capture"], "receivers/main/iq"]:
        reply = daemon.request("GET", f"{path}?format=raw", owner=True)
        file = tmp_path / sigmf.file_name(reply)
        file.write_bytes(reply.body)
        decoded = subprocess.run(["rtl_433", "-c", "/dev/null", "-F", "json", "-M", "level", "-r",
                                  file], capture_output=True, check=True).stdout
        message = json.loads(decoded)
        assert (message["model"], message["id"]) == ("Honeywell-ActivLink", 903989)
        assert message["freq1"] == pytest.approx(868.3, abs=0.1)
