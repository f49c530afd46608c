"""Springs and cables between robots, against closed forms and the same spring within one robot."""

import math

import numpy as np
import pytest
from scipy.signal import StateSpace

import cosim
from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.scenario.toml.team import build_any, load_any
from cosim.simulation.loop import simulate
from cosim.simulation.team.loop import simulate_team

G = 9.81
HOVER = {f"{rotor}_level": 0.365831 for rotor in ("front", "back", "left", "right")}


def block(mass, world="free", **keys):
    body = Link("body", Inertia.diagonal(mass, (0.01 * mass, 0.02 * mass, 0.025 * mass)))
    return {"robot": Mechanism("block", (body,), world=World(world)), **keys}


def arm(**keys):
    base = Link("body", Inertia.diagonal(1.0, (0.1, 0.1, 0.1)))
    bar = Link("bar", Inertia.diagonal(1.0, (0.1, 0.1, 0.1)))
    hinge = Joint("hinge", "revolute", "body", "bar", Pose(), (0.0, 1.0, 0.0))
    return {"robot": Mechanism("arm", (base, bar), (hinge,)), **keys}


def built(robots, duration=1.0, **keys):
    keys = {"exact": {"accuracy": 1e-11}, **keys}
    return build_any(cosim.Scenario(robots=robots, duration=duration, **keys))


def two_masses(duration=1.0, tie=None, **keys):
    robots = {
        "a": block(1.0, initial={"vx": 0.3}, controller={"rate": 20}),
        "b": block(3.0, initial={"x": 1.2}, controller={"rate": 50}),
    }
    spring = {"link": "a.body", "other": "b.body", "length": 1, "stiffness": 75, "damping": 1.5}
    return built(robots, duration, gravity=0, springs=[spring | (tie or {})], **keys)


@pytest.mark.parametrize(("plant", "error"), [("exact", 1e-9), ("linear", 1e-9), ("engine", 5e-4)])
def test_two_masses_on_a_spring_ring_at_their_reduced_mass_and_keep_their_momentum(plant, error):
    run = simulate_team(two_masses(), plant)
    t, ringing = run.t, math.sqrt(10**2 - 1)  # the reduced mass is 0.75 kg
    stretch = np.exp(-t) * (0.2 * np.cos(ringing * t) - 0.1 / ringing * np.sin(ringing * t))
    assert run.stop.reason == "finished"
    assert run["b.x"] - run["a.x"] == pytest.approx(1 + stretch, abs=error)
    assert run["a.spring_length"] == pytest.approx(1 + stretch, abs=error)
    assert run["a.spring_energy"] == pytest.approx(75 * stretch**2 / 2, abs=15 * error)
    assert run["a.vx"] + 3 * run["b.vx"] == pytest.approx(0.3, abs=1e-9)
    assert "b.spring_length" not in run


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_a_hanging_load_settles_with_the_tensions_of_its_triangle_of_forces(plant):
    hooks = {"left": (-0.6, 0.8), "right": (0.8, 0.6)}  # a right angle at the load
    cables = [
        {"name": name, "link": "load.body", "other": "post.body", "other_point": [x, 0, z]}
        | {"stiffness": 2000, "damping": 100, "length": 1 - 2 * G * z / 2000}
        for name, (x, z) in hooks.items()
    ]
    team = built({"load": block(2.0, initial={"z": 0.03}), "post": arm()}, cables=cables)
    run = simulate_team(team, plant)
    assert run["load.left_force"][0] == 0, "it starts slack"
    assert run["load.left_force"][-1] == pytest.approx(2 * G * 0.8, rel=1e-6)
    assert run["load.right_force"][-1] == pytest.approx(2 * G * 0.6, rel=1e-6)


