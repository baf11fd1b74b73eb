#!/usr/bin/python3
"""Measures listening at 2.4 MS/s: each mode's quality, the cost of a crowd, and the delay.

The delay runs from writing a sample into the daemon's stdin to reading its sound from a socket.
Other flags go to the daemon, such as --opencl gpu.
"""

import argparse
import selectors
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from live import RATE_HZ, cpu_s, write_recording  # noqa: E402
from support import audio, signals  # noqa: E402
from support.daemon import Daemon  # noqa: E402

PIPE = ["--source", "-", "--rate", str(RATE_HZ), "--no-history", "--no-events"]
WRITE_S = 0.008  # as a dongle delivers
NARROW_MODES = ["nfm", "am", "usb", "lsb", "cw"]
BEACON_HZ = 1_100_000
LEAK_GAIN_DB = 100  # lifts what leaks above the last bit


def measure_quality(folder: Path, flags: list[str]) -> None:
    daemon = Daemon(folder, *PIPE, "--format", "cf32", *flags, stdin=subprocess.PIPE)
    try:
        print(daemon.get("status")["opencl"]["device"])
        offsets_hz = {mode: -900_003 + 301_234 * i for i, mode in enumerate(audio.MODES)}
        players = {(mode, kind): audio.open_player(daemon, frequency_hz=hz, mode=mode, format=kind)
                   for mode, hz in offsets_hz.items() for kind in ["wav", "opus"]}
        sidebands = [audio.open_player(daemon, frequency_hz=offsets_hz["usb"], mode=mode, agc="off",
                                       gain_db=gain_db)
                     for mode, gain_db in [("usb", 0), ("lsb", LEAK_GAIN_DB)]]
        band = sum(audio.transmit(mode, RATE_HZ, hz, RATE_HZ) for mode, hz in offsets_hz.items())
        assert daemon.process.stdin
        with daemon.process.stdin as pipe:
            pipe.write(signals.encode(band, "cf32"))

        def decode(data: bytes) -> np.ndarray:
            return audio.between(audio.from_wav(data), 0.2, 0.9)

        for mode in audio.MODES:
            (folder / "sound.opus").write_bytes(players[mode, "opus"].read())
            subprocess.run(["opusdec", "--quiet", "--no-dither", "sound.opus", "sound.wav"],
                           cwd=folder, check=True)
            wav = decode(players[mode, "wav"].read())
            opus = decode((folder / "sound.wav").read_bytes())
            hz = audio.pitch_of(mode)
            print(f"{mode + ':':4} SINAD {audio.sinad_db(wav, hz):.0f} dB, through Opus "
                  f"{audio.sinad_db(opus, hz):.0f} (target 40); "
                  f"worst sample {audio.worst_error_db(wav, hz):.0f} dB")
        wanted, unwanted = (np.mean(decode(player.read()) ** 2) for player in sidebands)
        print(f"unwanted sideband: {10 * np.log10(wanted / unwanted) + LEAK_GAIN_DB:.0f} dB down "
              "(target 60)")
    finally:
        daemon.stop()


class Transmitter(threading.Thread):
    """Writes noise in real time, with a beacon that is keyed a little over once a second."""

    def __init__(self, daemon: Daemon) -> None:
        super().__init__()
        self.pipe = daemon.process.stdin
        self.keyed_at_s = 0.0
        self.is_stopping = False

    def run(self) -> None:
        count = round(WRITE_S * RATE_HZ)
        noise = signals.noise(count, -30)
        quiet = signals.encode(noise, "cu8")
        keyed = signals.encode(noise + signals.tone(count, BEACON_HZ, RATE_HZ), "cu8")
        start_s, number = time.monotonic(), 0
        while self.pipe and not self.is_stopping:
            number += 1
            time.sleep(max(start_s + number * WRITE_S - time.monotonic(), 0))
            if number % 131 == 0:
                self.keyed_at_s = time.monotonic() - WRITE_S  # when its first sample was taken
            self.pipe.write(keyed if number % 131 < 10 else quiet)
            self.pipe.flush()


