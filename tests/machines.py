"""Small mechanisms, and an open-loop run of any plant."""

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Loop, Skid, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape, Sphere
from cosim.mechanism.world import World
from cosim.plants.analytic.models import build_model
from cosim.plants.analytic.plant import ModelPlant
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.plant import EnginePlant
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point

Y = (0.0, 1.0, 0.0)
PERIOD = 0.005


def run(robot, plant, initial, duration, inputs=(), **solver):
    """Every measurement and diagnostic by name, sampled each period."""
    robot = MechanismRobot(robot) if isinstance(robot, Mechanism) else robot
    start = starting_point(robot, initial)
    if plant == "engine":
        plant = EnginePlant(robot, PERIOD, Solver(**solver))
    else:
        plant = ModelPlant(build_model(robot, plant, start), PERIOD, 1e-10)
    try:
        plant.reset(start)
        rows = [plant.observe()]
        for _ in range(round(duration / PERIOD)):
            plant.advance(inputs or [0.0] * len(robot.inputs))
            rows.append(plant.observe())
    finally:
        plant.close()
    names = [signal.name for signal in (*robot.measurements, *plant.diagnostics)]
    return dict(zip(names, np.transpose(rows), strict=True))


def gap(one, other, *names):
    return np.linalg.norm([one[name] - other[name] for name in names], axis=0).max()


def pendulum(actuators=(), g=9.81, **joint):
    """Its inertia about the pivot is 0.1 kg m², and m l is 0.3 kg m."""
    bob = Link("bob", Inertia.diagonal(1.0, (0.01,) * 3, (0, 0, -0.3)))
    pivot = Joint("pivot", "revolute", "base", "bob", axis=Y, **joint)
    world = World(g=g)
    return Mechanism("pendulum", (Link("base"), bob), (pivot,), world, actuators=actuators)


def disc(crown=0.002, friction=0.8):
    link = Link("disc", Inertia.diagonal(2.0, (0.02, 0.04, 0.02)), friction=friction)
    return Mechanism("disc", (link,), world=World("floor"), wheels=(Wheel("disc", 0.2, crown),))


def ball(world, restitution=0.5):
    inertia, shapes = Inertia.diagonal(1, (0.004,) * 3), (Shape(Sphere(0.1)),)
    link = Link("ball", inertia, collisions=shapes, restitution=restitution)
    return Mechanism("ball", (link,), world=world)


def brick(world=None):
    """1 kg, with a friction of 0.5."""
    sides = np.array((0.3, 0.1, 0.05))
    inertia = Inertia.diagonal(1.0, tuple((sides @ sides - sides**2) / 12))
    link = Link("brick", inertia, collisions=(Shape(Box((0.3, 0.1, 0.05))),), friction=0.5)
    return Mechanism("brick", (link,), world=world or World("floor"))


def vehicle(hubs, skids=(), crown=0.05):
    """A chassis on wheels of radius 0.05 m."""
    wheel = Inertia.diagonal(0.1, (1e-4, 2e-4, 1e-4))
    chassis = Link("chassis", Inertia.diagonal(2.0, (0.01, 0.02, 0.025), (0.05, 0.01, 0.01)))
    return Mechanism(
        "vehicle",
        (chassis, *(Link(name, wheel) for name in hubs)),
        tuple(Joint(n, "revolute", "chassis", n, Pose(at), Y) for n, at in hubs.items()),
        World("floor"),
        wheels=tuple(Wheel(name, 0.05, crown) for name in hubs),
        skids=skids,
    )


def cart(crown=0.05):
    skid = Skid("chassis", (0.2, 0.0, -0.02), 0.01)
    return vehicle({"left": (0, 0.1, 0), "right": (0, -0.1, 0)}, (skid,), crown)


def four_wheeler():
    corners = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
    return vehicle({name: (0.2 * x, 0.1 * y, 0) for name, (x, y) in corners.items()})


def parallelogram():
    """A four-bar hanging from two pivots 0.4 m apart."""
    hanging = Inertia.diagonal(1.0, (0.01, 0.01, 0.001), (0, 0, -0.1))
    level = Inertia.diagonal(1.0, (0.001, 0.01, 0.01), (0.2, 0, 0))
    return Mechanism(
        "four-bar",
        (Link("base"), Link("a", hanging), Link("b", level), Link("c", hanging)),
        (
            Joint("crank", "revolute", "base", "a", axis=Y),
            Joint("coupler", "revolute", "a", "b", Pose((0, 0, -0.2)), Y),
            Joint("rocker", "revolute", "base", "c", Pose((0.4, 0, 0)), Y),
        ),
        loops=(Loop("b", (0.4, 0, 0), "c", (0, 0, -0.2)),),
    )
