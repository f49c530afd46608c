"""The quickest mode of a machine's elements and damped joints, which limits the engine's step."""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Reading, Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.elements.element import LawElement
from cosim.mechanism.elements.magnet import Magnet
from cosim.mechanism.elements.wheel_friction import WheelFriction
from cosim.mechanism.forces import Load
from cosim.plants.analytic.bracing import bracing
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.model import Symbols
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, evaluate
from cosim.symbolic.reuse import per_structure

# These do not react to the motion, or act against a contact, which the modes leave out.
_SOFT = (Motor, Thruster, Magnet, WheelFriction, LawElement)
# The longest step, in radians or time constants of a mode. The first keeps an undamped vibration's
# frequency to 0.01 %. The second is stable for a spring and a damper together, and the third keeps
# a damper alone from overshooting.
_UNDAMPED, _DAMPED, _DAMPER = 0.05, 0.5, 1.0
# An element's state that decays by this much in a step follows the motion at once. The engine
# advances it stably, so only its effect on the motion counts.
_SETTLED = 0.4


class Mode(NamedTuple):
    time: float  # [s] its time constant, or what it takes to turn through a radian
    longest: float  # [s] the step that follows it well
    cause: str  # names the element or joint that takes most part


def has_stiffness(mechanism: Mechanism) -> bool:
    """Whether it has elements that may be stiff."""
    return any(type(element) not in _SOFT for element in mechanism.acting)


def has_modes(mechanism: Mechanism) -> bool:
    """Whether any could limit the step."""
    damped = any(joint.damping for joint in mechanism.movable_joints)
    moves = bool(mechanism.movable_joints) or mechanism.world.floating
    return moves and (damped or has_stiffness(mechanism))


def quickest_mode(robot: Robot, samples: Array, step: float) -> Mode | None:
    """The mode that asks for the shortest step, if one asks for less than `step`.

    Each row of `samples` holds the measurements and then the inputs. Nothing touches rigidly, and
    no loop is closed, which can only make the modes quicker than they are. A compliant contact is
    also taken at the peak of the blow that it is heading for.
    """
    if not has_modes(robot.mechanism):
        return None
    linearised, found = per_structure(_Linearised)(robot), None
    with np.errstate(all="ignore"):
        for sample in samples[np.isfinite(samples).all(axis=1)]:
            for braced in (False, True) if robot.mechanism.compliant else (False,):
                if mode := linearised.limiting(sample, found.longest if found else step, braced):
                    found = mode
    return found


