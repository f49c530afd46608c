"""A scenario's robot, when that comes from CAD."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cosim.base import registry
from cosim.base.section import Section
from cosim.cad.urdf.imported import Imported, worded
from cosim.cad.urdf.masses import DENSITY
from cosim.cad.urdf.paths import is_folder
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import ORIGIN, Pose
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.world import World, WorldKind
from cosim.plants.analytic.takeoff import can_stand
from cosim.robot.generic.parametric import Bound, robot_class
from cosim.robot.generic.robot import free_names
from cosim.robot.interface import Robot
from cosim.scenario.toml.attachments import read_attachments
from cosim.scenario.toml.bushings import with_freed_joints
from cosim.scenario.toml.collision_shapes import with_hollows
from cosim.scenario.toml.robot_file import read_robot_file
from cosim.scenario.toml.self_collision import stated_links
from cosim.scenario.toml.supports import read_supports
from cosim.scenario.toml.surroundings import read_world

URDF_KEYS = (
    "world",
    "anchored",
    "mount",
    "gravity",
    "locked",
    "loops",
    "wheels",
    "skids",
    "links",
    "density",
)
_GIMBAL = math.radians(80)
_SUFFIXES = (
    ".urdf",
    ".xml",
    ".xacro",
    ".sdf",
    ".mjcf",
    ".zip",
    ".toml",
    ".step",
    ".stp",
    ".stl",
    ".obj",
    ".dae",
    ".glb",
)


def names_urdf(top: Section) -> bool:
    """A built-in robot's name wins over a folder's, which then needs a slash."""
    if top.holds_object("robot"):
        return False
    name = top.text("robot").strip().replace("\\", "/")
    if name.lower().endswith(_SUFFIXES):
        return True
    if ":" in name.rpartition("/")[2]:
        return False
    beside = is_folder(top.document.folder / name)
    return "/" in name or (bool(name) and beside and name not in registry.registered("robots"))


def read_urdf_robot(top: Section, for_engine: bool) -> tuple[type[Robot], Mapping[str, float]]:
    """Return the robot's class, and the file's limit on each joint's effort."""
    path = top.file("robot")
    density = top.number("density", "kg/m^3", DENSITY, "positive")
    free_base = "world" in top and read_world(top, World()).floating
    imported = read_robot_file(top, "robot", path, free_base, density)
    if "density" in top and not imported.uses_density:
        top.warn("density", "ignored, since no link takes its mass from it.")
    kind: WorldKind = "free" if imported.base == "free" else "fixed"
    world = read_world(top, World(kind, anchored=imported.base == "anchored"))
    touching = world.has_surface or bool(world.obstacles) or "obstacles" in top
    touching |= bool(stated_links(top))
    _pass_on_warnings(top, imported, world, touching)
    mechanism = with_freed_joints(top, replace(_locked(top, imported.mechanism), world=world))
    mechanism = at_mount(top, read_attachments(top, mechanism))
    mechanism = (
        _anchored(top, mechanism) if world.anchored else read_supports(top, mechanism, for_engine)
    )
    check_base(top, mechanism)
    stated = _stated_frictions(top, mechanism, touching)
    efforts = {name: rating.effort for name, rating in imported.ratings.items()}
    robot = robot_class(
        mechanism,
        path.name,
        touching,
        stated,
        imported.assumed_masses,
        imported.frictions,
        tuple(_bounds(top, imported, free_names(mechanism))),
    )
    return robot, efforts


def at_mount(top: Section, mechanism: Mechanism) -> Mechanism:
    """A held base is welded to a new root link, which stays at the world's origin."""
    if "mount" not in top:
        return mechanism
    table = top.table("mount")
    table.only(["position", "rpy"])
    if mechanism.world.floating:
        raise table.error(None, "this robot's base is free. Place it under [initial].")
    pose = Pose.from_rpy(table.vector("position", "m", ORIGIN), table.vector("rpy", "rad", ORIGIN))
    name = "mount"
    while name in {k.name for k in mechanism.links} | {j.name for j in mechanism.joints}:
        name += "_"
    weld = Joint(name, "fixed", name, mechanism.root, pose)
    return replace(
        mechanism, links=(Link(name), *mechanism.links), joints=(weld, *mechanism.joints)
    )


