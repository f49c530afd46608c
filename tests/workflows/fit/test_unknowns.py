"""What can be fitted, within which bounds, and the scenario that results."""

import tomllib
import zipfile

import numpy as np
import pytest
from pytest import approx
from two_link_arm import ARM

import cosim
from cosim.base.parameters import describe
from cosim.mechanism.inertia import Inertia
from cosim.robot.body_parameters import all_parameters
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.export.procedure import write_fmu
from cosim.workflows.fit.base_parameters import BaseParameters
from cosim.workflows.fit.fitted_scenario import fitted_scenario
from cosim.workflows.fit.possible import ENTRIES, Body, closest
from cosim.workflows.fit.unknowns import (
    nearest_allowed,
    overrides,
    read_unknowns,
    rebuilt,
    starting,
)
from cosim.workflows.measured import read_logs


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    actuators = {"shoulder": {}, "elbow": {}}
    return {"robot": str(tmp_path / "arm.urdf"), "duration": 1.0, "actuators": actuators}


def starts(unknowns):
    return np.array([each.start for each in unknowns])


def values_of(scenario):
    return {p.name: p.value for p in all_parameters(scenario.robot)}


def test_bounds_come_from_the_name_and_the_scenario_and_move_the_start(arm):
    scenario = load_scenario(arm | {"fit": {"bounds": {"upper_mass": ["900 g", float("inf")]}}})
    mass, *dampings = read_unknowns(scenario, ["upper_mass=:1.2 kg", "*_damping=-5:0.005"])
    assert (mass.low, mass.start, mass.high) == approx((0.9, 0.9, 1.2))
    assert [(each.low, each.start) for each in dampings] == [(0, 0.005)] * 2


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["upper_mass=2:1"], "lower one first"),
        (["upper_mass=1"], "--set parameters.upper_mass=1"),
        (["upper_mass=1 m:2 m"], "upper_mass=1 m:2 m"),
        (["upper_mass=elbow_damping"], "unlike"),
        (["upper_mass@each"], "only an offset"),
        (["upper_mass", "upper_mass=lower_mass"], "twice"),
        (["elbow_limit"], "elbow_limit=LOW:HIGH"),
        (["elbow_torqe_delay"], "elbow_torque_delay"),
    ],
)
def test_a_name_that_cannot_be_fitted_is_refused_with_a_remedy(arm, names, message):
    with pytest.raises(cosim.InputError, match=message):
        read_unknowns(load_scenario(arm), names)


def test_tied_torques_of_opposite_rotors_keep_their_signs(arm):
    rotors = [
        {"name": n, "link": "lower", "force": 1, "torque": t} for n, t in (("a", 1), ("b", -3))
    ]
    scenario = load_scenario(arm | {"thrusters": rotors})
    tied = read_unknowns(scenario, ["a_torque=b_torque"])
    assert starts(tied) == [2]
    found = values_of(rebuilt(scenario, tied, np.array([5.0])))
    assert (found["a_torque"], found["b_torque"]) == (5, -5)


def test_what_is_absent_can_be_fitted(arm):
    scenario = load_scenario(arm | {"joints": {"elbow": {"armature": 1e-3}}})
    names = ["shoulder_lag", "elbow_backlash", "elbow_limit=1:3", "shoulder_drag"]
    unknowns = read_unknowns(scenario, names)
    assert all(each.size > 0 for each in unknowns)
    scenario, values = starting(scenario, unknowns), np.array([0.03, 0.01, 2.5, 1e-3])
    changed = rebuilt(scenario, unknowns, values)
    assert changed.robot.measurements == scenario.robot.measurements
    assert [values_of(changed)[each.name] for each in unknowns] == values.tolist()


def test_the_moments_that_are_not_fitted_give_way_as_little_as_they_can(arm):
    scenario = load_scenario(arm)
    unknowns = read_unknowns(scenario, ["lower_ixx"])
    assert list(overrides(scenario, unknowns, np.array([0.0019]))) == ["parameters.lower_ixx"]
    found = values_of(rebuilt(scenario, unknowns, np.array([0.005])))
    assert [found[f"lower_{e}"] for e in ENTRIES] == approx([0.005, 0, 0, 0.0025, 0, 0.0025])


def test_a_step_slides_along_the_edge_of_the_possible(arm):
    scenario = load_scenario(arm)
    unknowns = read_unknowns(scenario, ["lower_ixx", "lower_iyy", "lower_izz=:0.0015"])
    found = nearest_allowed(scenario, unknowns, np.array([6e-3, 1e-3, 1e-3]), np.eye(3))
    assert found == approx([4.25e-3, 2.75e-3, 1.5e-3], rel=1e-3)
    assert rebuilt(scenario, unknowns, found).robot.mechanism.link("lower").inertia.excess < 0


