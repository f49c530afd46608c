"""What all of a mechanism's elements do together. Every plant starts from this."""

from collections.abc import Mapping
from dataclasses import replace

import casadi as ca

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Role, Scalar, Signal, reading_type
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.element import Action, Element, HeldRate, Output
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.symbolic.expressions import column, entries, traced_whole


def slides(mechanism: Mechanism, joint: str | None) -> bool:
    return any(each.name == joint and each.kind == "prismatic" for each in mechanism.joints)


def unit_of(mechanism: Mechanism, joint: str | None, unit: str) -> str:
    """An element's unit, with {effort} and {travel} filled in for its joint."""
    effort, travel = ("N", "m") if slides(mechanism, joint) else ("N m", "rad")
    return unit.replace("{effort}", effort).replace("{travel}", travel)


def signal_of(mechanism: Mechanism, element: Element, name: str, unit: str, role: Role) -> Signal:
    joint = getattr(element, "joint", None)
    name = name.replace("{effort}", "force" if slides(mechanism, joint) else "torque")
    return Signal(f"{element.label}_{name}", unit_of(mechanism, joint, unit), role)


def state_names(mechanism: Mechanism) -> list[str]:
    """The elements' states: each lagged actuator's level by its name, then the rest by signal."""
    lags = [actuator.name for actuator in mechanism.actuators if actuator.lag]
    return lags + [f"{e.label}_{state.name}" for e in mechanism.acting for state in e.states]


def lag_rates(
    mechanism: Mechanism, levels: Mapping[str, Scalar], commands: Scalar
) -> dict[str, Scalar]:
    """How quickly each lagged actuator's level follows its command."""
    pairs = zip(mechanism.actuators, entries(commands), strict=True)
    return {a.name: (command - levels[a.name]) / a.lag for a, command in pairs if a.lag}


def advanced(states: Scalar, rates: Scalar, elapsed: Scalar) -> Scalar:
    """The states a time later, with all else held: one step of the exponential Euler method.

    It is exact for a first-order lag, and stable however quickly a state decays.
    """
    moved = []
    for state, rate in zip(entries(states), entries(rates), strict=True):
        slope = ca.densify(ca.jacobian(rate, state))
        span = ca.if_else(slope == 0, elapsed, ca.expm1(slope * elapsed) / (slope + (slope == 0)))
        moved.append(state + rate * span)
    return column(moved)


class Effects:
    """The elements' actions on one motion.

    `levels` has each actuator's command after its lag, and each other state by its signal.
    `outside` holds the disturbances' vectors, one after another.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        motion: Motion,
        levels: Mapping[str, Scalar],
        outside: Scalar = None,
    ) -> None:
        self.loads: list[Load] = []
        self.efforts: list[tuple[str, Scalar]] = []
        # Each with its element, and the signal of the effort that it takes.
        self.held_rates: list[tuple[HeldRate, Element, Signal]] = []
        self.rates: dict[str, Scalar] = {}  # of the states that are not lags
        self.outputs: dict[Signal, Scalar] = {}
        self.energy: Scalar = 0.0
        self._mechanism = mechanism
        for element in mechanism.acting:
            self._add(element, motion, levels, levels[element.name] if element.input else None)
        for index, source in enumerate(mechanism.disturbances):
            self._add(source, motion, levels, outside[3 * index : 3 * index + 3])

    def _add(
        self, element: Element, motion: Motion, levels: Mapping[str, Scalar], command: Scalar
    ) -> None:
        mechanism, label = self._mechanism, element.label
        names = [state.name for state in element.states]
        state = reading_type(names)([levels[f"{label}_{name}"] for name in names])
        action = _traced(element, motion, state, command)
        _check(mechanism, label, action, names)
        self.loads += [
            replace(load, force=_vector(label, load.force), torque=_vector(label, load.torque))
            for load in action.loads
        ]
        self.efforts += [(joint, _number(label, value)) for joint, value in action.efforts.items()]
        for held in action.constraints:
            effort = "force" if slides(mechanism, held.joint) else "torque"
            unit = unit_of(mechanism, held.joint, "{effort}")
            signal = Signal(f"{label}_{effort}", unit, "diagnostic")
            self.held_rates.append((replace(held, rate=_number(label, held.rate)), element, signal))
        self.rates |= {f"{label}_{name}": _number(label, action.rates[name]) for name in names}
        for name, output in action.outputs.items():
            signal = signal_of(mechanism, element, name, output.unit, "diagnostic")
            self.outputs[signal] = _number(label, output.value)
        self.energy += _number(label, action.energy)


def _traced(element: Element, *arguments: Scalar) -> Action:
    try:
        # Every plant would lose the same branch of the law, so no comparison could show it.
        with traced_whole(getattr(element, "law", element)):
            return element.act(*arguments)
    except InputError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        if "truth value" in reason:
            reason = "it branches on a symbol. Use casadi.if_else, casadi.fmin or casadi.fmax"
        raise InputError(
            f"element {element.label!r} failed in act: {type(error).__name__}: {reason}."
        ) from error


def _check(mechanism: Mechanism, label: str, action: Action, states: list[str]) -> None:
    if not isinstance(action, Action):
        raise InputError(f"act of element {label!r} must return a cosim.kit.Action.")
    if set(action.rates) != set(states):
        raise InputError(
            f"element {label!r} gives the rates of {sorted(action.rates)}, but its states are "
            f"{states}. Give one rate for each."
        )
    if not all(isinstance(output, Output) for output in action.outputs.values()):
        raise InputError(f"each output of element {label!r} must be an Output(value, unit).")
    movable = [joint.name for joint in mechanism.movable_joints]
    for joint in (*action.efforts, *(held.joint for held in action.constraints)):
        if joint not in movable:
            raise InputError(f"element {label!r}: {unknown('movable joint', joint, movable)}")
    for load in action.loads:
        mechanism.link(load.link)


def _number(label: str, value: Scalar) -> Scalar:
    return _sized(label, value, 1)


def _vector(label: str, value: Scalar) -> Scalar:
    return _sized(label, value, 3)


def _sized(label: str, value: Scalar, size: int) -> Scalar:
    try:
        found = column(value if isinstance(value, list | tuple) else [value])
    except (NotImplementedError, TypeError):
        found = column([])
    if found.shape != (size, 1):
        wanted = "one number" if size == 1 else "three numbers"
        raise InputError(f"element {label!r} gave {repr(value)[:60]} in place of {wanted}.")
    return found
