"""Between a robot's measurements and its mechanism's state."""

from collections.abc import Mapping

import casadi as ca

from cosim.base.signals import Array, Reading, Scalar
from cosim.mechanism.effects import state_names
from cosim.mechanism.elements.prescribed import PrescribedMotion
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import Robot
from cosim.robot.settling import placed
from cosim.symbolic.expressions import Buffered, column, entries, evaluate, traced_whole, unwrapped
from cosim.symbolic.reuse import per_structure, per_value


def motion_of(robot: Robot, state: State) -> Motion:
    return Motion(rigid_tree(robot.mechanism), state.root, state.joints, state.rates)


def motion_at(robot: Robot, measured: Scalar) -> Motion:
    """The motion that a column of measurements describes."""
    return motion_of(robot, robot.configure(robot.reading(entries(measured))))


def levels_at(robot: Robot, y: Reading) -> Scalar:
    """A column of every actuator's output when the measurements are `y`."""
    return column(robot.level_at(actuator, y) for actuator in robot.mechanism.actuators)


def states_at(robot: Robot, y: Reading) -> Scalar:
    """A column of the elements' states when the measurements are `y`, as `state_names` has them."""
    lags = [robot.level_at(actuator, y) for actuator in robot.mechanism.actuators if actuator.lag]
    others = state_names(robot.mechanism)[len(lags) :]
    return column([*lags, *(y[robot.levels[name].name] for name in others)])


def measurement_column(
    robot: Robot, signals: Mapping[str, Scalar], levels: Mapping[str, Scalar]
) -> Scalar:
    """Put the signals and the elements' states in the order of `robot.measurements`."""
    own = [signals[signal.name] for signal in robot.signals]
    return column(own + [levels[name] for name in robot.levels])


def continuous(robot: Robot, measured: Scalar, previous: Scalar) -> Scalar:
    """Unwrap the angles among the measurements against the sample before."""
    return column(
        unwrapped(measured[i], previous[i]) if signal.wraps else measured[i]
        for i, signal in enumerate(robot.measurements)
    )


def prescribed_motions(robot: Robot) -> list[PrescribedMotion]:
    return [each for each in robot.mechanism.acting if isinstance(each, PrescribedMotion)]


def _prescribed_start(robot: Robot) -> dict[str, float]:
    found: dict[str, float] = {}
    for motion in prescribed_motions(robot):
        names = motion.joint, f"{motion.joint}_rate"
        found |= zip(names, evaluate(column(motion.at(0.0))).tolist(), strict=True)
    return {name: value for name, value in found.items() if name in robot.settable}


def starting_point(robot: Robot, initial: Mapping[str, float]) -> Reading:
    """Return every measurement at the start of a run, given the scenario's `[initial]`."""
    # On compliant contacts, a robot's height and tilt take a search.
    start = per_value(_start) if robot.mechanism.compliant else _start
    return robot.reading(start(robot, dict(initial)))


def _start(robot: Robot, initial: Mapping[str, float]) -> list[float]:
    initial = {**_prescribed_start(robot), **initial}
    state = placed(robot, initial)
    names = [joint.name for joint in robot.mechanism.movable_joints]
    root = state.position, state.quaternion, state.velocity, state.angular_velocity
    joints = [*(state.joints[name] for name in names), *(state.rates[name] for name in names)]
    usual = {
        f"{e.label}_{s.name}": evaluate(state.rates[s.rate_of]).item() if s.rate_of else s.start
        for e in robot.mechanism.acting
        for s in e.states
    }
    levels = [initial.get(signal.name, usual.get(n, 0.0)) for n, signal in robot.levels.items()]
    asked = [initial.get(signal.name, 0.0) for signal in robot.measurements]
    (measured,) = _measurement(robot)(evaluate(column([*root, *joints])), levels, asked)
    return list(measured.tolist())


@per_structure
def _measurement(robot: Robot) -> Buffered:
    """Takes the mechanism's state, the levels, and measurements to unwrap the angles against."""
    names = [joint.name for joint in robot.mechanism.movable_joints]
    sizes = {"position": 3, "quaternion": 4, "velocity": 3, "angular_velocity": 3}
    root = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    joints, rates = ({name: ca.SX.sym(kind) for name in names} for kind in "qv")
    levels = {name: ca.SX.sym("z") for name in robot.levels}
    with traced_whole(robot):
        signals = robot.measure(motion_of(robot, State(**root, joints=joints, rates=rates)))
    near = ca.SX.sym("y", len(robot.measurements))
    state = column([*root.values(), *joints.values(), *rates.values()])
    measured = continuous(robot, measurement_column(robot, signals, levels), near)
    return Buffered([state, column(levels.values()), near], [measured])


@per_structure
def _configuration(robot: Robot) -> Buffered:
    y = ca.SX.sym("y", len(robot.measurements))
    state = robot.configure(robot.reading(entries(y)))
    joints = [state.joints[joint.name] for joint in robot.mechanism.movable_joints]
    return Buffered([y], [column([state.position, state.quaternion, *joints])])


def configurations(robot: Robot, measurements: Array) -> Array:
    """Return the mechanism's configuration for each row of measurements."""
    return _configuration(robot).each_row(measurements)
