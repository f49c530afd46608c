import numpy as np
import pytest
from urdfs import collision, joint, link, robot

import cosim
from cosim.control.radio import Channel, Network, Radio
from cosim.scenario.toml.team import load_any, resolved_team
from cosim.simulation.parallel import Job

WHEEL = {
    "robot": "gyrobot",
    "initial": {"lean": 0.1, "speed": 1.0},
    "controller": {"use": "lqr", "rate": 400},
    "pushes": [{"at": 0.1, "duration": 0.05, "force": [0, 3, 0]}],
}
FLYER = {
    "robot": "qball2",
    "initial": {"x": 5.0, "z": 1.0, "roll": 0.1},
    "path": {"shape": "hover", "height": 1.2, "move": 2},
    "controller": {"use": "pid", "rate": 100},
    "actuators": {"front": {"delay": "20 ms"}},
}


def run(scenario, plant="exact", **overrides):
    return Job(load_any(scenario, overrides), plant).run(None)


@pytest.fixture
def puck(tmp_path):
    """A ball of 1 kg and 0.1 m radius, in free space, with a thruster along x."""
    path = tmp_path / "puck.urdf"
    path.write_text(robot(link("ball", more=collision('sphere radius="0.1"'))))
    thrusters = [
        {"name": "jet", "link": "ball", "direction": [1, 0, 0], "force": 1, "bounds": [-9, 9]}
    ]
    return {"robot": str(path), "world": "free", "gravity": 0, "thrusters": thrusters}


def test_a_robot_far_from_the_others_runs_as_it_does_alone():
    team = run({"duration": 0.5, "robots": {"wheel": WHEEL, "flyer": FLYER}})
    assert np.allclose(np.diff(team.t), 0.01)
    for name, keys, stride in (("wheel", WHEEL, 4), ("flyer", FLYER, 1)):
        alone = run({"duration": 0.5, **keys})
        assert np.array_equal(team.robots[name].data, alone.data)
        for signal in alone.signals[1:]:
            assert np.array_equal(team[f"{name}.{signal.name}"], alone[signal.name][::stride])
        assert all(team.metrics[f"{name}.{k}"] == v for k, v in alone.metrics.items())


def test_a_faster_recording_samples_each_robot_inside_its_periods():
    shared = {"duration": 0.2, "record": {"rate": 800}}
    team = run({**shared, "robots": {"wheel": WHEEL, "flyer": FLYER}})
    assert np.array_equal(team["flyer.roll"], run({**shared, **FLYER})["roll"])
    assert np.array_equal(team["wheel.lean"], run({**shared, **WHEEL})["lean"])


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_one_robots_fall_does_not_end_the_others(plant):
    slack = {
        "robot": "gyrobot",
        "initial": {"y": 3, "lean": 0.3},
        "parameters": {"flywheel_speed": 1},
    }
    team = run({"duration": 1, "robots": {"a": WHEEL, "b": slack}}, plant)
    fall = team.robots["b"].stop
    assert fall.reason == "fell" and fall.time < 0.8
    assert team.robots["a"].stop.reason == team.stop.reason == "finished"
    assert "b: fell" in team.stop.detail
    assert np.array_equal(np.isnan(team["b.lean"]), team.t > fall.time + 1e-9)
    assert np.isfinite(team["a.lean"]).all() and np.isfinite(team.configuration).all()


def test_models_end_where_robots_touch_and_the_engine_goes_on(puck):
    robots = {
        "a": {"initial": {"vx": 1}},
        "b": {"initial": {"x": 0.503}},
        "c": {"initial": {"y": 2}},
    }
    scenario = {"duration": 0.6, **puck, "robots": robots}
    model, engine = run(scenario), run(scenario, "engine")
    assert [own.stop.reason for own in model.robots.values()] == ["outside_model"] * 2 + [
        "finished"
    ]
    assert model.robots["a"].stop.time == pytest.approx(0.3)
    assert model["distance"][20] == pytest.approx(0.203)
    assert model.metrics["least_distance"] <= 0
    assert engine["a.vx"][-1] + engine["b.vx"][-1] == pytest.approx(1)
    # The engine pushes 8 % of one step's overlap out again, so they part at up to that speed.
    assert 0 <= engine["b.vx"][-1] - engine["a.vx"][-1] <= 0.08 + 1e-9
    assert engine.metrics["least_distance"] <= 0
    hit = next(event for event in engine.events if event.kind == "collision")
    assert hit.subject == "a and b" and hit.start == pytest.approx(0.305, abs=0.006)


