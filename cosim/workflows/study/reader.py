"""From TOML to a Plan. What needs the scenario to be read is checked in `preflight`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cosim.base.document import Document, Key, join_key, split_key
from cosim.base.errors import InputError, unknown
from cosim.base.registry import scenario_files
from cosim.base.section import Section
from cosim.base.spec import Overrides, checked_overrides, keys_of, refuse_placeholders, to_document
from cosim.scenario.scenario import ENGINE
from cosim.scenario.toml.reader import open_document
from cosim.workflows.study.formulas import Formula, is_name
from cosim.workflows.study.plan import Column, Goal, Plan
from cosim.workflows.study.spec import Study, StudySource
from cosim.workflows.study.variables import MOST_RUNS, Variable, count, read_variable, si_factor

_RESERVED = ("run", "plant", "outcome", "stop", "detail", "status", "failing", "objective")


def read_plan(source: StudySource, overrides: Overrides | None) -> Plan:
    """An override that is not of one of the study's keys applies to its scenario."""
    overrides = checked_overrides(overrides)
    own = {key: value for key, value in overrides.items() if split_key(key)[0] in keys_of(Study)}
    top = Section(to_document(Study.read(source, own)))
    refuse_placeholders(top.document)
    origins: dict[str, Key] = {}

    def claim(table: Section, name: str, dotted: str) -> str:
        with table.at(name):
            key = join_key(split_key(dotted))
        if key in origins:
            raise table.error(name, f"{key} is also set by {join_key(origins[key])}. Set it once.")
        origins[key] = (*table.key, name)
        return key

    tables, variables = top.table("variables"), []
    for name in tables:
        _check_name(tables, name)
        variable = read_variable(table := tables.table(name), name)
        keys = tuple(claim(table, "keys", key) for key in variable.keys)
        variables.append(replace(variable, keys=keys))
    if not variables:
        raise top.error(None, "nothing varies. Add a table such as [variables.speed].")
    numeric = [variable.name for variable in variables if variable.is_numeric]
    computed = {}
    for table, name, key in _leaves(top.table("computed")):
        computed[claim(table, name, key)] = formula = _formula(table, name)
        for stranger in (used for used in formula.names if used not in numeric):
            raise table.error(name, str(unknown("numeric variable", stranger, numeric)))
    used = {name for formula in computed.values() for name in formula.names}
    for idle in (v for v in variables if not v.keys and v.name not in used):
        raise tables.error(idle.name, "it sets nothing. Give it keys, or use it in [computed].")
    fixed = {claim(t, name, key): t.values[name] for t, name, key in _leaves(top.table("set"))}
    for dotted in (key for key in overrides if key not in own):
        key = join_key(split_key(dotted))
        if key in origins and key not in fixed:
            raise InputError(f"--set {key}: the study varies it. Set {join_key(origins[key][:2])}.")
        origins.pop(key, None)
        fixed[key] = overrides[dotted]

    plant = top.text("plant", ENGINE)
    plan = Plan(
        document=top.document,
        description=" ".join(top.text("description", "").split()),
        scenario=_scenario(top),
        source=_source(top),
        plant=plant,
        seed=top.integer("seed", 0),
        samples=_samples(top, variables),
        variables=tuple(variables),
        fixed=fixed,
        computed=computed,
        columns=_columns(top.table("columns"), list(tables)),
        goal=_goal(top, variables, plant),
        origins=origins,
    )
    searches = len(plan.of_kind("highest", "lowest")) + bool(plan.goal) + bool(plan.samples)
    if searches > 1:
        raise tables.error(None, "beside a grid, choose one: draws, a boundary or an optimisation.")
    if plan.point_count * plan.runs_per_point > MOST_RUNS:
        raise tables.error(None, f"a study may have {MOST_RUNS} runs. Ask for fewer.")
    return plan


def _scenario(top: Section) -> Document:
    if not isinstance(given := top.raw("scenario"), str):
        with top.at("scenario"):
            document = open_document(given)
        # A table in a study's file names other files from that file's folder.
        inline = isinstance(given, dict)
        return replace(document, folder=top.document.folder) if inline else document
    typed = given.strip()
    with top.at("scenario"):
        if typed in scenario_files():
            return open_document(typed)
        path = top.file("scenario")
        if path.suffix.lower() != ".toml" and not path.is_file():
            raise unknown("scenario", typed, scenario_files())
        return Document.read(path, typed)


def _source(top: Section) -> str:
    if not isinstance(given := top.raw("scenario"), str):
        return ""
    return (
        given.strip() if given.strip() in scenario_files() else str(top.file("scenario").resolve())
    )


def _leaves(table: Section, prefix: str = "") -> Iterator[tuple[Section, str, str]]:
    """Each value's table, name and dotted key, whether that key was typed in quotes or not."""
    for name, value in table.values.items():
        if isinstance(value, dict) and value:
            yield from _leaves(table.table(name), f"{prefix}{name}.")
        else:
            yield table, name, prefix + name


def _formula(table: Section, name: str) -> Formula:
    with table.at(name):
        return Formula(table.text(name))


def _check_name(table: Section, name: str) -> None:
    if name in _RESERVED:
        raise table.error(name, "the results have a column of this name. Choose another.")
    if not is_name(name):
        raise table.error(name, "formulas cannot use this name. Choose one such as wheel_mass.")


def _samples(top: Section, variables: list[Variable]) -> int:
    if any(variable.kind in ("normal", "uniform") for variable in variables):
        return count(top, "samples", None, 1)
    if "samples" in top:
        raise top.error("samples", "no variable is random. Give one normal or uniform.")
    return 0


def _columns(table: Section, variables: list[str]) -> dict[str, Column]:
    columns = {}
    for name in table:
        _check_name(table, name)
        if name in variables:
            raise table.error(name, "a variable has this name. Choose another.")
        if not isinstance(table.raw(name), dict):
            columns[name] = Column(_formula(table, name), "")
            continue
        entry = table.table(name)
        entry.only(["formula", "unit"])
        columns[name] = Column(_formula(entry, "formula"), entry.text("unit", ""))
        with entry.at("unit"):
            si_factor(columns[name].unit)
    return columns


def _goal(top: Section, variables: list[Variable], plant: str) -> Goal | None:
    table, free = top.table("optimise"), sum(v.kind == "between" for v in variables)
    signs: dict[str, Any] = {"minimise": 1, "maximise": -1}
    table.only([*signs, "search_on", "runs"])
    if not free and not table:
        return None
    if not free:
        raise table.error(None, "nothing is free. Give a variable between = [low, high].")
    aims = [aim for aim in signs if aim in table]
    if len(aims) != 1:
        raise table.error(None, "give either minimise or maximise, with a formula.")
    runs = count(table, "runs", 60 * free, 10)
    return Goal(_formula(table, aims[0]), signs[aims[0]], table.text("search_on", plant), runs)
