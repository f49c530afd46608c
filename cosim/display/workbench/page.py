"""The workbench as parts of a page.

    assets()                  once, before any board: the style, and the script's `Workbench`
    board(contents(result))   an element that mounts itself on the page's `Workbench.clock`

`contents.py` says what a board holds, and `board.js` how a script drives one. A page that mounts
its own board gives `Workbench.mount` either `await Workbench.unpack(TEXT)`, with the text from
`packing.pack`, or the JSON of `packing.outline` if the samples are still to come.
"""

from importlib.resources import files

from cosim.base.markup import Html, join, tag
from cosim.display.workbench.contents import Contents
from cosim.display.workbench.packing import pack

_SCRIPTS = (
    *("clock", "unpack", "axes", "curves", "gestures"),
    *("plot", "path", "picker", "controls", "board"),
)


def assets() -> Html:
    script = "\n".join(_resource(f"{name}.js") for name in _SCRIPTS)
    return join([tag("style", Html(_resource("workbench.css"))), tag("script", Html(script))])


def board(contents: Contents, stage: str = "", most_bytes: int | None = None) -> Html:
    """`stage` is markup that stays in view beside the plots, such as the 3D replay.

    With `most_bytes`, the samples lose digits and then are thinned until they fit.
    """
    return tag(
        "div",
        tag("div", stage, class_="wb-stage") if stage else Html(),
        tag("noscript", "The plots need JavaScript. The CSV files hold the same numbers."),
        tag("script", Html(pack(contents, most_bytes)), type="text/plain", class_="wb-data"),
        tag("script", Html("Workbench.start(document.currentScript.parentElement)")),
        class_="workbench",
    )


def _resource(name: str) -> str:
    return files("cosim.display.workbench").joinpath(name).read_text(encoding="utf-8")
