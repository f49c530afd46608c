"""A scenario's plants, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from cosim.base.document import Document
from cosim.base.errors import InputError, unknown
from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.plants.analytic.contact.plant import ContactPlant, can_touch, implicit_with_footing
from cosim.plants.analytic.contact.stepper import ContactStepper
from cosim.plants.analytic.disturbed import disturbed_model
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.models import Point, build_model, model_names, point_for, reading_at
from cosim.plants.analytic.plant import FEW_PERIODS, ModelPlant, implicit_stepper
from cosim.plants.fmu.plant import FmuModel, FmuPlant
from cosim.plants.protocol import Plant
from cosim.robot.interface import Robot
from cosim.robot.measurements import prescribed_motions, starting_point
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.robots import checked_start, read_initial
from cosim.symbolic.reuse import per_structure

T = TypeVar("T")


def check_plant(scenario: BuiltScenario, name: str) -> None:
    if name not in (ENGINE, *scenario.models):
        if name in model_names(scenario.robot) and prescribed_motions(scenario.robot):
            raise InputError(f"the {name} model cannot follow a prescribed motion. Use exact.")
        raise unknown("plant", name, (ENGINE, *scenario.models))


def build_plant(scenario: BuiltScenario, name: str) -> Plant:
    """Derive and compile a plant that advances by one sample. It needs a `reset` before that."""
    check_plant(scenario, name)
    with scenario.placing_errors():
        return _plant(scenario, name, scenario.setup.period / scenario.sampling.per_period)


def can_subdivide(scenario: BuiltScenario, name: str) -> bool:
    """Whether a plant can be sampled faster than the scenario was read for. An FMU cannot."""
    if name == "linear" and scenario.robot.supplied_linear:
        return not plant_model(scenario, name).sampled
    return name != "published" or not isinstance(scenario.robot.supplied, FmuModel)


def _plant(scenario: BuiltScenario, name: str, period: float) -> Plant:
    if name == ENGINE:
        # Imported late, so that models run without loading PyBullet.
        from cosim.plants.pybullet.plant import EnginePlant

        return EnginePlant(exposed(scenario, name), period, scenario.solver)
    if name == "published" and isinstance(scenario.robot.supplied, FmuModel):
        return FmuPlant(scenario.robot.supplied)
    plant = model_plant(scenario, name, period)
    if plant.sampled and scenario.sampling.per_period > 1:
        raise InputError(
            f"the {name} model is in discrete time, so it has no values between control periods. "
            f"Set record.rate to {scenario.rate:g} Hz or a whole fraction of that, or give the "
            "model in continuous time."
        )
    return plant


def model_plant(scenario: BuiltScenario, name: str, period: float) -> ModelPlant:
    plant: ModelPlant
    robot, implicit = exposed(scenario, name), implicit_stepper
    brief = scenario.ticks * scenario.setup.period < FEW_PERIODS * period
    if name == "exact" and not scenario.ideal_contact and can_touch(robot.mechanism):
        plant = touching = from_model(
            ContactPlant, scenario, name, period, scenario.accuracy, brief
        )
        accuracy = scenario.contact_accuracy or scenario.accuracy
        touching.derive_contact = lambda: ContactStepper(robot, period, accuracy)
        implicit = implicit_with_footing
    else:
        plant = from_model(ModelPlant, scenario, name, period, scenario.accuracy, brief)
    plant.derive_implicit = lambda: from_model(implicit, scenario, name, scenario.accuracy)
    return plant


def plant_model(scenario: BuiltScenario, name: str) -> Model:
    """A model with the scenario's disturbances, which a controller's design model lacks."""
    return _model(name, scenario.robot, exposed(scenario, name), scenario.setup.about)


def from_model(build: Callable[..., T], scenario: BuiltScenario, name: str, *numbers: object) -> T:
    """`build(plant_model(scenario, name), *numbers)`, derived once for each structure."""
    robot = exposed(scenario, name)
    robots = robot if name == "exact" else scenario.robot, robot
    return _built(build, name, *robots, point_for(name, scenario.setup.about), *numbers)


@per_structure
def _built(
    build: Callable[..., T], name: str, robot: Robot, exposed: Robot, point: Point, *rest: object
) -> T:
    return build(_model(name, robot, exposed, reading_at(point)), *rest)


def _model(name: str, robot: Robot, exposed: Robot, about: Reading) -> Model:
    if name == "exact":
        return exact_model(exposed)
    return disturbed_model(build_model(robot, name, about), exposed)


def start_of(scenario: BuiltScenario, plant: str) -> Reading:
    robot = scenario.robot_of(plant)
    nominal = robot is scenario.robot
    return scenario.setup.start if nominal else starting_point(robot, scenario.initial)


def starting_at(scenario: BuiltScenario, start: Mapping[str, object]) -> BuiltScenario:
    """The scenario with other values under `[initial]`. Its path and operating point stay."""
    if not isinstance(start, Mapping):
        raise InputError(
            f"start is a {type(start).__name__}. Give a mapping of the signals that [initial] "
            "takes to their values."
        )
    typed = Document(scenario.name, {}, Path.cwd())
    typed.data["start"] = dict(scenario.initial)
    for name, value in start.items():
        typed.data["start"][str(name)] = value.item() if isinstance(value, np.generic) else value
    table, robot = Section(typed).table("start"), scenario.robot
    setup = replace(scenario.setup, start=checked_start(table, robot))
    return replace(scenario, setup=setup, initial=read_initial(table, robot))


def exposed(scenario: BuiltScenario, plant: str) -> Robot:
    """The plant's robot, exposed to the scenario's disturbances."""
    robot = scenario.robot_of(plant)
    sources = tuple(spell.source for spell in scenario.spells)
    if not (sources or robot.mechanism.disturbances):
        return robot.replaced()
    return robot.replaced(mechanism=replace(robot.mechanism, disturbances=sources))
