"""DC motors, the battery and position servos against closed forms."""

import math

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from urdfs import joint, link, robot

import cosim
from cosim.base.units import conversion, to_si
from cosim.mechanism.elements.bus import balance
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.servo import clipped
from cosim.mechanism.world import World

INERTIA, K, R, GEAR, VOLTS = 0.01, 0.02, 2.0, 30, 12.0
MOTOR = {"mode": "voltage", "torque_constant": K, "resistance": R, "gear": GEAR, "voltage": VOLTS}
STALL, FREE = GEAR * K * VOLTS / R, VOLTS / (GEAR * K)
WEIGHT = 9.81  # [N] of the lift's carriage


@pytest.fixture
def rig(tmp_path):
    """A balanced rotor, or a vertical lift of 1 kg, with a constant command."""

    def scenario(motor, command, duration=0.2, lift=False, **more):
        moving = joint("j", "base", "a", "continuous")
        if lift:
            moving = (
                '<joint name="j" type="prismatic"><parent link="base"/><child link="a"/>'
                '<axis xyz="0 0 1"/><limit lower="-99" upper="99" effort="1e3" velocity="1e3"/>'
                "</joint>"
            )
        (tmp_path / "r.urdf").write_text(robot('<link name="base"/>', link("a"), moving))
        return {
            "robot": str(tmp_path / "r.urdf"),
            "duration": duration,
            "actuators": {"j": {key: value for key, value in motor.items() if value is not None}},
            "controller": {"use": "open-loop", "steps": [{"at": 0, **command}]},
            **more,
        }

    return scenario


def exact(scenario):
    return cosim.run(scenario, plant="exact")


def meets(scenario, expected, step=2.5e-4):
    """`expected(t)` gives signals, which `exact` and the extrapolated engine must both meet."""
    run = exact(scenario).runs["exact"]
    coarse, fine = (
        cosim.run(scenario | {"engine": {"step": h}}, plant="engine").runs["engine"]
        for h in (step, step / 2)
    )
    for name, values in expected(run.t[1:]).items():
        size = np.abs(values).max()
        assert run[name][1:] == approx(values, abs=1e-6 * size), name
        assert (2 * fine[name] - coarse[name])[1:] == approx(values, abs=1e-3 * size), name
    return run


def test_a_geared_motor_starts_from_rest(rig):
    lag = (INERTIA + GEAR**2 * 1e-5) * R / (GEAR * K) ** 2

    def expected(t):
        left = np.exp(-t / lag)
        return {
            "j_rate": FREE * (1 - left),
            "j_current": VOLTS / R * left,
            "j_torque": STALL * left,
            "j_power": VOLTS**2 / R * left,
        }

    meets(rig(MOTOR | {"rotor_inertia": "100 g cm^2"}, {"j_voltage": 99}), expected)


@pytest.mark.slow
def test_inductance_makes_the_current_a_state(rig):
    henries = 0.02
    values, vectors = np.linalg.eig([[0, GEAR * K / INERTIA], [-GEAR * K / henries, -R / henries]])
    weights = vectors * np.linalg.solve(vectors, [FREE, 0])

    def expected(t):
        rate, current = (weights @ np.exp(np.outer(values, t))).real
        return {"j_rate": FREE - rate, "j_current": -current}

    meets(rig(MOTOR | {"inductance": "20 mH"}, {"j_voltage": VOLTS}), expected)


@pytest.mark.slow
def test_a_current_limit_gives_a_ramp_until_the_supply_binds(rig):
    slope, knee = GEAR * K * 2 / INERTIA, (VOLTS - 2 * R) / (GEAR * K)
    lag, until = INERTIA * R / (GEAR * K) ** 2, knee / slope

    def expected(t):
        later = FREE - (FREE - knee) * np.exp((until - t) / lag)
        return {"j_rate": np.where(t < until, slope * t, later)}

    run = meets(rig(MOTOR | {"current_limit": "2 A"}, {"j_voltage": VOLTS}), expected)
    assert run["j_current"].max() == approx(2)


