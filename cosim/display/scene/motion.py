"""Converts recorded configurations to link poses at the times of the frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.mechanism.decor import Tie
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint

FARTHEST = 1e6  # [m] a run that has diverged is not drawn beyond this
STROBES_ABOVE = 40.0  # [rad/s] over a radian per frame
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
    """The frames' times: 60 a second up to 10 s, 30 from 20 s to three minutes, then fewer."""
    steps = min(60 * duration, max(600, 30 * duration), 5400)
    return np.linspace(0.0, duration, int(np.ceil(steps)) + 1)


def may_be_slowed(mechanism: Mechanism, joint: Joint) -> bool:
    """Whether a joint can be drawn slower unnoticed: it carries one link, balanced on its axis."""
    carries = any(other.parent == joint.child for other in mechanism.joints)
    carries |= any(isinstance(d, Tie) and joint.child in (d.link, d.other) for d in mechanism.decor)
    offset = float(np.linalg.norm(np.cross(mechanism.link(joint.child).inertia.com, joint.axis)))
    return joint.kind == "revolute" and not joint.limits and not carries and offset < 2e-3


def held_rotors(mechanism: Mechanism) -> list[str]:
    """Return the joints whose prescribed rate is high enough to strobe."""
    fast = [joint for joint in mechanism.joints if abs(joint.held_rate or 0.0) > STROBES_ABOVE]
    return [joint.name for joint in fast if may_be_slowed(mechanism, joint)]


def rotor_rates(mechanism: Mechanism, run: Recording) -> dict[str, float]:
    """Return the peak rate [rad/s] of each joint that would strobe, and may be drawn slower."""
    t, configuration = _drawable(run)
    rates = {}
    for joint, angle in zip(mechanism.movable_joints, configuration[:, 7:].T, strict=True):
        peak = float(np.abs(_rates(joint, t, angle)).max(initial=0.0))
        if peak > STROBES_ABOVE and may_be_slowed(mechanism, joint):
            rates[joint.name] = peak
    return rates


def shown_rate(frame: float) -> float:
    """Return the rate [rad/s] at which a slowed joint is drawn, with frames this long [s]."""
    return _SHOWN_STEP / max(frame, _SHOWN_STEP / _SHOWN_RATE)


def local_tracks(
    mechanism: Mechanism, run: Recording, times: Array, slowed: frozenset[str] = frozenset()
) -> dict[str, Track]:
    """Return each link's poses in its parent's frame."""
    return tracks_of(mechanism, sampled(mechanism, run, times, slowed))


def sampled(mechanism: Mechanism, run: Recording, times: Array, slowed: frozenset[str]) -> Array:
    """Return a configuration for each of `times`. A run that has ended holds its last."""
    t, configuration = _drawable(run)
    # q and -q are the same attitude, but interpolating between them passes through zero.
    turns = np.sum(configuration[1:, 3:7] * configuration[:-1, 3:7], axis=1)
    configuration[1:, 3:7] *= np.cumprod(np.where(turns < 0, -1.0, 1.0))[:, None]
    limit = shown_rate(np.diff(times).max(initial=0.0))
    for joint, angle in zip(mechanism.movable_joints, configuration[:, 7:].T, strict=True):
        if joint.name in slowed:
            shown = np.clip(_rates(joint, t, angle), -limit, limit)
            angle[1:] = angle[0] + np.cumsum(shown * np.diff(t))
    return np.column_stack([np.interp(times, t, column) for column in configuration.T])


def tracks_of(mechanism: Mechanism, configurations: Array) -> dict[str, Track]:
    """Return each link's poses in its parent's frame, one for each row."""
    attitude = configurations[:, 3:7] / np.linalg.norm(configurations[:, 3:7], axis=1)[:, None]
    tracks = {mechanism.root: Track(configurations[:, :3], attitude)}
    values = dict(zip(mechanism.movable_joints, configurations[:, 7:].T, strict=True))
    for joint in mechanism.descent:
        travel = np.outer(values.get(joint, np.zeros(len(configurations))), joint.axis)
        none = np.zeros_like(travel)
        slide, turn = (travel, none) if joint.kind == "prismatic" else (none, travel)
        tracks[joint.child] = track(
            slide @ joint.origin.rotation.T + joint.origin.position,
            Rotation.from_matrix(joint.origin.rotation.copy()) * Rotation.from_rotvec(turn),
        )
    return tracks


def world_tracks(mechanism: Mechanism, local: dict[str, Track]) -> dict[str, Track]:
    """Return each link's poses in the world. Any other track has no parent, and is kept."""
    tracks = dict(local)
    for joint in mechanism.descent:
        parent, child = tracks[joint.parent], local[joint.child]
        tracks[joint.child] = track(
            parent.point(child.positions), parent.rotations * child.rotations
        )
    return tracks


def is_sound(configurations: Array) -> NDArray[np.bool_]:
    """Return a mask of the rows from before a run diverged."""
    near = (np.abs(configurations[:, :3]) < FARTHEST).all(axis=1)
    return np.asarray(near & (np.abs(configurations) < 1e12).all(axis=1))


def _rates(joint: Joint, t: Array, angle: Array) -> Array:
    # A model need not keep the angle of a rotor whose rate is held.
    if joint.held_rate is not None:
        return np.full(len(t) - 1, joint.held_rate)
    return np.diff(angle) / np.diff(t)


def _drawable(run: Recording) -> tuple[Array, Array]:
    """Return a copy of the samples, less those in which the run had blown up."""
    sound = is_sound(run.configuration)
    if not sound.any():
        return np.zeros(1), np.eye(1, run.configuration.shape[1], 3)
    return run.t[sound], run.configuration[sound]
