"""Integrations that the daemon keeps: names, repeats, comparison, export, the quota and crashes."""

import csv
import io
import sqlite3

import numpy as np
import pytest

from support import signals
from support.daemon import wait_for
from support.dongle import Dongles
from support.playback import CENTRE_HZ, FRAME_SAMPLES, RATE_HZ, TONE_HZ, pipe

pytestmark = pytest.mark.asan

LIST = "receivers/main/integrations"
TONE_BIN = 3072


def start(daemon, query):
    reply = daemon.request("POST", f"{LIST}?{query}", owner=True)
    assert reply.status == 201, reply.body
    return f"{LIST}/{reply.json['key']}"


def send(daemon, frames, amplitude=0.1):
    """A tone in noise, with enough for the last FFT of each frame."""
    count = frames * FRAME_SAMPLES
    daemon.send(signals.encode(signals.tone(count, RATE_HZ / 4, RATE_HZ, amplitude)
                               + signals.noise(count), "cf32"))


def finished(daemon, path):
    wait_for(lambda: daemon.get(path + "?bins=1")["state"] != "running", "its end")
    return daemon.get(path)


def names(daemon):
    return [item["name"] for item in daemon.get(LIST, owner=True)["integrations"]]


def table(daemon, path):
    reply = daemon.request("GET", path)
    assert reply.headers["Content-Type"].startswith("text/csv"), reply.body
    return list(csv.DictReader(io.StringIO(reply.body.decode())))


@pytest.mark.tsan
def test_a_series_is_compared_exported_and_kept_through_a_restart(serve):
    daemon = pipe(serve, "--calibration", "-30")
    reference = start(daemon, "seconds=0.08&name=cold+%22sky%22%2C+%C3%A4")
    series = start(daemon, "seconds=0.08&repeat=3&name=drift")
    running = start(daemon, "seconds=1h")
    for amplitude, frames in [(0.1, 2), (0.2, 2), (0.4, 3)]:
        send(daemon, frames, amplitude)
    before = finished(daemon, series)
    assert (before["state"], before["parts"], before["part"]) == ("done", 3, 2)
    daemon.stop()

    daemon = pipe(serve, "--calibration", "-10")
    assert daemon.get(series) == before and before["calibration_db"] == -30
    assert names(daemon) == [None, "drift", 'cold "sky", ä']
    assert daemon.request("GET", LIST).status == 401
    stopped = daemon.get(running)
    assert stopped["state"] == "interrupted" and stopped["done_s"] >= before["done_s"]

    key = reference.rsplit("/", 1)[1]
    rows = daemon.get(f"{series}?series=true&reference={key}")["rows"]
    assert [row["difference_db"][TONE_BIN] for row in rows] == pytest.approx([0, 6, 12], abs=0.06)
    assert np.diff([row["time"] for row in rows]) == pytest.approx(rows[0]["duration_s"], abs=1e-4)
    lines = table(daemon, f"{series}?series=true&format=csv&reference={key}")
    assert [float(line[str(TONE_HZ)]) for line in lines] == [
        row["difference_db"][TONE_BIN] for row in rows]
    assert (lines[0]["unit"], lines[0]["gain_db"], lines[0]["calibration_db"]) == (
        "dB", "", "-30.0000")

    lines = table(daemon, f"{series}?format=csv")
    assert [float(line["mean_dbfs"]) for line in lines] == before["mean_dbfs"]
    assert float(lines[TONE_BIN]["frequency_hz"]) == TONE_HZ
    assert float(lines[TONE_BIN]["mean_dbm"]) == pytest.approx(20 * np.log10(0.4) - 30, abs=0.01)
    assert 'filename="cold--sky---' in daemon.request(
        "GET", f"{reference}?format=csv").headers["Content-Disposition"]
    assert daemon.request("GET", f"{series}?part=3").status == 400

    assert daemon.patch(window="rect").status == 200
    other = start(daemon, "seconds=0.01")
    send(daemon, 3)
    finished(daemon, other)
    reply = daemon.request("GET", f"{other}?reference={key}")
    assert reply.status == 409 and "RBW" in reply.message


