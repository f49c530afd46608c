"""A team at the ground station."""

from contextlib import closing

import numpy as np
import pytest

import cosim
from cosim.scenario.toml.team import load_any, resolved_team
from cosim.workflows.live.orders import Choose, Press, Push
from cosim.workflows.live.poser import Poser
from cosim.workflows.live.session import Session
from cosim.workflows.live.station import open_station

PAIR = {
    "robot": "qball2",
    "duration": 0.1,
    "robots": {
        "a": {"controller": {"use": "pid", "rate": 100}, "initial": {"z": 1}},
        "b": {"like": "a", "controller": {"rate": 200}, "initial": {"x": 2}},
    },
}


def test_only_the_chosen_robot_is_pushed_and_tuned_and_the_run_repeats(tmp_path):
    with closing(Session(load_any(PAIR), "engine")) as session, open_station(session) as station:
        nodes = station._scene.scene._handle_from_node_name
        session.advance(4)
        for order in (Choose("b"), Choose("a"), Press("reset")):
            station._obey(order)
        session.advance(3)  # halfway through a's second period
        station._obey(Push("a", (0.0, 5.0, 0.0), 0.2))
        session.seats["a"].change(offset={"z": 0.1})
        session.advance(10)
        station.picture.show()
        assert [nodes[f"/world/names/{n}"].text for n in range(2)] == ["a", "b"]
        assert nodes["/world/names/1"].position[0] == pytest.approx(2, abs=0.01)
        ((tail, _),) = nodes["/world/overlays/Pushes"].points
        assert tail == pytest.approx((0, 0, 1), abs=0.05)
        team, run = session.finish()
    (tmp_path / "saved.toml").write_text(resolved_team(team), encoding="utf-8")
    assert cosim.run(tmp_path / "saved.toml").runs["engine"].data.tobytes() == run.data.tobytes()
    plain = cosim.run(PAIR).runs["engine"]
    assert run["a.y"][-1] - plain["a.y"][-1] > 1e-3
    assert np.array_equal(run["b.y"], plain["b.y"])


def test_a_retuned_robot_keeps_its_radio(tmp_path):
    short = {"duration": 0.2, "expect": {}}
    with closing(Session(load_any("qball2/formation", short), "exact")) as session:
        session.advance(5)
        session.seats["a"].change(controller={})
        team, run = session.finish()
    (tmp_path / "saved.toml").write_text(resolved_team(team), encoding="utf-8")
    again = cosim.run(tmp_path / "saved.toml", plant="exact").runs["exact"]
    assert again.data.tobytes() == run.data.tobytes()


def test_a_robot_whose_run_has_ended_is_drawn_as_it_falls():
    class Broken:
        def command(self, t, y):
            raise RuntimeError

    robots = {"a": PAIR["robots"]["a"], "b": {"controller": Broken(), "initial": {"x": 2, "z": 1}}}
    with closing(Session(load_any(PAIR | {"robots": robots}), "engine", ghost=False)) as session:
        poser = Poser(session)
        session.advance(round(0.09 * session.rate))
        assert session.seats["b"].lead.stop.time == 0
        assert poser.robots("engine")["b"].now.configuration[2] < 0.99
