"""`cosim new` writes a scenario that suits the robot, loads, and has checks that can fail."""

import json
import math
import shlex
import tomllib
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
import urdfs
from jsonschema import Draft7Validator
from urdfs import collision, joint, link, robot

import cosim
from cosim.base.units import to_si
from cosim.cad.reading import read_cad
from cosim.cli import main
from cosim.workflows.new.anatomy import Posed
from cosim.workflows.new.draft import comment, line

BOX = collision('box size="0.3 0.4 1.2"')  # 1.3 across
STOPS = '<limit lower="{}" upper="{}" effort="50" velocity="{}"/>'


def arm(name="shoulder", stops=(0.5, 2.5, 9)):
    hinge = joint("?", "base", "upper", "revolute", more=STOPS.format(*stops))
    upper = link("upper", com="0.1 0 0", more=BOX)
    return robot('<link name="base"/>', upper, hinge.replace('"?"', quoteattr(name)))


def drone():
    parts = [link("frame", more=collision('box size="0.3 0.3 0.05"'))]
    # Not in their order around the frame.
    for n, at in enumerate(("0.1 0.1 0", "-0.1 -0.1 0", "0.1 -0.1 0", "-0.1 0.1 0")):
        parts += [link(f"prop{n}", 0.01), joint(f"spin{n}", "frame", f"prop{n}", xyz=at)]
    return robot(*parts)


def balancer():
    parts = [link("chassis", com="0 0 0.1", more=collision('box size="0.04 0.1 0.04"'))]
    tyre = collision('cylinder radius="0.05" length="0.02"', urdfs.ALONG_Y)
    for name, at in (("left", "0 0.1 0"), ("right", "0 -0.1 0")):
        parts.append(link(name, 0.1, (1e-4, 2e-4, 1e-4), more=tyre))
        parts.append(joint(f"{name}_axle", "chassis", name, xyz=at))
    return robot(*parts)


def quadruped():
    parts = [link("trunk", 5, (0.05, 0.1, 0.1), more=collision('box size="0.4 0.2 0.05"'))]
    foot = collision('sphere radius="0.02"', 'xyz="0 0 -0.2"')
    for n, at in enumerate(("0.2 0.1 0", "0.2 -0.1 0", "-0.2 0.1 0", "-0.2 -0.1 0")):
        parts += [link(f"thigh{n}", 0.2, com="0 0 -0.1"), link(f"shin{n}", 0.2, more=foot)]
        parts.append(joint(f"hip{n}", "trunk", f"thigh{n}", "revolute", at, STOPS.format(-2, 2, 9)))
        knee = STOPS.format(-2, -0.4, 9)
        parts.append(joint(f"knee{n}", f"thigh{n}", f"shin{n}", "revolute", "0 0 -0.2", knee))
    return robot(*parts)


