"""Robots as people publish them. Each folder of published/ stands for one habit."""

import json
import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import trimesh
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation
from urdfs import collision, joint, link, pendulum, robot

import cosim
from cosim.base.parameters import describe
from cosim.cad.findings import RefusedError
from cosim.cad.meshes.solids import inertia_of
from cosim.cad.reading import read_cad
from cosim.cli import main
from cosim.cli.warnings import warning_lines
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.meshing import to_trimesh
from cosim.mechanism.shapes import Capsule, Shape
from cosim.scenario.toml.reader import load_scenario, resolved

CASES = Path(__file__).parent / "published"
BOX = collision('box size="0.1 0.2 0.3"')
BOTH = {"models": ["exact"], "jobs": 1}


@pytest.fixture
def write(tmp_path):
    def write(text, name="r.urdf"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def scenario(write):
    def scenario(urdf, more="", duration=0.3):
        write(urdf)
        return write(f'format = 1\nrobot = "r.urdf"\nduration = {duration}\n{more}', "s.toml")

    return scenario


@pytest.mark.parametrize(
    ("case", "mass", "warning"),
    [
        ("mass-zero-with-inertia", 2, None),
        ("imu-marker-300x", 2.001, None),
        ("placeholder-inertia", 2.000001, None),
        ("slightly-impossible-inertia", 1, "nearest possible"),
        ("inertia-zero", 1.002, "no moments of inertia"),
        ("invented-mass", 2, None),
        ("visual-dae-texture", 1, None),
        ("visual-missing-mesh", 1, "not drawn.*gone.stl"),
        ("visual-open-mesh", 2, None),
        ("visual-rpy", 1, "drawn as radians"),
        ("undeclared-world", 2, None),
        ("trailing-nul", 2, None),
        ("spherical-joint", 2, "gimbal"),
    ],
)
def test_it_has_the_mass_that_it_states(case, mass, warning):
    imported = read_cad(CASES / case)
    assert imported.mechanism.mass == pytest.approx(mass, rel=1e-12)
    assert len(imported.warnings) == bool(warning)
    assert all(re.search(warning, text) for text in imported.warnings)


def test_a_faulty_texture_leaves_the_triangles():
    assert cosim.inspect(CASES / "visual-dae-texture").visual_extent == pytest.approx([0.2] * 3)


@pytest.mark.parametrize(
    "name",
    [
        *("cartpole", "r2d2", "humanoid/humanoid"),
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                *("kuka_iiwa/model", "franka_panda/panda", "laikago/laikago", "a1/a1"),
                *("xarm/xarm6_robot", "xarm/xarm6_with_gripper", "mini_cheetah/mini_cheetah"),
                *("husky/husky", "racecar/racecar"),
            )
        ),
    ],
)
def test_pybullets_robots_load_unedited(name, capsys):
    path = Path(pybullet_data.getDataPath(), f"{name}.urdf")
    text = re.sub(r"(?s)<!--.*?-->", "", path.read_text())
    stated = sum(map(float, re.findall(r'<mass\s+value\s*=\s*"(.*?)"', text)))
    assert main(["inspect", str(path)]) == 0
    printed = capsys.readouterr().out
    assert float(re.search(r"mass +(\S+) kg", printed)[1]) == pytest.approx(stated, rel=1e-5)
    assert printed.count("Warning") <= 5


@pytest.mark.parametrize(
    ("case", "signal", "value"),
    [
        ("inertia-zero", "hinge", 0.294),
        ("capsule", "z", 0.05),
        ("gazebo-mu", "speed", 0.862),
        ("world-fixed-on-floor", "hinge", 0.234),
    ],
)
def test_it_moves_as_it_should(case, signal, value):
    run = cosim.run(CASES / case / "s.toml").runs["engine"]
    assert run[signal][-1] == pytest.approx(value, abs=1e-3)


