"""Watching leaves the numbers alone, and interventions repeat."""

import socket

import pytest

import cosim
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.workflows.live.session import Session
from cosim.workflows.live.station import open_station

SHORT = {"duration": 0.2, "path.settle": 0}


@pytest.mark.parametrize(
    ("name", "rate"),
    [("gyrobot/circle", None), ("qball2/figure8", 1000), ("wallbot/figure8", None)],
)
def test_a_watched_run_equals_a_plain_one(name, rate):
    overrides = SHORT | {"record.rate": rate}
    session = Session(load_scenario(name, overrides), "engine")
    with open_station(session) as station:
        while session.stop is None:
            station.frame()
    plain = cosim.run(name, overrides=overrides).runs["engine"]
    assert session.finish()[1].data.tobytes() == plain.data.tobytes()


def test_the_saved_scenario_repeats_the_interventions(tmp_path):
    session = Session(load_scenario("gyrobot/circle", SHORT), "engine")
    session.advance(5)
    (seat,) = session.seats.values()
    seat.push((0.0, 5.0, 0.0), 0.02)
    seat.change(controller={"h3": 3.0}, offset={"y": 0.1})
    session.advance(10)
    seat.change(manual={"drive_torque": 0.01})
    scenario, run = session.finish()
    path = tmp_path / "scenario.toml"
    path.write_text(resolved(scenario), encoding="utf-8")
    assert cosim.run(path).runs["engine"].data.tobytes() == run.data.tobytes()
    assert run["drive_torque"][14] != run["drive_torque"][15] == 0.01
    assert run["y_ref"][5] - run["y_ref"][4] == pytest.approx(0.1, abs=1e-3)


def test_a_busy_port_is_refused(scenario):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(cosim.InputError, match="is in use"),
    ):
        cosim.run(scenario(), live=True, port=taken.getsockname()[1])


def test_without_a_display_the_window_points_to_live(scenario, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(cosim.InputError, match="--live"):
        cosim.run(scenario(), gui=True)