def test_the_closest_possible_tensor_is_that_of_the_closed_form():
    rng, (rows, columns) = np.random.default_rng(0), np.triu_indices(3)
    root, free = np.diag(np.where(rows == columns, 1, 2**0.5)), np.full(6, np.inf)
    for _ in range(5):
        turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        tensor = turn * (rng.uniform(0.5, 1, 3) * [1, 1, 5]) @ turn.T
        wanted, body = tensor[rows, columns], Body(np.zeros(6), np.eye(6))
        misses = lambda v, wanted=wanted: (root @ (v - wanted), root)  # noqa: E731
        found = closest(misses, wanted, np.ones(6), (-free, free), [body])
        expected = Inertia(1.0, tensor).nearest_possible().tensor
        assert found == approx(expected[rows, columns], abs=1e-3)


@pytest.fixture
def base(arm):
    links, mechanism = {"upper": "upper", "lower": "lower"}, load_scenario(arm).robot.mechanism
    return BaseParameters(mechanism, links, {"shoulder": 0.0, "elbow": 0.0})


def test_a_planar_arm_has_the_textbook_base_parameters(base):
    assert {" ".join(base.terms(row)) for row in range(len(base.sizes))} == {
        "upper_jxx + 0.09 lower_mass + shoulder_armature",
        "upper_mz - 0.3 lower_mass",
        *("upper_my", "lower_jxx", "lower_my", "lower_mz", "elbow_armature"),
    }


def test_combinations_are_met_by_possible_bodies_and_the_rest_stays(arm, base):
    rng, start = np.random.default_rng(1), base.combined(base.start)
    rows = [row for row in range(len(start)) if start[row]]
    assert base.changes({}) == {}
    for _ in range(4):
        wanted = base.nearest(rows, start[rows] * rng.uniform(0.8, 1.25, 4), np.eye(4))
        changes = base.changes(dict(zip(rows, wanted, strict=True)))
        assert not {"upper_com_x", "lower_ixy", "shoulder_armature"} & set(changes)
        mechanism = load_scenario(arm | {"parameters": changes}).robot.mechanism
        upper, lower = (mechanism.link(name).inertia for name in ("upper", "lower"))
        inertias = [each.about((0, 0, 0))[0, 0] for each in (upper, lower)]
        moments = [each.mass * each.com[2] for each in (upper, lower)]
        inertias[0] += 0.09 * lower.mass
        moments[0] -= 0.3 * lower.mass
        assert [*inertias, *moments] == approx(wanted, rel=1e-6)


def test_a_value_is_fitted_until_the_scenario_changes_it(arm, tmp_path):
    scenario = load_scenario(arm)
    unknowns = read_unknowns(scenario, ["lower_mass", "lower_com_z", "elbow_drag", "elbow_*_delay"])
    text = fitted_scenario(
        scenario, overrides(scenario, unknowns, np.array([0.6, -0.1, 0.01, 0.02]))
    )
    assert tomllib.loads(text)["actuators"]["elbow"] == {"delay": 0.02}
    (tmp_path / "fitted.toml").write_text(text)

    def fitted(changes):
        listed = describe(load_scenario(tmp_path / "fitted.toml", changes).robot.parameters)
        return {p.name for p in listed if p.provenance == "fitted"}

    assert fitted({}) == {"lower_mass", "lower_com_z", "elbow_drag"}
    assert fitted({"parameters.lower_mass": 0.7}) == {"lower_com_z", "elbow_drag"}


def test_offsets_are_taken_from_the_logs_that_they_were_found_for(arm, tmp_path):
    logs = [tmp_path / "one.csv", tmp_path / "two.csv"]
    for log in logs:
        rows = (f"{row / 100},1,0,0" for row in range(20))
        log.write_text("\n".join(["t,elbow,shoulder_torque,elbow_torque", *rows]))
    scenario = load_scenario(arm | {"log": {"offsets": {"elbow": 0.5}}})
    unknowns = read_unknowns(scenario, ["elbow_offset@each"], 2)
    unknowns += read_unknowns(scenario, ["elbow_offset"])
    changes = overrides(scenario, unknowns, np.array([0.1, 0.2, 0.05]), list(map(str, logs)))
    (tmp_path / "fitted.toml").write_text(fitted_scenario(scenario, changes))
    fitted = load_scenario(tmp_path / "fitted.toml")
    read = [read_logs(fitted, log)[0].measured["elbow"].values[0] for log in logs]
    assert read == approx([0.35, 0.25])


@pytest.mark.slow
def test_an_fmu_says_which_values_were_fitted(arm, tmp_path):
    arm["actuators"]["elbow"] = {"voltage": 12, "torque_constant": 0.3, "resistance": 2}
    text = fitted_scenario(load_scenario(arm), {"parameters.elbow_resistance": 2.5})
    (tmp_path / "fitted.toml").write_text(text)
    write_fmu(tmp_path / "fitted.toml", tmp_path / "arm.fmu", "exact", None)
    with zipfile.ZipFile(tmp_path / "arm.fmu") as fmu:
        described = fmu.read("modelDescription.xml").decode()
    assert described.count("(fitted)") == described.count("resistance of elbow (fitted)") == 1
