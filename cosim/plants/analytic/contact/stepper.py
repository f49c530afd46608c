"""Steps a mechanism whose contacts close, slip, stick and open.

Each step ends where a contact closes, and the impact is resolved there. All other changes happen
within the steps, which error control shortens around them.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.collisions import supporting_links
from cosim.plants.analytic.contact.coulomb import Unsolved
from cosim.plants.analytic.contact.extrapolation import extrapolated
from cosim.plants.analytic.contact.readings import Readings
from cosim.plants.analytic.contact.system import Closed, Contact, ContactSystem, Rows, Stop
from cosim.plants.analytic.plant import RUNAWAY, UNINTEGRABLE
from cosim.plants.protocol import Halt
from cosim.robot.interface import Robot

_TOUCHING = 1e-8  # [m or rad] a smaller gap is closed
_TOGETHER = 1e-6  # [m or rad] impacts that are nearer to each other are one
_DRIFT = 2e-4  # [m or rad] a loaded contact stays closed within this, and none may be deeper
_STILL = 1e-4  # [m/s or rad/s] a contact that parts faster is open, and one that meets faster hits
_BROKEN = 1e-3  # [m, rad or per second] by which constraints that contradict each other are missed
_LOOSER = 10  # times the accuracy of smooth motion, since this error estimate is the more cautious
_SHORTEST = 1e-7  # [s] a step that is taken whatever its error, to cross a jump in a force
_MOST_STEPS = 2000, 1e5  # in a period, and more for each second of it
_SURPRISE = 200.0  # [m/s²] a contact is watched if this acceleration could close it within a step
_UNDETERMINED = "the forces of its contacts could not be determined"

_Survey = dict[Contact, tuple[float, float]]  # each gap, and its rate


class ContactStepper:
    """`now` is a ModelPlant's: the state, then the measurements and the diagnostics."""

    def __init__(self, robot: Robot, period: float, accuracy: float) -> None:
        self._system = system = ContactSystem(robot)
        self._readings = Readings(robot, system, period)
        self._period, self._tolerance = period, _LOOSER * accuracy
        self._supports = len(supporting_links(robot.mechanism))
        self._size = len(system.state)
        self._tries = range(round(_MOST_STEPS[0] + _MOST_STEPS[1] * period))
        self.enter(rolling=False)

    def enter(self, rolling: bool) -> None:
        """Take over a run. If it was `rolling`, its supports are down though they have drifted."""
        self._closed, self._step = Closed([], self._system.own), self._period
        self._rolling = rolling
        self._loaded: set[Contact] = set()

    def advance(self, now: Array, inputs: Sequence[float] | Array, duration: float) -> bool:
        """Move `now` on. Return whether its supports then roll, and nothing else touches."""
        system = self._system
        system.hold(inputs)
        try:
            with np.errstate(all="ignore"):
                state = self._integrate(now[: self._size].copy(), duration)
                if reason := system.proximity.unrepresented(system.frames):
                    raise Halt("outside_model", reason)
                gripping = self._readings.write(now, state, inputs, self._closed)
        except Unsolved:
            raise Halt("outside_model", _UNDETERMINED) from None
        sites = self._closed.sites
        alone = len(self._closed.contacts) == sum(site.support for site in sites)
        return gripping and alone and len(sites) == self._supports

    def _integrate(self, state: Array, remaining: float) -> Array:
        """It leaves the system evaluated at the state that it returns."""
        state, survey = self._settle(state, self._survey(state))
        landing = math.inf  # when a contact closes, if a longer step has shown that
        for _ in self._tries:
            if remaining <= 0:
                return state
            step = min(landing, remaining / math.ceil(remaining / self._step))
            if haste := self._system.equations.haste:
                step /= max(1.0, step * haste(state)[0][0])
            for contact, (gap, rate) in survey.items():
                if gap > _TOUCHING and gap + rate * step < 0 and contact not in self._loaded:
                    step = gap / -rate
            if (end := self._attempt(state, step)) is None:
                continue
            after = self._survey(end)
            if (landing := self._landing(state, after, step)) < step:
                continue
            closed, landing = self._closed, math.inf
            pairs = zip(closed.contacts, closed.forces[closed.normals], strict=True)
            self._loaded = {contact for contact, force in pairs if force > 0}
            remaining = 0.0 if step > remaining * (1 - 1e-12) else remaining - step
            state, survey = self._settle(end, after)
        raise Halt("outside_model", "its contacts chatter, or are too stiff to follow")

    def _attempt(self, state: Array, step: float) -> Array | None:
        euler = partial(self._system.euler, state, self._closed)
        end: Array | None
        if step <= _SHORTEST:
            end, self._step = euler(step, 1), max(self._step, 2 * _SHORTEST)
        else:
            try:
                end, factor = extrapolated(euler, step, self._tolerance)
            except Unsolved:
                end, factor = None, 0.3
            # A step that was cut short says nothing against the longer one.
            cut = end is not None and factor >= 1
            self._step = max(self._step if cut else _SHORTEST, min(step * factor, self._period))
        if end is not None and not np.abs(end).max() < RUNAWAY:
            raise Halt("diverged", UNINTEGRABLE)
        return end

    def _survey(self, state: Array) -> _Survey:
        """The stops and sites that could close within a step."""
        system, step = self._system, self._step
        system.evaluate(state)
        twists = system.jacobians @ state[system.velocities]
        spins, origins = twists[:, 3:], system.frames[:, :, 3]
        turned = spins[:, (1, 2, 0)] * origins[:, (2, 0, 1)]
        moving = twists[:, :3] + turned - spins[:, (2, 0, 1)] * origins[:, (1, 2, 0)]
        # Turning brings a shape no nearer than by its own size.
        swept = np.minimum(step * np.abs(spins).sum(axis=1), 2) * system.proximity.radii
        reach = step * np.abs(moving).sum(axis=1) + swept + _SURPRISE * step**2 / 2 + _DRIFT
        found: _Survey = {stop: system.stop_gap(stop) for stop in system.stops}
        if sites := tuple(system.proximity.near(system.frames, reach)):
            gaps, screws = system.proximity.measure(system.frames, sites)
            rates = (screws[:, 0] * twists[[site.body for site in sites]]).sum(axis=1)
            found.update(zip(sites, zip(gaps.tolist(), rates.tolist(), strict=True), strict=True))
        return found

    def _landing(self, state: Array, after: _Survey, step: float) -> float:
        """When, in this step from this state, the first open contact closed; or the whole step."""
        closed, system = self._closed.contacts, self._system
        passed = [
            each for each, (gap, _) in after.items() if gap < -_TOUCHING and each not in closed
        ]
        if not passed or step <= 1e-6 * _SHORTEST:
            return step
        system.evaluate(state)
        watched = Closed(passed, system.own)
        rows = system.rows(watched)
        rates = system.row_velocities(rows.jacobian)[watched.normals]
        earliest = step
        for contact, gap, rate in zip(watched.contacts, rows.gaps, rates, strict=True):
            if gap <= _TOUCHING and rate <= _STILL:
                # It came about within the step, as where a face slides onto an edge.
                if after[contact][0] < -_DRIFT / 10:
                    earliest = min(earliest, step / 2)
            elif after[contact][0] < gap - _TOUCHING / 2:
                # The root of the parabola through the gap, its rate and where it ended.
                gap, depth = max(gap, 0.0), after[contact][0] - min(gap, 0.0)
                bend = (depth - gap - rate * step) / step**2
                root = math.sqrt(max(rate**2 - 4 * bend * gap, 0.0))
                when = (rate + root) / (-2 * bend) if rate >= 0 else 2 * gap / (root - rate)
                earliest = min(earliest, min(max(when, 1e-3 * step), step * (1 - 1e-9)))
        return earliest

    def _settle(self, state: Array, survey: _Survey) -> tuple[Array, _Survey]:
        """Choose the closed contacts, put them back in touch, and resolve any impact."""
        system = self._system
        if self._rolling:
            self._loaded = {c for c in survey if not isinstance(c, Stop) and c.support}
            self._rolling = False
        rows = self._close(state, survey)
        closed, placed = self._closed, system.equations.placed
        held = [
            index
            for index, contact in enumerate(closed.contacts)
            if contact in self._loaded or rows.gaps[index] < 0
        ]
        errors = np.concatenate([system.errors[placed], rows.gaps[held]])
        if np.abs(errors).max(initial=0.0) > _TOUCHING / 2:
            self._check(system.errors)
            state = system.without(errors, rows.jacobian[[*placed, *closed.normals[held]]])
            rows = self._close(state, survey := self._survey(state))
        # One impact can drive another contact, which was just parting, back in.
        for _ in range(len(survey) + 1):
            closed, firm = self._closed, system.slips[: system.equations.firm]
            hits = any(survey[contact][1] < -_STILL for contact in closed.contacts)
            if not hits and np.abs(firm).max(initial=0.0) < _STILL:
                break
            state, impulses = system.impact(closed, rows)
            self._readings.strike(closed, rows, impulses)
            rows = self._close(state, survey := self._survey(state))
            self._check(system.slips[: system.equations.firm])
        return state, survey

    def _close(self, state: Array, survey: _Survey) -> Rows:
        contacts = []
        hits = any(gap <= _TOUCHING and rate < -_STILL for gap, rate in survey.values())
        for contact, (gap, rate) in survey.items():
            if gap < -_DRIFT:
                raise Halt("outside_model", _buried(contact, gap))
            within = _TOGETHER if hits and rate < -_STILL else _TOUCHING
            if rate <= _STILL and gap <= (_DRIFT if contact in self._loaded else within):
                contacts.append(contact)
        if set(contacts) != set(self._closed.contacts):
            self._closed = Closed(contacts, self._system.own)
        self._loaded &= set(contacts)
        self._system.evaluate(state)
        return self._system.rows(self._closed)

    def _check(self, misses: Array) -> None:
        if len(misses) and np.abs(misses).max() > _BROKEN:
            name = self._system.equations.names[np.abs(misses).argmax()]
            raise Halt("outside_model", f"{name} cannot hold together with the other constraints")


def _buried(contact: Contact, gap: float) -> str:
    if isinstance(contact, Stop):
        return f"joint {contact.joint!r} is past its stop"
    return f"link {contact.link!r} is {-1000 * gap:.3g} mm inside {contact.other}"
