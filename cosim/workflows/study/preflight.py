"""Reads the scenario for a few designs, to find mistakes and files before anything runs."""

import hashlib
import inspect
import itertools
import random
import re
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import cosim
from cosim.base.document import Document, join_key, split_key
from cosim.base.errors import InputError, unknown
from cosim.base.file_tracking import Stamp, stamp
from cosim.base.python_objects import holds_objects, is_object, leaves
from cosim.base.section import Section
from cosim.base.spec import changed
from cosim.base.units import conversion
from cosim.base.versions import versions
from cosim.results.verdict import worded
from cosim.scenario.scenario import ENGINE, Bounds, BuiltScenario, Expectation
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.checks import read_expectation
from cosim.simulation.team.plants import check_any_plant
from cosim.workflows.study.plan import Design, Plan
from cosim.workflows.study.sources import file_named, folder_named, with_dependencies, with_texts
from cosim.workflows.study.trial import FINISHING, Trial, expected_of, read_any

_MISTYPED = re.compile(r"--set [^:]*: unknown ")
_CAD_KEY = re.compile(r"(robots\.[^.]+\.)?(robot|cad|cad\.file)")
_MOST_TRIES = 30  # designs refused before a study is taken to be mistaken


@dataclass(frozen=True, eq=False)
class CheckedStudy:
    plan: Plan
    success: Expectation | None
    criteria: str  # success, in words
    metrics: Mapping[str, str]  # those reported, with their units
    files: Mapping[Path, Stamp]
    code: frozenset[Path]  # of installed robots and controllers
    warnings: tuple[str, ...]
    bounds: Mapping[str, Bounds]  # of success
    sizes: Mapping[str, float]  # that choose the units of the metrics which sentences name
    model_settings: Mapping[str, object]  # scenario keys that `success` would otherwise change

    def trial(self, design: Design, plant: str) -> Trial:
        document = _document(self.plan, design, set())
        reported = tuple(self.metrics), tuple(self.sizes.items())
        return Trial(document, plant, self.plan.plant, self.success, *reported)

    def key(self, trial: Trial) -> str:
        """Equal for two trials only if they must give the same finding."""
        data = trial.scenario.data
        objects = [id(value) for _, value in leaves(data) if is_object(value)]
        identity = (self._digest, data, objects, trial.scenario.overridden, trial[1:])
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]

    def check_unchanged(self) -> None:
        for path, earlier in self.files.items():
            if stamp(path) != earlier:
                raise changed_meanwhile(path)

    @cached_property
    def _digest(self) -> str:
        whole = hashlib.sha256(repr((versions(), self.plan.scenario.folder)).encode())
        if holds_objects(self.plan.stated):
            # Nothing tells whether an object is what it was last time, so no run is reused.
            whole.update(uuid.uuid4().bytes)
        for path in sorted({*self.files, *_with_packages({Path(cosim.__file__), *self.code})}):
            whole.update(bytes(path))
            with suppress(OSError), path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()


def changed_meanwhile(path: Path) -> InputError:
    return InputError(
        f"{path} changed during the study. Run the study again. If your own code "
        "writes that file, remove it first."
    )


def _with_packages(modules: set[Path]) -> set[Path]:
    """With all the source of their packages, which an editable install can change."""
    found = set(modules)
    for module in modules:
        packages = list(
            takewhile(lambda folder: (folder / "__init__.py").is_file(), module.parents)
        )
        found.update(packages[-1].rglob("*.py") if packages else ())
    return found


