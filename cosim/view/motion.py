"""Recorded configurations as poses at the times of the frames."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.mechanism.description import Joint, Mechanism
from cosim.results.recording import Recording
from cosim.signals import Array

FARTHEST = 1e6  # [m] a run that has diverged is not drawn beyond this
_STROBES_ABOVE = 40.0  # [rad/s] over a radian per frame
_SHOWN_RATE = 9.0  # [rad/s]
_SHOWN_STEP = 0.3  # [rad] per frame: up to ten spokes still seem to turn forwards


@dataclass(frozen=True, eq=False)
class Track:
    """A pose per frame. A quaternion is (w, x, y, z)."""

    positions: Array
    quaternions: Array

    @property
    def rotations(self) -> Rotation:
        return Rotation.from_quat(np.roll(self.quaternions, -1, axis=1))

    def point(self, point: Array) -> Array:
        """Return where a point of the moving frame is in each frame."""
        return np.asarray(self.positions + self.rotations.apply(np.array(point)))


def track(positions: Array, rotations: Rotation) -> Track:
    return Track(positions, np.roll(rotations.as_quat(), 1, axis=1))


def frame_times(duration: float) -> Array:
    """60 frames a second for short runs, 30 up to three minutes, and fewer beyond."""
    steps = min(60 * duration, max(1200, 30 * duration), 5400)
    return np.linspace(0.0, duration, int(np.ceil(steps)) + 1)


def rotor_rates(mechanism: Mechanism, run: Recording) -> dict[str, float]:
    """Return the peak rate [rad/s] of each joint that would strobe, and may be drawn slower.

    Slowing a joint must misplace nothing, so it carries one link, balanced on the axis.
    """
    t, configuration = _drawable(run)
    parents = {joint.parent for joint in mechanism.joints}
    rates = {}
    for joint, angle in zip(mechanism.movable_joints, configuration[:, 7:].T, strict=True):
        if joint.kind != "revolute" or joint.limits or joint.child in parents:
            continue
        inertia = mechanism.link(joint.child).inertia
        offset = np.linalg.norm(np.cross(inertia.com, joint.axis))
        peak = float(np.abs(_rates(joint, t, angle)).max(initial=0.0))
        if peak > _STROBES_ABOVE and offset < 2e-3:
            rates[joint.name] = peak
    return rates


def local_tracks(
    mechanism: Mechanism, run: Recording, times: Array, slowed: frozenset[str] = frozenset()
) -> dict[str, Track]:
    """Return each link's poses in its parent's frame. A run that has ended holds its last pose."""
    t, configuration = _drawable(run)
    # q and -q are one attitude, but halfway between them is none.
    turns = np.sum(configuration[1:, 3:7] * configuration[:-1, 3:7], axis=1)
    configuration[1:, 3:7] *= np.cumprod(np.where(turns < 0, -1.0, 1.0))[:, None]
    limit = _SHOWN_STEP / max(np.diff(times).max(initial=0.0), _SHOWN_STEP / _SHOWN_RATE)
    for joint, angle in zip(mechanism.movable_joints, configuration[:, 7:].T, strict=True):
        if joint.name in slowed:
            shown = np.clip(_rates(joint, t, angle), -limit, limit)
            angle[1:] = angle[0] + np.cumsum(shown * np.diff(t))
    sampled = np.column_stack([np.interp(times, t, column) for column in configuration.T])

    attitude = sampled[:, 3:7] / np.linalg.norm(sampled[:, 3:7], axis=1, keepdims=True)
    tracks = {mechanism.root: Track(sampled[:, :3], attitude)}
    values = dict(zip(mechanism.movable_joints, sampled[:, 7:].T, strict=True))
    for joint in mechanism.descent:
        travel = np.outer(values.get(joint, np.zeros(len(times))), joint.axis)
        none = np.zeros_like(travel)
        slide, turn = (travel, none) if joint.kind == "prismatic" else (none, travel)
        tracks[joint.child] = track(
            slide @ joint.origin.rotation.T + joint.origin.position,
            Rotation.from_matrix(joint.origin.rotation.copy()) * Rotation.from_rotvec(turn),
        )
    return tracks


def world_tracks(mechanism: Mechanism, local: dict[str, Track]) -> dict[str, Track]:
    """Return each link's poses in the world."""
    tracks = {mechanism.root: local[mechanism.root]}
    for joint in mechanism.descent:
        parent, child = tracks[joint.parent], local[joint.child]
        tracks[joint.child] = track(
            parent.point(child.positions), parent.rotations * child.rotations
        )
    return tracks


def _rates(joint: Joint, t: Array, angle: Array) -> Array:
    # A model need not keep the angle of a rotor whose rate is held.
    if joint.held_rate is not None:
        return np.full(len(t) - 1, joint.held_rate)
    return np.diff(angle) / np.diff(t)


def _drawable(run: Recording) -> tuple[Array, Array]:
    """Return a copy of the samples, less those in which the run had blown up."""
    sound = (np.abs(run.configuration[:, :3]) < FARTHEST).all(axis=1)
    sound &= (np.abs(run.configuration) < 1e12).all(axis=1)
    if not sound.any():
        return np.zeros(1), np.eye(1, run.configuration.shape[1], 3)
    return run.t[sound], run.configuration[sound]