class Crowd(threading.Thread):
    """Reads many players' streams, and throws the sound away."""

    def __init__(self, daemon: Daemon, modes: list[str], count: int, kind: str) -> None:
        super().__init__()
        self.selector = selectors.DefaultSelector()
        self.is_stopping = False
        self.received = [0] * count
        for i in range(count):
            path = audio.audio_path(frequency_hz=-1_000_000 + 2_000_000 * i // count + 7,
                                    mode=modes[i % len(modes)], format=kind)
            client = socket.create_connection((daemon.host, daemon.port))
            client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            status = client.recv(12)
            assert status in (b"HTTP/1.1 200", b"HTTP/1.1 429"), status
            self.selector.register(client, selectors.EVENT_READ, (i, client))

    def run(self) -> None:
        while not self.is_stopping:
            for key, _ in self.selector.select(0.1):
                index, client = key.data
                data = client.recv(1 << 16)
                self.received[index] += len(data)
                if not data:
                    self.selector.unregister(client)
                    client.close()
        for key in self.selector.get_map().values():
            key.data[1].close()


def watch_beacon(daemon: Daemon, transmitter: Transmitter, seconds: float) -> list[float]:
    delays_s, was_open = [], True
    with audio.Listener(daemon, frequency_hz=BEACON_HZ, mode="am", squelch_dbfs=-30) as listener:
        listener.block()
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            is_open = listener.block().is_open
            if is_open and not was_open:
                delays_s.append(time.monotonic() - transmitter.keyed_at_s)
            was_open = is_open
    return delays_s


def measure_crowd(daemon: Daemon, transmitter: Transmitter, crowd: Crowd, seconds: float) -> str:
    crowd.start()
    try:
        watch_beacon(daemon, transmitter, 1)
        before, start_s = daemon.status()["audio"], time.monotonic()
        before_s, bytes_before = cpu_s(daemon.process.pid), list(crowd.received)
        delays_s = watch_beacon(daemon, transmitter, seconds)
        elapsed_s = time.monotonic() - start_s
        cores = (cpu_s(daemon.process.pid) - before_s) / elapsed_s
        after = daemon.status()["audio"]
        least = min(now - then for now, then in zip(crowd.received, bytes_before))
    finally:
        crowd.is_stopping = True
        crowd.join()
    lost = {name: after[name] - before[name] for name in ["blocks_dropped", "samples_dropped"]}
    return (f"{cores:.2f} cores, delay at most {1000 * max(delays_s):.0f} ms, each at least "
            f"{least * 8e-3 / elapsed_s:.0f} kbit/s, {lost['blocks_dropped']} blocks and "
            f"{lost['samples_dropped']} samples lost")


def measure_cost(folder: Path, flags: list[str], listeners: int, seconds: float) -> None:
    daemon = Daemon(folder, *PIPE, "--format", "cu8", "--max-listeners", 10000, *flags,
                    stdin=subprocess.PIPE)
    transmitter = Transmitter(daemon)
    transmitter.start()
    try:
        print("The whole daemon, with one more listener who times the delay "
              "(targets for 100 narrow: 1 core, 300 ms):")
        for count, modes, kind in [(1, ["nfm"], "wav"), (listeners, ["nfm"], "wav"),
                                   (listeners, NARROW_MODES, "wav"),
                                   (listeners, NARROW_MODES, "opus"), (10, ["wfm"], "wav")]:
            result = measure_crowd(daemon, transmitter, Crowd(daemon, modes, count, kind), seconds)
            print(f"{count:4} {'mixed' if len(modes) > 1 else modes[0]:5} {kind:4}: {result}")
    finally:
        transmitter.is_stopping = True
        transmitter.join()
        daemon.stop()


def measure_overload(folder: Path, flags: list[str], seconds: float) -> None:
    """More guests come at once than may fit. Those who stay must get all of their sound."""
    write_recording(folder / "noise.cu8")
    for count, mode in [(200, "nfm"), (25, "wfm"), (600, "nfm"), (100, "wfm")]:
        daemon = Daemon(folder, "--source", folder / "noise.cu8", "--rate", RATE_HZ,
                        "--max-listeners", 10000, *flags)
        daemon.wait_for_state("running")
        crowd = Crowd(daemon, [mode], count, "wav")
        crowd.start()
        time.sleep(6)
        before = np.array(crowd.received)
        time.sleep(seconds)
        shares = (np.array(crowd.received) - before) / (2 * audio.RATE_HZ * seconds)
        status = daemon.status()
        crowd.is_stopping = True
        crowd.join()
        daemon.stop()
        print(f"{count} {mode} guests: {status['audio']['listeners']} stay, each with at least "
              f"{100 * shares[shares > 0].min():.0f} % of the sound; {status['samples_dropped']} "
              f"samples and {status['history']['rows_dropped']} rows lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=20, help="for each crowd")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        measure_quality(Path(name), flags)
        measure_cost(Path(name), flags, arguments.listeners, arguments.seconds)
        measure_overload(Path(name), flags, arguments.seconds)


if __name__ == "__main__":
    main()
