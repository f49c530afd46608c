"""Builds a scenario of several robots. Every mistake is found here, before anything runs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from inspect import Parameter
from typing import get_args

import numpy as np

from cosim.analysis.separation import separation
from cosim.base.recording import StopReason
from cosim.base.section import Section
from cosim.base.spec import Overrides, from_document, refuse_placeholders, to_document, toml_text
from cosim.base.summaries import some
from cosim.control.controller import Setup, TeamSetup
from cosim.control.plugins import Plugin, option_values, read_plugin
from cosim.control.radio import Channel, Network, Radio
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import ENGINE, BuiltScenario, Expectation
from cosim.scenario.spec import Scenario, Source
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.checks import read_bounds
from cosim.scenario.toml.members import (
    SHARED,
    TEAM_KEYS,
    TIE_KEYS,
    member_document,
    note_files,
    robot_names,
    warn_of_shadowed,
)
from cosim.scenario.toml.reader import (
    build,
    read_controller,
    resolved_keys,
    uncontrolled,
    with_control,
)
from cosim.scenario.toml.sweeping import SWEEP_METRICS, offered_camera, team_sweep_units
from cosim.scenario.toml.ties import read_ties, tie_signals, tied_model_names, tied_solver
from cosim.scenario.toml.timing import read_rate, read_sampling, read_ticks

LEAST_DISTANCE = "least_distance"
_SEED_SPACING = 1_000_003  # so that no robot of one seed has the noise of another of the next
_SLOWEST_RECORD = 50  # [Hz] below which a team is not recorded by default


def load_any(source: Source, overrides: Overrides | None = None, for_engine: bool = True) -> Built:
    return build_any(Scenario.read(source, overrides), for_engine)


def build_any(stated: Scenario, for_engine: bool = True) -> Built:
    return build(stated, for_engine) if stated.robots is None else _team(stated, for_engine)


def resolved_team(team: BuiltTeam) -> str:
    """TOML that repeats the run. Each robot has all its own keys."""
    stated = to_document(team.spec).data
    robots = {name: resolved_keys(member) for name, member in team.members.items()}
    kept = (*TEAM_KEYS, *TIE_KEYS, "description", "seed")
    data = {key: value for key, value in stated.items() if key in kept and key != "robots"}
    for keys in robots.values():
        for key, own in SHARED.items():
            if key in keys and not own:
                data[key] = keys.pop(key)
            elif key in keys:
                table = keys.pop(key)
                data[key] = {name: value for name, value in table.items() if name not in own}
                if mine := {name: value for name, value in table.items() if name in own}:
                    keys[key] = mine
        if team.controller:
            data["controller"] = stated["controller"] | keys.pop("controller")
    for plant, expected in stated.get("expect", {}).items():
        shared = (name for name in expected if name.partition(".")[0] not in robots)
        for metric in (name for name in shared if name in team.metric_units):
            data.setdefault("expect", {}).setdefault(plant, {})[metric] = expected[metric]
    return toml_text({"format": data.pop("format"), **data, "robots": robots})


def _team(stated: Scenario, for_engine: bool) -> BuiltTeam:
    document = to_document(stated)
    refuse_placeholders(document)
    top = Section(document)
    for key in ("fit", "log"):
        if key in top:
            raise top.error(key, "logs are of one robot. Use this in that robot's own scenario.")
    names, seed = robot_names(top), top.integer("seed", 0)
    units = {LEAST_DISTANCE: "m"} if len(names) > 1 else {}
    channel = _channel(top.table("messages"), top.number("duration", "s", sign="positive"))
    tops = {name: Section(member_document(top, name, [*units, *SWEEP_METRICS])) for name in names}
    for number, own in enumerate(tops.values()):
        own.values.setdefault("seed", (seed + number * _SEED_SPACING) % 2**63)
        warn_of_shadowed(top, own.document)
    _share_clock(top, tops)

    members = {n: uncontrolled(own, for_engine, tie_signals(top, n)) for n, own in tops.items()}
    _check_world(top, members)
    _check_apart(top, members)
    robots = [member.robot for member in members.values()]
    units |= team_sweep_units(top, robots)
    seeing = offered_camera(top, robots)
    setups: dict[str, Setup] = {}
    setups |= {name: replace(m.setup, name=name, team=setups) for name, m in members.items()}
    trial = Network(names, channel, seed)
    members = {
        name: with_control(
            replace(m, setup=setups[name]), tops[name], {"radio": Radio(trial, name), **seeing}
        )
        for name, m in members.items()
    }
    for own in tops.values():
        note_files(own.document)

    first = members[names[0]]
    rates = [member.sample_rate for member in members.values()]
    beat = 1 / _common_multiple(rates)
    ties = read_ties(top, members)
    solver = _solver(members.values(), beat)
    solver = tied_solver(top.table("engine"), solver, ties, members, for_engine)
    models = tuple(m for m in first.models if all(m in each.models for each in members.values()))
    models = tied_model_names(top, models, ties, members)
    values = sum(len(robot.measurements) + len(robot.diagnostics) for robot in robots)
    read_ticks(tops[names[0]], first.rate, values, len(models))  # refuses what memory cannot hold
    controller = _commander(
        top, TeamSetup(setups, first.setup.period, first.setup.duration), seeing
    )
    expectations = _expectations(top, tops, models, units)
    if first.steered and not first.steered.is_judged:
        expectations = {}
    team = BuiltTeam(
        name=document.name,
        description=" ".join(top.text("description", "").split()),
        expectations=expectations,
        spec=from_document(Scenario, document),
        warnings=tuple(dict.fromkeys(document.warnings)),
        files=tuple(dict.fromkeys(document.files.values())),
        members=members,
        duration=first.duration,
        beat=beat,
        sample_rate=_common_divisor(rates),
        record_rate=first.record_rate,
        solver=solver,
        models=models,
        controller=controller,
        messages=channel,
        ties=ties,
        metric_units=units
        | {f"{n}.{k}": unit for n, m in members.items() for k, unit in m.metric_units.items()},
        seed=seed,
    )
    return team.solved_by(solver)


def _channel(table: Section, duration: float) -> Channel:
    table.only(["delay", "loss"])
    loss = table.number("loss", "1", 0.0, "non-negative")
    if loss > 1:
        raise table.error("loss", f'give a share from 0 to 1. For per cent, write "{loss:g} %".')
    if (delay := table.number("delay", "s", 0.0, "non-negative")) >= duration:
        table.warn("delay", f'no message arrives within the run. For ms, write "{delay:g} ms".')
    return Channel(delay, loss)


def _share_clock(top: Section, tops: Mapping[str, Section]) -> None:
    """Give robots of different rates one recording rate, and one end that suits them all."""
    rates = {name: read_rate(own.table("controller")) for name, own in tops.items()}
    if len(set(rates.values())) > 1 and "rate" not in top.table("record"):
        common, slowest = _common_divisor(rates.values()), min(rates.values())
        fastest = max(rates, key=rates.__getitem__)
        chosen = common if common >= min(slowest, _SLOWEST_RECORD) else rates[fastest]
        for name, own in tops.items():
            if _fraction(chosen / rates[name]).denominator > 10 and chosen != common:
                raise own.table("controller").error(
                    "rate",
                    f"{rates[name]:g} Hz is in no simple ratio to the {chosen:g} Hz of robot "
                    f"{fastest}. Use {chosen / round(chosen / rates[name]):.10g}.",
                )
            own.values.setdefault("record", {})["rate"] = chosen
    for name, own in tops.items():
        read_sampling(own, rates[name])
    common = _common_divisor(rates.values())
    duration = read_ticks(top, common) / common
    if len(set(rates.values())) > 1:
        for own in tops.values():
            own.values["duration"] = duration


def _fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(10_000)


def _common_divisor(rates: Iterable[float]) -> float:
    slowest, *others = sorted(set(rates))
    return slowest / math.lcm(*(_fraction(rate / slowest).denominator for rate in others))


def _common_multiple(rates: Iterable[float]) -> float:
    *others, fastest = sorted(set(rates))
    return fastest * math.lcm(*(_fraction(fastest / rate).denominator for rate in others))


def _solver(members: Iterable[BuiltScenario], beat: float) -> Solver:
    """One world has one step: the shortest that any robot needs, made to divide a beat."""
    solvers = [member.solver for member in members]
    count = math.ceil(beat / min(solver.step for solver in solvers) - 1e-6)
    return Solver(beat / count, max(s.iterations for s in solvers), solvers[0].automatic)


def _check_world(top: Section, members: Mapping[str, BuiltScenario]) -> None:
    for name, member in members.items():
        stated, kind = top.values.get("world"), member.world.kind
        if stated is not None and getattr(stated, "kind", stated) != kind:
            raise top.error("world", f'robot {name} is built for a "{kind}" world. Use that.')
    (first, lead), *others = members.items()
    for name, member in others:
        for plant in ("exact", ENGINE):
            one, other = (each.robot_of(plant).mechanism.world for each in (lead, member))
            if remedy := _difference(one, other):
                raise top.table("robots").error(
                    name, f"this robot and {first} need the same world, but {remedy}."
                )


def _difference(one: World, other: World) -> str:
    if (one.has_surface, one.up) != (other.has_surface, other.up):
        return f'have "{other.kind}" and "{one.kind}". State one at the top, as world = "floor"'
    if one.g != other.g:
        return f"their gravity is {other.g:g} and {one.g:g} m/s². State gravity at the top"
    if one.has_surface and one.board != other.board:
        return "their boards differ. Give them the same size, under [parameters] at the top"
    return ""


def _check_apart(top: Section, members: Mapping[str, BuiltScenario]) -> None:
    mechanisms = {name: member.robot.mechanism for name, member in members.items()}
    starts = {
        name: configurations(member.robot, np.array([list(member.setup.start)]))
        for name, member in members.items()
    }
    found = separation(mechanisms, starts, np.zeros(1))
    if found.shapeless and len(members) > 1:
        top.table("robots").warn(
            found.shapeless[0],
            f"nothing can hit {some(found.shapeless, 4)}, for want of a collision shape. "
            "Give its links a <collision>.",
        )
    if found.touches:
        one, other, _, _ = found.touches[0]
        key = "initial" if mechanisms[other].world.floating else "mount"
        raise top.table("robots").error(
            other,
            f"robots {one} and {other} start inside each other, or in touch. "
            f"Move one, under [robots.{other}.{key}].",
        )


def _commander(top: Section, setup: TeamSetup, offered: Mapping[str, object]) -> Plugin | None:
    """The one controller of all, if `[controller]` at the top names one."""
    if "use" not in (table := top.table("controller")):
        return None
    robots = top.table("robots")
    for name in robots:
        if "controller" in (own := robots.table(name)):
            raise own.error(
                "controller",
                "[controller] at the top already commands every robot. Remove one of the two.",
            )
    if not table.holds_object("use") and ".py:" not in table.text("use").lower():
        raise table.error(
            "use",
            'at the top of a team, this names your one controller of all, as "file.py:Class". For '
            "one each, put it under [robots.NAME.controller], and give the others like = NAME.",
        )
    plugin = read_plugin(table, "use", "controllers", reserved=["rate"])
    if option_values(plugin).get("radio", (None,))[0] is Parameter.empty:
        raise table.error(
            "use",
            "at the top of a team, this is the one controller of all, which has no radio. For one "
            "each, put it under [robots.NAME.controller], and give the others like = NAME.",
        )
    return read_controller(table, "", setup, offered)


def _expectations(
    top: Section, tops: Mapping[str, Section], models: tuple[str, ...], units: Mapping[str, str]
) -> dict[str, Expectation]:
    """How a run ends is asked of each robot, so the team's own checks take any ending."""
    for own in tops.values():
        for key in ("tolerance", "expect"):
            for plant in own.table(key):
                if plant not in (ENGINE, *models):
                    raise own.table(key).error(
                        plant, f"not every robot has this. The team has {', '.join(models)}."
                    )
    found = {}
    for plant in top.table("expect"):
        table = top.table("expect").table(plant)
        metrics = {name: read_bounds(table, name, units[name]) for name in table if name in units}
        if metrics:
            found[plant] = Expectation(get_args(StopReason), metrics)
    return found
