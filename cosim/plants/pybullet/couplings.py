"""Mimic joints and declared loops, as constraints that PyBullet's own solver holds."""

from collections.abc import Mapping

from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout

_ANY_AXIS = (1.0, 0.0, 0.0)  # required, and read by neither kind of constraint


def add_couplings(
    mechanism: Mechanism, layout: Layout, robot: int, index: Mapping[str, int], client: int
) -> None:
    """`index` gives PyBullet's number for each link of `layout.clean`."""

    def join(
        kind: int, one: tuple[int, Vector], other: tuple[int, Vector], **settings: float
    ) -> None:
        first, second = index[f"body{one[0]}"], index[f"body{other[0]}"]
        constraint = bullet.createConstraint(
            robot, first, robot, second, kind, _ANY_AXIS, one[1], other[1], physicsClientId=client
        )
        # By default a constraint gives way under a heavy load.
        bullet.changeConstraint(constraint, maxForce=UNLIMITED, physicsClientId=client, **settings)

    def anchor(link: str, point: Vector) -> tuple[int, Vector]:
        body, pose = layout.tree.placements[link]
        return body, (layout.centre(body).inverse() @ pose).point(point)

    for loop in mechanism.loops:
        ends = anchor(loop.link, loop.point), anchor(loop.other, loop.other_point)
        join(bullet.JOINT_POINT2POINT, *ends)
    carried = {joint.name: (body, ORIGIN) for body, joint in enumerate(layout.tree.joints, 1)}
    for joint in layout.tree.joints:
        if mimic := joint.mimic:
            # A gear holds first + ratio × second at its target, and without `erp` only their rates.
            join(
                bullet.JOINT_GEAR,
                carried[joint.name],
                carried[mimic.joint],
                gearRatio=-mimic.multiplier,
                relativePositionTarget=mimic.offset,
                erp=1.0,
            )
