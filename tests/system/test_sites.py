"""Sites and hubs, joined by a real Mosquitto with the sample configuration."""

import contextlib
import json
import os
import subprocess
import time
import zlib

import numpy as np
import pytest

from support import signals
from support.bursts import finish, start_pipe, with_bursts
from support.commands import assert_fails
from support.daemon import Daemon, run, wait_for
from support.openapi import RECEIVER, Checker
from support.playback import CENTRE_HZ, RATE_HZ
from support.sites import Link, SampleBroker, metric, wait_for_receiver
from support.stream import SAMPLES_LOST, SETTINGS_CHANGED

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

TONE_HZ, TONE_DBFS = 301_234, -23.3
BURST_HZ, BURST_DBFS = -600_000, -31.7
URL = "https://roof.example.org/sdr/"
NAME = "Roof <b>\"é\"</b>"


@pytest.fixture(scope="module", name="broker")
def start_broker(tmp_path_factory):
    with SampleBroker(tmp_path_factory.mktemp("broker"), "hub", "roof", "barn", "rogue") as broker:
        yield broker


@pytest.fixture(scope="module", name="roof")
def start_roof(broker, tmp_path_factory):
    """Plays half a second over and over: a tone, and a burst of 3 ms."""
    folder = tmp_path_factory.mktemp("roof")
    count, burst = RATE_HZ // 2, RATE_HZ * 3 // 1000
    samples = signals.noise(count) + signals.tone(count, TONE_HZ, RATE_HZ, 10 ** (TONE_DBFS / 20))
    samples[100_000:100_000 + burst] += signals.tone(burst, BURST_HZ, RATE_HZ,
                                                     10 ** (BURST_DBFS / 20))
    with contextlib.closing(Link(broker.port)) as link:
        site = Daemon(folder, "--source", signals.write(folder / "roof.cf32", samples),
                      "--rate", RATE_HZ, "--frequency", CENTRE_HZ, "--calibration", -12.3,
                      *broker.flags("roof", port=link.port), "--site-name", NAME,
                      "--site-url", URL, "--site-position", "52.37 N, 4.9 W")
        site.link = link
        yield site
        site.stop()


@pytest.fixture(scope="module", name="hub")
def start_hub(broker, roof, tmp_path_factory):
    hub = Daemon(tmp_path_factory.mktemp("hub"), *broker.flags("hub"), "--mqtt-follow", "sites/+",
                 env={"OCL_ICD_VENDORS": os.devnull})
    wait_for_receiver(hub, "roof.main")
    yield hub
    hub.stop()


def read(hub, route):
    """On a busy machine a site may seem to be away for a moment."""
    return wait_for(lambda: (reply := hub.request("GET", f"receivers/{route}")).status == 200
                    and reply.json, route)


def unpack(head, packed):
    """Written from the manual."""
    data, numbers = iter(zlib.decompress(packed)), []
    for byte in data:
        digits = [next(data), next(data)] if byte == 0x80 else [byte]
        numbers.append(int.from_bytes(bytes(digits), "little", signed=True))
    steps, rises = np.reshape(numbers, (2, head["tuning"]["fft_size"]))
    mean = np.cumsum(steps) * head["step_db"]
    return mean, mean + rises / 2


