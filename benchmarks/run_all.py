"""Runs the benchmarks, each in a process of its own, and writes docs/performance.md.

Name some to run only those, and keep the other sections: `python benchmarks/run_all.py commands`.
"""

import ast
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

from cosim.base.files import replacing_file
from cosim.base.processes import cores

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/performance.md"
TITLES = {
    "gyrobot_loop": "The Gyrobot's loop",
    "qball2_loop": "The QBall's loop",
    "wallbot_loop": "The wall robot's loop",
    "work_precision": "Time to a given accuracy",
    "linkages": "Against Exudyn",
    "sympy_peer": "Against SymPy",
    "commands": "Whole commands",
    "cad_reading": "Reading CAD",
    "study_scaling": "Studies",
    "team_scaling": "Teams",
    "many_joints": "Many joints",
    "live_pace": "The live view",
    "report_size": "Reports",
    "rendering": "Video",
    "adapters": "Other tools",
}
_PICTURES = {"work_precision": "![CPU time against error](images/work-precision.svg)\n\n"}
_INTRO = """# Performance

`make bench` writes this page. Each ratio is between contestants that took turns in one run on an
otherwise idle machine. Targets that were missed are marked **no**. The figures for fits are
under [fitting](fitting.md#measured).
"""


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    processor = model[1] if model else platform.machine()
    software = f"Python {platform.python_version()}, PyBullet {version('pybullet')}"
    return f"{processor}, {cores()} cores, {platform.system()}, {software}"


def section(name: str) -> str:
    script = HERE / f"{name}.py"
    method = ast.get_docstring(ast.parse(script.read_text(encoding="utf-8")))
    printed = subprocess.run([sys.executable, script], check=True, stdout=subprocess.PIPE).stdout
    table = "\n".join(line for line in printed.decode().splitlines() if line.startswith("|"))
    if not table:
        raise SystemExit(f"{name} printed no table.")
    source = f"`benchmarks/{name}.py` on {hardware()}."
    return f"## {TITLES[name]}\n\n{method}\n\n{table}\n\n{_PICTURES.get(name, '')}{source}\n"


def main(names: list[str]) -> None:
    if strangers := set(names) - set(TITLES):
        raise SystemExit(f"No benchmark {strangers.pop()!r}. Choose from: {', '.join(TITLES)}.")
    for name in names or TITLES:
        began = time.perf_counter()
        fresh = section(name)
        print(f"{name}: {time.perf_counter() - began:.0f} s", file=sys.stderr)
        before = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
        kept = {part.split("\n")[0]: f"## {part.strip()}\n" for part in before.split("\n## ")[1:]}
        kept[TITLES[name]] = fresh
        with replacing_file(PAGE) as staged:
            parts = [_INTRO, *(kept[title] for title in TITLES.values() if title in kept)]
            staged.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
