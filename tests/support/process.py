"""What Linux tells about a running process."""

import contextlib
import os
import time
from pathlib import Path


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


def rss_mib(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def socket_inodes(pid):
    """One entry for each descriptor that is a socket."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return [target[len("socket:["):-1] for target in targets if target.startswith("socket:")]


def is_sanitized(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return "libasan" in maps or "libtsan" in maps
