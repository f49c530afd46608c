"""What a scenario does to its robot is among the events, and is never taken for contact."""

import pytest

import cosim
from cosim.base.recording import INTERVENTIONS

DONE = {
    "duration": 0.1,
    "path.settle": 0,
    "expect": None,
    "tolerance": None,
    "pushes": [
        {"at": 0.02, "duration": 0.01, "force": [0, 0.5, -1]},
        {"at": 0.5, "duration": 0.01, "force": [1, 0, 0]},
    ],
    "wind": {"at": 0.03, "velocity": [2, 0, 0], "drag": 0.01},
    "faults": [{"actuator": "drive", "at": 0.04, "duration": 0.02, "effectiveness": 0.5}],
    "changes": [
        {"at": 0.05, "controller": {"h3": 3.5}, "offset": {"y": 0.01}},
        {"at": 0.06, "controller": {"h3": 4}, "manual": {"drive_torque": 0.01}},
        {"at": 0.07, "offset": {}, "manual": {}},
    ],
}


@pytest.mark.slow
def test_every_plant_tells_what_was_done_and_nothing_blames_it():
    result = cosim.compare("gyrobot/circle", overrides=DONE, explain=True, jobs=1)
    done = {
        plant: [(e.kind, e.start, e.end, e.detail) for e in run.events if e.kind in INTERVENTIONS]
        for plant, run in result.runs.items()
    }
    assert list(done) == ["engine", "exact", "published", "linear"]
    assert all(each == done["engine"] for each in done.values())
    assert done["engine"][3][3].endswith(" to 3.5")
    assert done["engine"][:3] + done["engine"][4:] == [
        ("push", 0.02, 0.03, "pushed with 0.5 N along y and -1 N along z for 0.01 s"),
        ("wind", 0.03, 0.1, "wind of 2 m/s along x"),
        ("fault", 0.04, 0.06, "50 % effective for 0.02 s"),
        ("change", 0.05, 0.05, "y offset by 10 mm"),
        ("change", 0.06, 0.06, "h3 from 3.5 to 4"),
        ("change", 0.06, 0.06, "drive_torque held at 0.01 N m"),
        ("change", 0.07, 0.07, "y no longer offset"),
        ("change", 0.07, 0.07, "drive_torque handed back"),
    ]
    assert not result.steered
    assert not [pair for pair in result.explanation.events if pair.kind in INTERVENTIONS]
    said = " ".join([result.verdict, *result.explanation.sentences])
    assert not [detail for *_, detail in done["engine"] if detail in said]
