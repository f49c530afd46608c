"""Springs, cables, bushings and imbalance against closed forms, on both plants."""

import math
import runpy
import shutil

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad
from scipy.spatial.transform import Rotation
from urdfs import joint, link, robot

import cosim
from cosim.mechanism.curve import area_to, value_at
from cosim.mechanism.elements.bushing import Bushing
from cosim.mechanism.kinematics import Frame
from cosim.symbolic.expressions import constant, evaluate

BASE = '<link name="base"/>'
SLIDE = robot(BASE, link("a"), joint("j", "base", "a", "prismatic"))  # 1 kg along y
BLOCK = robot(BASE, link("a", 2, (0.01, 0.02, 0.025)), joint("j", "base", "a", "fixed"))
ROTOR = robot(
    BASE,
    link("a", 3),
    link("disc", 1, (0.001, 0.002, 0.001)),
    joint("j", "base", "a", "fixed"),
    joint("spin", "a", "disc"),
)
ENDS = {"name": "s", "link": "a", "other_point": [0, -1, 0], "length": 1}


@pytest.fixture
def scenario(tmp_path):
    def make(urdf, **keys):
        (tmp_path / "r.urdf").write_text(urdf)
        return {"robot": str(tmp_path / "r.urdf"), "duration": 0.3, **keys}

    return make


def meets(scenario, forms, step=1e-4):
    """`exact` within 1e-6 of each signal's peak, and the extrapolated engine within 0.1 %."""
    exact = cosim.run(scenario, plant="exact").runs["exact"]
    coarse, fine = (
        cosim.run({**scenario, "engine": {"step": h}}, plant="engine").runs["engine"]
        for h in (step, step / 2)
    )
    for name, form in forms.items():
        wanted = form(exact.t)
        peak = np.abs(wanted).max()
        assert exact[name] == approx(wanted, abs=1e-6 * peak), name
        assert 2 * fine[name] - coarse[name] == approx(wanted, abs=1e-3 * peak), name


def decay(start, inertia, stiffness, damping):
    rate = damping / (2 * inertia)
    w = math.sqrt(stiffness / inertia - rate**2)
    return lambda t: start * np.exp(-rate * t) * (np.cos(w * t) + rate / w * np.sin(w * t))


def test_a_spring_with_a_damper(scenario):
    spring = {**ENDS, "stiffness": "0.4 N/mm", "damping": 4}
    x = decay(0.05, 1, 400, 4)

    def v(t):
        return x(t + 1e-30j).imag * 1e30

    forms = {"j": x, "s_length": lambda t: 1 + x(t), "s_force": lambda t: 400 * x(t) + 4 * v(t)}
    forms["energy"] = lambda t: 200 * x(t) ** 2 + v(t) ** 2 / 2
    meets(scenario(SLIDE, springs=[spring], initial={"j": 0.05}), forms)


@pytest.mark.slow
def test_a_spring_of_no_length_between_two_free_masses(scenario):
    parts = link("a"), link("b", 3), joint("j", "a", "b", "prismatic")
    spring = {"link": "a", "other": "b", "length": 0, "stiffness": 300}
    given = scenario(robot(*parts), world="free", gravity=0, springs=[spring], initial={"j": 0.1})
    x = decay(0.1, 0.75, 300, 0)
    meets(given, {"j": x, "y": lambda t: 0.75 * (0.1 - x(t))})


def test_tables_from_a_file_and_inline(scenario, tmp_path):
    """Four times as stiff in compression, so it comes back half as far."""
    (tmp_path / "k.csv").write_text("Stretch [mm];Force [kN]\n−20;−0,032\n0;0\n10;0,004\n", "utf-8")
    spring = {**ENDS, "stiffness_table": str(tmp_path / "k.csv")}

    def x(t):
        squeezed = np.clip(t - math.pi / 40, 0, math.pi / 40)
        soft = 0.05 * np.cos(20 * (t + squeezed))
        return np.where(soft > 0, soft, soft / 2)

    given = scenario(SLIDE, springs=[spring], initial={"j": 0.05}, duration=0.25)
    meets(given, {"j": x, "energy": lambda t: 0.5 + 0 * t})


