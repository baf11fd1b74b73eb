#!/usr/bin/python3
"""Measures what clients that stop reading cost: a viewer, and four downloads of 16 MiB of IQ."""

import argparse
import contextlib
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon, wait_for  # noqa: E402
from support.process import rss_mib  # noqa: E402

# The history and the detector take 4 MiB in their first second, which would look like a backlog.
FLAGS = ["--no-history", "--no-events"]
VIEWER_TARGET_MIB = 1.5
DOWNLOADS_TARGET_MIB = 12


def stall_viewer(folder: Path, seconds: float) -> bool:
    with contextlib.ExitStack() as stack:
        daemon = Daemon(folder, "--source", "demo", *FLAGS)
        stack.callback(daemon.stop)
        stack.enter_context(daemon.stream(sockopt=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)]))
        steady = stack.enter_context(daemon.stream())
        steady.view(bins=64)
        wait_for(lambda: steady.frame() and daemon.status()["frames_skipped"], "a skipped frame")

        before_mib = rss_mib(daemon.process.pid)
        first = last = steady.frame()
        missed = 0
        while last.time < first.time + seconds:
            previous, last = last, steady.frame()
            missed += last.sequence - previous.sequence - 1
        growth_mib = rss_mib(daemon.process.pid) - before_mib
        lost = daemon.status()["samples_dropped"]
    print(f"a viewer stalled for {seconds:g} s: {growth_mib:.2f} MiB more memory (target under "
          f"{VIEWER_TARGET_MIB}); {lost} samples lost, {missed} frames missed by another viewer")
    return growth_mib < VIEWER_TARGET_MIB and missed == lost == 0


def stall_downloads(folder: Path) -> bool:
    with contextlib.ExitStack() as stack:
        daemon = Daemon(folder, "--source", "-", "--format", "cu8", "--rate", "250k",
                        "--rewind", 40, *FLAGS, stdin=subprocess.PIPE)
        stack.callback(daemon.stop)
        daemon.send(bytes(range(256)) * 2**16)
        daemon.process.stdin.close()
        daemon.wait_for_state("ended")

        before_mib = rss_mib(daemon.process.pid)
        for _ in range(4):
            client = stack.enter_context(socket.create_connection((daemon.host, daemon.port)))
            client.sendall(b"GET /api/v1/receivers/main/iq?format=raw HTTP/1.1\r\n"
                           b"Host: localhost\r\nAuthorization: Bearer %s\r\n\r\n"
                           % daemon.token.encode())
            assert client.recv(12) == b"HTTP/1.1 200"
        growth_mib = rss_mib(daemon.process.pid) - before_mib
    print(f"four stalled downloads: {growth_mib:.2f} MiB more memory "
          f"(target under {DOWNLOADS_TARGET_MIB})")
    return growth_mib < DOWNLOADS_TARGET_MIB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of the viewer's stall")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name:
        results = [stall_viewer(Path(name) / "viewer", seconds),
                   stall_downloads(Path(name) / "downloads")]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
