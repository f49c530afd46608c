import math

import numpy as np
import pytest
from machines import PERIOD, cart, disc, pendulum, run

import cosim
from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.control.controller import Setup
from cosim.mechanism.elements.actuators import Motor
from cosim.plants.protocol import Halt
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.scenario.toml.sensors import read_sensing

ENCODER = 'kind = "encoder", joint = "pivot"'
SWING = {"pivot": 1.0}


@pytest.fixture
def read(tmp_path):
    def sensing(mechanism, initial, *sensors, more="", seed=0):
        path = tmp_path / "sensors.toml"
        listed = ", ".join(f"{{ {sensor} }}" for sensor in sensors)
        path.write_text(f"sensors = [{listed}]\n{more}", encoding="utf-8")
        robot = MechanismRobot(mechanism)
        setup = Setup(robot, PERIOD, 10.0, starting_point(robot, initial))
        top = Section(Document.read(path))
        sensing.warnings = top.document.warnings
        return read_sensing(top, setup, seed)

    return sensing


def observed(sensing, truth):
    robot = sensing.setup.robot
    observer = sensing.start(robot)
    for tick, row in enumerate(np.transpose([truth[s.name] for s in robot.measurements])):
        observer.estimate(tick, row.tolist())
    return dict(zip((s.name for s in sensing.signals), observer.recorded().T, strict=True))


def still(ticks):
    return {"pivot": np.zeros(ticks), "pivot_rate": np.zeros(ticks)}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def swing():
    return run(pendulum(), "exact", SWING, 2.0)


def test_no_sensors_is_no_sensing(read):
    assert read(pendulum(), {}) is None


def test_a_sample_is_biased_rounded_held_and_late(read, swing):
    errors = 'rate = "50 Hz", delay = "15 ms", bias = 0.1, quantisation = 0.03'
    seen = observed(read(pendulum(), SWING, f"{ENCODER}, {errors}"), swing)["pivot_encoder"]
    taken = (np.arange(7, len(seen)) - 3) // 4 * 4
    assert seen[:7] == pytest.approx(1.0)
    assert seen[7:] == pytest.approx(0.03 * np.round((swing["pivot"][taken] + 0.1) / 0.03))


def test_noise_has_its_deviation_and_depends_on_seed_and_sensor_alone(read):
    noisy = f"{ENCODER}, noise = 0.01"
    alone = observed(read(pendulum(), {}, noisy), still(2000))["pivot_encoder"]
    both = observed(read(pendulum(), {}, f'{noisy}, name = "spare"', noisy), still(2000))
    reseeded = observed(read(pendulum(), {}, noisy, seed=1), still(2000))["pivot_encoder"]
    assert alone.std() == pytest.approx(0.01, rel=0.05)
    assert np.array_equal(alone, both["pivot_encoder"])
    for other in (both["spare"], reseeded, np.roll(alone, 256)):
        assert abs(np.corrcoef(alone, other)[0, 1]) < 0.08


def test_an_imu_on_a_pendulum_reads_the_textbook_forces(read, swing):
    seen = observed(
        read(pendulum(), SWING, 'kind = "imu", link = "bob", at = [0, 0, -0.3]', ENCODER), swing
    )
    assert seen["bob_imu_wy"] == pytest.approx(swing["pivot_rate"])
    # The force is a mean over the period, so it is that of its middle, in the axes of its end.
    angle, rate = ((swing[name][1:] + swing[name][:-1]) / 2 for name in ("pivot", "pivot_rate"))
    along, across = 9.81 * np.cos(angle) + 0.3 * rate**2, -0.1 * 9.81 * np.sin(angle)
    turned = rate * PERIOD / 2
    assert seen["bob_imu_az"][1:] == pytest.approx(along + turned * across, abs=0.005)
    assert seen["bob_imu_ax"][1:] == pytest.approx(across - turned * along, abs=0.005)


def test_delay_is_compensated(read, swing):
    seen = observed(read(pendulum(), SWING, f'{ENCODER}, delay = "20 ms", noise = 1e-4'), swing)
    late = rms((seen["pivot_encoder"] - swing["pivot"])[20:])
    assert rms((seen["pivot_estimate"] - swing["pivot"])[20:]) < late / 20


def test_the_estimate_cannot_see_past_its_sensors(read, swing):
    sensing = read(pendulum(), SWING, f"{ENCODER}, bias = 0.1")
    seen = observed(sensing, swing)
    assert (seen["pivot_estimate"] - swing["pivot"])[50:] == pytest.approx(0.1, abs=1e-3)
    other = observed(sensing, swing | {"pivot_rate": swing["pivot_rate"] + 5})
    assert np.array_equal(seen["pivot_rate_estimate"], other["pivot_rate_estimate"])


