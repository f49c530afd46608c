"""`cosim inspect` on a million triangles, beside trimesh loading them. Each is a new process.

trimesh is told not to merge vertices, since `inspect` does not.
"""

import shutil
import tempfile
from pathlib import Path

from measuring import Row, at_most, best_of, empty_cache, python, table

import cosim

URDF = """<robot name="fine"><link name="part">
<inertial><mass value="1"/><inertia ixx="0.004" iyy="0.004" izz="0.007" ixy="0" ixz="0" iyz="0"/>
</inertial>
<visual><geometry><mesh filename="part.stl"/></geometry></visual>
<collision><geometry><mesh filename="part.stl"/></geometry></collision>
</link></robot>"""
# An oval ring: neither round nor convex, and half of its vertices lie on its hull.
MAKE = """import sys, trimesh
trimesh.creation.torus(0.08, 0.02, 1000, 500).apply_scale((1.1, 0.9, 1)).export(sys.argv[1])"""
LOAD = """import sys, trimesh
assert len(trimesh.load_mesh(sys.argv[1], process=False).faces) == 1_000_000"""


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, empty_cache() as cache:
        urdf, mesh = Path(name, "robot.urdf"), Path(name, "part.stl")
        urdf.write_text(URDF, encoding="utf-8")
        python(["-c", MAKE, str(mesh)])
        peaks, rewritten = [], []

        def entries() -> set[tuple[str, int]]:
            return {(entry.name, entry.stat().st_ino) for entry in cache.glob("*/*")}

        def inspect() -> float:
            run = python(["-m", "cosim", "inspect", str(urdf)])
            peaks.append(run.megabytes)
            return run.seconds

        def first() -> float:
            shutil.rmtree(cache, ignore_errors=True)
            return inspect()

        def second() -> float:
            before, seconds = entries(), inspect()
            rewritten.append(len(entries() - before))
            return seconds

        peer, cold, warm = best_of(
            2, lambda: python(["-c", LOAD, str(mesh)]).seconds, first, second
        )
        redone, kept, peak = max(rewritten), len(entries()), max(peaks)
        if not abs(cosim.inspect(urdf).visual_extent[0] - 0.22) <= 1e-6:
            raise RuntimeError("inspect misread the mesh")
        return [
            at_most("inspect on a million triangles, against trimesh loading them", cold / peer, 3),
            Row("its peak memory", f"{peak:.0f} MB", "under 2000 MB", peak < 2000),
            Row("a second run, against trimesh loading them", f"{warm / peer:.3g} times"),
            Row("work that it redoes", f"{redone} of {kept} results", "0", kept > 0 and not redone),
        ]


if __name__ == "__main__":
    print(table(rows()))
