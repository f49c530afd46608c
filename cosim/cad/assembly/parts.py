"""The parts that an assembly file names, and the patterns that pick them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.units import conversion
from cosim.cad.meshes.loading import load_mesh
from cosim.cad.step.reader import read_step
from cosim.mechanism.shapes import Mesh, Shape

UNITLESS = (".stl", ".obj")
MESHES = (*UNITLESS, ".dae", ".glb")


@dataclass(frozen=True, eq=False)
class Part:
    """One copy of a part. Where there are several, `name` is `family#1`, `family#2` and so on."""

    name: str
    family: str
    shape: Shape

    def fit(self, pattern: str) -> int:
        """How specifically a pattern matches this part.

        0 is no match, 1 is `*`, 2 another wildcard, 3 the family and 4 the part's own name.
        """
        pattern = _normal(pattern)
        if pattern in (self.name, self.family):
            return 4 if pattern == self.name else 3
        if pattern == "*":
            return 1
        # Only * is special: brackets and question marks occur in the names of parts.
        pieces = [re.escape(piece) for piece in pattern.split("*")]
        middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:-1])
        wild = f"{pieces[0]}{middle}.*{pieces[-1]}"
        names = (self.name, self.family) if len(pieces) > 1 else ()
        return 2 * any(re.fullmatch(wild, name, re.DOTALL) for name in names)


def source_files(top: Section) -> list[Path]:
    if ("step" in top) == ("meshes" in top):
        raise top.error(None, 'give either step = "FILE" or meshes = ["FILE", …].')
    key, files = "step" if "step" in top else "meshes", []
    for typed in [top.text(key)] if key == "step" else top.texts(key):
        if (path := top.path(key, typed)) in files:
            raise top.error(key, f"{typed!r} is listed twice. Keep one.")
        files.append(path)
    if not files:
        raise top.error(key, "no mesh is listed. List the files.")
    return files


def read_parts(top: Section) -> list[Part]:
    files, unit = source_files(top), top.text("unit") if "unit" in top else None
    with top.at("unit"):
        scale = unit_scale(files, unit)
    with top.at(key := "step" if "step" in top else "meshes"):
        return load_parts(files, key == "step", scale, partial(top.warn, key))


def unit_scale(files: Sequence[Path], unit: str | None) -> float:
    bare = [file for file in files if file.suffix.lower() in UNITLESS]
    if bare and unit is None:
        raise InputError(
            f'{bare[0].name} does not state its unit. Give one, such as unit = "mm" in an '
            "assembly file or --unit mm to cosim import."
        )
    if unit is not None and not bare:
        raise InputError(f"{files[0].name} states its own unit. Leave the unit out.")
    return 1.0 if unit is None else conversion(unit, "m")


def load_parts(
    files: Sequence[Path], is_step: bool, scale: float, warn: Callable[[str], None]
) -> list[Part]:
    shapes = read_step(files[0], warn) if is_step else [_mesh_shape(file, scale) for file in files]
    families = [_normal(shape.name) for shape in shapes]
    copies, seen, parts = Counter(families), Counter[str](), []
    for family, shape in zip(families, shapes, strict=True):
        seen[family] += 1
        name = f"{family}#{seen[family]}" if copies[family] > 1 else family
        parts.append(Part(name, family, replace(shape, name=name)))
    return parts


def listed(names: Iterable[str], most: int = 12) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most} more" * (len(quoted) > most)


def _mesh_shape(file: Path, scale: float) -> Shape:
    mesh = load_mesh(file)
    factor = scale if file.suffix.lower() in UNITLESS else 1.0
    return Shape(Mesh(mesh.vertices * factor, mesh.faces), name=file.stem)


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
