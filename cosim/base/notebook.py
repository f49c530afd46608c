"""A result's card in a notebook. Its style reaches nothing outside it."""

import base64
from collections.abc import Iterable

from cosim.base.markup import Html, tag

_STYLE = Html("""
.cosim { max-width: 1000px; padding: 12px 16px; border-radius: 8px; background: #fff;
  color: #1c2430; font: 14px/1.45 system-ui, sans-serif; overflow-wrap: break-word; }
div.cosim h2 { margin: 14px 0 4px; font-size: 15px; font-weight: 650; }
div.cosim p { margin: 6px 0; }
div.cosim .badge { margin-right: 10px; padding: 3px 10px; border-radius: 6px; color: #fff;
  background: #5b6675; }
div.cosim .badge.good { background: #086b4f; }
div.cosim .badge.bad { background: #b3300b; }
div.cosim .warning { padding: 4px 12px; border-left: 4px solid #e69f00; background: #fff7e3; }
div.cosim .table { overflow-x: auto; }
div.cosim .table table { margin: 0; border-collapse: collapse; table-layout: auto; color: inherit;
  font-size: 13px; }
div.cosim .table tbody tr { background: none; }
div.cosim .table :is(th, td) { padding: 3px 16px 3px 0; border-bottom: 1px solid #dfe3ea;
  text-align: left; }
div.cosim code { background: none; color: inherit; }
div.cosim :is(th, small, summary, .note) { color: #5b6675; }
div.cosim .pass { color: #086b4f; }
div.cosim .fail { color: #b3300b; font-weight: 600; }
div.cosim :is(.whole, .pass, .fail) { white-space: nowrap; }
div.cosim .swatch { margin-right: 7px; vertical-align: middle; }
div.cosim summary { margin-top: 6px; cursor: pointer; }
div.cosim img { width: 100%; }
""")


def card(badge: str, passed: bool | None, name: str, *body: str, warnings: Iterable[str]) -> Html:
    """`body` begins with the verdict. `passed` is None if nothing was judged."""
    tone = {True: "good", False: "bad", None: ""}[passed]
    return tag(
        "div",
        tag("style", _STYLE),
        tag("p", tag("strong", badge, class_=f"badge {tone}"), tag("code", name)),
        *body[:1],
        *(tag("p", tag("b", "Warning: "), text, class_="warning") for text in warnings),
        *body[1:],
        # Notebooks would typeset whatever lies between two dollar signs in a user's text.
        class_="cosim tex2jax_ignore mathjax_ignore",
    )


def image(svg: str, label: str) -> Html:
    """As an image, a drawing shares no ids or styles with the page."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Html(tag("img", src=source, alt=label).removesuffix("</img>"))
