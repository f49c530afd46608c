"""The wall robot on its figure-8: cosim's loop beside a bare PyBullet loop, and beside `exact`.

The bare loop has the same model, step, controller and force laws. It keeps no recording, reads no
contacts and looks for no edge. Its last position must match cosim's, or the race is void.
"""

import math
import time
from collections.abc import Iterator

from measuring import Row, at_least, at_most, best_of, table

from cosim.bridge.loop import simulate
from cosim.engine.client import bullet
from cosim.engine.layout import lay_out
from cosim.engine.state import set_start
from cosim.engine.world import EngineWorld
from cosim.measuring import motion_of
from cosim.models.wallbot.forces import FELT
from cosim.scenario.reader import load_scenario
from cosim.scenario.scenario import Scenario
from cosim.signals import reading_type


def bare_loop(scenario: Scenario) -> tuple[float, tuple[float, float]]:
    """Return the CPU time, and where the eraser ends."""
    robot, p = scenario.robot, scenario.robot.parameters
    layout = lay_out(robot.mechanism)
    world = EngineWorld(robot.mechanism, layout, scenario.solver)
    set_start(world, layout, motion_of(robot, robot.configure(scenario.setup.start)))
    # Otherwise each link would collide with both forms of the board, and slow the bare loop.
    world.scenery.follow(world.robot, world.carriers.values(), 0.0)
    assert scenario.controller
    controller = scenario.controller.build(setup=scenario.setup)
    body, client, wheels = world.robot, world.client, list(world.joints.values())
    substeps = round(scenario.setup.period / scenario.solver.step)
    reading = reading_type(("x", "y", "heading", "speed", "turn_rate"))
    ahead, _, out = layout.centre(0).position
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
            bullet.setJointMotorControlArray(
                body,
                wheels,
                bullet.TORQUE_CONTROL,
                forces=(faded(left, one[1]), faded(right, other[1])),
                physicsClientId=client,
            )
            bullet.stepSimulation(client)
    seconds = time.thread_time() - began
    end, _ = bullet.multiplyTransforms(
        *bullet.getBasePositionAndOrientation(body, client), (to_eraser, 0, down), (0, 0, 0, 1)
    )
    world.close()
    return seconds, end[:2]


def rows() -> Iterator[Row]:
    for step in (0.001, 0.00025):
        scenario = load_scenario("wallbot/figure8", {"engine.step": step, "duration": 4000 * step})
        yield from _race(scenario, f"Wall robot at {step * 1e3:g} ms")


def _race(scenario: Scenario, name: str) -> Iterator[Row]:
    run = simulate(scenario, "engine")
    apart = math.dist(bare_loop(scenario)[1], (run["x"][-1], run["y"][-1]))
    if apart > 1e-6:
        raise RuntimeError(f"the bare loop ends {apart:g} m from cosim's")
    bare, engine, exact = best_of(
        9,
        lambda: bare_loop(scenario)[0],
        lambda: simulate(scenario, "engine").cpu_seconds,
        lambda: simulate(scenario, "exact").cpu_seconds,
    )
    yield at_most(
        f"{name}: engine run's CPU time against a bare PyBullet loop", engine / bare, 1.15
    )
    yield at_least(f"{name}: `exact` faster than the engine", engine / exact, 3)


if __name__ == "__main__":
    print(table(rows()))
