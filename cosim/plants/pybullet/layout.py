"""A mechanism restated in the form that PyBullet simulates correctly."""

from dataclasses import dataclass, replace

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.bodies import Tree
from cosim.mechanism.collisions import solid_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.self_collision import colliding_pairs
from cosim.mechanism.tree import rigid_tree
from cosim.plants.pybullet.margins import DEFAULT_MARGIN, fitting_margin, inset
from cosim.symbolic.tape import numeric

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
    pairs: tuple[tuple[str, str], ...] = ()  # of `surfaces` that collide with each other alone
    fenders: tuple[str, ...] = ()  # of `surfaces` that collide with other robots alone

    def centre(self, body: int) -> Pose:
        """The frame in which PyBullet places and pushes a body: its principal axes."""
        return self.clean.links[body].inertia.frame


@numeric
def lay_out(mechanism: Mechanism, in_team: bool = False) -> Layout:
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
    can_touch = mechanism.world.has_surface or bool(mechanism.world.obstacles) or in_team
    for link in solid_links(mechanism):
        body, pose = tree.placements[link.name]
        if body == 0 and mechanism.world.anchored and not (in_team and link.held_collisions):
            continue  # it may well reach into the surface that it is fixed to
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

    def add_copy(name: str, link: Link) -> None:
        body, pose = tree.placements[link.name]
        shapes = tuple(inset(shape).moved(pose) for shape in link.collisions)
        links.append(replace(link, name=name, inertia=Inertia(), visuals=(), collisions=shapes))
        joints.append(Joint(name, "fixed", f"body{body}", name))
        surfaces[name] = link.name

    # An anchored base and a compliant link leave the scenery alone, but are in a robot's way.
    fenders = []
    for link in mechanism.links if in_team else ():
        if link.collisions and link.name not in surfaces.values():
            fenders.append(f"fender{len(links)}")
            add_copy(fenders[-1], link)
    pairs = []
    for one, other in colliding_pairs(mechanism):
        pairs.append((f"pair{len(links)}", f"pair{len(links) + 1}"))
        # PyBullet takes the product of the two sides' values.
        sides = one, replace(other, friction=1.0, restitution=1.0)
        for name, link in zip(pairs[-1], sides, strict=True):
            add_copy(name, link)
    if not mechanism.world.floating and any(
        j.kind == "fixed" and j.parent == "body1" for j in joints
    ):
        # On a fixed base PyBullet takes whatever is welded to its link 0 as static, and lets that
        # pass through other static things. So link 0 must be one that does stand still.
        links.append(Link("spacer"))
        joints.insert(0, Joint("spacer", "fixed", "body0", "spacer"))
    if len(tree.joints) > _MOST_JOINTS:
        raise InputError(
            f"{mechanism.name!r} has {len(tree.joints)} moving joints, and the engine takes "
            f"{_MOST_JOINTS}. Make some of them fixed."
        )
    if len(links) > _MOST_LINKS:
        raise InputError(
            f"{mechanism.name!r} has {len(links)} links that move or collide, and the engine takes "
            f"{_MOST_LINKS}. Merge links that are fixed together, or remove their collision shapes."
            + " Each pair in self_collision counts as two."
            * bool(pairs)
        )
    clean = Mechanism("robot", tuple(links), tuple(joints), mechanism.world)
    return Layout(tree, clean, surfaces, margin, tuple(pairs), tuple(fenders))


def _principal(inertia: Inertia) -> Inertia:
    """A rod's least moment is zero, which rounding can leave just below it."""
    turned = inertia.principal()
    return replace(turned, tensor=np.maximum(turned.tensor, 0.0))
