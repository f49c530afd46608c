"""`exact` against the usual way by hand: SymPy's mechanics, lambdify and SciPy's solve_ivp.

Both run a triple pendulum and sample it at 200 Hz. Each takes its fastest settings that stay within
a microradian of a reference run. The peer gets Kane's method, common subexpressions, scalar `math`
functions, a symbolic solve, and a choice of three integrators. Deriving and compiling the equations
is left out for both.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from measuring import Row, at_least, best_of, cpu_time, table
from scipy.integrate import solve_ivp
from sympy.physics import mechanics as me

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import GRAVITY
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.plant import ModelPlant
from cosim.robot.generic.robot import MechanismRobot

MASS, LENGTH, INERTIA = 1.0, 0.4, 0.015  # of each link; assumed
START = [0.9, -0.4, 0.3, 0.0, 0.0, 0.0]
PERIOD, TICKS, ALLOWED = 0.005, 600, 1e-6
TOLERANCES = [10.0**-power for power in range(3, 12)]
Run = Callable[[], Array]


def torque(x: Any) -> float:
    return float(-2.0 * x[0] - 0.1 * x[3])


def our_plant(tolerance: float) -> Callable[[bool], Array]:
    rod = Inertia.diagonal(MASS, (INERTIA,) * 3, (0, 0, -LENGTH / 2))
    links = (Link("link0"), *(Link(f"link{i + 1}", rod) for i in range(3)))
    joints = tuple(
        Joint(f"q{i}", "revolute", f"link{i}", f"link{i + 1}", Pose((0, 0, -drop)), (0, 1, 0))
        for i, drop in enumerate((0.0, LENGTH, LENGTH))
    )
    robot = MechanismRobot(Mechanism("chain", links, joints, actuators=(Motor(name="q0"),)))
    plant = ModelPlant(exact_model(robot), PERIOD, tolerance)

    def run(controlled: bool) -> Array:
        plant.reset(robot.reading(START))
        samples = [plant.observe()]
        for _ in range(TICKS):
            plant.advance([torque(samples[-1]) if controlled else 0.0])
            samples.append(plant.observe())
        return np.array(samples)[:, :3]

    return run


def peer_equations() -> Any:
    q, v, drive = me.dynamicsymbols("q:3"), me.dynamicsymbols("v:3"), sp.Symbol("drive")
    ground, pivot = me.ReferenceFrame("N"), me.Point("O")
    pivot.set_vel(ground, 0)
    origin, bodies, loads = pivot, [], []
    for i in range(3):
        frame = ground.orientnew(f"F{i}", "Axis", (sum(q[: i + 1]), ground.y))
        frame.set_ang_vel(ground, sum(v[: i + 1]) * ground.y)
        centre = pivot.locatenew(f"C{i}", -LENGTH / 2 * frame.z)
        tip = pivot.locatenew(f"P{i}", -LENGTH * frame.z)
        centre.v2pt_theory(pivot, ground, frame)
        tip.v2pt_theory(pivot, ground, frame)
        inertia = me.inertia(frame, INERTIA, INERTIA, INERTIA)
        bodies.append(me.RigidBody(f"B{i}", centre, frame, MASS, (inertia, centre)))
        loads.append((centre, -MASS * GRAVITY * ground.z))
        if pivot is origin:
            loads.append((frame, drive * ground.y))
        pivot = tip
    kane = me.KanesMethod(ground, q, v, [a.diff() - b for a, b in zip(q, v, strict=True)])
    kane.kanes_equations(bodies, loads)
    slopes = [*v, *kane.mass_matrix.LUsolve(kane.forcing)]
    scalar = sp.lambdify([[*q, *v], drive], slopes, "math", cse=True)
    return lambda _, x, u: scalar(x.tolist(), u)


def peer_run(slope: Any, method: str, tolerance: float, controlled: bool) -> Array:
    solve = partial(solve_ivp, slope, method=method, rtol=tolerance, atol=tolerance)
    if not controlled:
        t = PERIOD * np.arange(TICKS + 1)
        return np.array(solve((0, t[-1]), START, t_eval=t, args=(0.0,)).y[:3].T)
    samples = [np.array(START)]
    for _ in range(TICKS):
        x = samples[-1]
        samples.append(solve((0, PERIOD), x, first_step=PERIOD, args=(torque(x),)).y[:, -1])
    return np.array(samples)[:, :3]


def contest(slope: Any, controlled: bool) -> tuple[float, str]:
    reference = peer_run(slope, "DOP853", 1e-13, controlled)

    def accurate(run: Run) -> bool:
        return bool(np.abs(run() - reference).max() <= ALLOWED)

    ours = next(filter(accurate, (partial(our_plant(t), controlled) for t in TOLERANCES)))
    peers: dict[str, Run] = {}
    for method in ("RK45", "DOP853", "LSODA"):
        runs = (partial(peer_run, slope, method, t, controlled) for t in TOLERANCES)
        if run := next(filter(accurate, runs), None):
            peers[method] = run
    contestants: list[Run] = [ours, *peers.values()]
    mine, *theirs = best_of(5, *(partial(cpu_time, run) for run in contestants))
    best, method = min(zip(theirs, peers, strict=True))
    return best / mine, f" ({mine * 1e3:.1f} ms against {best * 1e3:.1f} ms with {method})"


def rows() -> list[Row]:
    slope = peer_equations()
    (closed, closed_note), (free, free_note) = contest(slope, True), contest(slope, False)
    return [
        at_least("`exact` faster than SymPy, under a 200 Hz controller", closed, 10, closed_note),
        at_least("`exact` faster than SymPy, swinging freely", free, 10, free_note),
    ]


if __name__ == "__main__":
    print(table(rows()))
