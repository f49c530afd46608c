"""The efforts that give a fixed-base robot's driven joints a motion."""

from collections.abc import Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.mechanism.elements.actuators import JointDrive, Motor
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.element import Element, Transmission
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.plants.analytic.dynamics import Dynamics
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column

_RANK = 1e-6  # of the constraints' singular values; those of a plane loop repeat each other
_ROUNDS = 30  # at most, to settle the friction that grows with the effort
_SLOW = 1e-3  # [rad/s or m/s]
_STILL = 1e-9  # [rad/s or m/s]


class InverseDynamics:
    """The exact model with an ideal motor for each drive, and no backlash.

    Mimic joints and loops move with the driven joints. Any other joint is in `free`, and is taken
    to have no acceleration.
    """

    def __init__(self, robot: Robot, drives: Sequence[JointDrive], start: Reading) -> None:
        robot = _with_ideal_motors(robot, drives)
        dynamics = Dynamics(robot, None)
        at, symbols, rows = dynamics.at, dynamics.symbols, dynamics.rows[: dynamics.driven]
        slips = column(row.velocity for row in rows)
        targets = column(row.feedforward for row in rows)
        if rows:
            targets -= ca.jtimes(slips, at.positions, at.position_rates)
        force = ca.substitute(dynamics.force, symbols.inputs, ca.SX.zeros(len(drives)))
        frictions = at.generalised((j, most) for j, (most, _) in dynamics.effects.frictions.items())
        state = column([at.of(robot.configure(symbols.start)), symbols.element_start])
        self._signals = [signal.name for signal in robot.measurements]
        self._state = Buffered([symbols.measured], [ca.densify(state)])
        terms = [dynamics.mass, force, ca.jacobian(slips, at.velocities), targets]
        self._terms = Buffered([dynamics.state], [ca.densify(term) for term in terms])
        self._friction = Buffered([dynamics.state, symbols.inputs], [ca.densify(frictions)])
        self._size, self._driven = len(at.names), [at.names.index(d.name) for d in drives]
        self._picks = np.eye(self._size)[self._driven]

        ties = self._terms(self.state(start))[2].reshape(-1, self._size)
        both = np.vstack([ties, self._picks])
        loose = np.eye(self._size) - np.linalg.pinv(both, _RANK) @ both
        self.free = [name for name, s in zip(at.names, np.diag(loose), strict=True) if s > 1e-6]
        tied = np.linalg.matrix_rank(ties, _RANK) if ties.size else 0
        if np.linalg.matrix_rank(both, _RANK) < tied + len(drives):
            raise InputError(
                "the driven joints cannot move independently, as a mimic joint, a loop or a "
                "prescribed motion ties them. Keep one actuator for each freedom."
            )

    def state(self, y: Reading) -> Array:
        """The positions of all joints, their rates, and the elements' states."""
        return self._state([y[name] for name in self._signals])[0]

    def advanced(self, state: Array, accelerations: Array, time: float) -> Array:
        later, size = state.copy(), self._size
        _, _, spread, drift = self._reduced(state)
        later[:size] += time * state[size : 2 * size]
        later[size : 2 * size] += time * (spread @ accelerations + drift)
        return later

    def damping(self, state: Array) -> Array:
        """What each driven joint feels, alone in moving slowly from this pose."""
        state, size = state.copy(), self._size
        spread, found = self._reduced(state)[2], []
        for along in spread.T:
            forces = []
            for rate in (-_SLOW, _SLOW):
                state[size : 2 * size] = rate * along
                forces.append(along @ self._reduced(state)[1])
            found.append((forces[0] - forces[1]) / (2 * _SLOW))
        return np.maximum(found, 0.0)

    def inertia(self, state: Array, positions: Array) -> Array:
        """The driven joints' mass matrix, with them moved to these positions."""
        state, spread = state.copy(), self._reduced(state)[2]
        state[: self._size] += spread @ (positions - state[self._driven])
        mass, _, spread, _ = self._reduced(state)
        return spread.T @ mass @ spread

    def holding(self, state: Array) -> Array:
        """What holds this pose at rest, against gravity and springs."""
        state = state.copy()
        state[self._size : 2 * self._size] = 0
        _, force, spread, _ = self._reduced(state)
        return -spread.T @ force

    def efforts(self, state: Array, accelerations: Array, rates: Array) -> Array:
        """Dry friction opposes `rates`, the intended ones: a measured rate's sign would chatter."""
        mass, force, spread, drift = self._reduced(state)
        efforts = smooth = spread.T @ (mass @ (spread @ accelerations + drift) - force)
        moving = spread @ rates
        senses = np.sign(moving) * (np.abs(moving) > _STILL)
        for _ in range(_ROUNDS):
            last, efforts = (
                efforts,
                smooth + spread.T @ (self._friction(state, efforts)[0] * senses),
            )
            if np.abs(efforts - last).max() <= 1e-9 * np.abs(last).max():
                break
        return efforts

    def _reduced(self, state: Array) -> tuple[Array, Array, Array, Array]:
        """Mass and force; and all accelerations, per driven one and when those are zero."""
        mass, force, ties, targets = self._terms(state)
        mass = mass.reshape(self._size, self._size)
        if not ties.size:
            return mass, force, self._picks.T, np.zeros(self._size)
        inverse = np.linalg.pinv(np.vstack([ties.reshape(-1, self._size), self._picks]), _RANK)
        return mass, force, inverse[:, len(targets) :], inverse[:, : len(targets)] @ targets


def _with_ideal_motors(robot: Robot, drives: Sequence[JointDrive]) -> Robot:
    elements: list[Element] = [
        each for each in robot.mechanism.elements if not isinstance(each, Transmission)
    ]
    elements += [
        JointLaw(name=f"{d.name}_rotor", joint=d.name, armature=d.gear**2 * d.rotor_inertia)
        for d in drives
        if isinstance(d, DCMotor)
    ]
    motors = tuple(Motor(name=drive.name) for drive in drives)
    mechanism = replace(robot.mechanism, actuators=motors, elements=tuple(elements))
    return robot.replaced(mechanism=mechanism, loads=())
