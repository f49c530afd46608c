"""What all of a mechanism's elements do together. Every plant starts from this."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

import casadi as ca

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Reading, Role, Scalar, Signal, reading_type
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import JointDrive, Switched
from cosim.mechanism.elements.bus import Powered, Supply, bus_readings
from cosim.mechanism.elements.compliant import Compliant, Footing
from cosim.mechanism.elements.element import (
    Action,
    Armature,
    DryFriction,
    Element,
    HeldRate,
    Output,
    Transmission,
)
from cosim.mechanism.footing import footing
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.symbolic.expressions import column, entries, traced_whole

_AT_REST = 1e-9  # [rad/s or m/s] a rate that is only rounding


def slides(mechanism: Mechanism, joint: str | None) -> bool:
    return any(each.name == joint and each.kind == "prismatic" for each in mechanism.joints)


def unit_of(mechanism: Mechanism, joint: str | None, unit: str) -> str:
    """An element's unit, with {effort}, {travel} and {inertia} filled in for its joint."""
    effort, travel = ("N", "m") if slides(mechanism, joint) else ("N m", "rad")
    unit = unit.replace("{inertia}", "kg" if travel == "m" else "kg m^2")
    return unit.replace("{effort}", effort).replace("{travel}", travel)


def signal_of(mechanism: Mechanism, element: Element, name: str, unit: str, role: Role) -> Signal:
    joint = getattr(element, "joint", None)
    name = name.replace("{effort}", "force" if slides(mechanism, joint) else "torque")
    return Signal(f"{element.label}_{name}", unit_of(mechanism, joint, unit), role)


def effort_signal(mechanism: Mechanism, joint: str, stem: str) -> Signal:
    """STEM_torque, or STEM_force if the joint slides, as a diagnostic."""
    name, unit = ("force", "N") if slides(mechanism, joint) else ("torque", "N m")
    return Signal(f"{stem}_{name}", unit, "diagnostic")


def state_names(mechanism: Mechanism) -> list[str]:
    """The elements' states: each lagged actuator's level by its name, then the rest by signal."""
    lags = [actuator.name for actuator in mechanism.actuators if actuator.lag]
    return lags + [f"{e.label}_{state.name}" for e in mechanism.acting for state in e.states]


def slow_states(mechanism: Mechanism) -> list[str]:
    """The signals of those that only drift, as a charge or a temperature does."""
    return [f"{e.label}_{s.name}" for e in mechanism.acting for s in e.states if s.slow]


