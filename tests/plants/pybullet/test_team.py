"""Several robots in one PyBullet world."""

import math
from contextlib import closing
from dataclasses import replace

import machines
import numpy as np
import pytest

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.disturbances import Push
from cosim.mechanism.elements.springs import Spring
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape, Sphere
from cosim.mechanism.ties import Tie
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet import robot as engine_robot
from cosim.plants.pybullet.team import EngineTeam
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.scenario.toml.team import load_any
from cosim.simulation.loop import simulate
from cosim.simulation.team.loop import simulate_team

PERIOD = machines.PERIOD
SPACE, FLOOR = World("free", g=0.0), World("floor")


def run(members, duration, ties=(), halts=None, periods=None, inputs=None, **solver):
    """`members` gives each robot or mechanism with its start. Gives each one's signals by name."""
    robots = {
        name: MechanismRobot(robot) if isinstance(robot, Mechanism) else robot
        for name, (robot, _) in members.items()
    }
    periods = dict.fromkeys(robots, PERIOD) | (periods or {})
    with closing(EngineTeam(robots, periods, PERIOD, Solver(**solver), ties)) as team:
        team.reset({name: starting_point(robots[name], members[name][1]) for name in robots})
        rows = {name: [team.observe(name)] for name in robots}
        for name, held in (inputs or {}).items():
            team.hold(name, held)
        for beat in range(1, round(duration / PERIOD) + 1):
            found = team.advance()
            if halts is None:
                assert not found
            else:
                assert all(found[name].reason == "diverged" for name in halts.keys() & found.keys())
                halts |= found
            for name in robots:
                if not beat % round(periods[name] / PERIOD):
                    rows[name].append(team.observe(name))
        return {
            name: {
                signal.name: values
                for signal, values in zip(
                    (*robot.measurements, *team.diagnostics(name)),
                    np.transpose(rows[name]),
                    strict=True,
                )
            }
            for name, robot in robots.items()
        }


def ball(restitution=0.0, friction=0.0, mass=1.0, world=SPACE):
    """Solid, with a radius of 0.1 m."""
    one = machines.ball(world, restitution)
    inertia = replace(one.links[0].inertia, mass=mass, tensor=np.eye(3) * 0.004 * mass)
    return replace(one, links=(replace(one.links[0], inertia=inertia, friction=friction),))


@pytest.mark.parametrize(("one", "other"), [(1.0, 1.0), (0.8, 0.5), (0.9, 0.0)])
def test_two_balls_part_at_the_product_of_their_restitutions(one, other):
    members = {"a": (ball(one), {"vx": 1}), "b": (ball(other, mass=3.0), {"x": 0.2231})}
    a, b = run(members, 0.05).values()
    impulse = (1 + one * other) * 3 / 4
    assert a["vx"] + 3 * b["vx"] == pytest.approx(1.0, abs=1e-12)
    assert b["vx"][-1] == pytest.approx(impulse / 3, abs=1e-7)
    # The blow lasts one step, between two samples.
    for each in (a, b):
        assert each["robot_contact_force"].sum() * PERIOD == pytest.approx(3 * b["vx"][-1])


def test_a_tie_swings_two_balls_as_their_reduced_mass():
    spring = Spring(name="tie", link="a.ball", other="b.ball", length=1.0, stiffness=300.0)
    members = {"a": (ball(), {}), "b": (ball(mass=3.0), {"x": 1.2})}
    a, b = run(members, 0.5, [Tie(spring)], periods={"b": 2 * PERIOD}).values()
    stretch = 0.2 * np.cos(math.sqrt(300 / 0.75) * PERIOD * np.arange(101))
    assert a["tie_length"] - 1 == pytest.approx(stretch, abs=6e-4)  # half a step's lead
    assert a["tie_force"][::2] == pytest.approx(300 * (b["x"] - a["x"][::2] - 1))
    assert a["vx"][::2] + 3 * b["vx"] == pytest.approx(0.0, abs=1e-12)


@pytest.mark.parametrize(("one", "other", "sticks"), [(0.5, 0.2, False), (1.0, 0.9, True)])
def test_a_spinning_ball_throws_another_by_the_product_of_their_frictions(one, other, sticks):
    members = {
        "a": (ball(1.0, one), {"vx": 1, "wz": 20}),
        "b": (ball(0.5, other), {"x": 0.2101}),
    }
    a, b = run(members, 0.02).values()
    # Each ball's surface gains 7/2 of the speed that its centre does, and the slip was 2 m/s.
    sideways = 2 / 7 if sticks else one * other * 0.75
    assert b["vy"][-1] == pytest.approx(sideways, rel=2e-3)
    assert a["vy"] + b["vy"] == pytest.approx(0.0, abs=1e-12)
    assert b["wz"][-1] == pytest.approx(-sideways * 0.1 / 0.004, rel=2e-3)


