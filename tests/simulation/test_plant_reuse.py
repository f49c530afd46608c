"""Plants are derived and compiled once for each structure, and no number in them is ever stale."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.element import Action, Element
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape
from cosim.mechanism.world import World
from cosim.models.gyrobot.robot import Gyrobot
from cosim.plants.analytic import models
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.plant import ModelPlant
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.scenario.toml.reader import load_scenario, open_document
from cosim.simulation import plants
from cosim.symbolic import machine_code, reuse
from cosim.workflows.study.trial import Trial, attempt

EXAMPLES = Path(__file__).parents[2] / "examples"
FURUTA, ARM = EXAMPLES / "furuta/swing.toml", EXAMPLES / "published/arm.toml"
CASES = [
    *((name, "exact") for name in ("gyrobot/push", "qball2/gust", "wallbot/coast", FURUTA)),
    *((name, "published") for name in ("gyrobot/release", "qball2/figure8", "wallbot/coast")),
]
slow = pytest.mark.slow


@pytest.fixture
def derivations(monkeypatch):
    """Gains an entry whenever a plant's model is derived."""
    calls, derive = [], plants._model
    monkeypatch.setattr(plants, "_model", lambda *given: calls.append(None) or derive(*given))
    return calls


def behaviour(plant, scenario):
    """The observations and the guards' margins over some steps under random inputs."""
    width = len(scenario.robot.inputs) + 3 * len(scenario.spells)
    plant.reset(scenario.setup.start)
    rows = [plant.observe()]
    for inputs in np.random.default_rng(0).uniform(0.1, 0.5, (10, width)):
        plant.advance(inputs.tolist())
        rows.append([*plant.observe(), *plant._margins])
    return np.concatenate(rows)


def reused(scenario, name):
    return behaviour(plants.build_plant(replace(scenario, ideal_contact=True), name), scenario)


def assert_as_fresh(found, scenario, name):
    plant = ModelPlant(plants.plant_model(scenario, name), scenario.setup.period, scenario.accuracy)
    np.testing.assert_allclose(found, behaviour(plant, scenario), rtol=1e-9, atol=1e-9)


def varied(source, parameters, random):
    """The scenario with each of these parameters moved, and no longer zero if it was."""
    for _ in range(20):
        values = {p.name: (p.value or 1e-3) * random.uniform(0.9, 1.1) for p in parameters}
        try:
            changes = {f"parameters.{name}": value for name, value in values.items()}
            return load_scenario(source, changes, for_engine=False)
        except InputError as error:
            refusal = error
    raise refusal


@pytest.mark.parametrize(
    "source, name",
    [*CASES[:5], *(pytest.param(*case, marks=slow) for case in (*CASES[5:], (ARM, "exact")))],
)
def test_every_parameter_is_an_input_of_one_derivation(source, name, derivations):
    random = np.random.default_rng(1)
    parameters = describe(load_scenario(source).robot.parameters)
    first, second = (varied(source, parameters, random) for _ in range(2))
    before = reused(first, name)
    derivations.clear()
    found = reused(second, name)
    assert not derivations
    assert np.abs(found - before).max() > 1e-4
    assert_as_fresh(found, second, name)


@slow
@pytest.mark.parametrize("source, name", [*CASES, ("qball2/wall-bump", "exact")])
def test_each_parameter_alone_and_at_zero_gives_what_a_fresh_derivation_gives(source, name):
    random, nominal = np.random.default_rng(2), load_scenario(source)
    reused(nominal, name)
    for parameter in describe(nominal.robot.parameters):
        scenarios = [varied(source, [parameter], random)]
        if parameter.sign == "non-negative" and parameter.value:
            with suppress(InputError):  # The scenario's controller may need it.
                scenarios.append(load_scenario(source, {f"parameters.{parameter.name}": 0}, False))
        for scenario in scenarios:
            assert_as_fresh(reused(scenario, name), scenario, name)


def test_a_design_model_is_reused_and_linearises_as_a_fresh_one_does(monkeypatch):
    calls, derive = [], models.exact_model
    monkeypatch.setattr(models, "exact_model", lambda robot: calls.append(None) or derive(robot))
    random, parameters = np.random.default_rng(4), describe(load_scenario(FURUTA).robot.parameters)
    for _ in range(3):
        scenario = varied(FURUTA, parameters, random)
        robot, about = scenario.robot, scenario.setup.about
        design, fresh = models.design_model(robot, "exact", about), DesignModel(derive(robot))
        found, wanted = (each.linearize(each.balance(about)) for each in (design, fresh))
        assert design.robot is robot
        np.testing.assert_allclose(found.A, wanted.A, rtol=1e-10, atol=1e-10)
        np.testing.assert_allclose(found.B, wanted.B, rtol=1e-10, atol=1e-10)
    assert len(calls) == 1


