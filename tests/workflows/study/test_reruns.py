"""A worker reuses derivations and the engine's client, and no run may show a trace of that."""

import numpy as np
import pytest

from cosim.mechanism.parts import Link
from cosim.mechanism.shapes import Mesh, Shape
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.clients import reusing_clients
from cosim.plants.pybullet.drive import Drive
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.simulation.plants import build_plant
from cosim.symbolic.structure import fingerprint
from cosim.workflows.study.preflight import preflight
from cosim.workflows.study.reader import read_plan
from cosim.workflows.study.trial import attempt

SHORT = {"duration": 0.05, "expect": None, "tolerance": None}


def engine_run(name, **keys):
    return simulate(load_scenario(name, SHORT | keys), "engine")


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["exact", "engine"])
@pytest.mark.parametrize("metrics", [["lean_peak", "drive_energy"], ["wx_body_rms"]])
def test_a_row_has_the_very_numbers_of_a_plain_run(plant, metrics):
    mass = {"keys": "parameters.frame_mass", "values": [4.3, 4.7]}
    keys = {"scenario": "gyrobot/release", "plant": plant, "metrics": metrics}
    study = preflight(read_plan(keys | {"variables": {"mass": mass}}, {"duration": 0.05}))
    with reusing_clients():
        _, row = (attempt(study.trial(point, plant)) for point in study.plan.points())
    asked = {f"expect.{plant}.{name}": "any" for name in metrics}
    changes = {"duration": 0.05, "parameters.frame_mass": 4.7, **asked}
    plain = simulate(load_scenario("gyrobot/release", changes), plant)
    assert {name: row.metrics[name] for name in metrics} == {n: plain.metrics[n] for n in metrics}


@pytest.mark.slow
def test_a_reused_client_keeps_nothing_of_its_last_world():
    """The wall robot's world has collision filters, planes of its own and another gravity."""
    fresh = engine_run("gyrobot/release")
    with reusing_clients():
        engine_run("wallbot/coast")
        again = engine_run("gyrobot/release")
    np.testing.assert_array_equal(again.data, fresh.data)


def test_a_run_leaves_a_users_script_the_client_that_it_would_have_had():
    before = bullet.connect(bullet.DIRECT)
    bullet.disconnect(before)
    engine_run("gyrobot/release")
    assert not bullet.isConnected(before)


def test_another_mass_derives_nothing_in_the_engine(monkeypatch):
    """Its mass centre moves too, and with it the frames in which the engine pushes."""
    made, initialise = [], Drive.__init__

    def counted(self, *arguments):
        made.append(self)
        initialise(self, *arguments)

    monkeypatch.setattr(Drive, "__init__", counted)
    for mass in (0.61, 0.66):
        made.clear()
        build_plant(load_scenario("wallbot/coast", {"parameters.mass": mass}, False), "engine")
    assert not made


def test_a_link_that_was_walked_shows_a_later_edit_of_its_mesh():
    vertices = np.arange(12.0).reshape(4, 3)
    link = Link("arm", collisions=(Shape(Mesh(vertices, np.array([[0, 1, 2]]))),))
    before = fingerprint(link)
    assert fingerprint(link) == before
    vertices[0, 0] = 5.0
    assert fingerprint(link) != before


def test_a_link_that_was_walked_shows_a_later_patch(monkeypatch):
    link = Link("arm")
    before = fingerprint(link)
    monkeypatch.setattr(type(link.inertia), "moved", lambda self, by: self)
    assert fingerprint(link) != before