def table():
    """An anchored slab 0.1 m high, with a friction of 0.8."""
    slab = Shape(Box((2, 2, 0.1)), Pose((0, 0, 0.05)))
    links = (
        Link("top", collisions=(slab,), friction=0.8),
        Link("fan", Inertia.diagonal(1, (1,) * 3)),
    )
    fan = Joint("fan", "revolute", "top", "fan")
    return Mechanism("table", links, (fan,), World("floor", anchored=True))


def test_a_brick_slides_straight_over_an_anchored_robot_which_is_not_its_ground():
    members = {"table": (table(), {}), "b": (machines.brick(), {"z": 0.125, "vx": 0.8, "vy": 0.6})}
    under, brick = run(members, 0.1).values()
    left = 1 - 0.8 * 0.5 * 9.81 * 0.1
    assert (brick["vx"][-1], brick["vy"][-1]) == pytest.approx((0.8 * left, 0.6 * left), rel=1e-3)
    for each in (under, brick):
        assert each["robot_contact_force"] == pytest.approx(9.81, rel=1e-4)
    assert not brick["brick_normal_force"].any()
    assert brick["contact_force"].max() < 1e-9


def test_touches_name_the_other_robot():
    robots = {"under": MechanismRobot(ball(world=FLOOR)), "over": MechanismRobot(ball(world=FLOOR))}
    with closing(EngineTeam(robots, dict.fromkeys(robots, PERIOD), PERIOD, Solver())) as team:
        heights = {"under": 0.1, "over": 0.3}
        team.reset({name: starting_point(robots[name], {"z": z}) for name, z in heights.items()})
        team.advance()
        found = {(name, t.other): t.normal[2] for name in robots for t in team.touches(name)}
    weights = {("under", ""): 2, ("under", "over.ball"): -1, ("over", "under.ball"): 1}
    assert found == pytest.approx({key: 9.81 * count for key, count in weights.items()}, rel=1e-4)


def with_loads(mechanism):
    """A member of a scenario, so that it reports its joints' loads."""
    return {"robot": mechanism, "record": {"loads": True}}


def test_a_joint_bears_what_another_robot_lays_or_hangs_on_it():
    tray = Link("tray", Inertia.diagonal(1, (1,) * 3), collisions=(Shape(Box((1, 1, 0.1))),))
    pivot = Joint("pivot", "revolute", "post", "tray", Pose((0, 0, 1)))
    stand = Mechanism("stand", (Link("post"), tray), (pivot,), World("floor", anchored=True))
    robots = {
        "stand": with_loads(stand),
        "laid": {"robot": ball(mass=2.0, world=FLOOR), "initial": {"x": 0.25, "z": 1.1502}},
        "hung": {"robot": ball(mass=3.0, world=FLOOR), "initial": {"z": 0.5}},
    }
    cable = {"link": "stand.tray", "other": "hung.ball", "stiffness": 294.3, "length": 0.4}
    team = load_any({"duration": 0.03, "robots": robots, "cables": [cable]})
    loads = simulate_team(team, "engine").robots["stand"]
    assert loads["pivot_reaction_force"][-1] == pytest.approx(6 * 9.81, rel=1e-4)
    assert loads["pivot_reaction_moment"][-1] == pytest.approx(0.25 * 2 * 9.81, rel=1e-4)


def test_robots_that_could_pass_through_each_other_halt_once_and_name_a_step_that_works():
    members = {"a": (ball(1.0), {"vx": 900}), "b": (ball(1.0), {"x": 1}), "c": (ball(), {"y": 90})}
    run(members, 0.02, halts=(halts := {}))
    assert halts.keys() == {"a", "b"}
    assert "'a.ball' meets 'b.ball' at 900" in halts["a"].detail
    step = PERIOD / math.ceil(PERIOD / halts["a"].longest)
    assert run(members, 0.01, step=step)["b"]["vx"][-1] == pytest.approx(900)


def test_a_robot_that_diverges_leaves_the_others_alone():
    start, rolling = {"z": 0.1, "vx": 1}, ball(friction=0.5, world=FLOOR)
    wild = replace(rolling, disturbances=(Push(link="ball"),))
    members = {"wild": (wild, start), "ball": (rolling, start | {"y": 5})}
    together = run(members, 0.1, halts=(halts := {}), inputs={"wild": [math.nan] * 3})["ball"]
    assert {name: halt.reason for name, halt in halts.items()} == {"wild": "diverged"}
    assert machines.gap(together, machines.run(rolling, "engine", start, 0.1), "x", "z") < 1e-12


