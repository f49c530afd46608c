"""Reading the robot's file as a scenario says: `[xacro]`, `[packages]` and `repair_inertia`."""

from pathlib import Path

from cosim.base.section import Section
from cosim.cad.options import ReadOptions
from cosim.cad.reading import read_cad
from cosim.cad.urdf.imported import Imported
from cosim.cad.urdf.masses import DENSITY
from cosim.cad.urdf.paths import is_folder

READING_KEYS = ("xacro", "packages", "repair_inertia")


def read_options(top: Section, free_base: bool = False) -> ReadOptions:
    arguments, table = top.table("xacro"), top.table("packages")
    for name in arguments:
        if not isinstance(arguments.raw(name), str | int | float):
            raise arguments.error(name, "expected text in quotes, a number, true or false.")
    packages = {name: table.file(name) for name in table}
    for name, folder in packages.items():
        if not is_folder(folder):
            raise table.error(name, f"{folder} is not a folder. Correct the path.")
    return ReadOptions(arguments.values, packages, top.flag("repair_inertia", False), free_base)


def read_robot_file(
    top: Section, key: str, path: Path, free_base: bool, density: float = DENSITY
) -> Imported:
    options = read_options(top, free_base)
    with top.at(key):
        imported = read_cad(path, density, options)
    if any(name in top for name in READING_KEYS):
        # Whoever packs the scenario cannot find these from the robot's file alone.
        top.document.files |= {("read", n): file for n, file in enumerate(imported.files)}
    return imported


def refuse_reading_keys(top: Section) -> None:
    """For a robot that is not read from a file."""
    for key in READING_KEYS:
        if key in top:
            raise top.error(
                key, "only a robot from a URDF file, or with `cad`, takes this. Remove it."
            )
