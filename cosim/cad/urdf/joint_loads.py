"""The mass and inertia that each joint has to accelerate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint


class Load(NamedTuple):
    """The inertia of the subtree beyond a joint, with every joint at zero."""

    mass: float  # [kg]
    about_axis: float  # [kg m²]
    trace: float  # [kg m²] of the inertia about the joint's origin
    bends: bool  # it has joints of its own, which can take mass away from the axis


def loads(mechanism: Mechanism) -> Iterator[tuple[Joint, Load]]:
    """Each movable joint with its load, the outermost first."""
    carried = {link.name: link.inertia for link in mechanism.links}
    bends: set[str] = set()
    for joint in reversed(mechanism.descent):
        load = carried[joint.child]
        carried[joint.parent] += load.moved(joint.origin)
        if joint.kind != "fixed" or joint.child in bends:
            bends.add(joint.parent)
        if joint.kind != "fixed":
            tensor = load.about((0.0, 0.0, 0.0))
            about_axis = np.dot(joint.axis, tensor @ joint.axis)
            yield joint, Load(load.mass, about_axis, np.trace(tensor), joint.child in bends)
