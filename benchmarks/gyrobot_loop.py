"""The Gyrobot on its circle: cosim's loop beside a bare PyBullet loop, and beside `exact`.

The bare loop has the same model, step, controller, servo lag, friction torques and friction axes.
It keeps no recording and checks nothing. Its last position must match cosim's, or the race is void.
"""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import Any

from measuring import Row, at_least, python, table
from racing import TURNING, against_bare, race, timer

from cosim.plants.bullet import bullet
from cosim.plants.pybullet.world import EngineWorld
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import load_scenario


def bare_loop(
    scenario: BuiltScenario, world: EngineWorld, controller: Any
) -> tuple[float, Sequence[float]]:
    """Return the CPU time, and where the wheel's centre ends."""
    start, p = scenario.setup.start, scenario.robot.parameters
    body, client, step = world.robot, world.client, scenario.solver.step
    drive, tilt, flywheel = (world.joints[name] for name in ("drive", "tilt", "flywheel"))
    decay, substeps = math.exp(-step / p.tilt_lag), round(scenario.setup.period / step)
    reading, limit = type(start), p.drive_torque_limit
    yaw_friction, rolling_friction, tilt_limit = (
        p.yaw_friction,
        p.rolling_friction,
        p.tilt_torque_limit,
    )
    set_motor = bullet.setJointMotorControl2
    by_torque, by_rate = bullet.TORQUE_CONTROL, bullet.VELOCITY_CONTROL
    heading = target = 0.0
    floors, turning, (wheel,) = world.scenery.floors, TURNING // substeps, world.outer
    floors.dedicate(wheel)

    began = time.thread_time()
    for tick in range(scenario.ticks):
        for substep in range(substeps):
            (x, y, z), attitude = bullet.getBasePositionAndOrientation(body, client)
            (vx, vy, vz), (wx, wy, wz) = bullet.getBaseVelocity(body, client)
            r = bullet.getMatrixFromQuaternion(attitude)
            ax, ay, az = r[1], r[4], r[7]
            scale, along = 1 / (1 - az * az), ax * wx + ay * wy + az * wz
            turn, spin = scale * (wz - az * along), scale * (along - az * wz)
            if substep == 0:
                d, g, f = bullet.getJointStates(body, (drive, tilt, flywheel), client)
                heading += math.remainder(math.atan2(-ax, ay) - heading, math.tau)
                sin, cos = math.sin(heading), math.cos(heading)
                swing = math.remainder(math.atan2(-r[6], r[8]) - d[0], math.tau)
                angles = (heading, math.asin(az), swing, g[0], d[0], f[0])
                rates = (turn, cos * wx + sin * wy, spin, spin - d[1], g[1], d[1], f[1])
                travel = (z, cos * vx + sin * vy, cos * vy - sin * vx, vz)
                measured = reading((x, y, *angles, *rates, *travel))
                torque, rate = controller.command(tick / scenario.rate, measured)
                torque = max(-limit, min(limit, torque))
                if tick % turning == 0:
                    floors.set_axes(body, wheel, (x, y), heading)
            target = rate + (target - rate) * decay
            up = scale * (rolling_friction * spin * az - yaw_friction * turn)
            axial = scale * (yaw_friction * turn * az - rolling_friction * spin)
            friction = (axial * ax, axial * ay, axial * az + up)
            bullet.applyExternalTorque(body, -1, friction, bullet.WORLD_FRAME, client)
            set_motor(body, drive, by_torque, 0.0, 0.0, torque, 0.1, 1.0, -1.0, client)
            set_motor(body, tilt, by_rate, 0.0, target, tilt_limit, 0.1, 1.0, -1.0, client)
            bullet.stepSimulation(client)
    seconds = time.thread_time() - began
    (x, y, _), _ = bullet.getBasePositionAndOrientation(body, client)
    return seconds, (x, y)


def rows() -> Iterator[Row]:
    scenario = load_scenario("gyrobot/circle", {"duration": 1.0})
    bare, engine, exact = race(scenario, bare_loop, 1e-4, timer(scenario, "exact"))
    yield against_bare("Gyrobot", engine / bare, 1.15)
    yield at_least("Gyrobot: `exact` faster than the engine", engine / exact, 3)
    with tempfile.TemporaryDirectory() as folder:
        job = python(["-m", "cosim", "compare", "gyrobot/circle", "--out", folder])
    peak = job.megabytes
    yield Row("Peak memory of the main job", f"{peak:.0f} MB", "at most 500 MB", peak <= 500)


if __name__ == "__main__":
    print(table(rows()))
