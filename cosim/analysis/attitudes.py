"""The gap between two attitudes, where the difference of their angles would mislead."""

import math
from collections.abc import Mapping

import numpy as np

from cosim.base.signals import Array
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations

_ANGLES = ("roll", "pitch", "heading")
# Up to here, the differences of the angles are within a factor of three of the rotation.
_STEEP = math.radians(60)


def attitude_gaps(robot: Robot, model: Array, engine: Array) -> Mapping[str, Array]:
    """Model minus engine in the root's angles, from rows of measurements at the same instants.

    Near gimbal lock one attitude has many sets of angles, and passing it adds turns that were
    never made. So from the first approach on, these are the parts of the rotation from the
    engine's attitude to the model's, about the level forward axis, the left one and the vertical.
    """
    places = {signal.name: index for index, signal in enumerate(robot.measurements)}
    if not robot.mechanism.world.floating or not places.keys() >= set(_ANGLES):
        return {}
    columns = [places[name] for name in _ANGLES]
    middle = [index for index in columns if not robot.measurements[index].wraps]
    gaps = model[:, columns] - engine[:, columns]
    steep = np.abs(np.hstack([model[:, middle], engine[:, middle]])) > _STEEP
    misleads = np.asarray(steep.any(axis=1))
    # A pass between two samples shows only as a jump.
    misleads[1:] |= (np.abs(np.diff(gaps, axis=0)) > math.pi / 2).any(axis=1)
    misleads &= (finite := np.isfinite(gaps).all(axis=1))
    if misleads.any():
        # Imported late: it is slow to load, and most runs never come here.
        from scipy.spatial.transform import Rotation

        rows = np.maximum.accumulate(misleads) & finite
        ours, theirs = (
            Rotation.from_quat(configurations(robot, run[rows])[:, [4, 5, 6, 3]])
            for run in (model, engine)
        )
        facing = Rotation.from_rotvec(np.outer(engine[rows, places["heading"]], [0, 0, 1]))
        gaps[rows] = facing.apply((ours * theirs.inv()).as_rotvec(), inverse=True)
    return dict(zip(_ANGLES, gaps.T, strict=True))
