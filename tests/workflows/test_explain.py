"""Planted faults, each of which must be named as the first cause."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosim
from cosim.analysis.convergence import extrapolate
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.urdf_writer import write_urdf

# The robot's own equations, with the largest term of one acceleration left out.
LACKING = """
import cosim
class Lacking(cosim.Equations):
    def __init__(self, robot, rate, of):
        self.own, self.rate, self.of = robot.published(), rate, of
        self.states, self.outputs = self.own.states, self.own.outputs
    def derivative(self, x, u):
        rates = list(self.own.derivative(x, u))
        without = type(x)([0.0 if name == self.of else x[name] for name in self.states])
        index = self.states.index(self.rate)
        rates[index] = self.own.derivative(without, u)[index]
        return rates
"""
GYROBOT, QBALL, WALLBOT = "gyrobot/release", "qball2/roll-step", "wallbot/figure8"
IDEAL = {"exact.contact": "ideal"}


def explained(scenario, model, changes):
    changes = {"duration": 0.6, "tolerance": {}} | changes
    result = cosim.compare(scenario, models=[model], explain=True, overrides=changes)
    for name, split in result.explanation.splits[model].items():
        gap = result.gaps[model][name]
        assert sum(split.parts.values()) == pytest.approx(gap.max, rel=1e-9, abs=1e-13)
        assert sum(split.series.values()) == pytest.approx(np.abs(gap.values), abs=1e-9)
    return result


@pytest.mark.parametrize(
    ("scenario", "model", "changes", "cause"),
    [
        (GYROBOT, "exact", {"engine.step": 0.00125}, "step_size"),
        (QBALL, "published", {"engine.step": 0.005}, "step_size"),
        (WALLBOT, "published", {"engine.step": 0.005}, "step_size"),
        (GYROBOT, "exact", {"parameters.ground_friction": 0.02, **IDEAL}, "contact"),
        (WALLBOT, "published", {"parameters.wheel_friction": 0.2}, "contact"),
        (GYROBOT, "linear", {"initial.lean": "35 deg", "parameters.hang": 0}, "linearisation"),
        (QBALL, "linear", {"initial.roll": "35 deg"}, "linearisation"),
        ("wallbot/coast", "linear", {"initial.turn_rate": 3}, "linearisation"),
        (GYROBOT, "published", {}, "simplification"),
        (GYROBOT, "exact", {"engine.parameters.flywheel_mass": 2.0}, "parameters"),
        (QBALL, "published", {"engine.parameters.mass": 1.9}, "parameters"),
        (WALLBOT, "published", {"engine.parameters.mass": 0.66}, "parameters"),
    ],
)
@pytest.mark.slow
def test_a_planted_fault_is_named_first(scenario, model, changes, cause):
    explanation = explained(scenario, model, changes).explanation
    assert explanation.cause(model) == cause, explanation.sentences


@pytest.mark.parametrize(
    ("scenario", "rate", "of"), [(QBALL, "vy", "roll"), ("wallbot/coast", "speed", "turn_rate")]
)
def test_a_missing_term_is_named_first(scenario, rate, of, tmp_path):
    (tmp_path / "lacking.py").write_text(LACKING)
    table = {"use": f"{tmp_path}/lacking.py:Lacking", "rate": rate, "of": of}
    explanation = explained(scenario, "published", {"published": table}).explanation
    assert explanation.cause("published") == "simplification", explanation.sentences


def test_the_recommended_step_meets_the_tolerance_and_twice_it_does_not():
    changes = {"engine.step": 0.00125, "tolerance": {"exact": {"position": "1 mm"}}, "expect": {}}
    step = explained(GYROBOT, "exact", changes).explanation.recommended_step
    passed = [
        cosim.compare(
            GYROBOT, models=["exact"], overrides=changes | {"duration": 0.6} | tried
        ).passed
        for tried in ({"engine.step": step}, {"engine.step": 2 * step})
    ]
    assert passed == [True, False]


def test_no_step_is_recommended_for_a_fault_of_the_model():
    result = explained(GYROBOT, "published", {"tolerance": {"published": {"position": "1 mm"}}})
    assert result.explanation.recommended_step is None
    assert "No step meets" in result.explanation.sentences[-1]


@pytest.mark.parametrize(
    ("scenario", "duration", "bar"),
    [(GYROBOT, 2, 5e-5), ("qball2/figure8", 3, 1e-6), (WALLBOT, 3, 1e-6)],
)
def test_the_extrapolated_engine_meets_exact(scenario, duration, bar):
    found = explained(scenario, "exact", {"duration": duration}).explanation.convergence["position"]
    assert found.order == pytest.approx(1, abs=0.05)
    assert found.from_exact < bar < found.step_error


def test_the_assertion_fails_with_the_explanation():
    with pytest.raises(AssertionError, match="first cause is step size"):
        cosim.assert_agrees(GYROBOT, models=["exact"], overrides={"engine.step": 0.00125})


@given(st.floats(-5, 5), st.floats(0.1, 5), st.floats(-0.02, 0.02))
def test_extrapolation_removes_two_orders(limit, linear, square):
    found = extrapolate(*([limit + linear * h + square * h * h] for h in (1, 0.5, 0.25)))
    assert found.converged
    assert found.value == pytest.approx([limit], abs=1e-12)


@pytest.mark.parametrize("results", [(1.0, 2.0, 1.5), (1.0, 2.0, 3.0), (1.0, 2.0, 2.01)])
def test_results_that_do_not_converge_are_not_extrapolated(results):
    found = extrapolate(*([value] for value in results))
    assert (found.converged, found.value.tolist()) == (False, [results[-1]])


def furuta(folder, old, new, changes):
    shutil.copytree(Path(__file__).parents[2] / "examples/furuta", folder, dirs_exist_ok=True)
    urdf = folder / "furuta.urdf"
    urdf.write_text(urdf.read_text().replace(old, new))
    changes |= {"published.rod_inertia": 0.00075}
    return explained(folder / "swing.toml", "published", changes).explanation


def test_a_gap_that_opens_at_a_joint_stop_is_contact(tmp_path):
    stop = '"swing" type="revolute"><limit lower="-0.2" upper="2" effort="1" velocity="99"/>'
    explanation = furuta(tmp_path, '"swing" type="continuous">', stop, {})
    assert explanation.cause("published") == "contact"
    assert "reached its stop" in explanation.sentences[1]


def test_chaos_is_neither_extrapolated_nor_blamed_on_contact(tmp_path):
    path = write_double_pendulum(tmp_path)
    explanation = explained(path, "exact", {"duration": 12}).explanation
    assert not explanation.convergence["upper"].converged
    assert explanation.cause("exact") == "unresolved"
    assert "contact" not in explanation.splits["exact"]["upper"].series


def write_double_pendulum(folder):
    bob = Inertia.diagonal(1.0, (0.001,) * 3, (0, 0, -0.3))
    joints = (
        Joint("upper", "revolute", "base", "a"),
        Joint("lower", "revolute", "a", "b", Pose((0, 0, -0.3))),
    )
    write_urdf(Mechanism("double", (Link("base"), Link("a", bob), Link("b", bob)), joints), folder)
    text = 'format = 1\nrobot = "robot.urdf"\ninitial = { upper = 2.5, lower = 0.5 }'
    (folder / "chaos.toml").write_text(text)
    return folder / "chaos.toml"


def test_a_model_that_ends_at_its_start_is_not_said_to_agree():
    changes = {"initial": {"vx": 1}, "duration": 0.1, "tolerance": {"exact": {"z": "1 mm"}}}
    explanation = explained("qball2/drop", "exact", changes | IDEAL).explanation
    assert "nothing was compared" in explanation.sentences[0]
    assert not any("of exact" in sentence for sentence in explanation.sentences)
    assert explanation.recommended_step is None


def test_no_step_is_recommended_that_would_break_a_tolerance_which_is_met():
    # The step's error in z all but cancels that of the mass. Pitch needs a shorter step.
    levels = {"front_level": 0.5, "back_level": 0.4, "left_level": 0.45, "right_level": 0.45}
    changes = {
        "duration": 0.2,
        "initial": {"z": 5, **levels},
        "engine": {"step": 0.001, "parameters": {"mass": 1.78}},
        "tolerance": {"exact": {"z": "0.1 mm", "pitch": "0.1 mrad"}},
    }
    result = explained("qball2/drop", "exact", changes)
    assert result.gaps["exact"]["z"].max < 1e-4
    assert result.explanation.recommended_step is None