@pytest.mark.slow
@pytest.mark.parametrize(("volts", "gain"), [(3.0, 0.8), (0.3, 1 / 0.6)])
def test_gears_lose_power_in_both_directions(rig, volts, gain):
    """The lift rises on the higher voltage, and drives its motor on the lower."""
    damping = gain * (GEAR * K) ** 2 / R
    final = (gain * GEAR * K * volts / R - WEIGHT / 20) / damping
    motor = MOTOR | {"efficiency": "80 %", "back_efficiency": 0.6}
    scenario = rig(motor, {"j_voltage": volts}, lift=True, gravity=WEIGHT / 20)
    meets(scenario, lambda t: {"j_rate": final * (1 - np.exp(-damping * t))}, step=1e-3)


def test_lossy_gears_hold_a_load_that_the_motor_cannot_lift(rig):
    motor = MOTOR | {"gear": 100, "efficiency": 0.7}
    scenario = rig(motor, {"j_voltage": WEIGHT * R / (100 * K)}, lift=True)
    for plant in ("exact", "engine"):
        assert np.abs(cosim.run(scenario, plant=plant).runs[plant]["j"]).max() < 1e-9


def test_a_driver_gives_the_commanded_torque_as_far_as_the_supply_allows(rig):
    run = exact(rig(MOTOR | {"mode": "torque", "efficiency": 0.8}, {"j_torque": 1.0})).runs["exact"]
    knee = (VOLTS - R / (0.8 * GEAR * K)) / (GEAR * K)
    early = (run.t > 0) & (run.t < knee * INERTIA)
    assert run["j_rate"][early] == approx(run.t[early] / INERTIA)
    assert run["j_current"][early] == approx(1 / (0.8 * GEAR * K))
    assert run["j_terminal_voltage"][-1] == approx(VOLTS)
    assert run["j_net_torque"][-1] + run["j_shortfall"][-1] == approx(1)
    (event,) = run.events
    assert (event.kind, event.start) == ("saturation", approx(knee * INERTIA, abs=run.t[1]))


@pytest.mark.slow
def test_a_speed_loop_follows_a_commanded_rate(rig):
    scenario = rig(MOTOR | {"mode": "rate", "kd": 0.2}, {"j_rate_command": 5})
    meets(scenario, lambda t: {"j_rate": 5 * (1 - np.exp(-0.2 * t / INERTIA))})


@pytest.mark.slow
@pytest.mark.parametrize("motor", [{}, MOTOR])
def test_a_critically_damped_position_servo(rig, motor):
    scenario = rig(motor | {"mode": "position", "kp": 4, "kd": 0.4}, {"j_command": 0.5})

    def expected(t):
        decay = np.exp(-20 * t)
        return {"j": 0.5 * (1 - (1 + 20 * t) * decay), "j_torque": 2 * (1 - 20 * t) * decay}

    meets(scenario, expected)


def test_a_position_servo_gives_no_more_than_its_limit(rig):
    run = exact(rig({"mode": "position", "kp": 40, "limit": 0.1}, {"j_command": -1})).runs["exact"]
    assert run["j"] == approx(-0.1 / INERTIA * run.t**2 / 2, abs=1e-7)


def test_a_free_motor_settles_at_its_no_load_speed_and_current(rig):
    motor = MOTOR | {"no_load_current": 0.5}
    run = exact(rig(motor, {"j_voltage": VOLTS}, 1.0)).runs["exact"]
    assert run["j_current"][-1] == approx(0.5, rel=1e-4)
    assert run["j_rate"][-1] == approx((VOLTS - 0.5 * R) / (GEAR * K), rel=1e-4)


