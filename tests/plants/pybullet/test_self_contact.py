"""Named pairs of links collide, against geometry, statics and the laws of impact."""

import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data
import pytest
import urdfs
from scipy.optimize import brentq

import cosim
from cosim.base.errors import InputError
from cosim.plants.pybullet.plant import EnginePlant
from cosim.scenario.toml.reader import load_scenario

G = 9.81
REACH, RADIUS, DROP = 0.4, 0.05, 0.25  # [m] hinge to ball, the ball, and hinge to shelf
REST = math.asin((DROP - RADIUS) / REACH)
PAIR = [["arm", "base"]]
BALL = f'sphere radius="{RADIUS}"'


def written(tmp_path, *parts, **keys):
    (tmp_path / "robot.urdf").write_text(urdfs.robot(*parts))
    return {"robot": str(tmp_path / "robot.urdf"), "duration": 1, "gravity": G, **keys}


@pytest.fixture
def arm(tmp_path):
    """A ball on an arm folds onto a shelf on its parent, past a post that it is not paired with."""
    shelf = urdfs.collision('box size="1 0.2 0.1"', f'xyz="0 0 {-DROP - 0.05}"')
    post = urdfs.collision(BALL, 'xyz="0.39 0 -0.12"')
    return written(
        tmp_path,
        urdfs.link("base", 5, (1, 1, 1), more=shelf),
        urdfs.link("post", more=post),
        urdfs.link("arm", 2, com="0.3 0 0", more=urdfs.collision(BALL, f'xyz="{REACH} 0 0"')),
        urdfs.link("bare"),
        urdfs.joint("weld", "base", "post", "fixed"),
        urdfs.joint("glue", "base", "bare", "fixed"),
        urdfs.joint("hinge", "base", "arm"),
        self_collision=PAIR,
        parameters={"arm_friction": 0},
    )


def engine(scenario):
    return cosim.run(scenario, plant="engine").runs["engine"]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"self_collision": [["base", "arm"], ["arm", "base"]]},
        {"world": "floor", "anchored": True, "parameters": {"arm_friction": 0, "base_mass": 1}},
    ],
)
def test_an_arm_rests_on_its_parent_as_geometry_and_statics_say(arm, keys, tmp_path):
    if keys.get("anchored"):
        # The arm must stay above the floor, which the shelf reaches into.
        file = Path(arm["robot"])
        raised = urdfs.link("foot") + urdfs.joint("leg", "foot", "base", "fixed", "0 0 0.32")
        file.write_text(file.read_text().replace("</robot>", f"{raised}</robot>"))
    run = engine(arm | keys | {"record": {"loads": True}})
    force = 2 * G * 0.3 / REACH
    assert run["hinge"][-1] == pytest.approx(REST, abs=1e-5)
    assert run["arm_normal_force"][-1] == pytest.approx(force, rel=1e-4)
    assert run["base_normal_force"][-1] == pytest.approx(force, rel=1e-4)
    assert run["hinge_reaction_force_z"][-1] == pytest.approx(2 * G - force, rel=1e-3)
    assert [(e.kind, e.subject) for e in run.events][:1] in ([("impact", n)] for n in PAIR[0])


def test_a_shape_welded_to_the_first_moving_link_meets_an_obstacle(tmp_path):
    """PyBullet takes such a shape as static."""
    scenario = written(
        tmp_path,
        urdfs.link("base"),
        urdfs.link("arm", com="0.3 0 0", more=urdfs.collision(BALL)),
        urdfs.link("tip", more=urdfs.collision(BALL)),
        urdfs.joint("hinge", "base", "arm"),
        urdfs.joint("weld", "arm", "tip", "fixed", f"{REACH} 0 0"),
        obstacles=[{"shape": "box", "size": [1, 0.2, 0.1], "position": [0, 0, -DROP - 0.05]}],
    )
    assert engine(scenario)["hinge"][-1] == pytest.approx(REST, abs=1e-5)


