"""Everything that acts on a mechanism."""

from collections.abc import Mapping

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.actuators import Thruster
from cosim.mechanism.description import Mechanism
from cosim.mechanism.disturbances import Disturbance, Wind
from cosim.mechanism.forces import ForceLaw, Load
from cosim.mechanism.kinematics import Motion
from cosim.symbolic.expressions import constant, traced_whole


def loads(
    mechanism: Mechanism, motion: Motion, levels: Mapping[str, Scalar], outside: Scalar = None
) -> list[Load]:
    """Every force law's load, and each thruster's at its level (its command after the lag).

    `outside` holds the disturbances' vectors, one after another.
    """
    thrusts = [
        Load(
            link=thruster.link,
            point=thruster.position,
            force=constant(thruster.direction) * thruster.force * levels[thruster.name],
            torque=constant(thruster.direction) * thruster.torque * levels[thruster.name],
            local=True,
        )
        for thruster in mechanism.actuators
        if isinstance(thruster, Thruster)
    ]
    disturbances = [
        _disturbance(source, motion, outside[3 * index : 3 * index + 3])
        for index, source in enumerate(mechanism.disturbances)
    ]
    return thrusts + [_declared(law, motion) for law in mechanism.forces] + disturbances


def _declared(law: ForceLaw, motion: Motion) -> Load:
    # Every plant would lose the same branch of the law, so no comparison could show it.
    with traced_whole(law):
        return law.load(motion)


def _disturbance(source: Disturbance, motion: Motion, vector: Scalar) -> Load:
    if isinstance(source, Wind):
        frame = motion.link(source.link)
        relative = vector - frame.velocity_at(frame.direction(source.point))
        vector = source.drag * ca.norm_2(relative) * relative
    return Load(link=source.link, point=source.point, force=vector)
