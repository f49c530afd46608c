"""One plain case of each kind of failure that fuzzing has shown."""

import pytest
from fuzz.seeds import FITTED, URDF

from cosim.errors import InputError
from cosim.scenario import reader, timing
from cosim.table import read_table
from cosim.units import to_si


@pytest.mark.parametrize("typed", ["10² m", "1½ m", "10⁻³ m", "2-1 m", "2 m" + " nm^9/nm^9" * 9])
def test_a_quantity_is_never_folded_into_another_number(typed):
    with pytest.raises(InputError):
        to_si(typed, "m")


def test_a_power_in_a_cell_is_not_read_as_digits(tmp_path):
    (tmp_path / "a.csv").write_text("t,x\n0,1\n1,10²\n", "utf-8")
    with pytest.raises(InputError, match="row 3, column 'x'"):
        read_table(tmp_path / "a.csv", {"t": "s", "x": "m"}, ["t", "x"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path.radius": 1e-6}, "turns at"),
        ({"path.radius": 1e300}, "path.radius: 1e.300 is too large"),
        ({"path.radius": 1e-300}, "radius cannot be zero"),
        ({"duration": 1e6, "controller.rate": 0.01}, "20000 s at most"),
    ],
)
def test_a_path_that_cannot_be_computed_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        reader.load_scenario("gyrobot/circle", changes)


@pytest.mark.parametrize(
    "key", ["duration", "seed", "engine.step", "exact.accuracy", "path.settle", "controller.rate"]
)
def test_a_bad_setting_is_refused_before_the_robot_is_read(monkeypatch, key):
    monkeypatch.setattr(reader, "read_robots", None)
    with pytest.raises(InputError, match=key):
        reader.load_scenario("gyrobot/circle", {key: 1e12 if key == "duration" else -1})


def test_the_memory_estimate_counts_the_runs_that_explain_adds(monkeypatch):
    scenario = reader.load_scenario("gyrobot/release")
    one_run = scenario.ticks * (len(scenario.robot.measurements) + 20) * 32
    monkeypatch.setattr(timing, "_memory", lambda: one_run * (len(scenario.models) + 3.5))
    with pytest.raises(InputError, match=r"duration: .* samples need about .* GB"):
        reader.load_scenario("gyrobot/release")


@pytest.mark.parametrize(
    ("masses", "message"),
    [
        ({"bob_mass": 1e-18}, "joint 'slide' moves only 1e-18 kg"),
        ({"bob_mass": 1e-14, "arm_mass": 1e-16}, "joint 'turn' turns only"),
        ({"base_mass": 1e-6, "arm_mass": 1e9}, "free base 'base' has only 1e-06 kg"),
    ],
)
def test_a_mass_that_the_engine_would_lose_is_refused(tmp_path, masses, message):
    (tmp_path / "r.urdf").write_bytes(URDF)
    (tmp_path / "a.toml").write_text(FITTED)
    with pytest.raises(InputError, match=f"engine.parameters: .*{message}"):
        reader.load_scenario(tmp_path / "a.toml", {"engine.parameters": masses})


def test_a_shape_too_large_to_weigh_is_refused(tmp_path):
    (tmp_path / "r.urdf").write_bytes(URDF.replace(b'radius="0.01"', b'radius="1e99"'))
    (tmp_path / "a.toml").write_text(FITTED)
    with pytest.raises(InputError, match="radius='1e99' in <cylinder> is too large"):
        reader.load_scenario(tmp_path / "a.toml")
