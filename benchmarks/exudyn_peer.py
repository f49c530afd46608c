"""Computes the answers that `cosim verify` holds the governor and the slider-crank to.

Exudyn gets free bodies and joints between them, where cosim has a tree, and nothing here reads
cosim or its URDFs. The data are those of the IFToMM library of multibody benchmark problems.

    python benchmarks/exudyn_peer.py > cosim/workflows/verify/exudyn.toml
"""

import math
from collections.abc import Callable
from typing import Any

import exudyn
import numpy as np
from exudyn.rigidBodyUtilities import InertiaCuboid, RigidBodyInertia, RotationMatrixY
from exudyn.utilities import SensorBody

GRAVITY = [0, 0, -9.81]
STEPS = (2e-4, 1e-4, 5e-5)  # [s]
SAMPLE = 0.002  # [s]
X, Y, Z = np.eye(3)
Output = exudyn.OutputVariableType


# By signal: the body, what its sensor reads, and what turns those rows into the signal.
Signals = dict[str, tuple[Any, Any, Callable[[Any], Any]]]
Problem = Callable[[Any], Signals]


def governor(system: Any) -> Signals:
    """Two arms with a 5 kg ball each hang from a spinning shaft, and lift a sleeve by springs."""
    spin, droop = 2 * math.pi * Z, math.radians(30)

    def body(inertia: Any, at: Any, rotation: Any = None) -> Any:
        return system.CreateRigidBody(
            inertia=inertia,
            referencePosition=at,
            referenceRotationMatrix=np.eye(3) if rotation is None else rotation,
            initialVelocity=np.cross(spin, at),
            initialAngularVelocity=spin,
            gravity=GRAVITY,
        )

    shaft = body(InertiaCuboid(3000, [0.01, 0.01, 1]), 0.5 * Z)
    sleeve = body(InertiaCuboid(3000, [0.1, 0.1, 0.1]), 0.5 * Z)
    system.CreateRevoluteJoint(itemNumbers=[system.CreateGround(), shaft], position=0 * Z, axis=Z)
    system.CreatePrismaticJoint(itemNumbers=[shaft, sleeve], position=0.5 * Z, axis=Z)
    rod = InertiaCuboid(3000, [1, 0.01, 0.01])
    mass = rod.mass + 5
    centre = (rod.mass * 0.5 + 5) / mass  # from the hinge
    spread = rod.mass * (centre - 0.5) ** 2 + 5 * (1 - centre) ** 2
    inertia = RigidBodyInertia(mass, rod.inertiaTensor + np.diag([0, spread, spread]))
    for side in (1, -1):
        hinge, rotation = 0.05 * side * X + Z, RotationMatrixY(side * droop)
        arm = body(inertia, hinge + rotation @ (side * centre * X), rotation)
        system.CreateRevoluteJoint(itemNumbers=[shaft, arm], position=hinge, axis=Y)
        system.CreateSpringDamper(
            itemNumbers=[sleeve, arm],
            localPosition0=0.05 * side * X,
            localPosition1=side * (0.5 - centre) * X,
            referenceLength=0.5,
            stiffness=8e5,
            damping=4e4,
        )
    return {
        "sleeve": (sleeve, Output.Position, lambda rows: rows[:, 2]),
        "shaft_rate": (shaft, Output.AngularVelocity, lambda rows: rows[:, 2]),
    }


