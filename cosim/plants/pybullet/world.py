"""A robot and its scenery, loaded into a PyBullet world."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.urdf_writer import UNLIMITED, write_urdf
from cosim.plants.bullet import bullet, quiet
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.connection import PUSH_OUT, Connection, bounces
from cosim.plants.pybullet.couplings import add_couplings
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.readback import check_loaded
from cosim.plants.pybullet.scenery import Scenery
from cosim.plants.pybullet.self_contact import SELF_COLLISION, SelfContact

_RIGID = 1e-13  # [m/(N s)] no give to speak of
_OTHERS_DAMPING = 0.1  # [N s/m] PyBullet adds that of the body which is touched


@dataclass
class Urdf:
    path: Path
    is_checked: bool = False  # PyBullet has been seen to load it unchanged


@contextmanager
def written(layout: Layout) -> Iterator[Urdf]:
    """A file that serves any number of worlds."""
    with tempfile.TemporaryDirectory() as folder:
        yield Urdf(write_urdf(layout.clean, Path(folder)))


class EngineWorld:
    """One robot's part of a world, which is a new one unless `connection` is given."""

    def __init__(
        self,
        mechanism: Mechanism,
        layout: Layout,
        solver: Solver,
        connection: Connection | None = None,
        urdf: Urdf | None = None,
    ) -> None:
        self.connection = connection = connection or Connection([mechanism], solver, shared=False)
        self.client = client = connection.client
        self.close, self._bounces = connection.close, bounces(mechanism)
        with quiet(), nullcontext(urdf) if urdf else written(layout) as file:
            self.scenery = Scenery(mechanism.world, connection)
            self.robot = bullet.loadURDF(
                str(file.path),
                useFixedBase=not mechanism.world.floating,
                flags=bullet.URDF_USE_INERTIA_FROM_FILE
                | bullet.URDF_USE_IMPLICIT_CYLINDER
                | (SELF_COLLISION if layout.pairs else 0),
                physicsClientId=client,
            )
        connection.robots.add(self.robot)
        # PyBullet numbers the links in its own order; a joint has its child's number.
        self.index = {"body0": -1}
        for number in range(len(layout.clean.joints)):
            name = bullet.getJointInfo(self.robot, number, physicsClientId=client)[12]
            self.index[name.decode()] = number
        self.joints = {j.name: self.index[f"body{i}"] for i, j in enumerate(layout.tree.joints, 1)}
        self._set_up_links(layout)
        if not file.is_checked:
            check_loaded(layout, self.robot, self.index, client)
            file.is_checked = True
        add_couplings(mechanism, layout, self.robot, self.index, client)
        # By PyBullet's number, the link of the mechanism whose shapes it has.
        self.surfaces = {self.index[name]: link for name, link in layout.surfaces.items()}
        self.self_contact = SelfContact(layout, self.robot, self.index, client)
        # Those that collide with the scenery.
        inner = [*self.self_contact.partners, *(self.index[name] for name in layout.fenders)]
        self.outer = [link for link in self.surfaces if link not in inner]
        self.scenery.admit(self.robot, self.outer, inner)
        if self._bounces:
            connection.bouncing += [(self.robot, link) for link in sorted(self.surfaces)]
        if connection.mixed:
            self.set_give(0.0)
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

    def set_give(self, give: float) -> None:
        """Let the robot's contacts yield, at this speed for each newton [m/(N s)]."""
        connection = self.connection
        if not connection.shared:
            connection.configure(globalCFM=give)
            return
        # A link's spring and damper stand in for the two settings that a whole world shares.
        share = 0.0 if self._bounces else PUSH_OUT
        resistance = 1 / max(give, _RIGID)
        for link in self.surfaces:
            bullet.changeDynamics(
                self.robot,
                link,
                contactStiffness=share * resistance / connection.step,
                contactDamping=max((1 - share) * resistance - _OTHERS_DAMPING, 0.0),
                physicsClientId=self.client,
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
