"""The CAD kernel, in a process of its own: a damaged STEP file can crash it or keep it busy."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cosim.base.errors import InputError

_SECONDS, _SECONDS_PER_MB = 300.0, 100.0
# The script enforces its own time limit, so it ends even if the command is killed. It hides
# trimesh, which cascadio would import, and which takes longer to load than most files to read.
_SCRIPT = """
import faulthandler, sys
out, sag, angle, patience = sys.argv[1:]
sys.modules["trimesh"] = None
import cascadio
options = dict(tol_linear=float(sag), tol_angular=float(angle), use_parallel=False)
with open(out, "wb") as file:
    faulthandler.dump_traceback_later(float(patience), exit=True)
    file.write(cascadio.load(sys.stdin.buffer.read(), merge_primitives=False, **options))
"""


def tessellate(data: bytes, path: Path, sag: float, angle: float) -> tuple[bytes, str]:
    """Return a GLB with one primitive per face, and the first error that the kernel skipped."""
    patience = _SECONDS + _SECONDS_PER_MB * len(data) / 1e6
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "solids.glb")
        done = subprocess.run(
            [sys.executable, "-P", "-c", _SCRIPT, *map(str, (out, sag, angle, patience))],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        said = re.sub(r"\x1b\[[\d;]*m", "", done.stdout.decode(errors="replace")).strip()
        if not out.exists():
            reason = said.rpartition("\n")[2].rstrip(".")
            raise InputError(f"{path}: the CAD kernel did not start: {reason}. Reinstall cascadio.")
        if done.returncode and "Timeout (" in said:
            raise InputError(
                f"{path} is damaged or too detailed: it was not read within {patience:.0f} s. "
                "Export it again, without small parts."
            )
        if done.returncode or not (glb := out.read_bytes()):
            raise InputError(f"{path} is damaged, or holds no solids. Export it again.")
    error = re.search(r"ERR Step\w+ *:? *(.*?) *(: Fails.*|\*.*)?$", said, re.MULTILINE)
    return glb, error[1][:80] if error else ""
