"""How often `fit --suggest` names a planted omission first, and how often it invents one.

SciPy makes the logs from hand-written equations: a pendulum, a servo and a two-link arm, for 8 s at
100 Hz. Only angles are logged, with 0.5 to 2 mrad of noise, which in half of the logs is
correlated 0.9 from row to row.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import Row, empty_cache, table
from planted_logs import KINDS, MACHINES, plant

import cosim

PLANTED, CLEAN = 12, 60  # logs of each kind, and logs that lack nothing
_FIRST_SEED = 1000


class Outcome(NamedTuple):
    right: bool  # the first suggestion is the planted effect, at its joint
    others: int  # suggestions of anything else
    error: float  # relative, in the value of the right one
    seconds: float


def trial(kind: str | None, seed: int) -> Outcome:
    machine = list(MACHINES)[seed % len(MACHINES)]
    with tempfile.TemporaryDirectory() as folder:
        made = plant(Path(folder), machine, (kind,) if kind else (), seed)
        began = time.process_time()
        found = cosim.fit(made.scenario, made.fitted, log=made.log, suggest=True).suggestions or ()
    hits = [each.effect == kind and each.subject.startswith(made.joint) for each in found]
    right = any(hits[:1])
    error = abs(sum(found[0].parameters.values()) / made.size - 1) if right else 0.0
    print(machine, seed, kind, made.joint, [each.title for each in found], file=sys.stderr)
    return Outcome(right, hits.count(False), error, time.process_time() - began)


def rows() -> Iterator[Row]:
    planted: list[Outcome] = []
    for index, kind in enumerate(KINDS):
        planted += (own := [trial(kind, _FIRST_SEED + PLANTED * index + n) for n in range(PLANTED)])
        errors = [each.error for each in own if each.right]
        note = f"; median error {100 * statistics.median(errors):.1f} %" if errors else ""
        yield Row(f"{kind.capitalize()}: named first", f"{len(errors)} of {PLANTED}{note}")
    right, count = sum(each.right for each in planted), len(planted)
    yield Row(
        "All kinds: named first", f"{right} of {count}", "at least 90 %", right >= 0.9 * count
    )
    extra = sum(each.others > 0 for each in planted)
    yield Row("Those logs with a false suggestion too", f"{extra} of {count}")
    false = sum(trial(None, 2 * _FIRST_SEED + n).others > 0 for n in range(CLEAN))
    what = "Clean logs with a suggestion"
    yield Row(what, f"{false} of {CLEAN}", "under 5 %", false < 0.05 * CLEAN)
    seconds = statistics.median(each.seconds for each in planted)
    yield Row(
        "Median CPU time of a fit with `--suggest`, among others in one process", f"{seconds:.1f} s"
    )


if __name__ == "__main__":
    with empty_cache():
        print(table(rows()))
