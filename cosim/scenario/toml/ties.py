"""A team's own `[[cables]]` and `[[springs]]`, each of which joins two robots."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from cosim.base.errors import unknown
from cosim.base.section import Section
from cosim.base.signals import Signal
from cosim.mechanism.elements.springs import Cable, Spring
from cosim.mechanism.ties import Tie, signals_on
from cosim.plants.analytic.tie_stiffness import quickest_tie_mode
from cosim.plants.engine_settings import Solver
from cosim.plants.fmu.plant import FmuModel
from cosim.robot.coverage import missing_signals
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.elements import read_element
from cosim.scenario.toml.timing import SHORTEST_STEP, affordable, chosen_step, halved_to

_ENDS = "link", "other"


def read_ties(top: Section, members: Mapping[str, BuiltScenario]) -> tuple[Tie, ...]:
    ties: list[Tie] = []
    for name, kind, table in _stated(top):
        tie = _tie(kind, table, members).named(name)
        robot = members[tie.ends[0].robot].robot
        own = {s.name for s in (*robot.measurements, *robot.inputs, *robot.diagnostics)}
        if any(other.name == name for other in ties) or own & {s.name for s in tie.signals}:
            raise table.error(
                "name" if "name" in table else None,
                f"another tie, or a part of robot {tie.ends[0].robot!r}, is named {name!r}. "
                "Give this one another name.",
            )
        ties.append(tie)
    return tuple(ties)


def tie_signals(top: Section, robot: str) -> tuple[Signal, ...]:
    """Those that a robot will record. Its bounds may name them, and are read before the ties."""
    named = (
        Tie(kind(name=name, link=table.text("link", ""))) for name, kind, table in _stated(top)
    )
    return signals_on(list(named), robot)


def _stated(top: Section) -> list[tuple[str, type[Spring], Section]]:
    """A tie without a name takes its kind's, with a number if that is in use."""
    stated = [(kind, table) for kind in (Spring, Cable) for table in top.tables(kind.table)]
    taken, found = {table.text("name", "") for _, table in stated}, []
    for kind, table in stated:
        usual = kind.__name__.lower()
        free = (name for n in count(1) if (name := f"{usual}_{n}" if n > 1 else usual) not in taken)
        found.append((table.text("name", next(free)), kind, table))
        taken.add(found[-1][0])
    return found


def tied_solver(
    engine: Section,
    solver: Solver,
    ties: Sequence[Tie],
    members: Mapping[str, BuiltScenario],
    for_engine: bool,
) -> Solver:
    """Shorten a step that the scenario leaves open, if a tie needs it. Refuse an unstable one.

    A model is read at that step too, where a bound could be broken between samples.
    """
    robots = {name: (member.engine_robot, member.setup.start) for name, member in members.items()}
    mode = quickest_tie_mode(ties, robots)
    if mode is None:
        return solver
    longest, cause = affordable(mode, max(member.setup.duration for member in members.values()))
    if longest >= solver.step:
        return solver
    if not for_engine:
        return replace(solver, step=halved_to(solver.step, max(longest, SHORTEST_STEP)))
    if longest < SHORTEST_STEP:
        raise engine.error(None, f"{cause}, which no step can follow. Soften it.")
    step = halved_to(solver.step, longest)
    if solver.automatic:
        engine.warn(None, chosen_step(step, cause))
        return replace(solver, step=step)
    # The engine's forces are explicit: they overshoot past one time constant.
    if solver.step > mode.time:
        message = f"{solver.step:g} s is too coarse, since {cause}. Use {step:.10g}, or remove it."
        raise engine.error("step", message)
    return solver


def tied_model_names(
    top: Section, models: Sequence[str], ties: Sequence[Tie], members: Mapping[str, BuiltScenario]
) -> tuple[str, ...]:
    """Those of the models that can feel the ties. A warning says why each other cannot."""
    found = {}
    for name in dict.fromkeys(end.robot for tie in ties for end in tie.ends):
        robot = members[name].robot
        if isinstance(robot.supplied, FmuModel):
            found["published"] = f"{name} is tied, and an FMU cannot feel that"
        for model in ("published", "linear"):
            if missing_signals(robot, model):
                found[model] = f"{name} is tied, and its equations leave out part of its motion"
        if robot.supplied_linear:
            found["linear"] = f"{name} is tied, and its [linear] has no input for that"
    for model in (model for model in models if model in found):
        top.warn(None, f"the {model} model is left out, since {found[model]}.")
    return tuple(model for model in models if model not in found)


def _tie(kind: type[Spring], table: Section, members: Mapping[str, BuiltScenario]) -> Tie:
    near, far = (_robot(table, key, members) for key in _ENDS)
    if near == far:
        raise table.error(
            "other",
            f"both ends are on robot {near!r}. Name another, or move this to "
            f"[[robots.{near}.{kind.table}]].",
        )
    rest = Section(table.document, table.key, {k: table.raw(k) for k in table if k not in _ENDS})
    blank = kind(link=table.text("link"), other=table.text("other"))
    law = read_element(blank, rest, members[near].robot.mechanism)
    table.values.update(rest.values)  # a file's path has become absolute
    assert isinstance(law, Spring)
    return Tie(law)


def _robot(table: Section, key: str, members: Mapping[str, BuiltScenario]) -> str:
    """The robot that an end is on."""
    robot, dot, link = table.text(key, "").partition(".")
    if not dot:
        name = robot if robot in members else next(iter(members))
        raise table.error(
            key if key in table else None,
            f"at the top of a team, [[{table.key[0]}]] joins two robots. Write {key} as "
            f'ROBOT.LINK, such as "{name}.{members[name].robot.mechanism.root}". One that '
            f"belongs to a single robot goes under [[robots.{name}.{table.key[0]}]].",
        )
    with table.at(key):
        if robot not in members:
            raise unknown("robot", robot, members)
        members[robot].robot.mechanism.link(link)
    return robot
