import math

import pytest
import trimesh
from urdfs import ALONG_Y, cart, collision, disc, joint, link, pendulum, robot

import cosim
from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.scenario.toml.reader import load_scenario, resolved

FLOOR = 'world = "floor"\n'
BLOCK = robot(link("block", more=collision('box size="1 1 1"')))


@pytest.fixture
def write(tmp_path):
    def write(urdf, more=""):
        (tmp_path / "robot.urdf").write_text(urdf, encoding="utf-8")
        path = tmp_path / "scenario.toml"
        path.write_text(f'format = 1\nrobot = "robot.urdf"\nduration = 0.1\n{more}', "utf-8")
        return path

    return write


def test_a_damped_pendulum_swings_as_its_formula_says(write):
    path = write(
        pendulum(more='<dynamics damping="0.2"/>'), "gravity = 5\n[initial]\nhinge = 0.001"
    )
    decay, t = 0.2 / (2 * 0.1), 0.1
    rate = math.sqrt(5 * 0.3 / 0.1 - decay**2)
    angle = 1e-3 * math.exp(-decay * t) * (math.cos(rate * t) + decay / rate * math.sin(rate * t))
    ends = {plant: run["hinge"][-1] for plant, run in cosim.compare(path).runs.items()}
    assert ends == pytest.approx(dict.fromkeys(["engine", "exact", "linear"], angle), rel=5e-4)


def test_a_stop_holds_on_both_plants(write):
    path = write(
        pendulum("revolute", '<limit lower="-0.1" upper="1"/>'), "[initial]\nhinge_rate=-2"
    )
    runs = cosim.compare(path, models=["exact"]).runs
    for run in runs.values():
        assert run.stop.reason == "finished"
        assert run["hinge"].min() == pytest.approx(-0.1, abs=1e-3)


def test_a_thruster_pushes_and_twists_a_free_body(write):
    thruster = (
        'name = "t"\nlink = "block"\ndirection = [0, 0, 2]\nforce = 3\ntorque = 0.02\nlag = 1e6'
    )
    path = write(BLOCK, f'world = "free"\n[initial]\nt_level = 1\n[[thrusters]]\n{thruster}')
    for run in cosim.compare(path).runs.values():
        assert (run["vz"][-1], run["wz"][-1]) == pytest.approx((0.3 - 0.981, 0.2), rel=1e-5)


def test_a_cart_rolls_on_the_wheels_and_caster_that_it_shows(write):
    result = cosim.compare(write(cart(), f"{FLOOR}[initial]\nspeed = 0.5"))
    assert [wheel.link for wheel in result.mechanism.wheels] == ["left", "right"]
    assert [skid.link for skid in result.mechanism.skids] == ["chassis_caster"]
    assert "frictionless caster" in result.warnings[1]
    for run in result.runs.values():
        assert (run["x"][-1], run["left_axle"][-1]) == pytest.approx((0.05, 1.0), rel=1e-4)


def test_a_cart_tips_onto_the_raised_caster_nearer_its_centre_of_mass(write):
    ball = 'sphere radius="0.01"'
    both = collision(ball, 'xyz="-0.1 0 -0.0395"') + collision(ball, 'xyz="0.1 0 -0.0395"')
    urdf = cart().replace(collision(ball, 'xyz="0.1 0 -0.04"'), both)
    start = load_scenario(write(urdf, FLOOR)).setup.start
    assert start["pitch"] == pytest.approx(0.005, rel=0.01)


def test_a_magnet_holds_a_cart_on_the_wall(write):
    magnet = '[[magnets]]\nlink = "chassis"\nposition = [0.03, 0, -0.05]\nforce = 60'
    runs = cosim.compare(write(cart('sphere radius="0.05"'), f'world = "wall"\n{magnet}')).runs
    assert runs["engine"]["z"] == pytest.approx(0.05, abs=1e-5)
    assert runs["engine"]["heading"][-1] == pytest.approx(runs["exact"]["heading"][-1], rel=0.01)


def test_a_magnet_does_the_work_of_its_inverse_square(write):
    """From a height h to z it does F r² (1 / (r + z) − 1 / (r + h))."""
    ball = robot(link("ball", 2, more=collision('sphere radius="0.05"')))
    magnet = '[[magnets]]\nlink = "ball"\nforce = 60\nreach = 0.1'
    path = write(ball, f'world = "floor"\ngravity = 0\ninitial.z = 0.3\n{magnet}')
    run = cosim.run(path, plant="exact", overrides={"duration": 0.2}).runs["exact"]
    assert run["z"][-1] < 0.27
    assert run["vz"] ** 2 == pytest.approx(0.6 * (1 / (0.1 + run["z"]) - 1 / 0.4), abs=1e-5)


