"""Takes the overhead camera's frames, when they are asked for, from what the loops recorded."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosim.analysis.sweeping import Specks, eraser_path, link_frames
from cosim.base.bitmap import Mask
from cosim.base.signals import Array
from cosim.control.camera import Camera, CameraSettings, Frame
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations


@dataclass(eq=False)
class Subject:
    """A robot in view."""

    robot: Robot
    rate: float  # [Hz] of its samples
    start: Sequence[float]  # its measurements
    rows: Callable[[int], Array]  # its samples from this one on, measurements first
    # Its configuration if its run has ended but it may have moved since, or else None.
    adrift: Callable[[], Array | None] = lambda: None

    def __post_init__(self) -> None:
        self._taken = 0
        self._last = configurations(self.robot, np.array([self.start], dtype=float))

    def moves_before(self, t: float) -> tuple[Array, Array]:
        """The times and configurations since the last call, after the last one that it gave."""
        wanted = max(0, math.ceil(t * self.rate - 1e-6) - self._taken)
        measured = self.rows(self._taken)[:wanted, : len(self.robot.measurements)]
        moves = self._last
        if len(measured):
            moves = np.vstack([moves, configurations(self.robot, np.ascontiguousarray(measured))])
        times = np.arange(self._taken - 1, self._taken + len(measured)) / self.rate
        self._taken, self._last = self._taken + len(measured), moves[-1:]
        return times, moves

    def outline(self) -> Array:
        """Points of the surface whose convex hull is what it hides."""
        now = self.adrift()
        placed = self._last if now is None else now[None]
        (frames,) = link_frames(self.robot.mechanism, tuple(self._corners), placed)
        pairs = zip(frames, self._corners.values(), strict=True)
        return np.vstack([np.empty((0, 2)), *(corners @ frame[:2].T for frame, corners in pairs)])

    @cached_property
    def _corners(self) -> dict[str, Array]:
        """Of each link as it is drawn, with a fourth coordinate of 1."""
        # Imported late: the libraries for meshes are slow to load.
        from scipy.spatial import ConvexHull

        from cosim.mechanism.meshing import placed, to_trimesh

        found = {}
        for link in self.robot.drawn().links:
            if shapes := link.visuals or link.collisions:
                points = np.vstack(
                    [placed(to_trimesh(s.geometry), s.pose).vertices for s in shapes]
                )
                corners = points[ConvexHull(points, qhull_options="QJ").vertices]
                found[link.name] = np.column_stack([corners, np.ones(len(corners))])
        return found


class Overhead:
    """A frame shows each robot's last sample before it, so the robots' order does not matter."""

    def __init__(
        self,
        settings: CameraSettings,
        subjects: Callable[[], Sequence[Subject]],
        clock: Callable[[], float],
    ) -> None:
        self.camera, self._clock, self._find = Camera(settings, self._latest), clock, subjects
        self._frame: Frame | None = None

    @cached_property
    def _subjects(self) -> Sequence[Subject]:
        return self._find()

    @cached_property
    def _ink(self) -> tuple[Specks, Mask, tuple[Array, Array]]:
        """The specks, those of them that are in view, and the row and column of each of those."""
        inks = (ink for each in self._subjects for ink in each.robot.sweeps)
        specks, camera = Specks(next(ink for ink in inks if ink.signal == "erased")), self.camera
        rows = np.round((camera.y[0] - specks.y) / camera.resolution).astype(int)
        columns = np.round((specks.x - camera.x[0]) / camera.resolution).astype(int)
        seen = specks.inked & (rows >= 0) & (rows < len(camera.y))
        seen &= (columns >= 0) & (columns < len(camera.x))
        return specks, seen, (rows[seen], columns[seen])

    def _latest(self) -> Frame:
        t = math.floor(self._clock() * self.camera.rate + 1e-6) / self.camera.rate
        if self._frame is None or self._frame.t != t:
            self._frame = self._take(t)
        return self._frame

    def _take(self, t: float) -> Frame:
        specks, seen, (rows, columns) = self._ink
        ink, hidden = np.zeros((2, len(self.camera.y), len(self.camera.x)), dtype=bool)
        for each in self._subjects:
            times, moves = each.moves_before(t)
            for tool in (tool for tool in each.robot.sweeps if tool.signal == "erased"):
                specks.sweep(tool, times, eraser_path(each.robot.mechanism, tool, moves))
            self._hide(hidden, each.outline())
        left = specks.gone[seen] == math.inf
        ink[rows[left], columns[left]] = True
        ink &= ~hidden
        ink.flags.writeable = hidden.flags.writeable = False
        return Frame(t, ink, hidden)

    def _hide(self, hidden: Mask, outline: Array) -> None:
        from scipy.spatial import ConvexHull  # late, as it is slow to load

        if not len(outline) or not (np.abs(outline) < 1e6).all():
            return
        x, y = self.camera.x, self.camera.y
        low, high = outline.min(axis=0), outline.max(axis=0)
        columns, rows = (x >= low[0]) & (x <= high[0]), (y >= low[1]) & (y <= high[1])
        a, b, c = ConvexHull(outline, qhull_options="QJ").equations.T
        beyond = a * x[columns, None] + b * y[rows, None, None] + c
        hidden[np.ix_(rows, columns)] |= (beyond <= 0).all(axis=2)


def live_camera(
    offered: Mapping[str, object],
    subjects: Callable[[], Sequence[Subject]],
    clock: Callable[[], float],
) -> dict[str, object]:
    """A camera on these robots, in place of any that is offered and shows nothing yet."""
    camera = offered.get("camera")
    if not isinstance(camera, Camera) or camera.source:
        return {}
    return {"camera": Overhead(camera.settings, subjects, clock).camera}
