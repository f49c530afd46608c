"""Whether the sensors and constraints determine the state."""

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.control.sensing.kinematics import Kinematics
from cosim.control.sensing.sampling import Sampler
from cosim.control.sensing.sensors import Level
from cosim.mechanism.effects import clock_names
from cosim.symbolic.expressions import Buffered, column

_NEGLIGIBLE = 1e-6


def check_observable(model: Kinematics, start: Reading) -> list[str]:
    """Refuse sensors that leave a rate or a level unknown. Return the signals that may drift.

    The test is the rank of the filter's own model, at rest in the starting pose, without biases.
    """
    # Imported late: SciPy is slow to load, and most runs have no sensors.
    from scipy.linalg import null_space

    robot, count = model.robot, model.count
    sensed = {sensor.actuator for sensor in model.sensors if isinstance(sensor, Level)}
    sensed |= set(clock_names(robot.mechanism))
    if missing := [name for name in robot.levels if name not in sensed]:
        raise InputError(
            f"no sensor determines {', '.join(robot.levels[name].name for name in missing)}. "
            f'For each, add one such as: kind = "level", actuator = "{missing[0]}".'
        )
    seen, signals = _jacobians(model, start)
    shift = np.eye(3 * count, k=count)
    hidden = null_space(np.vstack([seen, seen @ shift, seen @ shift @ shift]), 1e-9)

    def moved(part: slice, directions: Array) -> list[str]:
        sizes = np.linalg.norm(signals[:, part] @ directions, axis=1)
        return [s.name for s, size in zip(robot.signals, sizes, strict=True) if size > _NEGLIGIBLE]

    rates = slice(count, 2 * count)
    if lost := moved(rates, hidden[rates]):
        free = np.linalg.norm(hidden[rates], axis=1) > _NEGLIGIBLE
        joints = [name for name, f in zip(model.joints, free[model.base :], strict=True) if f]
        remedies = [f"a mocap on {robot.mechanism.root!r}"] * bool(free[: model.base].any())
        remedies += [f"an encoder on {name!r}" for name in joints]
        raise InputError(
            f"these sensors cannot determine {', '.join(lost)}. "
            f"Add what is missing among: {', '.join(remedies)}."
        )
    # The angle of a joint whose rate is held follows from the time.
    for index, joint in enumerate(robot.mechanism.movable_joints, model.base):
        if joint.held_rate is not None:
            hidden[index] = 0.0
    return moved(slice(count), hidden[:count])


def _jacobians(model: Kinematics, start: Reading) -> tuple[Array, Array]:
    """The Jacobians of the innovations and of the robot's signals, at rest at the start."""
    estimate, robot = ca.SX.sym("estimate", 4 + model.size), model.robot
    rest = model.initial(start)
    rest[4 + model.count :] = 0.0
    motion = model.motion(estimate)
    samples = [ca.SX.sym("sample", len(sensor.channels)) for sensor in model.sensors]
    innovation = column(part.innovation for part in model.observations(estimate, samples))
    measured = robot.measure(motion)
    both = column([innovation, *(measured[signal.name] for signal in robot.signals)])
    jacobians = Buffered([estimate, column(samples)], [model.jacobian(both, estimate)])
    expected = Sampler(robot, model.sensors, 0, start).latest
    matrix = jacobians(rest, expected)[0][:, : 3 * model.count]
    return matrix[: innovation.numel()], matrix[innovation.numel() :]
