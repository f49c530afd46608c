"""One PyBullet world, with every default that would falsify the physics turned off."""

import weakref
from collections.abc import Callable, Sequence

from cosim.mechanism.description import Mechanism
from cosim.mechanism.self_collision import paired_links
from cosim.plants.bullet import bullet, quiet
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.clients import connect, release

# Of a shape's size, how near a contact is found. Found early, it would soak up a bounce.
_RANGE, _RANGE_FOR_BOUNCES = 0.02, 1e-9
_WIDE, _BETWEEN_WIDENINGS = 0.05, 20  # a range, which is also a box's margin [m]; and steps
APART = 4 * _WIDE  # [m] two robots' widened boxes cannot meet
PUSH_OUT = 0.08  # the share of its depth by which a body is pushed out of another in a step


def bounces(mechanism: Mechanism) -> bool:
    return any(link.restitution for link in mechanism.links)


class Connection:
    """The settings that all of a world's robots share. `shared` is whether it is a team's."""

    _claimant: object = None

    def __init__(self, mechanisms: Sequence[Mechanism], solver: Solver, shared: bool) -> None:
        self._token, self.shared, self.step = object(), shared, solver.step
        self.bounces = any(map(bounces, mechanisms))
        self.mixed = self.bounces and not all(map(bounces, mechanisms))
        self.robots: set[int] = set()
        self.obstacles: list[int] = []
        self.bouncing: list[tuple[int, int]] = []  # the body and link of those robots that bounce
        # What to do just before the next step, as it spoils the contacts that PyBullet reports.
        self.deferred: list[Callable[[], None]] = []
        self.unsettled = True  # some link has been given a form of the surface since `settle`
        self._steps = 0
        self._may_widen = not any(map(paired_links, mechanisms))
        self._range = _RANGE_FOR_BOUNCES if self.bounces else _RANGE
        with quiet():
            self.client = client = connect()
            self.close = weakref.finalize(self, release, client)
            # Its software renderer would take milliseconds to prepare each body.
            bullet.configureDebugVisualizer(
                bullet.COV_ENABLE_TINY_RENDERER, False, physicsClientId=client
            )
        bullet.setGravity(*mechanisms[0].world.gravity, physicsClientId=client)
        self.configure(
            fixedTimeStep=solver.step,
            numSubSteps=0,
            numSolverIterations=solver.iterations,
            solverResidualThreshold=1e-14,
            contactSlop=0.0,
            contactERP=PUSH_OUT,
            enableConeFriction=1,
            useSplitImpulse=0,  # with it, a joint that is well past its stop stays there
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
        )
        self.claim()
        if self.bounces:
            # Pushing out of the surface would add to a bounce.
            self.configure(contactERP=0.0, restitutionVelocityThreshold=0.0)

    def configure(self, **settings: float) -> None:
        bullet.setPhysicsEngineParameter(physicsClientId=self.client, **settings)

    def claim(self) -> None:
        """Set what PyBullet keeps for the whole process, if another world has used it since."""
        if Connection._claimant is not self._token:
            Connection._claimant = self._token
            self.configure(contactBreakingThreshold=self._range)

    def before_step(self, apart: bool) -> None:
        """What a team's world needs. It spoils the contacts that PyBullet reports.

        `apart` is whether every two robots are further than `APART` from each other.
        """
        if self.mixed and (self.unsettled or self.obstacles):
            self.settle()
        while self.deferred:
            self.deferred.pop()()
        self._steps += 1
        # Every link that leaves its bounding box is tried against every robot's endless planes,
        # which takes time as the square of their number. So the boxes are given room to move in.
        # That widens the range of any pair that is then new: harmless only between two robots
        # that do not bounce.
        is_due = self._steps % _BETWEEN_WIDENINGS == 0
        if is_due and self._may_widen and not self.obstacles and (apart or not self.bounces):
            bullet.performCollisionDetection(self.client)
            self._detect(_WIDE)

    def settle(self) -> None:
        """Give robots that do not bounce their usual range of contact, among robots that do.

        A pair of bodies keeps the range with which it was first tried. So all that are near are
        tried at the usual one, and then the links that bounce are made to forget theirs.
        Call this only just before a step: it spoils the contacts that PyBullet reports.
        """
        self.unsettled = False
        if self.mixed:
            self._detect(_RANGE)
            for robot, link in self.bouncing:
                bullet.setCollisionFilterPair(robot, robot, link, link, False, self.client)

    def _detect(self, within: float) -> None:
        self.configure(contactBreakingThreshold=within)
        bullet.performCollisionDetection(self.client)
        self.configure(contactBreakingThreshold=self._range)