def test_a_hub_shows_and_measures_what_its_site_hears(hub):
    checker = Checker(hub)
    checker.names["receiver"] = "roof.main"
    status = checker.check("GET", "/api/v1/status")
    assert list(status["receivers"]) == ["roof.main"] and status["opencl"]["type"] == "none"
    site = status["receivers"]["roof.main"]["site"]
    assert (site["name"], site["url"], site["position"]) == (NAME, f"{URL}#receiver=main", None)
    assert site["clock_offset_s"] <= 0.001
    assert wait_for_receiver(hub, "roof.main")["site"]["position"] == {"latitude": 52.37,
                                                                       "longitude": -4.9}
    assert checker.check("GET", RECEIVER + "capabilities")["kind"] == "mqtt"
    config = checker.check("GET", "/api/v1/config")["receivers"]["roof.main"]
    assert (config["source"], config["frequency_hz"], config["calibration_db"]) == (
        "mqtt", CENTRE_HZ, -12.3)
    assert config["fps"] >= 5

    (peak, *_) = read(hub, "roof.main/measure?seconds=0.3")["peaks"]
    assert peak["frequency_hz"] == pytest.approx(CENTRE_HZ + TONE_HZ, abs=30)
    assert peak["level_dbfs"] == pytest.approx(TONE_DBFS, abs=0.35)

    with hub.stream("roof.main") as stream:
        stream.view(bins=4096, traces=["mean", "peak"], encoding="f32")
        at = 2048 + BURST_HZ * 4096 // RATE_HZ
        # The end of a frame may cut a burst.
        frame = wait_for(lambda: (each := stream.frame()).peak[at] > BURST_DBFS - 0.6 and each)
    assert frame.bins == 4096 and frame.peak[at] == pytest.approx(BURST_DBFS, abs=0.6)
    assert frame.mean[at] < BURST_DBFS - 8
    noise_dbfs = -40 + 10 * np.log10(frame.noise_bandwidth_hz / RATE_HZ)
    floor_dbfs = 10 * np.log10(np.mean(10 ** (frame.mean[:900] / 10)))
    assert floor_dbfs == pytest.approx(noise_dbfs, abs=0.15 if frame.ffts > 40 else 1)
    assert metric(hub, "frames_total") > 0
    assert metric(hub, "mqtt_dropped_total") == 0


def test_what_needs_samples_names_the_sites_page_and_nothing_changes_the_site(hub):
    for method, route in [("GET", "iq"), ("GET", "audio?frequency_hz=100M&mode=am"),
                          ("GET", "spectrum?resolution_hz=10"),
                          ("POST", "calibrate?true_frequency_hz=100.3M")]:
        reply = hub.request(method, f"receivers/roof.main/{route}", owner=True)
        assert reply.status == 409 and URL in reply.message, route
    assert hub.patch("roof.main", frequency_hz=101e6).status == 403
    with hub.stream("roof.main") as stream:
        view = stream.view(start_hz=100.3e6, stop_hz=100.31e6, bins=1000, refine=True)
        assert view["fft_size"] == 4096 and URL in view["refine_unavailable"]
        assert URL in stream.view(persistence=True)["message"]


def test_a_frame_decodes_alone_and_the_uplink_keeps_to_the_rate(broker, roof):
    head, _, rest = broker.next_payload("sites/roof/main/v1/spectrum").partition(b"\0")
    mean, peak = unpack(json.loads(head), rest)
    assert (mean.argmax() - 2048) * RATE_HZ / 4096 == pytest.approx(TONE_HZ, abs=300)
    assert [mean.max(), peak.max()] == pytest.approx([TONE_DBFS] * 2, abs=0.5)
    assert 5 * 8 * (len(head) + len(rest) + 400) < 0.6 * 300e3
    wait_for(lambda: metric(roof, "site_frames_sent_total") > 15, "some seconds of frames")
    assert roof.link.seconds_ahead(300e3) < 1


def test_a_storm_of_events_keeps_to_the_rate_too(serve, broker):
    with contextlib.closing(Link(broker.port)) as link:
        flags = broker.flags("barn", "sites/barn/storm", link.port)
        site = start_pipe(serve, *flags, "--mqtt-rate", 40)
        wait_for(lambda: site.get("status")["mqtt"]["state"] == "connected", "the broker")
        bursts = [(0.4 + 0.1 * i, 0.02, 20_000 * (i % 7 - 3)) for i in range(35)]
        finish(site, with_bursts(4, bursts))
        wait_for(lambda: sum(map(site.get("status")["mqtt"].get, ("sent", "queued"))) >= 30, "all")
        time.sleep(0.3)
        assert link.seconds_ahead(40e3) < 3.5  # the handshake, and one burst of each kind


