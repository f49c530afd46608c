"""A scenario's plants, by name."""

from copy import copy
from dataclasses import replace

from cosim.base.errors import unknown
from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.plants.analytic.disturbed import disturbed_model
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.models import build_model
from cosim.plants.analytic.plant import ModelPlant
from cosim.plants.fmu.plant import FmuModel, FmuPlant
from cosim.plants.protocol import Plant
from cosim.robot.interface import Robot
from cosim.robot.measurements import starting_point
from cosim.scenario.scenario import ENGINE, Scenario


def check_plant(scenario: Scenario, name: str) -> None:
    if name not in (ENGINE, *scenario.models):
        raise unknown("plant", name, (ENGINE, *scenario.models))


def started_plant(scenario: Scenario, name: str, parts: int = 1) -> Plant:
    """Return a new plant in the scenario's initial state. It takes a period in `parts` advances."""
    check_plant(scenario, name)
    with Section(scenario.document).at():
        plant = _plant(scenario, name, scenario.setup.period / parts)
        plant.reset(start_of(scenario, name))
    return plant


def can_subdivide(scenario: Scenario, name: str) -> bool:
    """An FMU keeps to its own period."""
    return name != "published" or not isinstance(scenario.robot.supplied, FmuModel)


def _plant(scenario: Scenario, name: str, period: float) -> Plant:
    if name == ENGINE:
        # Imported late, so that models run without loading PyBullet.
        from cosim.plants.pybullet.plant import EnginePlant

        return EnginePlant(_exposed(scenario, name), period, scenario.solver)
    if name == "published" and isinstance(scenario.robot.supplied, FmuModel):
        return FmuPlant(scenario.robot.supplied)
    return ModelPlant(plant_model(scenario, name), period, scenario.accuracy)


def plant_model(scenario: Scenario, name: str) -> Model:
    """A model with the scenario's disturbances, which a controller's design model lacks."""
    exposed = _exposed(scenario, name)
    if name == "exact":
        return exact_model(exposed)
    return disturbed_model(build_model(scenario.robot, name, scenario.setup.about), exposed)


def start_of(scenario: Scenario, plant: str) -> Reading:
    robot = scenario.robot_of(plant)
    nominal = robot is scenario.robot
    return scenario.setup.start if nominal else starting_point(robot, scenario.initial)


def _exposed(scenario: Scenario, plant: str) -> Robot:
    robot = copy(scenario.robot_of(plant))
    sources = tuple(spell.source for spell in scenario.spells)
    robot.mechanism = replace(robot.mechanism, disturbances=sources)
    return robot
