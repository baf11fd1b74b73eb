#!/usr/bin/python3
"""The CPU time that the decoders take at ten transmissions a second, children included."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import process, sensors  # noqa: E402
from support.bursts import finish  # noqa: E402
from support.daemon import Daemon  # noqa: E402

SECONDS, PER_SECOND = 10, 10
TARGET_PERCENT = 5


def scene() -> bytes:
    """Thermometers that each send for 0.3 s, on seven frequencies."""
    sent = [(0.5 + index / PER_SECOND, sensors.thermometer(index + 1, repeats=4),
             (index * 3 % 7 - 3) * 270e3 + 31e3, -20) for index in range(SECONDS * PER_SECOND)]
    return bytes(sensors.band(SECONDS + 1, *sent))


def decoders_cpu_s(pid: int) -> float:
    """Of their threads, and of the processes that it keeps running."""
    threads = [task.name for task in Path(f"/proc/{pid}/task").iterdir()
               if (task / "comm").read_text().startswith("decoder")]
    children = [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/stat")
                if is_child(path, pid)]
    assert threads and children
    return float(sum(process.cpu_s(pid, thread) for thread in threads)
                 + sum(map(process.cpu_s, children)))


def is_child(stat: Path, pid: int) -> bool:
    try:
        return int(stat.read_text().rpartition(")")[2].split()[1]) == pid
    except OSError:  # it has just ended
        return False


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        daemon = Daemon(Path(name), "--source", "-", "--format", "cu8", "--rate", sensors.RATE_HZ,
                        "--frequency", "433.92M", "--no-history", stdin=subprocess.PIPE)
        try:
            finish(daemon, scene())
            percent = 100 * decoders_cpu_s(daemon.process.pid) / SECONDS
            events = daemon.get("receivers/main/events?limit=1000", owner=True)["events"]
        finally:
            daemon.stop()
    read = sensors.thermometers([each for event in events for each in event["messages"] or []])
    print(f"rtl_433 read {len(read)} of {SECONDS * PER_SECOND}, with {percent:.1f} % of a core "
          f"(target {TARGET_PERCENT})")
    sys.exit(0 if percent <= TARGET_PERCENT else 1)


if __name__ == "__main__":
    main()