@pytest.fixture
def new(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and returns what it printed and what it wrote."""
    monkeypatch.chdir(tmp_path)

    def run(urdf, *arguments, file="bot.urdf"):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(urdf, "utf-8")
        assert main(["new", file, "--json", *arguments]) == 0, capsys.readouterr().err
        said = json.loads(capsys.readouterr().out)
        return said, tomllib.loads(Path(said["scenario"]).read_text("utf-8"))

    return run


def test_an_arm_moves_within_its_stops_and_its_tolerances_follow_the_rule(new):
    said, keys = new(arm(stops=(0.5, 2.5, 0.5)))
    assert (said["kind"], said["command"]) == ("arm", "cosim compare bot.toml")
    assert to_si(keys["initial"]["shoulder"], "rad") == pytest.approx(0.7, abs=1e-3)
    move = keys["path"]["joints"]["shoulder"]
    assert to_si(move["to"], "rad") == pytest.approx(0.7 + math.pi / 6, abs=1e-3)
    assert move["rise"] == "4 s"  # 1.875 × 30° at half of 0.5 rad/s takes 3.93 s
    assert keys["tolerance"]["exact"] == {"shoulder": "0.11 deg"}
    first, *rest = Path("bot.toml").read_text("utf-8").splitlines()
    schema = Path(url2pathname(urlparse(first.removeprefix("#:schema ")).path))
    Draft7Validator(json.loads(schema.read_text("utf-8"))).validate(keys)
    assert sum(text.startswith("# Guess: ") for text in rest) == len(said["guesses"]) > 6


def test_a_length_is_allowed_a_share_of_the_size(new):
    said, keys = new(robot(link("brick", more=BOX)))
    assert (said["kind"], keys["tolerance"]["exact"]["position"]) == ("body", "2.6 mm")


def test_a_pendulum_starts_near_hanging_however_it_is_drawn(new):
    upright = link("arm", com="0.3 0 0.3")
    said, keys = new(robot('<link name="base"/>', upright, joint("hinge", "base", "arm")))
    assert (said["kind"], keys["initial"]) == ("pendulum", {"hinge": "155 deg"})
    assert "controller" not in keys


def test_hanging_is_the_least_height_of_the_mass(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(3):
        a, b, c = (" ".join(map(str, random.uniform(-0.3, 0.3, 3))) for _ in range(3))
        links = ('<link name="base"/>', link("one", com=a), link("two", com=b))
        joints = (joint("j", "base", "one"), joint("k", "one", "two", xyz=c))
        (tmp_path / "two.urdf").write_text(robot(*links, *joints))
        mechanism = read_cad(tmp_path / "two.urdf").mechanism
        posed = Posed(mechanism).hanging()
        others = [posed.at(dict(zip("jk", q, strict=True))) for q in random.uniform(-3, 3, (20, 2))]
        heights = [each.inertia(mechanism.links).com[2] for each in (posed, *others)]
        assert heights[0] <= min(heights) + 1e-6


@pytest.mark.parametrize("out", ["a/b/new.toml", "sub", "link/new.toml"])
def test_the_robot_is_found_from_wherever_the_scenario_is(new, tmp_path, out):
    (tmp_path / "sub/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "sub/deep")
    said, keys = new(urdfs.pendulum(), "--out", out, file="my cad/it's #1.urdf")
    assert not Path(keys["robot"]).is_absolute()
    assert (Path(said["scenario"]).resolve().parent / keys["robot"]).is_file()
    assert shlex.split(said["command"])[2] == said["scenario"]


def test_it_never_replaces_a_file_and_writes_nothing_when_it_refuses(new, capsys):
    Path("bot.toml").write_text("mine")
    Path("bot.urdf").write_text(urdfs.pendulum())
    for arguments, message in (
        (["bot.urdf"], "bot.toml exists"),
        (["bot.urdf", "--out", "bot.urdf"], "ends in .toml"),
        (["bot.urdf", "--out", "a/b.toml", "--kind", "wheeled"], "fewer than two wheels"),
        (["none.urdf"], "none.urdf"),
        ([], "a robot's file or --schema"),
    ):
        assert main(["new", *arguments]) == 2
        assert message in capsys.readouterr().err
    assert Path("bot.toml").read_text() == "mine"
    assert sorted(path.name for path in Path().iterdir()) == ["bot.toml", "bot.urdf"]


def test_odd_names_stay_text(new):
    name = 'a.b "ö"] = 1 # \\x'
    assert list(new(arm(name))[1]["actuators"]) == [name]
    random, signs = np.random.default_rng(0), list("a .\"'\\\n\r\t\x7f\x00#=[]{}é\u2028")
    for _ in range(200):
        text = "".join(signs[i] for i in random.integers(len(signs), size=8))
        value = {text: [text, {text: 1}]}
        assert tomllib.loads("\n".join([*comment(text), line(text, value)])) == {text: value}


def test_xacro_arguments_and_packages_are_kept(new):
    Path("parts").mkdir()
    head = '<robot name="test" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    text = urdfs.pendulum().replace('<robot name="test">', head).replace("hinge", "$(arg pivot)")
    arguments = ("--arg", "pivot=knee", "--package", "kit=parts")
    said, keys = new(text, *arguments, file="bot.urdf.xacro")
    assert (said["scenario"], list(keys["initial"])) == ("bot.toml", ["knee"])
    assert (keys["xacro"], keys["packages"]) == ({"pivot": "knee"}, {"kit": "./parts"})


def test_a_refused_task_gives_way_to_one_that_loads_and_says_why(new):
    level = urdfs.ROTOR.replace('name="rotor"', 'name="pendulum"')
    said, keys = new(level)
    assert any("no hinge is level" in guess for guess in said["guesses"])
    assert list(keys["initial"]) == ["turn_rate"]


@pytest.mark.slow
def test_an_arm_passes_and_a_wrong_mass_fails(new, capsys):
    new(arm())
    assert main(["run", "bot.toml", "--plant", "exact"]) == 0
    row = next(r for r in capsys.readouterr().out.splitlines() if r.startswith("  shoulder"))
    assert float(row.split()[1]) == pytest.approx(0.981 * math.cos(0.7), rel=0.03)
    assert cosim.compare("bot.toml", models=["exact"], jobs=1).status == "pass"
    heavier = {"engine.parameters.upper_mass": 1.1}
    result = cosim.compare("bot.toml", models=["exact"], jobs=1, overrides=heavier)
    assert "tolerance.exact.shoulder" in [c.key for c in result.checks if not c.passed]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("urdf", "kind", "controller"),
    [
        (urdfs.cart(), "wheeled", "tracking-lqr"),
        (balancer(), "wheeled", "lqr"),
        (drone(), "drone", "lqr"),
        (quadruped(), "legged", "joint-pid"),
    ],
    ids=["cart", "balancer", "drone", "quadruped"],
)
def test_a_free_robot_does_its_task_in_the_engine(new, urdf, kind, controller):
    said, keys = new(urdf)
    assert (said["kind"], keys["controller"]["use"]) == (kind, controller)
    run = cosim.run("bot.toml", plant="engine").runs["engine"]
    assert run.stop.reason == "finished"
    assert abs(run["pitch"][-1]) < 0.02
    if controller == "tracking-lqr":
        assert run["x"][-1] == pytest.approx(math.hypot(0.21, 0.22, 0.2), rel=0.01)
    if kind == "drone":
        assert abs(run["x"][-1]) < 0.05 * run["x"][0]
        assert all(
            np.prod(t["position"][:2]) * to_si(t["torque"], "N m") > 0 for t in keys["thrusters"]
        )
    if kind == "legged":
        assert to_si(keys["initial"]["hip0"], "rad") == pytest.approx(0.6, abs=0.03)
