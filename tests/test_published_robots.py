"""The robots that come with PyBullet run unedited, and `exact` agrees with the engine on them."""

import numpy as np
import pytest

import cosim
from cosim.base.errors import InputError
from cosim.cli.scenarios import outcome

FLOOR = 'world = "floor"\n'
DROPPED = FLOOR + "[initial]\nz = 0.7\nwy = 0.5\n"
Y_UP = FLOOR + "[initial]\nroll = 1.5708\n"
STOP, TOUCH = "reached its stop", "touched the floor"


def driven(rates, held=()):
    servos = "".join(f'{name} = {{ mode = "rate", lag = 0.2 }}\n' for name in (*rates, *held))
    commands = ", ".join(f"{name}_rate_command = {rate}" for name, rate in rates.items())
    law = f'use = "open-loop"\nsteps = [{{at = 0, {commands}}}]'
    return f"{FLOOR}[actuators]\n{servos}[controller]\n{law}"


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow, id=case[0])


def quick(*case):
    return pytest.param(*case, id=case[0])


SIDES = ("left", "right")
BALANCED = '[initial]\ncart_to_pole = 0.1\n[actuators.slider_to_cart]\n[controller]\nuse = "lqr"'
BENT = "right_knee = -0.3\nleft_knee = -0.3\nright_elbow = 0.3\nleft_elbow = 0.3"
PANDA = "[initial]\npanda_joint4 = -1.5\npanda_joint6 = 1.5\npanda_finger_joint1 = 0.02"
HUSKY = driven(
    {f"{e}_{s}_wheel": 2 + 2 * i for e in ("front", "rear") for i, s in enumerate(SIDES)}
)
RACECAR = driven(
    {f"{s}_rear_wheel_joint": 3 for s in SIDES}, [f"{s}_steering_hinge_joint" for s in SIDES]
)
LEGS = ("FR", "FL", "RR", "RL")
BENDS = {f"{leg}_{j}_joint": bend for leg in LEGS for j, bend in (("upper", 0.8), ("lower", -1.6))}
SQUAT = driven({joint: bend / 3 for joint, bend in BENDS.items()}, [f"{k}_hip_joint" for k in LEGS])
SQUAT += "\n[initial]\n" + "".join(f"{joint} = {bend}\n" for joint, bend in BENDS.items())


@pytest.mark.parametrize(
    ("file", "more", "ending"),
    [
        quick("cartpole", BALANCED, ""),
        quick("kuka_iiwa/model", "[initial]\nlbr_iiwa_joint_2 = 0.3", ""),
        slow("franka_panda/panda", PANDA, STOP),
        slow("xarm/xarm6_robot", "[initial]\njoint3 = -1", STOP),
        slow("xarm/xarm6_with_gripper", "[initial]\njoint3 = -1\ndrive_joint = 0.4", STOP),
        slow("laikago/laikago", Y_UP + "z = 0.7", TOUCH),
        slow("a1/a1", SQUAT, ""),
        slow("mini_cheetah/mini_cheetah", DROPPED, TOUCH),
        slow("humanoid/humanoid", f"{Y_UP}z = 4\n{BENT}", TOUCH),
        slow("husky/husky", HUSKY, ""),
        slow("racecar/racecar", RACECAR, ""),
        slow("r2d2", FLOOR + "[initial]\nspeed = 0.5", ""),
    ],
)
def test_the_plants_agree(tmp_path, file, more, ending):
    """A robot that collapses is compared up to its `ending`: a heap is slow, and not repeatable."""
    path = tmp_path / "scenario.toml"
    robot = f"package://pybullet_data/{file}.urdf"
    path.write_text(f'format = 1\nrobot = "{robot}"\nduration = 1\n{more}', "utf-8")
    result = cosim.compare(
        path, models=["exact"], overrides={"exact.contact": "ideal"} if ending else {}
    )
    engine, exact = result.runs["engine"], result.runs["exact"]
    assert engine.stop.reason == "finished"
    assert exact.stop.reason == ("outside_model" if ending else "finished")
    assert ending in exact.stop.detail
    gaps = {n: gap.max for n, gap in result.gaps["exact"].items() if gap.unit in ("m", "rad")}
    moved = max(np.ptp(exact[name]) for name in gaps if name != "position")
    assert moved > 0.1
    assert max(gaps.values()) < 0.005 * moved
    assert outcome(result).text.count("Warning:") <= 5


@pytest.mark.parametrize("package", ["no_such_package", "os.path", "__main__", "math", ""])
def test_a_package_that_is_not_installed_is_named(tmp_path, package):
    path = tmp_path / "scenario.toml"
    path.write_text(f'format = 1\nrobot = "package://{package}/r.urdf"\nduration = 1', "utf-8")
    with pytest.raises(InputError, match=f"line 2, robot: no Python package '{package}'"):
        cosim.run(path)
