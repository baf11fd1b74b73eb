"""The owner's notes: who sees them, what is kept, and where the history's picture shows them."""

import io
import sqlite3
import time

import numpy as np
import pytest
from PIL import Image

from support.daemon import wait_for
from support.openapi import RECEIVER, Checker

NOTES = "receivers/main/notes"
DEMO = ["--source", "demo", "--no-events"]


def add(daemon, **note):
    return daemon.request("POST", NOTES, note, owner=True)


def texts(daemon, query=""):
    return [note["text"] for note in daemon.get(f"{NOTES}?{query}", owner=True)["notes"]]


@pytest.mark.asan
def test_notes_are_kept_changed_filtered_and_bounded(serve):
    daemon = serve(*DEMO)
    api = Checker(daemon)
    every, one = RECEIVER + "notes", RECEIVER + "notes/{key}"
    assert api.check("GET", every, owner=True) == {"notes": []}
    now = api.check("POST", every, body={"text": " kitchen\nbreaker off "}, owner=True)
    assert (now["text"], now["frequency_hz"]) == ("kitchen breaker off", None)
    assert now["time"] == pytest.approx(time.time(), abs=120)
    old = add(daemon, text="é" * 200, time="2026-03-01T14:05:00.25Z", frequency_hz="7.1M").json
    api.names["key"] = old["id"]
    changed = api.check("PATCH", one, body={"text": "'); DROP TABLE notes; --"}, owner=True)
    assert changed == {"id": old["id"], "time": 1772373900.25, "frequency_hz": 7.1e6,
                       "text": "'); DROP TABLE notes; --"}
    assert texts(daemon) == [changed["text"], now["text"]]
    assert texts(daemon, "to=2026-03-02&stop_hz=8M") == [changed["text"]]
    assert texts(daemon, "start_hz=8M") == texts(daemon, "from=2026-03-02") == [now["text"]]
    assert api.check("PATCH", one, body={"frequency_hz": None}, owner=True)["frequency_hz"] is None
    assert api.check("DELETE", one, owner=True)["text"] == changed["text"]
    api.check("DELETE", one, 404, owner=True)
    assert add(daemon, text="next").json["id"] > old["id"]

    for note, cause in [({}, "text"), ({"text": " "}, "text"), ({"text": "x" * 201}, "200"),
                        ({"text": "a", "time": "noon"}, "time"),
                        ({"text": "a", "time": 1e300}, "time"),
                        ({"text": "a", "frequency_hz": "high"}, "frequency_hz"),
                        ({"txet": "a"}, "nearest is text")]:
        reply = add(daemon, **note)
        assert reply.status == 400 and cause in reply.message
    api.check("GET", every, 401)
    api.check("POST", every, 401, body={"text": "a"})
    assert daemon.get("access")["notes"] is False
    api.assert_complete()

    daemon.kill()
    (path,) = daemon.state_dir.rglob("notes.db")
    with sqlite3.connect(path) as db:
        db.executemany("INSERT INTO notes VALUES (NULL, 4e9, NULL, ?)", [("more",)] * 1998)
    db.close()
    daemon = serve(*DEMO, "--public-emitters")
    assert [note["text"] for note in daemon.get(NOTES)["notes"][:2]] == [now["text"], "next"]
    assert daemon.request("DELETE", f"{NOTES}/{now['id']}").status == 401
    full = add(daemon, text="one too many")
    assert full.status == 409 and "2000" in full.message


def test_the_historys_picture_shows_a_note_in_its_place_to_the_owner_alone(serve):
    daemon = serve(*DEMO)
    start = int(wait_for(lambda: daemon.status()["history"]["from"], "the history")) - 98
    wait_for(lambda: daemon.status()["history"]["to"] > start + 101, "three seconds of it")
    query = f"receivers/main/history?from={start}&to={start + 100}&pad=1&bins=8&format=png"

    def picture(owner):
        body = daemon.request("GET", query, owner=owner).body
        return np.array(Image.open(io.BytesIO(body)).convert("L"))

    plain = picture(True)
    assert add(daemon, text="breaker off", time=start + 30, frequency_hz="99.4M").status == 200
    assert (picture(False) == plain).all()
    rows, columns = np.nonzero(picture(True) != plain)
    # The plot is 640 by 400 pixels from (150, 84), and spans 98.8 to 101.2 MHz.
    assert (rows.min() + rows.max()) / 2 == pytest.approx(84 + 120, abs=1.5)
    assert columns.min() + 4 == pytest.approx(150 + 160, abs=1.5)
    assert columns.max() - columns.min() > 60
