import subprocess
import sys

import pytest

# In a process of its own: one with the test runner's threads would not fork.
SCRIPT = """
import sys, cosim
changes = {"duration": 1.2, "controller.use": sys.argv[1] + ":Law"}
alone, together = (
    cosim.compare("gyrobot/release", explain=True, overrides=changes, jobs=jobs) for jobs in (1, 2)
)
for plant, run in alone.runs.items():
    assert run.data.tobytes() == together.runs[plant].data.tobytes()
assert alone.explanation.sentences == together.explanation.sentences
"""
LAW = """
import os
class Law:
    def reset(self): os.write(1, b"%d " % os.getpid())
    def command(self, t, y): return 0, y.lean
"""


@pytest.mark.slow
def test_runs_side_by_side_give_the_numbers_of_runs_alone(tmp_path):
    (tmp_path / "law.py").write_text(LAW)
    command = [sys.executable, "-c", SCRIPT, str(tmp_path / "law.py")]
    processes = subprocess.run(command, check=True, capture_output=True).stdout.split()
    assert (len(processes), len(set(processes))) == (16, 2)


ASIDE = """
import os
from cosim.simulation.parallel import aside
here = os.getpid()
for processes, work, is_here in [
    (2, os.getpid, False),
    (1, os.getpid, True),
    (2, lambda: here // (os.getpid() == here), True),
    (2, lambda: here if os.getpid() == here else os._exit(3), True),
]:
    with aside(work, processes) as value:
        assert (value() == here) == is_here
"""


def test_work_set_aside_is_done_here_if_it_cannot_be_done_elsewhere():
    subprocess.run([sys.executable, "-c", ASIDE], check=True)
