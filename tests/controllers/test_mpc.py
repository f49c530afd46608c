"""The predictive controller, mostly on a gantry crane that no example covers."""

import math
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import LinearConstraint, minimize

import cosim
from cosim.control.dynamics import Dynamics
from cosim.controllers.design import discretise
from cosim.controllers.mpc.limits import Limits
from cosim.controllers.mpc.planner import Cost, Plan, Planner, Unsolved
from cosim.controllers.mpc.prediction import Predictor
from cosim.scenario.toml.reader import load_scenario

SWING_UP = Path(__file__).parents[2] / "examples/furuta/swing-up.toml"
SPIN = '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>'
URDF = f"""<robot name="crane"><link name="rail"/>
<link name="trolley"><inertial><mass value="5"/>{SPIN}</inertial></link>
<link name="load"><inertial><origin xyz="0 0 -1"/><mass value="2"/>{SPIN}</inertial></link>
<joint name="travel" type="prismatic"><parent link="rail"/><child link="trolley"/>
<origin xyz="0 0 2"/><axis xyz="1 0 0"/><limit lower="-1" upper="1" effort="30" velocity="9"/>
</joint>
<joint name="sway" type="continuous"><parent link="trolley"/><child link="load"/>
<axis xyz="0 1 0"/></joint></robot>"""
SCENARIO = """format = 1
robot = "crane.urdf"
world = "fixed"
duration = "4 s"
initial.travel = -0.9
trim.travel = 0.9
actuators.travel.limit = 30
controller = { use = "mpc", steps = 20 }
"""


@pytest.fixture
def crane(tmp_path):
    (tmp_path / "crane.urdf").write_text(URDF)
    (tmp_path / "crane.toml").write_text(SCENARIO)
    return tmp_path / "crane.toml"


def ran(scenario, overrides=None, plant="exact"):
    return cosim.run(scenario, plant=plant, overrides=overrides).runs[plant]


def events(run, kind):
    return [event for event in run.events if event.kind == kind]


def failing(monkeypatch, calls):
    """Make the solver fail on these of its calls."""
    solve, count = Planner.improved, iter(range(10**6))

    def improved(*arguments):
        if next(count) in calls:
            raise Unsolved
        return solve(*arguments)

    monkeypatch.setattr(Planner, "improved", improved)


def test_a_controller_gets_the_dynamics_in_its_own_signals(crane):
    rates = load_scenario(crane).setup.dynamics().rates
    sway, rate, force = 0.7, -1.3, 4.0
    sin, cos = math.sin(sway), math.cos(sway)
    mass = [[7, -2 * cos], [-2 * cos, 2.01]]
    expected = np.linalg.solve(mass, [force - 2 * sin * rate**2, -2 * 9.81 * sin])
    found = rates([0.2, sway, 0.5, rate], [force]).full().ravel()
    assert found == pytest.approx([0.5, rate, *expected], rel=1e-9)


