"""Where a robot is close to the surface and to obstacles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.collisions import colliding_links, supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import bounding_radius
from cosim.mechanism.touching.features import Ball, Edge, Rim, features
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.contact.gauges import on_surface
from cosim.symbolic.expressions import Buffered


class Site(NamedTuple):
    """A feature of the robot and one of the world, which may touch at one point."""

    link: str
    body: int
    friction: float
    restitution: float
    support: bool  # it is a wheel's or a skid's point on the level surface
    other: str  # what it touches, for messages
    key: tuple[int, ...]


class Proximity:
    """`frames` is always an array (bodies, 3, 4) of each body's rotation and position."""

    def __init__(self, mechanism: Mechanism) -> None:
        tree, world = rigid_tree(mechanism), mechanism.world
        wheels = {w.link: w for w in mechanism.wheels if w.crown < w.radius}
        supports = supporting_links(mechanism)
        self.radii: Array = np.zeros(len(tree.bodies))
        self._features: dict[Site, Ball | Rim] = {}
        for link in colliding_links(mechanism):
            body, placement = tree.placements[link.name]
            for shape in link.collisions if body or world.floating else ():
                pose = placement @ shape.pose
                far = math.hypot(*pose.position) + bounding_radius(shape.geometry)
                self.radii[body] = max(self.radii[body], far)
                found = features(shape.geometry, pose)
                if w := wheels.get(link.name):
                    centre = np.array(pose.position)
                    found = [Rim(centre, pose.rotation.T, w.radius - w.crown, w.crown, True)]
                for feature in found if world.has_surface else ():
                    if not isinstance(feature, Edge):
                        site = Site(
                            link.name,
                            body,
                            link.friction,
                            link.restitution,
                            link.name in supports,
                            f"the {world.kind}",
                            (len(self._features),),
                        )
                        self._features[site] = feature
        self._sites = list(self._features)
        self._bodies = np.array([site.body for site in self._sites], int)
        found = list(self._features.values())
        self._centres = np.array([[*f.centre, 1] for f in found]).reshape(-1, 4)
        self._sizes = np.array([f.radius + getattr(f, "crown", 0) for f in found])
        self._gauges: dict[Site, Buffered] = {}

    def near(self, frames: Array, reach: Array) -> list[Site]:
        """Every site whose gap is less than its body's `reach` [m]."""
        heights = np.einsum("ij,ij->i", frames[self._bodies, 2], self._centres) - self._sizes
        sites = [self._sites[i] for i in np.flatnonzero(heights < reach[self._bodies])]
        gaps = self.measure(frames, sites)[0]
        return [site for site, gap in zip(sites, gaps, strict=True) if gap < reach[site.body]]

    def measure(self, frames: Array, sites: Sequence[Site]) -> tuple[Array, Array]:
        """The gaps, and for each site's normal and two tangents [axis, point × axis]."""
        rows, found = frames.reshape(-1, 12), np.empty((len(sites), 19))
        for index, site in enumerate(sites):
            if (gauge := self._gauges.get(site)) is None:
                gauge = self._gauges[site] = on_surface(self._features[site])
            gauge.inputs[0][:] = rows[site.body]
            gauge.run()
            found[index] = gauge.outputs[0]
        return found[:, 0], found[:, 1:].reshape(-1, 3, 6)

    def unrepresented(self, frames: Array) -> str | None:
        """What has happened that no site stands for, if anything."""
        for site, rim in self._features.items():
            if isinstance(rim, Rim) and rim.wheel:
                if abs(frames[site.body, 2, :3] @ rim.axes[2]) > math.cos(math.radians(3)):
                    return f"wheel {site.link!r} fell flat"
        return None
