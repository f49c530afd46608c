"""The terms of M v̇ + c + G = τ + Jᵀλ and J v = b, for one mechanism."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.constraints import Constraint, constraints
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects
from cosim.mechanism.elements.bus import Supply
from cosim.mechanism.kinematics import Frame, Motion
from cosim.plants.analytic.dynamics import Coordinates, applied_forces
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, constant, entries, rotation_about
from cosim.workflows.derivation.expansion import Call, Expansion, Sum, Variable, too_large

_MOST_VELOCITIES = 12
_AXES = {"roll": (1.0, 0.0, 0.0), "pitch": (0.0, 1.0, 0.0), "heading": (0.0, 0.0, 1.0)}


@dataclass(frozen=True)
class Term:
    name: str
    symbol: str  # in LaTeX
    about: str
    arguments: str  # one letter for each vector that it takes
    rows: list[list[Sum]]
    is_matrix: bool = False


@dataclass(frozen=True)
class Terms:
    robot: str
    vectors: dict[str, tuple[Signal, ...]]  # q, v and u
    note: str  # on the coordinates
    constraints: tuple[str, ...]
    terms: tuple[Term, ...]
    factors: tuple[Variable | Call, ...]


class _Readable(Coordinates):
    """With three angles for a floating root's attitude, in place of a quaternion."""

    def __init__(self, mechanism: Mechanism, order: tuple[str, ...]) -> None:
        super().__init__(mechanism)
        if not self.floating:
            return
        position, angles = ca.SX.sym("p", 3), {name: ca.SX.sym(name) for name in _AXES}
        outer, middle, inner = (rotation_about(_AXES[name], angles[name]) for name in order)
        rotation = outer @ middle @ inner
        linear, angular, rates = self.velocities[:3], self.velocities[3:6], self.velocities[6:]
        root = Frame(rotation, position, rotation @ linear, rotation @ angular)
        self.motion = Motion(self.tree, root, self.motion.joints, self.motion.rates)
        spin, (up, second, third) = inner @ angular, (constant(_AXES[name]) for name in order)
        turn = ca.dot(up, spin) / ca.cos(angles[order[1]])
        last = ca.dot(third, spin) - turn * ca.dot(third, middle.T @ up)
        turning = dict(zip(order, (turn, ca.dot(second, spin), last), strict=True))
        self.positions = column([position, *angles.values(), self.angles])
        self.position_rates = column([root.velocity, *(turning[name] for name in _AXES), rates])


def derive(robot: Robot) -> Terms:
    mechanism = robot.mechanism
    if len(mechanism.movable_joints) + 6 * mechanism.world.floating > _MOST_VELOCITIES:
        raise too_large()
    rolls_over = any(signal.name == "roll" and signal.wraps for signal in robot.signals)
    leans = bool(mechanism.wheels) and not rolls_over
    order = ("heading", "roll", "pitch") if leans else ("heading", "pitch", "roll")
    # An element's own state is given to the terms as an input is.
    states = [signal for name, signal in robot.levels.items() if name in robot.effects.rates]
    # So is a battery's voltage, which is the root of an equation and has no formula.
    supplies = [
        Signal(f"{e.label}_voltage", "V") for e in mechanism.acting if isinstance(e, Supply)
    ]
    given = [*supplies, *states]
    at, u = _Readable(mechanism, order), ca.SX.sym("u", len(mechanism.actuators) + len(given))
    q, v = at.positions, at.velocities
    names = (
        *(actuator.name for actuator in mechanism.actuators),
        *(signal.name for signal in given),
    )
    levels = dict(zip(names, entries(u), strict=True))
    effects = Effects(mechanism, at.motion, levels)
    rows = constraints(mechanism, at.motion) + [
        Constraint(f"the rate of {held.joint!r}", at.motion.rates[held.joint] - held.rate)
        for held, _, _ in effects.held_rates
    ]
    slips = column(row.velocity for row in rows)
    gaps = column(0 if row.position is None else row.position for row in rows)
    mass, bias = at.inertial_terms(mechanism, effects.armatures)
    applied, expand = applied_forces(mechanism, at, levels), Expansion({"q": q, "v": v, "u": u})

    applied += at.generalised(effects.sliding_efforts(at.motion))

    def at_rest(expression: Scalar) -> Scalar:
        return ca.substitute(expression, v, ca.SX.zeros(v.numel()))

    def term(name: str, symbol: str, about: str, arguments: str, expression: Scalar) -> Term:
        return Term(name, symbol, about, arguments, expand(expression), name.endswith("matrix"))

    weight = at_rest(bias)
    terms = [
        term("mass_matrix", "M", "Mass matrix", "q", mass),
        term("coriolis", "c", "Centrifugal and Coriolis forces", "qv", bias - weight),
        term("gravity", "G", "Gravity", "q", weight),
        term("applied", r"\tau", "Actuators, damping and other elements", "qvu", applied),
        term("position_rates", r"\dot q", "Rates of the positions", "qv", at.position_rates),
    ]
    if states:
        about = "Rates of the elements' states, which are the last entries of u"
        terms.append(
            term(
                "state_rates",
                r"\dot z",
                about,
                "qvu",
                column(effects.rates[s.name] for s in states),
            )
        )
    if rows:
        drift = ca.jtimes(slips, q, at.position_rates)
        terms += [
            term("constraint_matrix", "J", "Constraint matrix", "q", ca.jacobian(slips, v)),
            term("constraint_target", "b", "Prescribed rates", "u", -at_rest(slips)),
            term("constraint_drift", r"(\dot J v)", "Velocity terms of constraints", "qv", drift),
            term("constraint_gaps", r"\phi", "Gaps, which must start at zero", "q", gaps),
        ]
    note = ""
    if at.floating:
        note = (
            f"The root turns by {', then '.join(order)}; roll is about x, pitch about y and "
            "heading about z. Its velocities are in its own axes."
        )
    names = tuple(row.name for row in rows)
    vectors = _vectors(robot, at) | {"u": (*robot.inputs, *given)}
    return Terms(mechanism.name, vectors, note, names, tuple(terms), tuple(expand.factors))


def _vectors(robot: Robot, at: Coordinates) -> dict[str, tuple[Signal, ...]]:
    q = [Signal(joint.name, joint.unit) for joint in at.tree.joints]
    v = [Signal(f"{joint.name}_rate", f"{joint.unit}/s") for joint in at.tree.joints]
    if at.floating:
        q[:0] = [Signal(axis, "m") for axis in "xyz"] + [Signal(name, "rad") for name in _AXES]
        kinds = (("v", "m/s"), ("w", "rad/s"))
        v[:0] = [Signal(f"body_{kind}{axis}", unit) for kind, unit in kinds for axis in "xyz"]
    return {"q": tuple(q), "v": tuple(v)}