def tumbling(**keys):
    """A swinging arm holds, off its centre, a block that turns end over end."""
    robots = {"load": block(0.5, initial={"x": 0.3, "z": -0.7, "wy": 6, "wx": 1}), "arm": arm()}
    spring = {"link": "load.body", "point": [0.05, 0.02, 0], "length": 0.5, "stiffness": 40}
    spring |= {"other": "arm.bar", "other_point": [0.3, 0.1, 0]}
    return built(robots, springs=[spring], **keys)


def test_tied_robots_trade_energy_through_the_tie_and_lose_none():
    run = simulate_team(tumbling(), "exact")
    parts = [run["load.energy"], run["arm.energy"], run["load.spring_energy"]]
    assert min(map(np.ptp, parts)) > 0.1
    assert np.ptp(sum(parts)) < 1e-8


@pytest.mark.slow
def test_the_engine_tends_to_the_tied_models_as_its_step_shrinks():
    exact = simulate_team(tumbling(), "exact")
    coarse, fine = (simulate_team(tumbling(engine={"step": h}), "engine") for h in (2e-4, 1e-4))
    for signal in ("load.x", "load.z", "load.wy", "arm.hinge", "load.spring_force"):
        gap = np.abs(fine[signal] - exact[signal]).max()
        assert np.abs(2 * fine[signal] - coarse[signal] - exact[signal]).max() < gap / 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "link", "signal"),
    [
        (
            {"robot": "qball2", "initial": {"z": 1, **HOVER}, "controller": {"use": "lqr"}},
            "body",
            "pitch",
        ),
        ({"robot": "gyrobot", "initial": {"lean": 0.02}}, "wheel", "x"),
    ],
)
def test_a_tie_to_a_post_does_what_a_spring_to_the_world_does(keys, link, signal):
    spring = {"name": "leash", "point": [0, 0.01, 0.02], "other_point": [1, 0.1, 0.5]}
    spring |= {"length": 0.5, "stiffness": 1.5, "damping": 0.2}
    shared = {"duration": 1, "exact": {"accuracy": 1e-11}}
    alone = build_any(cosim.Scenario(**keys, **shared, springs=[spring | {"link": link}]))
    expected = simulate(alone, "exact")
    tie = spring | {"link": f"a.{link}", "other": "post.body"}
    team = built({"a": keys, "post": arm(anchored=True)}, world="floor", springs=[tie])
    run = simulate_team(team, "exact").robots["a"]
    assert run.stop.reason == "finished"
    assert np.ptp(run[signal]) > 1e-3
    for name in (signal, "x", "y", "leash_force"):
        assert run[name] == pytest.approx(expected[name], abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["published", "linear"])
def test_written_equations_feel_a_tie(plant):
    """With their rotors held at hover, two QBalls are two masses."""
    hold = {"use": lambda t, y: list(HOVER.values())}
    robots = {
        name: {"initial": {"x": x, "z": 1, **HOVER}, "controller": hold}
        for name, x in (("a", 0), ("b", 2))
    }
    spring = {"link": "a.body", "other": "b.body", "length": 1.8, "stiffness": 1.79 / 2 * 25}
    run = simulate_team(built(robots, robot="qball2", springs=[spring]), plant)
    assert run["b.x"] - run["a.x"] == pytest.approx(1.8 + 0.2 * np.cos(5 * run.t), abs=1e-8)


@pytest.mark.slow
def test_a_load_that_reaches_the_floor_ends_the_robots_tied_to_it_and_no_other():
    changes = {"duration": 1, "cables[0].length": 3, "cables[1].length": 3}
    changes["robots.far"] = {
        "robot": cosim.Scenario.read("qball2/slung-load").robots["load"]["robot"]
    }
    run = simulate_team(
        load_any("qball2/slung-load", changes | {"robots.far.initial.x": 9}), "exact"
    )
    for name in ("a", "b", "load"):
        stop = run.robots[name].stop
        assert stop.reason == "outside_model"
        assert "in load, link 'body' touched the floor" in stop.detail
        assert stop.time == pytest.approx(math.sqrt(2 * 0.68 / G), abs=0.005)
    assert run.robots["far"].stop.reason == "finished"


