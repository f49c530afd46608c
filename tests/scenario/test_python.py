"""Scenarios and studies given as mappings and typed values, with Python objects in them."""

import dataclasses
import functools
import pickle
import threading

import numpy as np
import pytest

import cosim
from cosim import InputError, kit
from cosim.base.spec import to_document
from cosim.scenario.toml.reader import build, load_scenario, with_robot

INERTIA = 0.01  # [kg m²] of the disc about its axle


def disc(inertia=INERTIA):
    return kit.Mechanism(
        "disc",
        (kit.Link("base"), kit.Link("disc", kit.Inertia.diagonal(1.0, (inertia,) * 3))),
        (kit.Joint("axle", "revolute", "base", "disc", axis=(0, 0, 1)),),
        actuators=(kit.Motor(name="axle"),),
    )


@dataclasses.dataclass(frozen=True)
class Size:
    inertia: float = kit.parameter(INERTIA, "kg m^2", "assumed", "about the axle")


class Disc(kit.NewRobot):
    Parameters = Size

    def assemble(self, parameters):
        return disc(parameters.inertia)


class Constant:
    def __init__(self, torque: float = 0.02):
        self.torque = torque

    def command(self, t, y):
        return self.torque


class Once:
    """Pushes for its first ten commands only, so a second run of one instance would stand still."""

    calls = 0

    def command(self, t, y):
        self.calls += 1
        return 0.2 * (self.calls <= 10)


def once():
    calls = []

    def law(t, y):
        calls.append(t)
        return 0.2 * (len(calls) <= 10)

    return law


def spin(robot=Disc, controller=Constant, **keys):
    return {"robot": robot, "duration": "0.5 s", "controller": controller, **keys}


def final_rate(scenario, plant="exact", **options):
    return cosim.run(scenario, plant=plant, **options).runs[plant]["axle_rate"][-1]


@pytest.mark.parametrize("robot", [Disc, Disc(), disc()], ids=["class", "instance", "mechanism"])
def test_a_robot_is_a_class_an_instance_or_a_mechanism(robot):
    assert final_rate(spin(robot)) == pytest.approx(0.02 * 0.5 / INERTIA)


@pytest.mark.parametrize(
    "controller",
    [
        Constant(0.04),
        Constant(0.04).command,
        {"use": Constant, "torque": 0.04},
        lambda t, y: 0.04,
        functools.partial(lambda t, y, torque: torque, torque=0.04),
        {"use": lambda t, y, setup, gain=0: gain * setup.duration, "gain": 0.08},
    ],
)
def test_a_controller_is_a_class_an_instance_or_a_function(controller):
    assert final_rate(spin(controller=controller)) == pytest.approx(2.0)


@pytest.mark.parametrize("controller", [Once(), Once().command, once()])
def test_each_run_gets_a_fresh_copy(controller):
    for _ in range(2):
        runs = cosim.compare(spin(controller=controller), models=["exact"], jobs=1).runs
        assert [run["axle_rate"][-1] for run in runs.values()] == pytest.approx([1.0, 1.0])


def test_an_instance_keeps_its_parameters_and_is_left_alone():
    robot = Disc(Size(0.02))
    mechanism = robot.mechanism
    assert final_rate(spin(robot, actuators={"axle": {"limit": 0.01}})) == pytest.approx(0.25)
    assert final_rate(spin(robot, parameters={"inertia": 0.04})) == pytest.approx(0.25)
    assert robot.mechanism is mechanism


def test_an_instance_that_cannot_be_rebuilt_refuses_other_parameters():
    class Geared(Disc):
        def __init__(self, parameters=None, gear=1):
            super().__init__(parameters)

    with pytest.raises(InputError, match="parameters: Geared is built from more than"):
        load_scenario(spin(Geared(gear=3), parameters={"inertia": 1}))


def test_a_mechanism_is_put_in_the_scenarios_world():
    ball = kit.Mechanism("ball", (kit.Link("ball", kit.Inertia.diagonal(1.0, (0.1,) * 3)),))
    for world in ({"world": "free", "gravity": "1.62 m/s^2"}, {"world": kit.World("free", 1.62)}):
        run = cosim.run({"robot": ball, "duration": 1, **world}, plant="exact").runs["exact"]
        assert run["vz"][-1] == pytest.approx(-1.62)
    assert ball.world.kind == "fixed"