def test_a_reference_from_another_tuning_is_shifted_or_refused(serve):
    def integrate(frequency_hz, amplitude):
        daemon = pipe(serve)
        assert daemon.patch(frequency_hz=frequency_hz).status == 200
        path = start(daemon, "seconds=0.08")
        send(daemon, 3, amplitude)
        finished(daemon, path)
        return daemon, path

    daemon, off = integrate(CENTRE_HZ + 1.37 * RATE_HZ, 0.1)
    daemon.stop()
    daemon, on = integrate(CENTRE_HZ, 0.2)
    compared = f"{on}?reference={off.rsplit('/', 1)[1]}"
    reply = daemon.request("GET", compared)
    assert reply.status == 409 and "shift_reference" in reply.message
    difference = daemon.get(compared + "&shift_reference=true")["difference_db"]
    assert None not in difference
    assert difference[TONE_BIN - 1:TONE_BIN + 2] == pytest.approx([6.02] * 3, abs=0.06)


def test_a_series_goes_on_after_a_restart_unless_it_is_late_or_retuned(serve):
    def state_after_samples(path, is_reached):
        def step():
            send(daemon, 1, 0.2)
            return is_reached(daemon.get(path + "?bins=1"))
        wait_for(step, "the series")
        return daemon.get(path)

    daemon = pipe(serve)
    day, late = start(daemon, "seconds=1h&repeat=24"), start(daemon, "seconds=1h&repeat=2")
    send(daemon, 3)
    wait_for(lambda: daemon.get(late + "?bins=1")["parts"], "a frame")
    daemon.stop()
    with sqlite3.connect(next(daemon.state_dir.rglob("measurements.db"))) as db:
        db.execute("UPDATE integrations SET time = time - 3 * 3600")
    db.close()

    daemon = pipe(serve)
    assert state_after_samples(day, lambda reply: reply["parts"] == 2)["state"] == "running"
    rows = daemon.get(f"{day}?series=true")["rows"]
    assert [row["mean_dbfs"][TONE_BIN] for row in rows] == pytest.approx([-20, -13.98], abs=0.06)
    ended = daemon.get(late)
    assert ended["parts"] == 1 and "time ran out" in ended["reason"]
    daemon.stop()

    daemon = pipe(serve, "--window", "rect")
    ended = state_after_samples(day, lambda reply: reply["state"] != "running")
    assert ended["parts"] == 2 and "other settings" in ended["reason"]


def test_a_running_one_survives_a_crash_and_a_deletion_can_be_undone(serve):
    daemon = pipe(serve, iq_format="cu8")
    path, doomed = start(daemon, "seconds=1h&name=night"), start(daemon, "seconds=1&name=short")
    second = np.random.default_rng(1).bytes(2 * RATE_HZ)
    daemon.send(second * 2)
    finished(daemon, doomed)
    for method, body in [("DELETE", None), ("PATCH", {"running": False})]:
        assert daemon.request(method, path, body).status == 401
    assert daemon.request("DELETE", doomed, owner=True).status == 200

    def on_disk(query):
        with sqlite3.connect(next(daemon.state_dir.rglob("measurements.db"))) as db:
            return db.execute(f"SELECT count(*) FROM integrations WHERE {query}").fetchone()[0]

    wait_for(lambda: on_disk("name = 'night' AND done_s > 0"), "the first save")
    for _ in range(31):
        daemon.send(second)
    wait_for(lambda: on_disk("done_s > 30 OR deleted > 0") == 2, "the next save")
    daemon.kill()

    daemon = pipe(serve, iq_format="cu8")
    kept = daemon.get(path)
    assert kept["state"] == "interrupted" and 30 < kept["duration_s"] == kept["done_s"] <= 33
    assert np.median(kept["mean_dbfs"]) == pytest.approx(10 * np.log10(2 / 3 * 1.5 / 4096), abs=0.1)
    assert daemon.request("GET", doomed).status == 404 and names(daemon) == ["night"]
    for body in [{"name": "a\nb"}, {"name": 1}, {"running": True}, {"seconds": 1}, "[]"]:
        assert daemon.request("PATCH", path, body, owner=True).status == 400, body
    reply = daemon.request("PATCH", doomed, {"deleted": False, "name": " back "}, owner=True)
    assert reply.json["name"] == "back" and len(daemon.get(doomed)["mean_dbfs"]) == 4096


