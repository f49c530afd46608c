"""Fits to logs of a sprung cart, which is integrated here without cosim."""

import numpy as np
import pytest
from scipy.signal import cont2discrete, dlsim

import cosim
from cosim.base.errors import InputError
from cosim.logs.log import Channel
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.fit.loss import Loss, levels
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.unknowns import read_unknowns
from cosim.workflows.fit.windows import Window, lagged

URDF = """<robot name="slider"><link name="base"/><link name="cart"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="rail" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-9" upper="9" effort="99" velocity="99"/></joint></robot>"""
SCENARIO = """format = 1
robot = "slider.urdf"
duration = 1
actuators.rail.mode = "torque"
joints.rail = { stiffness = 40, damping = 1 }
"""
MASS, FINE = 1.3, 1e-3  # [kg], and [s] of the steps here; every tenth is logged


@pytest.fixture
def cart(tmp_path):
    (tmp_path / "slider.urdf").write_text(URDF)
    (tmp_path / "s.toml").write_text(SCENARIO)
    return tmp_path / "s.toml"


def forces(seed):
    return np.repeat(np.append(0, np.random.default_rng(seed).normal(0, 3, 39)), 100)


def swung(seed=0, late=0, stiffness=40.0, noise=1e-5):
    """Columns by name, from rest. The force acts `late` steps after it is logged."""
    system = [[0, 1], [-stiffness / MASS, -1 / MASS]], [[0], [1 / MASS]], np.eye(2), [[0], [0]]
    force = forces(seed)
    acting = np.append(np.zeros(late), force)[: len(force)]
    states = dlsim(cont2discrete(tuple(map(np.array, system)), FINE), acting)[1][::10]
    place, rate = (states + np.random.default_rng(seed).normal(0, noise, states.shape)).T
    return {"t": np.arange(400) / 100, "rail": place, "rail_rate": rate, "rail_force": force[::10]}


def saved(beside, columns, name="log.csv"):
    rows, header = np.column_stack(list(columns.values())), ",".join(columns)
    np.savetxt(path := beside.with_name(name), rows, "%.9f", ",", header=header, comments="")
    return path


def solved(scenario, names, logs, tests=(), **fit):
    loaded = load_scenario(scenario, {f"fit.{key}": value for key, value in fit.items()})
    problem = Problem(loaded, "exact", logs, tests)
    return problem, problem.solve(read_unknowns(loaded, names, len(logs)))


@pytest.mark.slow
def test_a_delay_between_rows_and_each_logs_offset_are_found(cart):
    logs = []
    for seed, offset in enumerate((0.02, -0.01)):
        columns = swung(seed, late=13)
        columns["rail"] += offset
        logs.append(saved(cart, columns, f"{seed}.csv"))
    _, found = solved(cart, ["cart_mass", "rail_force_delay", "rail_offset@each"], logs)
    assert found.converged
    assert found.values == pytest.approx([MASS, 0.013, 0.02, -0.01], rel=2e-3)


@pytest.mark.slow
def test_channels_at_different_rates_and_an_accelerometer_are_fitted(cart):
    columns = swung(noise=0.0)
    columns["cart_imu_ax"] = np.append(0, np.diff(columns.pop("rail_rate")) / 0.01)
    columns["rail_spring_force"] = -40 * columns["rail"]
    columns["rail"][np.arange(400) % 7 > 0] = np.nan
    problem, found = solved(cart, ["cart_mass"], [saved(cart, columns)])
    assert [s.name for s in problem.signals] == ["rail", "rail_spring_force", "cart_imu_ax"]
    assert found.values == pytest.approx([MASS], rel=1e-4)
    assert (problem.predict(found).gaps < 1e-3 * problem.holding().gaps).all()


@pytest.mark.slow
def test_wild_samples_do_not_steer(cart):
    columns = swung(noise=1e-4)
    # The reader removes no spike from a force, since an impact looks the same.
    columns["rail_spring_force"] = -40 * columns.pop("rail")
    columns["rail_spring_force"][15::23] += 30
    _, found = solved(cart, ["cart_mass", "rail_stiffness"], [saved(cart, columns)])
    assert found.values == pytest.approx([MASS, 40], rel=1e-3)
    assert found.misfit[1] < 0.01


@pytest.mark.slow
def test_a_logs_settings_hold_for_it_alone(cart):
    cart.write_text(SCENARIO + '[log.settings]\n"joints.rail.stiffness" = { column = "k" }\n')
    first, second, test = (
        saved(cart, swung(k, stiffness=k) | {"k": np.full(400, k)}, f"{k}.csv")
        for k in (20, 60, 90)
    )
    problem, found = solved(cart, ["cart_mass"], [first, second], [test])
    assert found.values == pytest.approx([MASS], rel=1e-4)
    assert problem.predict(found).gaps.max() < 1e-4


