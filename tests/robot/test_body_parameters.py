"""Centres of mass, inertias and joint positions as parameters."""

import math
import tomllib

import pytest
from machines import pendulum

import cosim
from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.simulation.loop import simulate

G = 9.81


def swing(**parameters):
    keys = {"robot": pendulum(), "duration": 0.2, "initial": {"pivot": "90 deg"}}
    return keys | {"parameters": parameters, "record": {"loads": True}}


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_a_pendulum_with_other_numbers(plant):
    built = load_scenario(swing(bob_mass=2, bob_com_z="-200 mm", bob_iyy=0.03, pivot_origin_z=0.5))
    run = simulate(built, plant)
    share = 2 * 0.2**2 / (0.03 + 2 * 0.2**2)
    assert run["pivot_reaction_force"][0] == pytest.approx(2 * G * (1 - share), rel=1e-4)
    assert run["energy"][0] == pytest.approx(2 * G * 0.5)
    # The mass still scales the moments that are not set.
    assert built.robot.mechanism.link("bob").inertia.central[0, 0] == pytest.approx(0.02)


def test_only_those_that_are_set_are_listed_and_saved(tmp_path):
    urdf = """<robot name="p"><link name="base"/><link name="bob"><inertial>
    <origin xyz="0 0 -0.3" rpy="0 0 1.5707963267948966"/><mass value="1"/>
    <inertia ixx="0.01" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial></link>
    <joint name="pivot" type="continuous"><parent link="base"/><child link="bob"/></joint>
    </robot>"""
    (tmp_path / "p.urdf").write_text(urdf)
    keys = {"robot": tmp_path / "p.urdf", "duration": 1, "parameters": {"bob_ixy": 1e-3}}
    built = load_scenario(keys, {"engine.parameters.bob_com_x": 0.01})
    listed = {p.name: p.provenance for p in describe(built.robot.parameters)}
    assert listed == {"bob_mass": "derived", "pivot_damping": "assumed", "bob_ixy": "scenario"}
    assert tomllib.loads(resolved(built))["parameters"] == {"bob_ixy": 1e-3}
    nominal, altered = (r.mechanism.link("bob").inertia for r in (built.robot, built.engine_robot))
    assert (nominal.com[0], altered.com[0]) == (0, 0.01)
    assert altered.central[:2, :2].ravel() == pytest.approx([0.02, 1e-3, 1e-3, 0.01])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"bob_ixx": 0.021}, "'bob'.*no body has"),
        ({"bob_ixy": 0.011}, "no body has"),
        ({"bob_izz": -1}, "zero or more"),
        ({"bob_com_x": "1 kg"}, "bob_com_x"),
        ({"bob_comx": 0}, "Did you mean 'bob_com_x'"),
        ({"base_com_x": 0}, "without mass"),
    ],
)
def test_impossible_values_are_refused(parameters, message):
    with pytest.raises(InputError, match=message):
        load_scenario(swing(**parameters))


def test_a_built_in_robot_has_them_but_keeps_its_wheels_in_place():
    keys = {"robot": "gyrobot", "duration": 1}
    built = load_scenario(keys, {"parameters.flywheel_com_z": "1 mm"})
    assert built.robot.mechanism.link("flywheel").inertia.com[2] == 1e-3
    assert any("published equations" in warning for warning in built.warnings)
    with pytest.raises(InputError, match="carry its contacts"):
        load_scenario(keys, {"parameters.drive_origin_z": "1 mm"})


@pytest.mark.slow
def test_a_fit_finds_a_centre_of_mass_that_the_scenario_never_set():
    keys = swing() | {"duration": 2, "engine": {"parameters": {"bob_com_z": -0.31}}}
    found = cosim.fit(keys, ["bob_com_z"]).parameters["bob_com_z"]
    assert math.isclose(found.value, -0.31, rel_tol=1e-3)