def test_without_the_pair_the_arm_swings_through(arm):
    assert engine(arm | {"self_collision": [], "parameters": {}})["hinge"].max() > 3


@pytest.mark.parametrize(
    ("pair", "frictions"), [(["block", "base"], (0.3, 0.5)), (["base", "block"], (0.3, 0.9))]
)
def test_a_pair_slides_with_the_lesser_friction(tmp_path, pair, frictions):
    def slide(name, parent, child, axis):
        stops = '<limit lower="-9" upper="9" effort="1" velocity="99"/>'
        return urdfs.joint(name, parent, child, "prismatic", more=stops).replace("0 1 0", axis)

    heading = np.array([0.8, 0.6, 0])
    scenario = written(
        tmp_path,
        urdfs.link("base", more=urdfs.collision('box size="4 4 0.1"', 'xyz="0 0 -0.1"')),
        urdfs.link("carriage", 1),
        urdfs.link("block", 2, more=urdfs.collision(BALL)),
        slide("along", "base", "carriage", "0.8 0.6 0"),
        slide("up", "carriage", "block", "0 0 1"),
        self_collision=[pair],
        links={n: {"friction": mu} for n, mu in zip(("base", "block"), frictions, strict=True)},
        initial={"along_rate": 1},
        duration=0.3,
        record={"loads": True},
    )
    run, drag = engine(scenario), 0.3 * 2 * G
    assert run["along_rate"][-1] == pytest.approx(1 - drag / 3 * 0.3, rel=5e-3)
    for link in pair:
        assert run[f"{link}_friction_force"][-1] == pytest.approx(drag, rel=5e-3)
        assert run[f"{link}_grip"][-1] == pytest.approx(0, abs=1e-6)
    assert run["up_reaction_force_x"][-1] == pytest.approx(0.8 * drag / 3, rel=2e-2)

    built = load_scenario(scenario)
    with closing(EnginePlant(built.robot, 0.01, built.solver)) as plant:
        plant.reset(built.setup.start)
        for _ in range(5):
            plant.advance([])
        felt = {(t.link, t.other): np.add(t.normal, t.friction) for t in plant.touches()}
    on_block = np.array([0, 0, 2 * G]) - drag * heading
    assert felt["block", "base"] == pytest.approx(on_block, abs=0.05)
    assert felt["base", "block"] == pytest.approx(-on_block, abs=0.05)


def balls(tmp_path, speed, **keys):
    """A free robot of two balls, which close along a slide."""
    stops = '<limit lower="-9" upper="9" effort="1" velocity="999"/>'
    return written(
        tmp_path,
        urdfs.link("one", 3, more=urdfs.collision(BALL)),
        urdfs.link("other", 1, more=urdfs.collision(BALL)),
        urdfs.joint("gap", "one", "other", "prismatic", more=stops),
        self_collision=[["one", "other"]],
        world="free",
        gravity=0,
        initial={"gap": 0.2, "gap_rate": -speed},
        duration=0.3,
        **keys,
    )


def test_a_bounce_has_the_lesser_restitution_and_keeps_the_momentum(tmp_path):
    links = {"one": {"restitution": 0.9}, "other": {"restitution": 0.5}}
    run = engine(balls(tmp_path, 1, links=links))
    assert run["gap_rate"][-1] == pytest.approx(0.5, rel=1e-3)
    centre = run.configuration[:, 1] + run["gap"] / 4
    assert centre == pytest.approx(0.05 - run.t / 4, abs=1e-6)
    for link in links:
        assert run[f"{link}_normal_force"].sum() * run.t[1] == pytest.approx(1.5 * 0.75, rel=1e-3)
    assert run["contact_force"].max() < 1e-6
    assert [e.start for e in run.events if e.kind == "impact"] == [
        pytest.approx(0.1, abs=0.011)
    ] * 2


