"""Plugs emulated dongles in under the real librtlsdr. tests/dongle/scene.h lists the fields."""

import json
import os
from pathlib import Path

from support.daemon import BINARY

LIBRARY = Path(BINARY).with_name("libdongle.so")
SERIAL = "00000001"


class Dongles:
    """A USB bus that starts empty. Give `env` to the program that should see it."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._scenes = {}
        self._write()
        self.env = {
            "LD_PRELOAD": str(LIBRARY),
            "DONGLE_DIR": str(folder),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def plug(self, serial=SERIAL, **fields):
        """Adds a dongle at the last index, or changes fields of one that is there.

        `tones` is a list of (hz, dbfs), or of (hz, dbfs, length_s, period_s, count) for bursts.
        """
        self._scenes.setdefault(serial, {}).update(fields)
        self._write()

    def unplug(self, serial=SERIAL):
        del self._scenes[serial]
        self._write()

    def state(self, serial=SERIAL):
        """What its registers say, and how often it was opened and closed."""
        path = self._folder / f"{serial}.json"
        return json.loads(path.read_text()) if path.exists() else {"opens": 0, "closes": 0}

    def _write(self):
        lines = []
        for serial, fields in self._scenes.items():
            words = [f"{key}={float(value)}" for key, value in fields.items() if key != "tones"]
            tones = ["tone=" + ":".join(map(str, tone)) for tone in fields.get("tones", [])]
            lines.append(" ".join([f"serial={serial}", *words, *tones]))
        draft = self._folder / "dongles.new"
        draft.write_text("\n".join(lines))
        draft.replace(self._folder / "dongles")
