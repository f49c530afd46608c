"""`[joints]` against closed forms, on both plants. The engine is extrapolated to a step of zero."""

import math
import runpy
import shutil

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from urdfs import joint, link, robot

import cosim
from cosim import kit

INERTIA = 0.01


def rotor(kind="revolute", com=(0, 0, 0)):
    links = kit.Link("base"), kit.Link("a", kit.Inertia.diagonal(1.0, (INERTIA,) * 3, com))
    return kit.Mechanism("rig", links, (kit.Joint("j", kind, "base", "a", axis=(0.0, 1.0, 0.0)),))


def scenario(law, duration=0.5, **more):
    settings = {"robot": rotor(), "duration": duration, "exact": {"accuracy": 1e-10}}
    return settings | {"joints": {"j": law}} | more


def pushed(torque, **motor):
    return {"actuators": {"j": motor}, "controller": lambda t, y: [torque]}


def check(stated, signal, answer, engine=1e-3):
    """`answer` takes the times. Returns the runs of `exact` and of the engine."""
    exact = cosim.run(stated, plant="exact").runs["exact"]
    coarse, fine = (
        cosim.run(stated, overrides={"engine.step": step}).runs["engine"] for step in (5e-4, 2.5e-4)
    )
    wanted = answer(exact.t)
    size = np.abs(wanted).max()
    assert exact[signal] == approx(wanted, abs=1e-6 * size)
    assert 2 * fine[signal] - coarse[signal] == approx(wanted, abs=engine * size)
    return exact, fine


def test_a_spring_with_an_armature():
    law = {"stiffness": "6 N m/rad", "rest": 0.1, "armature": "0.05 kg m^2"}
    stated = scenario(law, initial={"j_rate": 2.0})
    check(stated, "j", lambda t: 0.1 - 0.1 * np.cos(10 * t) + 0.2 * np.sin(10 * t))
    check(stated, "energy", lambda t: np.full_like(t, 0.03 + 0.12))


def test_a_slide_takes_its_own_units():
    stated = scenario({"stiffness": "0.1 N/mm", "armature": "3 kg"}, initial={"j": 0.1})
    check(stated | {"robot": rotor("prismatic")}, "j", lambda t: 0.1 * np.cos(5 * t))


def test_quadratic_drag():
    check(scenario({"drag": 1e-3}, initial={"j_rate": -20}), "j_rate", lambda t: -20 / (1 + 2 * t))


def test_each_half_swing_loses_twice_the_friction_and_then_it_sticks():
    def answer(t):
        swing = np.minimum(np.floor(20 * t / math.pi), 4)
        phase = np.minimum(20 * t, 5 * math.pi)
        return 0.1 * (-1) ** swing + (0.95 - 0.2 * swing) * np.cos(phase)

    stated = scenario({"stiffness": 4, "friction": 0.4}, 1.2, initial={"j": 1.05})
    for run in check(stated, "j", answer):
        assert run["j_dry_friction_torque"][[5, -1]] == approx([0.4, -0.2], abs=2e-3)


@pytest.mark.parametrize(("plant", "creep"), [("exact", 1e-9), ("engine", 1e-6)])
def test_a_urdfs_friction_holds_a_loaded_chain_for_ten_seconds(tmp_path, plant, creep):
    held = '<dynamics friction="9"/>'
    parts = [link("a", com="0.2 0 0"), link("b", com="0.2 0 0"), joint("j", "base", "a", more=held)]
    parts += ['<link name="base"/>', joint("k", "a", "b", xyz="0.4 0 0", more=held)]
    (tmp_path / "r.urdf").write_text(robot(*parts))
    run = cosim.run({"robot": tmp_path / "r.urdf", "duration": 10}, plant=plant).runs[plant]
    assert max(np.abs(run["j"]).max(), np.abs(run["k"]).max()) < creep
    assert run["j_dry_friction_torque"][-1] == approx(-0.8 * 9.81, rel=1e-4)


@pytest.mark.parametrize("limit", [{}, {"limit": 2.0}])
def test_a_servo_pays_for_the_friction(limit):
    stated = scenario({"friction": 0.4}, 0.2, **pushed(-3.0, mode="rate", lag=0.01, **limit))
    for plant in ("exact", "engine"):
        run = cosim.run(stated, plant=plant).runs[plant]
        assert (run["j_rate"][-1], run["j_torque"][-1]) == approx((-3, -0.4), abs=1e-5)