def test_a_blocked_link_drops_frames_and_holds_back_none(roof, hub):
    with hub.stream("roof.main") as stream:
        stream.frame()
        roof.link.is_open.clear()
        sent, dropped = (metric(roof, f"site_frames_{what}_total") for what in ("sent", "dropped"))
        try:
            wait_for(lambda: metric(roof, "site_frames_dropped_total") > dropped, "a drop")
            assert metric(roof, "site_frames_sent_total") <= sent + 3
        finally:
            roof.link.is_open.set()
        while not stream.frame().flags & SAMPLES_LOST:
            pass
    assert hub.status("roof.main")["site"]["frames_lost"] > 0


def test_the_sample_rules_keep_each_to_its_own_topics(broker, hub):
    allowed = [("barn", "sites/barn/note"), ("hub", "sites/barn/main/v1/request"),
               ("hub", "hubs/two/status")]
    refused = [("barn", "sites/roof/status"), ("barn", "sites/roof/main/v1/request"),
               ("barn", "hubs/one/status"), ("hub", "sites/roof/main/v1/spectrum"),
               ("hub", "sites/roof/status"), ("hub", "sites/hub/main/v1/site")]
    for user, topic in allowed + refused:
        assert broker.publish(user, topic, b"{}") == ((user, topic) in allowed), (user, topic)
    assert broker.retained("hubs/one/status") == "online"
    assert "state" in json.loads(broker.retained("hubs/one/roof.main/state"))
    reader = broker.client("mosquitto_sub", "barn", "-t", "sites/#", "-T", "sites/barn/#", "-W", 1)
    assert subprocess.run(reader, capture_output=True, check=False).stdout == b""


def test_a_site_comes_retunes_sweeps_goes_and_outlasts_a_restart(serve, broker, tmp_path):
    flags = [*broker.flags("hub", "hubs/two"), "--mqtt-follow", "sites/barn",
             "--mqtt-follow-quota-mb", 500]
    hub = serve(*flags, name="hub")
    assert hub.get("config")["receivers"] == {}
    marks = {"bookmarks": [{"name": "Gate", "frequency_hz": 433.92e6}]}
    assert hub.request("PATCH", "config", marks, owner=True).status == 200
    barn = serve("--source", "demo", *broker.flags("barn"), name="barn")
    wait_for_receiver(hub, "barn.main")
    hub.reload()
    config = hub.get("config")["receivers"]["barn.main"]
    assert config["history_quota_mb"] + config["events_quota_mb"] == 500

    with hub.stream("barn.main") as stream:
        stream.frame()
        assert barn.patch(frequency_hz=100.5e6).status == 200
        while (frame := stream.frame()).start_hz < 99e6:
            pass
        assert frame.flags & SETTINGS_CHANGED
    assert barn.patch(sweep="96M:104M:600").status == 200
    sweep = wait_for(lambda: (hub.status("barn.main")["sweep"] or {}).get("sweeps")
                     and hub.status("barn.main")["sweep"], "a sweep")
    assert all(sweep[key] == barn.status()["sweep"][key]
               for key in ("start_hz", "stop_hz", "bin_hz", "bins", "hops", "dwell_s"))
    assert len(read(hub, "barn.main/spectrum")["mean_dbfs"]) == sweep["bins"]

    barn.kill()
    wait_for(lambda: hub.status("barn.main")["error"] == "the site is offline", "the will")
    assert hub.request("GET", "receivers/barn.main/spectrum").status == 503
    assert hub.request("GET", "/healthz").status == 200
    hub.stop()
    subprocess.run(broker.client("mosquitto_pub", "barn", "-t", "sites/barn/main/v1/site", "-r",
                                 "-n", "-q", 1), check=True)
    hub = serve(*flags, name="hub")
    assert hub.status("barn.main")["state"] in ("starting", "waiting")
    assert hub.get("config")["bookmarks"][0]["name"] == "Gate"

    path = tmp_path / "named.json"
    path.write_text(json.dumps({"receivers": {"far": {"source": "mqtt:sites/barn/main"}}}))
    named = serve("--config", path, *broker.flags("hub", "hubs/three"), name="named")
    serve("--source", "demo", *broker.flags("barn"), name="barn")
    wait_for_receiver(hub, "barn.main")
    wait_for_receiver(named, "far")


