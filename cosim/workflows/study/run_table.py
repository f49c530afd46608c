"""The table of runs on a study's page. Its script draws only the rows of one page at a time."""

import json
from importlib.resources import files

from cosim.base.markup import Html, note, tag
from cosim.workflows.study.record import Row, StudyRecord

_MOST_ROWS = 20_000  # about 8 MB of the page


def run_table(result: StudyRecord) -> Html:
    answers = [a.best for a in result.answers if a.best and a.status == "found"]
    plants = len({row.plant for row in result.rows}) > 1

    def cells(number: int, row: Row) -> list[object]:
        values = (row.values.get(name) for name in result.units)
        outcome = "answer" if row in answers else row.outcome
        return [number, outcome, *[row.plant] * plants, *map(_cell, values), row.finding.detail]

    rows = result.rows[:_MOST_ROWS]
    data = {
        "header": [
            "run",
            "outcome",
            *["plant"] * plants,
            *map(result.header, result.units),
            "detail",
        ],
        "rows": [cells(number, row) for number, row in enumerate(rows, 1)],
        "commands": [row.command for row in rows],
    }
    # Escaped so that no text in it can end the script element.
    packed = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    count = len(result.rows)
    held = f"These are the first {len(rows)} of {count} runs. " * (len(rows) < count)
    return tag(
        "div",
        tag("style", _resource("run_table.css")),
        tag("script", Html(packed), type="application/json"),
        note(f"{held}runs.csv has every run and its command, with the metrics in SI units."),
        tag("script", _resource("run_table.js")),
        id="runs",
    )


def _cell(value: object) -> object:
    if type(value) is float:
        return float(f"{value:.9g}")
    # A script's numbers hold 53 bits, which a seed may exceed.
    return value if value is None or (type(value) is int and abs(value) < 2**53) else str(value)


def _resource(name: str) -> Html:
    return Html(files("cosim.workflows.study").joinpath(name).read_text(encoding="utf-8"))
