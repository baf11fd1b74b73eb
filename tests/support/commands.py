"""Helpers for the commands that run to an end."""

import os
from pathlib import Path

from support.daemon import BINARY


def assert_fails(result, status, *causes):
    """The command printed one line, which names every cause."""
    message = os.fsdecode(result.stderr)
    assert result.returncode == status, message
    assert len(message.splitlines()) == 1, message
    for cause in causes:
        assert cause in message


def odd_driver(**changes):
    """An environment in which OpenCL misbehaves: see tests/driver/odd_driver.c."""
    return {
        "LD_PRELOAD": str(Path(BINARY).with_name("libodd_driver.so")),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        **{f"ODD_DRIVER_{name.upper()}": str(value) for name, value in changes.items()},
    }
