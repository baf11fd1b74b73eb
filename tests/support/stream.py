"""A WebSocket client, and a frame decoder written from the manual."""

import json
import struct
import zlib

import numpy as np
import websocket

SAMPLES_LOST, SETTINGS_CHANGED, CLIPPING = 1, 2, 4
F32, PACKED, DENSITY = 0, 1, 2


def _unpack_levels(payload, bins, traces):
    data = zlib.decompress(payload, wbits=-15)
    at = traces * bins
    rows = np.empty((traces, bins))
    for trace, row in enumerate(rows):
        estimate = previous = 0
        for index, symbol in enumerate(data[trace * bins:(trace + 1) * bins]):
            if symbol < 9:
                value = estimate + 16 + (symbol - 4) * 64
                estimate += (value - estimate + 4) >> 3
            else:
                (byte,) = struct.unpack_from("b", data, at)
                is_wide = byte == -128
                value = 64 * (struct.unpack_from("<h", data, at + 1)[0] if is_wide
                              else (estimate >> 6) + byte)
                at += 3 if is_wide else 1
                if index == 0 or abs(value - previous) <= 256:
                    estimate = value
            previous = value
            row[index] = max(value / 128, -200)
    assert at == len(data)
    return rows


class Frame:
    def __init__(self, data):
        (self.version, self.encoding, self.traces, self.flags, self.bins, self.time, self.start_hz,
         self.bin_hz, self.first_sample, self.ffts, self.sequence, offset, self.duration_s,
         self.noise_bandwidth_hz, self.sample_rate_hz) = struct.unpack_from("<4BI3dQ3I3f", data)
        self.size = len(data)
        self.frequencies_hz = self.start_hz + self.bin_hz * np.arange(self.bins)
        at = 80 if self.encoding == DENSITY else 64
        self.gain_db, self.calibration_db, holes = struct.unpack_from("<2fI", data, at)
        self.holes = list(struct.iter_unpack("<2I", data[at + 12:at + 12 + 8 * holes]))
        if self.encoding == DENSITY:
            self._read_density(data, offset)
            return
        count = bin(self.traces).count("1")
        if self.encoding == PACKED:
            rows = _unpack_levels(data[offset:], self.bins, count)
        else:
            rows = np.frombuffer(data[offset:], "<f4").reshape(count, self.bins)
        self.mean = rows[0] if self.traces & 1 else None
        self.peak = rows[-1] if self.traces & 2 else None

    def _read_density(self, data, offset):
        levels, bottom_dbfs, step_db, self.decay_s = struct.unpack_from("<I3f", data, 64)
        self.levels_dbfs = bottom_dbfs + step_db * np.arange(levels)
        cells = np.frombuffer(zlib.decompress(data[offset:], wbits=-15), np.uint8)
        self.shares = np.where(cells, 2 ** ((cells - 255.0) / 8), 0).reshape(self.bins, levels)


class Stream:
    """Options go to websocket-client: origin, header, host, sslopt."""

    def __init__(self, url, **options):
        options.setdefault("timeout", 90)
        self.socket = websocket.create_connection(url, http_no_proxy=["*"], **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close(timeout=0)

    def send(self, message):
        self.socket.send(message if isinstance(message, str) else json.dumps(message))

    def receive(self):
        """The next Frame, or text message as a dict."""
        data = self.socket.recv()
        assert data, "the server closed the socket"
        return Frame(data) if isinstance(data, bytes) else json.loads(data)

    def frame(self, density=False):
        while True:
            item = self.receive()
            if isinstance(item, Frame) and (item.encoding == DENSITY) == density:
                return item

    def frames(self, count):
        return [self.frame() for _ in range(count)]

    def frames_until_ended(self):
        frames = []
        while True:
            item = self.receive()
            if isinstance(item, Frame):
                frames.append(item)
            elif item.get("state") == "ended":
                return frames

    def message(self, *types):
        while True:
            item = self.receive()
            if isinstance(item, dict) and item["type"] in types:
                return item

    def view(self, **fields):
        """Asks for a view, and returns the answer: a view or an error."""
        self.send({"type": "view", **fields})
        return self.message("view", "error")
