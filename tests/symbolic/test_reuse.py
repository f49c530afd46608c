"""A reused derivation gives what a fresh one would, whatever the code does with its numbers."""

import math
from dataclasses import dataclass
from unittest import mock

import casadi as ca
import numpy as np
import pytest

from cosim.mechanism.parts import Mimic
from cosim.mechanism.pose import Pose
from cosim.symbolic import reuse
from cosim.symbolic.expressions import Buffered, column, constant, evaluate, function, subroutine
from cosim.symbolic.reuse import per_structure
from cosim.symbolic.tape import numeric


def counted(law):
    """`law(x, *arguments)` at x = 0.7, derived by structure; and a list of the derivations."""
    calls = []

    @per_structure
    def derive(*arguments):
        calls.append(None)
        x = ca.SX.sym("x")
        return Buffered([x], [column([law(x, *arguments)])]).compile()

    return lambda *arguments: derive(*arguments)(0.7)[0][0], calls


def through_calls(x, a, b):
    inner = subroutine([x], [ca.sin(a * x) * ca.exp(ca.SX(b)) + b])
    return function([x], [inner(inner(x)) * a])(x * b)


def caught(x, a, b):
    try:
        return x * np.sqrt(a - b)
    except ValueError:
        return x * math.nan


hypot = numeric(math.hypot)
RECORDED = {
    "arithmetic": lambda x, a, b: x * (a * b - 2 / a) + abs(-b) ** 2,
    "arrays": lambda x, a, b: (constant(np.outer((a, 0.0), (b, 2 * a))) @ column([x, a]))[0],
    "a branch": lambda x, a, b: x * a if a > b else x + b,
    "a greatest": lambda x, a, b: x * max(a, b, 0.5),
    "a type": lambda x, a, b: x * a if isinstance(a, float) else x,
    "a marked function": lambda x, a, b: x * hypot(a, b),
    "calls": through_calls,
}
UNRECORDED = {
    "math": lambda x, a, b: x * math.exp(a) + b,
    "a float array": lambda x, a, b: x * np.array([a, b], float).sum(),
    "text": lambda x, a, b: x * float(f"{a:.2f}") + b,
    "rounding": lambda x, a, b: x * round(3 * a) + b,
    "a key": lambda x, a, b: x * {0.25: 4.0}.get(a, b),
    "a float of an expression": lambda x, a, b: x * float(ca.SX(a) * b),
    "an evaluation": lambda x, a, b: x * evaluate(ca.SX(a) * b)[0],
    "a run": lambda x, a, b: x * Buffered([x], [a * x])(b)[0][0],
    "a branch on an expression": lambda x, a, b: x * (3 if ca.SX(a) > b else 4),
    "a caught error": lambda x, a, b: x * (a - b) ** 0.5 if a > b else caught(x, b + 1, a),
}


@pytest.mark.parametrize("name", [*RECORDED, *UNRECORDED])
def test_any_numbers_give_what_a_fresh_derivation_gives(name):
    law, random = (RECORDED | UNRECORDED)[name], np.random.default_rng(0)
    reused, _ = counted(law)
    x = ca.SX.sym("x")
    for _ in range(25):
        a = float(random.choice([1.0, 0.25, *random.uniform(0.1, 2, 3)]))
        b = float(random.choice([0.0, 1.0, a, *random.uniform(-2, 2, 3)]))
        fresh = Buffered([x], [column([law(x, a, b)])])(0.7)[0][0]
        assert reused(a, b) == pytest.approx(fresh, rel=1e-14)


@pytest.mark.parametrize("name", RECORDED)
def test_numbers_alone_need_no_new_derivation(name):
    reused, calls = counted(RECORDED[name])
    assert reused(0.9, 0.3) != reused(0.8, 0.4)
    assert len(calls) == 1


def test_a_zero_or_another_branch_is_derived_once_and_kept_beside_the_first():
    reused, calls = counted(RECORDED["a branch"])
    for scale in (1.1, 1.2):
        assert reused(3 * scale, 2.0) == 0.7 * (3 * scale)
        assert reused(2.0, 3 * scale) == 0.7 + 3 * scale
        assert reused(0.0, 3 * scale) == 0.7 + 3 * scale
    assert len(calls) == 3


HIDDEN = {"gain": 2.0}


@dataclass(frozen=True)
class Own:
    def gain(self):
        return HIDDEN["gain"]


class Overriding(Mimic):
    def gain(self):
        return HIDDEN["gain"]


class Computed(Pose):
    def point(self, point):
        return HIDDEN["gain"], 0.0, 0.0


@pytest.mark.parametrize(
    "given, read",
    [
        (Own(), lambda given: given.gain()),
        (Overriding("j"), lambda given: given.gain()),
        (Computed(), lambda given: given.point((0.0, 0.0, 0.0))[0]),
        (lambda: HIDDEN["gain"], lambda given: given()),
        ({"nested": [Own()]}, lambda given: given["nested"][0].gain()),
    ],
)
def test_a_number_that_users_code_captures_is_never_stale(given, read):
    reused, _ = counted(lambda x, given: x * read(given))
    for HIDDEN["gain"] in (2.0, 3.0, 5.0):
        assert reused(given) == 0.7 * HIDDEN["gain"]


def test_a_method_that_a_user_replaces_after_a_derivation_is_seen():
    reused, _ = counted(lambda x, pose: x * pose.direction((1.0, 0.0, 0.0))[0])
    assert reused(Pose()) == 0.7
    with mock.patch.object(Pose, "direction", lambda *_: (HIDDEN["gain"], 0.0, 0.0)):
        for HIDDEN["gain"] in (2.0, 3.0):
            assert reused(Pose()) == 0.7 * HIDDEN["gain"]


def test_a_subclass_that_adds_only_data_is_reused_and_its_data_is_read_each_time():
    class Geared(Mimic):
        ratio = 2.0

    reused, calls = counted(lambda x, given: x * given.ratio * given.multiplier)
    for Geared.ratio in (2.0, 3.0):
        assert reused(Geared("j", 4.0)) == pytest.approx(0.7 * 4 * Geared.ratio)
    assert len(calls) == 1


def test_a_large_array_is_structure_even_when_changed_in_place():
    reused, calls = counted(lambda x, array: x * array.sum())
    array = np.ones(100)
    assert reused(array) == reused(array.copy()) == 70
    array[57] = 101
    assert reused(array) == 140
    assert len(calls) == 2


def test_each_caller_keeps_its_own_numbers_and_arrays():
    x = ca.SX.sym("x")
    derive = per_structure(lambda a: (Buffered([x], [a * x]).compile(), a / 4))
    (one, quarter), (other, half) = derive(2.0), derive(3.0)
    one.inputs[0][:], other.inputs[0][:] = 5, 7
    one.run(), other.run()
    assert (one.outputs[0], other.outputs[0], quarter, half) == (10, 21, 0.5, 0.75)
    assert other.each_row(np.array([[1.0], [2.0]])).tolist() == [[3], [6]]


def test_a_mistake_is_raised_as_plain_code_raises_it():
    reused, _ = counted(lambda x, a, b: x * (1 / (a - b)))
    assert reused(4.0, 2.0) == 0.35
    with pytest.raises(ZeroDivisionError):
        reused(3.0, 3.0)
    assert reused(6.0, 2.0) == 0.175


def test_only_so_many_derivations_are_kept():
    reused, calls = counted(lambda x, count: x * 2)
    for count in (*range(reuse._STRUCTURES + 1), 0):
        reused(count)
    assert len(calls) == reuse._STRUCTURES + 2
