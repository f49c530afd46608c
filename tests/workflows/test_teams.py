"""The commands on a team, mostly of balls in free space, whose motion has a closed form."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from storing import save
from urdfs import collision, link, robot

import cosim
from cosim.cli.scenarios import outcome
from cosim.results.summary import summary

JET = {"name": "jet", "link": "ball", "direction": [1, 0, 0], "force": 1, "bounds": [-9, 9]}


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    """Of 1 kg and 0.1 m radius. `a` drifts towards `b`, and would touch it at 0.4 s."""
    path = tmp_path_factory.mktemp("balls") / "ball.urdf"
    path.write_text(robot(link("ball", more=collision('sphere radius="0.1"'))))
    return {
        "robot": str(path),
        "world": "free",
        "gravity": 0,
        "duration": 0.3,
        "thrusters": [JET],
        "robots": {
            "a": {"initial": {"vx": 1.0}},
            "b": {"initial": {"x": 0.6}, "controller": {"rate": 400}},
            "c": {"initial": {"y": 5.0}, "pushes": [{"at": 0, "duration": 1, "force": [2, 0, 0]}]},
        },
    }


@pytest.fixture(scope="module")
def judged(balls):
    """`c` falls at 0.2025 s, between two of the team's rows."""
    changes = {
        "tolerance.exact.position": "1 mm",
        "expect.engine.least_distance": {"min": 0.05},
        "robots.c.fall_limit": {"x": 0.0405},
        "robots.c.controller.rate": 400,
    }
    return cosim.compare(balls, models=["exact"], overrides=changes, jobs=1)


def test_the_verdict_and_the_checks_name_the_robot(balls, judged):
    assert judged.verdict.startswith("Robot c: the ") and " fell at 0.2" in judged.verdict
    failed = [check.key for check in judged.checks if not check.passed]
    assert failed == ["robots.c.expect.engine.stop", "robots.c.expect.exact.stop"]
    assert [robot.status for robot in judged.robots.values()] == ["pass", "pass", "fail"]
    assert judged.runs["engine"].metrics["least_distance"] == pytest.approx(0.1)
    assert judged.gaps["exact"]["c.x"].max == judged.robots["c"].gaps["exact"]["x"].max > 0
    assert judged.telling_gaps[0] == "c.position"
    # Setting the keys that failed mends them.
    mended = {"robots.c.fall_limit": {"x": 0.0399}} | dict.fromkeys(failed, "fell")
    result = cosim.compare(balls, models=["exact"], overrides=mended, jobs=1)
    assert result.status == "pass" and "2 of 3 robots" in result.verdict


def test_a_stored_team_comes_back_whole_and_repeats(judged, tmp_path):
    folder = save(judged.drawn(), tmp_path / "result", "").folder
    again = cosim.load(folder)
    assert summary(again) == summary(judged) and summary(again)["format"] == 2
    for plant, team in judged.runs.items():
        assert np.array_equal(again.runs[plant].data, team.data, equal_nan=True)
        for name, run in team.robots.items():
            own = again.robots[name].runs[plant]
            assert own is again.runs[plant].robots[name] and own.stop == run.stop
            assert np.array_equal(own.data, run.data)
            assert np.array_equal(own.configuration, run.configuration)
    # A robot keeps only the rows that the team's table lacks.
    stored = json.loads((folder / "replay/result.json").read_text())["fields"]["robots"]["items"]
    with np.load(folder / "replay/arrays.npz") as arrays:
        runs = (own["fields"]["runs"]["items"]["exact"]["fields"] for own in stored.values())
        assert [len(arrays[run["data"]["array"]]) for run in runs] == [0, 0, 1]
    assert "c.vx [m/s]" in (folder / "exact.csv").read_text().splitlines()[0]
    repeated = cosim.compare(folder / "scenario.toml", models=["exact"], jobs=1)
    assert repeated.checks == judged.checks
    assert np.array_equal(repeated.runs["engine"].data, judged.runs["engine"].data, equal_nan=True)


def test_a_team_shows_itself_in_a_notebook(judged):
    assert judged.to_pandas().loc["exact", "c.position"]["tolerance"] == 0.001
    assert judged.runs["exact"].to_pandas()["c.x"].isna().any()
    assert judged.plot().axes[0].get_title("left") == "distance"
    assert [text.get_text() for text in judged.plot(figure="path").axes[0].texts] == list("abc")
    assert pickle.loads(pickle.dumps(judged)).verdict == judged.verdict


