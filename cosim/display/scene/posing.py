"""The poses of a layout's bodies, from a whole recording or from a live run."""

from collections.abc import Mapping

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.display.scene import motion
from cosim.display.scene.layout import Layout
from cosim.display.scene.motion import Track
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.rotor import Rotor

_PROPELLER_RATE = 24.0  # [rad/s] as drawn at full thrust
_PROPELLER_STEP = 0.8  # [rad] per frame: two blades still seem to turn forwards


def recorded_tracks(
    layout: Layout, run: Recording, times: Array, slowed: frozenset[str] = frozenset()
) -> dict[str, Track]:
    """Return each body's poses in its parent's frame, at any increasing `times`."""
    frame = np.diff(times).max(initial=0.0)
    angles = []
    for thruster in layout.thrusters:
        turns = np.broadcast_to(_propeller_rate(thruster, run, frame), run.t.shape)[:-1] * np.diff(
            run.t
        )
        angles.append(np.interp(times, run.t, np.append(0.0, np.cumsum(turns))))
    configurations = motion.sampled(layout.mechanism, run, times, slowed)
    return _tracks(layout, np.column_stack([configurations, *angles]))


def _tracks(layout: Layout, configurations: Array) -> dict[str, Track]:
    tracks = motion.tracks_of(layout.skeleton, configurations)
    placed = motion.world_tracks(layout.skeleton, tracks) if layout.riggings else {}
    for rigging in layout.riggings:
        tracks |= rigging.tracks(placed)
    return tracks


def erasures(layout: Layout, run: Recording) -> tuple[Array, ...]:
    """Return, for each writing, when each of its strokes is wiped; infinity if never."""
    if not layout.writings:
        return ()
    # A robot that has stopped may drift on, but what it passes is not counted as swept.
    t = motion.frame_times(min(run.duration, run.stop.time))
    placed = motion.world_tracks(layout.mechanism, motion.local_tracks(layout.mechanism, run, t))
    return tuple(
        writing.erasure(t, placed[writing.ink.eraser].point(np.array(writing.ink.face)))
        for writing in layout.writings
    )


class LiveAnimator:
    """Poses a layout frame by frame during a live run. An earlier time resets it and its ink."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._joints = layout.mechanism.movable_joints
        self._rotors = [motion.may_be_slowed(layout.mechanism, joint) for joint in self._joints]
        self.reset()

    def reset(self) -> None:
        self._t = -np.inf
        self._true = np.zeros(len(self._joints))
        self._shown = np.zeros(len(self._joints))
        self._blades = np.zeros(len(self._layout.thrusters))
        self._faces: list[Array] = []
        # For each writing, the strokes that are left.
        self.inked = [np.ones(len(each.middles), dtype=bool) for each in self._layout.writings]

    def pose(self, t: float, configuration: Array, values: Mapping[str, float]) -> dict[str, Track]:
        """Return each body's one pose in its parent's frame, or nothing if the run has blown up.

        `values` are signals by name. Propellers read `NAME_level`, or else `NAME_command`.
        """
        if not motion.is_sound(configuration[None])[0]:
            return {}
        if t < self._t:
            self.reset()
        elapsed = t - self._t if np.isfinite(self._t) else 0.0
        turns = configuration[7:] - self._true
        for index, joint in enumerate(self._joints):
            if elapsed and self._rotors[index]:
                rate = turns[index] / elapsed if joint.held_rate is None else joint.held_rate
                if abs(rate) > motion.STROBES_ABOVE:
                    turns[index] = np.sign(rate) * motion.shown_rate(elapsed) * elapsed
        self._t, self._true, self._shown = t, configuration[7:].copy(), self._shown + turns
        self._blades += [
            elapsed * _propeller_rate(each, values, elapsed) for each in self._layout.thrusters
        ]
        drawn = np.concatenate([configuration[:7], self._shown, self._blades])
        tracks = _tracks(self._layout, drawn[None])
        if self.inked:
            self._wipe(motion.world_tracks(self._layout.skeleton, tracks))
        return tracks

    def _wipe(self, placed: Mapping[str, Track]) -> None:
        writings = self._layout.writings
        faces = [placed[each.ink.eraser].point(np.array(each.ink.face))[0] for each in writings]
        for index, (start, end) in enumerate(zip(self._faces or faces, faces, strict=True)):
            self.inked[index] &= ~writings[index].wiped(start, end)
        self._faces = faces


def _propeller_rate(
    thruster: Thruster | Rotor, signals: Recording | Mapping[str, float], frame: float
) -> Array:
    """The drawn rate [rad/s]. Like a real propeller's, it goes as the root of the thrust."""
    names = (f"{thruster.name}_level", f"{thruster.name}_command")
    share = next((signals[name] for name in names if name in signals), 0.0)
    share = np.clip(np.nan_to_num(share), *np.clip(thruster.bounds, -1.0, 1.0))
    full = _PROPELLER_STEP / max(frame, _PROPELLER_STEP / _PROPELLER_RATE)
    if isinstance(thruster, Rotor):
        return np.asarray((-full if thruster.spin == "cw" else full) * share)
    sense = -1.0 if thruster.torque > 0 else 1.0
    return np.asarray(sense * full * np.sign(share) * np.sqrt(np.abs(share)))
