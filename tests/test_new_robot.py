"""A fourth robot joins by entry points alone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/reaction_wheel"
SCRIPT = """
import json, cosim
from cosim.results.summary import summary
changes = {"parameters.length": "25 cm"}
print(json.dumps(summary(cosim.compare("reaction-wheel/balance", overrides=changes))))
"""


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
