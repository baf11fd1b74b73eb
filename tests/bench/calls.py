#!/usr/bin/python3
"""Measures recording at 2.4 MS/s: what sixteen calls at once cost, and whether they are whole.

They come from a file that plays at its own pace, as a radio would deliver them. Other flags go to
the daemon, such as --opencl gpu.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from live import RATE_HZ, cpu_s  # noqa: E402
from support import signals, voice  # noqa: E402
from support.daemon import Daemon  # noqa: E402

CENTRE_HZ = 145_000_000
LOOP_S = 8
CALL_S = 6


def measure(folder: Path, source: Path, calls: list[voice.Call], loops: int, is_on: bool,
            flags: list[str]) -> None:
    daemon = Daemon(folder, "--source", source, "--rate", RATE_HZ, "--frequency", CENTRE_HZ,
                    "--no-history", "--no-decoders", *flags)
    try:
        rules = [{"name": "calls", "capture": "audio"}] if is_on else []
        daemon.request("PATCH", "config", {"rules": rules}, owner=True)
        daemon.wait_for_state("running")
        time.sleep(2 * LOOP_S)
        began, cpu_before_s = time.time(), cpu_s(daemon.process.pid)
        time.sleep(loops * LOOP_S)
        share = (cpu_s(daemon.process.pid) - cpu_before_s) / (time.time() - began)
        print(f"recording {'on' if is_on else 'off'}: {share:.1%} of a core")
        if is_on:
            time.sleep(LOOP_S)
            check(daemon, calls, began, loops)
    finally:
        daemon.stop()


def check(daemon: Daemon, calls: list[voice.Call], began: float, loops: int) -> None:
    query = f"from={began}&to={began + loops * LOOP_S}"
    listed = daemon.get(f"receivers/main/recordings?{query}", owner=True)["recordings"]
    whole, most_bytes_per_s = 0, 0.0
    for recording in listed:
        call = min(calls, key=lambda c: abs(CENTRE_HZ + c.offset_hz - recording["frequency_hz"]))
        sound = voice.decode(daemon.request("GET", recording["capture"], owner=True).body)
        _, heard = voice.find_message(sound, call.message)
        whole += (recording["mode"] == call.mode and abs(recording["duration_s"] - CALL_S) < 0.05
                  and voice.likeness(heard, call.message) > 0.9)
        most_bytes_per_s = max(most_bytes_per_s, recording["bytes"] / recording["duration_s"])
    status = daemon.get("status", owner=True)["receivers"]["main"]
    print(f"{loops * len(calls)} calls, {len(listed)} files, {whole} whole and in their mode, "
          f"{status['recordings']['missed']} missed, at most {most_bytes_per_s / 1000:.1f} kB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=3, help=f"of {LOOP_S} s each")
    options, flags = parser.parse_known_args()
    calls = [voice.Call(["am", "nfm"][i % 2], -900_130 + 112_500 * i, 1 + 0.04 * i,
                        voice.speech(CALL_S, i, [(2, 3)]), snr_db=25 + i) for i in range(16)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = signals.write(folder / "calls.cu8", voice.scene(calls, LOOP_S, RATE_HZ, -35))
        for is_on in [False, True]:
            measure(folder / str(is_on), source, calls, options.loops, is_on, flags)


if __name__ == "__main__":
    main()
