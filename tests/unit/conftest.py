import socket

import pytest


@pytest.fixture(autouse=True)
def forbid_network(monkeypatch):
    """The unit tier downloads nothing: only loopback addresses resolve."""
    resolve_address = socket.getaddrinfo

    def resolve_loopback(host, *arguments, **keywords):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            pytest.fail(f"A unit test tried to reach {host}.")
        return resolve_address(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
