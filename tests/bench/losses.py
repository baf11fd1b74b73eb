#!/usr/bin/python3
"""Measures how exactly a dongle's lost samples are counted. Run it on an idle machine.

It fails if drift, a hold-up or another dongle's outage counts as a loss, or a real loss is
counted more than 5 % wrong.
"""

import json
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import outages  # noqa: E402
from support.daemon import Daemon  # noqa: E402
from support.dongle import SERIAL, Dongles  # noqa: E402

MEASURED = "00000002"
PLANTED_SAMPLES = 50_000
TOLERANCE = 0.05
# A loss is counted a second or two late.
SETTLE_S = 2.5


def measure(daemon: Daemon, dongles: Dongles) -> bool:
    def hold_up() -> None:
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(0.15)
        daemon.process.send_signal(signal.SIGCONT)

    cases = [("a crystal 200 ppm slow", lambda: None, 0),
             ("a hold-up of 0.15 s", hold_up, 0),
             ("another dongle unplugged", lambda: outages.unplug(daemon, dongles), 0),
             ("another dongle stalled", lambda: outages.stall(daemon, dongles), 0),
             ("a real loss", lambda: dongles.plug(MEASURED, lose=PLANTED_SAMPLES), PLANTED_SAMPLES)]
    is_right = True
    for name, cause, target in cases:
        before = daemon.status("measured")["samples_dropped"]
        cause()
        time.sleep(SETTLE_S)
        counted = daemon.status("measured")["samples_dropped"] - before
        print(f"{name}: {counted} samples counted as lost (target {target})")
        is_right &= abs(counted - target) <= TOLERANCE * target
    return is_right


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dongles = Dongles(folder / "usb")
        dongles.plug(SERIAL)
        dongles.plug(MEASURED, ppm=-200)
        (folder / "config.json").write_text(json.dumps({"receivers": {
            receiver: {"source": f"rtlsdr:{serial}", "sample_rate_hz": "250k"}
            for receiver, serial in [("main", SERIAL), ("measured", MEASURED)]}}))
        daemon = Daemon(folder, "--config", folder / "config.json", env=dongles.env)
        try:
            for receiver in "main", "measured":
                daemon.wait_for_state("running", receiver)
            is_right = measure(daemon, dongles)
        finally:
            daemon.stop()
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
