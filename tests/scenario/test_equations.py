"""A user's equations give the same run in whatever style they are written."""

import gc
import shutil
from pathlib import Path

import pytest

import cosim

EXAMPLE = Path(__file__).parents[2] / "examples/furuta"
PLAIN = "sin, cos = np.sin(x.swing), np.cos(x.swing)"


def run(folder, line=PLAIN, plant="published", old=PLAIN):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    source = (EXAMPLE / "by_hand.py").read_text(encoding="utf-8")
    assert old in source
    (folder / "by_hand.py").write_text(f"import math\n{source.replace(old, line)}", "utf-8")
    changes = {"duration": 0.2, "initial.swing": "170 deg"}
    result = cosim.run(folder / "swing.toml", plant=plant, overrides=changes)
    gc.collect()
    return result.runs[plant]


@pytest.mark.parametrize("plant", ["published", "linear"])
@pytest.mark.parametrize(
    "line",
    [
        "sin, cos = math.sin(x.swing), math.cos(x.swing)",
        "sin, cos = (np.sin(x.swing), np.cos(x.swing)) if x.swing > 0 else (0, 0)",
        "sin, cos = np.linalg.solve(np.eye(2), [np.sin(x.swing), np.cos(x.swing)])",
    ],
)
@pytest.mark.slow
def test_equations_that_cannot_be_traced_are_called(tmp_path, line, plant):
    traced, called = run(tmp_path, plant=plant), run(tmp_path, line, plant)
    assert called["swing"] == pytest.approx(traced["swing"], abs=1e-7)
    assert called["swing"][-1] < called["swing"][0] - 0.05


def test_an_exception_during_the_run_ends_it_with_its_place(tmp_path):
    stop = run(tmp_path, f"{PLAIN}; math.sqrt(x.swing - 2.94)").stop
    assert stop.reason == "diverged"
    assert "ValueError at by_hand.py, line" in stop.detail


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"swing", "turn_rate"', '"swign", "turn_rate"', "Did you mean 'swing'"),
        ("turning, swinging]", "turning]", "a list of 4 rates"),
        ("u.turn_torque", "u.torque", "Did you mean 'turn_torque'"),
    ],
)
def test_a_mistake_in_the_class_is_refused_before_the_run(tmp_path, old, new, message):
    with pytest.raises(cosim.InputError, match=message):
        run(tmp_path, new, old=old)


@pytest.mark.parametrize(
    ("brake", "bounds"),
    [
        ("max(0.0, 1 - 200 * math.fabs(x.swing - 2.94))", "2.935 < x.swing < 2.945"),
        ("unless_symbolic(x.swing_rate)", "x.swing_rate < -0.5"),
    ],
)
def test_a_branch_that_the_start_does_not_take_is_not_traced_away(tmp_path, brake, bounds):
    helper = """
        def unless_symbolic(rate):
            try:
                return max(0.0, -0.5 - rate)
            except RuntimeError:
                return 0.0
    """
    hidden = run(tmp_path, f"{PLAIN}{helper}    sin -= {brake}")
    plain = run(tmp_path, f"{PLAIN}{helper}    sin -= {brake} if {bounds} else 0.0")
    assert hidden["swing"] == pytest.approx(plain["swing"], abs=1e-7)
    assert hidden["swing"][-1] > run(tmp_path)["swing"][-1] + 1e-4


@pytest.mark.parametrize(
    "sine",
    [
        "ca.if_else(x.swing > 0, np.sin(x.swing), 0)",
        "ca.interpolant('s', 'bspline', [g := np.linspace(2, 4, 99)], np.sin(g))(x.swing)",
    ],
)
def test_casadis_own_functions_may_be_used(tmp_path, sine):
    own = run(tmp_path, f"{PLAIN}; import casadi as ca; sin = {sine}")
    assert own["swing"] == pytest.approx(run(tmp_path)["swing"], abs=1e-7)


def test_an_interruption_inside_the_equations_is_not_a_divergence(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, f"{PLAIN}\n        if x.swing < 2.94: raise KeyboardInterrupt")
