"""Alerts, through a webhook server and a real Mosquitto, and Home Assistant's discovery."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest

from support import sensors, signals
from support.broker import Broker
from support.bursts import CENTRE_HZ, RATE_HZ, finish, set_rules, start_pipe, with_bursts
from support.daemon import ROOT, run, wait_for
from support.openapi import RECEIVER, Checker
from support.webhook import Webhook

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

ALERTS = "receivers/main/alerts"


def broker_flags(broker):
    return "--mqtt-broker", f"mqtt://127.0.0.1:{broker.port}", "--mqtt-topic", "home"


def raise_test_alerts(daemon, count):
    return [daemon.request("POST", ALERTS, "", owner=True).json["id"] for _ in range(count)]


def destinations(daemon):
    return daemon.get("status", owner=True)["alerts"]["destinations"]


def readings(count, identity=77, offset_hz=40e3):
    """A thermometer that sends every 2 s."""
    keying = sensors.thermometer(identity)
    keying = keying[[int(i * sensors.RATE_HZ / RATE_HZ)
                     for i in range(len(keying) * RATE_HZ // sensors.RATE_HZ)]]
    samples = signals.noise(2 * RATE_HZ * count, -30)
    for start in range(RATE_HZ // 2, len(samples), 2 * RATE_HZ):
        samples[start:start + len(keying)] += keying * signals.tone(len(keying), offset_hz, RATE_HZ,
                                                                    0.3)
    return signals.encode(samples, "cu8")


class HomeAssistant:
    """Holds the latest message of each topic, and reads entities from them."""

    def __init__(self, broker, folder):
        self._path = folder / "heard"
        with self._path.open("wb") as heard:
            self._process = subprocess.Popen(
                ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "#", "-F",
                 "%t %p"], stdout=heard)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    @property
    def messages(self):
        return [line.split(" ", 1) for line in self._path.read_text().split("\n")[:-1]]

    def entities(self, device):
        """By name, each with its `value` if that has come."""
        latest, found = dict(self.messages), {}
        for topic, payload in latest.items():
            if not topic.endswith("/config") or not payload:
                continue
            assert re.fullmatch(r"homeassistant/(sensor|binary_sensor|event)(/[\w-]+){2}/config",
                                topic, re.ASCII)
            config = json.loads(payload)
            if config["device"]["name"] != device:
                continue
            value = json.loads(latest.get(config["state_topic"]) or "{}")
            for key in re.findall(r"\w+", config["value_template"])[1:]:
                value = value.get(key) if isinstance(value, dict) else None
            found[config["name"]] = {**config, "value": value}
        return found

    def wait_for(self, device, name, value):
        wait_for(lambda: self.entities(device).get(name, {}).get("value") == value, name)


def test_a_sensor_is_new_then_named_silent_back_and_removed(serve, tmp_path):
    with Broker(tmp_path) as broker, Webhook() as hook, HomeAssistant(broker, tmp_path) as home:
        flags = (*broker_flags(broker), "--home-assistant", "--learning", 0, "--webhooks", hook.url)
        daemon = start_pipe(serve, *flags)
        daemon.send(readings(6))
        new = hook.wait_for(1)[0]
        assert (new["type"], new["receiver"]) == ("new", "main")
        assert new["frequency_hz"] == pytest.approx(CENTRE_HZ + 40e3, abs=2000)
        assert re.match(r"New: emitter \d+ at 433.96 MHz, OOK", new["text"])
        home.wait_for("home main", "State", "running")

        name, emitter = 'Freezer "é"', f"receivers/main/emitters/{new['emitter']}"
        daemon.request("PATCH", emitter, {"name": name, "silent_after_s": 6}, owner=True)
        for entity, value in {"Temperature": 21.5, "Humidity": 40, "Battery": "OFF",
                              "Presence": "ON"}.items():
            home.wait_for(name, entity, value)
        wait_for(lambda: len(home.entities(name)) == 6, "all entities")
        entities = home.entities(name)
        assert [entities["Temperature"][key] for key in ("device_class", "unit_of_measurement")] \
            == ["temperature", "°C"]
        assert datetime.fromisoformat(entities["Last seen"]["value"].replace("Z", "+00:00"))
        assert len({entity["unique_id"] for entity in entities.values()}) == 6
        assert {each["topic"] for each in entities["Temperature"]["availability"]} \
            <= set(dict(home.messages))

        daemon.send(with_bursts(16, []))
        assert hook.wait_for(2)[1]["text"].startswith(f"{name} at 433.96 MHz is silent")
        home.wait_for(name, "Presence", "OFF")
        daemon.send(readings(3))
        assert [alert["type"] for alert in hook.wait_for(3)] == ["new", "silent", "back"]
        home.wait_for(name, "Presence", "ON")

        def configs_heard():
            return sum(topic.endswith("temperature_C/config") for topic, _ in home.messages)

        before = configs_heard()
        subprocess.run(["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-t",
                        "homeassistant/status", "-m", "online"], check=True)
        wait_for(lambda: configs_heard() > before, "the answer to the birth message")

        listed = daemon.get(ALERTS, owner=True)["alerts"]
        assert listed[0]["identity"] == {"model": "Nexus-TH", "id": 77}
        assert [{**alert, "identity": None} for alert in reversed(listed)] == hook.taken
        assert "Nexus" not in str(home.messages)

        # The name is cleared where the broker cannot hear of it.
        daemon.stop()
        daemon = start_pipe(serve)
        daemon.request("PATCH", emitter, {"name": None, "silent_after_s": 0}, owner=True)
        daemon.stop()
        daemon = start_pipe(serve, *flags, "--mqtt-messages")
        wait_for(lambda: not home.entities(name), "the removal after a restart")
        daemon.request("PATCH", emitter, {"name": "Again"}, owner=True)
        home.wait_for("Again", "Temperature", 21.5)
        assert home.entities("Again")["Temperature"]["device"]["model"] == "Nexus-TH"

        # On the same frequency it might be the same sensor, with a new battery and so a new id.
        daemon.send(readings(6, identity=78, offset_hz=-70e3))
        other = hook.wait_for(4)[3]["emitter"]
        daemon.request("PATCH", f"receivers/main/emitters/{other}", {"name": "Twin"}, owner=True)
        home.wait_for("Twin", "Temperature", 21.5)
        assert daemon.request("POST", emitter, {"merge": [other]}, owner=True).status == 200
        wait_for(lambda: not home.entities("Twin"), "the removal after a merge")
        assert home.entities("Again")
        daemon.request("PATCH", emitter, {"name": None}, owner=True)
        wait_for(lambda: not home.entities("Again"), "the removal")


def test_each_destination_gets_what_it_missed_in_order_also_after_a_restart(serve, tmp_path):
    with Broker(tmp_path) as broker, Webhook() as good, Webhook(503) as down, \
            Webhook(None) as stuck, Webhook(302) as moved:
        broker.keep("home/main/alert")
        broker.stop()
        recipe = re.search(r"'https://ntfy.sh/(\S+)'", (ROOT / "docs/alerts.md").read_text())[1]
        flags = (*broker_flags(broker), "--webhooks", f"{good.url}{recipe},a,{down.url}secret",
                 "--webhooks", f"{stuck.url} {moved.url}")
        daemon = start_pipe(serve, *flags)
        ids = raise_test_alerts(daemon, 3)
        wait_for(lambda: [each["waiting"] for each in destinations(daemon)] == [0, 3, 3, 3, 3])
        assert good.paths[0] == f"/{recipe},a"
        assert set(re.findall(r"{{\.(\w+)}}", recipe)) <= set(good.taken[0])
        wait_for(lambda: "503" in (destinations(daemon)[1]["error"] or ""))
        wait_for(lambda: "redirects are not followed" in (destinations(daemon)[3]["error"] or ""))
        assert daemon.get("status")["alerts"] is None
        for path in ("status", "config", "/metrics"):
            assert b"secret" not in daemon.request("GET", path).body
        daemon.stop()
        assert "secret" not in daemon.log and "/moved" not in moved.paths

        down.status, stuck.status, moved.status = 200, 200, 400
        daemon = start_pipe(serve, *flags)
        ids += raise_test_alerts(daemon, 1)
        broker.start()
        for hook in good, down, stuck:
            assert [alert["id"] for alert in hook.wait_for(4)] == ids
        assert [json.loads(line)["id"] for line in broker.collect("home/main/alert", 4)] == ids
        wait_for(lambda: destinations(daemon)[3]["dropped"] == 4, "the refusals")
        assert daemon.request("PATCH", "config", {"webhooks": []}, owner=True).status == 403


def test_an_alert_that_the_last_transmission_raises_is_kept_at_a_stop(serve):
    daemon = start_pipe(serve, "--no-decoders", "--learning", 0)
    daemon.send(with_bursts(5.5, [(0.5 + 2 * i, 0.05, 50e3) for i in range(3)]))
    wait_for(lambda: len(daemon.get("receivers/main/events")["events"]) == 3, "the events")
    daemon.stop()
    with closing(sqlite3.connect(daemon.state_dir / "alerts.db")) as db:
        assert db.execute("SELECT json ->> 'type' FROM alerts").fetchall() == [("new",)]


def test_a_rule_that_floods_is_summarised_and_routes_are_as_described(serve):
    daemon = start_pipe(serve, "--no-decoders")
    set_rules(daemon, {"name": "Busy", "announce": True}, {"name": "Quiet", "announce": False})
    finish(daemon, with_bursts(9, [(0.5 + 0.2 * i, 0.01, 50e3) for i in range(40)]))
    daemon.stop()

    api = Checker(start_pipe(serve, "--public-emitters"))
    alerts = api.check("GET", "/api/v1/alerts", 200, "after=0&limit=500")["alerts"]
    assert {(alert["type"], alert["rule"]) for alert in alerts} == {("rule", "Busy")}
    assert len(alerts) < 40 and sum(1 + alert["held_back"] for alert in alerts) == 40
    assert re.match(r"Busy: .* at 433.97 MHz for \d+(\.\d)? ms, -2\d dBFS.", alerts[0]["text"])
    test = api.check("POST", RECEIVER + "alerts", body="", owner=True)
    api.check("POST", RECEIVER + "alerts", 401, body="")
    assert api.check("GET", RECEIVER + "alerts", 200, "limit=1")["alerts"] == [test]
    api.assert_complete()
    api.check("GET", "/api/v1/status", owner=True)
    api.daemon.stop()
    assert start_pipe(serve).request("GET", ALERTS).status == 401


def test_a_hub_says_when_a_site_stops_and_is_back(serve, tmp_path):
    with Broker(tmp_path) as broker, Webhook() as hook:
        site_flags = ("--source", "demo", "--no-events", "--mqtt-spectrum", *broker_flags(broker))
        site = serve(*site_flags, name="site")
        hub = serve("--source", "mqtt:home/main", *broker_flags(broker)[:3], "hub", "--webhooks",
                    hook.url, name="hub")
        hub.wait_for_state("running")
        site.kill()
        wait_for(lambda: any(alert["text"] == "main has stopped: the site is offline."
                             for alert in hook.taken), "the alert")
        serve(*site_flags, name="site")
        wait_for(lambda: hook.taken[-1]["text"] == "main is back.", "the site's return")


@pytest.mark.parametrize("flags, cause", [
    (("--webhooks", "ftp://127.0.0.1/secret"), "must begin with http:// or https://"),
    (("--webhooks", "127.0.0.1/secret"), "must begin with http:// or https://"),
    (("--webhooks", "http://127.0.0.1/a secret"), "%20 for a space"),
    (("--home-assistant",), "needs mqtt_broker"),
])
def test_bad_settings_are_refused_without_quoting_an_address(tmp_path, flags, cause):
    result = run(*flags, "--state-dir", tmp_path, "--check-config")
    assert result.returncode != 0 and cause in result.stderr and "secret" not in result.stderr
