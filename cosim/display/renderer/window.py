"""PyBullet's own window, in a process of its own.

PyBullet ends its process when it cannot open a window or loses one. Here that costs no run, and
the window only draws: the world that is simulated never hears of it.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from cosim.base.errors import InputError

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
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._frames: queue.Queue[Frame] = queue.Queue(maxsize=1)
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        if not self._send((looks, view)):
            self.close()
            raise InputError(
                f"PyBullet could not open an OpenGL window on this display. {_INSTEAD}"
            )
        self._feeder.start()

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def show(self, frame: Frame) -> None:
        with suppress(queue.Empty):
            self._frames.get_nowait()
        self._frames.put(frame)

    def close(self) -> None:
        self._process.kill()
        if self._feeder.is_alive():
            self._feeder.join()
        with suppress(OSError):
            self._process.__exit__(None, None, None)

    def _feed(self) -> None:
        while self.is_open:
            with suppress(queue.Empty):
                self._send(self._frames.get(timeout=0.1))

    def _send(self, message: object) -> bool:
        """Return whether the window has drawn it."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return bool(self._process.stdout.read(1))
        except OSError:
            return False


def serve() -> None:
    """The window's side: draw each message from standard input, and answer with a byte."""
    answers = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    from cosim.plants.bullet import bullet

    looks, view = pickle.load(sys.stdin.buffer)
    sky = " ".join(f"--background_color_{channel}=0.97" for channel in ("red", "green", "blue"))
    bullet.connect(bullet.GUI, options=sky)
    bullet.configureDebugVisualizer(bullet.COV_ENABLE_GUI, 0)
    bullet.configureDebugVisualizer(bullet.COV_ENABLE_Y_AXIS_UP, view.up_axis == 1)
    bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 0)
    made = [(look.body, _add(bullet, look)) for look in looks]
    bullet.configureDebugVisualizer(bullet.COV_ENABLE_RENDERING, 1)
    angles = view[1:]
    while True:
        os.write(answers, b".")
        frame = pickle.load(sys.stdin.buffer)
        bullet.configureDebugVisualizer(bullet.COV_ENABLE_SINGLE_STEP_RENDERING, 1)
        for body, number in made:
            if body is not None:
                bullet.resetBasePositionAndOrientation(number, *frame.poses[body])
        if not angles:
            # The camera follows, from wherever the user has dragged it.
            yaw, pitch, distance = bullet.getDebugVisualizerCamera()[8:11]
            angles = distance, yaw, pitch
        bullet.resetDebugVisualizerCamera(*angles, frame.target)
        angles = ()


def _add(bullet: Any, look: Look) -> int:
    shape = bullet.createVisualShape(
        bullet.GEOM_MESH,
        vertices=look.vertices,
        normals=look.normals,
        indices=look.indices,
        rgbaColor=look.colour,
        specularColor=(0.1, 0.1, 0.1),
    )
    return int(bullet.createMultiBody(baseVisualShapeIndex=shape, useMaximalCoordinates=True))