def preflight(plan: Plan) -> CheckedStudy:
    top, named = Section(plan.document), set[Path]()
    for typed in top.texts("files", ()):
        named.add(path := top.path("files", typed))
        if not path.exists():
            raise top.error("files", f"{typed!r} is not found. Give its path from this folder.")
    units: dict[str, str] = {}
    warnings: list[str] = []
    code: set[Path] = set()
    expected = FINISHING
    robots: dict[str, None] = {}
    for scenario in _scenarios(plan, named):
        with top.at("plant"):
            check_any_plant(scenario, plan.plant)
        with top.table("optimise").at("search_on"):
            check_any_plant(scenario, plan.goal.plant if plan.goal else plan.plant)
        units |= scenario.metric_units
        robots |= dict.fromkeys(scenario.members if isinstance(scenario, BuiltTeam) else ())
        members = list(scenario.members.values()) if isinstance(scenario, BuiltTeam) else [scenario]
        warnings += (warning for each in (*members, scenario) for warning in each.warnings)
        named.update(scenario.files)
        expected = expected_of(scenario, plan.plant, expected)
        laws = (each.controller.factory for each in (*members, scenario) if each.controller)
        for source in (*(type(member.robot) for member in members), *laws):
            with suppress(TypeError, OSError):
                code.add(Path(inspect.getfile(source)))
    _check_column_units(plan, units)
    success = _success(top.table("success"), units, robots) if "success" in top else None
    expected = success or expected
    sizes = {plan.goal.formula.text: 0.0} if plan.goal and plan.goal.formula.text in units else {}
    sizes |= {n: max(abs(b.low or 0), abs(b.high or 0)) for n, b in expected.metrics.items()}
    bounds = [f"{n} is {worded(b, units[n], 6, sizes[n])}" for n, b in expected.metrics.items()]
    criteria = "; ".join([f"the run ends as {' or '.join(expected.stops)}", *bounds])
    if not success and any(key.startswith(f"expect.{plan.plant}") for key in plan.origins):
        criteria = f"the scenario's [expect.{plan.plant}] holds, as the study sets it"
    return CheckedStudy(
        plan,
        success,
        criteria,
        _metrics(plan, units, list(expected.metrics)),
        {path: stamp(path) for path in with_dependencies(named)},
        frozenset(code),
        tuple(dict.fromkeys(warnings)),
        expected.metrics,
        sizes,
        _model_settings(members, expected),
    )


def _model_settings(members: Sequence[BuiltScenario], expected: Expectation) -> dict[str, object]:
    """A scenario's `[expect]` chooses these by default, so a command that replaces it says them."""
    keys: dict[str, object] = {}
    for member in members:
        table = join_key(
            ("robots", member.setup.name, "exact") if member.setup.name else ("exact",)
        )
        if member.ideal_contact:
            keys[f"{table}.contact"] = "ideal"
        asked = (name for e in (expected, *member.expectations.values()) for name in e.metrics)
        if any(name.endswith("energy_drift") for name in asked):
            keys[f"{table}.accuracy"] = member.accuracy
    return keys


def _success(table: Section, units: Mapping[str, str], robots: Collection[str]) -> Expectation:
    """In a team, a robot's metric without a name before it is asked of each robot."""
    plain = dict.fromkeys(name.partition(".")[2] for name in units if robots)
    each = {m: [f"{robot}.{m}" for robot in robots] for m in plain if m not in units}
    each = {metric: names for metric, names in each.items() if all(n in units for n in names)}
    stated = read_expectation(table, {m: units[names[0]] for m, names in each.items()} | {**units})
    bounds = {name: ends for m, ends in stated.metrics.items() for name in each.get(m, ())}
    bounds |= {name: ends for name, ends in stated.metrics.items() if name not in each}
    return replace(stated, metrics=bounds)


def _check_column_units(plan: Plan, metric_units: Mapping[str, str]) -> None:
    """Formulas carry no units, so only a column that repeats one metric can be checked."""
    for name, (formula, unit) in plan.columns.items():
        if unit and (own := metric_units.get(formula.text.strip())):
            with Section(plan.document).table("columns").table(name).at("unit"):
                conversion(unit, own)


def _scenarios(plan: Plan, named: set[Path]) -> Iterator[Built]:
    """One for each combination of text values, such as CAD revisions, that can be read."""
    texts = {v.name: v.values for v in plan.variables if not v.is_numeric}
    refusals, any_read = [], False
    for combination in itertools.product(*texts.values()):
        errors = []
        for numbers in _spread(plan):
            design = dict(zip(texts, combination, strict=True)) | numbers
            try:
                scenario = read_any(_document(plan, design, named), plan.plant == ENGINE)
            except InputError as error:
                errors.append(_placed(plan, error))
                # No other value would mend a name that is mistyped.
                if isinstance(error, _MissingFile) or _MISTYPED.search(str(error)):
                    raise errors[-1] from None
            else:
                any_read = True
                yield scenario
                break
        refusals += errors[:1]
    if not any_read:
        raise refusals[0]


