"""A serial chain of hinges with mixed axes, released from a fixed base for 0.3 s.

Each figure is the CPU time of one call in a new process, with its set-up and no cache. `compare`
runs the engine, `exact` and `linear`. The release is a866dac, taken from git, and runs the engine
alone. The equipped chain also has joint limits, damping and a motor at each joint.
"""

import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import Row, at_most, table

RELEASE, ROUNDS = "a866dac", 2
FEW, SOME, MANY = 6, 30, 60
_AXES = "1 0 0", "0 1 0", "0 0 1"
_LINK = """<link name="l{0}">
<inertial><origin xyz="0.005 0 -0.05"/><mass value="0.2"/>
<inertia ixx="3e-4" iyy="3.2e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0 0 -0.05"/><geometry><box size="0.03 0.03 0.1"/></geometry></collision>
</link>"""
_JOINT = """<joint name="j{0}" type="{kind}"><parent link="l{parent}"/><child link="l{0}"/>
<origin xyz="0 0 -0.1"/><axis xyz="{axis}"/>{extra}</joint>"""
_EQUIPMENT = '<limit lower="-2" upper="2" effort="20" velocity="50"/><dynamics damping="0.01"/>'


def chain(folder: Path, count: int, equipped: bool = False) -> Path:
    """Write it, and return the path of its scenario."""
    kind, extra = ("revolute", _EQUIPMENT) if equipped else ("continuous", "")
    parts, numbers = [_LINK.format(0)], range(1, count + 1)
    for n in numbers:
        joint = _JOINT.format(n, kind=kind, parent=n - 1, axis=_AXES[(n - 1) % 3], extra=extra)
        parts += [_LINK.format(n), joint]
    robot = folder / f"{kind}{count}.urdf"
    robot.write_text(f'<robot name="chain">{"".join(parts)}</robot>', encoding="utf-8")
    lines = ["format = 1", f'robot = "{robot.name}"', 'world = "fixed"', "duration = 0.3"]
    lines += ["[initial]", "j1 = 0.03", "j2 = 0.02"]
    lines += [f"[actuators.j{n}]" for n in numbers if equipped]
    scenario = robot.with_suffix(".toml")
    scenario.write_text("\n".join(lines), encoding="utf-8")
    return scenario


def measure(function: str, scenario: str, source: str) -> tuple[float, float]:
    """The CPU time [s] of `cosim.run` or `cosim.compare` as `source` has it, and the peak [MB]."""
    sys.path.insert(0, source)
    import cosim  # only now, to choose which

    if not Path(cosim.__file__).is_relative_to(source):
        raise RuntimeError(f"{cosim.__file__} is not from {source}")
    call, options = getattr(cosim, function), {"jobs": 1} if function == "compare" else {}
    began = time.process_time()
    runs = call(scenario, **options).runs
    seconds = time.process_time() - began
    stops = {plant: run.stop.reason for plant, run in runs.items()}
    if list(stops.values()) != ["finished"] * (3 if function == "compare" else 1):
        raise RuntimeError(f"{scenario} ended as {stops}")
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _least(*cases: tuple[str, Path, Path]) -> list[list[float]]:
    """What `measure` gives for each. They take turns, so that all meet the same load."""
    env = os.environ | {"COSIM_CACHE_MB": "0", "OMP_NUM_THREADS": "1"}
    commands = [[sys.executable, __file__, *map(str, case)] for case in cases]
    rounds = [
        [json.loads(subprocess.check_output(command, env=env)) for command in commands]
        for _ in range(ROUNDS)
    ]
    return [min(results) for results in zip(*rounds, strict=True)]


def rows(folder: Path) -> Iterator[Row]:
    today, release = Path(__file__).resolve().parents[1], folder / "release"
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=today)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")
    for name, equipped in (("chain", False), ("equipped chain", True)):
        scenario = chain(folder, SOME, equipped)
        (ours, _), (alone, _) = _least(("compare", scenario, today), ("run", scenario, release))
        what = f"`compare` on the {name} of {SOME}, against the release's engine"
        yield at_most(what, ours / alone, 5, f" ({ours:.3g} s, {alone:.3g} s)")
    sizes = [("compare", chain(folder, count), today) for count in (FEW, MANY)]
    (few, _), (many, memory) = _least(*sizes)
    note = f" ({many:.3g} s, {few:.3g} s)"
    yield at_most(f"`compare` at {MANY} joints against {FEW}", many / few, 15, note)
    yield Row(f"Peak memory at {MANY}", f"{memory:.0f} MB", "under 600 MB", memory < 600)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(*sys.argv[1:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print(table(rows(Path(scratch).resolve())))
