"""A scenario's plants, by name."""

from cosim.dynamics.ladder import build_model
from cosim.dynamics.plant import ModelPlant
from cosim.errors import unknown
from cosim.measuring import starting_point
from cosim.plant import Plant
from cosim.scenario.scenario import ENGINE, Scenario


def check_plant(scenario: Scenario, name: str) -> None:
    if name not in (ENGINE, *scenario.models):
        raise unknown("plant", name, (ENGINE, *scenario.models))


def started_plant(scenario: Scenario, name: str) -> Plant:
    """Return a new plant in the scenario's initial state."""
    check_plant(scenario, name)
    setup, robot = scenario.setup, scenario.robot_of(name)
    plant: Plant
    if name == ENGINE:
        # Imported late, so that models run without loading PyBullet.
        from cosim.engine.plant import EnginePlant

        plant = EnginePlant(robot, setup.period, scenario.solver)
    else:
        plant = ModelPlant(build_model(robot, name, setup.start), setup.period, scenario.accuracy)
    plant.reset(setup.start if robot is setup.robot else starting_point(robot, scenario.initial))
    return plant
