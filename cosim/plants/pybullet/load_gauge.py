"""The engine's reaction loads: the change of each link's momentum in a step that nothing else made.

It only reads. PyBullet's joint sensors cannot serve: they are right at rest, but were up to 12 %
off on a chain that turned at 1 rad/s. They also leave out what a servo, a gear or a stop adds along
the axis, and know no joint inside a body that was merged.
"""

from collections.abc import Callable, Sequence

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.reaction_loads import Wrench, applied_wrenches, reaction_loads
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.drive import ElementSymbols, steps_in
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.received import Received
from cosim.plants.pybullet.sliding import Sliding
from cosim.plants.pybullet.state import Reported, read_state
from cosim.plants.pybullet.world import EngineWorld
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, constant

# A constraint learns of its path's curve only by drifting from it. A wheel takes one step for that.
# A loop is within 0.02 % after this many, so its loads at a moving start are extrapolated back.
_SETTLED = 30


class LoadGauge:
    """`values` are those of `robot.loads` in the last step of the latest period.

    `tied` names the links on which ties to other robots pull.
    """

    def __init__(
        self, robot: Robot, layout: Layout, step: float, period: float, tied: Sequence[str]
    ) -> None:
        mechanism = robot.mechanism
        self._has_loops = bool(mechanism.loops)
        before, after = Reported(layout), Reported(layout)
        symbols, motion = ElementSymbols(mechanism, before), before.motion
        self._touching = list(dict.fromkeys([*layout.surfaces.values(), *tied]))
        contacts = ca.SX.sym("contacts", 6, len(self._touching))
        loops = ca.SX.sym("loops", 3, len(mechanism.loops))
        wrenches = list(applied_wrenches(motion, symbols.now.loads))
        for index, name in enumerate(self._touching):
            wrenches.append(Wrench(name, constant(ORIGIN), *ca.vertsplit(contacts[:, index], 3)))
        gains = (_momenta(mechanism, after, step) - _momenta(mechanism, before, step)) / step
        for link, gain in zip(mechanism.links, ca.vertsplit(gains, 6), strict=True):
            force = link.inertia.mass * constant(mechanism.world.gravity) - gain[:3]
            centre = motion.link(link.name).point(link.inertia.com)
            wrenches.append(Wrench(link.name, centre, force, -gain[3:]))
        # PyBullet reports the force on a constraint's second link.
        forces = [-loops[:, index] for index in range(len(mechanism.loops))]
        found = reaction_loads(mechanism, motion, wrenches, forces, robot.loads)
        states = (column([each.pose, each.twist, each.joints]) for each in (before, after))
        inputs = column([symbols.commands, symbols.outside])
        self._loads = Buffered(
            [*states, symbols.states, inputs, ca.vec(contacts), ca.vec(loops)],
            [column(found.values())],
        ).compile()
        self._steps = steps_in(period, step)
        self._is_size = [s.name.endswith(("_force", "_moment", "_radial")) for s in robot.loads]
        self.values: list[float] = [0.0] * len(robot.loads)

    def attach(
        self, world: EngineWorld, sliding: Sliding, received: Received, carried: Array
    ) -> None:
        """`carried` begins with the elements' states, and is kept up to date."""
        self._world, self._states = world, carried[: self._loads.inputs[2].size]
        self._sliding, self._received = sliding, received
        self._joints, client = list(world.joints.values()), world.client
        numbers = range(bullet.getNumConstraints(client))
        self._loops = [
            constraint
            for constraint in sorted(bullet.getConstraintUniqueId(n, client) for n in numbers)
            if (info := bullet.getConstraintInfo(constraint, client))[0] == world.robot
            and info[4] == bullet.JOINT_POINT2POINT
        ]

    def watcher(self, inputs: Sequence[float]) -> Callable[[], None]:
        """What to call after each step of the coming period."""

        def keep(values: Array) -> None:
            self.values = values.tolist()

        return self._reader(inputs, [self._steps], keep)

    def start_watcher(self, inputs: Sequence[float]) -> Callable[[], None]:
        """What to call after each step of a trial, until `has_start`. Loads exist only then."""
        state = self._state()
        steps = [1]
        if any(state[7:13] + state[14::3]):
            steps = [_SETTLED, 2 * _SETTLED] if self._has_loops else [2]
        found: list[Array] = []

        def keep(loads: Array) -> None:
            found.append(loads)
            values = 2 * found[0] - found[-1]
            self.values = np.where(self._is_size, np.abs(values), values).tolist()
            self.has_start = len(found) == len(steps)

        self.has_start = False
        return self._reader(inputs, steps, keep)

    def _reader(
        self, inputs: Sequence[float], steps: Sequence[int], keep: Callable[[Array], None]
    ) -> Callable[[], None]:
        """Passes on the loads of these steps, counted from 1."""
        count, before = 0, self._state() if 1 in steps else ()

        def watch() -> None:
            nonlocal count, before
            count += 1
            if count in steps:
                client = self._world.client
                loops = [x for n in self._loops for x in bullet.getConstraintState(n, client)[:3]]
                given = before, self._state(), self._states, inputs, self._contacts(), loops
                keep(self._loads(*given)[0])
            if count + 1 in steps:
                before = self._state()

        return watch

    def _state(self) -> tuple[float, ...]:
        return read_state(self._world, self._joints)

    def _contacts(self) -> Array:
        """For each link that can touch, the force and its moment about the world's origin."""
        world, sums = self._world, np.zeros((len(self._touching), 6))
        points = world.self_contact.both_sides(world.scenery.contact_points(world.robot))
        for _, _, _, link, _, (x, y, z), _, n, _, normal, one, u, other, v in points:
            if normal:
                fx, fy, fz = (normal * n[i] + one * u[i] + other * v[i] for i in range(3))
                wrench = fx, fy, fz, y * fz - z * fy, z * fx - x * fz, x * fy - y * fx
                sums[self._touching.index(world.surfaces[link])] += wrench
        for link, point, force in self._sliding.applied:
            sums[self._touching.index(world.surfaces[link])] += *force, *np.cross(point, force)
        for name, point, force in self._received.forces:
            sums[self._touching.index(name)] += *force, *np.cross(point, force)
        return sums.ravel()


def _momenta(mechanism: Mechanism, reported: Reported, step: float) -> Scalar:
    """Each link's momentum, and its angular momentum about its mass centre.

    PyBullet's velocities are those of the step just taken, so they belong to its middle pose.
    """
    parts = []
    for link in mechanism.links:
        centre = reported.motion.link(link.name).moved(link.inertia.frame)
        spin = constant(link.inertia.tensor) @ (centre.rotation.T @ centre.angular_velocity)
        parts += [link.inertia.mass * centre.velocity, centre.rotation @ spin]
    return column(parts) - step / 2 * reported.rates_of(column(parts))
