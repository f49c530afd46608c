"""How much of some ink, or of a field, the robots have swept."""

import math
from collections.abc import Iterable, Mapping, Sequence

import casadi as ca
import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array, Signal
from cosim.mechanism.decor import Ink
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column
from cosim.symbolic.reuse import per_structure

_CELLS = 250  # along each side of a rectangle; a picture has at least as many along its longer one
_NEARLY_ALL = 0.99
_TIME = "_time_99"  # after a share's name, the metric of when it reaches `_NEARLY_ALL`


class Specks:
    """One speck somewhere in each inked cell of a grid, which is indexed along x and then y.

    On a regular grid, a level stroke would take or miss a whole row at once.
    """

    def __init__(self, ink: Ink) -> None:
        self.inked = np.ones((_CELLS, _CELLS), dtype=bool)
        if ink.picture:
            pixels = ink.picture.dark[::-1].T
            finer = math.ceil(_CELLS / max(pixels.shape))
            self.inked = pixels.repeat(finer, axis=0).repeat(finer, axis=1)
        shape = self.inked.shape
        self._cell = np.divide(ink.size, shape)
        self._corner = np.subtract(ink.centre, np.divide(ink.size, 2))
        within = np.indices(shape) + np.random.default_rng(0).random((2, *shape))
        self.x, self.y = within * self._cell[:, None, None] + self._corner[:, None, None]
        self.area = float(self._cell.prod() * self.inked.sum())  # [m²]
        # [s] when each was first swept. A cell without ink was always clean.
        self.gone = np.where(self.inked, math.inf, -math.inf)

    def sweep(self, tool: Ink, t: Array, path: Array) -> None:
        """Move an eraser's face straight from each point of `path` to the next."""
        radius, ends = tool.eraser_width / 2, path[:, :2]
        starts = np.vstack([ends[:1], ends[:-1]])
        down = np.abs(path[:, 2]) < tool.reach
        down[1:] &= down[:-1].copy()
        low = (np.minimum(starts, ends) - radius - self._corner) / self._cell
        high = (np.maximum(starts, ends) + radius - self._corner) / self._cell
        low, high = (np.clip(edge, 0, self.gone.shape) for edge in (np.floor(low), np.ceil(high)))
        for i in np.flatnonzero(down & (high > low).all(axis=1)):
            near = np.s_[int(low[i, 0]) : int(high[i, 0]), int(low[i, 1]) : int(high[i, 1])]
            left = self.gone[near] > t[i]
            if not left.any():
                continue
            dx, dy = self.x[near][left] - starts[i, 0], self.y[near][left] - starts[i, 1]
            step_x, step_y = ends[i] - starts[i]
            along = np.clip((dx * step_x + dy * step_y) / (step_x**2 + step_y**2 or math.inf), 0, 1)
            left[left.copy()] = np.hypot(dx - along * step_x, dy - along * step_y) <= radius
            self.gone[near][left] = t[i]

    def share(self, t: Array) -> Array:
        """Of the specks, that is gone at each of these times."""
        times = np.sort(self.gone[self.inked])
        return np.searchsorted(times, t + 1e-9, side="right") / len(times)


def swept_shares(
    sweepers: Iterable[tuple[Robot, Sequence[Ink], Recording]], t: Array
) -> dict[Signal, Array]:
    """The share of the area that is gone at each of `t`, by signal. Any eraser wipes any ink."""
    tools = [(robot, ink, run) for robot, inks, run in sweepers for ink in inks]
    patches = {ink.patch: (ink.signal, Specks(ink)) for _, ink, _ in tools}.values()
    for robot, tool, run in tools:
        path = eraser_path(robot.mechanism, tool, run.configuration)
        for name, specks in patches:
            if name == tool.signal:
                specks.sweep(tool, run.t, path)
    shares = {}
    for signal in share_signals(ink for _, ink, _ in tools):
        own = [specks for name, specks in patches if name == signal.name]
        areas = [specks.area / own[0].area for specks in own]
        shares[signal] = np.average([specks.share(t) for specks in own], axis=0, weights=areas)
    return shares


def share_signals(inks: Iterable[Ink]) -> tuple[Signal, ...]:
    return tuple(dict.fromkeys(Signal(ink.signal, "1", "diagnostic") for ink in inks))


def sweep_units(inks: Iterable[Ink]) -> dict[str, str]:
    """Of the metrics that `sweep_metrics` gives."""
    ends = {"_final": "1", _TIME: "s"}
    return {ink.signal + end: unit for ink in inks for end, unit in ends.items()}


def sweep_metrics(
    t: Array, shares: Mapping[Signal, Array]
) -> tuple[dict[str, float], dict[str, str]]:
    """Each share's last value and when it reached 99 %; then why any of those is missing."""
    metrics, unmeasured = {}, {}
    for signal, share in shares.items():
        name = signal.name
        metrics[f"{name}_final"] = last = float(share[-1])
        if last >= _NEARLY_ALL:
            metrics[name + _TIME] = float(t[np.argmax(share >= _NEARLY_ALL)])
        else:
            unmeasured[name + _TIME] = f"only {math.floor(1000 * last) / 10:g} % was {name}"
    return metrics, unmeasured


def eraser_path(mechanism: Mechanism, ink: Ink, configurations: Array) -> Array:
    """Where the middle of the eraser's face is in each configuration."""
    frames = link_frames(mechanism, (ink.eraser,), configurations)[:, 0]
    return np.asarray(frames @ np.append(ink.face, 1.0))


def link_frames(mechanism: Mechanism, links: tuple[str, ...], configurations: Array) -> Array:
    """For each configuration and link, its rotation beside its position: 3 × 4."""
    columns = _frames(mechanism, links).each_row(np.ascontiguousarray(configurations))
    return columns.reshape(len(configurations), len(links), 4, 3).swapaxes(2, 3)


@per_structure
def _frames(mechanism: Mechanism, links: tuple[str, ...]) -> Buffered:
    names = [joint.name for joint in mechanism.movable_joints]
    q = ca.SX.sym("q", 7 + len(names))
    joints = {name: q[7 + index] for index, name in enumerate(names)}
    root = State(position=q[:3], quaternion=q[3:7]).root
    motion = Motion(rigid_tree(mechanism), root, joints, dict.fromkeys(names, 0.0))
    frames = (motion.link(link) for link in links)
    return Buffered([q], [column(ca.vec(ca.horzcat(f.rotation, f.position)) for f in frames)])
