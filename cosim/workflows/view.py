"""Shows stored results in the browser, alone or compared."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.files import replacing_file
from cosim.base.text import read_text
from cosim.display.browser.navigation import Page, routes, saved
from cosim.display.browser.pages import Served, serving
from cosim.display.comparison.page import groups, render_comparison
from cosim.display.report.page import render_report
from cosim.results.loading import load
from cosim.results.outputs import PAGE, paged_kind
from cosim.results.result import Result

Folders = str | Path | Iterable[str | Path]

_MOST_PAGE_BYTES = 500_000_000


def view_results(
    folders: Folders, *, port: int | None = None, out: str | Path | None = None
) -> None:
    """Show result folders on 127.0.0.1 until interrupted. Without `port`, take a free one.

    Several results are compared with the first. `out` names an HTML file to write instead.
    """
    if out is not None:
        save(folders, Path(out), port)
        return
    with opened(folders, port) as viewer:
        print(invitation(viewer.url), end="", flush=True)
        viewer.serve()


def invitation(url: str) -> str:
    return f"Open {url} in a browser. Press Ctrl+C to stop.\n"


@contextmanager
def opened(folders: Folders, port: int | None = None) -> Iterator[Served]:
    """Read every folder, and only then start the server."""
    with serving(routes(_pages(_read(folders))), port) as viewer:
        yield viewer


def save(folders: Folders, out: Path, port: int | None = None) -> None:
    if port is not None:
        raise InputError("--out writes a file, and --port serves the page. Choose one.")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} is not a web page. Give --out a name that ends in .html.")
    if out.name == PAGE and (paged_kind(out.parent) or (out.parent / "summary.json").is_file()):
        raise InputError(f"{out} is that folder's own report. Choose another name with --out.")
    found = _read(folders)
    if len(found) > 1 and (others := [n for n, each in found.items() if isinstance(each, str)]):
        raise InputError(
            f"{others[0]} is not the result of one run, so it cannot be compared. Leave it out: "
            "its own page works offline."
        )
    page = saved(_pages(found)[0])
    with replacing_file(out) as new:
        new.write_bytes(page)


def _read(folders: Folders) -> dict[str, Result | str]:
    """Each result, or the stored page of what is no result, by the least path that tells it."""
    given = [folders] if isinstance(folders, str | Path) else list(folders)
    if not given:
        raise InputError("there is nothing to view. Name at least one result folder.")
    loaded = {path.resolve(): _content(path) for path in map(_whole, map(Path, given))}
    if len({path.anchor for path in loaded}) > 1:  # on different drives
        return {path.as_posix(): content for path, content in loaded.items()}
    shared = os.path.commonpath([path.parent for path in loaded])
    return {path.relative_to(shared).as_posix(): content for path, content in loaded.items()}


def _whole(path: Path) -> Path:
    """A result's report stands for the result, which has more samples."""
    is_report = path.name == PAGE and (path.parent / "summary.json").is_file()
    return path.parent if is_report else path


def _content(path: Path) -> Result | str:
    page = path / PAGE if paged_kind(path) else path
    if page.suffix.lower() in (".html", ".htm") and page.is_file():
        return read_text(page, _MOST_PAGE_BYTES)
    return load(path)


def _pages(found: dict[str, Result | str]) -> list[Page]:
    results = {name: each for name, each in found.items() if isinstance(each, Result)}
    # The first comparison also names the results of other robots, which are compared after it.
    compared = [each for each in (results, *groups(results)[1:]) if len(each) > 1]
    return [
        *(Page(" and ".join(each), partial(render_comparison, each)) for each in compared),
        *(Page(name, partial(_own_page, each)) for name, each in found.items()),
    ]


def _own_page(content: Result | str, most_bytes: int | None) -> str:
    return content if isinstance(content, str) else render_report(content, most_bytes)
