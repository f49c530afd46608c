"""Several robots in one PyBullet world."""

import math
from contextlib import closing
from dataclasses import replace

import machines
import numpy as np
import pytest

from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.springs import Spring
from cosim.mechanism.ties import Tie
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.team import EngineTeam
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point

PERIOD = machines.PERIOD
SPACE = World("free", g=0.0)


def run(members, duration, ties=(), halts=None, periods=None, **solver):
    """`members` gives each robot or mechanism with its start. Gives each one's signals by name."""
    robots = {
        name: MechanismRobot(robot) if isinstance(robot, Mechanism) else robot
        for name, (robot, _) in members.items()
    }
    periods = dict.fromkeys(robots, PERIOD) | (periods or {})
    with closing(EngineTeam(robots, periods, PERIOD, Solver(**solver), ties)) as team:
        team.reset({name: starting_point(robots[name], members[name][1]) for name in robots})
        rows = {name: [team.observe(name)] for name in robots}
        for beat in range(1, round(duration / PERIOD) + 1):
            found = team.advance()
            if halts is None:
                assert not found
            else:
                assert not halts.keys() & found.keys()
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
