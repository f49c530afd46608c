"""What is drawn over the robots: trails, the set-point, forces, the centre of mass and slip."""

import math

import numpy as np
import viser

from cosim.base.signals import Array
from cosim.display.browser.stage import Rgb, Stage, rgb
from cosim.display.scene.arrows import KINDS, WEIGHT_LENGTH, thrust_of
from cosim.display.scene.layout import Layout
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.disturbances import Push
from cosim.mechanism.elements.rotor import Rotor
from cosim.mechanism.world import GRAVITY
from cosim.simulation.loop import Loop
from cosim.workflows.live.probe import Glimpse

COLOURS: dict[str, Rgb] = {
    "Contact forces": rgb(KINDS["contact"].colour),
    "Thrust": rgb(KINDS["thrust"].colour),
    "Pushes": (204, 121, 167),
    "Slip": (213, 40, 0),
}
CENTRE = "Centre of mass"
_CHUNK = 64  # points of a trail that are sent again as it grows
_SLIDING = 0.005  # [m/s]


class Trail:
    def __init__(self, server: viser.ViserServer, name: str, colour: Rgb, lift: float) -> None:
        self._api, self._name, self._colour = server.scene, name, colour
        self._lift = np.array([0.0, 0.0, lift])
        self._points: list[Array] = []
        self._chunks: list[viser.LineSegmentsHandle] = []

    def extend(self, point: Array) -> None:
        point = point + self._lift
        if self._points and math.dist(point, self._points[-1]) < self._lift[2]:
            return
        self._points.append(point)
        segments = np.stack([self._points[:-1], self._points[1:]], axis=1).astype(np.float32)
        if len(self._points) == 2:
            name = f"{self._name}/{len(self._chunks)}"
            self._chunks.append(
                self._api.add_line_segments(
                    name, segments, self._colour, thickness=2.5, thickness_units="screen"
                )
            )
        elif len(self._points) > 2:
            self._chunks[-1].points = segments
        if len(self._points) == _CHUNK:
            del self._points[:-1]

    def clear(self) -> None:
        for chunk in self._chunks:
            chunk.remove()
        self._points, self._chunks = [], []


class Overlays:
    """The robot's weight is drawn `weight_length` long, and so is a slip of 1 m/s."""

    def __init__(self, server: viser.ViserServer, stage: Stage) -> None:
        self.shown = dict.fromkeys(COLOURS, True) | {CENTRE: False}
        self._api, self._root = server.scene, f"{stage.root}/overlays"
        self._arrows: dict[str, viser.ArrowsHandle] = {}

    def choose(self, layout: Layout) -> None:
        """Scale everything to the robot that it is drawn on from now on."""
        self._mechanism, self._size = layout.mechanism, layout.size
        self.weight_length = WEIGHT_LENGTH * self._size
        while self._arrows:
            self._arrows.popitem()[1].remove()
        # The centre is mostly inside the robot, so its cross reaches out of it.
        cross = 0.7 * self._size * np.stack([-np.eye(3), np.eye(3)], axis=1)
        self._centre = self._api.add_line_segments(
            f"{self._root}/centre", cross, (20, 20, 20), thickness=2, thickness_units="screen"
        )

    def show(self, loop: Loop, now: Glimpse) -> None:
        self._centre.visible = self.shown[CENTRE]
        if self.shown[CENTRE]:
            self._centre.position = now.centre_of_mass
        for kind, vectors in arrows(self._mechanism, loop, now).items():
            per_unit = 1.0 if kind == "Slip" else 1 / (self._mechanism.mass * GRAVITY)
            ends = [(at, at + self.weight_length * per_unit * v) for at, v in vectors]
            ends = [pair for pair in ends if math.dist(*pair) > 0.02 * self._size]
            self._draw(kind, np.array(ends if self.shown[kind] else []))

    def _draw(self, kind: str, ends: Array) -> None:
        node = self._arrows.get(kind)
        if node is not None:
            node.visible = bool(len(ends))
            if len(ends):
                node.points = ends.astype(np.float32)
        elif len(ends):
            self._arrows[kind] = self._api.add_arrows(
                f"{self._root}/{kind}",
                ends,
                COLOURS[kind],
                shaft_radius=0.01 * self._size,
                head_radius=0.028 * self._size,
                head_length=0.07 * self._size,
            )


def arrows(mechanism: Mechanism, loop: Loop, now: Glimpse) -> dict[str, list[tuple[Array, Array]]]:
    """By kind, each force [N] or sliding velocity [m/s] with its point, in the world."""
    found: dict[str, list[tuple[Array, Array]]] = {kind: [] for kind in COLOURS}
    # Only the engine knows its points of contact.
    for touch in getattr(loop.stepper.plant, "touches", list)():
        point, link = np.array(touch.point), now.links[touch.link]
        found["Contact forces"].append((point, np.add(touch.normal, touch.friction)))
        pressing = math.hypot(*touch.normal)
        normal = np.divide(touch.normal, pressing)
        velocity = link.velocity + np.cross(link.spin, point - link.position)
        if touch.other and touch.other not in now.links:
            continue  # another robot, whose motion is not known here
        if other := now.links.get(touch.other):
            velocity = velocity - other.velocity - np.cross(other.spin, point - other.position)
        sliding = velocity - normal * (velocity @ normal)
        limit = pressing * min(mechanism.link(k).friction for k in (touch.link, touch.other) if k)
        if math.hypot(*touch.friction) > 0.98 * limit > 0 and math.hypot(*sliding) > _SLIDING:
            found["Slip"].append((point, sliding))
    for each in mechanism.actuators:
        if isinstance(each, Thruster | Rotor):
            link = now.links[each.link]
            if (thrust := thrust_of(each, now.values)) is not None:
                force = link.rotation @ each.direction * thrust
                found["Thrust"].append((link.position + link.rotation @ each.position, force))
    if 0 < loop.tick <= len(loop.stepper.delivery.outside):
        acting = loop.stepper.delivery.outside[loop.tick - 1].reshape(-1, 3)
        for spell, force in zip(loop.stepper.scenario.spells, acting, strict=True):
            if isinstance(push := spell.source, Push) and force.any():
                link = now.links[push.link]
                found["Pushes"].append((link.position + link.rotation @ push.point, force))
    return found