def test_one_controller_commands_all(puck):
    def chase(t, y):
        assert y["a.x"] == y.a.x == y[0]
        return {"a.jet": 1.0, "b": [2 * (y["a.vx"] > 0.2499)]}

    robots = {"a": {}, "b": {"initial": {"y": 1}}}
    team = run({"duration": 0.5, **puck, "controller": chase, "robots": robots})
    assert team["a.vx"][-1] == pytest.approx(0.5)
    assert team["b.vx"][-1] == pytest.approx(0.5)
    assert team["b.x"][-1] == pytest.approx(0.0625)

    wrong = run(
        {"duration": 0.5, **puck, "controller": lambda t, y: {"c.jet": 1}, "robots": robots}
    )
    assert wrong.stop.reason == "controller_error" and "'c.jet'" in wrong.stop.detail


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(("delay", "lag"), [(0, 0.005), (0.1, 0.1), (0.101, 0.105)])
def test_a_message_arrives_after_its_delay_whatever_the_order(puck, order, delay, lag):
    class Echo:
        def __init__(self, setup, radio):
            self.radio, self.speaks, self.thrust = radio, setup.name == "a", 0.0
            assert set(setup.team) == {"a", "b"}

        def command(self, t, y):
            if self.speaks and t == 0:
                self.radio.send(1.0)
            for message in self.radio.receive():
                self.thrust = message.content
            return self.thrust

    robots = {name: {"initial": {"y": ord(name)}, "controller": Echo} for name in order}
    team = run({"duration": 0.2, **puck, "messages": {"delay": delay}, "robots": robots})
    assert team["b.vx"][-1] == pytest.approx(0.2 - lag)
    assert team["a.vx"][-1] == 0


def test_messages_are_copies_and_are_lost_at_the_stated_rate():
    def heard(names):
        network = Network(names, Channel(loss=0.25), seed=3)
        radios = {name: Radio(network, name) for name in names}
        for number in range(4000):
            for name in names:
                radios[name].send(content := [number])
                content.clear()
        network.t = 1.0
        return [m.content[0] for m in radios["b"].receive() if m.sender == "a"]

    assert len(heard(["a", "b"])) == pytest.approx(3000, abs=100)
    assert heard(["a", "b"]) == heard(["c", "b", "a"])


def test_a_released_controller_keeps_an_option_named_radio(puck):
    class Old:
        def __init__(self, radio: float = 1.0):
            self.thrust = radio

        def command(self, t, y):
            return self.thrust

    keys = {"controller": {"use": Old, "radio": 2}}
    assert run({"duration": 0.1, **puck, **keys})["vx"][-1] == pytest.approx(0.2)
    assert run({"duration": 0.1, **puck, "robots": {"a": keys}})["a.vx"][-1] == pytest.approx(0.2)


def test_held_robots_stand_at_their_mounts_and_their_bases_are_solid(tmp_path, puck):
    ball = collision('sphere radius="0.1"')
    arm = link("arm", com="0 0 0.3", more=collision('sphere radius="0.05"', 'xyz="0 0 0.3"'))
    (tmp_path / "post.urdf").write_text(
        robot(link("base", more=ball), arm, joint("hinge", "base", "arm", xyz="0 0 0.2"))
    )
    post = {"robot": str(tmp_path / "post.urdf"), "anchored": True}
    flying = {"robot": puck["robot"], "initial": {"x": 1.5, "z": 0.5, "vx": 1}}
    robots = {"a": post, "b": {**post, "mount": {"position": [2, 0, 0.5]}}, "c": flying}
    scenario = {"duration": 0.5, "world": "floor", "gravity": 0, "robots": robots}
    engine, model = run(scenario, "engine"), run(scenario)
    assert engine["distance"][0] == pytest.approx(0.3)
    assert engine["c.x"].max() == pytest.approx(1.8, abs=0.002)
    assert [own.stop.reason for own in model.robots.values()] == ["finished"] + [
        "outside_model"
    ] * 2


TEAM = """format = 1
duration = 0.1
robot = "qball2"
parameters = { mass = 1.9 }
tolerance.exact = { position = 0.1, b.z = 0.2 }
expect.engine = { least_distance = { min = 0.1 }, "a.z_final" = 2, x_final = 5 }
[robots.a]
initial = { z = 1 }
path = { shape = "hover", height = 1.5 }
controller = { use = "pid" }
[robots.b]
like = "a"
initial = { x = 2 }
"""


