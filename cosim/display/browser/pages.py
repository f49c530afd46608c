"""Serves whole pages to this machine alone, on one port."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from cosim.base.errors import InputError

_HOST = "127.0.0.1"
# A site whose name was made to resolve to this machine would send that name instead.
_NAMES = (_HOST, "localhost", "[::1]")


@dataclass(frozen=True)
class Served:
    url: str

    def serve(self) -> None:
        """Wait until interrupted. The pages are served from the start, by other threads."""
        with suppress(KeyboardInterrupt):
            while True:
                threading.Event().wait(1.0)


@contextmanager
def serving(pages: Mapping[str, Callable[[], bytes]], port: int | None = None) -> Iterator[Served]:
    """`pages` makes the page of each path, once, when it is first asked for."""
    made: dict[str, bytes] = {}
    making = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            host, path = self.headers.get("Host", _HOST).lower(), urlsplit(self.path).path
            if host not in _NAMES and host.rpartition(":")[0] not in _NAMES:
                self.send_error(HTTPStatus.FORBIDDEN, f"Open this as {_HOST} or localhost")
            elif path not in pages:
                self.send_error(HTTPStatus.NOT_FOUND)
            else:
                self._send(path)

        def _send(self, path: str) -> None:
            with making:
                if path not in made:
                    made[path] = pages[path]()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(made[path])))
            # The next viewer on this port may show other results.
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(made[path])

        do_HEAD = do_GET

        def handle(self) -> None:
            with suppress(ConnectionError):  # the tab was closed
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with _bound(port or 0, Handler) as server:
        made["/"] = pages["/"]()  # here, so that a mistake reaches the terminal
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield Served(f"http://{_HOST}:{server.server_port}")
        finally:
            server.shutdown()


def _bound(port: int, handler: type[BaseHTTPRequestHandler]) -> ThreadingHTTPServer:
    if not 0 <= port <= 65535:
        raise InputError(f"there is no port {port}. Choose one from 1024 to 65535.")
    try:
        return ThreadingHTTPServer((_HOST, port), handler)
    except OSError as error:
        why = "is reserved" if isinstance(error, PermissionError) else "is in use"
        raise InputError(f"port {port} {why}. Choose another, or leave the port out.") from None
