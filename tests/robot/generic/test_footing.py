"""A robot starts at rest on its feet and casters, or slipping or in the air if it is told to."""

import math

import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.spatial.transform import Rotation
from urdfs import ALONG_Y, collision, joint, link, pendulum, robot

import cosim
from cosim.base.errors import InputError
from cosim.robot.generic.footing import heights
from cosim.robot.measurements import motion_of
from cosim.scenario.toml.reader import load_scenario
from cosim.symbolic.expressions import column, evaluate

FLOOR = 'world = "floor"\n'
STOPS = '<limit lower="-1" upper="1" effort="10" velocity="10"/>'
SHAPES = [
    'box size="0.03 0.02 0.01"',
    'cylinder radius="0.01" length="0.01"',
    'capsule radius="0.003" length="0.004"',
    'sphere radius="0.005"',
]
BALL = robot(link("ball", 1, (0.004,) * 3, more=collision('sphere radius="0.1"')))


@pytest.fixture
def write(tmp_path):
    def write(urdf, more=FLOOR):
        (tmp_path / "robot.urdf").write_text(urdf, encoding="utf-8")
        path = tmp_path / "scenario.toml"
        path.write_text(f'format = 1\nrobot = "robot.urdf"\nduration = 0.1\n{more}', "utf-8")
        return path

    return write


def started(path):
    """The start, each link's height above the floor, and the warnings."""
    scenario = load_scenario(path)
    machine, y = scenario.robot, scenario.setup.start
    links, lows = zip(*heights(machine.mechanism, motion_of(machine, machine.configure(y))))  # noqa: B905
    return y, dict(zip(links, evaluate(column(lows)), strict=True)), " ".join(scenario.warnings)


def legged(foot, hips=("0.2 0 0", "-0.15 0.15 0", "-0.15 -0.15 0")):
    parts = [link("body", 2)]
    for n, hip in enumerate(hips):
        parts.append(
            link(f"leg{n}", 0.2, (1e-3,) * 3, "0 0 -0.1", collision(foot, 'xyz="0 0 -0.2"'))
        )
        parts.append(joint(f"hip{n}", "body", f"leg{n}", "revolute", hip, STOPS))
    return robot(*parts)


def trolley(caster, clear):
    """Its caster is 0.1 m behind the axle, and `clear` above the floor."""
    parts = [link("body", com="-0.02 0 0")]
    for side, y in (("left", 0.1), ("right", -0.1)):
        tyre = collision('cylinder radius="0.05" length="0.02"', ALONG_Y)
        parts.append(link(side, 0.1, (1e-4, 2e-4, 1e-4), more=tyre))
        parts.append(joint(f"{side}_axle", "body", side, xyz=f"0 {y} 0"))
    parts.append(link("caster", 0.01, (1e-7,) * 3, more=collision(caster)))
    return robot(*parts, joint("mount", "body", "caster", "fixed", f"-0.1 0 {clear - 0.045}"))


@pytest.mark.parametrize(("seed", "foot"), list(enumerate(SHAPES)))
def test_every_foot_of_a_tripod_starts_on_the_floor(write, seed, foot):
    *angles, heading = np.random.default_rng(seed).uniform(-0.5, 0.5, 4)
    typed = "".join(f"hip{n} = {angle}\n" for n, angle in enumerate(angles))
    y, lows, said = started(write(legged(foot), f"{FLOOR}[initial]\nheading = {heading}\n{typed}"))
    assert list(lows.values()) == approx([0] * 3, abs=1e-9)
    assert (y.hip0, y.hip1, y.hip2, y.heading) == approx((*angles, heading))
    assert "the robot starts with roll" in said


@pytest.mark.parametrize("sole", ['box size="0.2 0.05 0.01"', 'mesh filename="sole.stl"'])
def test_a_biped_starts_with_its_soles_flat(write, tmp_path, sole):
    trimesh.creation.cone(0.1, 0.05, 5).apply_translation((0, 0, -0.005)).export(
        tmp_path / "sole.stl"
    )
    biped = legged(sole, ("0 0.1 0", "0 -0.1 0"))
    y, _, _ = started(write(biped, FLOOR + "[initial]\nhip0 = 0.2\nhip1 = 0.2"))
    assert (y.pitch, y.roll, y.z) == approx((-0.2, 0, 0.205), abs=1e-9)