@pytest.mark.parametrize(
    ("fit", "windows", "rows", "began"),
    [
        pytest.param(
            {"lead_in": "30 rows", "horizon": "0.7 s"}, 4, 70, 0.29, marks=pytest.mark.slow
        ),
        pytest.param(
            {"test_start": "logged", "horizon": "100 rows"}, 4, 99, 0.0, marks=pytest.mark.slow
        ),
        pytest.param({"test_start": "rest"}, 1, 399, 0.0, marks=pytest.mark.slow),
        ({}, 8, 25, 0.24),
    ],
)
def test_a_prediction_knows_nothing_of_what_is_scored(cart, fit, windows, rows, began):
    log, columns = saved(cart, swung()), swung(1)
    problem, found = solved(cart, ["cart_mass"], [log], [saved(cart, columns, "a.csv")], **fit)
    honest = problem.predict(found)
    first = honest.traces[0]
    assert (len(honest.traces), len(first.t), first.began) == (windows, rows, pytest.approx(began))
    assert honest.gaps.max() < 1e-4

    columns["rail"] += np.maximum(columns["t"] - began - 1e-6, 0) ** 2
    other, again = solved(cart, ["cart_mass"], [log], [saved(cart, columns, "b.csv")], **fit)
    assert again.values.tolist() == found.values.tolist()
    assert other.predict(again).traces[0].predicted.tolist() == first.predicted.tolist()
    assert (
        other.holding().traces[0].predicted.tolist()
        == problem.holding().traces[0].predicted.tolist()
    )


@pytest.mark.parametrize("logged", [["rail"], ["rail", "rail_rate"]])
def test_holding_the_velocity_follows_a_steady_motion(cart, logged):
    t = np.arange(400) / 100
    steady = {"rail": 0.3 * t, "rail_rate": 0.3 + 0 * t}
    log = saved(cart, {"t": t, "rail_force": 0 * t} | {name: steady[name] for name in logged})
    assert Problem(load_scenario(cart), "exact", [log]).holding().gaps.max() < 1e-8


@pytest.mark.slow
def test_dry_friction_that_sticks_is_found_from_zero(cart):
    place, rate, states, force = 0.0, 0.0, [], forces(2)
    for push in np.repeat(force, 20):
        states.append((place, rate))
        free = rate + (push - 40 * place - rate) / MASS * FINE / 20
        rate = np.sign(free) * max(abs(free) - 2.5 / MASS * FINE / 20, 0)
        place += rate * FINE / 20
    place, rate = np.array(states)[::200].T
    assert np.mean(rate == 0) > 0.2
    place += np.random.default_rng(0).normal(0, 2e-5, 400)
    log = saved(cart, {"t": np.arange(400) / 100, "rail": place, "rail_force": force[::10]})
    found = cosim.fit(cart, ["cart_mass", "rail_dry_friction"], log=log)
    assert found.converged
    for estimate, truth in zip(found.parameters.values(), (MASS, 2.5), strict=True):
        assert estimate.value == pytest.approx(truth, rel=5e-3)
        assert estimate.holds
        assert estimate.low < truth < estimate.high


@pytest.mark.parametrize(
    ("fit", "said"),
    [
        ({"signals": ["rial"]}, "fit.signals.*rail"),
        ({"window": 0.5, "horizon": 3}, "outlasts a window"),
        ({"window": 0.5, "lead_in": 3}, "fills a whole window"),
        ({"test_start": "rest", "lead_in": 0.1}, "no lead-in"),
        ({"start": "rest"}, "too few for 6 windows"),
        ({"horizon": "0 rows"}, "fit.horizon"),
    ],
)
def test_a_protocol_that_cannot_be_followed_is_refused(cart, fit, said):
    with pytest.raises(InputError, match=said):
        solved(cart, ["cart_mass"], [saved(cart, swung())], **fit)


def test_a_log_cannot_count_twice_or_test_itself(cart):
    log, copy = saved(cart, swung()), saved(cart, swung(), "copy.csv")
    with pytest.raises(InputError, match="given twice"):
        solved(cart, ["cart_mass"], [log, log])
    with pytest.raises(InputError, match="same data"):
        solved(cart, ["cart_mass"], [log], [copy])
    part = saved(cart, {name: values[100:300] for name, values in swung().items()}, "part.csv")
    assert "repeats rows of" in Problem(load_scenario(cart), "exact", [log], [part]).warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_steps_keep_a_delayed_inputs_impulse_and_its_lag(seed):
    random = np.random.default_rng(seed)
    channel = Channel(np.append(0, np.sort(random.uniform(0, 1, 40))), random.normal(size=41))
    record, shift = type("Record", (), {"inputs": (channel,)}), random.uniform(0, 0.1)
    t = np.sort(random.uniform(0.3, 0.9, 12))
    plan = Window(record, t, np.zeros((12, 1))).plan(0.01, np.array([shift]))
    fine = np.linspace(t[0], t[-1], 200_001)
    assert np.append(0, plan.steps[:, 1].cumsum())[plan.rows] == pytest.approx(t - t[0])
    impulse = channel.held(fine - shift).mean() * np.ptp(t)
    assert plan.steps[:, 0] @ plan.steps[:, 1] == pytest.approx(impulse, abs=1e-4)
    ages = np.arange(200_000) * 1e-5
    level = np.average(channel.held(0.8 - ages), weights=np.exp(-ages / 0.05))
    assert lagged(channel, 0.8, 0.05) == pytest.approx(level, abs=1e-3)


def test_a_smooth_miss_counts_whole_and_the_loss_has_its_weights_slope():
    signals, miss = np.zeros(500, int), np.exp(-(((np.arange(500) - 250) / 8) ** 2))
    misfit, _ = levels([miss], [signals], np.array([1e-6]))
    assert misfit == pytest.approx([np.sqrt(np.mean(miss**2))], rel=0.05)
    loss = Loss(np.array([0.1]))
    for error in np.array([[0.05], [-3.0]]):
        rise = (loss.cost(error + 1e-7, signals[:1]) - loss.cost(error, signals[:1])) / 1e-7
        assert rise == pytest.approx(2 * error[0] * loss.weights(error, signals[:1])[0] ** 2, 1e-4)