class _Linearised:
    """The motion under the elements and the joints' damping alone, about any sample."""

    def __init__(self, robot: Robot) -> None:
        mechanism, symbols = robot.mechanism, Symbols(robot)
        at, stiff = Coordinates(mechanism), has_stiffness(mechanism)
        first = at.velocities.numel() - len(at.names)
        damped = {row: joint for row, joint in enumerate(at.tree.joints, first) if joint.damping}
        self._dampings = {row: joint.damping for row, joint in damped.items()}
        forces: dict[str, Scalar] = {}
        rates, armatures = dict[str, Scalar](), dict[str, float]()
        footings, sunk, expected = bracing(mechanism, at.motion)
        if stiff:
            outside = ca.SX.zeros(3 * len(mechanism.disturbances))
            effects = Effects(mechanism, at.motion, symbols.levels, outside, footings)
            rates, armatures = effects.rates, effects.armatures
            for element, loads, efforts in effects.parts:
                if type(element) not in _SOFT:
                    name = f"element {element.label!r}"
                    forces[name] = forces.get(name, 0) + _generalised(at, loads, efforts)
        self._names = [*(f"the damping of joint {j.name!r}" for j in damped.values()), *forces]
        self._share = _DAMPED if stiff else _DAMPER
        self._moving = slice(at.positions.numel(), at.positions.numel() + at.velocities.numel())
        free = column([at.positions, at.velocities, *(symbols.levels[name] for name in rates)])
        state = column([at.positions, at.velocities, symbols.element_state])
        self._state = Buffered(
            [column([symbols.measured, symbols.inputs])],
            [column([at.of(robot.configure(symbols.start)), symbols.element_start])],
        )
        self._inputs = slice(symbols.measured.numel(), None)
        self._expected = Buffered([state], [expected]) if footings else None
        self._terms = Buffered(
            [state, symbols.inputs, sunk],
            [
                at.rigid_bodies(armatures).mass(),
                ca.jacobian(at.position_rates, at.velocities),
                ca.jacobian(column(forces.values()), free),
                ca.jacobian(column(rates.values()), free),
            ],
            cse=False,
        )

    def limiting(self, sample: Array, step: float, braced: bool) -> Mode | None:
        """The mode that is too quick for this step, if there is one."""
        state, sunk = self._state(sample)[0].copy(), np.zeros(1)
        if braced and self._expected:
            # A blow peaks at rest, where friction is stiffest too.
            (sunk,), state[self._moving] = self._expected(state), 0.0
        terms = self._terms(state, sample[self._inputs], sunk)
        # A law may have no slope at rest, as a speed's size has none.
        mass, turning, forces, rates = (np.nan_to_num(t, posinf=0, neginf=0) for t in terms)
        moving, size = self._moving, self._moving.stop + len(rates)
        count = moving.stop - moving.start
        dampers = np.zeros((len(self._dampings), count, size))
        for damper, (row, damping) in zip(dampers, self._dampings.items(), strict=True):
            damper[row, moving.start + row] = -damping
        forces = np.concatenate([dampers, forces.reshape(-1, count, size)])
        matrix = np.zeros((size, size))
        matrix[: moving.start, moving] = turning.reshape(-1, count)
        matrix[moving] = inverse_mass(mass.reshape(count, count)) @ forces.sum(axis=0)
        matrix[moving.stop :] = rates.reshape(-1, size)
        found = None
        # A shorter step resolves more of the elements' states, which may then show other modes.
        while np.isfinite(matrix).all():
            value, shape = self._most_demanding(matrix, step)
            if not (longest := self._longest(value)) < step * (1 - 1e-9):
                break
            powers = np.abs((forces @ shape) @ shape[moving].conj())
            found = Mode(1 / abs(value), longest, _cause(self._names[powers.argmax()], value))
            step = longest
        return found

    def _most_demanding(self, matrix: Array, step: float) -> tuple[complex, Array]:
        settled = matrix.diagonal() * step < -_SETTLED
        settled[: self._moving.stop] = False
        whole = np.eye(len(matrix))[:, ~settled]
        if settled.any():
            rows = matrix[settled] / matrix.diagonal()[settled, None]
            whole[settled] = -np.linalg.pinv(rows[:, settled]) @ rows[:, ~settled]
        values, shapes = np.linalg.eig(matrix[~settled] @ whole)
        index = int(np.argmin([self._longest(value) for value in values]))
        return complex(values[index]), whole @ shapes[:, index]

    def _longest(self, value: complex) -> float:
        return _longest(value, self._share)


def mode_of(name: str, value: complex) -> Mode:
    """That of a spring and a damper, from its eigenvalue."""
    return Mode(1 / abs(value), _longest(value, _DAMPED), _cause(name, value))


def _longest(value: complex, share: float) -> float:
    if not value:
        return math.inf
    damping_ratio = value.real / abs(value)
    return (_UNDAMPED + (share - _UNDAMPED) * damping_ratio**2) / abs(value)


def armature_ratio(robot: Robot, start: Reading) -> float:
    """The greatest ratio of an armature to the inertia that its joint has without any."""
    if not robot.element_signals.has_armature:
        return 0.0
    armatures = robot.effects.armatures
    at = Coordinates(robot.mechanism)
    mass = at.rigid_bodies({}).mass()
    count, state = at.positions.numel(), evaluate(at.of(robot.configure(start)))
    (matrix,) = Buffered([at.positions], [mass])(state[:count])
    mobilities = inverse_mass(np.atleast_2d(matrix)).diagonal()
    return float((mobilities * evaluate(at.generalised(armatures.items()))).max())


def _generalised(at: Coordinates, loads: list[Load], efforts: list[tuple[str, Scalar]]) -> Scalar:
    total = at.generalised(efforts)
    for load in loads:
        frame = at.motion.link(load.link)
        total += ca.jtimes(load.twist(frame), at.velocities, column(load.in_world(frame)), True)
    return total


def inverse_mass(mass: Array) -> Array:
    # Scaled to a unit diagonal, since one machine may hold both tiny and huge links.
    scale = 1 / np.sqrt(np.maximum(mass.diagonal(), 1e-150))
    scales = np.outer(scale, scale)
    return np.asarray(np.linalg.pinv(mass * scales, rcond=1e-13, hermitian=True) * scales)


def _cause(name: str, value: complex) -> str:
    if abs(value.imag) > abs(value.real):
        return f"{name} vibrates at {float(f'{abs(value.imag) / math.tau:.3g}'):g} Hz"
    return f"{name} acts within {1e3 / abs(value):.3g} ms"
