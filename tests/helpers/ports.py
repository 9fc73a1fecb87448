"""Ports for the servers that tests start."""

import socket


def find_free_port():
    """Return a loopback port on which nothing listens."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
