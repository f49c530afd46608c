import pytest
from urdfs import joint, link, robot

import cosim


@pytest.mark.parametrize("engine", [{}, {"iterations": 200}])
def test_friction_on_a_light_link_with_a_heavy_rotor(tmp_path, engine):
    light = link("b", moments=(1e-4,) * 3)
    (tmp_path / "r.urdf").write_text(robot('<link name="a"/>', light, joint("j", "a", "b")))
    scenario = {
        "format": 1,
        "robot": str(tmp_path / "r.urdf"),
        "duration": 0.05,
        "joints": {"j": {"armature": 0.1, "friction": 3}},
        "initial": {"j_rate": 1},
        "engine": engine,
    }
    result = cosim.run(scenario)
    slowing = 3 / 0.1001
    travel = pytest.approx(1 / (2 * slowing), rel=0.01)
    assert (result.runs["engine"]["j"][-1] == travel) != bool(engine)
    assert any("may take 12000 iterations" in each for each in result.warnings) == bool(engine)