@pytest.mark.slow
def test_a_damper_that_is_harder_one_way(scenario):
    damper = {"link": "a", "other_point": [0, -1, 0], "damping_table": [[1, 8], [0, 0], [-1, -2]]}
    for start, c in ((0.5, 8), (-0.5, 2)):
        given = scenario(SLIDE, springs=[damper], initial={"j_rate": start})
        meets(given, {"j_rate": lambda t, start=start, c=c: start * np.exp(-c * t)})


def test_leaving_a_table_is_reported(scenario):
    spring = {**ENDS, "stiffness_table": [[-0.03, -12], [0.05, 20]]}
    within, beyond = (
        cosim.run(scenario(SLIDE, springs=[spring], initial={"j": start}), plant="exact").warnings
        for start in (0.03, 0.05)
    )
    assert not any("extrapolated" in warning for warning in within)
    assert "'s' reached -50 mm, but its stiffness_table runs from -30 mm to 50 mm" in str(beyond)


def test_a_cable_only_pulls(scenario):
    def x(t):
        return np.where(t < math.pi / 40, 0.05 * np.cos(20 * t), math.pi / 40 - t)

    given = scenario(SLIDE, cables=[{**ENDS, "stiffness": 400}], initial={"j": 0.05})
    forms = {"j": x, "s_force": lambda t: 400 * np.maximum(x(t), 0)}
    meets(given, forms | {"energy": lambda t: 0.5 + 0 * t})


def test_a_cables_damper_never_pushes(scenario):
    cable = {**ENDS, "stiffness": 400, "damping": 30}
    given = scenario(SLIDE, cables=[cable], initial={"j": 0.05, "j_rate": -1})
    run = cosim.run(given, plant="exact").runs["exact"]
    assert run["j"] == approx(0.05 - run.t, abs=1e-9)


def test_a_curve_and_its_area():
    random = np.random.default_rng(1)
    for _ in range(10):
        x, y = np.sort(random.uniform(-1, 1, 5)), random.normal(size=5)
        rows, at = tuple(zip(x.tolist(), y.tolist(), strict=True)), random.uniform(-2, 2)
        assert [float(value_at(rows, each)) for each in x.tolist()] == approx(y)
        area = quad(lambda s, rows=rows: float(value_at(rows, s)), 0, at, points=x)[0]
        assert float(area_to(rows, ca.SX(at))) == approx(area)


MOUNT = {
    "name": "m",
    "joint": "j",
    "stiffness": [800, 1800, 3200],
    "damping": 4,
    "angular_stiffness": [4, 5, 6],
    "angular_damping": [0.02, 0.03, 0.04],
}


@pytest.mark.parametrize(
    ("axis", "inertia"),
    [(0, 0.01), *(pytest.param(*p, marks=pytest.mark.slow) for p in ((1, 0.02), (2, 0.025)))],
)
def test_a_bushing_frees_a_fixed_joint(scenario, axis, inertia):
    name, sag = "xyz"[axis], 2 * 9.81 / 3200
    turn = decay(0.5, inertia, MOUNT["angular_stiffness"][axis], MOUNT["angular_damping"][axis])
    forms = {"m_deflection_x": decay(0.01, 2, 800, 4), "j_y": decay(-0.02, 2, 1800, 4)}
    forms |= {"j_z": lambda t: decay(sag, 2, 3200, 4)(t) - sag, f"m_angle_{name}": turn}
    initial = {"j_x": 0.01, "j_y": -0.02, f"j_r{name}": 0.5}
    meets(scenario(BLOCK, bushings=[MOUNT], initial=initial), forms)