def test_a_built_scenario_holds_its_world_apart_from_its_robot():
    wall = {"shape": "box", "size": [1, 1, 1], "position": [5, 0, 0]}
    built = load_scenario(spin(obstacles=[wall], engine={"parameters": {"inertia": 0.02}}))
    assert built.nominal_robot.mechanism.world.obstacles == ()
    assert built.robot_of("exact").mechanism.world is built.world
    assert len(built.robot_of("engine").mechanism.world.obstacles) == 1
    assert len(built.setup.robot.mechanism.world.obstacles) == 1


def test_a_rebuilt_robot_brings_its_gravity():
    @dataclasses.dataclass(frozen=True)
    class Planet:
        g: float = kit.parameter(9.81, "m/s^2", "assumed", "of gravity")

    class Visitor(kit.NewRobot):
        Parameters = Planet

        def assemble(self, parameters):
            return dataclasses.replace(disc(), world=kit.World(g=parameters.g))

    built = load_scenario(spin(Visitor))
    lunar = with_robot(built, {"parameters.g": 1.62})
    assert lunar.robot_of("exact").mechanism.world.g == 1.62
    assert lunar.robot_of("engine").mechanism.world.g == built.world.g != 1.62


def test_a_built_in_robots_class_has_its_controllers():
    robot = type(load_scenario("gyrobot/release").robot)
    scenario = load_scenario({"robot": robot, "duration": 1, "controller": {"use": "pd"}})
    assert scenario.controller.name == "gyrobot/pd"


def test_equations_and_an_estimator_may_be_objects():
    class Heavier(cosim.Equations):
        states = ("axle", "axle_rate")

        def __init__(self, inertia=0.02):
            self.inertia = inertia

        def derivative(self, x, u):
            return [x.axle_rate, u.axle_torque / self.inertia]

    class Biased:
        def estimate(self, t, samples):
            return {"axle": 0.0, "axle_rate": 0.03}

    assert final_rate(spin(published=Heavier), "published") == pytest.approx(0.5)
    assert final_rate(spin(published=Heavier(0.04)), "published") == pytest.approx(0.25)
    sensed = spin(controller=lambda t, y: y.axle_rate, estimator=Biased())
    sensed["sensors"] = [{"kind": "encoder", "joint": "axle"}]
    assert final_rate(sensed) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (42, "a scenario is a built-in name, .* or a cosim.Scenario, not 42"),
        (spin(robot=Constant), "robot: a robot is a subclass .* not the class Constant"),
        (spin(robot=42), "robot: a robot is a subclass .* not 42"),
        (spin(controller=42), "controller.use: a controller is .* not 42"),
        (spin(published=42), "published.use: .* a class or an instance, not 42"),
        (spin(elements=[print]), "an element is .* not the function print"),
        (spin(robot=kit.NewRobot), "robot: NewRobot lacks the methods assemble"),
        (spin(controller=lambda y: 0), r"controller.use: a controller is a function \(t, y\)"),
        (spin(controller=Disc()), "a controller is .* not an instance of Disc"),
        (spin(controller={"use": Constant(), "torque": 1}), "torque: an instance is already"),
        (spin(controller=Constant(threading.Lock())), "cannot be copied .* Give a class"),
        (spin(published=Constant), "published.use: the class needs `states`"),
        (spin(published=lambda x, u: x), "published.use: .*a class or an instance"),
        (spin(linear=Constant), "linear.use: name a linear system"),
        (spin(duration=print), "duration: "),
        (spin(durration=1), "durration: unknown key"),
    ],
)
def test_a_wrong_type_is_told_what_is_accepted(scenario, message):
    with pytest.raises(InputError, match=message):
        load_scenario(scenario)


def test_an_option_annotated_as_an_array_is_one():
    def law(t, y, gains: np.ndarray):
        return -gains @ [1.0, 1.0]

    assert final_rate(spin(controller={"use": law, "gains": -np.ones(2) / 100})) == pytest.approx(1)


def test_elements_are_instances_or_classes_whose_keys_can_be_set():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Brake(kit.Element):
        torque: float = kit.quantity("N m", default=0.002)

        def act(self, motion, state, command):
            return kit.Action(efforts={"axle": -self.torque})

    braked = spin(elements=[Brake(name="a"), {"use": Brake, "name": "b", "torque": "8 mNm"}])
    assert final_rate(braked) == pytest.approx(0.5)
    assert final_rate(braked, overrides={"elements[0].torque": 0.007}) == pytest.approx(0.25)