def test_an_idle_battery_sags_and_spends_its_stated_energy(rig):
    """21 J at a mean of 10.5 V is 2 A s, of which 2 A takes a fifth in 0.2 s."""
    battery = {"voltage": 12, "empty_voltage": 9, "energy": 21, "resistance": 0.25}
    run = exact(rig(MOTOR, {"j_voltage": 0}, battery=battery | {"idle_current": 2})).runs["exact"]
    assert run["battery_charge"] == approx(1 - run.t)
    assert run["battery_voltage"] == approx(11.5 - 3 * run.t)


def test_a_stalled_winding_warms_and_its_current_falls(rig):
    """τ dθ/dt = Rth V² / (R (1 + αθ)) − θ, whose quadratic has the roots `high` and `low`."""
    heat = {"thermal_resistance": "2 K/W", "thermal_time": 0.1, "max_temperature": "80 °C"}
    scenario = rig(MOTOR | heat, {"j_voltage": VOLTS}, 0.3, joints={"j": {"friction": 99}})
    result, alpha = exact(scenario), 0.00393
    run = result.runs["exact"]
    rise = run["j_temperature"] - 298.15
    low, high = sorted(np.roots([alpha, 1, -2 * VOLTS**2 / R]))
    terms = ((1 + alpha * root) * np.log(1 - rise / root) for root in (low, high))
    assert 0.1 * np.subtract(*terms) / (alpha * (high - low)) == approx(run.t, abs=1e-6)
    assert run["j_current"][1:] == approx(VOLTS / (R * (1 + alpha * rise[1:])))
    assert any("winding of 'j' passed its maximum of 80 °C" in w for w in result.warnings)


@pytest.mark.slow
def test_a_battery_adds_its_resistance_and_gives_the_charge_that_flows(rig):
    battery = {"voltage": 10, "capacity": "1 mAh", "resistance": 1}
    lag = INERTIA * (R + 1) / (GEAR * K) ** 2

    def expected(t):
        current = 10 / (R + 1) * np.exp(-t / lag)
        return {
            "battery_current": current,
            "battery_voltage": 10 - current,
            "battery_charge": 1 - lag * (10 / (R + 1) - current) / 3.6,
        }

    meets(rig(MOTOR, {"j_voltage": VOLTS}, battery=battery), expected)


@pytest.mark.slow
def test_the_bus_balances_for_any_number_of_rotors_and_any_sag():
    """Under a constant power P, the voltage is the higher root of V² − E V + R P."""
    rng = np.random.default_rng(3)
    rotor = {"voltage": 5, "diameter": 0.25, "efficiency": 0.5, "lag": 0}
    names = ("front", "back", "left", "right")
    for share in (0.05, 0.5, 0.9):
        commands = rng.uniform(0.2, 0.9, 4)
        power = ((12 * commands) ** 1.5).sum() / math.sqrt(1.225 * math.pi * 0.25**2 / 2) / 0.5
        step = {f"{name}_command": float(u) for name, u in zip(names, commands, strict=True)}
        scenario = {
            "robot": "qball2",
            "duration": 0.01,
            "initial": {"z": 2},
            "actuators": dict.fromkeys(names, rotor),
            "battery": {"voltage": 12, "capacity": 1e4, "resistance": share * 36 / power},
            "controller": {"use": "open-loop", "steps": [{"at": 0, **step}]},
        }
        run = exact(scenario).runs["exact"]
        assert run["battery_voltage"][-1] == approx(6 * (1 + math.sqrt(1 - share)), rel=1e-9)
        assert run["battery_power"][-1] == approx(power, rel=1e-9)


@pytest.mark.parametrize(("count", "resistance"), [(1, 0.3), (1, 30.0), (4, 0.1)])
def test_the_bus_balances_wherever_its_drivers_saturate(count, resistance):
    volts, motors = ca.SX.sym("v"), ca.SX.sym("m", count, 3)
    applied = clipped(motors[:, 2], volts)
    current = ca.sum1(applied * (applied - motors[:, 0]) / motors[:, 1]) / volts
    level = balance(volts, current, 12.0, resistance)
    miss = level - 12 + resistance * ca.substitute(current, volts, level)
    solve = ca.Function("solve", [motors], [level, miss])
    for drawn in np.random.default_rng(1).uniform([-12, 0.3, -14], [12, 3, 14], (200, count, 3)):
        found, missed = map(float, solve(drawn))
        assert abs(missed) < 1e-6 or (found < 1e-5 and missed > 0)


