"""Write each built-in robot's URDF and meshes from its default parameters: `make assets`."""

import shutil
from importlib.metadata import distribution
from pathlib import Path

from cosim import assets
from cosim.mechanism.urdf_writer import write_urdf
from cosim.robot.interface import Robot

ASSETS = Path(assets.__file__).parent


def built_in_robots() -> dict[str, type[Robot]]:
    entries = distribution("pybullet-cosim").entry_points.select(group="cosim.robots")
    return {entry.name: entry.load() for entry in entries}


def main() -> None:
    for name, robot in built_in_robots().items():
        mechanism = robot().drawn()
        # The mesh of a renamed part would otherwise stay behind.
        shutil.rmtree(ASSETS / name / "meshes", ignore_errors=True)
        print(write_urdf(mechanism, ASSETS / name))


if __name__ == "__main__":
    main()
