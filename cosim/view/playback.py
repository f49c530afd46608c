"""A recorded scene played on a stage."""

import numpy as np
import viser

from cosim.view.motion import track
from cosim.view.scene import Scene
from cosim.view.stage import Stage, local_server, move, rgb

_REFERENCE = (176, 183, 194)


def replay_html(scene: Scene) -> str:
    """Return a whole HTML document that plays the scene offline."""
    with local_server() as server:
        playback = Playback(server, scene)
        recorder = server.get_scene_serializer()
        for frame, pause in enumerate(np.diff(scene.times).tolist(), start=1):
            recorder.insert_sleep(pause)
            playback.show(frame)
        return recorder.as_html()


class Playback:
    """Shows the frames of a scene in any order."""

    def __init__(self, server: viser.ViserServer, scene: Scene) -> None:
        self._scene = scene
        self.stage = stage = Stage(server, scene.layout)
        stage.look(scene.camera)
        # The world moves past a camera at rest, which leaves the viewer free to orbit and zoom.
        undo = scene.camera.rig.rotations.inv()
        self._passing = track(-undo.apply(scene.camera.rig.positions), undo)
        if scene.reference is not None:
            stage.add_line(scene.reference.points, 7.0, _REFERENCE)
        for trail in reversed(scene.trails):
            stage.add_line(trail.points, 2.5, rgb(trail.pen.colour))
        self._tracks = {}
        for actor in filter(None, (scene.robot, scene.ghost)):
            stage.add_robot(actor.plant, ghost=actor is scene.ghost)
            self._tracks[actor.plant] = {body.name: body.track for body in actor.bodies}
        self.show(0)

    def show(self, frame: int) -> None:
        move(self.stage.world, self._passing, frame)
        for plant, tracks in self._tracks.items():
            self.stage.place(plant, tracks, frame)
        self.stage.show_ink([gone > self._scene.times[frame] for gone in self._scene.erasures])
