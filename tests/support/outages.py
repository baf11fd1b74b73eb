"""Takes an emulated dongle away from a daemon, and times its recovery."""

import os
import time

from support.daemon import wait_for


def descriptors_and_threads(daemon):
    """The least of several counts, since the last request's socket may still be open."""
    def count():
        time.sleep(0.03)
        return [len(os.listdir(f"/proc/{daemon.process.pid}/{kind}")) for kind in ("fd", "task")]

    return tuple(map(min, zip(*[count() for _ in range(5)])))


def _time_to_frames_s(daemon):
    began_s = time.monotonic()
    frames = daemon.wait_for_state("running")["frames"]
    wait_for(lambda: daemon.status()["frames"] > frames, "a frame")
    return time.monotonic() - began_s


def unplug(daemon, dongles, meanwhile=lambda: None):
    """Returns the time from the dongle's return to a new frame."""
    dongles.unplug()
    daemon.wait_for_state("waiting")
    meanwhile()
    dongles.plug()
    return _time_to_frames_s(daemon)


def stall(daemon, dongles, meanwhile=lambda: None):
    """The same for a dongle that falls silent, and that works again only when reopened."""
    dongles.plug(stall=1, stall_opens=dongles.state()["opens"])
    daemon.wait_for_state("stalled")
    meanwhile()
    dongles.plug(stall=0)
    return _time_to_frames_s(daemon)