def test_a_series_shows_the_parts_that_the_disk_has(serve):
    daemon = pipe(serve)
    series = start(daemon, "seconds=0.08&repeat=5")
    send(daemon, 11)
    finished(daemon, series)
    daemon.stop()
    with sqlite3.connect(next(daemon.state_dir.rglob("measurements.db"))) as db:
        db.execute("DELETE FROM parts WHERE part IN (0, 2, 4)")
    db.close()

    daemon = pipe(serve)
    assert [row["part"] for row in daemon.get(f"{series}?series=true")["rows"]] == [1, 3]
    lines = table(daemon, f"{series}?series=true&format=csv")
    assert [line["unit"] for line in lines] == ["dBFS", "dBFS"]
    assert daemon.get(series)["part"] == 3
    assert daemon.request("GET", f"{series}?part=2").status == 404


def test_the_quota_gives_up_only_what_is_deleted_or_has_no_name(serve):
    daemon = pipe(serve, "--measurements-quota-mb", "1")
    named, unnamed, deleted = (start(daemon, f"seconds=0.01&repeat=3&{name}")
                               for name in ["name=a", "", "name=b"])
    send(daemon, 4)
    finished(daemon, deleted)
    daemon.request("DELETE", deleted, owner=True)
    reply = daemon.request("POST", f"{LIST}?seconds=1&repeat=10", owner=True)
    assert reply.status == 429 and "measurements_quota_mb" in reply.message
    assert names(daemon) == [None, "a"]

    start(daemon, "seconds=0.01&repeat=5&name=c")
    assert daemon.request("PATCH", deleted, {"deleted": False}, owner=True).status == 404
    assert daemon.request("GET", unnamed).status == 200
    last = start(daemon, "seconds=0.01&repeat=3&name=d")
    assert names(daemon) == ["d", "c", "a"]
    send(daemon, 8)
    assert finished(daemon, last)["storage_error"] is None and daemon.get(named)["parts"] == 3
    assert daemon.request("POST", f"{LIST}?seconds=1&name=mine").status == 401
    daemon.stop()  # until then SQLite's log may hold the last batch as well
    assert sum(file.stat().st_size for file in daemon.state_dir.rglob("measurements.*")) <= 1e6


def test_each_part_keeps_its_own_gain_and_a_comparison_allows_for_it(serve, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    dongles.plug(tones=[(CENTRE_HZ + 300_123, -20)])
    daemon = serve("--frequency", CENTRE_HZ, "--gain", "29.7", env=dongles.env)
    daemon.wait_for_state("running")
    single, series = start(daemon, "seconds=1h"), start(daemon, "seconds=1h&repeat=2")
    wait_for(lambda: daemon.get(series + "?bins=1")["done_s"] > 0.3, "progress")
    assert daemon.patch(gain_db=20.7).status == 200
    wait_for(lambda: daemon.get(series + "?bins=1")["parts"] == 2, "the second part")

    first = daemon.get(single)
    assert first["gain_db"] == 29.7 and "gain changed" in first["reason"]
    rows = daemon.get(f"{series}?series=true&reference={first['key']}")["rows"]
    top = np.argmax(first["mean_dbfs"])
    assert [row["gain_db"] for row in rows] == [29.7, 20.7]
    assert rows[1]["mean_dbfs"][top] == pytest.approx(first["mean_dbfs"][top] - 9, abs=0.5)
    assert rows[1]["difference_db"][top] == pytest.approx(0, abs=0.5)
