"""Several receivers in one daemon, and a dongle that comes and goes."""

import json
import operator
import time

import pytest

from support import outages
from support.daemon import run, wait_for
from support.dongle import SERIAL
from support.ports import reserved_port
from support.radio import wait_for_error

OTHER = "00000002"


@pytest.fixture
def start(serve, dongles, tmp_path):
    def start_daemon(env=None, **receivers):
        path = tmp_path / "config.json"
        # The stores open their files at their first write, which would pass for a leak.
        common = {"sample_rate_hz": 250e3, "history": False, "events": False}
        path.write_text(json.dumps({"receivers": {
            name: {"source": source, **common} for name, source in receivers.items()}}))
        return serve("--config", path, env=env or dongles.env)

    return start_daemon


@pytest.fixture
def absent_server():
    with reserved_port() as port:
        yield f"rtl_tcp://127.0.0.1:{port}"


def test_one_failing_disturbs_no_other(start, dongles, absent_server):
    def wait_for_other_samples():
        before = daemon.status("steady")["samples_in"]
        wait_for(lambda: daemon.status("steady")["samples_in"] > before, "the other's samples")

    dongles.plug(SERIAL)
    dongles.plug(OTHER)
    daemon = start(main=f"rtlsdr:{SERIAL}", steady=f"rtlsdr:{OTHER}", absent="rtlsdr:3",
                   remote=absent_server)
    daemon.wait_for_state("running")
    outages.unplug(daemon, dongles, wait_for_other_samples)

    def outages_leave_nothing():
        before = outages.descriptors_and_threads(daemon)
        outages.stall(daemon, dongles, wait_for_other_samples)
        for _ in range(2):
            outages.unplug(daemon, dongles, wait_for_other_samples)
        return all(map(operator.le, outages.descriptors_and_threads(daemon), before))

    # Some threads start once, seconds after the daemon. A leak would show in every round.
    wait_for(outages_leave_nothing, "descriptors and threads to be released")
    assert dongles.state(OTHER)["opens"] == 1
    wait_for_error(daemon, "refused", "remote")


def test_a_missing_recording_is_a_mistake_in_the_config(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"receivers": {"a": {"source": "demo"},
                                                "b": {"source": str(tmp_path / "gone.cu8")}}}))
    done = run("--config", config, "--state-dir", tmp_path, "--listen", "127.0.0.1:0")
    assert done.returncode == 1
    assert "receiver b" in done.stderr and "gone.cu8: No such file" in done.stderr


def test_a_receiver_for_any_dongle_leaves_a_named_one_alone(start, dongles):
    dongles.plug(SERIAL)
    daemon = start(any="rtlsdr", main=f"rtlsdr:{SERIAL}", twin=f"rtlsdr:{SERIAL}")
    daemon.wait_for_state("running")
    outages.unplug(daemon, dongles, lambda: time.sleep(0.3))
    for receiver in ("any", "twin"):
        wait_for_error(daemon, "another receiver", receiver)
        assert daemon.status(receiver)["samples_in"] == 0

    dongles.plug(OTHER)
    daemon.wait_for_state("running", "any")
    assert dongles.state(OTHER)["opens"] == 1


@pytest.mark.tsan
def test_dongles_with_the_factorys_serial_go_by_their_ports(start, dongles, tmp_path):
    def plug(*ports):
        draft = tmp_path / "draft"
        draft.write_text("\n".join(f"port={port} tone={100e6 + port * 1e4}:-20" for port in ports))
        draft.replace(f"{dongles.env['DONGLE_DIR']}/dongles")

    def port_of(name):
        daemon.wait_for_state("running", name)
        spectrum = daemon.get(f"receivers/{name}/spectrum")
        levels = spectrum["mean_dbfs"]
        hz = spectrum["start_hz"] + spectrum["bin_hz"] * levels.index(max(levels))
        return round((hz - 100e6) / 1e4)

    plug(10, 3, 2)
    assert "rtlsdr:@1-10" in run("devices", env=dongles.env).stdout
    daemon = start(a="rtlsdr", b="rtlsdr", spare="rtlsdr", named="rtlsdr:@1-2")
    assert [port_of(name) for name in ("a", "b", "named")] == [3, 10, 2]
    wait_for_error(daemon, "another receiver", "spare")

    plug(2)
    wait_for_error(daemon, "USB port 1-3", "a")
    wait_for_error(daemon, "USB port 1-10", "b")
    plug(2, 10)
    assert port_of("b") == 10 and daemon.status("a")["state"] == "waiting"


def test_eight_dongles_fit_into_the_kernels_memory_for_usb(serve, dongles, tmp_path):
    """They are stalled, which costs no CPU time, but their queues are in place."""
    names = [f"r{index}" for index in range(8)]
    for name in names:
        dongles.plug(name, stall=1)
    (tmp_path / "config.json").write_text(json.dumps({"receivers": {
        name: {"source": f"rtlsdr:{name}", "history": False, "events": False, "rewind_s": 1}
        for name in names}}))
    daemon = serve("--config", tmp_path / "config.json", env=dongles.env)
    for name in names:
        daemon.wait_for_state("stalled", name)
    assert "usbfs" not in daemon.log
