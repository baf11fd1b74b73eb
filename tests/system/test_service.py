"""The daemon under a service manager: notifications, the watchdog, reloads and the journal."""

import json
import os
import re
import signal
import socket
import subprocess
import uuid

import pytest

from support.commands import assert_fails
from support.daemon import BINARY, PATIENCE_S, run, wait_for
from support.dongle import Dongles
from support.faults import Faults


class Manager:
    """A mock of systemd's notification socket."""

    def __init__(self):
        name = f"spectrumd-test-{uuid.uuid4()}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind("\0" + name)
        self.env = {"NOTIFY_SOCKET": "@" + name}

    def receive(self, timeout_s=PATIENCE_S):
        self.socket.settimeout(timeout_s)
        try:
            return self.socket.recv(4096).decode()
        except TimeoutError:
            return None

    def expect(self, part):
        return wait_for(lambda: part in (text := self.receive() or "") and text, part)


@pytest.fixture
def manager():
    manager = Manager()
    with manager.socket:
        yield manager


def test_it_is_ready_without_a_dongle_and_says_what_it_does(serve, manager, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    daemon = serve(env={**manager.env, **dongles.env})
    assert manager.receive() == "READY=1"
    assert daemon.address in manager.expect("main waiting: ")
    assert daemon.request("GET", "/healthz").status == 503

    dongles.plug()
    assert re.search(r"MHz, \d+ samples lost", manager.expect("main running at 100 MHz"))
    assert daemon.request("GET", "/healthz").status == 200
    daemon.stop()
    manager.expect("STOPPING=1")


def test_the_watchdog_is_fed_only_while_the_compute_thread_makes_progress(serve, manager, tmp_path):
    faults = Faults(tmp_path / "faults")
    daemon = serve("--source", "demo",
                   env={**manager.env, **faults.env, "WATCHDOG_USEC": "1000000"})
    manager.expect("WATCHDOG=1")
    faults.begin("opencl-hangs")
    wait_for(lambda: manager.receive(timeout_s=1.5) is None, "the feeding to stop")
    assert daemon.get("status")["uptime_s"] > 0
    faults.end("opencl-hangs")
    manager.expect("WATCHDOG=1")


def test_a_reload_applies_a_good_file_and_keeps_the_old_settings_if_not(serve, manager, tmp_path):
    path = tmp_path / "config.json"

    def config(frequency, source="demo", **more):
        return json.dumps({"receivers": {"main": {"source": source, "frequency_hz": frequency}},
                           **more})

    def reload(text):
        path.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        manager.expect("RELOADING=1")
        manager.expect("READY=1")
        return daemon.get("config")["receivers"]["main"]["frequency_hz"]

    path.write_text(config("100M"))
    daemon = serve("--config", path, env=manager.env)
    with daemon.stream() as stream:
        assert reload(config("200M", allowed_hosts=["radio.example"])) == 200e6
        wait_for(lambda: stream.frame().start_hz > 150e6, "frames at the new frequency")
    assert daemon.request("GET", "status", headers={"Host": "radio.example"}).status == 200

    for text, cause in [("{", "line 1"), (config("loud"), "frequency_hz")]:
        assert reload(text) == 200e6
        assert cause in daemon.log.splitlines()[-1]
        assert "keeping the old settings" in daemon.log.splitlines()[-1]
        assert cause in daemon.get("status", owner=True)["reload_error"]
        assert daemon.get("status")["reload_error"] is None
    manager.expect("the reload was refused")

    assert reload(config("300M", source="-")) == 200e6
    assert "receivers.main.source needs a restart" in daemon.log.splitlines()[-1]
    manager.expect("receivers.main.source needs a restart")
    status = daemon.get("status", owner=True)
    assert (status["restart_needed"], status["reload_error"]) == (["receivers.main.source"], None)

    assert daemon.patch(frequency_hz="433M").status == 200
    old_token = daemon.token
    (daemon.state_dir / "token").unlink()
    assert reload(config("300M")) == 433e6
    assert "overrides" in daemon.log
    assert daemon.get("access", owner=True)["owner"] and daemon.token != old_token
    assert daemon.get("status", owner=True)["restart_needed"] == []
    assert reload(config("301M")) == 301e6
    assert reload(config("300M")) == 300e6


def test_check_config_finds_what_a_start_would_and_writes_nothing(tmp_path):
    path, state = tmp_path / "config.json", tmp_path / "state"
    for receiver, cause in [({}, None), ({"fft_size": 3}, "fft_size"),
                            ({"sample_rate_hz": "768k"}, "900"),
                            ({"source": "missing.cu8"}, "missing.cu8")]:
        path.write_text(json.dumps({"receivers": {"roof": receiver}}))
        result = run("--check-config", "--config", path, "--state-dir", state)
        assert result.returncode == (1 if cause else 0)
        assert cause in result.stderr if cause else "valid" in result.stdout
    assert not state.exists()


def test_lines_for_the_journal_carry_their_priority(tmp_path):
    with (tmp_path / "journal").open("w+") as journal:
        status = os.fstat(journal.fileno())
        for stream in [f"{status.st_dev}:{status.st_ino}", "1:1"]:
            subprocess.run([BINARY, "--no-such-flag"], stderr=journal, check=False,
                           env={**os.environ, "JOURNAL_STREAM": stream})
        journal.seek(0)
        assert [line[:3] for line in journal] == ["<3>", "spe"]


def test_a_reload_does_not_bring_back_a_flag_that_was_patched_away(serve, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    dongles.plug()
    daemon = serve("--frequency", "100M", "--bias-tee", env=dongles.env)
    assert daemon.patch(frequency_hz="433.92M", bias_tee=False).status == 200
    daemon.reload()
    daemon.reload()
    receiver = daemon.get("config")["receivers"]["main"]
    assert (receiver["frequency_hz"], receiver["bias_tee"]) == (433.92e6, False)


def test_a_saved_value_that_stops_a_start_is_pointed_out(serve, tmp_path):
    dongles = Dongles(tmp_path / "usb")
    daemon = serve("--converter-offset", "9750M", env=dongles.env)
    assert daemon.patch(frequency_hz=10_489_550_001).status == 200
    daemon.stop()
    for flags in [], ["--check-config"]:
        result = run("--listen", "127.0.0.1:0", "--state-dir", daemon.state_dir, *flags,
                     env=dongles.env)
        assert result.returncode == 1 and "saved-settings.json" in result.stderr


def test_a_saved_band_that_names_a_removed_receiver_is_pointed_out(serve):
    daemon = serve("--source", "demo")
    bands = [{"name": "ISM", "start_hz": "433M", "stop_hz": "434M", "receiver": "main"}]
    assert daemon.request("PATCH", "config", {"bands": bands}, owner=True).status == 200
    config = daemon.state_dir / "config.json"
    config.write_text('{"receivers": {"roof": {"source": "demo"}}}')
    result = run("--check-config", "--config", config, "--state-dir", daemon.state_dir)
    assert_fails(result, 1, '"main"', "saved-settings.json")


def test_a_stop_does_not_wait_for_a_start_that_hangs(tmp_path):
    faults = Faults(tmp_path / "faults")
    faults.begin("opencl-hangs")
    command = [BINARY, "--source", "demo", "--listen", "127.0.0.1:0", "--state-dir", tmp_path]
    with subprocess.Popen(command, env={**os.environ, **faults.env}) as process:
        try:
            wait_for((tmp_path / "token").exists, "the start to begin")
            process.terminate()
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
