import numpy as np
import pytest

import cosim
from cosim.controllers.paths.waypoints import Waypoints

T = np.arange(2001) / 200


def test_a_timed_path_meets_its_points_from_rest_to_rest(tmp_path):
    (tmp_path / "route.csv").write_text("t,x [cm],y,z\n0,0,0,1\n3,100,0,1.5\n6,100,1,1\n")
    path = Waypoints({"vz": 0.0}, tmp_path / "route.csv").sample(T)
    points = np.column_stack([path[axis] for axis in "xyz"])[[0, 600, 1200, -1]]
    assert points == pytest.approx(np.array([[0, 0, 1], [1, 0, 1.5], [1, 1, 1], [1, 1, 1]]))
    assert np.gradient(path["x"], T) == pytest.approx(path["vx"], abs=1e-4)
    assert np.gradient(path["vx"], T) == pytest.approx(path["ax"], abs=1e-2)


def test_a_paced_path_keeps_its_speed_between_the_ramps(tmp_path):
    (tmp_path / "route.csv").write_text("x,y\n0,0\n1,0\n2,1\n2,2\n")
    path = Waypoints({}, tmp_path / "route.csv", speed=0.5).sample(T)
    assert path["speed"][420:1300] == pytest.approx(0.5, abs=1e-4)
    assert (path["x"][-1], path["y"][-1], path["speed"][-1]) == pytest.approx((2, 2, 0), abs=1e-9)


def test_the_gyrobot_follows_waypoints(tmp_path):
    (tmp_path / "route.csv").write_text("x;y\n0;0\n10;0\n20;0,5\n30;2,5\n")
    path = {"shape": "waypoints", "file": tmp_path / "route.csv", "speed": 4.27}
    changes = {"path": path, "duration": 8}
    run = cosim.run("gyrobot/line", plant="exact", overrides=changes).runs["exact"]
    assert run.metrics["tracking_max"] < 0.03
    assert run["y"][-1] > 2.5
