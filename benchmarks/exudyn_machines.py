"""The squeezer and the governor in Exudyn, in each formulation that linkages.py may race."""

import math
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

os.environ["EXUDYN_MODULE"] = "fast"  # its build with AVX2 and no range checks

import exudyn
from exudyn import itemInterface as items
from exudyn_peer import GRAVITY, Output, governor

from cosim.base.signals import Array

# The sensors, and what turns their rows at the times compared into the answers.
Probe: TypeAlias = tuple[list[Any], Callable[[Array], Array]]
Machine: TypeAlias = Callable[[Any], Probe]


class Link(NamedTuple):
    parent: int
    pivot: complex  # in the parent's frame
    centre: complex
    mass: float
    inertia: float
    angle: float  # from the parent, at the start


# Andrews' squeezer, in the order of `SQUEEZER_ANGLES`. A point in its plane is x + iy.
_LINKS = (
    Link(-1, 0, 0.00092, 0.04325, 2.194e-6, -0.0617138900142764),
    Link(0, 0.007, -0.0115, 0.00365, 4.41e-7, 0),
    Link(-1, -0.03635 + 0.03273j, 0.01043 - 0.01874j, 0.02373, 5.255e-6, 0.4552798191630704),
    Link(-1, -0.06934 - 0.00227j, 0.02308 + 0.00916j, 0.0705, 1.169e-5, 0.4873649795438426),
    Link(3, 0.04, -0.00579j, 0.00706, 5.667e-7, 0.2226683901658859),
    Link(-1, -0.06934 - 0.00227j, 0.00449 - 0.01228j, 0.05498, 1.912e-5, 1.2305474445498212),
    Link(5, -0.04j, 0.00579, 0.00706, 5.667e-7, -0.2226683901658859),
)
_PIN, _PINNED = (1, -0.028), ((2, -0.035j), (4, -0.02j), (6, 0.02))
_SPRING_ENDS = (2, 0.02 - 0.018j), (-1, 0.014 + 0.072j)
_SPRING, _TORQUE = {"stiffness": 4530, "referenceLength": 0.07785}, 0.033


class Settings(NamedTuple):
    machine: Machine
    solver: str = "GeneralizedAlpha"
    radius: float = 0.9  # the spectral radius of generalised alpha
    newton: float = 1e-8  # its relative tolerance
    modified: bool = True  # Newton's method keeps its Jacobian while that serves
    linear: str = "EXUdense"
    tolerance: float | None = None  # for an explicit solver to choose its own steps
    on_increment: bool = False  # Newton's method judges its increment, and not the residual


class Run(NamedTuple):
    solving: float  # [s] of CPU time
    whole: float  # with building and assembling
    answers: Array  # NaN if it failed


def _xyz(point: complex) -> list[float]:
    return [point.real, point.imag, 0.0]


def squeezer_bodies(system: Any) -> Probe:
    """Seven free planar bodies and ten pins."""
    bodies, nodes = {-1: system.AddObject(items.ObjectGround())}, []
    frames: dict[int, tuple[complex, float]] = {-1: (0, 0)}
    for index, link in enumerate(_LINKS):
        origin, angle = frames[link.parent]
        origin, angle = frames[index] = origin + link.pivot * np.exp(1j * angle), angle + link.angle
        centre = origin + link.centre * np.exp(1j * angle)
        node = items.NodeRigidBody2D(referenceCoordinates=[centre.real, centre.imag, angle])
        nodes.append(system.AddNode(node))
        body = items.ObjectRigidBody2D(mass=link.mass, inertia=link.inertia, nodeNumber=nodes[-1])
        bodies[index] = system.AddObject(body)

    def markers(*ends: tuple[int, complex]) -> list[Any]:
        places = [(bodies[i], _xyz(at - (_LINKS[i].centre if i >= 0 else 0))) for i, at in ends]
        return [system.AddMarker(items.MarkerBodyPosition("", *place)) for place in places]

    hinges = [((link.parent, link.pivot), (index, 0)) for index, link in enumerate(_LINKS)]
    for ends in [*hinges, *((_PIN, other) for other in _PINNED)]:
        system.AddObject(items.ObjectJointRevolute2D(markerNumbers=markers(*ends)))
    system.AddObject(items.SpringDamper(markerNumbers=markers(*_SPRING_ENDS), **_SPRING))
    crank = system.AddMarker(items.MarkerNodeCoordinate(nodeNumber=nodes[0], coordinate=2))
    system.AddLoad(items.LoadCoordinate(markerNumber=crank, load=_TORQUE))

    def angles(rows: Array) -> Array:
        turned = np.append(rows[-1, 2::3], 0)
        return np.array([k.angle + turned[i] - turned[k.parent] for i, k in enumerate(_LINKS)])

    return [_sensor(node, Output.Coordinates) for node in nodes], angles


