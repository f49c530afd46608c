import json
import shutil

import numpy as np
import pytest
from pytest import approx

import cosim
from cosim.base.recording import Recording, Stop
from cosim.base.signals import Signal
from cosim.cli import main
from cosim.workflows.verify import contact, linkages, machines, rolling, trials
from cosim.workflows.verify.figures import engine_figure


@pytest.fixture
def spoil(tmp_path, monkeypatch):
    """Changes a copy of a problem's file."""
    folder = shutil.copytree(trials.FOLDER, tmp_path / "problems")
    monkeypatch.setattr(trials, "FOLDER", folder)

    def change(name, old, new):
        text = (folder / name).read_text(encoding="utf-8")
        assert old in text
        (folder / name).write_text(text.replace(old, new), encoding="utf-8")

    return change


@pytest.mark.parametrize(
    "problem",
    ["disc", "top", "four-bar", "bicycle", "sliding-ball"]
    + [
        pytest.param(name, marks=pytest.mark.slow)
        for name in ("squeezer", "governor", "slider-crank", "bouncing-ball", "skid-steer")
    ],
)
def test_both_plants_give_the_known_answers(problem):
    figures = cosim.verify([problem]).figures[problem]
    assert {figure.plant for figure in figures} == {"exact", "engine"}
    assert [figure for figure in figures if not figure.passed] == []


@pytest.mark.slow
def test_the_engine_meets_exudyn_after_five_seconds_of_the_slider_crank():
    figures = list(machines.engine_against_exudyn("slider-crank", {"engine.step": 5e-5}))
    assert [figure.passed for figure in figures] == [True] * 4


@pytest.mark.slow
def test_the_governors_stiffness_is_seen(spoil):
    assert all(figure.passed for figure in machines.governor_exact())
    spoil("governor.toml", '"8e5 N/m"', '"7e5 N/m"')
    assert not all(figure.passed for figure in machines.governor_exact())


def test_the_command_prints_json(capsys):
    assert main(["verify", "pendulum", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["format"], printed["passed"]) == (1, True)
    periods = [f for f in printed["problems"]["pendulum"] if f["quantity"] == "period"]
    assert [f["result"] for f in periods] == [approx([linkages.PENDULUM_PERIOD], abs=1e-5)] * 2


def test_a_rod_too_long_fails_on_both_plants(spoil, capsys):
    spoil("pendulum.urdf", '"0 0 -1"', '"0 0 -1.005"')
    assert main(["verify", "pendulum"]) == 1
    missed = [line.split()[:2] for line in capsys.readouterr().out.splitlines() if "MISS" in line]
    assert missed == [["exact", "period"], ["engine", "period"]]


def test_a_small_error_of_inertia_is_seen(spoil):
    spoil("bicycle.urdf", 'ixz="0.00756"', 'ixz="0.00755"')
    assert not all(figure.passed for figure in rolling.bicycle_exact())


def test_a_run_that_stops_is_a_failure_with_its_reason(spoil, capsys):
    stop = '"revolute"><limit lower="-0.1" upper="0.1" effort="1" velocity="1"/>'
    spoil("top.urdf", '"precession" type="continuous">', f'"precession" type={stop}')
    spoil("top.toml", "[exact]", '[exact]\ncontact = "ideal"')
    assert main(["verify", "top"]) == 1
    assert "exact, no result: outside_model" in capsys.readouterr().out


def test_an_unknown_problem_is_refused(capsys):
    assert main(["verify", "top", "bicycel"]) == 2
    assert "bicycle" in capsys.readouterr().err


def test_results_that_do_not_converge_are_judged_by_the_worst():
    assert engine_figure("x", "m", 1.0, [1.04, 1.02, 1.01]).passed
    scattered = engine_figure("x", "m", 1.0, [1.0001, 0.99, 1.0])
    assert (scattered.passed, scattered.result, scattered.order) == (False, (0.99,), None)


@pytest.mark.parametrize("seed", range(5))
def test_eigenvalues_are_recovered_from_a_free_motion(seed):
    random = np.random.default_rng(seed)
    weave = complex(random.uniform(-1, 1), random.uniform(2, 9))
    known = np.array([weave, weave.conjugate(), random.uniform(-2, 1), random.uniform(-16, -8)])
    t = np.arange(400) / 200
    signals = {
        name: (np.exp(np.outer(t, known)) @ (random.normal(size=(4, 2)) @ [1, 1j])).real + 0.3
        for name in "ab"
    }
    data, names = np.column_stack([t, *signals.values()]), tuple(Signal(n, "1") for n in "tab")
    run = Recording("exact", names, data, data[:, :0], Stop("finished", 2.0), 0.0)
    found = trials.observed_eigenvalues(run, "ab")
    assert np.sort_complex(found) == approx(np.sort_complex(known), abs=1e-6)


@pytest.mark.parametrize(("rate", "accuracy"), [(1, 1e-8), (1, 1e-13), (30, 1e-11)])
def test_exact_keeps_its_branch_through_singular_positions(rate, accuracy):
    changes = {"initial.pivot1_rate": rate, "exact.accuracy": accuracy, "duration": 4}
    run = trials.finished(trials.load("four-bar", changes), "exact")
    assert run["pivot3"] == approx(run["pivot1"], abs=1e-8)
    assert np.ptp(run["energy"]) < 1e-5


@pytest.mark.slow
def test_a_small_error_of_friction_or_restitution_is_seen(spoil):
    spoil("sliding-ball.toml", "friction = 0.2", "friction = 0.2002")
    spoil("bouncing-ball.toml", "restitution = 0.7", "restitution = 0.7005")
    for problem in ("sliding-ball", "bouncing-ball"):
        on_exact, _ = contact.PROBLEMS[problem]
        assert not all(figure.passed for figure in on_exact())