def random_arm(random):
    """Three joints, one of them fixed, near an obstacle. Every number in it is drawn."""

    def vector(size=0.2):
        return tuple(random.uniform(size / 2, size, 3).tolist())

    def link(name):
        inertia = Inertia(
            random.uniform(1, 2), np.diag(vector()), Pose.from_rpy(vector(), vector())
        )
        return Link(name, inertia, collisions=(Shape(Box(vector()), Pose(vector())),))

    def joint(name, kind, parent, child):
        axis, origin = np.array(vector()), Pose.from_rpy(vector(), vector(1))
        axis, stops = tuple((axis / np.linalg.norm(axis)).tolist()), (-1 - axis[0], 1 + axis[1])
        return Joint(name, kind, parent, child, origin, axis, stops, random.uniform(0.1, 1))

    joints = ("turn", "revolute", "a", "b"), ("weld", "fixed", "b", "c")
    joints += (("slide", "prismatic", "c", "d"),)
    obstacle = Shape(Box(vector()), Pose.from_rpy(vector(9), vector(1)))
    return Mechanism(
        "arm",
        tuple(map(link, "abcd")),
        tuple(joint(*each) for each in joints),
        World(g=random.uniform(1, 10), obstacles=(obstacle,)),
        actuators=(Motor(name="turn", mode="rate", limit=vector(9)[0], lag=vector()[0]),),
    )


def test_origins_axes_centres_shapes_and_gravity_are_inputs_too(derivations):
    random, base = np.random.default_rng(5), load_scenario(FURUTA)
    for _ in range(4):
        robot = MechanismRobot(random_arm(random))
        setup = replace(base.setup, start=starting_point(robot, {"turn": 0.3, "slide_rate": 0.2}))
        scenario = replace(base, nominal_robot=robot, world=robot.mechanism.world, setup=setup)
        found = reused(scenario, "exact")
    assert len(derivations) == 1
    assert_as_fresh(found, scenario, "exact")


def test_a_result_does_not_depend_on_what_was_derived_before():
    def at(damping, mass):
        changes = {"parameters.swing_damping": damping, "parameters.arm_mass": mass}
        return load_scenario(FURUTA, changes)

    reuse.forget()
    alone = reused(at(1e-3, 0.2), "exact")
    reuse.forget()
    reused(at(0, 0.3), "exact"), reused(at(2e-3, 0.4), "exact")
    assert np.array_equal(reused(at(1e-3, 0.2), "exact"), alone)


CAPTURED = {"torque": 0.0, "offset": 0.0}


@dataclass(frozen=True, kw_only=True)
class Brake(Element):
    def act(self, motion, state, command):
        return Action(efforts={"drive": CAPTURED["torque"]})


class Braked(Gyrobot):
    def build(self):
        return replace(super().build(), elements=(Brake(),))


class Surveyed(Gyrobot):
    def measure(self, motion):
        y = dict(super().measure(motion))
        return y | {"spin_rate": y["spin_rate"] + CAPTURED["offset"]}


@pytest.mark.parametrize("robot, key", [(Braked, "torque"), (Surveyed, "offset")])
def test_a_number_that_only_a_users_code_holds_is_read_again(robot, key):
    scenario = load_scenario("gyrobot/release")
    scenario = replace(scenario, nominal_robot=robot())
    CAPTURED[key] = 0.2
    before = reused(scenario, "exact")
    CAPTURED[key] = 0.3
    assert np.abs(reused(scenario, "exact") - before).max() > 1e-3


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_the_runs_of_a_study_derive_and_compile_once(plant, derivations):
    document = open_document("gyrobot/release").changed({"duration": 0.02})
    keys = ("wheel_mass", "frame_inertia", "hang", "wheel_radius", "rolling_friction", "tilt_lag")
    nominal, random = Gyrobot.Parameters(), np.random.default_rng(3)

    def compilations():
        values = {f"parameters.{k}": getattr(nominal, k) * random.uniform(0.9, 1.1) for k in keys}
        assert attempt(Trial(document.changed(values), plant, "exact", None, ())).stop == "finished"
        return machine_code._assembled.cache_info().misses

    assert len({compilations() for _ in range(4)}) == 1
    assert len(derivations) == (plant == "exact")


def test_the_trials_of_a_fit_derive_and_compile_once(derivations, tmp_path):
    truth = {"duration": 0.5, "parameters.swing_damping": 2e-3}
    run = cosim.run(FURUTA, plant="exact", overrides=truth).runs["exact"]
    names = ["t", "turn", "swing", "turn_rate", "swing_rate", "turn_torque"]
    columns, log = np.column_stack([run[name] for name in names]), tmp_path / "log.csv"
    np.savetxt(log, columns, delimiter=",", header=",".join(names), comments="")
    derivations.clear()
    compilations = machine_code._assembled.cache_info().misses
    guess = {"parameters.swing_damping": 1e-3}
    found = cosim.fit(FURUTA, ["swing_damping"], log=log, overrides=guess)
    assert found.overrides["parameters.swing_damping"] == pytest.approx(2e-3, rel=1e-3)
    assert len(derivations) == 1
    # The step, and the loop that repeats it over a window.
    assert machine_code._assembled.cache_info().misses <= compilations + 2
