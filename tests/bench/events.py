#!/usr/bin/python3
"""Times listings from a full store of events and a download of the ring, with their memory."""

import contextlib
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import process  # noqa: E402
from support.daemon import Daemon, wait_for  # noqa: E402

COUNT = 550_000
FIRST_S = 1_700_000_000
TARGET_MS = 200
GROWTH_MIB = 4
QUERIES = {
    "newest 50": "order=newest&limit=50",
    "1000 after an id": f"after={COUNT // 2}&limit=1000",
    "ten minutes in the middle": f"from={FIRST_S + COUNT // 2}&to={FIRST_S + COUNT // 2 + 600}"
                                 "&limit=1000",
    "a band that has none": "start_hz=1G&stop_hz=2G",
    "a rule that has none": "rule=absent",
    "a modulation that has none": "modulation=chirp",
    "a busy emitter's newest": "emitter=1&order=newest",
    "a rare emitter's": "emitter=2&limit=1000",
}


def fill_store(folder: Path) -> None:
    """An event a second, in the file that the daemon makes for the demo's first event."""
    daemon = Daemon(folder, "--source", "demo", "--no-history")
    try:
        wait_for(lambda: daemon.status()["events"]["stored"], "an event")
    finally:
        daemon.stop()
    path = folder / "state/receivers/main/demo/events.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            DELETE FROM events;
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {COUNT})
            INSERT INTO events SELECT i, {FIRST_S}.123 + i, 0.0123, 433e6 + i % 1000 * 1e3, 1e4,
                -30.123, 433e6 + i % 1000 * 1e3, 20.123, 0, iif(i % 100, NULL, '["some"]'),
                0, 29.7, NULL, 0, 0, 2, 1 + i % 2, 0, 0, 0, 433e6 + i % 1000 * 1e3, zeroblob(8),
                zeroblob(8), 'n=device,m=OOK_PWM,s=464,l=1404,r=1800,g=0,t=200',
                iif(i % 10, NULL, '[{{"decoder":"rtl_433","model":"Nexus-TH","id":210}}]'),
                iif(i % 1000, 1, 2), 0, 0 FROM n;
            REPLACE INTO spans SELECT id >> 10, min(time), max(time + duration_s) FROM events
                GROUP BY 1;""")


def time_ms(daemon: Daemon, path: str) -> tuple[float, int]:
    """The best of three, and the size of the reply."""
    times_ms = []
    for _ in range(3):
        start_s = time.monotonic()
        reply = daemon.request("GET", f"receivers/main/{path}", owner=True)
        times_ms.append(1000 * (time.monotonic() - start_s))
        assert reply.status == 200, reply.body
    return min(times_ms), len(reply.body)


def measure(daemon: Daemon) -> bool:
    def reach_s() -> float:
        rewind = daemon.status()["rewind"]
        return float(rewind["to"] - rewind["from"]) if rewind else 0

    wait_for(lambda: reach_s() > 9.9, "a full ring")
    store = daemon.status()["events"]
    print(f"{store['stored']} events in {store['bytes'] / 1e6:.0f} MB")
    before_mib = process.rss_mib(daemon.process.pid)
    worst_ms = 0.0
    for name, query in QUERIES.items():
        took_ms, _ = time_ms(daemon, f"events?{query}")
        worst_ms = max(worst_ms, took_ms)
        print(f"{name}: {took_ms:.1f} ms (target {TARGET_MS})")
    took_ms, size = time_ms(daemon, "iq")
    print(f"the whole ring, {size / 1e6:.1f} MB: {took_ms:.0f} ms")
    growth_mib = process.rss_mib(daemon.process.pid) - before_mib
    dropped = daemon.status()["samples_dropped"]
    print(f"memory: {growth_mib:+.1f} MiB (target {GROWTH_MIB}); samples dropped: {dropped}")
    return worst_ms <= TARGET_MS and growth_mib <= GROWTH_MIB and dropped == 0


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        fill_store(Path(name))
        daemon = Daemon(Path(name), "--source", "demo", "--no-history", "--no-events")
        try:
            is_met = measure(daemon)
        finally:
            daemon.stop()
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
