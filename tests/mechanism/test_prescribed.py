"""A prescribed motion gives the torque that it needs, and does not drift."""

import math
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx
from urdfs import joint, link, robot

import cosim
import cosim.kit

# A bar hangs from the joint `j`: 1 kg at 0.2 m.
INERTIA, WEIGHT = 0.01 + 0.2**2, 0.2 * 9.81
SINE = {"shape": "sine", "amplitude": 0.5, "frequency": 2, "phase": 1, "offset": 0.1}
STOPS = '<limit lower="-1" upper="1" effort="9" velocity="9"/>'


@pytest.fixture
def rig(tmp_path):
    def scenario(motion, kind="continuous", more="", hanging=False, **keys):
        parts = ['<link name="base"/>', link("a", com="0 0 -0.2")]
        parts.append(joint("j", "base", "a", kind, more=more))
        if hanging:
            parts += [link("b", com="0 0 -0.2"), joint("k", "a", "b")]
        (tmp_path / "r.urdf").write_text(robot(*parts))
        usual = {"duration": 1, "gravity": 9.81, "motions": {"j": motion}}
        return {"robot": str(tmp_path / "r.urdf"), **usual, **keys}

    return scenario


def sine(t):
    swing = 0.5 * np.sin(4 * math.pi * t + 1)
    return 0.1 + swing, -((4 * math.pi) ** 2) * swing


def moves(t, *strokes):
    position, acceleration = 0 * t, 0 * t
    for start, rise, size in strokes:
        s = np.clip((t - start) / rise, 0, 1)
        position += size * (10 * s**3 - 15 * s**4 + 6 * s**5)
        acceleration += size / rise**2 * (60 * s - 180 * s**2 + 120 * s**3)
    return position, acceleration


@pytest.mark.parametrize(
    ("motion", "course"),
    [
        (SINE, sine),
        ({"shape": "ramp", "rate": "60 rpm"}, lambda t: (math.tau * t, 0 * t)),
        (
            {"shape": "move", "to": "90 deg", "start": 0.1012, "rise": 0.7},
            lambda t: moves(t, (0.1012, 0.7, math.pi / 2)),
        ),
        (
            {"shape": "steps", "times": [0.0012, 0.5012], "positions": [1, -0.5], "rise": 0.4},
            lambda t: moves(t, (0.0012, 0.4, 1), (0.5012, 0.4, -1.5)),
        ),
    ],
    ids=["sine", "ramp", "move", "steps"],
)
def test_the_torque_meets_its_closed_form(rig, motion, course):
    exact = cosim.run(rig(motion), plant="exact").runs["exact"]
    coarse, fine = (
        cosim.run(rig(motion, engine={"step": step})).runs["engine"] for step in (5e-4, 2.5e-4)
    )
    position, acceleration = course(exact.t)
    torque = INERTIA * acceleration + WEIGHT * np.sin(position)
    assert exact["j"] == approx(position, abs=1e-6)
    assert exact["j_torque"] == approx(torque, abs=1e-6)
    assert fine["j"] == approx(position, abs=1e-9)
    assert fine["j_torque"][0] == fine["j_torque"][1]
    extrapolated = 2 * fine["j_torque"] - coarse["j_torque"]
    assert extrapolated[1:] == approx(torque[1:], abs=1e-3 * np.abs(torque).max())


@pytest.mark.slow
def test_a_users_curve_takes_the_joints_friction_and_armature_too(rig):
    @dataclass(frozen=True, kw_only=True)
    class Speeding(cosim.kit.PrescribedMotion):
        def at(self, t):
            return t + t**2, 1 + 2 * t

    laws = {"j": {"friction": 0.3, "armature": 0.2}}
    scenario = rig(None, motions={}, elements=[Speeding(joint="j")], joints=laws)
    for plant, error in (("exact", 1e-6), ("engine", 5e-3)):
        run = cosim.run(scenario, plant=plant).runs[plant]
        torque = 2 * (INERTIA + 0.2) + 0.3 + WEIGHT * np.sin(run.t + run.t**2)
        assert run["speeding_torque"][1:] == approx(torque[1:], abs=error)


def test_a_slide_takes_a_force_and_moves_on_from_its_initial_place(rig):
    motion = {"shape": "move", "to": "500 mm", "rise": 1}
    result = cosim.compare(rig(motion, "prismatic", STOPS, initial={"j": 0.2}), jobs=1)
    run = result.runs["exact"]
    assert list(result.runs) == ["engine", "exact"]
    assert not result.warnings
    assert run["j_force"] == approx(moves(run.t, (0, 1, 0.3))[1], abs=1e-6)


