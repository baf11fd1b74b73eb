"""Switches the faults of tests/faults/faults.c on and off in a running daemon."""

import os
from pathlib import Path

from support.daemon import BINARY


class Faults:
    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder
        self.env = {
            "LD_PRELOAD": str(Path(BINARY).with_name("libfaults.so")),
            "FAULTS_DIR": str(folder),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def begin(self, fault):
        (self._folder / fault).touch()

    def end(self, fault):
        (self._folder / fault).unlink()
