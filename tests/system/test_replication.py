"""A hub's events, emitters and history become its site's, whatever was away."""

import json
import math
import pathlib
import shutil
import signal
import struct
import time

import numpy as np
import pytest

from support.daemon import wait_for
from support.logs import import_levels
from support.openapi import Checker
from support.sites import SampleBroker, metric, wait_for_receiver

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

REMOTE = "roof.main"


@pytest.fixture(name="broker")
def start_broker(tmp_path):
    with SampleBroker(tmp_path, "hub", "roof", "rogue") as broker:
        yield broker


def events_of(daemon, receiver, before=2 ** 53):
    page = daemon.get(f"receivers/{receiver}/events?limit=1000&before={before}", owner=True)
    events = page["events"]
    return (events_of(daemon, receiver, events[0]["id"]) if page["more"] else []) + events


def wait_for_news(site):
    """Until the site has two more events and seconds of history. Returns the time."""
    count, began = len(events_of(site, "main")), time.time()
    wait_for(lambda: len(events_of(site, "main")) > count + 1
             and (site.status()["history"]["to"] or 0) > began + 2, "news at the site")
    return math.floor(began + 1)


def wait_until_whole(hub, until):
    def is_whole():
        status = hub.status(REMOTE)
        return not status["replication"]["incomplete"] and (status["history"]["to"] or 0) >= until

    wait_for(is_whole, "the hub to catch up")


def test_nothing_is_lost_or_doubled_by_outages(serve, broker):
    site_flags = ("--source", "demo", *broker.flags("roof"), "--mqtt-rate", 2000)
    hub_flags = (*broker.flags("hub"), "--mqtt-follow", "sites/+")
    site = serve(*site_flags, name="site")
    site.wait_for_state("running")
    wait_for_news(site)
    hub = serve(*hub_flags, name="hub")
    wait_for_receiver(hub, REMOTE)
    wait_until_whole(hub, time.time() - 2)

    hub.kill()
    broker.stop()
    wait_for_news(site)
    site.stop()
    site = serve(*site_flags, name="site")
    broker.start()
    site.wait_for_state("running")
    wait_for(lambda: site.get("receivers/main/emitters", owner=True)["emitters"], "an emitter")
    until = wait_for_news(site)
    hub = serve(*hub_flags, name="hub")
    wait_until_whole(hub, until)

    last = events_of(site, "main")[-1]["id"]
    wait_for(lambda: events_of(hub, REMOTE)[-1]["id"] >= last, "the last event")
    copies, originals = events_of(hub, REMOTE, last + 1), events_of(site, "main", last + 1)
    private = {"messages": None, "emitter": None}
    assert [each | private for each in copies] == [each | private for each in originals]
    assert not any(each["messages"] for each in copies)

    period = f"from={site.status()['history']['from']}&to={until}"
    for route in (f"history?{period}&trace=peak&bins=4096", f"tunings?{period}"):
        copy, original = hub.get(f"receivers/{REMOTE}/{route}"), site.get(f"receivers/main/{route}")
        key = "rows" if "rows" in original else "tunings"
        assert copy[key] == original[key] != []
    band = f"band?{period}&start_hz=100.13M&stop_hz=100.15M"
    duty = site.get(f"receivers/main/{band}")["duty"]
    assert any(0 < (share or 0) < 1 for share in duty)
    assert hub.get(f"receivers/{REMOTE}/{band}")["duty"] == pytest.approx(duty, abs=0.01)

    emitter = site.get("receivers/main/emitters", owner=True)["emitters"][0]["id"]
    site.request("PATCH", f"receivers/main/emitters/{emitter}", {"name": "Gate"}, owner=True)
    wait_for(lambda: any((each["id"], each["name"]) == (emitter, "Gate") for each in
                         hub.get(f"receivers/{REMOTE}/emitters", owner=True)["emitters"]), "a name")
    Checker(hub).check("GET", "/api/v1/transmissions")

    site.stop(signal.SIGTERM)
    for path in site.state_dir.rglob("events.db*"):
        path.unlink()
    began = time.time()
    serve(*site_flags, name="site")
    wait_for(lambda: events_of(hub, REMOTE)[-1]["time"] > began, "an event of the new file")
    assert events_of(hub, REMOTE, last + 1)[:len(copies)][-1]["time"] == copies[-1]["time"]


