"""Modulated test signals, measurements of sound, and clients of the audio route."""

import http.client
import io
import json
import struct
import wave

import numpy as np

from support.daemon import PATIENCE_S, wait_for
from support.signals import tone
from support.stream import Stream

RATE_HZ = 48000
WAV_HEAD_BYTES = 44
CW_PITCH_HZ = 700
DEVIATION_HZ = {"nfm": 2500, "wfm": 75000}
MODES = ["am", "nfm", "wfm", "usb", "lsb", "cw"]


def frequency_modulate(message, deviation_hz, rate_hz):
    return np.exp(2j * np.pi * deviation_hz / rate_hz * np.cumsum(message))


def transmit(mode, count, offset_hz, rate_hz, amplitude=0.1, tone_hz=1000):
    """A station that sends one tone; in CW, a carrier."""
    message = tone(count, tone_hz, rate_hz, 1)
    if mode in DEVIATION_HZ:
        baseband = frequency_modulate(message.real, DEVIATION_HZ[mode], rate_hz)
    else:
        baseband = {"am": 1 + message.real / 2, "usb": message, "lsb": message.conj(),
                    "cw": 1}[mode]
    return baseband * tone(count, offset_hz, rate_hz, amplitude)


def pitch_of(mode):
    return CW_PITCH_HZ if mode == "cw" else 1000


def fit_tone(sound, hz):
    """The amplitude of a tone at exactly that frequency, and all that is not the tone."""
    carrier = tone(len(sound), hz, RATE_HZ, 1)
    basis = np.column_stack([carrier.real, carrier.imag])
    weights = np.linalg.solve(basis.T @ basis, basis.T @ sound)
    return np.hypot(*weights), sound - basis @ weights


def sinad_db(sound, hz=1000):
    return 10 * np.log10(np.sum(sound ** 2) / np.sum(fit_tone(sound, hz)[1] ** 2))


def level_db(sound, hz=1000):
    return 20 * np.log10(fit_tone(sound, hz)[0] + 1e-12)


def worst_error_db(sound, hz=1000):
    """The sample that is farthest from the tone, against the tone's amplitude: a click."""
    amplitude, rest = fit_tone(sound, hz)
    return 20 * np.log10(np.abs(rest).max() / amplitude)


def between(sound, from_s, to_s):
    assert len(sound) >= round(to_s * RATE_HZ)
    return sound[round(from_s * RATE_HZ):round(to_s * RATE_HZ)]


def from_pcm(data):
    return np.frombuffer(data, "<i2") / 32767


def from_wav(data):
    with wave.open(io.BytesIO(data)) as file:
        assert file.getparams()[:3] == (1, 2, RATE_HZ)
        return from_pcm(file.readframes(min(file.getnframes(), len(data))))


def audio_path(**query):
    return "/api/v1/receivers/main/audio?" + "&".join(f"{key}={query[key]}" for key in query)


def open_player(daemon, headers=None, **query):
    """The response to a GET of the audio route, with its body unread."""
    connection = http.client.HTTPConnection(daemon.host, daemon.port, timeout=PATIENCE_S)
    connection.connect()
    if daemon.tls:
        connection.sock = daemon.tls.wrap_socket(connection.sock)
    connection.request("GET", audio_path(**query), headers=headers or {})
    return connection.getresponse()


class Block:
    def __init__(self, data):
        version, flags, offset, count, self.sequence, self.level_dbfs = struct.unpack_from(
            "<BBHIIf", data)
        assert version == 1
        self.is_open, self.size = bool(flags & 1), len(data)
        self.sound = from_pcm(data[offset:]) if len(data) > offset else np.zeros(count)
        assert len(self.sound) == count


class Listener(Stream):
    """The audio socket."""

    def __init__(self, daemon, **query):
        scheme = "wss" if daemon.tls else "ws"
        super().__init__(f"{scheme}://{daemon.address}{audio_path(**query)}",
                         sslopt={"context": daemon.tls})
        self.tuning = self.message("tune")

    def receive(self):
        data = self.socket.recv()
        assert data, "the server closed the socket"
        return Block(data) if isinstance(data, bytes) else json.loads(data)

    def block(self):
        while not isinstance(item := self.receive(), Block):
            pass
        return item

    def sound(self, blocks):
        return np.concatenate([self.block().sound for _ in range(blocks)])

    def tune(self, **fields):
        self.send({"type": "tune", **fields})
        return self.message("tune", "error")

    def wait_for_state(self, state):
        return wait_for(lambda: (status := self.message("status"))["state"] == state and status,
                        state)
