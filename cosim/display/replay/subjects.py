"""What the replay's camera can be put on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.display.scene.camera import TEAM_ASPECT, Camera, aim, overview
from cosim.display.scene.motion import track
from cosim.display.scene.scene import Scene
from cosim.mechanism.pose import Vector, vector


@dataclass(frozen=True, eq=False)
class Subject:
    """From the side or the top, the view is fitted to `box`: half sizes [m] about its target.

    The camera's own distance suits a picture of this `aspect` or wider. With 0, the box decides.
    """

    name: str
    camera: Camera
    box: Vector | None = None
    aspect: float = 1.0


def subjects_of(scenes: Mapping[str, Scene]) -> list[Subject]:
    """The first is the default. `scenes` are by their results' names, or one by ""."""
    found = []
    for name, scene in scenes.items():
        if not scene.site.is_team:
            own = scene.members[0]
            camera = aim(scene.site.world, scene.times, own.middles, scene.size, own.bounds, True)
            found.append(Subject(name or "The robot", camera))
            continue
        if scene.camera.follows:
            spread = np.array([each.middles for each in scene.members]) - scene.camera.rig.positions
            box = vector(np.abs(spread).max(axis=(0, 1)) + scene.size)
            found.append(Subject(name or "The team", scene.camera, box, TEAM_ASPECT))
        prefix = name and f"{name}: "
        found += [Subject(prefix + member.name, member.camera) for member in scene.members]
    shown = list(scenes.values())
    return [*found, _course(shown)] if shown[0].camera.follows else [_course(shown), *found]


def _course(scenes: Sequence[Scene]) -> Subject:
    main, name = scenes[0], "The whole course"
    points = np.vstack(
        [
            *(member.bounds for scene in scenes for member in scene.members),
            *(trail.points for scene in scenes for trail in scene.references),
            *(writing.quads[:, 0] for writing in main.site.writings),
        ]
    )
    if len(scenes) == 1 and not main.camera.follows:
        camera, aspect = main.camera, TEAM_ASPECT if main.site.is_team else 1.0
    else:
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        eye = vector(overview(main.site.world, points - middle, main.size))
        rig = track(middle[None], Rotation.identity(1))
        camera, aspect = Camera(rig, eye, main.camera.up, follows=False), 0.0
    box = np.abs(points - camera.rig.positions[0]).max(axis=0) + 0.1 * main.size
    return Subject(name, camera, vector(box), aspect)
