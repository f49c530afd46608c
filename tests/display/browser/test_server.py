import socket

import pytest

from cosim.display.browser.server import local_server


def test_servers_are_local_silent_apart_and_stopped(capfd):
    with local_server() as first, local_server() as second:
        assert first.get_host() == "127.0.0.1"
        assert first.get_port() != second.get_port()
        address = ("127.0.0.1", first.get_port())
        socket.create_connection(address).close()
    assert capfd.readouterr().out == ""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
