"""The links that can touch the world, with the shapes that they touch it by."""

from dataclasses import replace

from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link, Skid, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Cylinder, Shape, Sphere
from cosim.symbolic.tape import numeric


def supporting_links(mechanism: Mechanism) -> set[str]:
    """The links that roll or skid."""
    return {wheel.link for wheel in mechanism.wheels} | {skid.link for skid in mechanism.skids}


def ball_of(skid: Skid) -> Wheel:
    """The spherical wheel that touches the surface where the skid does."""
    return Wheel(skid.link, skid.radius, skid.radius, centre=skid.centre)


def colliding_names(mechanism: Mechanism) -> list[str]:
    """Those of `colliding_links`, without the cost of their shapes."""
    supports = [*(w.link for w in mechanism.wheels), *(skid.link for skid in mechanism.skids)]
    apart = {*supports, *(element.link for element in mechanism.compliant)}
    return supports + [k.name for k in mechanism.links if k.collisions and k.name not in apart]


@numeric
def colliding_links(mechanism: Mechanism) -> list[Link]:
    """Wheels first, then skids, as the primitives that roll and slide exactly; then the rest.

    A link that a compliant element carries is not among them.
    """
    found = {}
    for wheel in mechanism.wheels:
        # A cylinder as long as twice its collision margin is a torus with that crown radius.
        spherical = wheel.crown == wheel.radius
        rim = Sphere(wheel.radius) if spherical else Cylinder(wheel.radius, 2 * wheel.crown)
        shape = Shape(rim, Pose.along(wheel.axis, wheel.centre))
        found[wheel.link] = replace(mechanism.link(wheel.link), collisions=(shape,))
    for skid in mechanism.skids:
        shape = Shape(Sphere(skid.radius), Pose(skid.centre))
        found[skid.link] = replace(mechanism.link(skid.link), collisions=(shape,), friction=0.0)
    return [found.get(name) or mechanism.link(name) for name in colliding_names(mechanism)]


def solid_links(mechanism: Mechanism) -> list[Link]:
    """Those that another robot can touch: the same, and the links of an anchored base."""
    held = (replace(k, collisions=k.held_collisions) for k in mechanism.links if k.held_collisions)
    return [*colliding_links(mechanism), *held]
