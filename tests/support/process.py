"""What Linux tells about a running process."""

import contextlib
import os
import time
from pathlib import Path

from support.daemon import wait_for


def cpu_s(pid, thread=None):
    """Of all threads, or of the one with that id."""
    path = f"/proc/{pid}/task/{thread}/stat" if thread else f"/proc/{pid}/stat"
    fields = Path(path).read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def loop_share(pid, duration_s=0.6):
    """The share of a core that the main thread takes over that time."""
    before_s = cpu_s(pid, thread=pid)
    time.sleep(duration_s)
    return (cpu_s(pid, thread=pid) - before_s) / duration_s


def wait_until_asleep(pid, thread="*"):
    """Fails if that thread, or by default any, spins: it is then never seen asleep for long.

    The event loop's thread has the process's id. A busy machine only makes the wait longer.
    """
    def are_asleep():
        time.sleep(0.003)
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread has just ended
            return all(path.read_text().rpartition(")")[2].split()[0] == "S"
                       for path in Path(f"/proc/{pid}/task").glob(f"{thread}/stat"))

    wait_for(lambda: all(are_asleep() for _ in range(10)), "the threads to sleep")


def rss_mib(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def open_files(pid):
    """What each descriptor refers to."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def socket_inodes(pid):
    """One entry for each descriptor that is a socket."""
    return [name[len("socket:["):-1] for name in open_files(pid) if name.startswith("socket:")]
