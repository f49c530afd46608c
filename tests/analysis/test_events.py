from pytest import approx

from cosim.analysis.events import events
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate


def found(name, plant, overrides):
    scenario = load_scenario(name, overrides)
    run = simulate(scenario, plant)
    return run, events(scenario.robot_of(plant), run)


def kinds(happened):
    return {(event.kind, event.subject) for event in happened}


def test_a_steady_turn_has_no_events():
    for plant in ("engine", "exact", "published"):
        assert found("gyrobot/circle", plant, {"duration": 1.0})[1] == ()


def test_a_slippery_floor_is_flagged_at_the_same_time_on_both_plants():
    overrides = {"duration": 0.3, "parameters.ground_friction": 0.05}
    engine, exact = (found("gyrobot/release", p, overrides)[1][0] for p in ("engine", "exact"))
    assert (engine.kind, engine.subject) == (exact.kind, exact.subject) == ("slip", "wheel")
    assert engine.start == approx(exact.start, abs=0.011)


def test_high_bumps_strike_lift_and_saturate():
    overrides = {"duration": 1.0, "ground.height": 0.02, "parameters.drive_torque_limit": 0.5}
    _, happened = found("gyrobot/bumps", "engine", overrides)
    assert kinds(happened) >= {("impact", "wheel"), ("lift_off", "wheel"), ("saturation", "drive")}
    # The first bump begins 2 m on.
    assert happened[0].kind == "impact"
    assert 2.0 < happened[0].start * 4.27 < 2.2


def test_a_servo_driven_into_its_stop_saturates_there():
    overrides = {"duration": 1.1, "parameters.tilt_limit": 0.01}
    run, happened = found("gyrobot/tilt-step", "engine", overrides)
    assert kinds(happened) >= {("joint_stop", "tilt"), ("saturation", "tilt")}
    stop = next(event for event in happened if event.kind == "joint_stop")
    assert stop.start == run.t[abs(run["tilt"]) > 0.00999][0]
