"""The exact plant: ideal rolling while that is what Coulomb's law gives, and contact otherwise."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from cosim.base.signals import Reading
from cosim.mechanism.contact_signals import link_signals
from cosim.mechanism.description import Mechanism
from cosim.plants.analytic.contact.stepper import ContactStepper
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.plant import ModelPlant, implicit_stepper
from cosim.plants.protocol import Halt
from cosim.symbolic.expressions import Buffered

_NEAR = 1e-6  # a guard with less margin than this, at the start, marks a contact
_INSTANT = 1e-9  # [s]
_DECELERATION = 10.0  # [m/s²] of a typical slip


def can_touch(mechanism: Mechanism) -> bool:
    """Whether it has a stop, or a link with something to touch."""
    stops = any(joint.limits for joint in mechanism.movable_joints)
    return stops or bool(link_signals(mechanism))


def least_jolt(tolerance: float) -> float:
    """[m/s] A wheel that a command jolts by less slips by less than the tolerance."""
    return math.sqrt(2 * _DECELERATION * tolerance)


def _with_footing(model: Model) -> Model:
    """The model that also ends where a wheel would slip or lift."""
    return replace(model, guards=(*model.guards, *model.footing))


def implicit_with_footing(model: Model, tolerance: float) -> tuple[Buffered, object]:
    """What a ContactPlant's `derive_implicit` gives."""
    return implicit_stepper(_with_footing(model), tolerance)


class ContactPlant(ModelPlant):
    """Where an ideal step would breach a guard, the contact stepper takes it instead.

    That hands back after a period which ends with only rolling supports in touch. The ideal
    equations are some hundred times quicker. `derive_contact` must be set before a reset.
    """

    _stands = False
    derive_contact: Callable[[], ContactStepper]

    def __init__(self, model: Model, period: float, tolerance: float, brief: bool = False) -> None:
        super().__init__(_with_footing(model), period, tolerance, brief)
        self._held = Buffered([model.symbols.measured], [model.first_inputs])
        self._least_jolt = least_jolt(tolerance)
        self._contact: ContactStepper | None = None

    def reset(self, start: Reading) -> None:
        super().reset(start)
        self._touching = False
        (held,), (run, pack, given, *_) = self._held(list(start)), self._quick
        pack(given, 0, _INSTANT, *held)
        run()
        if not self._margins.min() >= _NEAR:
            # A start that contact cannot take ends the run in its first period, not here.
            with suppress(Halt):
                self._through_contact(held.tolist(), 0.0, rolling=False)
            self._touching = self._eventful = True

    def _begin_period(self, inputs: Sequence[float]) -> float:
        if self._jump and not self._touching:
            state, (jolt,) = self._jump(self._state, inputs)
            if jolt < self._least_jolt:
                self._state[:] = state
                return self._period
        self._through_contact(inputs, self._period)
        return 0.0

    def _breach(self, index: int, inputs: Sequence[float], remaining: float) -> None:
        if index >= len(self._breaches):
            super()._breach(index, inputs, remaining)
        self._through_contact(inputs, remaining)

    def _through_contact(
        self, inputs: Sequence[float], duration: float, rolling: bool = True
    ) -> None:
        contact = self._contact = self._contact or self.derive_contact()
        if not self._touching:
            contact.enter(rolling)
        self._touching = not contact.advance(self._now, inputs, duration)
        self._eventful = self._touching or bool(self._jump)
