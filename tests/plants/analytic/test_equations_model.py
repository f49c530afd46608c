"""A robot's own `published` equations."""

import gc
import math

import casadi as ca
import pytest
from machines import pendulum, run
from pytest import approx

from cosim.base.errors import InputError
from cosim.plants.protocol import Halt
from cosim.robot.equations import Equations
from cosim.robot.generic.robot import MechanismRobot


class Falling(Equations):
    """The pivot turns at -1 rad/s, and `law` of its angle is given as its rate."""

    states = ("pivot",)

    def __init__(self, law):
        self.law = law

    def derivative(self, x, u):
        return [-1.0]

    def outputs(self, x, u):
        gc.collect()
        return {"pivot_rate": self.law(x.pivot)}


def published(make_law):
    robot = MechanismRobot(pendulum())
    robot.published = lambda: Falling(make_law())
    return run(robot, "published", {"pivot": 0.1}, 0.2)


def test_a_callback_lives_as_long_as_the_plant():
    class Double(ca.Callback):
        def __init__(self):
            ca.Callback.__init__(self)
            self.construct("double", {})

        def eval(self, arguments):
            return [2 * arguments[0]]

    assert published(Double)["pivot_rate"][-1] == approx(-0.2)


def test_an_output_that_is_not_finite_ends_the_run():
    with pytest.raises(Halt, match="not finite"):
        published(lambda: ca.sqrt)


def test_a_casadi_function_that_fails_ends_the_run():
    x = ca.MX.sym("x")
    checked = ca.Function("f", [x], [x.attachAssert(x > 0, "too low")], {"never_inline": True})
    with pytest.raises(Halt, match="too low"):
        published(lambda: checked)


def test_a_symbol_passed_to_math_is_refused():
    with pytest.raises(InputError, match="Falling passes a symbol"):
        published(lambda: lambda angle: max(0.0, math.fabs(angle)))
