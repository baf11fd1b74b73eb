#!/usr/bin/python3
"""Measures sites and hubs, through a real Mosquitto with the sample configuration and TLS.

The site plays the demo. In the case `sites`, all that it publishes is repeated under other names,
each on a connection of its own. The case `viewers` needs a build with -DSPECTRUMD_BENCHMARKS=ON.
Everything stays on loopback.
"""

import argparse
import contextlib
import json
import os
import resource
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import process  # noqa: E402
from support.daemon import BINARY, Daemon, wait_for  # noqa: E402
from support.sites import Link, SampleBroker, wait_for_receiver  # noqa: E402

VIEW = {"type": "view", "bins": 1024, "traces": ["mean"], "encoding": "packed"}


def packet(kind: int, body: bytes) -> bytes:
    head, size = [kind], len(body)
    while size >= 128:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + body


def text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode()


def connect(broker: SampleBroker, folder: Path, user: str) -> ssl.SSLSocket:
    """MQTT 3.1.1 with a user name and no keep-alive."""
    context = ssl.create_default_context(cafile=folder / "broker.pem")
    link = context.wrap_socket(socket.create_connection(("127.0.0.1", broker.port)),
                               server_hostname="127.0.0.1")
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    link.sendall(packet(0x10, text("MQTT") + b"\x04\xc2\0\0" + text(user) * 3))
    assert link.recv(4) == b"\x20\x02\0\0"
    return link


def repeat(stack: contextlib.ExitStack, broker: SampleBroker, folder: Path,
           names: list[str]) -> None:
    links = {name: stack.enter_context(connect(broker, folder, name)) for name in names}
    reader = stack.enter_context(subprocess.Popen(
        broker.client("mosquitto_sub", "hub", "-t", "sites/roof/#", "--retain-as-published",
                      "-F", "%t %r %x"), stdout=subprocess.PIPE, text=True))

    def relay() -> None:
        assert reader.stdout
        for line in reader.stdout:
            topic, is_retained, digits = line.rstrip("\n").split(" ")
            payload = bytes.fromhex(digits)
            for name, link in links.items() if not topic.endswith("/request") else ():
                link.sendall(packet(0x30 | int(is_retained),
                                    text(topic.replace("roof", name)) + payload))

    thread = threading.Thread(target=relay)
    thread.start()
    stack.callback(thread.join)
    stack.callback(reader.terminate)


def arrivals(daemon: Daemon, receiver: str, seconds: int) -> np.ndarray:
    """Each frame's start, end and arrival."""
    rows = []
    with daemon.stream(receiver) as stream:
        stream.send(VIEW)
        end_s = time.time() + seconds
        while time.time() < end_s:
            data = stream.socket.recv()
            if isinstance(data, bytes):
                (start_s,), (duration_s,) = (struct.unpack_from("<d", data, 8),
                                             struct.unpack_from("<f", data, 52))
                rows.append((start_s, start_s + duration_s, time.time()))
    return np.array(rows)


def added_latency(site: Daemon, hub: Daemon, receiver: str, seconds: int) -> str:
    """How much later each of the site's frames reaches a viewer of the hub than one of its own."""
    with ThreadPoolExecutor() as pool:
        near, far = pool.map(arrivals, (site, hub), ("main", receiver), (seconds, seconds))
    middles_s = near[:, :2].mean(axis=1)
    is_covered = (middles_s > far[0, 0]) & (middles_s < far[-1, 1])
    added_s = far[np.searchsorted(far[:, 1], middles_s[is_covered]), 2] - near[is_covered, 2]
    median, p99, worst = 1000 * np.percentile(added_s, [50, 99, 100])
    return (f"{len(far) / seconds:.1f} frames a second; added latency {median:.0f} ms at the "
            f"median, {p99:.0f} ms at the 99th percentile, {worst:.0f} ms at worst")


class Meter:
    """From its creation on."""

    def __init__(self, daemon: Daemon, link: Link) -> None:
        self._pid, self._link = daemon.process.pid, link
        self._start = time.monotonic(), process.cpu_s(self._pid), link.bytes_up

    def cpu(self) -> str:
        share = (process.cpu_s(self._pid) - self._start[1]) / (time.monotonic() - self._start[0])
        return (f"{100 * share:.1f} % of a core, {process.rss_mib(self._pid):.0f} MiB, "
                f"{len(os.listdir(f'/proc/{self._pid}/task'))} threads")

    def uplink(self) -> str:
        bits = 8 * (self._link.bytes_up - self._start[2])
        return f"{bits / (time.monotonic() - self._start[0]) / 1e3:.0f} kbit/s of TLS"


