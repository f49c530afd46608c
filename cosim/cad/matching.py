"""Matches the links and joints of a CAD export to those of a known robot, in that robot's axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose, Vector, vector
from cosim.mechanism.tree import rigid_tree

# Anything smaller is taken as the export's rounding.
LENGTH_ROUNDING = 1e-6  # [m]
SHARE_ROUNDING = 1e-4
_SKEW = 2e-3  # [rad] enough for a right angle typed as 1.57


class OrientationError(InputError):
    """A joint's axis points the wrong way, so the export may match in another orientation."""


@dataclass(frozen=True, eq=False)
class Assembly:
    """A machine at its joints' zero. Every inertia, shape and joint is in one common frame."""

    # The machine's links, each with all that is fixed to it.
    parts: Mapping[str, Link]
    joints: Mapping[str, Joint]
    # Marker links of the export, such as a skid, by their role, each with its origin.
    marks: Mapping[str, tuple[Link, Vector]]
    remarks: tuple[str, ...] = ()

    def centred(self, origin: Vector) -> "Assembly":
        by = Pose(origin).inverse()
        return replace(
            self,
            parts={name: _moved(part, by) for name, part in self.parts.items()},
            joints={name: replace(j, origin=by @ j.origin) for name, j in self.joints.items()},
            marks={name: (_moved(k, by), by.point(at)) for name, (k, at) in self.marks.items()},
        )

    def graft(self, own: Mechanism) -> Mechanism:
        """Give a robot's own mechanism these masses, shapes and joint positions."""
        origins, joints = {own.root: np.zeros(3)}, {}
        for joint in own.descent:
            at = origins[joint.parent] + joint.origin.position
            if found := self.joints.get(joint.name):
                # Any point of the true axis will do. The nearest keeps the robot's own frames.
                miss = found.origin.position - at
                miss -= miss @ joint.axis * np.array(joint.axis)
                at = at + np.where(np.abs(miss) < LENGTH_ROUNDING, 0.0, miss)
                limits = joint.limits and (found.limits or joint.limits)
                joint = replace(
                    joint, origin=Pose(vector(at - origins[joint.parent])), limits=limits
                )
            origins[joint.child], joints[joint.name] = at, joint
        rolling, links = {wheel.link for wheel in own.wheels}, []
        for link in own.links:
            if link.name in self.parts:
                part = _moved(self.parts[link.name], Pose(vector(-origins[link.name])))
                collisions = link.collisions if link.name in rolling else part.collisions
                looks = part.visuals or part.collisions
                link = replace(
                    link,
                    inertia=without_rounding(part.inertia),
                    visuals=looks,
                    collisions=collisions,
                )
            links.append(link)
        return replace(own, links=tuple(links), joints=tuple(joints[j.name] for j in own.joints))


