"""Finds the programs that scripts/unpack-tool provides."""

import os
import shutil

from support.daemon import ROOT


def find_tool(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:{ROOT / 'build-tools/usr/bin'}")
    assert path, f"{name} is missing: scripts/test fetches it"
    return path
