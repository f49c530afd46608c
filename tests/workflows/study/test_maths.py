import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, linregress

from cosim.base.errors import InputError
from cosim.workflows.study.formulas import Formula
from cosim.workflows.study.plan import Goal
from cosim.workflows.study.record import Row
from cosim.workflows.study.searches import boundary, optimum
from cosim.workflows.study.statistics import sensitivities, yield_of
from cosim.workflows.study.trial import Finding
from cosim.workflows.study.variables import Variable


def row(outcome, plant="engine", **values):
    outcome = {True: "success", False: "failure"}.get(outcome, outcome)
    return Row(plant, values, Finding(outcome))


def judging(rule):
    return lambda designs, plant: [row(rule(d["x"]), **d) for d in designs]


@given(st.floats(-50, 50), st.floats(0.1, 50))
def test_a_formula_is_arithmetic(a, b):
    found = Formula("-a / b^2 + max(a, sqrt(b)) * pi")({"a": a, "b": b})
    assert found == pytest.approx(-a / b**2 + max(a, math.sqrt(b)) * math.pi)


@pytest.mark.parametrize(
    "text", ["a.b.real", "(a+1).real", "open(a)", "'a'", "a[0]", "2 m", "", "1,5", "min(a)"]
)
def test_a_formula_is_nothing_else(text):
    with pytest.raises(InputError):
        Formula(text)


@pytest.mark.parametrize(
    "text", ["a.real", "1 / 0", "9**9**9", "(-1)**0.5", "missing", "1e308 * 10"]
)
def test_a_formula_may_have_no_value(text):
    assert Formula(text)({"a": 1.0}) is None


@given(st.floats(1.001, 8.999), st.sampled_from([1, -1]), st.integers(1, 3), st.integers(2, 5))
def test_a_boundary_is_bracketed_to_its_tolerance(edge, side, probes, scan):
    variable = Variable("x", "highest" if side > 0 else "lowest", (), "", (1, 9), 0.01, scan)
    found = boundary(judging(lambda x: side * x <= side * edge), {}, "engine", variable, probes)
    assert side * found.best["x"] <= side * edge < side * found.failing["x"]
    assert abs(found.best["x"] - found.failing["x"]) <= 0.0100001


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        (lambda x: True, "not bracketed"),
        (lambda x: False, "not bracketed"),
        (lambda x: x < 4 or "error", "undecided"),
        (lambda x: 2 < x < 6, "found"),
    ],
)
def test_a_search_says_when_it_has_no_boundary(rule, status):
    variable = Variable("x", "highest", (), "", (1, 9), 0.01, 5)
    assert boundary(judging(rule), {}, "engine", variable, 1).status == status


@pytest.mark.parametrize(
    ("needed", "status"), [(1, "found"), (1.1, "found"), (99, "not confirmed")]
)
def test_an_optimum_must_hold_in_the_engine(needed, status):
    def evaluate(designs, plant):
        least = needed if plant == "engine" else 1
        return [
            row(d["x"] * d["y"] >= least, plant, objective=d["x"] + d["y"], **d) for d in designs
        ]

    free = [Variable(name, "between", (), "", (0.1, 4)) for name in "xy"]
    found = optimum(evaluate, {}, "engine", free, Goal(Formula("x + y"), 1, "exact", 300), 0, str)
    assert found.status == status
    if found.best:
        assert found.best.plant == "engine"
        assert (
            1 <= found.best["objective"] / (2 * math.sqrt(needed)) < (1.01 if needed == 1 else 1.3)
        )


@given(st.integers(0, 30), st.integers(0, 30))
def test_a_yield_has_the_exact_interval(good, bad):
    rows = [row(True)] * good + [row(False)] * (bad or int(not good))
    found = yield_of({}, rows)
    assert (found.low, found.high) == pytest.approx(binomtest(good, len(rows)).proportion_ci())


def test_a_lost_run_is_not_taken_for_a_failure():
    assert yield_of({}, [row(True), row("error")]).high == 1


def test_a_sensitivity_is_the_regression_slope():
    xs, ys = [1, 2, 4, 7, 9], [3.0, 4.5, 9.5, 14.0, 20.0]
    rows = [row(True, x=x, y=y) for x, y in zip(xs, ys, strict=True)]
    (found,), peer = sensitivities(rows, ["x"], ["y"]), linregress(xs, ys)
    assert (found.slope, found.standard_error, found.r_squared) == pytest.approx(
        (peer.slope, peer.stderr, peer.rvalue**2)
    )