def table(tmp_path, rows=201, digits=12):
    t = np.linspace(0, 1, rows)
    lines = (f"{a:.9g},{math.degrees(b):.{digits}f}" for a, b in zip(t, sine(t)[0], strict=True))
    (tmp_path / "m.csv").write_text("\n".join(["t [s],j [deg]", *lines]))
    return {"file": str(tmp_path / "m.csv")}


@pytest.mark.slow
def test_a_table_gives_the_torque_of_the_curve_that_it_samples(rig, tmp_path):
    cosim.run(rig(table(tmp_path)), plant="exact", out=tmp_path / "out")
    result = cosim.load(tmp_path / "out")
    run = result.runs["exact"]
    position, acceleration = sine(run.t)
    assert not result.warnings
    assert run["j"] == approx(position, abs=1e-6)
    assert run["j_torque"] == approx(INERTIA * acceleration + WEIGHT * np.sin(position), abs=0.02)


@pytest.mark.slow
def test_rounded_rows_are_flagged_and_can_be_smoothed(rig, tmp_path):
    rounded = table(tmp_path, 501, digits=1)
    assert "Set smoothing" in cosim.run(rig(rounded)).warnings[0]
    result = cosim.run(rig(rounded | {"smoothing": "0.03 deg"}))
    position, acceleration = sine(result.runs["engine"].t)
    torque = INERTIA * acceleration + WEIGHT * np.sin(position)
    assert not result.warnings
    assert result.runs["engine"].metrics["j_torque_rms"] == approx(
        np.sqrt(np.mean(torque**2)), rel=0.02
    )


def test_the_clock_is_no_state_of_a_design_and_needs_no_sensor(rig):
    later = {"shape": "move", "to": 1, "start": 0.2, "rise": 0.5}
    linear = cosim.linearize(rig(later, hanging=True))
    assert (linear.states, linear.steady) == (("k", "k_rate"), True)
    assert max(np.imag(linear.eigenvalues)) == approx(math.sqrt(WEIGHT / INERTIA))
    sensors = [{"kind": "encoder", "joint": name} for name in "jk"]
    run = cosim.run(rig(later, hanging=True, sensors=sensors)).runs["engine"]
    assert run["j_clock_estimate"][:-1] == approx(run.t[:-1])


@pytest.mark.slow
def test_a_fit_keeps_the_motions_time_in_every_window(rig, tmp_path):
    scenario = rig(SINE, hanging=True, joints={"k": {"damping": 0.02}})
    run = cosim.run(scenario, plant="exact", overrides={"parameters.k_damping": 0.03}).runs["exact"]
    log = tmp_path / "log.csv"
    np.savetxt(log, np.column_stack([run.t, run["k"]]), delimiter=",", header="t,k", comments="")
    fit = cosim.fit(scenario, "k_damping", log=log)
    assert fit.overrides["parameters.k_damping"] == approx(0.03, rel=1e-4)
    with pytest.raises(cosim.InputError, match="no motion is left free"):
        cosim.fit(rig(SINE), "a_mass")
    with pytest.raises(cosim.InputError, match="cannot follow a prescribed motion"):
        cosim.run(rig(SINE), plant="linear")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_it_is_part_of_the_exported_fmu(rig, tmp_path):
    fmpy = pytest.importorskip("fmpy")
    cosim.export_fmu(rig(SINE), tmp_path / "m.fmu", plant="exact")
    run = fmpy.simulate_fmu(str(tmp_path / "m.fmu"), stop_time=0.5, output_interval=0.005)
    assert run["j"] == approx(sine(run["time"])[0], abs=1e-6)


@pytest.mark.parametrize(
    ("motion", "keys", "message"),
    [
        ({"shape": "steps", "times": [0], "positions": [1]}, {}, "infinite torque"),
        ({"shape": "steps", "times": [0, 0.1], "positions": [1, 0], "rise": 0.2}, {}, "apart"),
        ({"shape": "steps", "times": [0, 1], "positions": [1], "rise": 0.2}, {}, "for each of"),
        ({"shape": "move", "to": 1, "rise": "1 ms"}, {}, "too brief"),
        ({"shape": "move", "to": 2, "rise": 1}, {}, "stops are at"),
        ({"shape": "sin"}, {}, "Did you mean 'sine'"),
        (SINE, {"initial": {"j": 0}}, r"initial\.j: the motion of 'j' begins with"),
        (SINE, {"initial": {"j_clock": 1}}, "the run's time"),
        (SINE, {"actuators": {"j": {"mode": "rate"}}}, "rate servo"),
        (None, {"duration": 2}, "covers 0 to 1 s"),
    ],
)
def test_a_motion_that_cannot_be_followed_is_refused(rig, tmp_path, motion, keys, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(rig(motion or table(tmp_path), "revolute", STOPS, **keys))