def test_thirty_robots_fit_a_terminal_and_are_thinned(balls):
    robots = {f"r{i}": {"initial": {"y": float(i), "vx": i / 10}} for i in range(30)}
    changes = {"record.rate": 50, "duration": 0.1, "expect.exact.x_max": 0.205}
    result = cosim.run(balls | {"robots": robots}, plant="exact", overrides=changes)
    assert result.verdict.startswith("Robot r21: the metric x_max on exact is 210 mm")
    assert len(outcome(result).text.splitlines()) < 30
    assert len(result.runs["exact"].t) == len(result.robots["r7"].runs["exact"].t) == 6


class Puller:
    """The one controller of all: `a` swings at 2 Hz, unseen at 4 Hz."""

    def command(self, t, y):
        return {"a.jet": -8.0 if round(4 * t) % 2 == 0 else 8.0}


def test_an_extreme_between_samples_is_found_by_repeating_the_whole_team(balls):
    robots = {"a": {"initial": {"vx": 1.0}}, "b": {"initial": {"y": 2.0}}}
    keys = {"robots": robots, "duration": 0.5, "controller": {"use": Puller, "rate": 4}}
    result = cosim.run(balls | keys, plant="exact", overrides={"expect.exact.a.x_max": 0.05})
    assert result.runs["exact"]["a.x"].max() == pytest.approx(0.0, abs=1e-9)
    assert result.runs["exact"].metrics["a.x_max"] == pytest.approx(1 / 16, rel=1e-4)
    assert not result.passed


@pytest.mark.slow
def test_a_gap_after_a_collision_is_blamed_on_it_and_is_not_replayed(balls):
    # The engine's `a` is lighter, so that it alone gets as far as `b`.
    changes = {
        "duration": 0.36,
        "robots.a.pushes": [{"at": 0, "duration": 1, "force": [1, 0, 0]}],
        "robots.a.engine.parameters.ball_mass": 0.25,
        "robots.b.initial.x": 0.65,
    }
    result = cosim.compare(
        balls, models=["exact"], overrides=changes, explain=True, replay=0.1, jobs=1
    )
    causes = {name: robot.explanation.cause("exact") for name, robot in result.robots.items()}
    assert causes == {"a": "parameters", "b": "other_robot", "c": "step_size"}
    assert "a and b collided at 0.2" in result.verdict
    assert "no contact event" not in " ".join(result.robots["b"].warnings)
    assert result.robots["b"].horizons["exact"].gaps["x"].max < 1e-9
    assert "replayed only up to the collision" in result.robots["b"].warnings[0]


@pytest.mark.slow
def test_a_study_varies_one_robot_and_judges_the_team(balls):
    study = {
        "scenario": balls,
        "plant": "exact",
        "metrics": ["a.x_max"],
        "variables": {"speed": {"keys": "robots.a.initial.vx", "values": [0.5, 1.2, 2.0]}},
        "columns": {"sum": {"formula": "a.x_max + least_distance"}},
        "success": {"least_distance": {"min": 0.1}, "vx_max": 1.1},
    }
    rows = cosim.study(study, jobs=1).rows
    assert [row.outcome for row in rows] == ["success", "failure", "failure"]
    assert [row["least_distance"] for row in rows[:2]] == pytest.approx([0.25, 0.04])
    assert rows[1].finding.detail.startswith("a.vx_max is 1.2 m/s") and rows[1]["b.vx_max"] == 0
    assert rows[0]["sum"] == pytest.approx(0.4)
    assert "robot a: a and b touch" in rows[2].finding.detail


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_an_open_plant_steps_every_robot_past_the_scenarios_end(balls, plant):
    changes = {"robots.c.fall_limit": {"x": 0.0399}, "robots.a.initial.vx": 0}
    with cosim.open_plant(balls, plant=plant, overrides=changes) as team:
        with pytest.raises(cosim.InputError, match="unknown input 'jot'"):
            team.step({"b.jot": 1.0})
        for _ in range(100):
            y = team.step({"b.jet": 2.0})
        assert (team.t, y["a.vx"], y["b.vx"]) == pytest.approx((0.5, 0.0, 1.0))
        assert math.isnan(y["c.x"]) and team.stopped["c"].reason == "fell"
        assert team.reset({"a.x": -1.0})["a.x"] == -1.0 and not team.stopped


@pytest.mark.parametrize(
    "call",
    [
        cosim.linearize,
        cosim.margins,
        cosim.derive_equations,
        lambda team: cosim.gym_env(team, reward=lambda *_: 0.0),
        lambda team: cosim.export_fmu(team, "a.fmu"),
        lambda team: cosim.fit(team, ["a.csv"]),
        lambda team: cosim.compare(team, log=Path("a.csv")),
    ],
)
def test_what_takes_one_robot_says_so(balls, call):
    with pytest.raises(cosim.InputError, match="takes one robot"):
        call(balls)
