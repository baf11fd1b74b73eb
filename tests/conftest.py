"""Fixtures for all Python tests. Being here also puts `support` on the import path."""

import contextlib
import os
from pathlib import Path

import pytest

from support.certificates import make_certificate, tls_flags
from support.daemon import Daemon
from support.dongle import Dongles

pytest.register_assert_rewrite("support.radio")


@pytest.fixture
def serve(tmp_path):
    """serve(*flags) starts a Daemon, which is stopped, and must exit cleanly, after the test.

    Daemons of one test share a state directory, unless each is given its own `name`.
    """
    with contextlib.ExitStack() as stack:
        def start(*flags, name="daemon", **options):
            daemon = Daemon(tmp_path / name, *flags, **options)
            stack.callback(daemon.stop)
            return daemon

        yield start


@pytest.fixture(scope="module", params=["http", "https"])
def transport(request, tmp_path_factory):
    """Flags that make a test run twice: in plain, and through TLS."""
    if request.param == "http":
        return ()
    return tls_flags(*make_certificate(tmp_path_factory.mktemp("tls")))


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings."""
    folder = os.environ.get("SPECTRUMD_RECORDINGS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPECTRUMD_RECORDINGS names no folder of real recordings")
    return Path(folder)


@pytest.fixture
def dongles(tmp_path):
    """An empty USB bus for emulated dongles."""
    return Dongles(tmp_path / "usb")
