"""Draws a site and its robots on a viser server."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import viser
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.display.scene.ink import Mask, Writing
from cosim.display.scene.layout import Body, board_frame
from cosim.display.scene.meshes import Part
from cosim.display.scene.motion import Track
from cosim.display.scene.site import Site

Rgb = tuple[int, int, int]

_SHEET = 128  # strokes in one mesh: wiping any of them sends it again
_UNSEEN_TURN = 3e-4  # [rad] under a pixel, for a link that fills the screen
_GHOST_OPACITY = 0.3
# A ghost that agrees with the robot would otherwise flicker in and out of its skin.
_GHOST_SWELL = 1.02


class Stage:
    """The surroundings and any number of robots, all under the node `root`, in world axes.

    Nodes are numbered, not named: a slash in a link's name would nest them.
    """

    def __init__(
        self, server: viser.ViserServer, site: Site, root: str = "/world", ground: bool = True
    ) -> None:
        self.site, self.root = site, root
        self._api = server.scene
        self._nodes: dict[Hashable, dict[str, viser.FrameHandle]] = {}
        self._labels: dict[str, viser.LabelHandle] = {}
        self._api.set_up_direction(site.world.up)
        self.world = self._api.add_frame(root, show_axes=False)
        if ground:
            self._add_ground()
        for number, part in enumerate(site.obstacles):
            self._add_part(f"{root}/obstacles/{number}", part)
        self._sheets = [self._add_ink(n, writing) for n, writing in enumerate(site.writings)]
        self._inked = [np.ones(len(writing.middles), dtype=bool) for writing in site.writings]

    def add_robot(self, key: Hashable, bodies: Sequence[Body], ghost: str | None = None) -> None:
        """Add a robot, or the ties between robots. `ghost` is the colour of one."""
        names: dict[str | None, str] = {None: f"{self.root}/robot {len(self._nodes)}"}
        nodes = self._nodes[key] = {}
        for number, body in enumerate(bodies):
            name = names[body.name] = f"{names[body.parent]}/link {number}"
            nodes[body.name] = self._api.add_frame(name, show_axes=False)
            for index, part in enumerate(body.parts):
                if ghost:
                    self._add_ghost_part(f"{name}/part {index}", part, rgb(ghost))
                else:
                    self._add_part(f"{name}/part {index}", part)

    def place(self, key: Hashable, tracks: Mapping[str, Track], frame: int) -> None:
        for body, poses in tracks.items():
            move(self._nodes[key][body], poses, frame, _UNSEEN_TURN)

    def label(self, robot: str, text: str, middle: Array) -> None:
        """Write over a robot of the site, given where its middle is."""
        at = self.site.above(robot, middle).astype(np.float32).astype(float)
        if robot not in self._labels:
            name = f"{self.root}/names/{len(self._labels)}"
            self._labels[robot] = self._api.add_label(name, text, anchor="bottom-center")
        label = self._labels[robot]
        if label.text != text:
            label.text = text
        if (at != label.position).any():
            label.position = at

    def show_ink(self, inked: list[Mask]) -> None:
        """For each writing, show these strokes."""
        for sheets, before, now in zip(self._sheets, self._inked, inked, strict=True):
            for number in np.unique(np.flatnonzero(before != now) // _SHEET):
                node, faces = sheets[number]
                left = np.repeat(now[number * _SHEET : (number + 1) * _SHEET], 2)
                node.visible = bool(left.any())
                if left.any():
                    node.faces = faces[left].astype(np.uint32)
            before[:] = now

    def _add_ink(
        self, number: int, writing: Writing
    ) -> list[tuple[viser.MeshHandle, NDArray[np.int64]]]:
        sheet_of = np.arange(len(writing.middles)) // _SHEET
        parts = [writing.part(sheet_of == sheet) for sheet in range(sheet_of[-1] + 1)]
        return [
            (self._add_part(f"{self.root}/ink {number}/{sheet}", part, False), part.faces)
            for sheet, part in enumerate(parts)
        ]

    def _add_part(self, name: str, part: Part, shadow: bool = True) -> viser.MeshHandle:
        red, green, blue, opacity = part.colour
        return self._api.add_mesh_simple(
            name,
            part.vertices,
            part.faces,
            color=(round(255 * red), round(255 * green), round(255 * blue)),
            opacity=opacity if opacity < 1 else None,
            cast_shadow=shadow,
            receive_shadow=False,
        )

    def _add_ghost_part(self, name: str, part: Part, tint: Rgb) -> None:
        middle = (part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2
        self._api.add_mesh_simple(
            name,
            part.vertices,  # the robot's own arrays, which viser stores once
            part.faces,
            color=tint,
            opacity=_GHOST_OPACITY * part.colour[3],
            scale=_GHOST_SWELL,
            position=(1 - _GHOST_SWELL) * middle,
            cast_shadow=False,
            receive_shadow=False,
        )

    def _add_ground(self) -> None:
        ground = self.site.ground
        self._api.add_grid(
            f"{self.root}/ground",
            *ground.size,
            position=ground.centre,
            cell_size=ground.cell,
            cell_color=(176, 184, 197) if ground.bounded else (128, 139, 156),
            section_thickness=0.0,  # where its two sets of lines meet, viser draws black
            plane_color=(252, 252, 253) if ground.bounded else (226, 231, 238),
            plane_opacity=1.0 if ground.solid else 0.0,
            shadow_opacity=0.3,
            fade_distance=1e6 if ground.bounded else 50 * self.site.size,
        )
        if ground.bounded:
            for number, part in enumerate(board_frame(ground)):
                self._add_part(f"{self.root}/frame/{number}", part)


def move(node: viser.FrameHandle, poses: Track, frame: int, least_turn: float = 0.0) -> None:
    """Set a node's pose. Messages are costly, so turns under `least_turn` [rad] are skipped."""
    # Rounded to single precision, a pose takes half the room once compressed.
    position = poses.positions[frame].astype(np.float32).astype(float)
    quaternion = poses.quaternions[frame].astype(np.float32).astype(float)
    if (position != node.position).any():
        node.position = position
    if max(map(abs, (quaternion - node.wxyz).tolist())) > least_turn / 2:
        node.wxyz = quaternion


def rgb(colour: str) -> Rgb:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
