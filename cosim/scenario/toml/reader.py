"""Builds a scenario from its spec. Every mistake is found here, before anything runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosim.analysis.gaps import compared_units
from cosim.analysis.metrics import metric_units
from cosim.analysis.sweeping import sweep_units
from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.base.recording import LOG
from cosim.base.section import Section
from cosim.base.signals import Array, Reading, Signal
from cosim.base.spec import (
    Overrides,
    from_document,
    open_spec,
    refuse_placeholders,
    to_document,
    toml_text,
)
from cosim.control.controller import Setup, TeamSetup
from cosim.control.fmu_controller import read_fmu_controller
from cosim.control.plugins import Plugin, blame, read_plugin
from cosim.logs.layout import check_layouts
from cosim.plants.fmu.description import names_fmu
from cosim.robot.generic.parametric import ParametricRobot
from cosim.robot.interface import Robot
from cosim.robot.measurements import starting_point
from cosim.robot.reference import Reference
from cosim.scenario.imperfections import applied_signals
from cosim.scenario.scenario import BuiltScenario, Expectation, in_world
from cosim.scenario.spec import Scenario, Source
from cosim.scenario.toml.changes import read_changes
from cosim.scenario.toml.checks import (
    read_expectations,
    read_fit_tolerances,
    read_ideal_contact,
    read_log_tolerances,
    read_tolerances,
)
from cosim.scenario.toml.clearance import read_clearance, without_interference
from cosim.scenario.toml.compliant import check_compliance
from cosim.scenario.toml.disturbances import read_imperfections, read_spells
from cosim.scenario.toml.equations import read_equations, runnable_models, with_equations
from cosim.scenario.toml.joint_path import joint_path
from cosim.scenario.toml.loads import read_loads
from cosim.scenario.toml.motions import check_motions
from cosim.scenario.toml.python_robot import registered_name
from cosim.scenario.toml.robot_file import refuse_reading_keys
from cosim.scenario.toml.robots import (
    checked_start,
    loose_at,
    read_initial,
    read_robots,
    warn_of_moved_start,
)
from cosim.scenario.toml.sensors import read_sensing
from cosim.scenario.toml.sizing import read_sizing
from cosim.scenario.toml.steered import for_any_duration, read_steered
from cosim.scenario.toml.surroundings import read_surroundings, warn_of_false_contacts
from cosim.scenario.toml.sweeping import offered_camera, with_sweeps
from cosim.scenario.toml.systems import read_system_controller, with_linear
from cosim.scenario.toml.timing import (
    read_horizon,
    read_rate,
    read_sampling,
    read_solver,
    read_ticks,
    stable_solver,
)
from cosim.scenario.toml.trim import read_trim
from cosim.scenario.toml.urdf_robot import names_urdf

__all__ = [
    "Overrides",
    "Source",
    "build",
    "load_scenario",
    "open_document",
    "read_controller",
    "read_scenario",
    "resolved",
    "resolved_keys",
    "uncontrolled",
    "with_control",
    "with_robot",
]


def load_scenario(
    source: Source, overrides: Overrides | None = None, for_engine: bool = True
) -> BuiltScenario:
    return build(Scenario.read(source, overrides), for_engine)


def open_document(source: Source, overrides: Overrides | None = None) -> Document:
    return open_spec(Scenario, source, overrides)


def read_scenario(document: Document, for_engine: bool = True) -> BuiltScenario:
    return build(from_document(Scenario, document), for_engine)


def build(stated: Scenario, for_engine: bool = True) -> BuiltScenario:
    """With `for_engine`, wheels have the crowns that the engine can honour, on every plant."""
    document = to_document(stated)
    refuse_placeholders(document)
    top = Section(document)
    if "robots" in top:
        raise top.error(
            "robots", "this command takes one robot. Give it a scenario with that robot's keys."
        )
    if isinstance(top.values.get("robot"), dict):
        raise top.error("robot", 'name one robot, as robot = "…". For several, use [robots.NAME].')
    if "messages" in top:
        raise top.error("messages", "one robot has nobody to talk to. Add [robots.NAME] tables.")
    scenario = uncontrolled(top, for_engine)
    return with_control(scenario, top, offered_camera(top, [scenario.robot]))


def with_control(
    scenario: BuiltScenario, top: Section, offered: Mapping[str, object] | None = None
) -> BuiltScenario:
    """Finish a scenario with its controller, which may take what is `offered`, and its changes."""
    document, setup = top.document, scenario.setup
    controller = _controller(top.table("controller"), registered_name(top), setup, offered or {})
    changes = read_changes(top, setup, controller)
    return replace(
        scenario,
        controller=controller,
        changes=changes,
        spec=from_document(Scenario, document),
        warnings=tuple(dict.fromkeys(document.warnings)),
        files=tuple(document.files.values()),
    )


def uncontrolled(top: Section, for_engine: bool, tied: Sequence[Signal] = ()) -> BuiltScenario:
    """All but the controller, which in a team is designed once every robot is known."""
    document = top.document
    engine, exact, control = top.table("engine"), top.table("exact"), top.table("controller")
    engine.only(["step", "iterations", "parameters"])
    exact.only(["accuracy", "contact"])
    check_layouts(top)

    # What needs no robot comes first, and the path and the controller's design last: those,
    # and reading CAD, can take long.
    rate, seed = read_rate(control), top.integer("seed", 0)
    read_ticks(top, rate)
    sampling = read_sampling(top, rate)
    solver = read_solver(engine, rate, sampling.per_period)
    description = " ".join(top.text("description", "").split())
    settle = top.table("path").number("settle", "s", 0.0, "non-negative")
    stated_accuracy = exact.number("accuracy", "1", 0.0, "positive")

    if "cad" not in top and not names_urdf(top):
        refuse_reading_keys(top)
    nominal, altered = read_robots(top, for_engine)
    world = read_surroundings(top, nominal.mechanism.world)
    engine_parts = None
    if altered is not nominal:
        engine_parts = altered, read_surroundings(top, altered.mechanism.world)
    check_compliance(top, in_world(nominal, world).mechanism)
    warn_of_false_contacts(top, in_world(*engine_parts or (nominal, world)).mechanism)
    start = checked_start(top.table("initial"), nominal)
    warn_of_moved_start(top.table("initial"), nominal, start)
    equations = read_equations(top)
    nominal = with_linear(top, with_equations(top, equations, nominal, start), start)
    if loads := read_loads(top, in_world(nominal, world), start):
        nominal = nominal.replaced(loads=loads)
        engine_parts = engine_parts and (engine_parts[0].replaced(loads=loads), engine_parts[1])
    nominal = with_sweeps(top, nominal, world)
    engine_parts = engine_parts and (with_sweeps(top, *engine_parts), engine_parts[1])
    robot = in_world(nominal, world)
    engine_robot = in_world(*engine_parts) if engine_parts else robot
    models = runnable_models(top, robot, bool(loose_at(robot, start)))
    run_ticks = read_ticks(top, rate, len(robot.measurements), len(models))
    ticks = read_horizon(top, rate, run_ticks)
    check_motions(top, robot, start, ticks / rate, rate * sampling.per_period)
    engine_start = start
    if engine_robot is not robot:
        engine_start = checked_start(top.table("initial"), engine_robot)
    if for_engine:
        solver = stable_solver(engine, solver, engine_robot, engine_start, ticks / rate)
    imperfections = read_imperfections(top, robot, ticks / rate)
    spells = read_spells(top, robot.mechanism, ticks / rate)
    tolerances = read_tolerances(top.table("tolerance"), models, compared_units(robot))
    logged = compared_units(robot) | {s.name: s.unit for s in robot.element_signals.outputs}
    log_tolerances = read_log_tolerances(top.table("tolerance").table(LOG), models, logged)
    trim = read_trim(top, robot)

    reference = _reference(top, robot, start, np.arange(ticks + 1) / rate)
    if sampling.per_period > 1:
        t = np.arange(ticks * sampling.per_period + 1) / (rate * sampling.per_period)
        sampling = replace(sampling, reference=_reference(top, robot, start, t))
    setup = Setup(robot, 1 / rate, ticks / rate, start, reference, trim)
    with top.at("path" if reference else None):
        robot.check_task(reference)
    sensing = read_sensing(top, setup, seed)
    recorded = [*applied_signals(robot.inputs, list(imperfections)), *tied]
    metrics = metric_units(robot, reference, [*recorded, *(sensing.signals if sensing else ())])
    clearance, distances = read_clearance(top, robot)
    metrics |= distances | sweep_units(robot.sweeps)
    expectations = read_expectations(top.table("expect"), models, list(tolerances), metrics)
    accuracy = stated_accuracy or _accuracy(tolerances, expectations)
    steered, unjudged = read_steered(top, run_ticks / rate), tuple[str, ...]()
    if steered and not steered.is_judged:
        unjudged = tuple(name for expected in expectations.values() for name in expected.metrics)
        expectations, tolerances = for_any_duration(expectations), {}
    if clearance:
        expectations = without_interference(top, expectations)
    sizing = read_sizing(top, metrics, ticks / rate, rate * sampling.per_period)
    initial = read_initial(top.table("initial"), robot)
    return BuiltScenario(
        name=document.name,
        description=description,
        spec=from_document(Scenario, document),
        warnings=tuple(dict.fromkeys(document.warnings)),
        files=tuple(document.files.values()),
        world=world,
        nominal_robot=nominal,
        engine_parts=engine_parts,
        setup=setup,
        initial=initial,
        rate=rate,
        ticks=run_ticks,
        seed=seed,
        controller=None,
        equations=equations,
        settle=settle,
        sensing=sensing,
        imperfections=imperfections,
        spells=spells,
        solver=solver,
        accuracy=max(accuracy, 1e-13),
        ideal_contact=read_ideal_contact(exact, expectations),
        models=models,
        tolerances=tolerances,
        expectations=expectations,
        metric_units=metrics,
        sampling=sampling,
        clearance=clearance,
        sizing=sizing,
        log_tolerances=log_tolerances,
        fit_tolerances=read_fit_tolerances(top.table("tolerance").table("fit"), logged),
        wanted_metrics=unjudged,
        steered=steered,
    )


def with_robot(
    scenario: BuiltScenario, overrides: Overrides, keep_start: bool = False
) -> BuiltScenario:
    """Rebuild only the nominal robot, its world, its start and its equations, as a fit needs.

    The controller and the path are not designed again, and the engine keeps the robot it had.
    `keep_start` saves placing it, for a caller that brings its own start.
    """
    top = Section(to_document(scenario.spec.changed({**overrides, "engine": {}})))
    nominal, _ = read_robots(top)
    world = read_surroundings(top, nominal.mechanism.world)
    start = scenario.setup.start
    if not keep_start or nominal.measurements != scenario.robot.measurements:
        start = starting_point(nominal, scenario.initial)
    nominal = with_equations(top, read_equations(top), nominal, start)
    nominal = nominal.replaced(loads=scenario.robot.loads) if scenario.robot.loads else nominal
    return replace(
        scenario,
        nominal_robot=nominal,
        world=world,
        engine_parts=scenario.engine_parts or (scenario.nominal_robot, scenario.world),
        setup=replace(scenario.setup, robot=in_world(nominal, world), start=start),
    )


def resolved(scenario: BuiltScenario) -> str:
    """TOML that repeats the run, with the defaults that a later version might change."""
    return toml_text(resolved_keys(scenario))


def resolved_keys(scenario: BuiltScenario) -> dict[str, Any]:
    data = to_document(scenario.spec).data
    # A mass copied from an export would go on overriding that export's later revisions.
    robot, stated = scenario.robot, data.get("parameters", {})
    exported = robot.exported() if isinstance(robot, ParametricRobot) else set()
    exported |= set(robot.element_parameters)  # their own tables have these
    kept = [p for p in describe(robot.parameters) if p.name in stated or p.name not in exported]
    if kept:
        data["parameters"] = {parameter.name: parameter.value for parameter in kept}
    solver = scenario.solver
    data.setdefault("engine", {}).update(step=solver.step, iterations=solver.iterations)
    data.setdefault("controller", {}).update(rate=scenario.rate)
    data.setdefault("exact", {}).update(accuracy=scenario.accuracy)
    return data


def _accuracy(
    tolerances: Mapping[str, Mapping[str, float]], expectations: Mapping[str, Expectation]
) -> float:
    """Tight enough that a model's own error stays under 1 % of anything it is judged by."""
    limits = [limit for signals in tolerances.values() for limit in signals.values()]
    drifts = (expected.metrics.get("energy_drift") for expected in expectations.values())
    limits += [abs(drift.high) for drift in drifts if drift and drift.high]
    return min(1e-6, 2e-3 * min(limits, default=5e-6))