def test_a_pair_too_fast_for_the_step_does_not_pass_through(tmp_path):
    run = engine(balls(tmp_path, 300, engine={"step": 1e-3}))
    assert run.stop.reason == "step_too_coarse" and "'one' meets 'other'" in run.stop.detail


@pytest.mark.slow
def test_a_pair_leaves_its_links_contact_with_the_floor_alone(tmp_path):
    (tmp_path / "cart.urdf").write_text(urdfs.cart())
    cart = {"robot": str(tmp_path / "cart.urdf"), "world": "floor", "duration": 0.3}
    cart["pushes"] = [{"at": 0.05, "duration": 0.1, "force": [3, 20, 0]}]
    plain, paired = engine(cart), engine(cart | {"self_collision": [["left", "flywheel"]]})
    assert plain["y"][-1] > 0.01
    assert paired.configuration == pytest.approx(plain.configuration, abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"self_collision": [["arm", "bass"]]}, "self_collision.*link 'bass'"),
        ({"self_collision": [["arm", "bare"]]}, "'bare' has no collision shape"),
        ({"self_collision": [["post", "base"]]}, "'post' and 'base' are welded"),
        ({"self_collision": [["arm", "arm"]]}, "'arm' is on both sides"),
        ({"self_collision": ["arm", "base"]}, "expected pairs"),
        ({"self_collision": True}, "expected pairs"),
        ({"initial": {"hinge": math.asin(0.21 / REACH)}}, "'arm' and 'base' start 10 mm inside"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_by_name(arm, keys, message):
    with pytest.raises(InputError, match=message):
        engine(arm | keys)


@pytest.mark.slow
def test_exact_follows_the_fall_and_ends_at_the_touch(arm):
    runs = cosim.compare(arm | {"duration": 0.3}).runs
    assert runs["exact"].stop.reason == "outside_model" and "'base'" in runs["exact"].stop.detail
    assert runs["exact"].stop.time == pytest.approx(runs["engine"].events[0].start, abs=0.006)


@pytest.mark.slow
def test_a_mechanism_has_its_own_pairs_and_a_result_keeps_the_scenarios(arm, tmp_path):
    mechanism = load_scenario(arm).robot.mechanism
    assert engine({"robot": mechanism, "duration": 0.5})["hinge"][-1] == pytest.approx(REST, 1e-4)
    with pytest.raises(InputError, match="welded"):
        engine({"robot": replace(mechanism, self_collisions=(("post", "base"),)), "duration": 1})

    cosim.run(arm, out=tmp_path / "saved")
    stored = cosim.load(tmp_path / "saved").runs["engine"]
    assert engine(tmp_path / "saved" / "scenario.toml")["hinge"] == pytest.approx(stored["hinge"])
    assert stored["base_normal_force"][-1] > 14


@pytest.mark.slow
def test_the_a1_presses_its_front_toes_together():
    legs = [
        f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("upper", "lower")
    ]
    pushes = [
        {"link": link, "at": 0, "duration": 1, "force": [0, force, 0]}
        for link, force in (("FR_toe", 2), ("FL_toe", -2))
    ]
    run = engine(
        {
            "robot": str(Path(pybullet_data.getDataPath(), "a1", "a1.urdf")),
            "world": "fixed",
            "gravity": 0,
            "duration": 0.5,
            "locked": legs,
            "pushes": pushes,
            "self_collision": [["FR_toe", "FL_toe"]],
        }
    )
    # The file's hip offsets, leg length and toe radius.
    closed = brentq(lambda q: 0.047 + 0.08505 * math.cos(q) - 0.4 * math.sin(q) - 0.02, 0, 1)
    assert (run["FR_hip_joint"][-1], run["FL_hip_joint"][-1]) == pytest.approx(
        (closed, -closed), 1e-4
    )
    for toe in ("FR_toe", "FL_toe"):
        assert run[f"{toe}_normal_force"][-1] == pytest.approx(2, rel=1e-3)