@dataclass(frozen=True, eq=False)
class CadBody:
    """The parameters and geometry that a robot class has measured from an export."""

    # By parameter: its value, and how it was measured.
    measured: Mapping[str, tuple[float, str]]
    # From the robot's own mechanism and its parameters to the export's mechanism.
    graft: Callable[[Mechanism, Any], Mechanism]
    # What the published model cannot represent, each with its size.
    omissions: Sequence[str] = ()
    remarks: Sequence[str] = ()
    # Parameters of the robot's own geometry that now do nothing.
    unused: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Export:
    """A mechanism read from CAD, to be matched to a robot's own.

    The rows of `axes` are the robot's forward, left and up, in the root link's frame.
    """

    mechanism: Mechanism
    axes: Pose = field(default_factory=Pose)
    axes_stated: bool = False
    # From the robot's name for each joint or link to the export's.
    joint_names: Mapping[str, str] = field(default_factory=dict)
    link_names: Mapping[str, str] = field(default_factory=dict)

    def match(self, own: Mechanism, marks: Sequence[str] = (), lock: bool = False) -> Assembly:
        """Find the parts of `own`. With `lock`, further joints are held at zero, not refused."""
        found = self._joints(own, lock)
        kept = {joint.name for joint in found.values()}
        joints = (j if j.name in kept else replace(j, kind="fixed") for j in self.mechanism.joints)
        rigid = replace(self.mechanism, joints=tuple(joints))
        body_of = {name: body for name, (body, _) in rigid_tree(rigid).placements.items()}
        bodies = _bodies(own, found, body_of)
        poses = {rigid.root: self.axes}
        for joint in rigid.descent:
            poses[joint.child] = poses[joint.parent] @ joint.origin
        placed = {link.name: _moved(link, poses[link.name]) for link in rigid.links}
        marked = {}
        _check_known(self.link_names, marks, "links")
        for mark in marks:
            if name := _named(mark, self.link_names, list(placed), "link"):
                if body_of[name] != bodies[own.root]:
                    raise InputError(f"link {name!r} must be fixed to the {own.root}. Fix it.")
                marked[mark] = placed[name], poses[name].position
                if any(skid.link == mark for skid in own.skids):
                    # The robot's own skid touches in its place.
                    looks = placed[name].visuals or placed[name].collisions
                    placed[name] = replace(placed[name], visuals=looks, collisions=())
        parts = {
            name: _merged(name, [link for link in placed.values() if body_of[link.name] == body])
            for name, body in bodies.items()
        }
        remarks = [
            f"joint {joint.name!r} is held at zero on every plant"
            for joint in self.mechanism.movable_joints
            if joint.name not in kept
        ]
        restated = {}
        for mine in own.movable_joints:
            joint = found[mine.name]
            pose = poses[joint.child]
            sense = 1 if body_of[joint.child] == bodies[mine.child] else -1
            axis = sense * np.array(pose.direction(joint.axis))
            restated[mine.name], squaring = _aligned_joint(
                mine, joint, pose.position, axis, remarks
            )
            parts[mine.child] = _moved(parts[mine.child], squaring)
            if parts[mine.child].inertia.mass <= 0:
                raise InputError(f"the {mine.child} has no mass. Give it a material or a mass.")
        return Assembly(parts, restated, marked, tuple(remarks))

    def _joints(self, own: Mechanism, lock: bool) -> dict[str, Joint]:
        wanted = [joint.name for joint in own.movable_joints]
        present = {joint.name: joint for joint in self.mechanism.movable_joints}
        _check_known(self.joint_names, wanted, "joints")
        names = {name: _named(name, self.joint_names, list(present), "joint") for name in wanted}
        found = {name: present[theirs] for name, theirs in names.items() if theirs}
        turning = {j.name for j in found.values() if j.kind == "revolute" and not j.mimic}
        if len(turning) == len(wanted) and (lock or len(present) == len(wanted)):
            return found
        remedy = "Export that kind of machine, with every other joint fixed."
        if len(present) == len(wanted) > len(found):
            missing = next(name for name in wanted if name not in found)
            remedy = f'Say which is which, as in cad.joints.{missing} = "its name".'
        raise InputError(
            f"expected {_layout(own)}, each revolute and independent. The export's moving joints "
            f"are: {', '.join(map(repr, present)) or 'none'}. {remedy}"
        )


def without_rounding(inertia: Inertia) -> Inertia:
    """Remove the export's rounding errors, which would make a balanced rotor slow to integrate."""
    tensor = inertia.central
    least = SHARE_ROUNDING * np.abs(tensor).max()
    moments = np.diag(tensor)
    alike = np.abs(moments[:, None] - moments) <= least
    tensor = np.where(np.abs(tensor) <= least, 0.0, tensor)
    np.fill_diagonal(tensor, [moments[row].mean() for row in alike])
    com = np.where(np.abs(inertia.com) < LENGTH_ROUNDING, 0.0, inertia.com)
    return Inertia(inertia.mass, tensor, Pose(vector(com)))


