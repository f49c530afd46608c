"""Replays stored results in the browser."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cosim.base.errors import InputError
from cosim.display.browser.player import Player
from cosim.display.browser.server import local_server
from cosim.results.loading import load

Folders = str | Path | Iterable[str | Path]


def view_results(folders: Folders, *, port: int | None = None) -> None:
    """Replay result folders on 127.0.0.1 until interrupted. Without `port`, take a free one."""
    with opened(folders, port) as player:
        print(invitation(player.url), end="", flush=True)
        player.serve()


def invitation(url: str) -> str:
    return f"Open {url} in a browser. Press Ctrl+C to stop.\n"


@contextmanager
def opened(folders: Folders, port: int | None = None) -> Iterator[Player]:
    """Read every folder, and only then start the server."""
    given = [folders] if isinstance(folders, str | Path) else list(folders)
    if not given:
        raise InputError("there is nothing to view. Name at least one result folder.")
    loaded = {Path(folder).resolve(): load(folder) for folder in given}
    shared = os.path.commonpath([path.parent for path in loaded])
    results = {str(path.relative_to(shared)): result for path, result in loaded.items()}
    with local_server(port) as server:
        yield Player(server, results)