def slider_crank(system: Any) -> Signals:
    """A crank about x drives a slider along x, by a rod with a ball and a universal joint."""
    pivot, pin, wrist = np.array([[0, 0.1, 0.12], [0, 0.1, 0.2], [0.2, 0, 0]])
    along = (pin - wrist) / 0.3
    across = np.cross(along, X) / np.linalg.norm(np.cross(along, X))
    ground = system.CreateGround()
    crank = system.CreateRigidBody(
        inertia=RigidBodyInertia(0.12, np.diag([1e-4, 1e-4, 1e-5])),
        referencePosition=(pivot + pin) / 2,
        initialVelocity=[0, -0.24, 0],
        initialAngularVelocity=6 * X,
        gravity=GRAVITY,
    )
    rod = system.CreateRigidBody(
        inertia=RigidBodyInertia(0.5, np.diag([4e-4, 4e-3, 4e-3])),
        referencePosition=(pin + wrist) / 2,
        referenceRotationMatrix=np.column_stack([along, across, np.cross(along, across)]),
        initialVelocity=[0.12, -0.24, 0],
        initialAngularVelocity=[1.92, -0.96, 0.48],
        gravity=GRAVITY,
    )
    slider = system.CreateRigidBody(
        inertia=RigidBodyInertia(2, 1e-4 * np.eye(3)),
        referencePosition=wrist,
        initialVelocity=0.24 * X,
        gravity=GRAVITY,
    )
    system.CreateRevoluteJoint(itemNumbers=[ground, crank], position=pivot, axis=X)
    system.CreatePrismaticJoint(itemNumbers=[ground, slider], position=wrist, axis=X)
    system.CreateSphericalJoint(itemNumbers=[crank, rod], position=pin)
    # This keeps the slider's x axis square to the rod's `across`, as the rod's first spin implies.
    system.CreateGenericJoint(
        itemNumbers=[slider, rod],
        position=wrist,
        rotationMatrixAxes=np.column_stack([X, across, np.cross(X, across)]),
        constrainedAxes=[1, 1, 1, 0, 0, 1],
    )
    return {
        "slider": (slider, Output.Position, lambda rows: rows[:, 0]),
        "crank": (
            crank,
            Output.Position,
            lambda rows: np.unwrap(np.arctan2(pivot[1] - rows[:, 1], rows[:, 2] - pivot[2])),
        ),
    }


def solve(problem: Problem, times: list[float], step: float) -> dict[str, Any]:
    container = exudyn.SystemContainer()
    system = container.AddSystem()
    signals = problem(system)
    sensors = [
        system.AddSensor(SensorBody(bodyNumber=body, outputVariableType=kind, storeInternal=True))
        for body, kind, _ in signals.values()
    ]
    system.Assemble()
    settings = exudyn.SimulationSettings()
    settings.solution.file.write = False
    settings.solution.sensors.writePeriod = SAMPLE
    integration = settings.timeIntegration
    integration.endTime, integration.numberOfSteps = times[-1], round(times[-1] / step)
    integration.verboseMode = 0
    integration.newton.useModifiedNewton = True
    integration.newton.relativeTolerance = 1e-10
    integration.generalizedAlpha.spectralRadius = 0.8
    system.SolveDynamic(settings)
    found = {}
    for (name, (_, _, read)), sensor in zip(signals.items(), sensors, strict=True):
        rows = system.GetSensorStoredData(sensor)
        found[name] = np.interp(times, rows[:, 0], read(rows[:, 1:]))
    return found


def print_answers(name: str, problem: Problem, times: list[float]) -> None:
    """The method is of second order, so two steps extrapolate, and a third shows what is left."""
    coarse, middle, fine = (solve(problem, times, step) for step in STEPS)
    for signal in fine:
        rough, best = (
            (4 * b[signal] - a[signal]) / 3 for a, b in ((coarse, middle), (middle, fine))
        )
        print(f"\n[{name}.{signal}]\ntimes = {times}\nvalues = {best.round(9).tolist()}")
        print(f"uncertainty = {max(np.abs(best - rough).max(), 1e-9):.0e}")


if __name__ == "__main__":
    print(f"# Computed with Exudyn {exudyn.__version__} by benchmarks/exudyn_peer.py, in SI units.")
    print(f"# Generalised alpha at steps of {STEPS} s, extrapolated to a step of zero.")
    print_answers("governor", governor, [1, 10])
    print_answers("slider-crank", slider_crank, [1, 5])
