import numpy as np

import cosim

CRANE = """<robot name="crane"><link name="rail"/>
<link name="trolley"><inertial><mass value="5"/>
<inertia ixx="0.02" iyy="0.04" izz="0.05" ixy="0" ixz="0" iyz="0"/></inertial></link>
<link name="load"><inertial><origin xyz="0 0 -0.8"/><mass value="2"/>
<inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="cart" type="prismatic"><parent link="rail"/><child link="trolley"/>
<axis xyz="1 0 0"/><limit lower="-3" upper="3" effort="50" velocity="0"/></joint>
<joint name="swing" type="continuous"><parent link="trolley"/><child link="load"/>
<axis xyz="0 1 0"/></joint></robot>"""
SCENARIO = """format = 1
robot = "crane.urdf"
duration = 8
initial.swing = "20 deg"
actuators.cart.mode = "torque"
trim.swing = 0
controller = { use = "lqr", rate = 100 }
sensors = [
    { kind = "encoder", joint = "cart", noise = "1 mm" },
    { kind = "encoder", joint = "swing", quantisation = "0.35 deg" },
    { kind = "imu", link = "load", at = [0, 0, -0.8], gyro = { noise = "0.1 deg/s" } },
]
"""
DRIFTING = """
class Drifting:
    def estimate(self, t, samples):
        return [samples.get("cart_encoder", 0) + 20 * t, samples.get("swing_encoder", 0), 0, 0]
"""


def run(folder, **changes):
    (folder / "crane.urdf").write_text(CRANE)
    (folder / "crane.toml").write_text(SCENARIO)
    return cosim.run(folder / "crane.toml", plant="exact", overrides=changes)


def test_a_perfect_accelerometer_does_not_throw_the_filter(tmp_path):
    for seed in range(3):
        result = run(tmp_path, seed=seed)
        found = result.runs["exact"]
        assert np.abs(found["cart_estimate"] - found["cart"]).max() < 0.005
        assert result.warnings == ()


def test_an_estimate_that_leaves_the_truth_draws_a_warning(tmp_path):
    (tmp_path / "drift.py").write_text(DRIFTING)
    result = run(tmp_path, duration=0.1, estimator={"use": "drift.py:Drifting"})
    (warning,) = result.warnings
    assert "the estimator loses cart at 0.01 s" in warning