def test_an_anchored_rig_meets_the_floor_only_with_what_moves(scenario):
    post = link("post", more=BOX)  # half sunk into the floor
    arm = link("arm", com="0.3 0 0", more=collision('sphere radius="0.05"', 'xyz="0.3 0 0"'))
    joints = joint("bolt", "world", "post", "fixed"), joint("j", "post", "arm", xyz="0 0 0.2")
    path = scenario(robot(post, arm, *joints), 'world = "floor"', 0.6)
    runs = cosim.compare(path, **BOTH).runs
    assert runs["engine"]["j"][-1] == pytest.approx(math.asin(0.15 / 0.3), abs=2e-3)
    assert runs["exact"]["j"][-1] == pytest.approx(math.asin(0.15 / 0.3), abs=1e-7)
    assert "x" not in runs["engine"]


def test_the_nearest_possible_inertia():
    random = np.random.default_rng(0)
    for moments in random.uniform(-0.5, 2, (100, 3)):
        turn, sums = Rotation.random(random_state=random).as_matrix(), 1 - np.eye(3)
        found = Inertia(1.0, turn * moments @ turn.T).nearest_possible()
        assert found.tensor == pytest.approx(turn * (sums @ nnls(sums, moments)[0]) @ turn.T)


def test_a_gross_inertia_is_repaired_only_on_request(scenario):
    parts = '<link name="a"/>', link("b", moments=(1, 1, 5)), joint("j", "a", "b")
    path = scenario(robot(*parts))
    with pytest.raises(cosim.InputError, match=r"repair_inertia = true.*--repair-inertia"):
        load_scenario(path)
    loaded = load_scenario(path, {"repair_inertia": True})
    assert loaded.robot.mechanism.link("b").inertia.tensor == pytest.approx(np.diag([2, 2, 4]))
    assert "nearest possible" in loaded.warnings[0]


def test_an_exporters_rounding_is_repaired(write):
    rounded = robot(link("a", 0.01, ("0.000000", "0.000000", "0.000001")))
    assert read_cad(write(rounded)).mechanism.links[0].inertia.excess == pytest.approx(0, abs=1e-20)
    with pytest.raises(RefusedError, match="impossible"):
        read_cad(write(rounded.replace("0.000001", "0.000001000")))


def test_a_base_is_weighed_only_if_it_moves(scenario, tmp_path):
    path = scenario(robot(f'<link name="a">{BOX}</link>', link("b"), joint("j", "a", "b")))
    assert load_scenario(path).robot.mechanism.mass == 1
    assert load_scenario(path, {"world": "free"}).robot.mechanism.mass == pytest.approx(7)
    written = cosim.import_cad(tmp_path / "r.urdf", tmp_path / "out").urdf
    again = load_scenario(path, {"world": "free", "robot": written})
    assert again.robot.mechanism.mass == pytest.approx(7)


def test_a_visual_that_gives_the_inertia_must_be_found(write):
    gone = collision('mesh filename="gone.stl"').replace("collision", "visual")
    with pytest.raises(RefusedError, match=r"needs its visual.*gone\.stl"):
        read_cad(write(robot(link("a", moments=(0, 0, 0), more=gone))))


def test_every_error_is_told_at_once(write):
    text = robot(
        link("a", mass="heavy"),
        link("b", moments=(1, 1, 9)),
        link("c", more=collision('mesh filename="gone.stl"') + collision("cone")),
        joint("j", "a", "b", "hinge"),
        joint("k", "b", "c", more='<mimic joint="nobody"/>'),
        joint("l", "c", "nowhere"),
    )
    with pytest.raises(RefusedError, match="7 errors") as refusal:
        read_cad(write(text))
    assert [finding.line for finding in refusal.value.findings] == [2, 3, 4, 4, 5, 6, 7]


def test_an_element_may_be_repeated_but_not_contradicted(write):
    assert read_cad(write(pendulum(more='<axis xyz="0 1 0"/>'))).findings == ()
    with pytest.raises(RefusedError, match="a second <axis>"):
        read_cad(write(pendulum(more='<axis xyz="1 0 0"/>')))


def test_xacro_arguments(capsys):
    path = str(CASES / "xacro-argument/r.xacro")
    assert main(["inspect", path]) == 2
    assert "--arg name=VALUE" in capsys.readouterr().err
    assert main(["inspect", path, "--arg", "name=bot", "--arg", "nam:=2", "--json"]) == 0
    seen = json.loads(capsys.readouterr().out)
    assert seen["name"] == "bot"
    assert "'nam' is given, but not used" in seen["findings"][0]["message"]