def clock_names(mechanism: Mechanism) -> list[str]:
    """Those of the elements' states that are the run's time."""
    return [f"{e.label}_{s.name}" for e in mechanism.acting for s in e.states if s.clock]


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
    `outside` holds the disturbances' vectors, one after another. `footings` has, by link, what
    compliant elements are to touch in place of what they do.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        motion: Motion,
        levels: Mapping[str, Scalar],
        outside: Scalar = None,
        footings: Mapping[str, Footing] | None = None,
    ) -> None:
        self.loads: list[Load] = []
        self.efforts: list[tuple[str, Scalar]] = []
        # Each element, with its own among those loads and efforts.
        self.parts: list[tuple[Element, list[Load], list[tuple[str, Scalar]]]] = []
        # Each with its element, and the signal of the effort that it takes.
        self.held_rates: list[tuple[HeldRate, Element, Signal]] = []
        self.armatures: dict[str, float] = {}  # by joint
        # By joint, the limit of its dry friction, and the signal of what that takes.
        self.frictions: dict[str, tuple[Scalar, Signal]] = {}
        self._shares: dict[str, float] = {}
        self._driving: dict[str, Scalar] = {}  # by joint, its actuators' effort
        self.rates: dict[str, Scalar] = {}  # of the states that are not lags
        self.outputs: dict[Signal, Scalar] = {}
        self.energy: Scalar = 0.0
        self._mechanism = mechanism
        self._geared = {e.joint: e for e in mechanism.acting if isinstance(e, Transmission)}
        rotors = self._rotor_motion(motion, levels)
        self._bus = bus_readings(
            mechanism.acting,
            lambda supply: _state(supply, levels),
            lambda element, bus: _traced(
                element,
                rotors if _drives(element) else motion,
                _state(element, levels, bus),
                _command(element, levels),
            ),
            levels,
        )
        for element in mechanism.acting:
            if _drives(element):
                self._add(element, rotors, levels, _command(element, levels))
            elif isinstance(element, Compliant):
                under = footings[element.link] if footings else footing(mechanism, element, motion)
                self._add(element, motion, levels, under)
            elif not isinstance(element, Transmission):
                self._add(element, motion, levels, None)
        earlier = len(self.outputs)
        for joint, gear in self._geared.items():
            drive = self._driving.get(joint, 0.0), self.armatures.pop(joint, 0.0)
            self._add(gear, motion, levels, drive)
        self.transmitted = list(self.outputs)[earlier:]  # the transmissions' outputs
        self._add_load_friction()
        for index, source in enumerate(mechanism.disturbances):
            self._add(source, motion, levels, outside[3 * index : 3 * index + 3])

    @property
    def compliant_force(self) -> Scalar:
        """The sum of the compliant contacts' forces, in world axes."""
        found = (loads for element, loads, _ in self.parts if isinstance(element, Compliant))
        return sum((load.force for loads in found for load in loads), ca.SX.zeros(3))

    def rotor_energy(self, motion: Motion) -> Scalar:
        """The armatures' kinetic energy [J]."""
        return sum(j * motion.rates[joint] ** 2 / 2 for joint, j in self.armatures.items())

    def sliding_efforts(self, motion: Motion) -> list[tuple[str, Scalar]]:
        """Dry friction with no sticking, which is all that a linear model or a formula can hold."""
        rates = {joint: motion.rates[joint] for joint in self.frictions}
        return [
            (joint, -limit * ca.sign(rates[joint]) * (ca.fabs(rates[joint]) > _AT_REST))
            for joint, (limit, _) in self.frictions.items()
        ]

    def _rotor_motion(self, motion: Motion, levels: Mapping[str, Scalar]) -> Motion:
        """The motion as actuators see it, from the near side of each transmission."""
        if not self._geared:
            return motion
        shafts = {j: gear.shaft(motion, _state(gear, levels)) for j, gear in self._geared.items()}
        rotors = copy(motion)
        rotors.joints = {**motion.joints, **{joint: at for joint, (at, _) in shafts.items()}}
        rotors.rates = {**motion.rates, **{joint: rate for joint, (_, rate) in shafts.items()}}
        return rotors

    def _add_load_friction(self) -> None:
        held = {constraint.joint for constraint, _, _ in self.held_rates}
        held |= {joint.name for joint in self._mechanism.joints if joint.held_rate is not None}
        for joint in held & {*self._geared, *(j for j, share in self._shares.items() if share)}:
            raise InputError(
                f"joint {joint!r} has backlash or load_friction, which needs its motor's effort, "
                "but its rate is held. Drive it by torque, voltage or a position servo."
            )
        for joint, (limit, signal) in self.frictions.items():
            if share := self._shares[joint]:
                limit = limit + share * ca.fabs(self._driving.get(joint, 0.0))
                self.frictions[joint] = limit, signal

    def _add_constraint(self, element: Element, each: HeldRate | DryFriction | Armature) -> None:
        joint, label = each.joint, element.label
        if isinstance(each, Armature):
            if each.inertia:
                self.armatures[joint] = self.armatures.get(joint, 0.0) + each.inertia
        elif isinstance(each, DryFriction):
            # Not JOINT_friction_force, which a link of the same name has for its contact.
            signal = effort_signal(self._mechanism, joint, f"{joint}_dry_friction")
            earlier = self.frictions.get(joint, (0.0, signal))[0]
            self.frictions[joint] = earlier + _number(label, each.limit), signal
            self._shares[joint] = self._shares.get(joint, 0.0) + each.share
        else:
            signal = effort_signal(self._mechanism, joint, label)
            self.held_rates.append((replace(each, rate=_number(label, each.rate)), element, signal))

    def _add(
        self, element: Element, motion: Motion, levels: Mapping[str, Scalar], command: Scalar
    ) -> None:
        mechanism, label = self._mechanism, element.label
        names = [state.name for state in element.states]
        action = _traced(element, motion, _state(element, levels, self._bus), command)
        _check(mechanism, label, action, names)
        loads, efforts = len(self.loads), len(self.efforts)
        self.loads += [
            replace(load, force=_vector(label, load.force), torque=_vector(label, load.torque))
            for load in action.loads
        ]
        for joint, value in action.efforts.items():
            effort = _number(label, value)
            if _drives(element):
                self._driving[joint] = self._driving.get(joint, 0.0) + effort
            if not (_drives(element) and joint in self._geared):
                self.efforts.append((joint, effort))
        self.parts.append((element, self.loads[loads:], self.efforts[efforts:]))
        for constraint in action.constraints:
            self._add_constraint(element, constraint)
        self.rates |= {f"{label}_{name}": _number(label, action.rates[name]) for name in names}
        for name, output in action.outputs.items():
            signal = signal_of(mechanism, element, name, output.unit, "diagnostic")
            if isinstance(element, Compliant):
                signal = replace(signal, name=f"{element.link}_{name}")
            self.outputs[signal] = _number(label, output.value)
        self.energy += _number(label, action.energy)


def _drives(element: Element) -> bool:
    return bool(element.input) or isinstance(element, JointDrive)


def _command(element: Element, levels: Mapping[str, Scalar]) -> Scalar:
    return levels[element.name] if element.input else None


def _state(
    element: Element, levels: Mapping[str, Scalar], bus: Mapping[str, Scalar] | None = None
) -> Reading:
    values = {state.name: levels[f"{element.label}_{state.name}"] for state in element.states}
    if bus and isinstance(element, Powered | Supply):
        values |= bus
    if isinstance(element, Switched) and element.enable:
        values["enabled"] = levels[element.switch.name]
    return reading_type(values)(list(values.values()))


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
