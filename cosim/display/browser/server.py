"""A viser server that only this machine can reach."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import rich.console
import viser

from cosim.base.errors import InputError

_HOST = "127.0.0.1"


@contextmanager
def local_server(port: int | None = None) -> Iterator[viser.ViserServer]:
    """Run a server on 127.0.0.1, by default on a free port, without viser's banners."""
    if port is not None:
        _check_port(port)
    with _quiet():
        server = viser.ViserServer(host=_HOST, port=port or 0, label="cosim", verbose=False)
    try:
        # If the port was taken meanwhile, viser has silently chosen another.
        if port and server.get_port() != port:
            raise InputError(f"port {port} is in use. Choose another, or leave the port out.")
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        yield server
    finally:
        with _quiet():
            server.stop()


def _check_port(port: int) -> None:
    if not 0 <= port <= 65535:
        raise InputError(f"there is no port {port}. Choose one from 1024 to 65535.")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        why = "is reserved" if isinstance(error, PermissionError) else "is in use"
        raise InputError(f"port {port} {why}. Choose another, or leave the port out.") from None


@contextmanager
def _quiet() -> Iterator[None]:
    # Redirecting stdout would not do: in a notebook, rich writes to the cell instead.
    console = rich.get_console()
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before
