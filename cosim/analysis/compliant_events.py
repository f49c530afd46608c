"""The events of compliant links. A whole impact may fall between two samples."""

from collections.abc import Iterator

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from cosim.base.recording import EventKind, Recording
from cosim.base.signals import Scalar
from cosim.mechanism.footing import footing
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_at
from cosim.symbolic.expressions import Buffered, column
from cosim.symbolic.reuse import per_structure

_BLOW = 0.02  # [m/s] a slower approach is no impact


def compliant_events(
    robot: Robot, run: Recording
) -> Iterator[tuple[EventKind, str, NDArray[np.bool_]]]:
    """Each kind and link, with the samples that show it."""
    mechanism = robot.mechanism
    links = [element.link for element in mechanism.compliant]
    if not links or f"{links[0]}_penetration" not in run or len(run.t) < 2:
        return
    measured = np.column_stack([run[signal.name] for signal in robot.measurements])
    rows = _patches(robot).each_row(measured).reshape(len(run.t), -1, 3)
    for index, link in enumerate(links):
        _, depth, approach = rows[:, rows[0, :, 0] == index].transpose(2, 0, 1)
        # It closed fast, and is in contact now or has been slowed by one on the way.
        due = depth[:-1] + 1.5 * run.t[1] * approach[:-1] > 0
        met = (depth[1:] > 0) | (due & (approach[1:] < approach[:-1] / 2))
        struck = (depth[:-1] <= 0) & (approach[:-1] > _BLOW) & met
        yield "impact", link, np.append(False, struck.any(axis=1))
        normal = run[f"{link}_normal_force"]
        rubs = run[f"{link}_friction_force"] > 0
        yield "slip", link, rubs & (run[f"{link}_grip"] <= 0)
        if link in mechanism.compliant_supports:
            yield "lift_off", link, normal <= 0


@per_structure
def _patches(robot: Robot) -> Buffered:
    """From the measurements to each patch's element, penetration and speed of approach."""
    mechanism, y = robot.mechanism, ca.SX.sym("y", len(robot.measurements))
    motion = motion_at(robot, y)
    found: list[Scalar] = []
    for index, element in enumerate(mechanism.compliant):
        for patch in footing(mechanism, element, motion).patches:
            found += [index, patch.penetration, patch.approach]
    return Buffered([y], [column(found)])
