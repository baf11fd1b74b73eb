#!/usr/bin/python3
"""What the rtl_tcp server costs: a recording at 2.4 MS/s, without clients and with many."""

import os
import selectors
import socket
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon  # noqa: E402

RATE_HZ = 2_400_000
DURATION_S = 10


def cpu_s(pid: int) -> float:
    """Of the event loop's thread, which does all of the server's work."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def measure(daemon: Daemon, count: int) -> None:
    server = daemon.get("status", owner=True)["receivers"]["main"]["share"]
    host, port = server["address"].split(":")
    buffer, received = bytearray(1 << 20), 0
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(count):
            client = stack.enter_context(socket.create_connection((host, int(port))))
            selector.register(client, selectors.EVENT_READ, client)
        began_s, began_cpu_s = time.monotonic(), cpu_s(daemon.process.pid)
        while (elapsed_s := time.monotonic() - began_s) < DURATION_S:
            received += sum(key.data.recv_into(buffer) for key, _ in selector.select(0.1))
        share = (cpu_s(daemon.process.pid) - began_cpu_s) / elapsed_s
        dropped = daemon.status()["share"]["clients_dropped"]
    print(f"{count:2} clients: {100 * share:4.1f} % of a core, {dropped} dropped, "
          f"{received / 2e6 / elapsed_s / max(count, 1):.2f} MS/s each")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        recording = Path(name) / "noise.cu8"
        recording.write_bytes(os.urandom(2 * RATE_HZ))
        daemon = Daemon(Path(name), "--source", recording, "--rate", RATE_HZ, "--no-history",
                        "--no-events", "--share", "127.0.0.1:0")
        try:
            daemon.wait_for_state("running")
            for count in [0, 1, 16]:
                measure(daemon, count)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
