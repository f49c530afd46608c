"""PyBullet's own window, in a process of its own.

PyBullet ends its process when it cannot open a window or loses one. Here that costs no run, and
the window only draws: the world that is simulated never hears of it.
"""

import os
import queue
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cosim.base.errors import InputError
from cosim.base.processes import Worker, WorkerError
from cosim.plants.bullet import bullet

_INSTEAD = "Use --live, which needs only a browser."


class Look(NamedTuple):
    """Triangles of one colour that move with a body, or stand still if that is None."""

    body: int | None
    vertices: list[list[float]]
    normals: list[list[float]]
    indices: list[int]
    colour: Sequence[float]


class View(NamedTuple):
    up_axis: int
    distance: float
    yaw: float  # [deg]
    pitch: float  # [deg]


class Frame(NamedTuple):
    poses: list[tuple[list[float], list[float]]]  # by body; a quaternion is (x, y, z, w)
    target: list[float]


def check_display() -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError(f"--gui needs a display, and DISPLAY is not set. {_INSTEAD}")


class Window:
    """`show` never waits: a window that is slow, or closed, misses frames."""

    def __init__(self, looks: Sequence[Look], view: View) -> None:
        check_display()
        self._worker, self.is_open = Worker(_Drawing(looks, view)), True
        self._frames: queue.Queue[Frame] = queue.Queue(maxsize=1)
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._draw(None)
        if not self.is_open:
            self.close()
            raise InputError(
                f"PyBullet could not open an OpenGL window on this display. {_INSTEAD}"
            )
        self._feeder.start()

    def show(self, frame: Frame) -> None:
        with suppress(queue.Empty):
            self._frames.get_nowait()
        self._frames.put(frame)

    def close(self) -> None:
        self.is_open = False
        self._worker.close()
        if self._feeder.is_alive():
            self._feeder.join()

    def _feed(self) -> None:
        while self.is_open:
            with suppress(queue.Empty):
                self._draw(self._frames.get(timeout=0.1))

    def _draw(self, frame: Frame | None) -> None:
        try:
            self._worker.send(frame)
            self._worker.receive()
        except WorkerError:
            self.is_open = False


class _Drawing:
    """The worker's side: called with None to open the window, and then with each frame."""

    def __init__(self, looks: Sequence[Look], view: View) -> None:
        self._looks, self._view = looks, view
        self._handles: list[tuple[int | None, int]] = []
        self._is_aimed = False

    def __call__(self, frame: Frame | None) -> None:
        if frame is None:
            self._open()
            return
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_SINGLE_STEP_RENDERING, 1)
        for body, handle in self._handles:
            if body is not None:
                bullet.resetBasePositionAndOrientation(handle, *frame.poses[body])
        _, distance, yaw, pitch = self._view
        if self._is_aimed:
            # The camera follows, from wherever the user has dragged it.
            yaw, pitch, distance = bullet.getDebugVisualizerCamera()[8:11]
        bullet.resetDebugVisualizerCamera(distance, yaw, pitch, frame.target)
        self._is_aimed = True

    def _open(self) -> None:
        # PyBullet's window prints its OpenGL details from threads of its own.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sky = " ".join(f"--background_color_{channel}=0.97" for channel in ("red", "green", "blue"))
        bullet.connect(bullet.GUI, options=sky)
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, 0)
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_Y_AXIS_UP, self._view.up_axis == 1)
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 0)
        self._handles = [(look.body, _add(look)) for look in self._looks]
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 1)


def _add(look: Look) -> int:
    shape = bullet.createVisualShape(
        bullet.GEOM_MESH,
        vertices=look.vertices,
        normals=look.normals,
        indices=look.indices,
        rgbaColor=look.colour,
        specularColor=(0.1, 0.1, 0.1),
    )
    return int(bullet.createMultiBody(baseVisualShapeIndex=shape, useMaximalCoordinates=True))