def _anchored(top: Section, mechanism: Mechanism) -> Mechanism:
    """Nothing rolls under a rig, and what is fixed to the world does not collide with it."""
    for key in ("wheels", "skids"):
        if top.table(key):
            raise top.error(key, "an anchored robot has none. Remove it, or set anchored = false.")
    if not mechanism.movable_joints:
        message = "the robot is anchored to the world, so nothing can move. Set anchored = false."
        raise top.error("world", message)
    placements, paired = rigid_tree(mechanism).placements, stated_links(top)
    in_team = top.document.whole is not None
    links = (
        link
        if placements[link.name][0] or link.name in paired
        else replace(
            link,
            visuals=link.visuals or link.collisions,
            collisions=(),
            held_collisions=link.collisions if in_team else (),
        )
        for link in mechanism.links
    )
    return with_hollows(top, replace(mechanism, links=tuple(links)))


def _pass_on_warnings(top: Section, imported: Imported, world: World, touching: bool) -> None:
    """Only those that can matter to this run."""
    idle = {"base": not world.floating, "contact": not touching}
    locked = [f"joint {name!r}" for name in top.texts("locked", ())]
    for warning in worded(
        finding
        for finding in imported.findings
        if not idle.get(finding.bears_on) and not any(name in finding.message for name in locked)
    ):
        top.warn("robot", warning)


def _bounds(top: Section, imported: Imported, renamed: Mapping[str, str]) -> Iterator[Bound]:
    driven = {renamed.get(name, name) for name in top.table("actuators")}
    for joint, rating in imported.ratings.items():
        if (name := renamed.get(joint, joint)) in driven and (speed := rating.speed) < math.inf:
            why = "the URDF's velocity limit, which no plant enforces. Drive it more gently."
            yield Bound(f"{name}_rate", speed, why)
    for name in imported.gimbals:
        why = (
            "the range of a ball joint's middle hinge. At 90° its three hinges lock, and near that "
            "the engine is inaccurate. Turn the joint's frame, or give it another <axis>."
        )
        yield Bound(name, _GIMBAL, why)


def _locked(top: Section, mechanism: Mechanism) -> Mechanism:
    """Fix the listed joints at zero."""
    names = top.texts("locked", ())
    with top.at("locked"):
        for name in names:
            mechanism.joint(name)
    for joint in mechanism.joints:
        if joint.mimic and joint.mimic.joint in names and joint.name not in names:
            raise top.error("locked", f"{joint.name!r} mimics a locked joint. Lock it too.")
    joints = (
        replace(j, kind="fixed", limits=None, mimic=None, damping=0.0) if j.name in names else j
        for j in mechanism.joints
    )
    return replace(mechanism, joints=tuple(joints))


def check_base(top: Section, mechanism: Mechanism) -> None:
    """The engine takes a base without mass as fixed, and cannot turn one without inertia."""
    base = rigid_tree(mechanism).bodies[0].inertia
    if mechanism.world.floating and not (base.mass and np.linalg.eigvalsh(base.tensor)[0] > 0):
        raise top.error(
            "world",
            f"the base, {mechanism.root!r} with what is fixed to it, lacks mass or inertia, so it "
            'cannot move freely. Give it an <inertial>, or set world = "fixed" or anchored = true.',
        )


def check_footing(top: Section, mechanism: Mechanism) -> None:
    on_wall = mechanism.world.kind == "wall" and mechanism.world.floating
    if on_wall and not mechanism.acting:
        top.warn("world", "nothing holds the robot on the wall. Add [[magnets]] or [[thrusters]].")
    if "thrusters" in top and can_stand(mechanism):
        top.warn(
            "thrusters",
            "the models hold a standing robot still until it lifts off. Only the engine shows "
            "whether thrust slides or tips it first.",
        )


def _stated_frictions(top: Section, mechanism: Mechanism, touching: bool) -> list[str]:
    links, parameters = top.table("links"), top.table("parameters")
    wheels, skids = {w.link for w in mechanism.wheels}, {s.link for s in mechanism.skids}
    stated = [name for name in links if "friction" in links.table(name)]
    for name in links:
        link, twin = mechanism.link(name), f"{name}_friction"
        if name in stated and name in skids:
            links.warn(name, "its friction is ignored, since a skid has none.")
        elif not touching or not (link.collisions or name in wheels | skids):
            links.warn(name, "ignored, since this link can touch nothing.")
        elif name in stated and parameters.number(twin, "1", link.friction) != link.friction:
            links.warn(name, f"its friction is overridden by parameters.{twin}.")
    return stated
