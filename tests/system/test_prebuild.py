"""Kernels are built ahead, in a child process."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.audio import Listener
from support.daemon import wait_for


def children(daemon):
    pid = daemon.process.pid
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.realtime
@pytest.mark.timeout(600)
def test_zooming_listening_and_persistence_need_no_new_kernel(serve, tmp_path):
    cache = tmp_path / "cache"
    options = {"env": {"POCL_CACHE_DIR": str(cache)}, "prebuild": True}
    daemon = serve("--source", "demo", **options)
    (child,) = wait_for(lambda: children(daemon), "the child")
    wait_for(lambda: os.sched_getscheduler(child) == os.SCHED_IDLE, "its low priority")
    os.kill(child, signal.SIGSTOP)  # stopped, it would hold up a daemon that waited for it
    daemon.stop()
    wait_for(lambda: has_ended(child), "the child to end")

    daemon = serve("--source", "demo", **options)
    (child,) = wait_for(lambda: children(daemon), "the child")
    wait_for(lambda: os.sched_getscheduler(child) == os.SCHED_IDLE, "its low priority")
    with contextlib.suppress(PermissionError):  # spares the wait for a busy machine to be idle
        os.sched_setscheduler(child, os.SCHED_OTHER, os.sched_param(0))
    wait_for(lambda: has_ended(child), "the kernels", 500)
    built = set(cache.rglob("*.so"))
    with daemon.stream() as stream:
        for size in 16384, 65536, 262144, 1048576:
            span_hz = stream.frame().sample_rate_hz / size * 500
            view = stream.view(start_hz=100e6, stop_hz=100e6 + span_hz, bins=512, persistence=True)
            assert view["fft_size"] == size
            stream.frame()
        stream.frame(density=True)
    with Listener(daemon, frequency_hz=100e6, mode="wfm") as listener:
        listener.wait_for_state("playing")
    assert set(cache.rglob("*.so")) == built and not children(daemon)
