"""The size of the report of a 30 s comparison, for each built-in robot."""

import tempfile
from pathlib import Path

from measuring import Row, table

import cosim

# Each keeps its robot moving throughout, since stillness costs nothing to store.
SCENARIOS = {
    "gyrobot/circle": {},
    "qball2/figure8": {},
    "wallbot/wipe": {"path.speed": 0.17},
}
DURATION = 30.0  # [s]
LIMIT = 5.0  # [MB]


def size(scenario: str) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        overrides = {"duration": DURATION, **SCENARIOS[scenario]}
        ran = cosim.compare(scenario, overrides=overrides, out=folder).runs["engine"].duration
        megabytes = (folder / "report.html").stat().st_size / 1e6
    met = megabytes < LIMIT and round(ran, 1) >= DURATION
    return Row(f"Report of {ran:g} s of {scenario}", f"{megabytes:.2f} MB", f"under {LIMIT:g}", met)


def rows() -> list[Row]:
    return [size(scenario) for scenario in SCENARIOS]


if __name__ == "__main__":
    print(table(rows()))