def test_the_prediction_is_of_second_order():
    y, u = ca.SX.sym("y", 2), ca.SX.sym("u")
    rates = ca.Function("f", [y, u], [ca.vertcat(y[1], u - 9 * ca.sin(y[0]))])
    nothing, errors = ca.Function("g", [y, u], [ca.SX(0, 1)]), []
    for step in (0.02, 0.01):
        predict = Predictor(Dynamics(rates, nothing, {}), nothing, step)
        change = predict(np.array([[1.0, 2.0, 0.5]])).change[0, :, -1]
        true = solve_ivp(lambda t, x: rates(x, 0.5).full().ravel(), (0, step), [1, 2], rtol=1e-12)
        errors.append(np.abs(true.y[:, -1] - [1, 2] - change).max())
    assert errors[0] / errors[1] == pytest.approx(8, rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_plan_for_a_linear_model_is_what_another_solver_finds(seed):
    random, steps = np.random.default_rng(seed), 6
    a, b, start = random.normal(size=(3, 3)), random.normal(size=(3, 2)), np.zeros(3)
    targets, weights = 3 * random.normal(size=(steps, 3)), random.uniform(1, 2, (steps, 3))
    y, u = ca.SX.sym("y", 3), ca.SX.sym("u", 2)
    first = ca.Function("g", [y, u], [y[0]])
    predictor = Predictor(Dynamics(ca.Function("f", [y, u], [a @ y + b @ u]), None, {}), first, 0.2)
    limits = Limits(np.array([[-1, 0.5]] * 2), np.array([[-0.02, 0.02]]), ("first",), first)
    cost = Cost(targets, weights, np.array([0.5, 0.7]), 0.0, np.eye(3))
    guess = Plan(random.normal(size=(steps + 1, 5)), random.normal(size=(steps, 2)), np.zeros(0))
    plan = Planner(predictor, limits, steps, [], 1000).improved(guess, np.zeros(5), cost, 1)

    def states(inputs):
        path = [start]
        for each in inputs.reshape(steps, 2):
            path.append(moves @ path[-1] + pushes @ each)
        return np.array(path[1:])

    def total(inputs):
        errors, efforts = states(inputs) - targets, inputs.reshape(steps, 2) * [0.5, 0.7]
        return np.sum((weights * errors) ** 2) + np.sum(efforts**2) + errors[-1] @ errors[-1]

    moves, pushes = discretise(a, b, 0.2)
    rows = np.array([states(unit)[:-1, 0] for unit in np.eye(2 * steps)]).T
    best = minimize(
        total,
        np.zeros(2 * steps),
        method="SLSQP",
        bounds=[(-1, 0.5)] * 2 * steps,
        constraints=LinearConstraint(rows, -0.02, 0.02),
        tol=1e-10,
    ).x
    assert np.abs(rows @ best).max() == pytest.approx(0.02)
    assert plan.inputs.ravel() == pytest.approx(best, abs=2e-3)


def test_it_arrives_within_the_limits_that_it_is_given_and_prints_nothing(crane, capfd):
    limits = {"sway": "5 deg", "travel_rate": {"max": "0.8 m/s"}, "travel_force": "20 N"}
    run = ran(crane, {"controller.limits": limits, "duration": 5})
    assert run["travel"][-1] == pytest.approx(0.9, abs=0.005)
    assert np.abs(run["sway"]).max() == pytest.approx(math.radians(5), rel=0.01)
    assert run["travel_rate"].max() == pytest.approx(0.8, rel=0.01)
    assert np.abs(run["travel_force"]).max() == pytest.approx(20)
    assert not run.events
    assert capfd.readouterr() == ("", "")


def test_it_keeps_its_margin_from_a_stop_unasked(crane):
    path = {"joints": {"travel": {"shape": "sine", "amplitude": 0.99, "frequency": "0.25 Hz"}}}
    run = ran(crane, {"path": path, "initial.travel": 0, "controller.margin": 0.2, "duration": 2})
    assert run["travel"].max() == pytest.approx(0.8, abs=0.005)


def test_a_short_failure_is_bridged_by_the_last_plan(crane, monkeypatch):
    changes = {"controller.limits": {"sway": "5 deg"}, "duration": 1}
    failing(monkeypatch, range(4, 12))
    run = ran(crane, changes)
    (event,) = events(run, "fallback")
    assert (event.subject, event.start, event.end) == pytest.approx(("mpc", 0.2, 0.595))
    assert np.abs(run["sway"]).max() < math.radians(5.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"controller.limits": {"swy": 1}}, "Did you mean 'sway'"),
        ({"controller.limits": {"sway": "1 m"}}, "the limit of sway: 'm' is the wrong kind"),
        ({"controller.limits": {"sway": {"min": 1, "max": 0}}}, "min must be less than max"),
        ({"controller.limits": {"travel": {"min": 3}}}, "leaves nothing of its own range"),
        ({"controller.margin": 0.2}, "travel = 0.9, outside its limits of -0.8 to 0.8"),
        ({"controller.steps": 900, "controller.horizon": 9}, "steps can be 500 at most"),
        ({"trim.sway": 1}, "no steady point"),
        ({"actuators.travel.mode": "rate"}, "Set actuators.travel.lag"),
    ],
)
def test_a_mistake_is_refused_before_the_run(crane, changes, message):
    with pytest.raises(cosim.InputError, match=message):
        load_scenario(crane, changes)


@pytest.mark.slow
def test_a_starved_solver_is_reported_and_stored_and_lqr_takes_over(crane, tmp_path):
    changes = {"controller.solver_iterations": 1, "trim.travel": 0.5, "duration": 5}
    changes["controller.limits"] = {"sway": "2 deg"}
    cosim.run(crane, plant="exact", overrides=changes, out=tmp_path / "out")
    stored = cosim.load(tmp_path / "out")
    run = stored.runs["exact"]
    assert events(run, "fallback")[0].start == 0
    assert run["travel"][-1] == pytest.approx(0.5, abs=0.01)
    assert "mpc failed to solve and fell back at 0 s" in stored.verdict
    assert "fallback" in (tmp_path / "out/summary.json").read_text()
    assert "fallback" in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_the_gyrobot_stays_up_and_off_its_stop_if_the_solver_dies_in_the_turn(monkeypatch):
    failing(monkeypatch, range(85, 10**6))
    run = ran("gyrobot/tight-turn")
    assert run.stop.reason == "finished"
    assert not events(run, "joint_stop")
    assert abs(run["lean"][-1]) < 0.02


@pytest.mark.slow
def test_it_beats_virtual_robot_on_a_turn_that_puts_that_on_the_stop():
    chaser = {"controller": {"use": "virtual-robot", "tilt_share": 1}, "duration": 7}
    theirs, ours = ran("gyrobot/tight-turn", chaser), ran("gyrobot/tight-turn", {"duration": 7})
    assert events(theirs, "joint_stop") and events(theirs, "saturation")
    assert not ours.events
    assert ours.metrics["tracking_max"] < theirs.metrics["tracking_max"] / 2


@pytest.mark.slow
def test_it_knows_the_torque_of_a_rate_servo():
    run = ran("gyrobot/tight-turn", {"parameters.tilt_torque_limit": 1.0, "duration": 4})
    assert 0.94 < np.abs(run["tilt_torque"]).max() < 0.99


@pytest.mark.slow
def test_the_furuta_pendulum_is_swung_up_alike_alone_and_in_parallel():
    result = cosim.compare(SWING_UP, models=["exact"])
    assert result.passed, result.verdict
    assert result.runs["engine"]["swing"].min() < -1, "it is too weak to go straight up"
    assert np.array_equal(result.runs["exact"].data, ran(SWING_UP).data)
