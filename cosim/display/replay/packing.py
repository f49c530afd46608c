"""Scenes as the data that the replay's script draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosim.base.markup import Html
from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.display.replay.arrays import Arrays
from cosim.display.replay.subjects import Subject
from cosim.display.scene.arrows import KINDS, Mark, Scales
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.display.scene.forces import Forces
from cosim.display.scene.layout import board_frame
from cosim.display.scene.meshes import Part
from cosim.display.scene.scene import Actor, Member, Scene, Trail
from cosim.display.scene.site import caption

_MOST_POINTS = 30_000  # of all trails together
_NEVER = 1e30  # [s] JSON has no infinity

Json = dict[str, object]


@dataclass(frozen=True, eq=False)
class Layer:
    """One result's scene. Among several, each has a `name` and a `colour`, and shows one run."""

    scene: Scene
    forces: Forces
    name: str = ""
    colour: str = ""

    def run(self, plant: str) -> str:
        """The name by which the page hides a plant's robots and trails."""
        return self.name or plant


def packed(layers: Sequence[Layer], subjects: Sequence[Subject], scales: Scales) -> Html:
    """All layers have the same, evenly spaced times. The first gives the ground."""
    return _Packer(layers).json(subjects, scales)


class _Packer:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers, self._arrays = layers, Arrays()
        self._meshes: dict[Part, int] = {}
        trails = [t for layer in layers for t in layer.scene.trails + layer.scene.references]
        self._stride = max(1, -(-sum(len(trail.t) for trail in trails) // _MOST_POINTS))

    def json(self, subjects: Sequence[Subject], scales: Scales) -> Html:
        layers, add = self._layers, self._arrays.add
        main = layers[0].scene
        ground = main.ground
        frame = board_frame(ground) if ground.bounded else ()
        content = {
            "frames": len(main.times),
            "duration": float(main.times[-1]),
            "size": main.size,
            "up": main.site.world.up,
            "fieldOfView": FIELD_OF_VIEW,
            "ground": vars(ground),
            "scenery": [
                {"mesh": self._mesh(part), "layer": layer.name}
                for layer in layers
                for part in (*layer.scene.obstacles, *frame)
            ],
            "inks": [
                {
                    "corners": add(writing.quads.reshape(-1, 3)),
                    "gone": add(np.repeat(gone, 4)),
                    "colour": writing.ink.colour,
                    "layer": k.name,
                }
                for k in layers
                for writing, gone in zip(k.scene.site.writings, k.scene.erasures, strict=True)
                if len(gone)
            ],
            "actors": [actor for layer in layers for actor in self._actors(layer)],
            "lines": [line for layer in reversed(layers) for line in self._lines(layer)],
            "robots": [self._robot(k, member) for k in layers for member in k.scene.members],
            "subjects": [self._subject(subject) for subject in subjects],
            "marks": [self._mark(k, mark, scales) for k in layers for mark in k.forces.marks],
        }
        content["meshes"] = [
            {
                "vertices": add(part.vertices),
                "faces": add(part.faces, "uint32"),
                "colour": part.colour,
                "middle": ((part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2).tolist(),
            }
            for part in self._meshes
        ]
        return self._arrays.with_content(content)

    def _mesh(self, part: Part) -> int:
        return self._meshes.setdefault(part, len(self._meshes))

    def _turns(self, quaternions: Array) -> Json:
        # To 6e-5 rad: under a pixel, for a link that fills the screen.
        return self._arrays.track(np.round(32767 * quaternions), "int16")

    def _actors(self, layer: Layer) -> list[Json]:
        tint = layer.colour or None  # the script draws the one that it follows solid
        tinted = [(actor, tint) for actor in layer.scene.solids]
        tinted += [(actor, pen(actor.plant).colour) for actor in layer.scene.ghosts]
        return [
            {"run": layer.run(actor.plant), "ghost": colour, "bodies": self._bodies(actor)}
            for actor, colour in tinted
        ]

    def _bodies(self, actor: Actor) -> list[Json]:
        """In their parents' frames, so that joints hold together between two frames."""
        numbers = {body.name: number for number, body in enumerate(actor.bodies)}
        return [
            {
                "parent": None if body.parent is None else numbers[body.parent],
                "meshes": [self._mesh(part) for part in body.parts if len(part.faces)],
                "places": self._arrays.track(body.track.positions),
                "turns": self._turns(body.track.quaternions),
            }
            for body in actor.bodies
        ]

    def _lines(self, layer: Layer) -> list[Json]:
        """In the order of painting: the solid robots' trails last."""
        scene = layer.scene
        lines = [
            self._line(trail, "reference", trail.pen.colour, dashed=True)
            for trail in scene.references
            if len(trail.t) > 1
        ]
        for trail in reversed(scene.trails):
            if len(trail.t) > 1:
                run, colour = layer.run(trail.name), layer.colour or trail.pen.colour
                lines.append(self._line(trail, run, colour, dashed=False))
        return lines

    def _line(self, trail: Trail, run: str, colour: str, dashed: bool) -> Json:
        points = np.vstack([trail.points[: -1 : self._stride], trail.points[-1:]])
        if dashed:
            points = _dashes(points, self._layers[0].scene.size / 12).reshape(-1, 3)
        style = {"run": run, "colour": colour, "dashed": dashed}
        return {**style, "points": self._arrays.add(points)}

    def _robot(self, layer: Layer, member: Member) -> Json:
        return {
            "name": member.name,
            "layer": layer.name,
            "runs": [layer.run(actor.plant) for actor in (member.robot, member.ghost) if actor],
            "colour": layer.colour or member.trails[0].pen.colour,
            "size": layer.scene.site.robots[member.name].size,
            "middles": self._arrays.track(member.middles),
            "stops": min(member.stop.time, _NEVER),
            "stopped": caption(member.name, member.stop, member.stop.time),
        }

    def _mark(self, layer: Layer, mark: Mark, scales: Scales) -> Json:
        # Without its last byte a number keeps four digits, and takes less room.
        vectors = (mark.vectors.astype(np.float32).view(np.uint32) & 0xFFFFFF00).view(np.float32)
        return {
            "kind": mark.kind,
            "shape": mark.shape,
            "run": layer.run(layer.scene.solids[0].plant),
            "colour": KINDS[mark.kind].colour if layer is self._layers[0] else layer.colour,
            "places": self._arrays.track(mark.places),
            "vectors": self._arrays.track(vectors),
            "scale": scales.of(mark),
            "unit": mark.unit,
            "text": mark.text,
        }

    def _subject(self, subject: Subject) -> Json:
        camera = subject.camera
        return {
            "places": self._arrays.track(camera.rig.positions),
            "turns": self._turns(camera.rig.quaternions),
            "eye": camera.eye,
            "box": subject.box,
            "aspect": subject.aspect,
        }


def _dashes(points: Array, length: float) -> Array:
    """Return every other stretch of a path, as segments."""
    travelled = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    stops = np.linspace(0, travelled[-1], 2 * int(np.clip(travelled[-1] / length / 2, 1, 3000)))
    return np.column_stack([np.interp(stops, travelled, axis) for axis in points.T]).reshape(
        -1, 2, 3
    )
