"""Publishing to a real Mosquitto."""

import json
import socket
import subprocess

import pytest

from support.broker import Broker
from support.bursts import (CENTRE_HZ, RATE_HZ, events, finish, start_pipe, set_rules,
                            wait_for_captures, with_bursts)
from support.certificates import make_certificate
from support.daemon import run, wait_for
from support.openapi import Checker
from support.process import wait_until_asleep

BURSTS = [(0.4, 0.05, -60_000), (0.8, 0.05, 40_000)]


def start_client(serve, url, *flags, **options):
    return start_pipe(serve, "--mqtt-broker", url, "--mqtt-topic", "roof", *flags, **options)


def wait_for_mqtt(daemon, **wanted):
    def probe():
        status = daemon.get("status", owner=True)["mqtt"]
        return wanted.items() <= status.items() and status

    return wait_for(probe, f"MQTT to show {wanted}")


@pytest.mark.asan
@pytest.mark.tsan
def test_events_captures_and_state_reach_the_broker_across_an_outage(serve, tmp_path):
    data = with_bursts(1.6, BURSTS)
    with Broker(tmp_path) as broker:
        broker.keep("roof/main/event")
        broker.keep("roof/main/capture")
        daemon = start_client(serve, f"mqtt://127.0.0.1:{broker.port}")
        daemon.send(data)
        wait_for_mqtt(daemon, state="connected", sent=2)
        assert broker.retained("roof/status") == "online"

        broker.stop()
        wait_for_mqtt(daemon, state="waiting")
        set_rules(daemon, {"name": "high", "start_hz": "433.93M", "stop_hz": "434M"})
        finish(daemon, data)
        wait_for_captures(daemon, 1)
        wait_for_mqtt(daemon, queued=3)  # the event, its capture and the rule's alert
        status = Checker(daemon).check("GET", "/api/v1/status")
        assert status["mqtt"]["error"] == "no connection to the broker"
        assert status["receivers"]["main"]["samples_dropped"] == 0

        broker.start()
        wait_for_mqtt(daemon, state="connected", error=None, sent=5, queued=0, dropped=0)
        assert b"spectrumd_mqtt_sent_total 5\n" in daemon.request("GET", "/metrics").body
        first, second, _, fourth = events(daemon)
        *plain, captured = map(json.loads, broker.collect("roof/main/event", 3))
        assert plain == [first, second]
        assert captured in (fourth, {**fourth, "capture": None, "captures": []})
        assert list(map(json.loads, broker.collect("roof/main/capture", 1))) == [fourth]
        assert broker.retained("roof/status") == "online"
        wait_for(lambda: '"state":"ended"' in broker.retained("roof/main/state"), "the last state")
        assert json.loads(broker.retained("roof/main/state")) == {
            "state": "ended", "error": daemon.status()["error"], "samples_dropped": 0,
            "frequency_hz": CENTRE_HZ, "sample_rate_hz": RATE_HZ, "sweeping": False}
        daemon.stop()
        wait_for(lambda: broker.retained("roof/status") == "offline", "the offline message")


def test_a_rule_announces_a_transmission_once_while_it_is_under_way(serve, tmp_path):
    with Broker(tmp_path) as broker:
        broker.keep("roof/main/ongoing")
        daemon = start_client(serve, f"mqtt://127.0.0.1:{broker.port}")
        set_rules(daemon, {"name": "long", "min_duration_s": 1, "capture": False})
        finish(daemon, with_bursts(3, [(0.4, 2.2, 40_000)]))
        wait_for_mqtt(daemon, sent=3, queued=0)
        (ongoing,) = map(json.loads, broker.collect("roof/main/ongoing", 1))
        assert ongoing["rules"] == ["long"] and 1 <= ongoing["duration_s"] < 1.3


def test_tls_with_a_password_and_a_certificate_and_the_last_will(serve, tmp_path):
    authority = make_certificate(tmp_path, "authority")
    certificate, key = make_certificate(tmp_path, "broker", issuer=authority)
    own_certificate, own_key = make_certificate(tmp_path, "client", issuer=authority)
    users, password = tmp_path / "users", tmp_path / "password"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "roof", "open sesame"], check=True)
    password.write_text("wrong\n")
    identity = ("--mqtt-username", "roof", "--mqtt-password-file", password, "--no-events",
                "--mqtt-certificate", own_certificate, "--mqtt-key", own_key)
    with Broker(tmp_path, f"certfile {certificate}", f"keyfile {key}", f"cafile {authority[0]}",
                "require_certificate true", f"password_file {users}") as broker:
        url = f"mqtts://127.0.0.1:{broker.port}"
        without_ca = start_client(serve, url, *identity)
        assert "certificate verify failed" in wait_for_mqtt(without_ca, state="waiting")["error"]
        without_ca.stop()
        # The same address, under a name that the certificate lacks.
        wrong_name = start_client(serve, f"mqtts://127.1:{broker.port}", *identity,
                                  "--mqtt-ca-file", authority[0])
        assert "host name" in wait_for_mqtt(wrong_name, state="waiting")["error"]
        wrong_name.stop()

        daemon = start_client(serve, url, *identity, "--mqtt-ca-file", authority[0])
        assert "not authorised" in wait_for_mqtt(daemon, state="waiting")["error"]
        password.write_bytes(b"open sesame\r\n")
        assert broker.retained("roof/status") == "online"
        assert "sesame" not in daemon.log + str(daemon.get("config", owner=True))
        assert "mqtt" not in str(daemon.get("config"))
        daemon.kill()
        wait_for(lambda: broker.retained("roof/status") == "offline", "the will")


@pytest.mark.parametrize("scheme, is_full", [("mqtts", False), ("mqtt", True)])
def test_a_broker_that_never_answers_blocks_nothing(serve, scheme, is_full):
    """With its backlog full, a listener leaves even the TCP handshake unanswered."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent, socket.socket() as filler:
        if is_full:
            filler.connect(silent.getsockname())
        daemon = start_client(serve, f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")
        finish(daemon, with_bursts(1.2, BURSTS))
        wait_for_mqtt(daemon, sent=0, queued=2)
        wait_until_asleep(daemon.process.pid)
        daemon.process.terminate()
        daemon.process.wait(25)  # less than the timeouts of TCP and of the library


def test_bad_settings_are_refused_before_the_start():
    result = run("--source", "demo", "--check-config", "--mqtt-broker", "http://127.0.0.1")
    assert result.returncode == 1 and "mqtt_broker: must be mqtt://" in result.stderr