def test_a_result_of_a_bare_mechanism_pickles():
    result = cosim.run(spin(disc()), plant="exact")
    assert pickle.loads(pickle.dumps(result)).verdict == result.verdict


def test_overrides_must_be_a_mapping():
    with pytest.raises(InputError, match="overrides are a mapping"):
        cosim.run(spin(), overrides=["duration=1"])


def test_a_typed_scenario_is_an_immutable_value():
    initial = {"axle": "30 deg"}
    stated = cosim.Scenario(robot=Disc, duration=0.5, initial=initial, controller=Constant)
    initial["axle"] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        stated.duration = 1
    with pytest.raises(TypeError):
        stated.initial["axle"] = 0
    stronger = stated.changed({"controller.torque": 0.04})
    assert (final_rate(stated), final_rate(stronger)) == pytest.approx((1.0, 2.0))
    assert stated == cosim.Scenario.read(spin(duration=0.5, initial={"axle": "30 deg"})) != stronger


def test_building_leaves_a_spec_as_it_was_and_errors_name_its_line(tmp_path):
    (tmp_path / "law.py").write_text("def law(t, y, torque=0.02):\n    return torque\n")
    file = tmp_path / "spin.toml"
    file.write_text('format = 1\nduration = 0.5\n[controller]\nuse = "law.py:law"\nrate = -1\n')
    stated = dataclasses.replace(cosim.Scenario.read(file), robot=Disc)
    with pytest.raises(InputError, match=r"spin.toml, line 5, controller.rate"):
        build(stated)
    stated = pickle.loads(pickle.dumps(stated.changed({"controller.rate": 100})))
    before = to_document(stated).data
    assert build(stated).spec.controller["use"] == f"{tmp_path / 'law.py'}:law"
    assert to_document(stated).data == before
    assert final_rate(stated) == pytest.approx(1.0)
    with pytest.raises(InputError, match=r"spin.toml, --set duration"):
        build(dataclasses.replace(stated, duration=-1))


def test_a_saved_result_says_that_it_cannot_be_repeated(tmp_path):
    cosim.run(spin(disc(), lambda t, y: 0.02), plant="exact", out=tmp_path / "out")
    saved, file = cosim.load(tmp_path / "out"), tmp_path / "out/scenario.toml"
    assert "given as robot, controller.use" in saved.warnings[-1]
    assert file.read_text().startswith("# This cannot be repeated from its folder")
    with pytest.raises(InputError, match=r"line \d+, robot: .* was given from Python"):
        cosim.run(file)
    again = {"robot": disc(), "controller.use": Constant}
    assert final_rate(file, overrides=again) == saved.runs["exact"]["axle_rate"][-1]


def test_a_mapping_without_objects_can_be_repeated(tmp_path):
    plain = {"robot": "qball2", "duration": 0.05, "initial": {"z": np.float32(2)}}
    first = cosim.run(plain, plant="exact")
    (tmp_path / "again.toml").write_text(first.resolved_scenario)
    again = cosim.run(tmp_path / "again.toml", plant="exact")
    assert not any("repeated" in warning for warning in first.warnings)
    assert np.array_equal(first.runs["exact"].data, again.runs["exact"].data)


@pytest.mark.slow
def test_a_study_sends_objects_to_its_workers_and_never_reuses_their_runs(tmp_path):
    def sweep(torque):
        return cosim.Study(
            scenario=cosim.Scenario(robot=disc(), duration=0.5),
            plant="exact",
            variables={"law": {"keys": "controller", "values": [once(), lambda t, y: torque]}},
            metrics=["axle_rate_final"],
        )

    found = cosim.study(sweep(0.04), jobs=2, out=tmp_path / "out")
    assert [row["law"] for row in found.rows] == ["law", "lambda"]
    assert [row.finding.metrics["axle_rate_final"] for row in found.rows] == pytest.approx([1, 2])
    assert "scenario.robot" in found.warnings[-1]
    (tmp_path / "study.toml").write_text(found.resolved_study)
    with pytest.raises(InputError, match="was given from Python"):
        cosim.study(tmp_path / "study.toml")
    again = cosim.study(sweep(0.06), jobs=1, out=tmp_path / "out")
    assert again.reused == 0
    assert again.rows[1].finding.metrics["axle_rate_final"] == pytest.approx(3)
