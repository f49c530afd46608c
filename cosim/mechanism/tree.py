"""A mechanism as rigid bodies: links joined by fixed joints are merged, and any may be the root."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from cosim.mechanism.bodies import Body, Tree
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose, vector
from cosim.symbolic.tape import numeric


@numeric
def rigid_tree(mechanism: Mechanism, root: str | None = None) -> Tree:
    """Build the tree from `root`, keeping the meaning and sign of every joint position."""
    return _tree(
        tuple(mechanism.links), tuple(mechanism.joints), mechanism.link(root or mechanism.root).name
    )


@lru_cache(8)
def _tree(links: tuple[Link, ...], joints: tuple[Joint, ...], root: str) -> Tree:
    """Parts are immutable and compare by identity, and a mechanism's variants share them."""
    inertias, reached = {link.name: link.inertia for link in links}, [root]
    placements = {reached[0]: (0, Pose())}
    bodies = [Body(Inertia())]
    for link in reached:
        index, frame = placements[link]
        inertia = inertias[link].moved(frame)
        bodies[index] = replace(bodies[index], inertia=bodies[index].inertia + inertia)
        for joint in joints:
            if joint.parent == link and joint.child not in placements:
                other, origin, beyond, axis = joint.child, frame @ joint.origin, Pose(), joint.axis
            elif joint.child == link and joint.parent not in placements:
                other, origin, beyond = joint.parent, frame, joint.origin.inverse()
                axis = vector(np.negative(joint.axis))
            else:
                continue
            reached.append(other)
            if joint.kind == "fixed":
                placements[other] = (index, origin @ beyond)
            else:
                placements[other] = (len(bodies), beyond)
                bodies.append(Body(Inertia(), index, replace(joint, origin=origin, axis=axis)))
    return Tree(tuple(bodies), placements)
