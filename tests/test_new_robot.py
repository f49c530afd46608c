"""A fourth robot joins by entry points alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cosim

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/reaction_wheel"
SCRIPT = """
import json, cosim
from cosim.results.summary import summary
changes = {"parameters.length": "25 cm"}
print(json.dumps(summary(cosim.compare("reaction-wheel/balance", overrides=changes))))
"""


@pytest.mark.slow
def test_the_example_installs_and_passes_its_own_scenario(tmp_path):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    flags = ["--quiet", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, source], check=True)
    paths = os.pathsep.join([str(site), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    environment = os.environ | {"PYTHONPATH": paths}
    found = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))
    assert found["passed"], found["verdict"]
    assert list(found["runs"]) == ["engine", "exact", "published", "linear"]
    assert (found["parameters"][0]["value"], found["parameters"][0]["provenance"]) == (
        0.25,
        "scenario",
    )


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_a_force_law_whose_branch_a_trace_would_lose_is_refused(tmp_path, plant):
    (tmp_path / "stopped.py").write_text(
        (EXAMPLE / "reaction_wheel/__init__.py").read_text(encoding="utf-8")
        + """
from dataclasses import replace
from cosim.mechanism.forces import Load

class Buffer:
    def load(self, motion):
        squeeze = max(0, math.fabs(motion.joints["lean"]) - 1)
        return Load(link="rod", torque=squeeze * np.array(_AXIS))

class Stopped(ReactionWheel):
    def assemble(self, parameters):
        return replace(super().assemble(parameters), forces=(Buffer(),))
""",
        encoding="utf-8",
    )
    (tmp_path / "s.toml").write_text('format = 1\nrobot = "stopped.py:Stopped"\nduration = 0.1')
    with pytest.raises(cosim.InputError, match=r"s\.toml.* Buffer passes a symbol"):
        cosim.run(tmp_path / "s.toml", plant=plant)