def test_a_bad_site_harms_no_other(serve, broker, roof):
    hub = serve(*broker.flags("hub", "hubs/two"), "--mqtt-follow", "sites/+")
    wait_for_receiver(hub, "roof.main")
    description = json.loads(broker.next_payload("sites/roof/main/v1/site"))
    description.update(url="javascript:alert(1)", name="a\nb" + "é" * 500)
    for name in ["..", "a b", *range(10)]:
        broker.publish("rogue", f"sites/rogue/{name}/v1/site", json.dumps(description).encode(),
                       "-r")
    wait_for(lambda: hub.get("status")["follow"]["refused"] == 4, "refusals")
    site = wait_for(lambda: hub.get("status")["receivers"].get("rogue.7", {}).get("site", {})
                    .get("name") and hub.status("rogue.7")["site"], "the last that fits")
    assert site["url"] is None and site["name"] == "a b" + "é" * 62
    assert sum(name.startswith("rogue") for name in hub.get("config")["receivers"]) == 8

    good = broker.next_payload("sites/roof/main/v1/spectrum")
    text, _, levels = good.partition(b"\0")
    head = json.loads(text)

    def with_head(**changes):
        return json.dumps({**head, **changes}).encode() + b"\0" + levels

    topic = "sites/rogue/7/v1/spectrum"
    bad = [good[:-100], b"{}", with_head(tuning={**head["tuning"], "fft_size": 2**31}),
           with_head(time=1e300), text + b"\0" + zlib.compress(bytes(5_000_000))]
    for payload in bad:
        broker.publish("rogue", topic, payload)
    wait_for(lambda: hub.status("rogue.7")["site"]["messages_refused"] == len(bad), "refusals")
    assert hub.status("rogue.7")["frames"] == 0

    broker.publish("rogue", topic, with_head(sent=time.time() + 3600))
    assert 3500 < wait_for(lambda: hub.status("rogue.7")["site"]["clock_offset_s"]) <= 3600

    wait_for(lambda: broker.publish("rogue", topic, b"x", "-q", 0, "--repeat", 5000)
             and "is flooded" in hub.log, "the flood to be noticed")
    frames = hub.status("roof.main")["frames"]
    wait_for(lambda: hub.status("roof.main")["frames"] > frames, "the good site's frames")


@pytest.mark.parametrize("flags, cause", [
    (["--mqtt-spectrum"], "mqtt_spectrum: needs mqtt_broker"),
    (["--source", "mqtt:sites/roof/main"], "source: needs mqtt_broker"),
    (["--source", "mqtt:sites/+/main"], "use mqtt_follow"),
    (["--mqtt-broker", "127.0.0.1", "--mqtt-follow", "sites/#"], "as in sites/+"),
    (["--mqtt-broker", "127.0.0.1", "--mqtt-follow", "sites/*"], "as in sites/+"),
    (["--mqtt-follow", "sites/+", "--gain", "20"], "a hub without --source"),
    (["--site-url", "javascript:alert(1)"], "must begin with http"),
    (["--site-position", "52,37 4,9"], "decimal points"),
])
def test_wrong_settings_name_their_cause(tmp_path, flags, cause):
    result = run("--check-config", "--state-dir", tmp_path, *flags)
    assert_fails(result, 2 if "--gain" in flags else 1, cause)
