#!/usr/bin/python3
"""Runs the emulated dongle while viewers, listeners, zooms, queries and retunes come and go.

It fails if a sample is lost, a frame shows a carrier in the wrong place, or memory, threads or
descriptors grow. Those three are read at rest, after each round.
"""

import argparse
import contextlib
import os
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from websocket import WebSocketBadStatusException, WebSocketTimeoutException

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon, wait_for  # noqa: E402
from support.dongle import Dongles  # noqa: E402
from support.process import rss_mib  # noqa: E402
from support.audio import Listener  # noqa: E402

CARRIERS_HZ = [100.3e6, 433.92e6, 868.3e6]
BURSTS = [(hz + 300e3, -40, 0.02, 1.5, 10**6) for hz in CARRIERS_HZ]
ROUND_S = 55
WARM_UP_SHARE = 0.25
MAX_GROWTH_MIB = 5


class Usage(NamedTuple):
    memory_mib: float
    threads: int
    descriptors: int


def read_usage(pid: int) -> Usage:
    return Usage(rss_mib(pid), len(os.listdir(f"/proc/{pid}/task")),
                 len(os.listdir(f"/proc/{pid}/fd")))


def watch_carrier(daemon: Daemon, end_s: float, _: random.Random) -> Counter[str]:
    """One viewer stays through all retunes, and checks every frame's label."""
    counts: Counter[str] = Counter()
    with daemon.stream() as stream:
        while time.monotonic() < end_s:
            frame = stream.frame()
            found_hz = frame.frequencies_hz[frame.mean.argmax()]
            counts["frames checked"] += 1
            counts["frames wrong"] += int(min(abs(found_hz - hz) for hz in CARRIERS_HZ) > 5e3)
    return counts


def open_views(daemon: Daemon, end_s: float, rng: random.Random) -> Counter[str]:
    counts: Counter[str] = Counter()
    while time.monotonic() < end_s:
        centre_hz = daemon.get("config")["receivers"]["main"]["frequency_hz"]
        span_hz = 10 ** rng.uniform(3, 6.3)
        stream = daemon.stream()
        stream.view(start_hz=centre_hz - span_hz / 2, stop_hz=centre_hz + span_hz / 2,
                    bins=rng.randint(100, 2000), fps=rng.choice([2, 10, 25]),
                    encoding=rng.choice(["f32", "packed"]), persistence=rng.random() < 0.1)
        leave_s = time.monotonic() + rng.uniform(0, 4)
        while time.monotonic() < leave_s:
            stream.socket.recv()
        if rng.random() < 0.5:
            stream.socket.close(timeout=0)
        stream.socket.shutdown()
        counts["views"] += 1
        time.sleep(rng.uniform(0, 6))
    return counts


def query_stores(daemon: Daemon, end_s: float, rng: random.Random) -> Counter[str]:
    counts: Counter[str] = Counter()
    while time.monotonic() < end_s:
        since_s = time.time() - 10 ** rng.uniform(1, 3)
        for route in [f"history?from={since_s}&bins=1000&format={rng.choice(['png', 'binary'])}",
                      "events?order=newest", "iq?seconds=0.5"]:
            reply = daemon.request("GET", f"receivers/main/{route}", owner=True)
            counts[f"{route.split('?')[0]} {reply.status}"] += 1
        time.sleep(rng.uniform(0, 6))
    return counts


def listen(daemon: Daemon, end_s: float, rng: random.Random) -> Counter[str]:
    counts: Counter[str] = Counter()
    while time.monotonic() < end_s:
        centre_hz = daemon.get("config")["receivers"]["main"]["frequency_hz"]
        mode = rng.choice(["am", "nfm", "wfm", "usb"])
        # A retune may come first, and then this frequency is refused or falls silent.
        with contextlib.suppress(WebSocketBadStatusException, WebSocketTimeoutException), \
                Listener(daemon, frequency_hz=centre_hz, mode=mode) as listener:
            listener.socket.settimeout(1)
            listener.sound(rng.randint(1, 100))
            counts["audio streams"] += 1
        time.sleep(rng.uniform(0, 6))
    return counts


def retune(daemon: Daemon, end_s: float, rng: random.Random) -> Counter[str]:
    counts: Counter[str] = Counter()
    while time.monotonic() < end_s:
        key = daemon.request("POST", "receivers/main/integrations?seconds=3").json["key"]
        daemon.get("receivers/main/measure?seconds=0.5")
        daemon.request("GET", "/metrics")
        time.sleep(rng.uniform(0, 5))
        reply = daemon.patch(frequency_hz=rng.choice(CARRIERS_HZ) + rng.randint(100, 700) * 1000,
                             gain_db=rng.choice(["auto", 20, 30]),
                             fft_size=rng.choice([2048, 4096, 4096, 8192]),
                             sample_rate_hz=rng.choice([2.048e6, 2.4e6, 2.4e6]))
        assert reply.status == 200, reply.body
        daemon.request("DELETE", f"receivers/main/integrations/{key}")
        counts["retunes"] += 1
    return counts


def run_round(daemon: Daemon, seed: int) -> Counter[str]:
    end_s = time.monotonic() + ROUND_S
    jobs = [watch_carrier, retune, query_stores, listen, open_views, open_views, open_views]
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(job, daemon, end_s, random.Random(f"{seed} {index}"))
                   for index, job in enumerate(jobs)]
        counts: Counter[str] = sum((future.result() for future in futures), Counter())

    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len((status := daemon.status())["fft_sizes"]) == 1
             and not status["persistence"], "the zoom FFTs to stop")
    time.sleep(1)
    return counts


def find_growth(usages: list[Usage]) -> list[str]:
    """Compares the halves of the run after its warm-up, in which kernels and threads are made."""
    settled = usages[int(len(usages) * WARM_UP_SHARE):]
    halves = settled[:len(settled) // 2], settled[len(settled) // 2:]
    faults = []
    for index, (name, slack) in enumerate(zip(Usage._fields, [MAX_GROWTH_MIB, 0, 0])):
        early, late = (statistics.median(usage[index] for usage in half) for half in halves)
        print(f"{name}: {early:.1f} early, {late:.1f} late")
        if late > early + slack:
            faults.append(f"{name} grew")
    return faults


def soak(daemon: Daemon, seconds: float) -> list[str]:
    end_s = time.monotonic() + seconds
    counts: Counter[str] = Counter()
    usages: list[Usage] = []
    while time.monotonic() < end_s or len(usages) < 2:
        counts += run_round(daemon, len(usages))
        usages.append(read_usage(daemon.process.pid))
        print(f"round {len(usages)}: {usages[-1]}, {daemon.status()['samples_dropped']} lost",
              flush=True)

    status = daemon.status()
    print(f"{dict(counts)}, {status['samples_in']} samples in, {status['samples_dropped']} lost")
    print(f"{status['events']['detected']} events, {status['history']['rows_written']} rows")
    faults = find_growth(usages)
    if status["samples_dropped"]:
        faults.append("samples were lost")
    if counts["frames wrong"]:
        faults.append("frames had the wrong label")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3600)
    seconds = parser.parse_args().seconds

    with tempfile.TemporaryDirectory() as name:
        dongles = Dongles(Path(name) / "usb")
        dongles.plug(tones=[(hz, -20) for hz in CARRIERS_HZ] + BURSTS)
        daemon = Daemon(Path(name), env=dongles.env)
        try:
            daemon.wait_for_state("running")
            faults = soak(daemon, seconds)
        finally:
            daemon.stop()
    print("; ".join(faults) or "no fault")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
