"""Plays a recorded scene on a viser server, live or into an HTML file."""

from dataclasses import replace

import numpy as np
import viser

from cosim.display.browser.server import local_server
from cosim.display.browser.stage import Stage, move, rgb
from cosim.display.scene.motion import track
from cosim.display.scene.scene import Scene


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
        self.stage = stage = Stage(server, scene.layout)
        stage.look(scene.camera)
        # The world moves past a camera at rest, which leaves the viewer free to orbit and zoom.
        undo = scene.camera.rig.rotations.inv()
        self._world_track = track(-undo.apply(scene.camera.rig.positions), undo)
        if scene.reference is not None:
            stage.add_line(
                scene.reference.points, 2.0, rgb(scene.reference.pen.colour), dashed=True
            )
        for trail in reversed(scene.trails):
            stage.add_line(trail.points, 2.5, rgb(trail.pen.colour))
        self._robots = [(stage, actor) for actor in (scene.robot, scene.ghost) if actor is not None]
        for _, actor in self._robots:
            stage.add_robot(actor.plant, ghost=actor is scene.ghost)
        self.show(0)

    def add_overlay(self, scene: Scene, colour: str) -> None:
        """Add the robot of another scene with the same times, as a ghost with its trail."""
        bare = replace(scene.layout, obstacles=(), writings=())
        stage = Stage(
            self._server, bare, f"{self.stage.root}/overlay {len(self._robots)}", ground=False
        )
        stage.add_robot(scene.robot.plant, ghost=True, colour=colour)
        self.stage.add_line(scene.trails[0].points, 2.5, rgb(colour))
        self._robots.append((stage, scene.robot))

    def show(self, frame: int) -> None:
        move(self.stage.world, self._world_track, frame)
        for stage, actor in self._robots:
            stage.place(actor.plant, {body.name: body.track for body in actor.bodies}, frame)
        self.stage.show_ink([gone > self._scene.times[frame] for gone in self._scene.erasures])
