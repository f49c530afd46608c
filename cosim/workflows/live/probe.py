"""Where everything is, worked out from a running loop's latest measurements."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cosim.analysis.gaps import position_axes
from cosim.base.signals import Array
from cosim.display.scene.layout import Layout, far_end
from cosim.display.scene.motion import is_sound
from cosim.mechanism.pose import vector
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_of
from cosim.scenario.scenario import ENGINE
from cosim.simulation.loop import Loop
from cosim.simulation.team.member import Member
from cosim.symbolic.expressions import Buffered, column, entries


class LinkMotion(NamedTuple):
    """In world axes."""

    rotation: Array
    position: Array
    velocity: Array
    spin: Array


class Glimpse(NamedTuple):
    t: float
    values: dict[str, float]  # measurements, diagnostics and inputs
    configuration: Array
    links: dict[str, LinkMotion]
    centre_of_mass: Array
    traced: Array  # the point that leaves the trail


class Probe:
    def __init__(self, robot: Robot, layout: Layout) -> None:
        mechanism = robot.mechanism
        y = ca.SX.sym("y", len(robot.measurements))
        reading = robot.reading(entries(y))
        state = robot.configure(reading)
        motion = motion_of(robot, state)
        frames = {link.name: motion.link(link.name) for link in mechanism.links}
        moments = (k.inertia.mass * frames[k.name].point(k.inertia.com) for k in mechanism.links)
        centre = sum(moments) / mechanism.mass
        axes = position_axes(robot)
        if axes[:2] == ["x", "y"] and ("z" in axes or mechanism.world.has_surface):
            traced = column([reading[axis] if axis in axes else 0.0 for axis in "xyz"])
        elif mechanism.world.floating or not mechanism.descent:
            traced = centre
        else:
            last = mechanism.descent[-1].child
            parts = next(body.parts for body in layout.bodies if body.name == last)
            traced = frames[last].point(vector(far_end(parts)))
        joints = [state.joints[joint.name] for joint in mechanism.movable_joints]
        links = [
            column([ca.vec(f.rotation.T), f.position, f.velocity, f.angular_velocity])
            for f in frames.values()
        ]
        outputs = ([state.position, state.quaternion, *joints], links, [centre], [traced])
        self._links, self._convert = list(frames), Buffered([y], list(map(column, outputs)))

    def __call__(self, loop: Loop, t: float) -> Glimpse | None:
        """None if the run has blown up. `t` [s] is the session's time."""
        observed, held = loop.stepper.observed, loop.held
        if isinstance(loop, Member) and loop.stop and loop.stepper.name == ENGINE:
            # Its run is over, but the engine goes on moving it.
            observed, held = loop.stepper.plant.observe(), [0.0] * len(held)
        self._convert.inputs[0][:] = observed[: len(self._convert.inputs[0])]
        self._convert.run()
        configuration, motions, centre, traced = (np.array(out) for out in self._convert.outputs)
        if not is_sound(configuration[None])[0]:
            return None
        names = (signal.name for signal in loop.signals)
        values = dict(zip(names, [*observed, *held], strict=True))
        links = {
            name: LinkMotion(row[:3], *row[3:])
            for name, row in zip(self._links, motions.reshape(-1, 6, 3), strict=True)
        }
        return Glimpse(t, values, configuration, links, centre, traced)
