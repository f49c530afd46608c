"""HTML in which a plain string is always text."""

from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup that is safe as it stands."""


def join(children: Iterable[str]) -> Html:
    return Html("".join(child if isinstance(child, Html) else escape(child) for child in children))


def tag(name: str, *children: str, **attributes: str) -> Html:
    """`class_` is the attribute class, and `aria_label` is aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    """Return nothing at all for no rows."""
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    if not body:
        return Html()
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header))) if header else Html()
    return tag("div", tag("table", head, tag("tbody", *body)), class_="table")


def section(title: str, *children: str) -> Html:
    """Return nothing at all for no content."""
    return tag("section", tag("h2", title), *children) if any(children) else Html()


def folded(summary: str, content: str) -> Html:
    return tag("details", tag("summary", summary), content) if content else Html()


def note(text: str) -> Html:
    return tag("p", text, class_="note")
