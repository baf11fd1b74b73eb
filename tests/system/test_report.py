"""GET report, on a two-week log with planted episodes and on a live history."""

import base64
import collections
import datetime
import html.parser
import subprocess
import time
import types
import urllib.parse
import zoneinfo

import numpy as np
import pytest

from support import signals
from support.daemon import Daemon, wait_for
from support.logs import (BIN_HZ, CARRIER_BIN, LOW_HZ, START_S, add_power, import_levels,
                          quiet_levels)
from support.openapi import RECEIVER, Checker

ROW_S, ROWS = 60, 14 * 1440
GAP = slice(9000, 9170)
SHAPES = [slice(20, 170), slice(120, 123), slice(0, 200), slice(5, 200, 31), slice(60, 90)]
MARKUP = "<script>alert(1)</script> & 'co' %s"
ROOF = "receivers/roof/report?"


@pytest.fixture(scope="module", name="site")
def fixture_site(tmp_path_factory):
    random = np.random.default_rng(15)
    levels, planted = quiet_levels(ROWS), []
    for index in range(46):
        first = index * 435 + int(random.integers(10, 150))
        rows, level_db = int(random.integers(2, 100)), random.uniform(-34, -20)
        add_power(levels, slice(first, first + rows), SHAPES[index % 5], level_db)
        planted.append((START_S + first * ROW_S, rows * ROW_S, SHAPES[index % 5], level_db))
    levels[GAP] = np.nan
    folder = tmp_path_factory.mktemp("report")
    import_levels(folder / "state", levels, ROW_S)
    daemon = Daemon(folder, "--source", "demo", "--no-events", "--site-name", MARKUP,
                    "--site-position", "52.5,-13.25")
    note = {"time": START_S + 5000, "text": MARKUP}
    assert daemon.request("POST", "receivers/roof/notes", note, owner=True).status < 300
    yield types.SimpleNamespace(daemon=daemon, planted=planted,
                                figures=lambda query="": daemon.get(f"{ROOF}format=json&{query}",
                                                                    owner=True))
    daemon.stop()


def test_it_lists_the_planted_episodes_and_not_the_carrier(site):
    report = site.figures()
    assert len(report["episodes"]) == report["episode_count"] == 46
    for episode, (time_s, duration_s, bins, level_db) in zip(report["episodes"], site.planted):
        covered = range(200)[bins]
        assert episode["time"] == pytest.approx(time_s, abs=15)
        assert episode["duration_s"] == pytest.approx(duration_s, abs=25)
        assert episode["start_hz"] == pytest.approx(LOW_HZ + (covered[0] - 0.5) * BIN_HZ, abs=1)
        assert episode["stop_hz"] == pytest.approx(LOW_HZ + (covered[-1] + 0.5) * BIN_HZ, abs=1)
        assert episode["peak_db"] == pytest.approx(level_db, abs=1.2)
        assert episode["rise_db"] == pytest.approx(level_db + 42, abs=1.2)
        assert episode["spacing_hz"] == (bins.step and pytest.approx(bins.step * BIN_HZ, abs=50))
        assert episode["bound"] is None
    assert [signal["frequency_hz"] for signal in report["steady_signals"]] == \
        [LOW_HZ + CARRIER_BIN * BIN_HZ]
    assert report["gaps"] == [{"from": START_S + GAP.start * ROW_S,
                               "to": START_S + GAP.stop * ROW_S}]
    assert report["watched_s"] == (ROWS - 170) * ROW_S
    assert report["minutes_per_day"] == pytest.approx(
        sum(each[1] for each in site.planted) / 60 / (report["watched_s"] / 86400), rel=0.01)


@pytest.mark.parametrize("name", ["Europe/Berlin", "Asia/Kathmandu"])
def test_days_and_hours_are_those_of_the_zone(site, name):
    expected = collections.Counter()
    for time_s, duration_s, _, _ in site.planted:
        for minute_s in range(time_s, time_s + duration_s, 60):
            local = datetime.datetime.fromtimestamp(minute_s, zoneinfo.ZoneInfo(name))
            expected[local.date().isoformat(), local.hour] += 1
    days = site.figures(f"tz={name}")["days"]
    assert len(days) == 15
    assert days[1]["watched_minutes"] == (1500 if name == "Europe/Berlin" else 1440)
    for day in days:
        assert [minutes or 0 for minutes in day["hours"]] == pytest.approx(
            [expected[day["date"], hour] for hour in range(24)], abs=0.4)


@pytest.mark.parametrize("query, hours", [
    ("from=2026-10-26&tz=Europe/Berlin", 47), ("from=2026-10-25&tz=Europe/Berlin", 22),
    ("from=2026-10-26T00:00Z&tz=Europe/Berlin", 48), ("from=2026-10-26", 48)])
def test_a_date_begins_at_midnight_in_the_zone_asked_for(site, query, hours):
    assert site.figures(f"{query}&to=2026-10-27T00:00Z")["from"] == START_S + hours * 3600


def test_a_narrow_band_and_a_minute_within_an_episode(site):
    time_s, duration_s, _, _ = next(each for each in site.planted
                                    if each[2] == SHAPES[1] and 300 < each[1] < 1800)
    (episode,) = site.figures(f"from={time_s + 60}&to={time_s + 120}&start_hz=7.121M"
                              "&stop_hz=7.1222M")["episodes"]
    assert (episode["time"], episode["duration_s"], episode["bound"]) == (time_s + 60, 60, "lower")
    assert (episode["start_hz"], episode["stop_hz"]) == (7.121e6, 7.1222e6)
    assert duration_s > 60
    assert len(site.figures("start_hz=7.18M&stop_hz=7.185M")["episodes"]) == 9
    assert len(site.figures("min_duration_s=3570")["episodes"]) == \
        sum(each[1] >= 3600 for each in site.planted)