def test_a_rolling_disc_is_followed_through_whole_turns_despite_biases(read):
    initial = {"speed": 2.0, "roll": 0.2}
    truth = run(disc(), "exact", initial, 3.0)
    imu = 'kind = "imu", gyro = { noise = 0.002, bias = 0.03 }, accelerometer = { noise = 0.05 }'
    mocap = (
        'kind = "mocap", rate = 50, delay = 0.02, '
        "position = { noise = 0.002 }, attitude = { noise = 0.005 }"
    )
    seen = observed(read(disc(), initial, imu, mocap), truth)
    assert truth["pitch"][-1] > 4 * math.pi
    limits = {"x": 0.001, "y": 0.001, "roll": 0.002, "pitch": 0.002, "wy": 0.006, "vx": 0.005}
    for name, limit in limits.items():
        assert rms((seen[f"{name}_estimate"] - truth[name])[300:]) < limit, name


def test_odometry_alone_is_allowed_with_a_warning(read):
    wheels = [f'kind = "encoder", joint = "{side}"' for side in ("left", "right")]
    initial = {"left_rate": 8.0, "right_rate": 12.0}
    truth = run(cart(), "exact", initial, 1.0)
    seen = observed(read(cart(), initial, *wheels), truth)
    assert "x, y, heading is reckoned" in read.warnings[0]
    assert seen["y_estimate"] == pytest.approx(truth["y"], abs=1e-3)
    with pytest.raises(InputError, match=r"cannot determine vx.*a mocap on 'chassis'"):
        read(cart(), initial, *wheels, more="estimator.rolling = false")


def test_a_lagged_actuator_needs_its_own_sensor(read):
    driven = pendulum((Motor(name="pivot", lag=0.1),))
    with pytest.raises(InputError, match="no sensor determines pivot_level"):
        read(driven, {}, ENCODER)
    sensing = read(driven, {}, ENCODER, 'kind = "level", actuator = "pivot", bias = 0.5')
    seen = observed(sensing, still(3) | {"pivot_level": [0.0, 1.0, 2.0]})
    assert seen["pivot_level_estimate"].tolist() == [0.0, 1.5, 2.5]


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        (['kind = "imu"'], "cannot determine pivot_rate.*an encoder on 'pivot'"),
        (['kind = "encodr"'], "Did you mean 'encoder'"),
        (['kind = "imu", link = "bobb"'], "Did you mean 'bob'"),
        (['kind = "imu", gyro = { nois = 1 }'], "Did you mean 'noise'"),
        ([f"{ENCODER}, rate = 120"], "Use 100 Hz"),
        ([f"{ENCODER}, rate = 1000"], "Use 200 Hz"),
        ([f"{ENCODER}, rate = 1e-9"], "before the first sample"),
        ([f'{ENCODER}, delay = "7 ms"'], "Use 0.005 s"),
        ([f"{ENCODER}, delay = 20"], "outlasts the run"),
        ([f'{ENCODER}, noise = "1 mm"'], "wrong kind of unit"),
        ([f"{ENCODER}, noise = 1e9"], "Lower it"),
        ([f'{ENCODER}, name = "pivot"'], "'pivot' is taken"),
        ([ENCODER, ENCODER], "'pivot_encoder' is taken"),
    ],
)
def test_mistakes_are_refused(read, sensors, message):
    with pytest.raises(InputError, match=message):
        read(pendulum(), {}, *sensors)


OWN = """
class Own:
    def __init__(self, setup, gain: float):
        self.gain = gain

    def estimate(self, t, samples):
        return {answer}
"""


def own(read, tmp_path, answer):
    (tmp_path / "own.py").write_text(OWN.format(answer=answer), encoding="utf-8")
    more = 'estimator = { use = "own.py:Own", gain = 3 }'
    return read(pendulum(), {}, f"{ENCODER}, rate = 100, bias = 2", more=more)


def test_a_users_estimator_gets_the_samples_as_they_arrive(read, tmp_path):
    answer = '{"pivot_rate": t, "pivot": self.gain * samples.get("pivot_encoder", 0)}'
    seen = observed(own(read, tmp_path, answer), still(5))
    assert seen["pivot_estimate"].tolist() == [0, 0, 6, 0, 6]
    assert seen["pivot_rate_estimate"] == pytest.approx(np.arange(5) * PERIOD)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("1 / 0", "own.py, line 7"),
        ('{"pivot": 0}', "lacks pivot_rate"),
        ("None", "a value for each of"),
        ('[0, float("nan")]', "not finite"),
    ],
)
def test_a_faulty_estimator_halts_the_run_and_keeps_the_row(read, tmp_path, answer, message):
    sensing = own(read, tmp_path, answer)
    observer = sensing.start(sensing.setup.robot)
    with pytest.raises(Halt, match=message):
        observer.estimate(0, [0.0, 0.0])
    assert observer.recorded().shape == (1, len(sensing.signals))


def test_compared_plants_get_the_same_noise():
    sensors = [{"kind": "mocap", "position": {"noise": 0.01}}, {"kind": "encoder", "joint": "tilt"}]
    overrides = {"duration": 0.1, "sensors": sensors}
    runs = cosim.compare("gyrobot/noisy", models=["exact"], overrides=overrides).runs
    engine, exact = ((run["frame_mocap_x"] - run["x"])[:-1] for run in runs.values())
    assert engine.std() > 0.005
    assert engine == pytest.approx(exact, abs=1e-12)
