"""What a mechanism's shape shows: its size, its limbs and rotors, and how it hangs."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import half_extents, lowest
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.kinematics import State
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Mesh, Sphere
from cosim.symbolic.expressions import evaluate

_ROTOR = re.compile(r"prop(?!ort|ert)|rotor", re.IGNORECASE)


class Posed:
    """A mechanism with its root at the origin, turned by `roll`. Joints left out are at zero."""

    def __init__(
        self, mechanism: Mechanism, joints: Mapping[str, float] | None = None, roll: float = 0.0
    ) -> None:
        self.mechanism, self.roll, self.joints = mechanism, roll, dict(joints or {})
        self.poses = {mechanism.root: Pose.from_rpy(rpy=(roll, 0.0, 0.0))}
        # By link, the movable joints between the root and it.
        self.chains: dict[str, tuple[Joint, ...]] = {mechanism.root: ()}
        for joint in mechanism.descent:
            moved = _moved(joint, self.joints.get(joint.name, 0.0))
            self.poses[joint.child] = self.poses[joint.parent] @ joint.origin @ moved
            self.chains[joint.child] = self.chains[joint.parent] + (joint,) * (
                joint.kind != "fixed"
            )

    def at(self, joints: Mapping[str, float]) -> "Posed":
        return Posed(self.mechanism, {**self.joints, **joints}, self.roll)

    def origin(self, joint: Joint) -> Array:
        return np.array(self.poses[joint.child].position)

    def axis(self, joint: Joint) -> Array:
        return np.array(self.poses[joint.child].direction(joint.axis))

    def beyond(self, joint: Joint) -> list[Link]:
        return [link for link in self.mechanism.links if joint in self.chains[link.name]]

    def inertia(self, links: Iterable[Link]) -> Inertia:
        return sum((link.inertia.moved(self.poses[link.name]) for link in links), Inertia())

    def moment(self, joint: Joint) -> float:
        """The inertia about a hinge of all that it carries, or the mass on a slide."""
        carried, axis = self.inertia(self.beyond(joint)), self.axis(joint)
        if joint.kind == "prismatic":
            return carried.mass
        arm = np.cross(axis, carried.com - self.origin(joint))
        return float(axis @ carried.tensor @ axis + carried.mass * arm @ arm)

    def size(self, links: Iterable[Link]) -> float:
        """The diagonal of the box around these links' shapes, frames and masses."""
        links = list(links)
        points = np.vstack([self._outline(link) for link in links])
        whole = self.inertia(links)
        # A link without shapes is at least as large as its inertia implies.
        gyration = math.sqrt(np.trace(whole.tensor) / 2 / whole.mass) if whole.mass else 0.0
        has_shapes = any(link.collisions or link.visuals for link in links)
        return max(math.hypot(*np.ptp(points, axis=0)), 0.0 if has_shapes else 2 * gyration, 1e-3)

    def bottom(self, links: Iterable[Link]) -> float:
        """The least height of these links' collision shapes."""
        heights = (
            evaluate(lowest(s.geometry, State().root.moved(self.poses[link.name] @ s.pose))).item()
            for link in links
            for s in link.collisions
        )
        return float(min(heights, default=math.inf))

    def foot(self, leg: tuple[Joint, ...]) -> Array:
        """The middle of the far end of a leg's last body."""
        points = np.vstack([self._outline(link) for link in self.beyond(leg[-1])])
        reach = np.linalg.norm(points - self.origin(leg[-1]), axis=1)
        return np.array(points[reach >= 0.85 * reach.max()].mean(axis=0))

    def legs(self) -> list[tuple[Joint, ...]]:
        """Chains of two or more joints of their own, whose ends reach well below the trunk."""
        inner = {chain[:-1] for chain in self.chains.values()}
        ends = list(dict.fromkeys(c for c in self.chains.values() if c not in inner))
        lows = {chain: self.bottom(self.beyond(chain[-1])) for chain in ends}
        trunk = self.inertia(k for k in self.mechanism.links if not self.chains[k.name])
        top, ground = trunk.com[2], min(lows.values(), default=math.inf)
        if top - ground < 0.15 * self.size(self.mechanism.links):
            return []
        down = [chain for chain in ends if lows[chain] - ground < 0.15 * (top - ground)]
        shared = set.intersection(*map(set, down))
        legs = [chain for chain in down if len(chain) > 1]
        return legs if len(legs) > 1 and not shared else []

    def rotors(self) -> dict[str, Array]:
        """Three or more links that are named as rotors and surround the mass, with their places."""
        found: dict[str, Array] = {}
        centre = np.array(self.inertia(self.mechanism.links).com)
        near = 0.02 * self.size(self.mechanism.links)
        for link in self.mechanism.links:
            place = np.array(self.poses[link.name].point(link.inertia.com))
            is_apart = all(math.dist(place[:2], p[:2]) > near for p in (centre, *found.values()))
            if _ROTOR.search(link.name) and is_apart:
                found[link.name] = place
        bearings = {n: math.atan2(*(place - centre)[1::-1]) for n, place in found.items()}
        around = sorted(bearings.values())
        if len(found) < 3 or np.diff([*around, around[0] + math.tau]).max() > 0.9 * math.pi:
            return {}
        return {name: found[name] for name in sorted(found, key=bearings.__getitem__)}

    def hanging(self) -> "Posed":
        """With each hinge turned, as far as its stops allow, to where its load hangs lowest."""
        posed = self
        hinges = [j for j in self.mechanism.descent if j.kind == "revolute" and not j.mimic]
        for joint in hinges:
            axis, arm = posed.axis(joint), np.zeros(3)
            for link in posed.beyond(joint):
                # What hangs from a further level hinge weighs on that hinge.
                further = posed.chains[link.name][len(posed.chains[joint.child]) :]
                level = (j for j in further if j in hinges and abs(posed.axis(j)[2]) < 0.9)
                own = posed.poses[link.name].point(link.inertia.com)
                place = next(map(posed.origin, level), np.array(own))
                arm += link.inertia.mass / self.mechanism.mass * (place - posed.origin(joint))
            arm -= axis * (axis @ arm)
            ahead = np.cross(axis, arm)
            if math.hypot(arm[2], ahead[2]) > 1e-6:
                angle = posed.joints.get(joint.name, 0.0) + math.atan2(-ahead[2], -arm[2])
                posed = posed.at({joint.name: inside(joint, math.remainder(angle, math.tau))})
        return posed

    def _outline(self, link: Link) -> Array:
        pose = self.poses[link.name]
        points = [np.array([pose.position, pose.point(link.inertia.com)])]
        for shape in link.collisions or link.visuals:
            placed, geometry = pose @ shape.pose, shape.geometry
            corners = np.array(list(product((-1, 1), repeat=3))) * half_extents(geometry)
            own = geometry.vertices if isinstance(geometry, Mesh) else corners
            turned = own if isinstance(geometry, Sphere) else own @ placed.rotation.T
            points.append(turned + placed.position)
        return np.vstack(points)


def inside(joint: Joint, position: float) -> float:
    """The nearest position that is clear of the stops, by a tenth of the range or of a turn."""
    if not joint.limits:
        return position
    low, high = joint.limits
    margin = min(high - low, math.tau if joint.kind == "revolute" else math.inf) / 10
    return min(max(position, low + margin), high - margin)


def _moved(joint: Joint, position: float) -> Pose:
    if joint.kind == "prismatic":
        return Pose(vector(np.multiply(joint.axis, position)))
    if not position:
        return Pose()
    along = Pose.along(joint.axis)
    return along @ Pose.from_rpy(rpy=(0.0, 0.0, position)) @ along.inverse()