def start(stack: contextlib.ExitStack, folder: Path, *flags: object) -> Daemon:
    daemon = Daemon(folder, *flags)
    stack.callback(daemon.stop)
    return daemon


def start_site(stack: contextlib.ExitStack, folder: Path,
               broker: SampleBroker) -> tuple[Daemon, Link]:
    link = stack.enter_context(contextlib.closing(Link(broker.port)))
    site = start(stack, folder / "roof", "--source", "demo", *broker.flags("roof", port=link.port))
    site.wait_for_state("running")
    return site, link


def many_sites(stack: contextlib.ExitStack, folder: Path, options: argparse.Namespace) -> None:
    names = [f"site{index}" for index in range(1, options.sites)]
    broker = stack.enter_context(SampleBroker(folder, "hub", "roof", *names))
    hub = start(stack, folder / "hub", *broker.flags("hub"), "--mqtt-follow", "sites/+",
                "--mqtt-follow-max", options.sites)
    repeat(stack, broker, folder, names)
    site, link = start_site(stack, folder, broker)
    wait_for(lambda: [status["state"] for status in hub.get("status")["receivers"].values()]
             == ["running"] * options.sites, "all sites")
    time.sleep(10)
    meter = Meter(hub, link)
    print(f"{options.sites} sites: {added_latency(site, hub, 'roof.main', options.seconds)}")
    receivers = hub.get("status")["receivers"].values()
    print(f"  the hub: {meter.cpu()}; {sum(each['site']['frames_lost'] for each in receivers)} "
          f"frames lost; {sum(each['history']['to'] is not None for each in receivers)} have "
          "a history")


def many_viewers(stack: contextlib.ExitStack, folder: Path, options: argparse.Namespace) -> None:
    broker = stack.enter_context(SampleBroker(folder, "hub", "roof"))
    site, link = start_site(stack, folder, broker)
    hubs = [start(stack, folder / f"hub{index}", *broker.flags("hub", f"hubs/{index}"),
                  "--source", "mqtt:sites/roof/main") for index in range(3)]
    for hub in hubs:
        wait_for_receiver(hub, "main")
    time.sleep(20)
    print(f"One viewer: {added_latency(site, hubs[0], 'main', options.seconds)}")

    (folder / "views").write_text("\n".join([json.dumps(VIEW)] * options.viewers))
    loads = [stack.enter_context(subprocess.Popen(
        [str(Path(BINARY).with_name("viewers_load")), str(hub.port), str(options.seconds),
         str(folder / "views"), "0"], stdout=subprocess.PIPE)) for hub in hubs]
    assert all(load.stdout and load.stdout.readline() for load in loads)
    meters = [Meter(daemon, link) for daemon in (site, *hubs)]
    results = [json.loads(load.stdout.readline()) for load in loads if load.stdout]
    print(f"The site with 3 hubs of {options.viewers} viewers: {meters[0].cpu()}, "
          f"{meters[0].uplink()}")
    for meter, totals in zip(meters[1:], results):
        print(f"  a hub: {meter.cpu()}; {totals['fewest_frames'] / options.seconds:.1f} frames a "
              f"second for the slowest viewer, {totals['frames_missed']} missed; from a frame's "
              f"last sample {1000 * totals['median_s']:.0f} ms at the median, "
              f"{1000 * totals['p99_s']:.0f} ms at the 99th percentile")

    # Last, since a site that has just started is still building kernels.
    for load, hub in zip(loads, hubs):
        load.wait()
        hub.stop()
    meter = Meter(site, link)
    time.sleep(options.seconds)
    print(f"The site with no hub: {meter.cpu()}, {meter.uplink()}")


def main() -> None:
    cases = {"sites": many_sites, "viewers": many_viewers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=50)
    parser.add_argument("--viewers", type=int, default=1000, help="for each hub")
    parser.add_argument("--seconds", type=int, default=40, help="for each figure, at most 60")
    parser.add_argument("--case", action="append", choices=cases)
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for case in options.case or cases:
        with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
            cases[case](stack, Path(name), options)


if __name__ == "__main__":
    main()
