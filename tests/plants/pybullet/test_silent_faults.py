"""What PyBullet gets wrong without a sign, each through a scenario as a user would write it."""

import re
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from machines import pendulum, run
from pytest import approx
from urdfs import collision, joint, link, robot

import cosim
from cosim.mechanism.elements.actuators import Motor
from cosim.plants.pybullet import world

BASE = '<link name="base"/>'
STOPS = '<limit lower="-0.3" upper="0.31"/>'


@pytest.fixture
def compare(tmp_path):
    def compare(parts, text, **options):
        (tmp_path / "r.urdf").write_text(robot(*parts))
        (tmp_path / "s.toml").write_text(f'format = 1\nrobot = "r.urdf"\n{text}')
        return cosim.compare(tmp_path / "s.toml", models=["exact"], jobs=1, **options)

    return compare


@pytest.mark.parametrize(
    "moments", [(0.003333, 0.004167, 0.0008333), (0.1, 0.30000000000000004, 0.2), (0.003, 0.003, 0)]
)
def test_a_plate_or_rod_keeps_its_inertia(compare, moments):
    parts = BASE, link("plate", 1, moments, "0 0 -0.1"), joint("swing", "base", "plate")
    result = compare(parts, 'duration = 2\n[initial]\nswing = "20 deg"')
    assert np.degrees(result.gaps["exact"]["swing"].max) < 0.025


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"mass": 2.0}, "mass"),
        ({"localInertiaDiagonal": (0, 0, 0)}, "inertia"),
    ],
)
def test_a_value_that_pybullet_changed_is_refused(monkeypatch, change, what):
    set_up = world.EngineWorld._set_up_links

    def spoil(self, layout):
        set_up(self, layout)
        self._change("body1", **change)

    monkeypatch.setattr(world.EngineWorld, "_set_up_links", spoil)
    with pytest.raises(cosim.InputError, match=f"changed the .*{what}.* of link 'bob'"):
        run(pendulum(), "engine", {}, 0.01)


@pytest.mark.parametrize("on_child", [False, True])
def test_a_mesh_rests_on_its_face(compare, tmp_path, on_child):
    trimesh.creation.box((0.04, 0.03, 0.02)).export(tmp_path / "block.stl")
    parts = [
        link("a", 0.05, (5.4e-6, 8.3e-6, 1.04e-5), more=collision('mesh filename="block.stl"'))
    ]
    if on_child:
        parts += [link("top", 0.01, (1e-6,) * 3), joint("j", "top", "a")]
    engine = compare(parts, 'world = "floor"\nduration = 0.3').runs["engine"]
    assert engine.stop.reason == "finished"
    assert engine["z"] == approx(0.01, abs=2e-5)


FINGER = (
    BASE,
    link("finger", 0.02, (2.8333333e-6, 2.8333333e-6, 3.3333333e-7), "0 0 -0.02"),
    joint("hinge", "base", "finger", more='<dynamics damping="0.7"/>'),
)


def test_stiff_damping_needs_no_step(compare):
    result = compare(FINGER, "duration = 1\n[initial]\nhinge = 1.0")
    assert result.runs["engine"]["hinge"][-1] == approx(0.99529, abs=1e-5)
    assert "damping of joint 'hinge'" in result.warnings[0]


def test_a_stated_step_is_kept_and_the_advised_one_works(compare):
    text = "duration = 0.1\n[initial]\nhinge = 1.0\n[engine]\nstep = 0.00025"
    stop = compare(FINGER, text).runs["engine"].stop
    assert stop.reason == "step_too_coarse"
    assert "damping of joint 'hinge'" in stop.detail
    step = float(re.search(r"engine.step=(\S+)", stop.detail)[1])
    assert compare(FINGER, text, overrides={"engine.step": step}).passed


@pytest.mark.parametrize("rate", [300, -300, 2, 5000])
def test_a_joint_rests_at_its_stop(compare, rate):
    parts = BASE, link("a", 0.01, (1e-6,) * 3), joint("j", "base", "a", "revolute", more=STOPS)
    text = f"duration = 0.3\n[initial]\nj_rate = {rate}\n[engine]\nstep = 0.00025"
    angle = compare(parts, text).runs["engine"]["j"]
    assert angle[-1] == approx(0.31 if rate > 0 else -0.3, abs=1e-8)
    assert np.all((angle > -0.3 - 1e-8) & (angle < 0.31 + 1e-8))


def test_a_stop_lets_go_when_the_torque_reverses():
    held = pendulum((Motor(name="pivot"),), g=0, limits=(-1, 0.1))
    y = run(held, "engine", {"pivot_rate": 20.0}, 0.3, [-0.1])
    # It loses all its speed at 5 ms, and then falls back at 1 rad/s².
    assert y["pivot"][-1] == approx(0.1 - 0.295**2 / 2, abs=2e-4)


def test_a_stop_passes_its_impulse_to_a_free_base():
    plain = pendulum(g=0, limits=(-1, 0.1))
    rotor = replace(plain.links[1], inertia=plain.links[1].inertia.diagonal(1, (0.01,) * 3))
    links = (replace(rotor, name="base"), rotor)
    free = replace(plain, links=links, world=replace(plain.world, kind="free"))
    y = run(free, "engine", {"pivot_rate": 40.0}, 0.1)
    assert (y["wy"][-1], y["pivot_rate"][-1]) == approx((20, 0), abs=1e-6)


def test_a_fast_ball_hits_a_thin_wall_on_both_plants(compare):
    ball = link("b", 0.001, (3.6e-9,) * 3, more=collision('sphere radius="0.003"'))
    result = compare(
        [ball],
        'world = "free"\ngravity = 0\nduration = 0.03\n[initial]\nvx = 30\n[[obstacles]]\n'
        'shape = "box"\nsize = [0.002, 2, 2]\nposition = [0.5012, 0, 0]',
    )
    assert result.runs["engine"]["x"][-1] == approx(0.4972, abs=1e-4)
    assert result.runs["exact"]["x"][-1] == approx(0.4972, abs=1e-7)
    assert "could pass through" in result.warnings[0]


def test_a_fast_spin_shortens_the_step_everywhere(compare):
    text = 'world = "free"\ngravity = 0\nduration = 0.05\n[initial]\nwz = 10000'
    result = compare([link("b", 1, (0.01, 0.02, 0.025))], text, explain=True)
    assert result.runs["engine"]["heading"][-1] == approx(500)
    assert result.settings["engine step"] == "0.0625 ms"
    assert result.explanation.steps[0] == 6.25e-5
    assert "step = 6.25e-05" in result.resolved_scenario


def test_friction_that_the_engine_would_clamp(compare):
    box = collision('box size="1 1 0.002"')
    text = 'world = "floor"\nduration = 0.2\n[initial]\nvx = 10\n'
    with pytest.raises(cosim.InputError, match="link 'b' has a friction of 20"):
        compare([link("b", 1, (0.1, 0.1, 0.2), more=box)], text + "[links.b]\nfriction = 20")
    never_slips = '<contact><lateral_friction value="1e5"/></contact>'
    result = compare([link("b", 1, (0.1, 0.1, 0.2), more=box + never_slips)], text)
    assert any("taken as 10" in warning for warning in result.warnings)
    assert result.runs["engine"]["x"][-1] == approx(100 / (2 * 10 * 9.81), rel=0.01)
