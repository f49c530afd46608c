"""The forces of a mechanism in contact, as its signals."""

import math
from collections.abc import Sequence

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.contact_signals import contact_signals, link_signals
from cosim.plants.analytic.contact.system import Closed, ContactSystem, Rows
from cosim.robot.interface import Robot

_PROBE = 1e-5  # [s] the step whose impulses stand for the forces of an instant
# Enough that the integrator's error does not decide how redundant contacts share a load. It changes
# the forces by about its square.
_COMPLIANCE = 2e-5
_ROUNDING = 1e-8  # of the normal force: less grip than this is none


class Readings:
    """A signal has the force at the sample, plus the mean over the period of any impacts in it."""

    def __init__(self, robot: Robot, system: ContactSystem, period: float) -> None:
        self._system, self._period, self._measured = system, period, len(robot.measurements)
        self._slots = {link: index for index, link in enumerate(link_signals(robot.mechanism))}
        self._signals = len(contact_signals(robot.mechanism))
        # For each link: the normal force, the grip, the friction's vector and the wrench.
        self._struck = np.zeros((len(self._slots), 11))
        system.equations.observe.compile()

    def strike(self, closed: Closed, rows: Rows, impulses: Array) -> None:
        self._struck += self._by_link(closed, rows, impulses / self._period)

    def write(
        self, now: Array, state: Array, inputs: Sequence[float] | Array, closed: Closed
    ) -> bool:
        """Put the state and its observation in `now`. Return whether every site holds."""
        system, size = self._system, len(state)
        # The first step takes up the integrator's error in the velocities.
        before = system.euler(state, closed, _PROBE, 1, _COMPLIANCE)
        change = (system.euler(before, closed, _PROBE, 1, _COMPLIANCE) - before)[system.velocities]
        steady = self._by_link(closed, system.rows(closed), closed.forces)
        links = steady + self._struck
        sizes = np.column_stack([links[:, 0], np.linalg.norm(links[:, 2:5], axis=1), links[:, 1]])
        readings = [*sizes.ravel(), np.linalg.norm(links[:, 5:8].sum(axis=0))][: self._signals]
        now[size:] = system.equations.observe(
            state,
            inputs,
            now[size : size + self._measured],
            change / _PROBE,
            closed.forces[: system.own],
            steady[:, 5:].ravel(),
            np.array(readings),
        )[0]
        now[:size], self._struck[:] = state, 0.0
        return all(
            steady[self._slots[site.link], 1 if site.friction else 0] > 0 for site in closed.sites
        )

    def _by_link(self, closed: Closed, rows: Rows, forces: Array) -> Array:
        found = np.zeros_like(self._struck)
        each = forces[closed.first :].reshape(-1, 3)
        for site, screws, force in zip(closed.sites, rows.screws, each, strict=True):
            link, (normal, x, y) = found[self._slots[site.link]], force.tolist()
            if normal > 0:
                grip = site.friction * normal - math.hypot(x, y)
                link[:2] += normal, grip if grip > _ROUNDING * normal else 0.0
                link[2:5] += force[1:] @ screws[1:, :3]
                link[5:] += force @ screws
        return found