@pytest.mark.slow
def test_a_bushing_acts_in_its_own_axes(scenario):
    turned = {"rpy": [0, 0, "30 deg"], "other_rpy": [0, 0, "30 deg"]}
    bushing = {"link": "a", "stiffness": [800, 400, 0], **turned}
    given = scenario(SLIDE, bushings=[bushing], initial={"j": 0.1})
    meets(given, {"j": decay(0.1, 1, 800 / 4 + 400 * 3 / 4, 0)})


def test_a_bushings_loads_balance_and_do_the_work_that_it_stores():
    random = np.random.default_rng(2)

    def three(scale=1.0):
        return tuple((scale * random.uniform(0.1, 1, 3)).tolist())

    class Moving(dict):
        link = dict.__getitem__

    for size in (1e-4, 0.3, 1.5):
        geometry = {key: three(size) for key in ("point", "rpy", "other_point", "other_rpy")}
        bushing = Bushing(
            link="a", other="b", stiffness=three(), angular_stiffness=three(), **geometry
        )
        states = {name: np.array([three(size), three(size), three(), three()]) for name in "ab"}

        def at(t, states=states):
            frames = Moving()
            for name, (turn, position, velocity, spin) in states.items():
                rotation = Rotation.from_rotvec(t * spin) * Rotation.from_rotvec(turn)
                values = rotation.as_matrix(), position + t * velocity, velocity, spin
                frames[name] = Frame(*map(constant, values))
            return frames

        frames, power, moment = at(0), 0, 0
        for load in bushing.act(frames, None, None).loads:
            frame = frames[load.link]
            power += ca.dot(load.twist(frame), ca.vertcat(load.force, load.torque))
            moment += load.torque + ca.cross(frame.point(load.point), load.force)
        before, after = (float(bushing.act(at(t), None, None).energy) for t in (-1e-6, 1e-6))
        assert float(power) == approx((before - after) / 2e-6, rel=1e-7)
        assert evaluate(moment) == approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("imbalance", "amount"), [("5 g mm", 5e-6), ("G6.3 at 100 rad/s", 6.3e-5), (2e-4, 2e-4)]
)
def test_imbalance_is_a_parameter(scenario, imbalance, amount):
    given = scenario(ROTOR, imbalance={"spin": imbalance}, duration=0.01)
    given["parameters"] = {"spin_imbalance_angle": "90 deg", "disc_mass": 1}
    result = cosim.run(given, plant="exact")
    assert {p.name: p.value for p in result.parameters}["spin_imbalance"] == approx(amount)
    assert result.mechanism.link("disc").inertia.com == approx((0, 0, -amount), abs=1e-15)


def test_an_unbalanced_rotor_shakes_its_mount(scenario):
    """Started on the steady swing, which the damper's phase lag places."""
    w, k, c, mass, amount = 100.0, 10_000.0, 40.0, 4.0, 1e-3
    swing = amount * w**2 / (k - mass * w**2 + 1j * c * w)
    mount = {"name": "m", "joint": "j", "free": ["x"], "stiffness": k, "damping": c}
    given = scenario(
        ROTOR,
        gravity=0,
        bushings=[mount],
        imbalance={"spin": amount},
        actuators={"spin": {"mode": "rate"}},
        controller={"use": "open-loop", "steps": [{"at": 0, "spin_rate_command": w}]},
        initial={"spin_rate": w, "j_x": swing.real, "j_x_rate": (1j * w * swing).real},
        record={"rate": "1 kHz"},
    )
    force = -(k + 1j * c * w) * swing
    meets(given, {"m_force_x": lambda t: (force * np.exp(1j * w * t)).real})


@pytest.mark.slow
def test_the_bearing_carries_the_imbalance_times_the_speed_squared(scenario):
    given = scenario(
        ROTOR,
        gravity=0,
        imbalance={"spin": "500 g mm"},
        initial={"spin_rate": 100},
        record={"rate": "1 kHz", "loads": True},
    )
    meets(given, {"spin_reaction_force": lambda t: 5e-4 * 100**2 + 0 * t})


