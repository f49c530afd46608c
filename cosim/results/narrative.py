"""What happened in a run that its reader must know, in words."""

from collections.abc import Iterator

import numpy as np

from cosim.base.recording import Event, Recording
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.description import Mechanism

_VERBS = {
    "slip": "slipped",
    "lift_off": "lifted off",
    "impact": "struck something",
    "joint_stop": "reached its stop",
    "saturation": "saturated",
    "interference": "interfered",
    "empty": "ran empty",
    "collision": "collided",
    "fallback": "failed to solve and fell back",
}
_TOPPLED = np.cos(np.radians(45))


def told(event: Event) -> str:
    if event.detail:
        return f"{event.subject} at {event.start:.4g} s: {event.detail}"
    return f"{event.subject} {_VERBS[event.kind]} at {event.start:.4g} s"


def happenings(mechanism: Mechanism, run: Recording) -> Iterator[str]:
    """An interference, a fallback, a fall or a collision, and the first slip and stop."""
    yield from [told(event) for event in run.events if event.kind == "interference"][:1]
    yield from [told(event) for event in run.events if event.kind == "fallback"][:1]
    if run.stop.reason == "fell":
        yield from _lost_grip(run)
        return
    hit = _hit(mechanism, run)
    if hit:
        yield hit
    for kinds in (*[("impact",)] * (not hit), ("slip", "lift_off"), ("joint_stop",), ("empty",)):
        yield from [told(event) for event in run.events if event.kind in kinds][:1]


def _lost_grip(run: Recording) -> Iterator[str]:
    losses = [event for event in run.events if event.kind in ("slip", "lift_off")]
    if losses and "x" in run and "y" in run:
        first = losses[0]
        x, y = (show(run[axis][run.t.searchsorted(first.start)], "m") for axis in "xy")
        yield (
            f"grip first ran out at {first.start:.4g} s, when {first.subject} "
            f"{_VERBS[first.kind]} at x = {x}, y = {y}"
        )


def _hit(mechanism: Mechanism, run: Recording) -> str:
    """Of the links that neither roll nor skid, and began clear: the root, or the first to touch."""
    supports, touches = supporting_links(mechanism), []
    for link in mechanism.links:
        if link.name not in supports and (force := f"{link.name}_normal_force") in run:
            touching = run[force] > 0
            if touching.any() and not touching[0]:
                touches.append((link.name != mechanism.root, int(touching.argmax()), link.name))
    if not touches:
        return ""
    _, sample, name = min(touches)
    what = "the floor or an obstacle" if mechanism.world.obstacles else "the floor"
    text = f"{name} hit {what if mechanism.world.has_surface else 'an obstacle'}"
    # A link's force does not say what pressed on it, so name each partner that was pressed too.
    partners = (k for pair in mechanism.self_collisions if name in pair for k in pair if k != name)
    if met := [k for k in dict.fromkeys(partners) if run[f"{k}_normal_force"][sample] > 0]:
        world = mechanism.world
        text = f"{text} or" if world.has_surface or world.obstacles else f"{name} hit"
        text += f" {' or '.join(met)}"
    up = _up(run.configuration[[0, sample, -1], 3:7])
    # A lone ball or block tumbles without falling.
    fell = bool(mechanism.movable_joints) and (up[1:] @ up[0] < _TOPPLED).all()
    # A bounce may come and go between samples.
    bounces = (e.start for e in run.events if (e.kind, e.subject) == ("impact", name))
    return f"{'the robot fell: ' * bool(fell)}{text} at {min([run.t[sample], *bounces]):.4g} s"


def _up(quaternions: Array) -> Array:
    """The vertical in the root's axes."""
    w, x, y, z = quaternions.T
    return np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