def test_a_battery_pulled_below_half_its_voltage_is_named(rig):
    battery = {"voltage": 9, "capacity": "500 mAh", "resistance": 4}
    result = exact(rig(MOTOR, {"j_voltage": 6}, 0.01, battery=battery))
    assert result.runs["exact"]["battery_voltage"][1] == approx(3, rel=0.1)
    assert any("below half its voltage" in warning for warning in result.warnings)


@pytest.mark.slow
def test_it_is_part_of_the_equations_the_trim_and_the_fmu(rig, tmp_path):
    heat = {"thermal_resistance": 9, "thermal_time": 100, "inductance": 0.01, "gear": 100}
    battery = {"voltage": 12, "capacity": 50, "resistance": 0.1}
    scenario = rig(MOTOR | heat, {"j_voltage": 11.5}, lift=True, battery=battery)
    assert "battery_voltage" in cosim.derive_equations(scenario).inputs
    held = exact(scenario | {"controller": {"use": "lqr"}}).runs["exact"]
    assert held["j_current"][-1] == approx(WEIGHT / (100 * K), rel=0.02)

    fmpy = pytest.importorskip("fmpy")
    scenario["actuators"]["j"]["efficiency"] = 0.95
    run, path = exact(scenario).runs["exact"], tmp_path / "m.fmu"
    cosim.export_fmu(scenario, path, plant="exact")
    found = fmpy.simulate_fmu(
        str(path), stop_time=0.2, output_interval=0.005, start_values={"j_voltage": 11.5}
    )
    for name in ("j", "j_current", "j_temperature", "battery_charge"):
        assert found[name] == approx(run[name], rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_an_empty_battery_is_an_event_and_gives_no_more(rig, plant):
    battery = {"voltage": 12, "energy": "7.29 J"}  # 0.6075 C, at the stall's 6 A
    scenario = rig(MOTOR, {"j_voltage": 12}, battery=battery, joints={"j": {"friction": 99}})
    run = cosim.run(scenario, plant=plant).runs[plant]
    (event,) = (event for event in run.events if event.kind == "empty")
    assert 0.10125 < event.start <= 0.10125 + run.t[1]
    assert (run["j_current"][-1], run["battery_voltage"][-1]) == (0, 0)


@pytest.mark.parametrize(
    ("motor", "command", "holds"),
    [
        (MOTOR, "j_voltage", "3.6 N"),
        (MOTOR | {"efficiency": 0.5}, "j_voltage", "7.2 N"),
        (MOTOR | {"gear": 90}, "j_voltage", None),
        ({"mode": "position", "kp": 100, "limit": 9}, "j_command", "9 N"),
        ({"limit": 5}, "j_force", "5 N"),
    ],
)
def test_a_motor_too_weak_for_its_load_is_named(rig, motor, command, holds):
    found = [w for w in exact(rig(motor, {command: 12}, 0.02, True)).warnings if "weak" in w]
    assert len(found) == bool(holds)
    assert all("'j'" in w and f"takes 9.81 N, and it holds {holds}." in w for w in found)


def test_a_batterys_sag_weakens_a_motor_that_has_backlash(rig):
    motor = MOTOR | {"gear": 90, "rotor_inertia": 1e-4}
    battery, gap = {"voltage": 12, "capacity": 99, "resistance": 1}, {"j": {"backlash": "1 mm"}}
    result = exact(rig(motor, {"j_voltage": 12}, 0.01, True, battery=battery, joints=gap))
    assert any("takes 9.81 N, and it holds 7.2 N" in warning for warning in result.warnings)


def test_every_pair_of_data_sheet_figures_gives_the_same_motor():
    rng = np.random.default_rng(0)
    for k, r, volts, idle in rng.uniform([0.01, 0.5, 6, 0], [0.1, 5, 24, 0.5], (20, 4)):
        speed, stall = (volts - r * idle) / k, k * volts / r
        for one in ({"torque_constant": k}, {"speed_constant": 1 / k}, {"no_load_speed": speed}):
            for two in ({"resistance": r}, {"stall_current": volts / r}, {"stall_torque": stall}):
                motor = DCMotor(name="j", voltage=volts, no_load_current=idle, gear=3, **one, **two)
                motor.check(World())
                assert motor.winding[:2] == approx((k, r))
                line = np.array([(0, 3 * stall), (speed / 3, 0)])
                assert np.array(motor.envelope()) == approx(line, abs=1e-9)


@pytest.mark.parametrize(
    ("typed", "unit", "value"),
    [
        ("100 oz-in", "N m", 0.706155),
        ("100 oz·in", "N m", 0.706155),
        ("1 oz in²", "kg m^2", 1.829e-5),
        ("10 kgf cm", "N m", 0.980665),
        ("900 rpm/V", "rad/s/V", 94.24778),
        ("2 V/krpm", "N m/A", 0.0190986),
        ("2200 mAh", "A s", 7920),
        ("2 Wh", "J", 7200),
        ("50 mohm", "ohm", 0.05),
        ("125 ℃", "K", 398.15),
        ("-20 deg C", "K", 253.15),
        ("8 °C/W", "K/W", 8),
    ],
)
def test_a_data_sheets_units(typed, unit, value):
    assert to_si(typed, unit) == approx(value, rel=1e-5)


def test_no_factor_turns_celsius_into_kelvin():
    with pytest.raises(cosim.InputError, match="offset"):
        conversion("°C", "K")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stall_torque": 1}, "exactly one of resistance"),
        ({"torque_constant": None}, "exactly one of torque_constant"),
        ({"voltage": None}, "'voltage' is missing"),
        ({"resistance": -1}, "more than zero"),
        ({"efficiency": 80}, "per cent"),
        ({"no_load_current": 7}, "less than the current at stall"),
        ({"kp": 1}, "no use for kp"),
        ({"mode": "rate"}, "needs the gain kd"),
        ({"max_temperature": 400}, "needs both"),
        ({"thermal_resistance": 1, "thermal_time": 1, "max_temperature": 155}, "155 °C"),
    ],
)
def test_an_impossible_motor_is_refused_by_name(rig, change, message):
    with pytest.raises(cosim.InputError, match=f"actuators.j.*{message}"):
        exact(rig(MOTOR | change, {}))


