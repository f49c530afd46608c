from dataclasses import replace

import numpy as np
import pytest
from machines import Y, gap, parallelogram, run
from pytest import approx

from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Loop, Mimic
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World

SKEWED = Inertia(1.0, np.diag([0.02, 0.03, 0.04]), Pose.from_rpy((0.02, 0, -0.2), (0.3, -0.5, 1)))


def geared(kind, parent, multiplier, mass=1.0):
    inertia = Inertia(mass, SKEWED.tensor * mass, SKEWED.frame)
    mimic = Mimic("lead", multiplier, 0.1)
    return Mechanism(
        "geared",
        (Link("base"), Link("a", inertia), Link("b", inertia)),
        (
            Joint("lead", "revolute", "base", "a", axis=Y),
            Joint("follow", kind, parent, "b", Pose((0.1, 0, -0.3)), (0.6, 0.8, 0), mimic=mimic),
        ),
    )


def four_bar(world):
    bars = parallelogram()
    links = (Link("base", SKEWED), *bars.links[1:3], Link("c", SKEWED))
    return replace(bars, links=links, world=World(world))


def slider_crank():
    """The loop closes on a link that is merged into another."""
    return Mechanism(
        "slider-crank",
        (Link("base"), *(Link(name, SKEWED) for name in ("a", "b", "c", "pin"))),
        (
            Joint("crank", "revolute", "base", "a", axis=Y),
            Joint("rod", "revolute", "a", "b", Pose((0, 0, -0.1)), Y),
            Joint("slide", "prismatic", "base", "c", Pose((0.4, 0, 0))),
            Joint("weld", "fixed", "c", "pin", Pose.from_rpy((0, 0, -0.2), (0, 0, np.pi / 2))),
        ),
        loops=(Loop("b", (0.4, 0, 0), "pin", (0, 0.05, 0.1)),),
    )


@pytest.mark.parametrize(
    ("mechanism", "initial"),
    [
        (geared("revolute", "base", -2.0), {"lead": 0.6}),
        (geared("revolute", "base", 50.0), {"lead": 0.06}),
        (geared("revolute", "a", 0.5, mass=1e5), {"lead": 0.6}),
        (geared("prismatic", "a", 0.2), {"lead": 0.6}),
        (four_bar("fixed"), {"crank": 0.6}),
        (four_bar("free"), {"crank": 0.3, "crank_rate": 1.0, "wz": 2.0}),
        (slider_crank(), {"crank": 0.6}),
    ],
)
def test_couplings_converge_on_the_exact_plant(mechanism, initial):
    names = [joint.name for joint in mechanism.movable_joints]
    exact = run(mechanism, "exact", initial, 0.4)
    coarse, fine = (run(mechanism, "engine", initial, 0.4, step=h) for h in (5e-4, 2.5e-4))
    assert gap(coarse, exact, *names) / gap(fine, exact, *names) == approx(2, abs=0.1)
    limit = {name: 2 * fine[name] - coarse[name] for name in names}
    assert gap(limit, exact, *names) < 1e-4 * max(np.ptp(exact[name]) for name in names)