def batch(first, last, items=None, head=None):
    """With a zstd frame of one block that is not compressed."""
    line = json.dumps({"from": first, "to": last, "head": head or last, "first": False})
    text = json.dumps(items).encode()
    frame = struct.pack("<IBII", 0xFD2FB528, 0xA0, len(text), len(text) << 3 | 1)[:-1]
    return f"{line}\n".encode() + (frame + text if items is not None else b"")


def test_a_hub_checks_what_it_is_sent_and_joins_what_two_sites_heard(serve, broker, tmp_path):
    config = tmp_path / "hub.json"
    receivers = {name: {"source": f"mqtt:sites/{name}/main"} for name in ("rogue", "roof")}
    rules = [{"name": "Weak", "receiver": "roof", "announce": True}]
    config.write_text(json.dumps({"receivers": receivers, "rules": rules}))
    hub = serve("--config", config, *broker.flags("hub"))
    now = time.time()

    def event(number, **fields):
        return {"id": number, "time": now - 20 + number, "duration_s": 0.05, "peak_dbfs": -40,
                "frequency_hz": 433.92e6, "bandwidth_hz": 9000, "peak_hz": 433.92e6, "snr_db": 20,
                "messages": [{"decoder": "rtl_433", "model": "<b>"}], **fields}

    def send_until(user, kind, payload, probe):
        wait_for(lambda: broker.publish(user, f"sites/{user}/main/v1/records/{kind}", payload)
                 and probe(hub.status(user)["replication"]), f"{kind} of {user}")

    for kind, payload, reason in [
            ("events", b"\xff" * 300, "line of JSON"), ("events", batch(5, 2), "in that order"),
            ("events", batch(0, 1, {"id": 1}), "JSON array"),
            ("history", batch(0, int(now) + 7200), "clock"),
            ("history", batch(0, int(now), [1]), "damaged")]:
        send_until("rogue", kind, payload,
                   lambda status, text=reason: text in (status["error"] or ""))
    assert metric(hub, "replication_dropped_total") >= 5

    send_until("rogue", "events", batch(0, 3, [event(1), event(2, duration_s=-1), event(3)]),
               lambda _: len(events_of(hub, "rogue")) == 2)
    send_until("roof", "events", batch(0, 1, [event(1, time=now - 16.97, peak_dbfs=-61)], head=9),
               lambda status: events_of(hub, "roof") and not status["error"])
    assert "events" in hub.status("roof")["replication"]["incomplete"]
    assert events_of(hub, "roof")[0]["messages"][0]["model"] == "<b>"
    assert hub.get("receivers/roof/events")["events"][0]["messages"] is None

    joined, alone = hub.get("transmissions")["transmissions"]
    levels = {each["receiver"]: each["peak_dbfs"] for each in joined["heard"]}
    assert levels == {"rogue": -40, "roof": -61}
    assert [each["id"] for each in alone["heard"]] == [1]
    assert hub.get("transmissions?min_receivers=2")["transmissions"] == [joined]
    (alert,) = wait_for(lambda: [each for each in hub.get("alerts", owner=True)["alerts"]
                                 if each["type"] == "rule"], "the hub's own rule")
    assert alert["receiver"] == "roof" and "Weak" in alert["text"]

    future = [event(number, time=now + 86400 + number) for number in range(4, 40)]
    send_until("rogue", "events", batch(3, 39, future),
               lambda _: len(events_of(hub, "rogue")) == 38)
    assert hub.get("transmissions?limit=2")["transmissions"] == [joined, alone]


def test_the_history_of_a_site_that_is_away_follows_its_quota(serve, broker, tmp_path):
    import_levels(tmp_path / "log", np.random.default_rng(1).uniform(-90, -10, (500, 2048)), 1)
    flags = ("--source", "mqtt:sites/roof/main", *broker.flags("hub"))
    hub = serve(*flags)
    folder = pathlib.Path(hub.get("status", owner=True)["receivers"]["main"]["history"]["folder"])
    hub.stop()
    shutil.copytree(next((tmp_path / "log").rglob("history.db")).parent, folder, dirs_exist_ok=True)
    assert (folder / "history.db").stat().st_size > 1.2e6
    hub = serve(*flags, "--history-quota-mb", 1)
    wait_for(lambda: 0 < hub.status()["history"]["bytes"] < 1e6, "the history to shrink")