@pytest.mark.parametrize(("limit", "rate"), [(0.3, 0.0), (0.5, 2.0)])
def test_a_weak_servo_sticks_or_creeps_up(limit, rate):
    stated = scenario({"friction": 0.4}, 0.2, **pushed(30.0, mode="rate", limit=limit))
    for plant in ("exact", "engine"):
        assert cosim.run(stated, plant=plant).runs[plant]["j_rate"][-1] == approx(rate, abs=1e-6)


STRIBECK = {"friction": 0.2, "static_friction": 0.5, "stribeck_rate": 2.0}


def test_static_friction_holds_what_sliding_friction_would_not():
    for plant in ("exact", "engine"):
        run = cosim.run(scenario(STRIBECK, **pushed(0.49)), plant=plant).runs[plant]
        assert np.abs(run["j"]).max() < 1e-9


def test_past_its_static_friction_a_joint_follows_the_stribeck_curve():
    def answer(t):
        def slope(_, rate):
            return (0.6 - 0.2 - 0.3 * np.exp(-((rate / 2) ** 2))) / INERTIA

        return solve_ivp(slope, (0, t[-1]), [0.0], t_eval=t, rtol=1e-11, atol=1e-12).y[0]

    check(scenario(STRIBECK, **pushed(0.6)), "j_rate", answer)


def test_friction_grows_with_the_motors_effort():
    stated = scenario({"friction": 0.1, "load_friction": "25 %"}, **pushed(-0.8))
    check(stated, "j_rate", lambda t: -(0.8 - 0.1 - 0.2) / INERTIA * t)


def test_a_rotor_crosses_its_backlash_before_the_joint_moves():
    stated = scenario({"armature": 0.02, "backlash": 0.1}, 0.6, **pushed(0.2))
    for plant, error in (("exact", 1e-6), ("engine", 3e-3)):
        run = cosim.run(stated, plant=plant).runs[plant]
        assert np.abs(run["j"][run.t < 0.099]).max() == 0  # half the gap takes it 0.1 s
        assert run["j"][run.t > 0.104].min() > 0
        momentum = INERTIA * run["j_rate"] + 0.02 * run["j_rotor_rate"]
        assert momentum == approx(0.2 * run.t, abs=error * 0.12)
        assert (run["j_play"][-1], run["j_gear_torque"][-1]) == approx((0.05, 0.2 / 3), rel=1e-3)


def test_teeth_in_contact_yield_by_their_torque_over_their_stiffness():
    stated = scenario({"armature": 0.02, "backlash": 0.002, "backlash_stiffness": 3e3}, 0.2)
    run = cosim.run(stated | pushed(0.6), plant="exact").runs["exact"]
    assert run["j_play"][-1] - 0.001 == approx(0.2 / 3e3, rel=1e-3)


def test_a_rotor_starts_at_its_joints_rate():
    stated = scenario({"armature": 0.02, "backlash": 0.1}, 0.1, initial={"j_rate": 5})
    assert cosim.run(stated).runs["engine"]["j_rate"] == approx(5)


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_the_plants_agree_on_which_joints_of_a_chain_stick(seed):
    rng = np.random.default_rng(seed)
    count = 3 + seed
    bar = kit.Inertia.diagonal(1.0, (0.002, 0.01, 0.01), (0.15, 0, 0))
    links = (kit.Link("l0"), *(kit.Link(f"l{i + 1}", bar) for i in range(count)))
    axes = [(0.0, 1.0, 0.0), (0.0, 0.6, 0.8)]
    joints = tuple(
        kit.Joint(f"j{i}", "revolute", f"l{i}", f"l{i + 1}", kit.Pose((0.3, 0, 0)), axes[i % 2])
        for i in range(count)
    )
    laws = {
        each.name: {
            "friction": rng.uniform(0.1, 0.6) * (count - i) ** 2,
            "armature": 0.02 * (i % 2),
        }
        for i, each in enumerate(joints)
    }
    stated = {"robot": kit.Mechanism("chain", links, joints), "duration": 1.5, "joints": laws}
    exact = cosim.run(stated, plant="exact").runs["exact"]
    gaps = []
    for step in (2.5e-4, 6.25e-5):
        engine = cosim.run(stated, overrides={"engine.step": step}).runs["engine"]
        gaps.append(np.abs(engine.configuration - exact.configuration).max())
    assert gaps[1] < min(gaps[0] / 2.5, 1e-3)