def test_a_missing_package_is_named(write):
    path = CASES / "xacro-other-package/r.xacro"
    with pytest.raises(RefusedError, match=r"--package lidar=FOLDER.*\[packages\]"):
        cosim.inspect(path)
    included = write(robot(link("lidar"), joint("mount", "body", "lidar", "fixed")), "lidar.xacro")
    assert cosim.inspect(path, packages={"lidar": included.parent}).total_mass == 3


def test_a_saved_scenario_keeps_its_arguments_and_packages(scenario, write, tmp_path):
    write(pendulum().replace('value="1.0"', 'value="$(arg m)"'), "elsewhere/arm.xacro")
    path = scenario(robot('<xacro:include filename="$(find kit)/arm.xacro"/>'), duration=0.02)
    flags = ["--arg", "m=2.5", "--package", f"kit={tmp_path / 'elsewhere'}"]
    assert main(["run", str(path), "--out", str(tmp_path / "out"), *flags]) == 0
    again = load_scenario(tmp_path / "out/scenario.toml")
    assert again.robot.mechanism.mass == 2.5
    assert load_scenario(tmp_path / "out/scenario.toml", {"xacro.m": 4}).robot.mechanism.mass == 4


def test_urdf_1_1_and_1_2(write):
    origin = read_cad(CASES / "quaternion-origin").mechanism.joint("j").origin
    assert origin.rpy == pytest.approx((math.pi / 2, 0, 0))
    text = pendulum("revolute", '<limit lower="-1" upper="inf" effort="-1" jerk="3"/>')
    imported = read_cad(write(text.replace('"test"', '"test" version="1.2"')))
    assert imported.mechanism.joint("hinge").limits == (-1, 1e9)
    assert (imported.ratings["hinge"].effort, imported.warnings) == (math.inf, [])


def test_a_capsules_inertia_is_that_of_its_drawing():
    capsule = Capsule(0.05, 0.2)
    drawn, solid = to_trimesh(capsule), inertia_of([Shape(capsule)], 1.0)
    assert drawn.extents == pytest.approx([0.1, 0.1, 0.3])
    assert solid.mass == pytest.approx(drawn.volume, rel=0.02)
    assert np.diag(solid.tensor) == pytest.approx(np.diag(drawn.moment_inertia), rel=0.03)


def test_a_capsule_lands_on_a_capsule(scenario, tmp_path):
    obstacle = 'shape = "capsule"\nradius = 0.1\nlength = 0.4\nposition = [0, 0, -0.5]'
    body = link("b", more=collision('capsule radius="0.05" length="0.2"'))
    slide = joint("j", "a", "b", "prismatic", more='<limit lower="-1" upper="1"/>')
    text = robot('<link name="a"/>', body, slide.replace("0 1 0", "0 0 1"))
    result = cosim.compare(scenario(text, f"[[obstacles]]\n{obstacle}"), out=tmp_path / "o", **BOTH)
    assert result.runs["engine"]["j"][-1] == pytest.approx(-0.05, abs=1e-3)
    assert result.runs["exact"]["j"][-1] == pytest.approx(-0.05, abs=1e-7)
    stored = cosim.load(tmp_path / "o").mechanism
    assert stored.world.obstacles[0].geometry == Capsule(0.1, 0.4)


def test_a_ball_joint_keeps_a_conical_pendulum_on_its_cone(scenario):
    length, tilt = 0.3, 0.5
    rate = math.sqrt(9.81 / length / math.cos(tilt))  # as the body's own inertia is a sphere's
    start = f"hinge_ry = {tilt}\nhinge_rx_rate = {-rate * math.sin(tilt)}\n"
    start += f"hinge_rz_rate = {rate * math.cos(tilt)}"
    text = pendulum("spherical")
    result = cosim.compare(scenario(text, f"[initial]\n{start}", 1), **BOTH)
    for run in result.runs.values():
        assert run.t[-1] == pytest.approx(1)
        upright = np.cos(run["hinge_ry"]) * np.cos(run["hinge_rx"])
        assert upright == pytest.approx(math.cos(tilt), abs=1e-3)


