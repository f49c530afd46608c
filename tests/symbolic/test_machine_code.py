import gc
import math
import subprocess
import sys

import casadi as ca
import numpy as np
import pytest

import cosim
from cosim.symbolic import machine_code
from cosim.symbolic.expressions import Buffered, column, function, subroutine
from cosim.symbolic.machine_code import compiled

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" and not machine_code.working_llvm(), reason="nothing is compiled here"
)

AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.3, -0.7, 2.5, 5e-324, 1e308, math.inf, -math.inf, math.nan]


def both(inputs, outputs):
    interpreted, quick = Buffered(inputs, outputs), Buffered(inputs, outputs)
    before = quick.run
    assert quick.compile().run is not before
    return interpreted, quick


def every_operation(x, y):
    return [
        ca.SX.binary(code, x, y) if "{1}" in template else ca.SX.unary(code, x)
        for code, template in machine_code._OPERATIONS.items()
    ]


def test_each_operation_equals_the_interpreters_even_on_awkward_numbers():
    x, y = ca.SX.sym("x"), ca.SX.sym("y")
    interpreted, quick = both([x, y], [column(every_operation(x, y))])
    for a in AWKWARD:
        for b in AWKWARD:
            np.testing.assert_array_equal(quick(a, b), interpreted(a, b), f"at {a}, {b}")


@pytest.mark.parametrize("seed", range(5))
def test_random_expressions_with_nested_calls_equal_the_interpreters(seed):
    random = np.random.default_rng(seed)

    def grown(symbols, called=None):
        terms = [*ca.vertsplit(symbols), ca.SX(random.normal())]
        for step in range(60):
            a, b, c = (terms[i] for i in random.integers(len(terms), size=3))
            if called and step % 10 == 0:
                one, other = called(column([a, b]), c)
                terms += [one[1], other[0]]
            options = [a + b, a - b, a * b, ca.sin(a), ca.atan2(a, b), ca.if_else(a < b, c, a)]
            terms.append(options[random.integers(len(options))])
        return [column(terms[-20:]), column(terms[-40:-20])]

    p, q = ca.SX.sym("p", 2), ca.SX.sym("q")
    inner = subroutine([p, q], grown(column([p, q])))
    outer = subroutine([p, q], grown(column([p, q]), inner))
    interpreted, quick = both([p, q], grown(column([p, q]), outer))
    for a, b, c in random.normal(size=(20, 3)):
        np.testing.assert_array_equal(quick([a, b], c), interpreted([a, b], c))


def test_functions_that_differ_only_in_their_numbers_share_code_and_keep_their_own_numbers():
    x = ca.SX.sym("x")

    def law(a, b):
        return Buffered([x], [subroutine([x], [a * ca.sin(x)])(x) + b]).compile()

    one, other = law(0.3, 7.0), law(0.4, 9.0)
    assert one.run.func is other.run.func
    assert law(0.3, 0.0).run.func is not one.run.func
    assert one(1.0)[0] == 0.3 * math.sin(1.0) + 7.0
    assert other(1.0)[0] == 0.4 * math.sin(1.0) + 9.0


def test_code_that_is_in_use_outlives_its_place_in_the_cache():
    x = ca.SX.sym("x")
    law = Buffered([x], [3.5 * x]).compile()
    machine_code._assembled.cache_clear()
    machine_code._entry.cache_clear()
    gc.collect()
    assert law(2.0)[0] == 7.0


def test_what_cannot_be_compiled_is_still_evaluated():
    x = ca.SX.sym("x")
    assert compiled(function([x], [ca.erfinv(x)])) is None
    assert Buffered([x], [ca.erfinv(x)]).compile()(math.erf(0.4))[0] == pytest.approx(0.4)


@pytest.mark.parametrize("law", [ca.sin, ca.erfinv])
def test_the_call_outlives_its_owner(law):
    x = ca.SX.sym("x")
    owner = Buffered([x], [law(x)]).compile()
    run, result = owner.run, owner.outputs[0]
    owner.inputs[0][0] = 0.5
    del owner
    gc.collect()
    run()
    assert result[0] == float(law(0.5))


@pytest.mark.parametrize("plant", ["engine", "exact"])
@pytest.mark.parametrize("name", ["gyrobot/circle", "qball2/figure8", "wallbot/figure8"])
def test_a_machine_without_llvm_records_the_same_numbers(name, plant, monkeypatch):
    def run():
        return cosim.run(name, plant=plant, overrides={"duration": 0.1}).runs[plant]

    quick = run()
    monkeypatch.setattr(machine_code, "working_llvm", lambda: None)
    slow = run()
    for signal in quick.signals:
        assert np.array_equal(quick[signal.name], slow[signal.name]), signal.name


INTERRUPTED = """
import casadi as ca
from llvmlite.binding import ExecutionEngine
from cosim.symbolic.machine_code import compiled
finalize = ExecutionEngine.finalize_object
def interrupted(engine):
    finalize(engine)
    raise KeyboardInterrupt
ExecutionEngine.finalize_object = interrupted
x = ca.SX.sym("x")
try:
    compiled(ca.Function("f", [x], [ca.sin(x)]))
except KeyboardInterrupt:
    print("interrupted")
"""


def test_an_interrupt_while_compiling_does_not_crash_python():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "interrupted\n")


@pytest.mark.parametrize("count", [0, 1, 40])
def test_a_recurrence_feeds_each_result_back(count):
    x, u = ca.SX.sym("x", 2), ca.SX.sym("u", 3)
    step = [ca.vertcat(x[1] + u[0], ca.sin(x[0]) * u[1] - 0.3 * u[2])]
    rows, expected = np.random.default_rng(0).normal(size=(3, count)).T, [(0.5, -2.0)]
    for a, b, c in rows:
        expected.append((expected[-1][1] + a, np.sin(expected[-1][0]) * b - 0.3 * c))
    for made in (Buffered([x, u], step), Buffered([x, u], step).compile()):
        assert made.recurrence(np.array(expected[0]), rows) == pytest.approx(np.array(expected))