def test_the_exact_run_ends_when_a_wheel_falls_flat(write):
    stop = (
        cosim.run(write(disc(), f"{FLOOR}[initial]\nroll = 1.3"), plant="exact").runs["exact"].stop
    )
    assert (stop.reason, stop.detail) == ("outside_model", "wheel 'disc' fell flat")


def test_a_loop_closes_on_assembly(write):
    parts = [link(name) for name in "oabc"]
    parts += [joint("j", "o", "a"), joint("k", "a", "b", xyz="0 0 -1")]
    loop = '[[loops]]\nlink = "b"\npoint = [2, 0, 0]\nother = "c"\nother_point = [0, 0, -1]'
    urdf = robot(*parts, joint("m", "o", "c", xyz="2 0 0"))
    start = load_scenario(write(urdf, f"[initial]\nj = 0.3\n{loop}")).setup.start
    assert (start["k"], start["m"]) == pytest.approx((-0.3, 0.3))


def test_the_engines_crown_replaces_only_one_that_it_cannot_honour(write):
    path = write(cart(), f"{FLOOR}[wheels.left]\ncrown = 0")
    for for_engine, crown in ((True, 0.001), (False, 0.0)):
        scenario = load_scenario(path, for_engine=for_engine)
        assert scenario.robot.mechanism.wheels[0].crown == crown
        assert any("cannot give" in text for text in scenario.warnings) == for_engine
    alone = load_scenario(write(disc(), f"{FLOOR}[wheels.disc]\ncrown = 0"))
    assert alone.robot.mechanism.wheels[0].crown == 0


def test_a_mesh_wheel_is_measured_alike_whether_declared_or_not(write, tmp_path):
    trimesh.creation.cylinder(0.05, 0.02).export(tmp_path / "tyre.stl")
    urdf = cart('mesh filename="tyre.stl"').replace(ALONG_Y, f'{ALONG_Y} xyz="0 0.03 0"')
    scenario = load_scenario(write(urdf, f"{FLOOR}[wheels.left]"))
    left, right = scenario.robot.mechanism.wheels
    for wheel in (left, right):
        assert (wheel.radius, *wheel.centre) == pytest.approx((0.05, 0, 0.03, 0), abs=1e-8)


def test_parameters_have_provenance_and_reach_the_mechanism(write, tmp_path):
    more = "[links.left]\nfriction = 0.3\n[engine.parameters]\n_2_body_mass = 2"
    scenario = load_scenario(write(cart().replace("chassis", "2-body"), FLOOR + more))
    sources = {p.name: p.provenance for p in describe(scenario.robot.parameters)}
    names = ("_2_body_mass", "left_axle_damping", "left_friction", "right_friction")
    assert [sources[name] for name in names] == ["derived", "assumed", "scenario", "assumed"]
    (tmp_path / "again.toml").write_text(resolved(scenario), encoding="utf-8")
    again = load_scenario(tmp_path / "again.toml")
    for each, mass in ((again.robot, 1), (again.engine_robot, 2)):
        inertia = each.mechanism.link("2-body").inertia
        assert (inertia.mass, inertia.tensor[0, 0]) == (mass, 0.01 * mass)
        assert each.mechanism.link("left").friction == 0.3


def test_the_files_ratings_set_the_default_limit(write):
    path = write(pendulum(more='<limit effort="3" velocity="4"/>'), "[actuators.hinge]")
    scenario = load_scenario(path)
    assert scenario.robot.mechanism.actuators[0].limit == 3
    assert load_scenario(path, {"actuators.hinge.limit": 5}).robot.mechanism.actuators[0].limit == 5


@pytest.mark.parametrize(
    ("urdf", "more", "words"),
    [
        (pendulum(), 'world = "free"', "lacks mass"),
        (pendulum(), FLOOR, "fall through"),
        (pendulum(), "[wheels.arm]", "no surface"),
        (pendulum(), "[links.arm]\nrestitution = 2", "gain energy"),
        (pendulum(), '[[thrusters]]\nname = "hinge"\nlink = "arm"\nforce = 1', "Rename"),
        (pendulum(), '[[loops]]\nlink = "arm"\nother = "arm"', "no joint moves"),
        (cart(), f"{FLOOR}[wheels.lft]", "Did you mean 'left'"),
        (cart(), f"{FLOOR}[wheels.left]\ncrown = 1", "exceeds the radius"),
        (cart(), f"{FLOOR}[wheels.left]\naxis = [0, 0, 0]", "no direction"),
        (BLOCK, "", "can move"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_refused_with_their_place(write, urdf, more, words):
    with pytest.raises(InputError, match=f"scenario.toml, line .*{words}"):
        load_scenario(write(urdf, more))


def test_a_built_in_robot_refuses_these_keys(scenario):
    with pytest.raises(InputError, match="only a robot from a URDF"):
        load_scenario(scenario(), {"world": "free"})
