"""Warnings for reaction loads that the course of the engine's run made unsure."""

from collections.abc import Iterator

import numpy as np

from cosim.base.recording import Recording
from cosim.base.summaries import some
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.contact_signals import link_signals
from cosim.robot.interface import Robot


def doubtful_loads(robot: Robot, engine: Recording | None) -> Iterator[str]:
    """`exact` ends where either would begin."""
    if engine is None or not robot.loads:
        return
    blows = [e for e in engine.events if e.kind in ("impact", "joint_stop") and e.start > 0]
    compliant = {("impact", element.link) for element in robot.mechanism.compliant}
    if blows := [e for e in blows if (e.kind, e.subject) not in compliant]:
        what = "an impact" if blows[0].kind == "impact" else "a joint's stop"
        yield (
            f"At {blows[0].start:.4g} s the engine met {what} ({blows[0].subject!r}). A blow "
            "between rigid bodies has no definite force, so the peaks of the reaction loads miss "
            "it or depend on the step. To size for it, put a spring or a bushing in its way."
        )
    mechanism = robot.mechanism
    pressed = {link: engine[s.normal.name] > 0 for link, s in link_signals(mechanism).items()}
    others = sorted(pressed.keys() - supporting_links(mechanism))
    if others:
        holds = np.sum(list(pressed.values()), axis=0) + (not mechanism.world.floating)
        shared = (holds > 1) & np.any([pressed[link] for link in others], axis=0)
        if shared.any():
            touching = some(repr(link) for link in others if pressed[link][shared].any())
            yield (
                f"From {engine.t[shared.argmax()]:.4g} s the robot is held in several places, with "
                f"{touching} touching. Rigid bodies may leave open how those share the load, and "
                "the engine's reaction loads between them are then one of many answers."
            )
