"""`[path.joints]`: a trajectory for a controller to follow, in the shapes of `[motions]`."""

import casadi as ca
import numpy as np

from cosim.base.section import Section
from cosim.base.signals import Array, Reading
from cosim.mechanism.elements.actuators import JointDrive
from cosim.robot.interface import Robot
from cosim.robot.measurements import prescribed_motions
from cosim.scenario.toml.motions import check_travel, read_motion
from cosim.symbolic.expressions import Buffered, column


def joint_path(top: Section, robot: Robot, start: Reading, t: Array) -> dict[str, Array]:
    """JOINT, JOINT_rate and JOINT_acceleration at these times.

    On a fixed base, a driven joint that is left out is to stay where it starts.
    """
    path, mechanism = top.table("path"), robot.mechanism
    path.only(["joints", "settle"])
    tables, measured = path.table("joints"), start.keys()
    joints = {j.name: j for j in mechanism.movable_joints if j.name in measured}
    tables.only(joints, "movable joint")
    if not tables:
        raise tables.error(None, "it names no joint. Add a table such as [path.joints.NAME].")
    driven = {a.name for a in mechanism.actuators if isinstance(a, JointDrive)}
    prescribed = {motion.joint for motion in prescribed_motions(robot)}
    columns: dict[str, Array] = {}
    for name, joint in joints.items():
        if name in tables:
            table = tables.table(name)
            if joint.mimic:
                raise table.error(None, f"it mimics {joint.mimic.joint!r}. Give that joint's path.")
            if name in prescribed or joint.held_rate is not None:
                raise table.error(None, "this joint's motion is prescribed. Remove one of the two.")
            time = ca.SX.sym("t")
            position, rate = read_motion(top, table, mechanism, name, name, start[name]).at(time)
            derivatives = column([position, rate, ca.jacobian(ca.SX(rate), time)])
            course = Buffered([time], [ca.densify(derivatives)]).each_row(t[:, None]).T
            check_travel(table, joint, course[0])
        elif name in driven - prescribed and not (joint.mimic or mechanism.world.floating):
            course = np.outer([start[name], 0.0, 0.0], np.ones_like(t))
        else:
            continue
        columns |= zip((name, f"{name}_rate", f"{name}_acceleration"), course, strict=True)
    return columns
