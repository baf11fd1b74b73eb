"""Reads the history's binary format, and kills a recording daemon."""

import contextlib
import signal
import sqlite3
import struct
import time
import zlib

import numpy as np

from support.daemon import Daemon, wait_for


def decode(body):
    """The header's fields, and the levels with NaN for no data."""
    names = "version trace unit offset rows bins from row_s start_hz bin_hz base_db step_db"
    head = dict(zip(names.split(), struct.unpack_from("<BBBxIIIddddff", body)))
    codes = np.frombuffer(zlib.decompress(body[head["offset"]:]), np.uint8)
    codes = codes.reshape(head["rows"], head["bins"])
    return head, np.where(codes > 0, head["base_db"] + codes * head["step_db"], np.nan)


def kill_and_check(folder, flags, lives_s):
    """Kills a daemon after each of those times, and yields the seconds that were lost."""
    daemon = Daemon(folder, *flags)
    try:
        for life_s in lives_s:
            first_s = wait_for(lambda: daemon.spectrum("bins=1"), "a frame")["time"]
            time.sleep(life_s)
            seen = daemon.spectrum("bins=1")
            seen_s = seen["time"] + seen["duration_s"]
            daemon.process.send_signal(signal.SIGKILL)
            daemon.process.wait()

            daemon = Daemon(folder, *flags, "--no-history")
            view = daemon.get(f"receivers/main/history?from={first_s + 1}&bins=4")
            assert all(None not in row for row in view["rows"])
            assert daemon.request("GET", "receivers/main/history?format=binary").status == 200
            for path in folder.rglob("history.db"):
                uri = f"file:{path}?mode=ro"
                with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
                    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            daemon.stop()
            yield max(seen_s - (view["to"] if view["rows"] else first_s), 0)
            daemon = Daemon(folder, *flags)
    finally:
        daemon.process.kill()
        daemon.process.wait()