def squeezer_tree(system: Any) -> Probe:
    """Seven joint angles, and three pins that close the loops."""
    start = [link.angle for link in _LINKS]
    node, tree = _tree(
        system,
        start,
        [0.0] * 7,
        ["RevoluteZ"] * 7,
        [(k.parent, _xyz(k.pivot), _xyz(k.centre), k.mass, [k.inertia] * 3) for k in _LINKS],
        jointForceVector=[_TORQUE] + [0.0] * 6,
    )
    ground = system.AddObject(items.ObjectGround())

    def marker(link: int, at: complex) -> Any:
        if link < 0:
            return system.AddMarker(items.MarkerBodyPosition("", ground, _xyz(at)))
        return system.AddMarker(items.MarkerKinematicTreeRigid("", tree, link, _xyz(at)))

    for other in _PINNED:
        ends = [marker(*_PIN), marker(*other)]
        system.AddObject(items.ObjectJointSpherical(markerNumbers=ends, constrainedAxes=[1, 1, 0]))
    ends = [marker(*end) for end in _SPRING_ENDS]
    system.AddObject(items.SpringDamper(markerNumbers=ends, **_SPRING))
    return [_sensor(node, Output.Coordinates)], lambda rows: rows[-1] + start


def governor_bodies(system: Any) -> Probe:
    """Four free bodies and their joints."""
    sensors = [
        items.SensorBody(
            bodyNumber=body, outputVariableType=kind, storeInternal=True, writeToFile=False
        )
        for body, kind, _ in governor(system).values()
    ]
    return sensors, lambda rows: rows[:, [2, 5]].T.ravel()


def governor_tree(system: Any) -> Probe:
    """Four joint coordinates and no constraints, so that the explicit solvers apply too."""
    centre, droop = (0.3 * 0.5 + 5) / 5.3, math.radians(30)
    across = 0.0250025 + 0.3 * (centre - 0.5) ** 2 + 5 * (1 - centre) ** 2
    arms = [(0, [0.05 * s, 0, 1], [centre * s, 0, 0], 5.3, [5e-6, across, across]) for s in (1, -1)]
    node, tree = _tree(
        system,
        [0, 0.5, droop, -droop],
        [math.tau, 0, 0, 0],
        ["RevoluteZ", "PrismaticZ", "RevoluteY", "RevoluteY"],
        [
            (-1, [0, 0, 0], [0, 0, 0.5], 0.3, [0.0250025, 0.0250025, 5e-6]),
            (0, [0, 0, 0], [0, 0, 0], 3, [0.005] * 3),
            *arms,
        ],
        gravity=GRAVITY,
    )
    for arm, side in ((2, 1), (3, -1)):
        ends = [
            system.AddMarker(items.MarkerKinematicTreeRigid("", tree, link, [side * out, 0, 0]))
            for link, out in ((1, 0.05), (arm, 0.5))
        ]
        law = {"referenceLength": 0.5, "stiffness": 8e5, "damping": 4e4}
        system.AddObject(items.SpringDamper(markerNumbers=ends, **law))
    sensors = [_sensor(node, kind) for kind in (Output.Coordinates, Output.Coordinates_t)]
    return sensors, lambda rows: np.concatenate([rows[:, 1] + 0.5, rows[:, 4]])


