"""`[fall_limit]`: the range of a signal outside which a run ends as a fall."""

import math

from cosim.base.section import Section
from cosim.base.signals import Signal
from cosim.base.units import show
from cosim.robot.interface import Robot, Upright


def with_fall_limits(top: Section, robot: Robot) -> Robot:
    """A stated limit takes the place of the robot's own on that signal. The others stay."""
    if not (table := top.table("fall_limit")):
        return robot
    signals = {signal.name: signal for signal in robot.measurements}
    table.only(signals, "measured signal")
    rules = [rule for rule in robot.upright if rule.signal not in table]
    for name in table:
        own = [rule for rule in robot.upright if rule.signal == name]
        low, high = _range(table, signals[name], own)
        unit = signals[name].unit
        for rule in own:
            passed = [rule.high] * (high > rule.high) or [rule.low] * (low < rule.low)
            if passed:
                table.warn(
                    name,
                    f"the robot's own limit is {show(passed[0], unit)}, where {rule.fall}. Runs go "
                    "on past that with only the contacts that the plant has, so they may show "
                    "what the machine cannot do.",
                )
        if bounds := [show(bound, unit) for bound in (low, high) if math.isfinite(bound)]:
            limit = f"±{bounds[1]}" if low == -high else " or ".join(bounds)
            rules.append(Upright(name, low, high, f"{name} passed its fall limit of {limit}"))
    return robot.replaced(upright=tuple(rules))


def _range(table: Section, signal: Signal, own: list[Upright]) -> tuple[float, float]:
    name, unit = signal.name, signal.unit
    typed = table.raw(name)
    if typed is False:
        return -math.inf, math.inf
    if isinstance(typed, dict):
        sides = table.table(name)
        sides.only(["min", "max"])
        if not sides:
            raise table.error(name, "give min, max or both. For no limit, write false.")
        low = sides.number("min", unit, max((rule.low for rule in own), default=-math.inf))
        high = sides.number("max", unit, min((rule.high for rule in own), default=math.inf))
        if low >= high:
            raise table.error(name, f"min must be below max, which is {show(high, unit)}.")
        stated = {side: sides.raw(side) for side in sides}
    else:
        high = table.number(name, unit, sign="positive")
        low, stated = -high, {"max": typed}
    for side, bound in (("min", low), ("max", high)):
        bare = side in stated and not isinstance(stated[side], str)
        if bare and unit == "rad" and abs(bound) > math.pi:
            raise table.error(
                name,
                f'a bare number is in radians, so this is {show(bound, unit)}. Write "{bound:g} '
                f'deg", or "{bound:g} rad" if that is meant.',
            )
    return low, high
