"""Plays a recorded scene on a viser server, live or into an HTML file."""

from dataclasses import replace

import numpy as np
import viser

from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.display.browser.server import local_server
from cosim.display.browser.stage import Stage, move, rgb
from cosim.display.scene.camera import Camera
from cosim.display.scene.motion import track
from cosim.display.scene.scene import Actor, Scene
from cosim.display.scene.site import caption

_MOST_POINTS = 30_000  # of all trails together


def replay_html(scene: Scene) -> str:
    """Return a whole HTML document that plays the scene offline."""
    with local_server() as server:
        playback = Playback(server, scene)
        recorder = server.get_scene_serializer()
        # As one batch, or the server's thread would wake for every pose.
        with server.atomic():
            for frame, pause in enumerate(np.diff(scene.times).tolist(), start=1):
                recorder.insert_sleep(pause)
                playback.show(frame)
        return recorder.as_html()


class Playback:
    """Shows the frames of a scene in any order."""

    def __init__(self, server: viser.ViserServer, scene: Scene) -> None:
        self._server, self._scene = server, scene
        self.stage = stage = Stage(server, scene.site)
        self.look(scene.camera)
        self._stride = -(-sum(len(t.t) for t in scene.trails + scene.references) // _MOST_POINTS)
        for wanted in scene.references:
            stage.add_line(self._thinned(wanted.points), 2.0, rgb(wanted.pen.colour), dashed=True)
        for trail in reversed(scene.trails):
            stage.add_line(self._thinned(trail.points), 2.5, rgb(trail.pen.colour))
        self._actors: list[tuple[Stage, Actor]] = []
        for actor in scene.solids:
            self._add(stage, actor, None)
        for actor in scene.ghosts:
            self._add(stage, actor, pen(actor.plant).colour)
        self.show(0)

    def look(self, camera: Camera) -> None:
        self.stage.look(camera)
        # The world moves past a camera at rest, which leaves the viewer free to orbit and zoom.
        undo = camera.rig.rotations.inv()
        self._world_track = track(-undo.apply(camera.rig.positions), undo)

    def add_overlay(self, scene: Scene, colour: str) -> None:
        """Add the robots of another scene with the same times, as ghosts with their trails."""
        bare = replace(scene.site, obstacles=(), writings=())
        stage = Stage(
            self._server, bare, f"{self.stage.root}/overlay {len(self._actors)}", ground=False
        )
        for actor in scene.solids:
            self._add(stage, actor, colour)
        for member in scene.members:
            self.stage.add_line(self._thinned(member.trails[0].points), 2.5, rgb(colour))

    def show(self, frame: int) -> None:
        scene, t = self._scene, self._scene.times[frame]
        move(self.stage.world, self._world_track, frame)
        for stage, actor in self._actors:
            stage.place(actor, {body.name: body.track for body in actor.bodies}, frame)
        for member in scene.members if scene.site.is_team else ():
            text = caption(member.name, member.stop, t)
            self.stage.label(member.name, text, member.middles[frame])
        self.stage.show_ink([gone > t for gone in scene.erasures])

    def _add(self, stage: Stage, actor: Actor, ghost: str | None) -> None:
        stage.add_robot(actor, actor.bodies, ghost)
        self._actors.append((stage, actor))

    def _thinned(self, points: Array) -> Array:
        return np.vstack([points[: -1 : max(1, self._stride)], points[-1:]])