def _spread(plan: Plan) -> Iterator[dict[str, float]]:
    """The middle design, the two extreme ones, then others at random."""
    numeric = [variable for variable in plan.variables if variable.is_numeric]
    stream, seen = random.Random(0), []
    for share in (0.5, 0.0, 1.0, *[None] * (_MOST_TRIES - 3)):
        design = {}
        for variable in numeric:
            at, values = stream.random() if share is None else share, variable.values
            if variable.kind == "grid":
                design[variable.name] = values[round(at * (len(values) - 1))]
            elif variable.kind == "normal":
                design[variable.name] = values[0] + (4 * at - 2) * values[1]
            else:
                design[variable.name] = values[0] + at * (values[1] - values[0])
        if design not in seen:
            seen.append(design)
            yield design


class _MissingFile(InputError):
    pass


def _document(plan: Plan, design: Design, named: set[Path]) -> Document:
    return changed(Scenario, plan.scenario, settings(plan, design, named))


def settings(plan: Plan, design: Design, named: set[Path]) -> dict[str, Any]:
    """The scenario keys of one design. The files that the study names are added to `named`."""
    keys = {}
    # A table is set before any key within it.
    for key, value in sorted(plan.overrides(design).items(), key=lambda kv: len(split_key(kv[0]))):
        typed_here = key in plan.origins and not plan.document.is_overridden(plan.origins[key])
        folders = [Path.cwd()] * (not typed_here) + [plan.document.folder, plan.scenario.folder]
        try:
            keys[key] = anchored(key, value, folders, named)
        except InputError as error:
            raise _MissingFile(f"{plan.scenario.name}, --set {key}: {error}") from None
    return keys


def anchored(key: str, value: object, folders: Sequence[Path], named: set[Path]) -> object:
    """The value with an absolute path for each file that it names."""

    def absolute(text: str) -> str:
        found = folder_named(text, folders) if _CAD_KEY.fullmatch(key) else None
        found = found or file_named(text, folders)
        named.update(found[:1] if found else ())
        return f"{found[0]}{found[1]}" if found else text

    return value if key == "description" else with_texts(value, absolute)


def _placed(plan: Plan, error: InputError) -> InputError:
    """Point to the study's line, where the scenario's reader would blame `--set`."""
    _, blamed, rest = str(error).partition("--set ")
    subject = rest.partition(": ")[0]
    for key, origin in plan.origins.items() if blamed else ():
        if f"{key}.".startswith((f"{subject}.", f"{subject}[")) or subject.startswith(f"{key}."):
            return InputError(f"{plan.document.place(origin)}: {rest}")
    return error if blamed else InputError(f"{plan.document.name}: {error}")


def _metrics(plan: Plan, units: Mapping[str, str], judged: list[str]) -> dict[str, str]:
    top = Section(plan.document)
    wanted = list(top.texts("metrics", ()))
    for stranger in (name for name in wanted if name not in units):
        raise top.error("metrics", str(unknown("metric", stranger, units)))
    known = [variable.name for variable in plan.variables if variable.is_numeric]
    formulas = [
        (top.table("columns"), name, column.formula) for name, column in plan.columns.items()
    ]
    formulas += [(top, "optimise", plan.goal.formula)] if plan.goal else []
    for table, place, formula in formulas:
        for name in (name for name in formula.names if name not in known):
            if name not in units:
                raise table.error(place, str(unknown("name", name, [*known, *units])))
            wanted.append(name)
        known.append(place)
    for table in (top.table("variables"), top.table("columns")):
        for name in (name for name in table if name in (*wanted, *judged)):
            raise table.error(name, "a metric that is reported has this name. Choose another.")
    return {name: units[name] for name in (*wanted, *judged)}
