"""Joint stops that a joint reaches and does not pass.

PyBullet's own stop acts only once a joint is past it, and then throws it back with up to a fifth of
its speed. So for the one step in which a joint would arrive, PyBullet's joint motor brakes it to
land on the stop, where PyBullet's stop takes over. A servo's motor is in use, and holds its joint.
"""

from collections.abc import Callable, Collection

from cosim.mechanism.description import Mechanism
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.world import EngineWorld

# Shares of the joint's range, or of 1 rad or 1 m if that is less.
_SEATED = 1e-14  # this far past its stop, a joint is sure to be held by it
_HARMLESS = 2e-6  # an overshoot too small to matter


def arrester(
    mechanism: Mechanism, servos: Collection[str], world: EngineWorld, step: float
) -> Callable[[], None] | None:
    """What to call before each step, or None if no joint needs it."""
    stops = []
    for joint in mechanism.movable_joints:
        if joint.limits and joint.held_rate is None and joint.name not in servos:
            lower, upper = joint.limits
            scale = min(upper - lower, 1.0)
            slack, seat = _HARMLESS * scale, _SEATED * scale
            number = world.joints[joint.name]
            stops.append((lower - slack, upper + slack, lower - seat, upper + seat, number))
    if not stops:
        return None
    robot, client, numbers = world.robot, world.client, [stop[-1] for stop in stops]
    read, set_motor = bullet.getJointStates, bullet.setJointMotorControl2
    braked, returning = -1, False

    def drive(number: int, rate: float, force: float) -> None:
        set_motor(robot, number, bullet.VELOCITY_CONTROL, 0.0, rate, force, 0.1, 1.0, -1.0, client)

    def arrest() -> None:
        nonlocal braked, returning
        if returning:
            # It was carried back to its stop, and must not keep the speed of that.
            returning = False
            drive(braked, 0.0, UNLIMITED)
            return
        if braked >= 0:
            drive(braked, 0.0, 0.0)
            braked = -1
        soonest = target = 0.0
        for state, (low, high, lower, upper, number) in zip(
            read(robot, numbers, client), stops, strict=True
        ):
            if not low <= (coming := state[0] + state[1] * step) <= high:
                way = 1.0 if coming > high else -1.0
                room = ((upper if way > 0 else lower) - state[0]) * way
                share = room / (abs(state[1]) * step + 1e-300)
                # One at a time: joints that are geared together could not obey two brakes.
                if braked < 0 or share < soonest:
                    braked, soonest, target, returning = number, share, way * room / step, room < 0
        if braked >= 0:
            drive(braked, target, UNLIMITED)

    return arrest
