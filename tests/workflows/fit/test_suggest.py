import importlib
import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

import cosim
from cosim.workflows.fit.suggest_statistics import CrossValidation

CASES = Path(__file__).parent / "cases"
BAR = {"bar_mass": 0.4, "hinge_damping": 0.01}
slow = pytest.mark.slow


@pytest.fixture
def plant(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("planted_logs").plant


def suggested(case, names, **options):
    options = {"log": CASES / case / "log.csv", **options}
    return cosim.fit(CASES / case / "s.toml", list(names), suggest=True, **options)


def keys(lines):
    ((table, parts),) = tomllib.loads(lines).items()
    return {f"{table}.{p}.{key}": value for p in parts for key, value in parts[p].items()}


@pytest.mark.parametrize(
    ("case", "truth", "title", "size"),
    [
        ("log-encoder-offset", BAR, "offset of hinge", math.radians(3)),
        pytest.param("log-dry-friction", BAR, "dry friction of hinge", 0.02, marks=slow),
        pytest.param(
            "fit-lag", {"j_damping": 0.02, "a_mass": None}, "delay of j_torque", 0.01, marks=slow
        ),
    ],
)
def test_following_the_suggestion_gives_the_truth(case, truth, title, size):
    first = suggested(case, truth)
    (found,) = first.suggestions
    assert (found.title, first.passed) == (title, False)
    assert list(found.parameters.values()) == [pytest.approx(size, rel=0.02)]

    again = suggested(case, [*truth, *found.parameters], overrides=keys(found.lines))
    assert (again.suggestions, again.passed) == ((), True)
    for name, value in truth.items():
        # Beside dry friction, the log's noise leaves the damping uncertain by a tenth.
        estimate = again.parameters[name]
        error = (estimate.high - estimate.value) / 3  # about a standard error
        assert value is None or estimate.value == pytest.approx(value, rel=0.02, abs=error)


@slow
def test_a_wrong_value_is_named_and_nothing_stands_in_for_it():
    stated = {"joints.hinge.friction": 0.01}
    (found,) = suggested("log-dry-friction", BAR, overrides=stated).suggestions
    assert found.stated == 0.01
    assert keys(found.lines) == {"joints.hinge.friction": pytest.approx(0.02, rel=0.02)}


@slow
def test_backlash_is_found_and_its_lines_run(plant, tmp_path):
    made = plant(tmp_path, "servo", ("backlash",), 2)
    found = cosim.fit(made.scenario, made.fitted, log=made.log, suggest=True).suggestions[0]
    assert keys(found.lines) == {"joints.horn.backlash": pytest.approx(made.size, rel=0.1)}
    run = cosim.run(made.scenario, plant="exact", overrides={**keys(found.lines), "duration": 0.1})
    assert np.isfinite(run.runs["exact"]["horn_play"]).all()


@slow
def test_test_logs_take_no_part_in_the_choice(plant, tmp_path):
    (other := tmp_path / "other").mkdir()
    clean, late = plant(tmp_path, "pendulum", (), 1), plant(other, "pendulum", ("delay",), 1)
    found = cosim.fit(clean.scenario, clean.fitted, log=clean.log, test=late.log, suggest=True)
    assert (found.suggestions, found.passed) == ((), False)


@slow
def test_an_armature_that_a_fitted_inertia_hides_is_warned_of(plant, tmp_path):
    made = plant(tmp_path, "servo", ("armature",), 2)
    found = cosim.fit(made.scenario, [*made.fitted, "horn_link_iyy"], log=made.log, suggest=True)
    assert found.suggestions == ()
    assert any("armature of horn from a change of horn_link_iyy" in w for w in found.warnings)


@slow
def test_dry_friction_and_drag_are_found_where_damping_hides_each(tmp_path):
    def slope(_, y):
        friction = 0.002 * math.tanh(y[1] / 1e-3) + 0.0001 * y[1] * abs(y[1])
        return y[1], (-0.33 * 9.81 * 0.15 * math.sin(y[0]) - friction) / 0.009911

    t, log = np.arange(2000) / 100, tmp_path / "log.csv"
    angle = solve_ivp(slope, t[[0, -1]], [1.5, 0], "LSODA", t, rtol=1e-8, atol=1e-9).y[0]
    angle += np.random.default_rng(0).normal(0, 1e-4, len(t))
    rows = np.column_stack([t, angle, 0 * t])
    np.savetxt(log, rows, delimiter=",", header="t,hinge,hinge_torque", comments="")
    found = suggested("log-dry-friction", ["hinge_damping"], log=log, window=2).suggestions
    values = {name: value for each in found for name, value in each.parameters.items()}
    assert values == pytest.approx({"hinge_dry_friction": 0.002, "hinge_drag": 0.0001}, rel=0.1)


@slow
@pytest.mark.parametrize("drag", [0.0, 0.002])
def test_the_engines_long_step_is_no_effect(drag):
    changes = {"initial.hinge": 1, "duration": 3, "engine.step": 0.005}
    changes["engine.parameters.hinge_drag"] = drag
    found = suggested("log-dry-friction", ["hinge_damping"], log=None, overrides=changes)
    assert [each.title for each in found.suggestions] == ["drag of hinge"] * bool(drag)


@pytest.mark.parametrize("seed", range(3))
def test_cross_validation_equals_refitting_without_each_window(seed):
    random = np.random.default_rng(seed)
    slopes = [random.normal(size=(10 + n, 3)) * [1e-3, 1, 1e4] for n in range(6)]
    errors = [random.normal(size=len(each)) for each in slopes]
    trial = CrossValidation(errors, slopes).fit([2, 0], np.array([0, 0.5, 0]))
    moved, missed = [e + 0.5 * s[:, 1] for e, s in zip(errors, slopes, strict=True)], []
    for out in range(6):
        rest = [n for n in range(6) if n != out]
        matrix = np.vstack([slopes[n][:, [0, 2]] for n in rest])
        step = np.linalg.lstsq(matrix, -np.concatenate([moved[n] for n in rest]), rcond=None)[0]
        missed.append(moved[out] + slopes[out][:, [0, 2]] @ step)
    assert trial.held_out == pytest.approx(np.mean(np.concatenate(missed) ** 2))


def test_p_values_hold_for_correlated_noise():
    """Taken as independent, such noise passes this level in about a third of the draws."""
    random, found = np.random.default_rng(0), []
    for _ in range(400):
        errors, slopes = lfilter([1], [1, -0.95], random.normal(size=(2, 12, 50)))
        slopes *= random.uniform(0.3, 1, (12, 1))
        trial = CrossValidation(list(errors), list(slopes[..., None])).fit([0], np.zeros(1))
        found.append(trial.p_value(0, trial.steps[0], signed=False))
    assert 0.02 < np.mean(np.array(found) < 0.05) < 0.08
