"""Ports for the servers that tests start."""

import contextlib
import socket


@contextlib.contextmanager
def reserved_port():
    """A loopback port that the kernel gives to no other test, and that refuses connections.

    A server that sets SO_REUSEADDR can listen on it meanwhile.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