@pytest.mark.slow
def test_they_are_fitted_printed_and_exported(scenario, tmp_path):
    mount = {"name": "m", "joint": "j", "free": ["y", "ry"], "stiffness": 800, "damping": 4}
    given = scenario(
        ROTOR.replace('"continuous">', '"prismatic"><limit lower="-1" upper="1"/>'),
        gravity=0,
        bushings=[{**mount, "angular_stiffness": 3}],
        springs=[{**ENDS, "link": "disc", "stiffness_table": [[-1, -100], [0, 0], [1, 400]]}],
        cables=[{**ENDS, "name": "c", "stiffness": 50}],
        initial={"j_y": 0.02, "j_ry": 0.3},
    )
    fit = cosim.fit(given, "m_stiffness_y", overrides={"engine.parameters.m_stiffness_y": 900})
    assert fit.overrides["parameters.m_stiffness_y"] == approx(900, rel=5e-3)
    (tmp_path / "printed.py").write_text(cosim.derive_equations(given).python)
    applied = runpy.run_path(str(tmp_path / "printed.py"))["applied"]
    assert applied([0.02, 0.3, 0], [0, 0, 0], []) == approx([-0.02 * 1250, -0.9, -0.02 * 400])
    if shutil.which("cc"):
        cosim.export_fmu(given, tmp_path / "m.fmu", plant="exact")
        run = pytest.importorskip("fmpy").simulate_fmu(
            str(tmp_path / "m.fmu"), stop_time=0.3, output_interval=0.005
        )
        assert run["j_y"] == approx(cosim.run(given, plant="exact").runs["exact"]["j_y"], abs=1e-7)


def test_a_point_mass_cannot_be_freed_to_turn(scenario):
    bob = robot(BASE, link("a", 1, (0, 0, 0), "0.1 0 -0.2"), joint("j", "base", "a"))
    with pytest.raises(cosim.InputError, match="'a' lacks the mass or the inertia"):
        cosim.run(scenario(bob, bushings=[MOUNT]))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"springs": [{**ENDS, "stiffness": -1}]}, "zero or more"),
        ({"springs": [{"link": "a", "stiffness": 1}]}, "free length"),
        ({"springs": [{**ENDS, "other": "a"}]}, "both ends"),
        ({"springs": [{**ENDS, "stiffness_table": [[0, 0], [1, -5]]}]}, "negative stiffness"),
        ({"springs": [{**ENDS, "stiffness_table": [[0, 0], [1, 5], [1, 6]]}]}, "row 3: stretch"),
        ({"springs": [{**ENDS, "stiffness_table": [1, 2]}]}, "give rows"),
        ({"springs": [{**ENDS, "damping_table": [[0, 1], [1, 5]]}]}, "add energy"),
        ({"cables": [ENDS]}, "hold nothing"),
        ({"cables": [{**ENDS, "stiffness_table": [[0, 1], [1, 5]]}]}, "only pulls"),
        ({"bushings": [{"link": "a", "stiffness": [1, -1, 1]}]}, "negative"),
        ({"bushings": [{"stiffness": 1}]}, "either a joint"),
        ({"bushings": [{"joint": "j", "free": ["w"]}]}, "direction"),
        ({"bushings": [{"joint": "spin", "free": ["ry"]}]}, "already"),
        ({"bushings": [{"joint": "j", "stiffness": 5}]}, "nothing holds"),
        ({"bushings": [{**MOUNT, "point": [0, 0, 1]}]}, "joint's own frame"),
        ({"imbalance": {"j": 1e-6}}, "turning joint"),
        ({"imbalance": {"spin": "G6.3"}}, "service speed"),
        ({"imbalance": {"spin": "5 g"}}, "wrong kind of unit"),
    ],
)
def test_an_impossible_element_is_refused(scenario, keys, said):
    with pytest.raises(cosim.InputError, match=said):
        cosim.run(scenario(ROTOR, **keys), plant="exact")
