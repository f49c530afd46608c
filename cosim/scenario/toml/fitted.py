"""`[fit.found]`: the values that a fit gave, by which a parameter's provenance is "fitted"."""

from dataclasses import fields, make_dataclass

from cosim.base.parameters import describe, parameter
from cosim.base.section import Section
from cosim.robot.interface import Robot


def with_fitted(top: Section, robot: Robot) -> Robot:
    """It sets no value. A parameter that has been changed since is the scenario's again."""
    top.table("fit").only(
        ["window", "start", "horizon", "lead_in", "test_start", "signals", "bounds", "found"]
    )
    if not (table := top.table("fit").table("found")):
        return robot
    own = robot.parameters
    fitted = [
        (p.name, float, parameter(p.value, p.unit, "fitted", p.meaning, p.sign))
        for p in describe(own)
        if p.name in table and table.number(p.name, p.unit) == p.value
    ]
    kind = make_dataclass("Parameters", fitted, bases=(type(own),), frozen=True)
    return robot.replaced(
        parameters=kind(**{f.name: getattr(own, f.name) for f in fields(own) if f.init})
    )