def test_each_channel_has_its_occupancy(site):
    channels = site.figures("start_hz=7.0595M&stop_hz=7.0895M&channel_hz=10k")["channels"]
    assert [channel["start_hz"] for channel in channels] == [7.0595e6, 7.0695e6, 7.0795e6]
    assert channels[1]["duty"] == pytest.approx(1, abs=0.02)
    assert channels[1]["bound"] == "approximate"
    # The rises that cover three quarters of the band count as noise there.
    least, most = (sum(each[1] for each in site.planted if each[2] in shapes) / (ROWS * ROW_S)
                   for shapes in ([SHAPES[4]], [SHAPES[0], SHAPES[2], SHAPES[4]]))
    assert 0.97 * least < channels[2]["duty"] < most


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = collections.Counter(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_text_stays_text(site):
    query = urllib.parse.urlencode({"title": MARKUP, "tz": "Europe/Berlin"})
    reply = site.daemon.request("GET", ROOF + query, owner=True)
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    page = Page(reply.body.decode())
    assert page.tags["script"] == 0 and page.text.count(MARKUP) == 4
    assert all(link.startswith("data:") for link in page.links)
    assert base64.b64decode(page.links[-1].split(",")[1]).startswith(b"\x89PNG")
    for words in ["46 episodes", "Europe/Berlin", "52.5000° N, 13.2500° W", "not calibrated",
                  "7 lines, 31 kHz apart", "2026-10-30 07:00:00", "2 h 50 min", "≈ 100.00 %",
                  f"{site.figures()['minutes_per_day']:.0f} minutes a day"]:
        assert words in page.text
    assert site.daemon.token not in page.text and str(site.daemon.state_dir) not in page.text


def test_it_answers_as_described_and_only_to_the_owner(site):
    api = Checker(site.daemon)
    api.names["receiver"] = "roof"
    api.check("GET", RECEIVER + "report", 401)
    api.check("GET", RECEIVER + "report", 200, "format=json&identities=true", owner=True)
    ticket = site.daemon.request("POST", "ticket", owner=True).json["ticket"]
    api.check("GET", RECEIVER + "report", 200, f"to={START_S + 600}&ticket={ticket}")
    for status, query, words in [(404, "start_hz=1G", "has nothing"), (404, "to=5", "has nothing"),
                                 (400, "channel_hz=10", "at most 256"), (400, "tz=Mars", "tz"),
                                 (400, "from=2&to=1", "before"), (400, "title=%ff", ""),
                                 (400, "title=" + "x" * 201, "at most 200")]:
        reply = api.check("GET", RECEIVER + "report", status, query, owner=True)
        assert words in reply["error"]["message"]
    assert site.figures("from=0&to=2e11")["from"] == START_S


def test_a_live_history_has_a_report_at_once(site):
    def figures():
        reply = site.daemon.request("GET", "receivers/main/report?format=json", owner=True)
        return reply.status == 200 and reply.json["resolution_s"] and reply.json
    report = wait_for(figures, "enough rows")
    assert (report["unit"], report["resolution_s"]) == ("dBFS", 1)
    assert max(channel["duty"] for channel in report["channels"]) > 0.95
    assert "dBFS" in site.daemon.request("GET", "receivers/main/report", owner=True).body.decode()


def test_a_burst_shorter_than_a_row_has_its_own_length_and_level(serve):
    """Rows begin with the clock's seconds, so the bursts come at every tenth of one."""
    rate_hz = 250_000
    bursts = {10 + 7.1 * index: [0.1, 0.3, 0.06][index % 3] for index in range(10)}
    samples = signals.noise(85 * rate_hz)
    for start_s, duration_s in bursts.items():
        count, first = round(duration_s * rate_hz), round(start_s * rate_hz)
        samples[first:first + count] += signals.tone(count, rate_hz / 8, rate_hz, 0.1)
    daemon = serve("--source", "-", "--format", "cf32", "--rate", rate_hz, "--frequency", "7.1M",
                   "--fft-size", 1024, "--no-events", stdin=subprocess.PIPE)
    daemon.send(signals.encode(samples, "cf32"))
    wait_for(lambda: daemon.get("receivers/main/history?bins=1")["rows"][80:], "the rows")
    period = f"from={time.time() - 600:.0f}&to={time.time() + 600:.0f}"

    def episodes():
        reply = daemon.request("GET", f"receivers/main/report?format=json&{period}", owner=True)
        listed = reply.json["episodes"] if reply.status == 200 else []
        return len(listed) >= len(bursts) and listed

    found = wait_for(episodes, "the episodes")
    assert [one["duration_s"] for one in found] == pytest.approx(list(bursts.values()), abs=0.02)
    assert [one["peak_db"] for one in found] == pytest.approx([-20] * len(bursts), abs=1)


def test_public_emitters_opens_it_to_guests_without_identities(serve, tmp_path):
    import_levels(tmp_path / "daemon" / "state", quiet_levels(100), ROW_S)
    daemon = serve("--source", "-", "--format", "cu8", "--rate", "1M", "--no-events",
                   "--public-emitters")
    whole, wider = (daemon.get(f"{ROOF}format=json{band}") for band in ("", "&stop_hz=7.3M"))
    assert whole["episodes"] == []
    assert (whole["partly_watched_s"], wider["partly_watched_s"]) == (0, 100 * ROW_S)
    assert "No episode" in daemon.request("GET", ROOF).body.decode()
    assert daemon.request("GET", ROOF + "identities=true").status == 401
