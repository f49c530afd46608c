"""A mechanism restated in the form that PyBullet simulates correctly."""

from dataclasses import dataclass, replace

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.bodies import Tree
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.tree import rigid_tree
from cosim.plants.pybullet.margins import DEFAULT_MARGIN, fitting_margin, inset

# PyBullet's messages have 128 places, of which the base's pose takes 7. Past them it reads zeros.
_MOST_JOINTS, _MOST_LINKS = 121, 128


@dataclass(frozen=True, eq=False)
class Layout:
    """`clean` is what PyBullet loads. Its link "body<i>" is body i of `tree`."""

    tree: Tree
    clean: Mechanism
    # For each clean link that has shapes, the link of the mechanism that they belong to.
    surfaces: dict[str, str]
    margin: float  # [m] of the base's shapes

    def centre(self, body: int) -> Pose:
        """The frame in which PyBullet places and pushes a body: its principal axes."""
        return self.clean.links[body].inertia.frame


def lay_out(mechanism: Mechanism) -> Layout:
    # Only the base link takes a collision margin, and a spinning wheel is more accurate there.
    lone_wheel = len(mechanism.wheels) == 1 and mechanism.world.floating
    tree = rigid_tree(mechanism, mechanism.wheels[0].link if lone_wheel else None)
    links = [Link(f"body{i}", _principal(body.inertia)) for i, body in enumerate(tree.bodies)]
    joints = [
        replace(
            joint,
            name=f"joint{i}",
            parent=f"body{body.parent}",
            child=f"body{i}",
            mimic=None,
            friction=0.0,
        )
        for i, (body, joint) in enumerate(zip(tree.bodies[1:], tree.joints, strict=True), 1)
    ]
    surfaces: dict[str, str] = {}
    margin = DEFAULT_MARGIN
    crowns = {wheel.link: wheel.crown for wheel in mechanism.wheels if wheel.crown < wheel.radius}
    can_touch = mechanism.world.has_surface or bool(mechanism.world.obstacles)
    for link in colliding_links(mechanism):
        body, pose = tree.placements[link.name]
        shapes = link.collisions
        if body == 0 and not links[0].collisions:
            margin = crowns.get(link.name, min(map(fitting_margin, shapes)))
        elif can_touch:
            shapes = tuple(map(inset, shapes))
        moved = replace(link, collisions=tuple(s.moved(pose) for s in shapes), visuals=())
        if links[body].collisions:
            # Friction belongs to a link, so each further surface gets a massless one of its own.
            name = f"surface{len(links)}"
            links.append(replace(moved, name=name, inertia=Inertia()))
            joints.append(Joint(name, "fixed", f"body{body}", name))
        else:
            name = links[body].name
            links[body] = replace(moved, name=name, inertia=links[body].inertia)
        surfaces[name] = link.name
    if len(tree.joints) > _MOST_JOINTS:
        raise InputError(
            f"{mechanism.name!r} has {len(tree.joints)} moving joints, and the engine takes "
            f"{_MOST_JOINTS}. Make some of them fixed."
        )
    if len(links) > _MOST_LINKS:
        raise InputError(
            f"{mechanism.name!r} has {len(links)} links that move or collide, and the engine takes "
            f"{_MOST_LINKS}. Merge links that are fixed together, or remove their collision shapes."
        )
    clean = Mechanism("robot", tuple(links), tuple(joints), mechanism.world)
    return Layout(tree, clean, surfaces, margin)


def _principal(inertia: Inertia) -> Inertia:
    """A rod's least moment is zero, which rounding can leave just below it."""
    turned = inertia.principal()
    return replace(turned, tensor=np.maximum(turned.tensor, 0.0))