def _sensor(node: Any, kind: Any) -> Any:
    return items.SensorNode(
        nodeNumber=node, outputVariableType=kind, storeInternal=True, writeToFile=False
    )


def _tree(
    system: Any,
    start: list[float],
    rates: list[float],
    joints: list[str],
    links: list[tuple[Any, ...]],
    **more: Any,
) -> tuple[Any, Any]:
    """Each link is its parent, its joint's place, its centre, its mass and its moments."""
    count = len(start)
    node = system.AddNode(items.NodeGenericODE2("", start, [0.0] * count, rates, count))
    parents, offsets, centres, masses, moments = map(list, zip(*links, strict=True))
    tree = items.ObjectKinematicTree(
        nodeNumber=node,
        jointTypes=[getattr(exudyn.JointType, joint) for joint in joints],
        linkParents=parents,
        jointTransformations=exudyn.Matrix3DList([np.eye(3)] * count),
        jointOffsets=exudyn.Vector3DList(offsets),
        linkInertiasCOM=exudyn.Matrix3DList([np.diag(each) for each in moments]),
        linkCOMs=exudyn.Vector3DList(centres),
        linkMasses=masses,
        **more,
    )
    return node, system.AddObject(tree)


def solve(settings: Settings, times: list[float], steps: int) -> Run:
    """The answers at `times`, which are multiples of the first."""
    began = time.process_time()
    container = exudyn.SystemContainer()
    system = container.AddSystem()
    described, answers = settings.machine(system)
    sensors = [system.AddSensor(sensor) for sensor in described]
    system.Assemble()
    options = _options(settings, times, steps)
    explicit = settings.solver not in ("GeneralizedAlpha", "TrapezoidalIndex2")
    solver = exudyn.MainSolverExplicit() if explicit else exudyn.MainSolverImplicitSecondOrder()
    built = time.process_time()
    try:
        solved = solver.SolveSystem(system, options)
    except (RuntimeError, ValueError):
        solved = False
    ended = time.process_time()
    if not solved:
        return Run(ended - built, ended - began, np.array(math.nan))
    stored = [system.GetSensorStoredData(sensor) for sensor in sensors]
    rows = [np.interp(times, each[:, 0], column) for each in stored for column in each.T[1:]]
    return Run(ended - built, ended - began, answers(np.transpose(rows)))


def _options(settings: Settings, times: list[float], steps: int) -> Any:
    exudyn.config.printToConsole = False
    options = exudyn.SimulationSettings()
    options.solution.file.write = False
    # A solver that chooses its steps does not land on the times, so each step is kept.
    options.solution.sensors.writePeriod = 0 if settings.tolerance else times[0]
    options.linearSolver.solverType = getattr(exudyn.LinearSolverType, settings.linear)
    integration = options.timeIntegration
    integration.solverType = getattr(exudyn.DynamicSolverType, settings.solver)
    integration.endTime, integration.numberOfSteps = times[-1], steps
    integration.adaptiveStep = integration.automaticStepSize = settings.tolerance is not None
    integration.absoluteTolerance = integration.relativeTolerance = settings.tolerance or 0
    integration.explicit.computeEndOfStepAccelerations = False
    alpha, newton = integration.generalizedAlpha, integration.newton
    alpha.spectralRadius = settings.radius
    alpha.useNewmark = alpha.useIndex2Constraints = settings.solver == "TrapezoidalIndex2"
    newton.useModifiedNewton, newton.relativeTolerance = settings.modified, settings.newton
    newton.residualMode = int(settings.on_increment)
    return options
