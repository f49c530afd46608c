"""The ground station's one port: its page, the page's socket, and viser's 3D view behind it."""

import asyncio
import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files

import msgspec
import viser
from websockets.asyncio.client import connect
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from cosim.base.errors import InputError

_HOST = "127.0.0.1"
_SCENE = "/scene"
# The 3D view loses its panel. The page ends its workers, which would redial a run that is over.
_BARE_SCENE = """<head>
<style>[data-floating-window], .mantine-Paper-root, .mantine-Notifications-root
{ display: none !important }</style>
<script>var workers = [];
Worker = class extends Worker { constructor(...all) { super(...all); workers.push(this); } };
</script>"""
# A browser drops connections as it pleases, which is nothing to tell the user.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Tab:
    """One open page. Any thread may send to it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.outbox: asyncio.Queue[str] = asyncio.Queue()

    def send(self, message: object) -> None:
        """As JSON, in which a number that is not finite is null."""
        text = msgspec.json.encode(message).decode()
        self._loop.call_soon_threadsafe(self.outbox.put_nowait, text)


class Gateway:
    """`tabs` are the open pages, and `requests` is what they have sent, in order."""

    port: int

    def __init__(self, page: str, scene_port: int) -> None:
        self.tabs: tuple[Tab, ...] = ()
        self.requests: queue.SimpleQueue[str | bytes] = queue.SimpleQueue()
        scene = (files("viser") / "client/build/index.html").read_text(encoding="utf-8")
        self._pages = {"/": page, _SCENE: scene.replace("<head>", _BARE_SCENE, 1)}
        self._scene_port = scene_port

    @property
    def address(self) -> str:
        return f"http://{_HOST}:{self.port}"

    async def start(self, port: int) -> Server:
        server = await serve(
            self._connected,
            _HOST,
            port,
            process_request=self._answer,
            select_subprotocol=lambda _, offered: next(iter(offered), None),
            compression=None,
            ping_interval=None,  # a page that is busy drawing answers late
            close_timeout=1,
            logger=_SILENT,
        )
        self.port = next(iter(server.sockets)).getsockname()[1]
        return server

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """Another site can neither open a socket, nor frame the page, nor pose as this host."""
        host, is_socket = request.headers.get("Host", ""), "Upgrade" in request.headers
        foreign = is_socket and request.headers.get("Origin") != f"http://{host}"
        if foreign or host.partition(":")[0] not in (_HOST, "localhost"):
            return connection.respond(HTTPStatus.FORBIDDEN, f"Open {self.address}\n")
        if (page := self._pages.get(request.path.partition("?")[0])) is None:
            return connection.respond(HTTPStatus.NOT_FOUND, f"Open {self.address}\n")
        if is_socket:
            return None
        response = connection.respond(HTTPStatus.OK, page)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html; charset=utf-8"
        response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        response.headers["Cache-Control"] = "no-store"
        return response

    async def _connected(self, browser: ServerConnection) -> None:
        assert browser.request
        await (self._relay if browser.request.path == _SCENE else self._talk)(browser)

    async def _talk(self, browser: ServerConnection) -> None:
        async def deliver() -> None:
            with suppress(ConnectionClosed):
                while True:
                    await browser.send(await tab.outbox.get())

        self.tabs += (tab := Tab(),)
        delivering = asyncio.create_task(deliver())
        try:
            async for request in browser:
                self.requests.put(request)
        finally:
            self.tabs = tuple(other for other in self.tabs if other is not tab)
            delivering.cancel()

    async def _relay(self, browser: ServerConnection) -> None:
        async with connect(
            f"ws://{_HOST}:{self._scene_port}",
            subprotocols=[browser.subprotocol] if browser.subprotocol else None,
            compression=None,
            proxy=None,
            max_size=None,
            ping_interval=None,
            close_timeout=1,
        ) as scene:
            await asyncio.gather(_forward(browser, scene), _forward(scene, browser))


async def _forward(source: Connection, sink: Connection) -> None:
    with suppress(ConnectionClosed):
        async for message in source:
            await sink.send(message)
    await sink.close()


@contextmanager
def open_gateway(scene: viser.ViserServer, page: str, port: int | None) -> Iterator[Gateway]:
    """Listen on 127.0.0.1, by default on a free port. It shares the scene server's thread."""
    if not 0 <= (port := port or 0) <= 65535:
        raise InputError(f"there is no port {port}. Choose one from 1024 to 65535.")
    gateway, loop = Gateway(page, scene.get_port()), scene.get_event_loop()
    try:
        server = asyncio.run_coroutine_threadsafe(gateway.start(port), loop).result()
    except OSError as error:
        why = "is reserved" if isinstance(error, PermissionError) else "is in use"
        raise InputError(f"port {port} {why}. Choose another, or leave the port out.") from None
    try:
        yield gateway
    finally:
        loop.call_soon_threadsafe(server.close)
        # A browser's spare connection, on which it has sent nothing, is not worth waiting for.
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(server.wait_closed(), loop).result(2)
