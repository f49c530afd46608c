"""`diff`: what changed between two CAD revisions, and what that does to the closed loop."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from cosim.base.document import Document, split_key
from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.summaries import brief, some
from cosim.cad.reading import read_cad
from cosim.cad.urdf.imported import Imported
from cosim.mechanism.changes import Change, Quantities, changes, parts, quantities
from cosim.results.check import Status
from cosim.results.result import HEADLINES, Result
from cosim.results.summary import summary
from cosim.scenario.toml.reader import Overrides, Source, open_document
from cosim.scenario.toml.robot_file import READING_KEYS, read_options
from cosim.scenario.toml.urdf_robot import names_urdf
from cosim.simulation.loop import Progress
from cosim.workflows.compare import compare
from cosim.workflows.inspection import inspect_imported
from cosim.workflows.linearize import Linearization, NothingFree, linearize


@dataclass(frozen=True, eq=False)
class Difference:
    """What changed between two revisions of an export, and what that does to a scenario."""

    added: tuple[str, ...]  # the links and joints that only the new revision has
    removed: tuple[str, ...]  # the links and joints that only the old revision has
    changes: tuple[Change, ...]  # each value that differs, old and new
    warnings: tuple[str, ...] = ()  # the warnings about either revision
    results: tuple[Result, ...] = ()  # the old and the new result, given a scenario
    linear: tuple[Linearization, ...] = ()  # the old and the new linear model, given a scenario

    @property
    def passed(self) -> bool:
        """Whether the new revision meets the scenario's checks."""
        return not self.results or self.results[1].passed

    @property
    def status(self) -> Status:
        """The status of the new revision's result, or "unjudged" without a scenario."""
        return self.results[1].status if self.results else "unjudged"

    def __repr__(self) -> str:
        changed = dict.fromkeys(change.subject for change in self.changes)
        parts = {"added": self.added, "removed": self.removed, "changed": changed}
        lines = [f"{how}: {some(names, 4)}" for how, names in parts.items() if names]
        for side, result in zip(("old", "new"), self.results, strict=False):
            lines.append(f"{side}: {HEADLINES[result.status]}. {result.verdict}")
        return brief("Difference", lines or ["nothing changed"], self.warnings)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        sides = ("old", "new")
        return {
            "format": 1,
            "status": self.status,
            "passed": self.passed,
            "added": self.added,
            "removed": self.removed,
            "changes": [asdict(change) for change in self.changes],
            "warnings": self.warnings,
            "results": dict(zip(sides, map(summary, self.results), strict=False)),
            "modes": {
                side: linear.summary()["modes"]
                for side, linear in zip(sides, self.linear, strict=False)
            },
        }


def diff(
    old: str | Path,
    new: str | Path,
    *,
    scenario: Source | None = None,
    overrides: Overrides | None = None,
    progress: Progress | None = None,
) -> Difference:
    """Compare two exports. With a scenario, each in turn becomes its `cad` or `robot`."""
    if scenario is None and any(split_key(key)[0] not in READING_KEYS for key in overrides or ()):
        raise InputError("--set changes a scenario. Name one with --scenario.")
    bare = Document("cosim diff", {}, Path.cwd())
    top = Section(
        bare.changed(overrides or {}) if scenario is None else open_document(scenario, overrides)
    )
    options = read_options(top)
    revisions = read_cad(old, options=options), read_cad(new, options=options)
    before, after = (parts(revision.mechanism) for revision in revisions)
    found = Difference(
        added=tuple(part for part in after if part not in before),
        removed=tuple(part for part in before if part not in after),
        changes=tuple(changes(*map(_quantities, revisions))),
        warnings=tuple(str(f) for f in revisions[1].findings if f.severity == "warning"),
    )
    if scenario is None:
        return found
    if any("robot" in own or "cad" in own for own in _robot_tables(top)):
        raise top.error(
            "robots",
            "diff replaces the `robot` or `cad` at the top, and here a robot has its own. Give "
            "it a team that shares one file, or a scenario of one robot.",
        )
    as_table = isinstance(top.values.get("cad"), dict)
    key = "robot" if names_urdf(top) else "cad.file" if as_table else "cad"
    requests = [{**(overrides or {}), key: Path(path).resolve()} for path in (old, new)]
    try:
        linear = tuple(linearize(scenario, overrides=r) for r in requests if "robots" not in top)
    except NothingFree:
        linear = ()
    results = tuple(compare(scenario, overrides=r, progress=progress) for r in requests)
    masked = [
        f"the scenario sets parameters.{name}, so both revisions run with that value."
        for name in top.table("parameters")
        if key == "robot" and name.endswith(("_mass", "_damping"))
    ]
    return replace(
        found,
        changes=(*found.changes, *changes(*map(_outcomes, results))),
        warnings=tuple(
            dict.fromkeys([*masked, *results[1].warnings, *(linear[1].warnings if linear else ())])
        ),
        results=results,
        linear=linear,
    )


def _robot_tables(top: Section) -> list[Section]:
    return [top.table("robots").table(name) for name in top.table("robots")]


def _quantities(revision: Imported) -> Quantities:
    whole, mechanism = inspect_imported(revision), revision.mechanism
    found: dict[tuple[str, str], tuple[str, ArrayLike]] = {
        ("robot", "mass"): ("kg", whole.total_mass),
        ("robot", "centre of mass"): ("m", whole.com),
        ("robot", "extent"): ("m", whole.visual_extent),
    }
    found |= quantities(mechanism)
    for joint in mechanism.joints:
        if rating := revision.ratings.get(joint.name):
            unit = "N" if joint.unit == "m" else "N m"
            found[f"joint {joint.name}", "effort limit"] = unit, rating.effort
    return found


def _outcomes(result: Result) -> Quantities:
    found: dict[tuple[str, str], tuple[str, ArrayLike]] = {
        ("equivalent parameter", p.name): (p.unit, p.value) for p in result.parameters
    }
    for name, value in result.runs["engine"].metrics.items():
        found["engine run", name] = result.metric_units[name], value
    # Margins are found only on the plants that have bounds on them.
    for check in result.checks:
        name, metrics = check.own_key.split(".", 2)[2], result.runs[check.plant].metrics
        name = f"{check.robot}.{name}" if check.robot else name
        if name in metrics and name not in result.runs["engine"].metrics:
            found[f"{check.plant} run", name] = result.metric_units[name], metrics[name]
    for model, gaps in result.gaps.items():
        for name in (name for name in result.telling_gaps if name in gaps):
            found[f"gap of {model}", name] = gaps[name].unit, gaps[name].max
    return found
