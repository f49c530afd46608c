"""Springs and cables between two robots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar, Signal
from cosim.mechanism import decor
from cosim.mechanism.elements.disturbances import Push
from cosim.mechanism.elements.element import Output
from cosim.mechanism.elements.springs import Pull, Spring
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.pose import Vector
from cosim.symbolic.expressions import column


class End(NamedTuple):
    robot: str
    link: str
    point: Vector  # in the link's frame

    @property
    def push(self) -> Push:
        """The disturbance through which its robot feels the tie."""
        return Push(link=self.link, point=self.point)

    def moving(self, motion: Motion) -> Scalar:
        """Its position and then its velocity, in the world, given its robot's motion."""
        frame = motion.link(self.link)
        return column([frame.point(self.point), frame.velocity_at(frame.direction(self.point))])


@dataclass(frozen=True)
class Tie:
    """`law` is a Spring or a Cable whose `link` and `other` are each written ROBOT.LINK."""

    law: Spring

    @property
    def name(self) -> str:
        return self.law.label

    @property
    def ends(self) -> tuple[End, End]:
        """The first end's robot records the tie's signals."""
        law = self.law
        return _end(law.link, law.point), _end(law.other, law.other_point)

    def pull(self, near: Scalar, far: Scalar) -> Pull:
        """From `End.moving` of each end, as CasADi columns. The outputs are those of `signals`."""
        apart = far - near
        pull = self.law.across(apart[:3], apart[3:])
        # It belongs to neither robot, so what it stores is in neither's `energy`.
        return pull._replace(outputs={**pull.outputs, "energy": Output(pull.energy, "J")})

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        outputs = self.pull(ca.SX.sym("near", 6), ca.SX.sym("far", 6)).outputs
        return tuple(Signal(f"{self.name}_{k}", o.unit, "diagnostic") for k, o in outputs.items())

    def named(self, name: str) -> "Tie":
        return Tie(replace(self.law, name=name))


def _end(qualified: str, point: Vector) -> End:
    robot, _, link = qualified.partition(".")
    return End(robot, link, point)


def drawn_ties(ties: Sequence[Tie]) -> tuple[decor.Tie, ...]:
    """Their looks, which a result can store."""
    return tuple(each for tie in ties for each in tie.law.decor() if isinstance(each, decor.Tie))


def ends_on(ties: Sequence[Tie], robot: str) -> list[End]:
    """In the order of the ties."""
    return [end for tie in ties for end in tie.ends if end.robot == robot]


def signals_on(ties: Sequence[Tie], robot: str) -> tuple[Signal, ...]:
    """The diagnostics that a robot gains. They follow its own, on every plant."""
    return tuple(s for tie in ties if tie.ends[0].robot == robot for s in tie.signals)


def tied_groups(ties: Sequence[Tie], robots: Sequence[str]) -> list[tuple[str, ...]]:
    """The robots that ties join, directly or through others. A loose one is a group of its own."""
    group = {name: {name} for name in robots}
    for tie in ties:
        joined = group[tie.ends[0].robot] | group[tie.ends[1].robot]
        group |= dict.fromkeys(joined, joined)
    return list(dict.fromkeys(tuple(n for n in robots if n in group[name]) for name in robots))
