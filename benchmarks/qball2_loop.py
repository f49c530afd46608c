"""The QBall 2 on a circle at 200 Hz: cosim's loop beside RotorPy's, and beside bare PyBullet.

RotorPy (`pip install --no-deps rotorpy`) flies the same vehicle on the same path, under its own
SE(3) controller and integrator. Its aerodynamics are off, and it runs without its sensors,
estimator and recording, which favours it. The bare loop has cosim's model, step, controller and
rotor lag, and keeps no recording. A contestant that strays voids the race.

At 0.25 ms a period is 20 steps of PyBullet, and the bare loop misses the target too.
"""

import math
import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from measuring import Row, at_least, table
from racing import against_bare, race, timer

from cosim.models.qball2.parameters import ROTORS
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.world import EngineWorld
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import load_scenario

_CIRCLE = {"path": {"shape": "flight-circle", "radius": 1.0, "period": 5.0}, "duration": 2.0}
_FULL_SPEED = 1000.0  # [rad/s] RotorPy needs a rotor speed for command 1; any will do


def bare_loop(
    scenario: BuiltScenario, world: EngineWorld, controller: Any
) -> tuple[float, Sequence[float]]:
    """Return the CPU time, and where the QBall ends."""
    start, p = scenario.setup.start, scenario.robot.parameters
    body, client, step, frame = world.robot, world.client, scenario.solver.step, bullet.LINK_FRAME
    substeps, reading = round(scenario.setup.period / step), type(start)
    decays = [math.exp(-(k + 0.5) * step * p.rotor_bandwidth) for k in range(substeps)]
    whole = math.exp(-scenario.setup.period * p.rotor_bandwidth)
    levels = list(start)[-4:]

    def wrench(front: float, back: float, left: float, right: float) -> tuple[float, ...]:
        lever = p.thrust_gain * p.arm_length
        lift, yaw = front + back + left + right, front + back - left - right
        return (
            p.thrust_gain * lift,
            lever * (left - right),
            lever * (back - front),
            p.yaw_gain * yaw,
        )

    began = time.thread_time()
    for tick in range(scenario.ticks):
        position, attitude = bullet.getBasePositionAndOrientation(body, client)
        velocity, (wx, wy, wz) = bullet.getBaseVelocity(body, client)
        r = bullet.getMatrixFromQuaternion(attitude)
        spin = [r[i] * wx + r[i + 3] * wy + r[i + 6] * wz for i in range(3)]
        angles = bullet.getEulerFromQuaternion(attitude)
        measured = reading((*position, *angles, *velocity, *spin, *levels))
        commands = controller.command(tick / scenario.rate, measured)
        behind = [level - command for level, command in zip(levels, commands, strict=True)]
        (f, tx, ty, tz), (df, dx, dy, dz) = wrench(*commands), wrench(*behind)
        for decay in decays:
            bullet.applyExternalForce(body, -1, (0, 0, f + df * decay), (0, 0, 0), frame, client)
            torque = (tx + dx * decay, ty + dy * decay, tz + dz * decay)
            bullet.applyExternalTorque(body, -1, torque, frame, client)
            bullet.stepSimulation(client)
        levels = [command + gap * whole for command, gap in zip(commands, behind, strict=True)]
    seconds = time.thread_time() - began
    position, _ = bullet.getBasePositionAndOrientation(body, client)
    return seconds, position


def rotorpy_loop(scenario: BuiltScenario) -> float:
    """Return the CPU time."""
    p, start, path = scenario.robot.parameters, scenario.setup.start, scenario.setup.reference
    assert path
    vehicle = {
        **dict.fromkeys(("Ixy", "Ixz", "Iyz", "c_Dx", "c_Dy", "c_Dz", "k_d", "k_z", "k_flap"), 0.0),
        "mass": p.total_mass,
        "Ixx": p.inertia,
        "Iyy": p.inertia,
        "Izz": p.yaw_inertia,
        "num_rotors": 4,
        "rotor_pos": {k: p.arm_length * np.array([x, y, 0]) for k, (x, y, _) in ROTORS.items()},
        "rotor_directions": np.array([reaction for _, _, reaction in ROTORS.values()]),
        "rotor_speed_min": 0.0,
        "rotor_speed_max": _FULL_SPEED,
        "k_eta": p.thrust_gain / _FULL_SPEED**2,
        "k_m": p.yaw_gain / _FULL_SPEED**2,
        "tau_m": 1 / p.rotor_bandwidth,
    }
    state: dict[str, Any] = {name: np.zeros(3) for name in ("v", "w", "wind")} | {
        "x": np.array([start.x, start.y, start.z]),
        "q": np.array([0.0, 0.0, 0.0, 1.0]),
        "rotor_speeds": np.full(4, _FULL_SPEED * math.sqrt(p.hover_command)),
    }
    plant = import_module("rotorpy.vehicles.multirotor").Multirotor(vehicle, state, aero=False)
    controller = import_module("rotorpy.controllers.quadrotor_control").SE3Control(vehicle)
    still = {"x_dddot": np.zeros(3), "x_ddddot": np.zeros(3), "yaw": 0.0, "yaw_dot": 0.0}
    targets = [{"x": r[:3], "x_dot": r[3:6], "x_ddot": r[6:9], **still} for r in path.table]

    began = time.thread_time()
    for tick in range(scenario.ticks):
        command = controller.update(tick / scenario.rate, state, targets[tick])
        state = plant.step(state, command, scenario.setup.period)
    seconds = time.thread_time() - began
    if not (apart := math.dist(state["x"], path.table[scenario.ticks, :3])) < 0.3:
        raise RuntimeError(f"RotorPy ends {apart:g} m from the path")
    return seconds


def rows() -> Iterator[Row]:
    scenario = load_scenario("qball2/figure8", _CIRCLE)
    coarse = load_scenario("qball2/figure8", _CIRCLE | {"engine.step": 0.001})
    has_peer = find_spec("rotorpy") is not None
    others = [timer(scenario, "exact"), lambda: rotorpy_loop(scenario) if has_peer else math.nan]
    bare, engine = race(scenario, bare_loop, 1e-6)
    bare_quick, quick, exact, peer = race(coarse, bare_loop, 1e-6, *others)
    yield against_bare("QBall 2", engine / bare, 1.5)
    yield against_bare("QBall 2 at 1 ms", quick / bare_quick, 1.5)
    if not has_peer:
        yield Row("QBall 2 against RotorPy", "not run: pip install --no-deps rotorpy")
        return
    yield at_least("QBall 2: `exact` faster than RotorPy", peer / exact, 30)
    yield at_least("QBall 2: the engine at 1 ms faster than RotorPy", peer / quick, 30)
    yield at_least(
        "QBall 2: the engine at its default 0.25 ms faster than RotorPy", peer / engine, 20
    )


if __name__ == "__main__":
    print(table(rows()))