@pytest.mark.parametrize(
    ("hips", "typed"),
    [
        (("0 0.1 0", "0 -0.1 0"), ""),
        (("0.2 0 0", "-0.15 0.15 0", "-0.15 -0.15 0"), "pitch = 0"),
        (("0.3 0 0", "0.1 0.15 0", "0.1 -0.15 0"), ""),
    ],
    ids=["two points", "typed", "overhanging"],
)
def test_a_robot_that_is_meant_to_fall_starts_level(write, hips, typed):
    y, lows, _ = started(write(legged(SHAPES[3], hips), f"{FLOOR}[initial]\nhip0 = 0.3\n{typed}"))
    assert (y.pitch, y.roll, min(lows.values())) == approx((0, 0, 0), abs=1e-9)


@pytest.mark.parametrize("clear", [4e-4, -4e-4])
@pytest.mark.parametrize("caster", SHAPES[:3])
def test_a_trolley_starts_on_its_caster_and_rolls(write, caster, clear):
    y, lows, _ = started(write(trolley(caster, clear), FLOOR + "[initial]\nspeed = 1\nheading = 2"))
    assert list(lows.values()) == approx([0] * 3, abs=1e-9)
    assert (y.pitch, y.left_axle_rate) == approx((-clear / 0.1, 20), rel=0.2)
    assert Rotation.from_euler("z", -2).apply([y.vx, y.vy, y.vz]) == approx([1, 0, 0])


def test_a_balancer_does_not_start_on_its_kickstand(write):
    y, lows, _ = started(write(trolley(SHAPES[0], 0.01)))
    assert (y.pitch, lows["caster"]) == approx((0, 0.01))


def test_a_ball_rolls_unless_its_spin_is_set_too(write):
    y, _, said = started(write(BALL, FLOOR + "[initial]\nvx = 2"))
    assert (y.wy, said) == (approx(20), "")
    path = write(BALL, FLOOR + "[initial]\nvx = 2\nwy = 0")
    y, _, said = started(path)
    assert (y.z, y.vx, y.wx, y.wy, y.wz) == approx((0.1, 2, 0, 0, 0))
    assert "'ball' slipping at 2 m/s" in said
    assert load_scenario(path).models == ("exact",)
    assert "needs every wheel to roll" in " ".join(cosim.linearize(path).warnings)
    with pytest.raises(InputError, match="a trim needs rolling"):
        started(write(BALL, FLOOR + "[trim]\nvx = 2\nwy = 0"))


def test_declared_wheels_start_in_the_air_or_locked(write):
    cart, wheels = trolley(SHAPES[3], 0), "[wheels.left]\n[wheels.right]\n[initial]\nspeed = 1\n"
    y, lows, said = started(write(cart, f"{FLOOR}{wheels}z = 0.25"))
    assert (lows["left"], y.pitch, y.vx, y.left_axle_rate) == approx((0.2, 0, 1, 20))
    assert "'left' 200 mm above the floor" in said
    y, _, _ = started(write(cart, f"{FLOOR}{wheels}left_axle_rate = 0\nwz = 0"))
    assert (y.vx, y.left_axle_rate, y.right_axle_rate) == approx((1, 0, 20))


@pytest.mark.parametrize(
    ("urdf", "more", "cause"),
    [
        (legged(SHAPES[0]), FLOOR, "link 'leg0' touched the floor"),
        (trolley(SHAPES[0], 4e-4), FLOOR, "link 'caster' touched the floor"),
        (pendulum("revolute", STOPS.replace("-1", "0.5")), "[initial]\nhinge = 0.5", "its stop"),
    ],
    ids=["feet", "caster", "stop"],
)
def test_a_linear_model_says_that_it_lacks_what_the_robot_rests_on(write, urdf, more, cause):
    path = write(urdf, more)
    stop = cosim.run(path, plant="linear").runs["linear"].stop
    assert (stop.reason, cause in stop.detail) == ("outside_model", True)
    assert math.isclose(stop.time, 0, abs_tol=0.006)
    assert f"{cause} at the operating point" in " ".join(cosim.linearize(path).warnings)
