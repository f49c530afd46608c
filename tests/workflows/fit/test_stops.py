import numpy as np
import pytest
import urdfs

import cosim


@pytest.mark.parametrize("tested", [False, True])
def test_a_logged_hit_on_a_stop_is_named_and_not_fitted(tmp_path, tested):
    limit = '<limit lower="-0.5" upper="2"/>'
    (tmp_path / "r.urdf").write_text(urdfs.pendulum("revolute", limit))
    scenario = {"format": 1, "robot": str(tmp_path / "r.urdf"), "duration": 5}
    logs = [tmp_path / "one.csv", tmp_path / "other.csv"]
    for log, start in zip(logs, (1.2, 1.0), strict=True):
        truth = {"initial": {"hinge": start}, "joints": {"hinge": {"damping": 0.02}}}
        run = cosim.run(scenario | truth, plant="exact").runs["exact"]
        noisy = run["hinge"] + np.random.default_rng(0).normal(0, 1e-4, len(run.t))
        np.savetxt(log, np.c_[run.t, noisy], delimiter=",", header="t,hinge", comments="")

    found = cosim.fit(scenario, ["hinge_damping"], log=logs[0], test=logs[1:] if tested else None)
    assert found.parameters["hinge_damping"].value == pytest.approx(0.02, rel=0.01)
    assert any("because joint 'hinge' reaches its stop" in each for each in found.warnings)
    assert found.passed != tested
    assert any("In a test log joint 'hinge'" in each for each in found.warnings) == tested