def test_a_run_tells_of_gimbal_lock_and_of_overspeed(scenario):
    more = "[initial]\nhinge_rx = 1.45\n[actuators.hinge_rx]"
    path = scenario(pendulum("spherical", '<limit velocity="1"/>'), more, 0.1)
    told = " ".join(cosim.run(path, plant="exact").warnings)
    assert "'hinge_rx' passed ±1.396 rad" in told
    assert "'hinge_rx_rate' passed ±1 rad/s" in told


@pytest.mark.parametrize("kind", ["planar", "floating"])
def test_a_body_falls_freely_on_such_a_joint(scenario, kind):
    text = robot(link("a"), link("b"), joint("j", "a", "b", kind))
    result = cosim.compare(scenario(text, "[initial]\nj_ry_rate = 2\nj_x_rate = 1"), **BOTH)
    for run in result.runs.values():
        ends = [run[name][-1] for name in ("j_x", "j_z", "j_ry")]
        assert ends == pytest.approx([0.3, -9.81 * 0.3**2 / 2, 0.6], abs=2e-3)


def test_a_floating_joint_from_the_world_frees_the_base(scenario, tmp_path):
    path = scenario(robot(link("b"), joint("j", "world", "b", "floating")))
    written = cosim.import_cad(tmp_path / "r.urdf", tmp_path / "out").urdf
    for overrides in ({}, {"robot": written}):
        mechanism = load_scenario(path, overrides).robot.mechanism
        assert (mechanism.root, mechanism.joints, mechanism.world.kind) == ("b", (), "free")


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ('<contact><lateral_friction value="0.3"/></contact>', ""),
        ("", '<gazebo reference="a"><mu1 value="0.3"/><mu2 value="0.3"/></gazebo>'),
        ("", '<gazebo reference="a"><mu1>${0.1 + 0.2}</mu1></gazebo>'),
    ],
)
def test_the_files_friction_is_used_and_credited(scenario, inside, outside):
    loaded = load_scenario(
        scenario(robot(link("a", more=BOX + inside), outside), 'world = "floor"')
    )
    friction = describe(loaded.robot.parameters)[-1]
    assert (friction.value, friction.provenance) == (pytest.approx(0.3), "derived")
    assert "a simulator's setting" in friction.meaning
    assert "parameters" not in tomllib.loads(resolved(loaded))


@pytest.mark.parametrize(("suffix", "extent"), [("dae", (1, 2, 3)), ("glb", (1, 3, 2))])
def test_mesh_axes_are_those_of_rviz(write, tmp_path, suffix, extent):
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / f"m.{suffix}")  # the DAE says Y_UP
    visual = collision(f'mesh filename="m.{suffix}"').replace("collision", "visual")
    seen = cosim.inspect(write(robot(link("a", more=visual))))
    assert seen.visual_extent == pytest.approx(np.divide(extent, 10))


@pytest.mark.parametrize(("text", "name"), [("<mujoco/>", "MJCF"), ("<sdf/>", "SDF")])
def test_other_formats_are_named(write, text, name):
    with pytest.raises(RefusedError, match=f"{name}.*convert"):
        read_cad(write(text, "model.xml"))


def test_warnings_that_cannot_matter_are_dropped(scenario):
    assert cosim.run(CASES / "noisy-warnings/s.toml").warnings == ()
    soft = '<contact><stiffness value="1"/></contact>'
    base = link("a", moments=(9, 9, 9), more=BOX + soft)
    path = scenario(robot(base, link("b"), joint("j", "a", "b")))
    counts = [len(load_scenario(path, {"world": w}).warnings) for w in ("fixed", "free", "floor")]
    assert counts == [0, 1, 2]


def test_warnings_of_a_kind_are_one_and_the_terminal_has_five_lines(write):
    arms = [link(f"b{n}") + joint(f"j{n}", "a", f"b{n}", "revolute") for n in range(4)]
    (warning,) = read_cad(write(robot(link("a"), *arms))).warnings
    assert all(f"'j{n}'" in warning for n in range(4))
    others = [f"s.toml, line 2, robot: r.urdf, line 1: {word}." for word in "abcde"]
    lines = warning_lines([f"s.toml, line 2, robot: {warning}", *others, "It fell."]).splitlines()
    assert len(lines) == 5
    assert lines[0] == "Warning: It fell."
    assert lines[1].endswith("(3 more like it in --json)")
    assert lines[4] == "Warning: 3 more are in --json."
