"""One PyBullet world, with every default that would falsify the physics turned off."""

import math
import tempfile
import weakref
from pathlib import Path

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.urdf_writer import UNLIMITED, write_urdf
from cosim.plants.bullet import bullet, quiet
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.couplings import add_couplings
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.readback import check_loaded
from cosim.plants.pybullet.scenery import Scenery
from cosim.plants.pybullet.self_contact import SELF_COLLISION, SelfContact


class EngineWorld:
    """A connection of its own, holding the scenery and the robot."""

    _claimant: object = None

    def __init__(self, mechanism: Mechanism, layout: Layout, solver: Solver) -> None:
        self._token = object()
        with quiet(), tempfile.TemporaryDirectory() as folder:
            self.client = client = bullet.connect(bullet.DIRECT)
            self.close = weakref.finalize(self, bullet.disconnect, client)
            self._configure(mechanism, solver)
            self.scenery = Scenery(mechanism.world, client)
            self.robot = bullet.loadURDF(
                str(write_urdf(layout.clean, Path(folder))),
                useFixedBase=not mechanism.world.floating,
                flags=bullet.URDF_USE_INERTIA_FROM_FILE
                | bullet.URDF_USE_IMPLICIT_CYLINDER
                | (SELF_COLLISION if layout.pairs else 0),
                physicsClientId=client,
            )
        # PyBullet numbers the links in its own order; a joint has its child's number.
        self.index = {"body0": -1}
        for number in range(len(layout.clean.joints)):
            name = bullet.getJointInfo(self.robot, number, physicsClientId=client)[12]
            self.index[name.decode()] = number
        self.joints = {j.name: self.index[f"body{i}"] for i, j in enumerate(layout.tree.joints, 1)}
        self._set_up_links(layout)
        check_loaded(layout, self.robot, self.index, client)
        add_couplings(mechanism, layout, self.robot, self.index, client)
        # By PyBullet's number, the link of the mechanism whose shapes it has.
        self.surfaces = {self.index[name]: link for name, link in layout.surfaces.items()}
        self.self_contact = SelfContact(layout, self.robot, self.index, client)
        # Those that collide with the scenery.
        self.outer = [link for link in self.surfaces if link not in self.self_contact.partners]
        for link in self.self_contact.partners if mechanism.world.has_surface else ():
            self.scenery.floors.enable(self.robot, link, False)
        for joint in layout.tree.joints:
            held = joint.held_rate is not None
            bullet.setJointMotorControl2(
                self.robot,
                self.joints[joint.name],
                bullet.VELOCITY_CONTROL,
                targetVelocity=joint.held_rate or 0.0,
                force=UNLIMITED if held else 0.0,
                physicsClientId=client,
            )

    def reach(self, layout: Layout) -> float:
        """How far [m] any shape can be from the base's mass centre, however the joints move."""
        if any(joint.kind == "prismatic" for joint in layout.clean.joints):
            return math.inf
        centre, _ = bullet.getBasePositionAndOrientation(self.robot, self.client)
        boxes = [bullet.getAABB(self.robot, link, self.client) for link in self.surfaces]
        now = np.abs(np.reshape(boxes, (-1, 3)) - centre).max(axis=0, initial=0.0)
        origins = (layout.centre(0), *(joint.origin for joint in layout.clean.joints))
        # A folded chain may straighten, which adds at most twice its length.
        return math.hypot(*now) + 2 * sum(math.hypot(*pose.position) for pose in origins)

    def claim(self) -> None:
        """Set what PyBullet keeps for the whole process, if another world has used it since."""
        if EngineWorld._claimant is not self._token:
            EngineWorld._claimant = self._token
            bullet.setPhysicsEngineParameter(
                contactBreakingThreshold=self._contact_range, physicsClientId=self.client
            )

    def _configure(self, mechanism: Mechanism, solver: Solver) -> None:
        bounces = any(link.restitution for link in mechanism.links)
        # Its software renderer would take milliseconds to prepare each body.
        bullet.configureDebugVisualizer(
            bullet.COV_ENABLE_TINY_RENDERER, False, physicsClientId=self.client
        )
        bullet.setGravity(*mechanism.world.gravity, physicsClientId=self.client)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=solver.step,
            numSubSteps=0,
            numSolverIterations=solver.iterations,
            solverResidualThreshold=1e-14,
            contactSlop=0.0,
            enableConeFriction=1,
            useSplitImpulse=0,  # with it, a joint that is well past its stop stays there
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            physicsClientId=self.client,
        )
        self._contact_range = 1e-9 if bounces else 0.02
        self.claim()
        if bounces:
            # A contact found early soaks up the impact, and pushing out of the surface adds to it.
            bullet.setPhysicsEngineParameter(
                contactERP=0.0, restitutionVelocityThreshold=0.0, physicsClientId=self.client
            )

    def _set_up_links(self, layout: Layout) -> None:
        # These belong to the whole robot, and send all else in the same call to the base link.
        self._change("body0", linearDamping=0.0, angularDamping=0.0, maxJointVelocity=UNLIMITED)
        for link in layout.clean.links:
            self._change(link.name, lateralFriction=link.friction, restitution=link.restitution)
            if link.inertia.mass and (link.name != "body0" or layout.clean.world.floating):
                # The importer zeroes the inertia of a plate or rod if rounding makes it impossible.
                self._change(
                    link.name, localInertiaDiagonal=link.inertia.tensor.diagonal().tolist()
                )
        for joint in layout.clean.joints:
            if joint.limits:
                # By default a stop gives way to more than 100 N s in one step.
                self._change(joint.child, jointLimitForce=UNLIMITED)
        if layout.clean.links[0].collisions:
            self._change("body0", collisionMargin=layout.margin)

    def _change(self, link: str, **settings: object) -> None:
        bullet.changeDynamics(self.robot, self.index[link], physicsClientId=self.client, **settings)
