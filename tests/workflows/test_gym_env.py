import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import cosim
from cosim.simulation import stepper
from cosim.symbolic import machine_code

LEANING = {"lean": ("-3 deg", "3 deg")}
SPINNING = {"flywheel_speed": (600, 800)}


def upright(t, y, u):
    return -abs(y.lean)


def episode(env, action, **options):
    rows, done = [env.reset(**options)[0]], False
    while not done:
        observation, _, terminated, truncated, info = env.step(action)
        rows.append(observation)
        done = terminated or truncated
    return np.array(rows), terminated, truncated, info


def column(env, name):
    return [signal.name for signal in env.observations].index(name)


# The checker would rather have bounded and normalised spaces than SI units.
@pytest.mark.filterwarnings("ignore:.*(Box|symmetric and normalized)")
@pytest.mark.parametrize(
    ("name", "plant", "options"),
    [
        ("qball2/gust", "linear", {"initial": {"z": (1, 2)}}),
        pytest.param("gyrobot/noisy", "engine", {"initial": LEANING}, marks=pytest.mark.slow),
        pytest.param("gyrobot/push", "exact", {"parameters": SPINNING}, marks=pytest.mark.slow),
        pytest.param("qball2/noisy", "published", {}, marks=pytest.mark.slow),
        pytest.param("wallbot/noisy", "engine", {}, marks=pytest.mark.slow),
    ],
)
def test_it_passes_gymnasiums_checker(name, plant, options):
    with cosim.gym_env(name, lambda t, y, u: -t, plant=plant, **options) as env:
        check_env(env)


@pytest.mark.parametrize("plant", [pytest.param("engine", marks=pytest.mark.slow), "exact"])
def test_an_episode_is_the_run_of_the_scenario_with_its_draws(plant):
    pushed = {"duration": 0.1, "pushes": [{"at": 0.02, "duration": 0.02, "force": [0, 9, 0]}]}
    pushed |= {"controller": None, "expect": None, "tolerance": None}
    seen = []

    def reward(t, y, u):
        seen.append([t, y.lean, y.x_ref, u.drive_torque])
        return 0

    env = cosim.gym_env("gyrobot/noisy", reward, plant=plant, overrides=pushed, initial=LEANING)
    env.reset(seed=3)
    _, info = env.reset()
    drawn = {"seed": info["seed"], "initial.lean": info["initial"]["lean"]}
    env.reset(seed=3)
    rows, terminated, truncated, info = episode(env, np.zeros(2))
    assert (terminated, truncated, info["stop"], info["t"]) == (False, True, "finished", 0.1)
    run = cosim.run("gyrobot/noisy", plant=plant, overrides=pushed | drawn).runs[plant]
    assert (rows[:, column(env, "lean")] == run["lean_estimate"]).all()
    assert (run["lean_estimate"] != run["lean"]).any()
    truth = np.column_stack([run[name] for name in ("t", "lean", "x_ref", "drive_torque")])
    assert seen == pytest.approx(truth[1:], abs=1e-9)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(2))


def test_a_fall_terminates(scenario):
    still = {"duration": 2, "initial.speed": 0, "parameters.flywheel_speed": 0}
    env = cosim.gym_env(scenario(), upright, overrides=still)
    rows, terminated, truncated, info = episode(env, [0, 0])
    assert (terminated, truncated, info["stop"]) == (True, False, "fell")
    before, last = np.abs(rows[-2:, column(env, "lean")])
    assert before < np.radians(45) < last


@pytest.mark.parametrize("plant", [pytest.param("engine", marks=pytest.mark.slow), "exact"])
def test_drawn_parameters_reach_the_plant_and_compile_nothing(scenario, monkeypatch, plant):
    env = cosim.gym_env(scenario(), upright, plant=plant, parameters=SPINNING)
    assert machine_code._entry.cache_info().currsize
    compilations = machine_code._assembled.cache_info().misses
    speed = env.reset(seed=1)[1]["parameters"]["flywheel_speed"]
    assert 600 < speed < 800
    rows = episode(env, [0, 0], seed=1)[0]
    other = episode(env, [0, 0], options={"parameters": {"flywheel_speed": 300}})[0]
    assert machine_code._assembled.cache_info().misses == compilations
    run = cosim.run(scenario(), plant=plant, overrides={"parameters.flywheel_speed": speed})
    lean = column(env, "lean")
    assert rows[:, lean] == pytest.approx(run.runs[plant]["lean"], abs=1e-12)
    assert abs(other[-1, lean] - rows[-1, lean]) > 1e-4


def test_a_drawn_start_builds_no_plant(scenario, monkeypatch):
    initial = {"lean": lambda generator: generator.normal(0, 0.01)}
    env = cosim.gym_env(scenario(), upright, initial=initial)
    monkeypatch.delattr(stepper, "build_plant")
    starts = [env.reset(seed=seed) for seed in range(3)]
    assert len({info["initial"]["lean"] for _, info in starts}) == 3
    for observation, info in starts:
        assert observation[column(env, "lean")] == pytest.approx(info["initial"]["lean"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": 1.0}, r"Give a function reward\(t, y, u\)"),
        ({"reward": lambda y: 0}, r"Give a function reward\(t, y, u\)"),
        ({"reward": lambda t, y, u: None}, "Return one finite number"),
        ({"initial": {"laen": (0, 1)}}, "Did you mean 'lean'"),
        ({"initial": {"lean": 0.1}}, r"Give a range \(low, high\)"),
        ({"initial": {"lean": (0, 3)}}, "outside the range"),
        ({"initial": {"lean": (0.1, 0)}}, "lower end first"),
        ({"parameters": {"flywheel_speed": (0, "1 kg")}}, "flywheel_speed"),
        ({"parameters": ["flywheel_speed"]}, "Give a mapping"),
        ({"plant": "lnear"}, "Did you mean 'linear'"),
    ],
)
def test_bad_input_is_refused(scenario, options, message):
    with pytest.raises(cosim.InputError, match=message):
        env = cosim.gym_env(scenario(), **{"reward": upright, "plant": "linear"} | options)
        episode(env, [0, 0])


def test_without_gymnasium_it_names_the_extra(scenario, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(cosim.InputError, match=r"pybullet-cosim\[gym\]"):
        cosim.gym_env(scenario(), upright)