def _layout(own: Mechanism) -> str:
    joints = (f"{j.name!r} between {j.parent} and {j.child}" for j in own.movable_joints)
    return f"the joints {', '.join(joints)}"


def _check_known(given: Mapping[str, str], known: Sequence[str], table: str) -> None:
    for name in given:
        if name not in known:
            remedy = f"Choose from: {', '.join(known)}." if known else "Remove it."
            raise InputError(f"this robot has no use for cad.{table}.{name}. {remedy}")


def _named(name: str, given: Mapping[str, str], present: Sequence[str], kind: str) -> str | None:
    if name in given and given[name] not in present:
        raise InputError(
            f"the export has no {kind} {given[name]!r} that can be the {name}. "
            f"Choose from: {', '.join(map(repr, present[:30]))}."
        )
    alike = [theirs for theirs in present if theirs.lower() == name]
    return given.get(name, alike[0] if len(alike) == 1 else None)


def _bodies(
    own: Mechanism, found: Mapping[str, Joint], body_of: Mapping[str, int]
) -> dict[str, int]:
    """The export's rigid body for each of the robot's, whichever link is the export's root."""
    for root in sorted(set(body_of.values())):
        bodies = {own.root: root}
        for mine in (joint for joint in own.descent if joint.name in found):
            ends = {body_of[found[mine.name].parent], body_of[found[mine.name].child]}
            if bodies[mine.parent] not in ends:
                break
            (bodies[mine.child],) = ends - {bodies[mine.parent]}
        else:
            return bodies
    raise InputError(f"expected {_layout(own)}, but they join other parts. Check their names.")


def _aligned_joint(
    mine: Joint, joint: Joint, at: Vector, axis: Any, remarks: list[str]
) -> tuple[Joint, Pose]:
    """The export's joint with the robot's axis and sign, and the rotation that aligns its child."""
    sign = 1 if axis @ mine.axis >= 0 else -1
    normal = np.cross(sign * axis, mine.axis)
    skew = float(np.arcsin(min(float(np.linalg.norm(normal)), 1.0)))
    if skew > _SKEW:
        side = ("forwards", "sideways", "upwards")[int(np.argmax(np.abs(mine.axis)))]
        raise OrientationError(
            f"the axis of joint {joint.name!r} must point {side} with every joint at zero, "
            f"but is {np.degrees(skew):.3g}° from that"
        )
    if skew > SHARE_ROUNDING:
        remarks.append(f"joint {joint.name!r} is {np.degrees(skew):.2g}° askew, and was squared")
    if joint.friction:
        remarks.append(f"the friction of joint {joint.name!r} is ignored; give it under [joints]")
    if joint.damping:
        remarks.append(f"the damping of joint {joint.name!r}, {joint.damping:g} N m s, is ignored")
    if joint.limits and not mine.limits:
        remarks.append(f"joint {joint.name!r} must turn freely, so its limits are ignored")
    limits = joint.limits
    if limits and sign < 0:
        limits = -limits[1], -limits[0]
    cross = np.cross(np.eye(3), normal)
    turn = np.eye(3) + cross + cross @ cross / (1 + np.cos(skew))
    return replace(mine, origin=Pose(at), limits=limits), Pose(at, turn) @ Pose(at).inverse()


def _moved(link: Link, by: Pose) -> Link:
    visuals, collisions = (tuple(s.moved(by) for s in x) for x in (link.visuals, link.collisions))
    return replace(link, inertia=link.inertia.moved(by), visuals=visuals, collisions=collisions)


def _merged(name: str, links: Sequence[Link]) -> Link:
    return Link(
        name,
        sum((link.inertia for link in links), Inertia()),
        tuple(shape for link in links for shape in link.visuals or link.collisions),
        tuple(shape for link in links for shape in link.collisions),
    )


@runtime_checkable
class TakesCad(Protocol):
    """A robot class that can take its body from an export."""

    def measure_cad(self, export: Export) -> CadBody:
        """Return the parameters and body of an export, or raise InputError if it does not fit."""
