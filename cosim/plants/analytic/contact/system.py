"""A mechanism with its closed contacts and stops: Euler steps, impacts and the removal of drift."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from cosim.base.signals import Array
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.contact.coulomb import Laws, Unsolved, impulses
from cosim.plants.analytic.contact.equations import contact_equations
from cosim.plants.analytic.contact.proximity import Proximity, Site
from cosim.robot.interface import Robot

# [m/s] A slower impact does not bounce. That ends an endless series of bounces, under 1 µm high.
_SLOWEST_BOUNCE = 2e-3
# Without enough compliance, rounding decides how redundant contacts share a load. The first part's
# creep vanishes with the step. The second [s] is divided by the step, and creeps about 1 nm/s.
_COMPLIANCE, _VISCOSITY = 1e-7, 1e-11


class Stop(NamedTuple):
    """One end of a joint's range."""

    joint: str
    number: int  # among the joints
    sign: float  # of the direction that is free
    limit: float


Contact = Stop | Site


class Closed:
    """The stops and sites that may carry load. Their rows follow the robot's own, in that order."""

    def __init__(self, contacts: Sequence[Contact], own: int) -> None:
        self.stops = [each for each in contacts if isinstance(each, Stop)]
        self.sites = tuple(each for each in contacts if isinstance(each, Site))
        self.contacts: list[Contact] = [*self.stops, *self.sites]
        self.first = own + len(self.stops)  # the first row of the sites, which have three each
        self.size = self.first + 3 * len(self.sites)
        self.normals = np.array([*range(own, self.first), *range(self.first, self.size, 3)], int)
        self.bodies = np.array([site.body for site in self.sites], int)
        self.frictions = [site.friction for site in self.sites]
        self.forces: Array = np.zeros(self.size)  # in the latest step, to start the next from


class Rows(NamedTuple):
    gaps: Array  # of the contacts
    jacobian: Array
    screws: Array  # of the sites


class ContactSystem:
    """Its methods but `evaluate` and `euler` act at the state that was evaluated last."""

    def __init__(self, robot: Robot) -> None:
        self.equations = equations = contact_equations(robot)
        self.proximity = Proximity(robot.mechanism)
        count, self.own = equations.velocities, len(equations.names)
        self.velocities = slice(equations.positions, equations.positions + count)
        self._run, (self._given, self._held) = equations.terms.run, equations.terms.inputs
        state, mass, known, slips, errors, limits, frames, jacobians = equations.terms.outputs
        self.state, self.slips, self.errors, self._limits = state, slips, errors, limits
        self._mass, self._known = mass.reshape(count, count), known.reshape(1 + self.own, count)
        self.frames = frames.reshape(-1, 3, 4)
        self.jacobians = jacobians.reshape(len(self.frames), 6, count)
        joints = rigid_tree(robot.mechanism).joints
        self._angles, self._rates = equations.positions - len(joints), count - len(joints)
        self.stops = [
            Stop(joint.name, index, sign, limit)
            for index, joint in enumerate(joints)
            for sign, limit in zip((1.0, -1.0), joint.limits or (), strict=False)
        ]

    def hold(self, inputs: Sequence[float] | Array) -> None:
        self._held[1:] = inputs

    def evaluate(self, state: Array, step: float = 0.0) -> None:
        self._given[:], self._held[0] = state, step
        self._run()

    def stop_gap(self, stop: Stop) -> tuple[float, float]:
        """And its rate."""
        angle = self.state[self._angles + stop.number]
        rate = self.state[self.velocities.start + self._rates + stop.number]
        return stop.sign * (angle - stop.limit), stop.sign * rate

    def rows(self, closed: Closed) -> Rows:
        jacobian = np.zeros((closed.size, len(self._mass)))
        jacobian[: self.own] = self._known[1:]
        gaps, screws = np.empty(len(closed.contacts)), np.empty((0, 3, 6))
        for index, stop in enumerate(closed.stops):
            jacobian[self.own + index, self._rates + stop.number] = stop.sign
            gaps[index] = self.stop_gap(stop)[0]
        if closed.sites:
            gaps[len(closed.stops) :], screws = self.proximity.measure(self.frames, closed.sites)
            moved = screws @ self.jacobians[closed.bodies]
            jacobian[closed.first :] = moved.reshape(-1, len(self._mass))
        return Rows(gaps, jacobian, screws)

    def row_velocities(self, jacobian: Array) -> Array:
        velocities: Array = jacobian @ self.state[self.velocities]
        velocities[: self.own] = self.slips
        return velocities

    def euler(
        self, state: Array, closed: Closed, step: float, count: int, compliance: float = _COMPLIANCE
    ) -> Array:
        """The state after `count` steps. Each moves first, then finds velocities that obey there.

        A gap is the sum of its own velocities, not the geometry's. Redundant contacts then agree
        exactly, and the result is smooth in the step.
        """
        opened = np.zeros(len(closed.normals))  # each gap, divided by the step
        for _ in range(count):
            self.evaluate(state, step)
            jacobian = self.rows(closed).jacobian
            response = self._response(np.vstack([self._known[:1], jacobian]))
            coupled = jacobian @ response
            mobility, free = coupled[:, 1:], coupled[:, 0] + self.row_velocities(jacobian)
            free[closed.normals] += opened
            laws = Laws(
                self._bounds(closed, step), closed.frictions, compliance + _VISCOSITY / step
            )
            found = impulses(mobility, free, laws, closed.forces * step)
            opened = np.maximum((mobility @ found + free)[closed.normals], 0)
            closed.forces = found / step
            state = self.state.copy()
            state[self.velocities] += response[:, 0] + response[:, 1:] @ found
        return state

    def impact(self, closed: Closed, rows: Rows) -> tuple[Array, Array]:
        """The state just after, by Newton's law of restitution; and the impulses."""
        response, before = self._response(rows.jacobian), self.row_velocities(rows.jacobian)
        mobility, laws = rows.jacobian @ response, Laws(self._bounds(closed, 0.0), closed.frictions)
        rebound, normals = np.zeros(closed.size), closed.normals[len(closed.stops) :]
        for row, site in zip(normals, closed.sites, strict=True):
            rebound[row] = site.restitution * before[row] * (before[row] < -_SLOWEST_BOUNCE)
        # With friction or several contacts that law can make energy. Then it bounces less.
        for share in np.linspace(1, 0, 51):
            found = impulses(mobility, before + share * rebound, laws, np.zeros(closed.size))
            work = (found * (2 * before + mobility @ found))[closed.first :].sum()
            if not rebound.any() or work <= 1e-6 * abs(found @ before):
                break
        state = self.state.copy()
        state[self.velocities] += response @ found
        return state, found

    def without(self, errors: Array, jacobian: Array) -> Array:
        """The nearest state whose positions lack these errors of these rows."""
        state, response = self.state.copy(), self._response(jacobian)
        shifted = state.copy()
        shifted[self.velocities] = response @ np.linalg.lstsq(jacobian @ response, -errors, 1e-9)[0]
        self.evaluate(shifted, 1.0)
        state[: self.velocities.start] = self.state[: self.velocities.start]
        return state

    def _response(self, rows: Array) -> Array:
        """M⁻¹ rowsᵀ."""
        solved: Array
        _, solved, failed = scipy.linalg.lapack.dposv(self._mass, rows.T)
        if failed:
            raise Unsolved
        return solved

    def _bounds(self, closed: Closed, step: float) -> list[tuple[float, float]]:
        limits = [limit if limit == math.inf else limit * step for limit in self._limits.tolist()]
        return [(-limit, limit) for limit in limits] + [(0.0, math.inf)] * len(closed.stops)