def test_identical_robots_are_derived_once_and_move_apart(monkeypatch):
    made, derive = [], engine_robot.derive
    monkeypatch.setattr(engine_robot, "derive", lambda *given: made.append(1) or derive(*given))
    members = {f"r{n}": (ball(mass=2.0 + (n == 3)), {"y": n, "vx": n}) for n in range(4)}
    ends = [each["x"][-1] for each in run(members, 0.01).values()]
    assert len(made) == 2
    assert ends == pytest.approx([0, 0.01, 0.02, 0.03])


def test_a_sliding_face_keeps_its_own_friction_and_give_beside_a_bouncing_robot():
    start = {"vx": 0.8, "vy": 0.6}
    members = {
        "ball": (ball(0.5, world=FLOOR), {"y": 3, "z": 0.11}),
        "b": (machines.brick(), start),
    }
    bouncing, brick = run(members, 0.1).values()
    assert machines.gap(brick, machines.run(machines.brick(), "engine", start, 0.1), *"xyz") < 1e-8
    alone = machines.run(members["ball"][0], "engine", members["ball"][1], 0.1)
    assert machines.gap(bouncing, alone, "z", "vz") < 1e-8


def test_a_robot_strikes_itself_as_it_does_alone():
    tip = Shape(Sphere(0.05), Pose((0, 0, -0.3)))
    swing = machines.pendulum()
    links = Link("base", collisions=(tip,)), replace(swing.links[1], collisions=(tip,))
    keys = {"robot": replace(swing, links=links), "self_collision": [["base", "bob"]]}
    rack = Link("base", collisions=(tip.moved(Pose((5, 0, 0))),))
    robots = {
        "a": keys | {"initial": {"pivot": 0.4, "pivot_rate": -2}},
        "b": {"robot": replace(swing, links=(rack, swing.links[1]))},
    }
    team = load_any({"duration": 0.1, "robots": robots})
    together, alone = (
        simulate_team(team, "engine").robots["a"],
        simulate(team.members["a"], "engine"),
    )
    assert alone["bob_normal_force"].max() > 1
    for name in ("pivot", "bob_normal_force"):
        assert together[name] == pytest.approx(alone[name], abs=1e-7)
    assert not together["robot_contact_force"].any()


def test_two_gravities_are_refused():
    with pytest.raises(InputError, match="'a' and 'b' differ in their gravity"):
        run({"a": (ball(), {}), "b": (ball(world=FLOOR), {"x": 1})}, 0.0)


ROLLING = {
    "robot": "gyrobot",
    "initial": {"speed": 4.27, "lean": 0.05},
    "controller": {"use": "lqr"},
}
DROPPED = {
    "robot": "qball2",
    "initial": {"y": -8, "z": 0.4},
    "controller": {"rate": 1000, "use": "open-loop"},
}
FLYING = {
    "robot": "qball2",
    "initial": {"y": 8},
    "path": {"shape": "hover", "height": 1, "move": 2},
    "controller": {"use": "pid", "rate": 400},
}
BUMPS = {"height": 0.005, "spacing": 0.2, "extent": [1, 0.5], "centre": [1, 0], "seed": 1}
COASTING = {"robot": "wallbot", "initial": {"heading": 1, "speed": 1}}
OVER_THE_EDGE = {
    "robot": "wallbot",
    "initial": {"x": 1.0, "y": 1, "speed": 1},
    "controller": {"rate": 100},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"robots": {"a": ROLLING, "b": DROPPED, "c": FLYING}},
        {"robots": {"a": ROLLING, "b": DROPPED}, "ground": BUMPS},
        {"robots": {"a": COASTING, "b": OVER_THE_EDGE}},
    ],
    ids=["floor", "bumps", "wall"],
)
def test_a_far_robot_is_within_a_tenth_of_its_gap_of_itself_alone(keys):
    team = load_any({"duration": 0.4, **keys})
    together = simulate_team(team, "engine").robots
    for name, member in team.members.items():
        runs = together[name], simulate(member, "engine"), simulate(member, "exact")
        count = min(len(each["t"]) for each in runs)
        mine, alone, exact = (np.array([each[k][:count] for k in "xyz"]) for each in runs)
        assert count > 10
        assert np.abs(mine - alone).max() <= np.abs(exact - alone).max() / 10
