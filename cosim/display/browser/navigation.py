"""The viewer's routes, and the bar that leads from each page to the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from cosim.base.markup import Html, tag

# A page that is saved has to pass through mail. Beyond this, its samples are thinned.
MOST_SAVED_BYTES = 15_000_000

_STYLE = """
.viewer { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: -14px 0 14px; font-size: 14px; }
.viewer a { color: #005a8d; overflow-wrap: anywhere; }
.viewer a[aria-current] { color: inherit; font-weight: 600; text-decoration: none; }
.viewer a[download] { margin-left: auto; }
@media print { .viewer { display: none; } }
"""


@dataclass(frozen=True)
class Page:
    title: str
    # Gives the whole document, from the most bytes that its samples may take; None keeps them all.
    render: Callable[[int | None], str]


def routes(pages: Sequence[Page]) -> dict[str, Callable[[], bytes]]:
    """The first page is at "/". Links are relative, so they survive a forwarded port."""
    found: dict[str, Callable[[], bytes]] = {}
    for number, page in enumerate(pages):
        found[f"/{number or ''}"] = partial(_with_bar, pages, number)
        found[f"/{number}.html"] = partial(saved, page)
    return found


def saved(page: Page) -> bytes:
    return _encoded(page.render(MOST_SAVED_BYTES))


def _with_bar(pages: Sequence[Page], current: int) -> bytes:
    links = (
        tag(
            "a",
            page.title,
            href=f"./{n or ''}",
            **({"aria_current": "page"} if n == current else {}),
        )
        for n, page in enumerate(pages)
    )
    name = pages[current].title.replace("/", "-")[:120]
    save = tag("a", "Save as one file", href=f"./{current}.html", download=f"{name}.html")
    bar = tag("nav", tag("style", Html(_STYLE)), *links, save, class_="viewer")
    return _encoded(pages[current].render(None).replace("<body>", f"<body>{bar}", 1))


def _encoded(page: str) -> bytes:
    return page.encode(errors="replace")  # a folder's name need not be valid Unicode
