"""Reads the history's binary format, and checks a database for damage."""

import contextlib
import sqlite3
import struct
import zlib

import numpy as np

from support.daemon import ROOT


def decode(body):
    """The header's fields, and the levels with NaN for no data."""
    names = "version trace unit offset rows bins from row_s start_hz bin_hz base_db step_db"
    head = dict(zip(names.split(), struct.unpack_from("<BBBxIIIddddff", body)))
    codes = np.frombuffer(zlib.decompress(body[head["offset"]:]), np.uint8)
    codes = codes.reshape(head["rows"], head["bins"])
    return head, np.where(codes > 0, head["base_db"] + codes * head["step_db"], np.nan)


def assert_intact(daemon, from_s):
    """The history has no gap from that time on, and SQLite finds no damage. Returns that view."""
    view = daemon.get(f"receivers/main/history?from={from_s}&bins=4")
    assert all(None not in row for row in view["rows"])
    assert daemon.request("GET", "receivers/main/history?format=binary").status == 200
    for path in daemon.state_dir.rglob("history.db"):
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return view


def stored_sample(state_dir, name, receiver="old"):
    """Makes an SQL file of tests/system that receiver's history. Gives its folder and database."""
    folder = state_dir / "receivers" / receiver / "radio"
    folder.mkdir(parents=True)
    (folder / "imported").touch()
    database = sqlite3.connect(folder / "history.db")
    database.executescript((ROOT / "tests" / "system" / name).read_text())
    return folder, database
