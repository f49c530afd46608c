"""A scene drawn on a viser server."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import rich
import viser

from cosim.signals import Array
from cosim.view.meshes import Part
from cosim.view.motion import Track, track
from cosim.view.palette import pen
from cosim.view.scene import Actor, Scene, Trail

_GHOST_OPACITY = 0.3
# A ghost that agrees with the robot would otherwise flicker in and out of its skin.
_GHOST_SWELL = 1.02


@contextmanager
def local_server() -> Iterator[viser.ViserServer]:
    """Run a server on a free port of 127.0.0.1, without the banners that viser always prints."""
    with _quiet():
        server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
    try:
        yield server
    finally:
        with _quiet():
            server.stop()


def replay_html(scene: Scene) -> str:
    """Return a whole HTML document that plays the scene offline."""
    with local_server() as server:
        stage = Stage(server, scene)
        recorder = server.get_scene_serializer()
        for frame, pause in enumerate(np.diff(scene.times).tolist(), start=1):
            recorder.insert_sleep(pause)
            stage.show(frame)
        return recorder.as_html()


class Stage:
    """Nodes are numbered, not named: a slash in a link's name would nest them."""

    def __init__(self, server: viser.ViserServer, scene: Scene) -> None:
        self._api = server.scene
        self._sliding: list[tuple[viser.FrameHandle, Array]] = []
        self._turning: list[tuple[viser.FrameHandle, Array]] = []
        camera = scene.camera
        self._api.set_up_direction(camera.up)
        server.initial_camera.position = camera.eye
        server.initial_camera.look_at = (0.0, 0.0, 0.0)
        server.initial_camera.up = camera.up
        server.initial_camera.fov = camera.field_of_view
        server.initial_camera.near = camera.distance / 30

        # The world moves past a camera at rest, which leaves the viewer free to orbit and zoom.
        undo = camera.rig.rotations.inv()
        self._add_frame("/world", track(-undo.apply(camera.rig.positions), undo))
        self._add_ground(scene)
        for number, part in enumerate(scene.obstacles):
            self._add_part(f"/world/obstacles/{number}", part)
        # Each line lies a little above the last, so that none hides in the ground or in another.
        lift = 0.002 * scene.size
        if scene.reference is not None:
            self._add_line("/world/reference", scene.reference, lift, 7.0, (176, 183, 194))
        for number, trail in enumerate(scene.trails):
            height = lift * (2 + (len(scene.trails) - number) / 2)
            self._add_line(f"/world/trails/{number}", trail, height, 2.5, _rgb(trail.pen.colour))
        self._add_actor("/world/robot", scene.robot, ghostly=False)
        if scene.ghost is not None:
            self._add_actor("/world/ghost", scene.ghost, ghostly=True)

    def show(self, frame: int) -> None:
        for node, positions in self._sliding:
            node.position = positions[frame]
        for node, quaternions in self._turning:
            node.wxyz = quaternions[frame]

    def _add_frame(self, name: str, poses: Track) -> None:
        # Rounded to single precision, a pose takes half the room once compressed.
        positions = poses.positions.astype(np.float32).astype(float)
        quaternions = poses.quaternions.astype(np.float32).astype(float)
        node = self._api.add_frame(
            name, show_axes=False, position=positions[0], wxyz=quaternions[0]
        )
        if np.ptp(positions, axis=0).any():
            self._sliding.append((node, positions))
        if np.ptp(quaternions, axis=0).any():
            self._turning.append((node, quaternions))

    def _add_actor(self, name: str, actor: Actor, ghostly: bool) -> None:
        nodes: dict[str | None, str] = {None: name}
        for number, body in enumerate(actor.bodies):
            node = nodes[body.name] = f"{nodes[body.parent]}/link {number}"
            self._add_frame(node, body.track)
            for index, part in enumerate(body.parts):
                if ghostly:
                    self._add_ghost_part(f"{node}/part {index}", part, actor.plant)
                else:
                    self._add_part(f"{node}/part {index}", part)

    def _add_part(self, name: str, part: Part) -> None:
        red, green, blue, opacity = part.colour
        self._api.add_mesh_simple(
            name,
            part.vertices,
            part.faces,
            color=(round(255 * red), round(255 * green), round(255 * blue)),
            opacity=opacity if opacity < 1 else None,
            receive_shadow=False,
        )

    def _add_ghost_part(self, name: str, part: Part, plant: str) -> None:
        middle = (part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2
        self._api.add_mesh_simple(
            name,
            part.vertices,  # the robot's own arrays, which viser stores once
            part.faces,
            color=_rgb(pen(plant).colour),
            opacity=_GHOST_OPACITY * part.colour[3],
            scale=_GHOST_SWELL,
            position=(1 - _GHOST_SWELL) * middle,
            cast_shadow=False,
            receive_shadow=False,
        )

    def _add_line(
        self, name: str, trail: Trail, lift: float, pixels: float, colour: tuple[int, int, int]
    ) -> None:
        points = trail.points + np.array([0.0, 0.0, lift])
        if len(points) > 1:
            segments = np.stack([points[:-1], points[1:]], axis=1)
            self._api.add_line_segments(
                name, segments, colour, thickness=pixels, thickness_units="screen"
            )

    def _add_ground(self, scene: Scene) -> None:
        ground = scene.ground
        self._api.add_grid(
            "/world/ground",
            *ground.size,
            position=ground.centre,
            cell_size=ground.cell,
            cell_color=(128, 139, 156),
            section_thickness=0.0,  # where its two sets of lines meet, viser draws black
            plane_color=(226, 231, 238),
            plane_opacity=1.0 if ground.solid else 0.0,
            shadow_opacity=0.3,
            fade_distance=1e6 if ground.bounded else 15 * scene.camera.distance,
        )


@contextmanager
def _quiet() -> Iterator[None]:
    # Redirecting stdout would not do: in a notebook, rich writes to the cell instead.
    console = rich.get_console()
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before


def _rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue
