"""The QBall's laws for a team, on the exact model."""

import numpy as np
import pytest

from cosim.base.errors import InputError
from cosim.scenario.toml.team import load_any
from cosim.simulation.team.loop import simulate_team


def flown(name, changes):
    return simulate_team(load_any(name, changes), "exact")


def test_followers_move_only_on_what_the_radio_brings():
    short = {"duration": 2.5, "robots.b.pushes": []}
    heard = flown("qball2/formation", short)
    deaf = flown("qball2/formation", short | {"messages.loss": 1})
    assert heard.metrics["c.tracking_max"] < 0.02
    assert np.ptp(heard["c.x"]) > 0.5
    assert np.ptp(deaf["c.x"]) < 1e-6


@pytest.mark.slow
def test_a_formation_takes_off_and_lands_with_its_leader():
    changes = {"initial": {}, "robots.b.pushes": [], "duration": 5.5, "expect": None}
    changes["path"] = {"shape": "hover", "move": 2, "hold": 0.5}
    run = flown("qball2/formation", changes).robots["c"]
    assert run["z"].max() == pytest.approx(1, abs=0.02)
    assert run["z"][-1] == pytest.approx(0.3, abs=1e-4)
    assert run["front_level"][-1] < 1e-3


@pytest.mark.slow
def test_carriers_allow_for_the_mass_of_their_load():
    changes = {"robots.load.parameters.body_mass": "1 kg", "robots.load.path": None}
    changes |= {"expect": None, "cables[0].length": 0.996934, "cables[1].length": 0.996934}
    run = flown("qball2/slung-load", changes | {"duration": 3}).robots["load"]
    assert run["cable_a_force"][-1] == pytest.approx(9.81 / 2 / 0.8, rel=5e-3)
    assert np.abs(run["z"] - 0.8).max() < 0.02


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("slung-load", {"robots.a.controller.load": "crate"}, "unknown load 'crate'"),
        ("slung-load", {"robots.load.initial.z": 2.5}, "must start hanging below"),
        ("formation", {"robots.a.controller.leader": "e"}, "unknown leader 'e'"),
        ("figure8", {"controller.use": "formation"}, "needs several robots"),
        ("figure8", {"controller.use": "carrier"}, "carries another robot"),
    ],
)
def test_a_team_law_refuses_a_team_that_it_cannot_fly(name, changes, message):
    with pytest.raises(InputError, match=message):
        load_any(f"qball2/{name}", changes)