def test_keys_reach_the_robots_they_are_meant_for_and_are_written_out_again(tmp_path):
    (path := tmp_path / "team.toml").write_text(TEAM)
    team = load_any(path, {"robots.b.parameters.mass": 2.0})
    (again := tmp_path / "again.toml").write_text(resolved_team(team))
    for each in (team, load_any(again)):
        a, b = each.members.values()
        assert (a.robot.parameters.mass, b.robot.parameters.mass) == (1.9, 2.0)
        assert (b.setup.start.x, b.setup.start.z) == (2, 1)
        assert a.tolerances == {"exact": {"position": 0.1}}
        assert b.tolerances == {"exact": {"position": 0.1, "z": 0.2}}
        assert set(a.expectations["engine"].metrics) == {"x_final", "z_final"}
        assert set(b.expectations["engine"].metrics) == {"x_final"}
        assert each.expectations["engine"].metrics["least_distance"].low == 0.1
        assert a.seed == 0 != b.seed
    with pytest.raises(cosim.InputError, match=r"there is no robots\.c"):
        load_any(path, {"robots.c.initial.x": 4})
    assert "c" in load_any(path, {"robots.c.initial.x": 4, "robots.c.like": "a"}).members
    shadowed = load_any(path, {"initial.x": 1})
    assert any("robots.b.initial.x holds instead" in text for text in shadowed.warnings)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("x = 2", "x = 0.3", ["line 11", "a and b start inside each other"]),
        ("x = 2", 'x = "2 kg"', ["line 13, robots.b.initial.x"]),
        ("mass = 1.9", "mas = 1.9", ["line 4, parameters.mas (for robots.a)", "mass"]),
        ("[robots.b]", "[robots.a]", ["line 11", "once"]),
        ("[robots.b]", "[robots.A]", ["robots.A", "another robot is named 'a'"]),
        ("[robots.b]", '[robots."b.c"]', ["letters"]),
        ('like = "a"', 'like = "b"', ["line 12", "leads back"]),
        ('like = "a"', "duration = 3", ["line 12", "top of the scenario"]),
        ('like = "a"', "engine.step = 1e-3", ["line 12", "Move it to [engine]"]),
        ('like = "a"', 'robot = "wallbot"\nparameters = 3', ["robots.b.parameters"]),
        ('like = "a"', "controller.rate = 333", ["no simple ratio"]),
        ('"a.z_final"', '"a.z_fnal"', ["line 6", "z_final"]),
        ("least_distance", "least_distanse", ["line 6", "least_distance"]),
        ('"a.z_final"', '"c.z_final"', ["unknown robot 'c'"]),
        ("duration = 0.1", "duration = 0.1\nmessages.loss = 10", ['"10 %"']),
        ("duration = 0.1", 'duration = 0.1\ncontroller.use = "pid"', ["already commands"]),
    ],
)
def test_a_mistake_is_named_at_its_place(tmp_path, old, new, words):
    (path := tmp_path / "team.toml").write_text(TEAM.replace(old, new))
    with pytest.raises(cosim.InputError) as refusal:
        load_any(path)
    assert all(word in str(refusal.value) for word in ["team.toml", *words]), refusal.value


def test_robots_of_different_worlds_are_refused():
    robots = {"a": {"robot": "gyrobot"}, "b": {"robot": "wallbot"}}
    with pytest.raises(cosim.InputError, match="need the same world"):
        load_any({"duration": 1, "robots": robots})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"robots": [{"robot": "gyrobot"}]}, "as [robots.NAME]"),
        ({"robots": {"a": "gyrobot"}}, "a table, [robots.a]"),
        ({"controller": lambda t, y, radio: 0}, "has no radio"),
    ],
)
def test_a_team_in_another_form_is_told_the_right_one(keys, words):
    with pytest.raises(cosim.InputError) as refusal:
        load_any({"duration": 0.1, "robot": "gyrobot", "robots": {"a": {}}} | keys)
    assert words in str(refusal.value)


def test_a_delay_longer_than_the_run_is_warned_of():
    team = {"duration": 0.1, "robots": {"a": {"robot": "gyrobot"}}, "messages": {"delay": 20}}
    assert '"20 ms"' in load_any(team).warnings[0]