def _reference(top: Section, robot: Robot, start: Reading, t: Array) -> Reference | None:
    if not (table := top.table("path")):
        return None
    if "joints" in table and "shape" not in table:
        return Reference(joint_path(top, robot, start, t), float(t[1]))
    plugin = read_plugin(table, "shape", "paths", reserved=["settle"])
    with table.at():
        path = plugin.build(start=start, robot=robot)
        try:
            sampled = path.sample(t).items()
            columns = {name: np.broadcast_to(np.asarray(v, float), t.shape) for name, v in sampled}
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{plugin.name} gave no path: {blame(error)}.") from error
        if not columns or not all(np.isfinite(values).all() for values in columns.values()):
            raise InputError(f"{plugin.name} gave a path that is empty or not finite. Correct it.")
        if robot.mechanism.wheels and "z" in columns and "z" in dict(start):
            away = np.abs(columns["z"] - start["z"]).max()
            if away > 1e-3:
                raise InputError(f"z is up to {away:.3g} m from where this robot rolls. Remove z.")
    return Reference(columns, float(t[1]))


def _controller(
    table: Section, robot: str, setup: Setup, offered: Mapping[str, object]
) -> Plugin | None:
    if "use" not in table:
        table.only(["use", "rate"])
        return None
    if system := read_system_controller(table, setup):
        return system
    if names_fmu(table):
        return read_fmu_controller(table, setup)
    return read_controller(table, robot, setup, offered)


def read_controller(
    table: Section, robot: str, setup: Setup | TeamSetup, offered: Mapping[str, object]
) -> Plugin:
    plugin = read_plugin(table, "use", "controllers", reserved=["rate"], robot=robot)
    plugin = replace(plugin, offered=offered)
    with table.at():
        if not callable(getattr(plugin.build(setup=setup), "command", None)):
            raise InputError(f"{plugin.name} has no method command(t, y). Add it.")
    return plugin
