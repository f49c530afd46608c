"""What a run's page and a study's share: the document and its header."""

from collections.abc import Iterable
from importlib.resources import files

from cosim.base.markup import Html, tag

# By status, the `state` and `badge` of a banner.
BADGES = {
    "pass": ("passed", "✓ Pass"),
    "fail": ("failed", "✗ Fail"),
    "unjudged": ("unjudged", "Not judged"),
}


def document(name: str, *body: str) -> str:
    head = tag(
        "head",
        Html('<meta charset="utf-8">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html('<link rel="icon" href="data:,">'),
        tag("title", f"{name} · cosim"),
        tag("style", resource("page.css")),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', *body), lang='en')}\n"


def banner(
    state: str,
    badge: str,
    title: str,
    name: str,
    description: str,
    *more: str,
    warnings: Iterable[str],
) -> Html:
    """`state` is "passed", "failed" or "unjudged", and sets the colour."""
    return tag(
        "header",
        tag("div", tag("strong", badge), tag("h1", title), class_=f"verdict {state}"),
        tag("p", tag("code", name), " ", description, class_="description"),
        *more,
        *(tag("p", tag("b", "Warning: "), text, class_="warning") for text in warnings),
    )


def resource(name: str) -> Html:
    return Html(files("cosim.display.report").joinpath(name).read_text(encoding="utf-8"))