def test_a_linear_model_has_the_spring_and_says_that_it_lacks_the_friction():
    linear = cosim.linearize(scenario({"stiffness": 6, "armature": 0.05, "friction": 0.4}))
    assert sorted(np.imag(linear.eigenvalues)) == approx([-10, 10])
    assert any("dry friction of 'j'" in warning for warning in linear.warnings)


@pytest.mark.parametrize(("name", "value"), [("j_dry_friction", 0.05), ("j_drag", 0.002)])
def test_fit_finds_what_no_table_declares(name, value):
    stated = {"robot": rotor(com=(0, 0, -0.1)), "duration": 1.0, "initial": {"j": 1.0}}
    fit = cosim.fit(stated | {"engine": {"parameters": {name: value}}}, name)
    assert fit.overrides[f"parameters.{name}"] == approx(value, rel=0.01)


def test_fit_finds_a_friction_from_a_log(tmp_path):
    stated = {"robot": rotor(com=(0, 0, -0.1)), "duration": 1.0, "initial": {"j": 1.0}}
    cosim.run(stated | {"joints": {"j": {"friction": 0.05}}}, plant="exact", out=tmp_path / "real")
    fit = cosim.fit(stated, "j_dry_friction", log=tmp_path / "real/exact.csv")
    assert fit.overrides["parameters.j_dry_friction"] == approx(0.05, rel=0.01)


def test_a_built_in_robot_takes_them():
    overrides = {"joints.drive.friction": 0.05, "joints.tilt.friction": 0.02, "duration": 0.5}
    result = cosim.compare("gyrobot/release", models=["exact"], overrides=overrides, jobs=1)
    for run in result.runs.values():
        assert run["drive_dry_friction_torque"][-1] == approx(-0.05)
    assert result.gaps["exact"]["position"].max < 1e-3


@pytest.mark.parametrize(
    ("law", "more", "message"),
    [
        ({"stiffness": -1}, {}, r"joints.j.stiffness"),
        ({"friction": "2 kg"}, {}, r"joints.j.friction"),
        ({"fricton": 1}, {}, "Did you mean 'friction'"),
        ({"static_friction": 1}, {}, "stribeck_rate"),
        (STRIBECK | {"friction": 0.6}, {}, "below its friction"),
        ({"backlash": 0.1}, {}, "Give it an armature"),
        ({"backlash": 0.1, "armature": 1}, pushed(1, mode="rate"), "its rate is held"),
    ],
)
def test_an_impossible_joint_is_refused_by_name(law, more, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(scenario(law, **more))


@pytest.mark.parametrize(
    ("overrides", "damping"), [({}, 0.02), ({"parameters.j_damping": 0.05}, 0.05)]
)
def test_a_tables_damping_is_the_default_of_its_parameter(overrides, damping):
    class Rig(kit.NewRobot):
        def assemble(self, parameters):
            return rotor()

    for machine in (rotor(), Rig):
        stated = scenario({"damping": 0.02}, 0.1, robot=machine, initial={"j_rate": 1})
        result = cosim.run(stated, plant="exact", overrides=overrides)
        assert result.runs["exact"]["j_rate"][-1] == approx(math.exp(-damping / INERTIA * 0.1))
        assert {p.name: p.value for p in result.parameters}["j_damping"] == damping


def test_the_printed_equations_have_them(tmp_path):
    law = {"stiffness": 6, "armature": 0.05, "friction": 0.4, "drag": 0.1}
    (tmp_path / "printed.py").write_text(cosim.derive_equations(scenario(law)).python)
    printed = runpy.run_path(str(tmp_path / "printed.py"))
    assert printed["mass_matrix"]([0.5]) == approx(np.array([[0.06]]))
    assert printed["applied"]([0.5], [-2], []) == approx([-3 + 0.4 + 0.4])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_exported_model_sticks_where_ours_does(tmp_path):
    fmpy = pytest.importorskip("fmpy")
    stated = scenario({"stiffness": 4, "friction": 0.4}, 1.2, initial={"j": 1.05})
    cosim.export_fmu(stated, tmp_path / "m.fmu", plant="exact")
    run = fmpy.simulate_fmu(str(tmp_path / "m.fmu"), stop_time=1.2, output_interval=0.005)
    assert run["j"][-1] == approx(-0.05, abs=1e-6)