def test_a_stiff_tie_shortens_the_engines_step_or_refuses_a_stated_one():
    stiff = {"stiffness": 0.75e8, "damping": 0}  # 10 000 rad/s
    team = two_masses(0.1, stiff)
    assert 0.025e-4 < team.solver.step <= 0.05e-4
    assert "the tie 'spring' vibrates at 1590 Hz" in " ".join(team.warnings)
    with pytest.raises(InputError, match=r"engine\.step: .* too coarse, since the tie 'spring'"):
        two_masses(0.1, stiff, engine={"step": 2.5e-4})
    assert not any("step" in warning for warning in two_masses().warnings)


@pytest.mark.parametrize(
    ("tie", "message"),
    [
        ({"link": "body"}, r'springs\[0\]\.link: .*ROBOT\.LINK, such as "a\.body"'),
        ({"other": "c.body"}, r"springs\[0\]\.other: unknown robot 'c'"),
        ({"other": "b.bdy"}, r"springs\[0\]\.other: unknown link 'bdy'"),
        ({"other": "a.body"}, r"both ends are on robot 'a'"),
        ({"other": None}, r"springs\[0\]: .* Write other as ROBOT\.LINK"),
        ({"stifness": 1}, r"unknown key 'stifness'"),
        ({"stiffness": "3 kg"}, r"springs\[0\]\.stiffness"),
        ({"length": None}, r"has a stiffness but no length"),
    ],
)
def test_a_wrong_tie_is_refused_at_its_place(tie, message):
    with pytest.raises(InputError, match=message):
        two_masses(tie=tie)


@pytest.mark.slow
def test_a_tie_that_drags_a_wheel_sideways_ends_the_model():
    robots = {"a": {"robot": "gyrobot"}, "post": arm(anchored=True)}
    tie = {"link": "a.wheel", "other": "post.body", "other_point": [0, 1, 0.2]}
    tie |= {"length": 0.5, "stiffness": 5000}
    stop = simulate_team(built(robots, world="floor", springs=[tie]), "exact").robots["a"].stop
    assert (stop.reason, stop.time) == ("outside_model", 0)
    assert "in a, a wheel or skid slipped or lifted" in stop.detail


def test_a_model_with_no_input_for_a_tie_is_left_out_with_a_warning():
    given = {"use": StateSpace([[0, 1], [0, 0]], [[0], [1]], np.eye(2), np.zeros((2, 1)))}
    given |= {"inputs": ["hinge_torque"], "outputs": ["hinge", "hinge_rate"]}
    robots = {"load": block(1.0), "arm": arm(linear=given, actuators={"hinge": {"mode": "torque"}})}
    team = built(robots, springs=[{"link": "load.body", "other": "arm.bar", "damping": 1}])
    assert team.models == ("exact",)
    assert "the linear model is left out, since arm is tied" in " ".join(team.warnings)


@pytest.mark.slow
def test_a_snatch_between_two_samples_is_judged_and_a_table_that_it_passes_is_named():
    """At 1 m/s, 1 kg on 4 MN/m peaks at 2000 N, and is slack again after 1.6 ms."""
    robots = {"load": block(1.0, initial={"x": 0.988, "vx": 1}), "post": arm()}
    cable = {"link": "load.body", "other": "post.body", "length": 1}
    cable["stiffness_table"] = [[0, 0], [1e-4, 400]]
    bound = {"exact": {"load.cable_force_max": 100}}
    team = cosim.Scenario(robots=robots, cables=[cable], duration=0.05, gravity=0, expect=bound)
    result = cosim.run(team, plant="exact")
    assert result.runs["exact"]["load.cable_force"].max() == 0
    assert result.runs["exact"].metrics["load.cable_force_max"] == pytest.approx(2000, rel=1e-3)
    assert not result.passed

    slow = cosim.run(team, plant="exact", overrides={"record.rate": 2000})
    assert any("The force there is extrapolated" in warning for warning in slow.warnings)
