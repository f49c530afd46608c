"""The wall robot on its figure-8: cosim's loop beside a bare PyBullet loop, and beside `exact`.

The bare loop has the same model, step, controller and force laws. It keeps no recording, reads no
contacts and looks for no edge. Its last position must match cosim's, or the race is void. It turns
PyBullet's friction axes to the axle as cosim does, which makes a step quicker.
"""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any

from measuring import Row, at_least, table
from racing import TURNING, against_bare, race, timer

from cosim.base.signals import reading_type
from cosim.models.wallbot.forces import FELT
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import lay_out
from cosim.plants.pybullet.world import EngineWorld
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import load_scenario


def bare_loop(
    scenario: BuiltScenario, world: EngineWorld, controller: Any
) -> tuple[float, Sequence[float]]:
    """Return the CPU time, and where the eraser ends."""
    p = scenario.robot.parameters
    body, client, wheels = world.robot, world.client, list(world.joints.values())
    substeps = round(scenario.setup.period / scenario.solver.step)
    reading = reading_type(("x", "y", "heading", "speed", "turn_rate"))
    ahead, _, out = lay_out(scenario.robot.mechanism).centre(0).position
    to_magnet, to_eraser, down = (
        p.magnet_offset - ahead,
        p.eraser_offset - ahead,
        -p.wheel_radius - out,
    )
    side, top, limit, knee = (
        p.board_width / 2,
        p.board_height / 2,
        p.torque_limit,
        p.top_wheel_rate / 2,
    )
    magnet_width, eraser_width, frame = p.magnet_width, p.eraser_width, bullet.WORLD_FRAME
    set_motor, by_torque = bullet.setJointMotorControl2, bullet.TORQUE_CONTROL
    port, starboard = wheels
    set_axes, turning = world.scenery.floors.set_axes, TURNING // substeps

    def on_board(x: float, y: float, width: float) -> float:
        across, up = (side - abs(x)) / width + 0.5, (top - abs(y)) / width + 0.5
        if across >= 1 and up >= 1:
            return 1.0
        return min(max(across, 0.0), 1.0) * min(max(up, 0.0), 1.0)

    def faded(torque: float, rate: float) -> float:
        if -knee < rate < knee:
            return torque
        return torque - math.copysign(limit * min(abs(rate) / knee - 1, 1), rate)

    began = time.thread_time()
    for tick in range(scenario.ticks):
        for substep in range(substeps):
            (x, y, z), attitude = bullet.getBasePositionAndOrientation(body, client)
            (vx, vy, _), (wx, wy, wz) = bullet.getBaseVelocity(body, client)
            fx, _, nx, fy, _, ny, fz, _, nz = bullet.getMatrixFromQuaternion(attitude)
            ex, ey, ez = (
                fx * to_eraser + nx * down,
                fy * to_eraser + ny * down,
                fz * to_eraser + nz * down,
            )
            if substep == 0:
                measured = reading((x + ex, y + ey, math.atan2(fy, fx), fx * vx + fy * vy, wz))
                left, right = controller.command(tick / scenario.rate, measured)
                left, right = max(-limit, min(limit, left)), max(-limit, min(limit, right))
                if tick % turning == 0:
                    for wheel in wheels:
                        set_axes(body, wheel, (x, y), math.atan2(fy, fx))
            mx, my, mz = (
                x + fx * to_magnet + nx * down,
                y + fy * to_magnet + ny * down,
                z + fz * to_magnet + nz * down,
            )
            pull = p.magnet_force / (1 + max(mz, 0) / p.magnet_reach) ** 2
            pull *= on_board(mx, my, magnet_width)
            bullet.applyExternalForce(body, -1, (0, 0, -pull), (mx, my, mz), frame, client)
            if z + ez < FELT:
                c = -p.eraser_damping * on_board(x + ex, y + ey, eraser_width)
                drag = (c * (vx + wy * ez - wz * ey), c * (vy + wz * ex - wx * ez), 0)
                bullet.applyExternalForce(body, -1, drag, (x + ex, y + ey, z + ez), frame, client)
            one, other = bullet.getJointStates(body, wheels, client)
            set_motor(body, port, by_torque, 0.0, 0.0, faded(left, one[1]), 0.1, 1.0, -1.0, client)
            torque = faded(right, other[1])
            set_motor(body, starboard, by_torque, 0.0, 0.0, torque, 0.1, 1.0, -1.0, client)
            bullet.stepSimulation(client)
    seconds = time.thread_time() - began
    end, _ = bullet.multiplyTransforms(
        *bullet.getBasePositionAndOrientation(body, client), (to_eraser, 0, down), (0, 0, 0, 1)
    )
    return seconds, end[:2]


def rows() -> Iterator[Row]:
    for step in (0.001, 0.00025):
        scenario = load_scenario("wallbot/figure8", {"engine.step": step, "duration": 2000 * step})
        name = f"Wall robot at {step * 1e3:g} ms"
        bare, engine, exact = race(scenario, bare_loop, 1e-6, timer(scenario, "exact"))
        yield against_bare(name, engine / bare, 1.15)
        yield at_least(f"{name}: `exact` faster than the engine", engine / exact, 3)


if __name__ == "__main__":
    print(table(rows()))