def test_a_position_loop_sets_a_clipped_voltage_until_it_is_switched_off(rig):
    servo = MOTOR | {"mode": "position", "voltage_kp": 20.0, "voltage_kd": 0.1, "enable": True}
    scenario = rig(servo, {"j_command": 1.0, "j_enable": 1.0})
    scenario["controller"]["steps"].append({"at": 0.1, "j_enable": 0.0})
    for plant in ("exact", "engine"):
        run = cosim.run(scenario, plant=plant).runs[plant]
        volts = np.clip(20 * (1 - run["j"]) - 0.1 * run["j_rate"], -VOLTS, VOLTS)
        torque = GEAR * K * (volts - GEAR * K * run["j_rate"]) / R
        on, off = (run.t > 0.01) & (run.t < 0.1), run.t > 0.11
        assert volts[on].max() == VOLTS > volts[on].min()
        assert run["j_torque"][on] == approx(torque[on], abs=0.02 * STALL)
        assert not run["j_torque"][off].any()
        assert run["j_rate"][off] == approx(run["j_rate"][-1])
        assert run["j_rate"][-1] > 1


def test_gains_of_torque_and_of_voltage_do_not_mix(rig):
    with pytest.raises(cosim.InputError, match="no mixture"):
        exact(rig(MOTOR | {"mode": "position", "voltage_kp": 20.0, "kd": 1.0}, {"j_command": 1.0}))
