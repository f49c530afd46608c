"""The electrical bus: one supply, whose voltage depends on all that the other elements draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element
from cosim.symbolic.expressions import column, entries

_ITERATIONS = 10  # enough unless several motors all but short the supply, which gets a warning
_FLATTEST = 1e-3  # the least slope that a step is taken along
_COLLAPSED, _SETTLED = 1e-7, 1e-9  # shares of the voltage with no load
_DEAD = 1e-9  # [V] keeps the current finite at no voltage


@dataclass(frozen=True, kw_only=True)
class Powered(Element):
    """An element that runs on the battery.

    It draws its output `power` from the bus. `state.supply` is the voltage, or infinite if none.
    """


@dataclass(frozen=True, kw_only=True)
class Supply(Element):
    """Feeds the bus. `state.supply` is the bus's voltage, and `state.draw` the current taken."""

    def source(self, state: Reading) -> tuple[Scalar, Scalar]:
        """The voltage with no load, and the resistance behind it."""
        raise NotImplementedError


def bus_readings(
    elements: Sequence[Element],
    state_of: Callable[[Element], Reading],
    action_of: Callable[[Element, Mapping[str, Scalar]], Action],
    known: Mapping[str, Scalar],
) -> dict[str, Scalar]:
    """What the elements on the bus read beside their states.

    The voltage is solved for, unless `known` has it by its signal's name.
    """
    supplies = [element for element in elements if isinstance(element, Supply)]
    if not supplies:
        return {"supply": math.inf}
    if len(supplies) > 1:
        raise InputError("a robot has one bus, and so one battery. State the pack as a whole.")
    voltage, power = ca.SX.sym("bus"), ca.SX(0)
    for element in (each for each in elements if isinstance(each, Powered)):
        outputs = action_of(element, {"supply": voltage}).outputs
        if "power" not in outputs:
            raise InputError(f"element {element.label!r} is powered, so must output its power.")
        power += outputs["power"].value
    current = power / ca.fmax(voltage, _DEAD)
    unloaded, resistance = supplies[0].source(state_of(supplies[0]))
    level = known.get(f"{supplies[0].label}_voltage")
    if level is None:
        level = balance(voltage, current, unloaded, resistance) if resistance else ca.SX(unloaded)
    draw = ca.substitute(current, voltage, level)
    # Motors driven backwards can take more than a short circuit gives. Their drivers pass the rest.
    return {"supply": level, "draw": ca.fmin(draw, unloaded / resistance) if resistance else draw}


def balance(voltage: Scalar, current: Scalar, unloaded: Scalar, resistance: Scalar) -> Scalar:
    """The value of the symbol `voltage` at which the supply gives this current, or nearly zero.

    Newton's method starts from no load, since a constant power can also be met at a low voltage.
    Each load has a kink where its driver saturates, so a step out of the bracket bisects instead.
    """
    error = voltage - unloaded + resistance * current
    both = column([error, ca.densify(ca.jacobian(error, voltage))])
    level, low, high = ca.SX(unloaded), ca.SX(0), ca.SX(math.inf)
    for _ in range(_ITERATIONS):
        miss, slope = entries(ca.substitute(both, voltage, level))
        low, high = ca.if_else(miss < 0, level, low), ca.if_else(miss < 0, high, level)
        step = miss / ca.fmax(slope, _FLATTEST)
        guess = ca.fmax(level - step, _COLLAPSED * unloaded)
        trusted = (low < guess) * (guess < high) + (ca.fabs(guess - level) <= _SETTLED * unloaded)
        level = ca.if_else(trusted, guess, (low + ca.fmin(high, 3 * level)) / 2)
    return level
