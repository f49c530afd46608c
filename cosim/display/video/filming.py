"""Chooses the times of a video's frames, and builds the scene for them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Slerp

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.display.scene.motion import track
from cosim.display.scene.scene import Scene, build_scene
from cosim.display.video.arrows import arrows_of
from cosim.display.video.painter import Film
from cosim.display.video.strip import draw_strip
from cosim.results.result import Result

_MOST_FRAMES = 200_000
_MOST_STRETCH = 15.0  # any more could draw a rotor faster than it turns


def duration_of(result: Result) -> float:
    """The duration of the longest run [s]."""
    return max(run.duration for run in result.runs.values())


def clip_times(start: float, end: float, fps: float, speed: float) -> Array:
    count = math.floor((end - start) * fps / speed + 1e-6) + 1
    if count > _MOST_FRAMES:
        raise InputError(
            f"that is {count} frames, and the most is {_MOST_FRAMES}. Raise the speed, or choose "
            "a part with start and end."
        )
    return start + np.arange(count) * speed / fps


def film_of(
    result: Result,
    times: Array,
    size: tuple[int, int],
    *,
    speed: float = 1.0,
    zoom: float = 1.0,
    plots: bool = False,
    signals: Sequence[str] | None = None,
    captions: bool = True,
    follow: str | None = None,
    forces: Sequence[str] | None = None,
) -> Film:
    """`forces` are the kinds to draw. If it is empty, they are all that the result holds."""
    span = (times[0], times[-1]) if len(times) > 1 else (0.0, duration_of(result) or 1.0)
    strip = draw_strip(result, signals, span, size) if plots or signals else None
    scene = _excerpt(result.drawn(), times, speed, follow)
    arrows = None if forces is None else arrows_of(result, times, scene.site, forces)
    return Film(scene, size, zoom, speed, strip, captions, arrows)


def _excerpt(result: Result, times: Array, speed: float, follow: str | None) -> Scene:
    """The scene of the whole run, with its camera and ground, at these times only."""
    # Rotors are slowed by playback time. By simulated time, slow motion would all but stop them.
    stretch = float(np.clip(1 / speed, 1, _MOST_STRETCH))
    runs = {
        plant: replace(run, data=np.column_stack([stretch * run.t, run.data[:, 1:]]))
        for plant, run in result.runs.items()
    }
    whole = build_scene(result).following(follow)
    acted = build_scene(replace(result, runs=runs), stretch * times).following(follow)
    camera = acted.camera
    if len(whole.times) > 1:
        rig, within = whole.camera.rig, np.clip(times, 0.0, whole.times[-1])
        positions = np.column_stack([np.interp(within, whole.times, x) for x in rig.positions.T])
        rig = track(positions, Slerp(whole.times, rig.rotations)(within))
        camera = replace(whole.camera, rig=rig)
    members = tuple(
        replace(
            member,
            robot=now.robot,
            ghost=now.ghost,
            middles=now.middles,
            slowed={joint: rate for joint, rate in member.slowed.items() if joint in now.slowed},
        )
        for member, now in zip(whole.members, acted.members, strict=True)
    )
    return replace(whole, times=times, members=members, ties=acted.ties, camera=camera)
