"""The schemas of the scenario's keys that describe a robot, and what acts on it."""

from typing import get_args

from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.elements.backlash import Backlash
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.elements.catalogue import tables
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.electric_thruster import ElectricThruster
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.mechanism.elements.servo import PositionServo
from cosim.mechanism.world import WorldKind
from cosim.scenario.toml.motions import SHAPES
from cosim.workflows.schema.declared import element_keys, summary
from cosim.workflows.schema.shapes import (
    Schema,
    array,
    by_name,
    choice,
    either,
    flag,
    integer,
    number,
    numbers,
    table,
    text,
    texts,
    variants,
)

PAIRS = array(array(text(), count=2))
RANGE = table({"min": number(), "max": number()})
_POSITIVE, _NOT_NEGATIVE = "positive", "non-negative"


def robot_keys() -> dict[str, Schema]:
    axes = [sign + axis for axis in "xyz" for sign in ("", "-")]
    cad = {
        "file": text("The export."),
        "joints": by_name(text(), "The export's name for each of the robot's joints."),
        "links": by_name(text(), "The export's name for each of the robot's links."),
        "forward": choice(axes, "The export's axis that points forward."),
        "up": choice(axes, "The export's axis that points up."),
    }
    surface = {
        "friction": number("1", "Its coefficient of friction.", _NOT_NEGATIVE),
        "restitution": number("1", "Of its bounce, from 0 to 1.", _NOT_NEGATIVE),
    }
    skid = {
        "radius": number("m", "By default that of the link's shape.", _POSITIVE),
        "centre": numbers("m", 3, "In the link's frame."),
    }
    wheel = skid | {
        "crown": number("m", "The radius of the rim's cross-section.", _NOT_NEGATIVE),
        "axis": numbers("1", 3, "In the link's frame."),
    }
    loop = {
        "name": text("Begins the names of its loads."),
        "link": text("The link at one end."),
        "point": numbers("m", 3, "In that link's frame."),
        "other": text("The link at the other end."),
        "other_point": numbers("m", 3, "In the other link's frame."),
    }
    law = element_keys(JointLaw, ("name", "joint")) | element_keys(Backlash, ("name", "joint"))
    law["friction"] = law.pop("dry_friction")
    off = choice([False], "It is not one.")
    own_element = table({"use": text('Its class, as "file.py:Class".')}, others=True)
    return {
        "robot": text('A built-in robot, a URDF, xacro or assembly file, or "file.py:Class".'),
        "parameters": by_name(number(), "Values in place of the robot's own, on every plant."),
        "initial": by_name(number()),
        "fall_limit": by_name(either(number(), RANGE, choice([False], "No limit."))),
        "actuators": by_name(_actuator()),
        "battery": table(element_keys(Battery, ("name",)), summary(Battery)),
        "motions": by_name(motion(), "Motions that joints are made to follow, by joint."),
        "cad": either(text(), table(cad)),
        "xacro": by_name({"type": ["string", "number", "boolean"]}, "The xacro file's arguments."),
        "packages": by_name(text()),
        "repair_inertia": flag(),
        "density": number("kg/m^3", "Of links without a stated mass.", _POSITIVE),
        "locked": texts(),
        "links": by_name(table(surface)),
        "wheels": by_name(either(table(wheel), off), "Wheels that roll, by link."),
        "skids": by_name(either(table(skid), off), "Frictionless balls, by link."),
        "loops": array(table(loop)),
        "self_collision": PAIRS,
        "joints": by_name(table(law)),
        **{key: array(table(element_keys(kind)), summary(kind)) for key, kind in tables().items()},
        "imbalance": by_name(number("kg m", 'Or a grade, such as "G6.3 at 3000 rpm".')),
        "elements": array(own_element, "Force laws of your own. Their fields are their keys."),
    }


def world_keys() -> dict[str, Schema]:
    place = {"position": numbers("m", 3, "In the world."), "rpy": numbers("rad", 3, "As in URDF.")}
    radius, length = number("m", sign=_POSITIVE), number("m", sign=_POSITIVE)
    sizes = {
        "box": {"size": numbers("m", 3)},
        "sphere": {"radius": radius},
        **{shape: {"radius": radius, "length": length} for shape in ("cylinder", "capsule")},
    }
    obstacle = {"shape": choice(sizes, "Its form."), "name": text("As events call it."), **place}
    centre = numbers("m", 2, "Its middle, in x and y.")
    ground = {
        "height": number("m", "Of the highest bump.", _POSITIVE),
        "spacing": number("m", "Between bumps.", _POSITIVE),
        "extent": numbers("m", 2, "Of the rough patch."),
        "centre": centre,
        "seed": integer("Of the bumps' heights and places."),
    }
    camera = {
        "resolution": number("m", "The size of a pixel.", _POSITIVE),
        "rate": number("Hz", "Of its frames.", _POSITIVE),
    }
    ink = {
        "picture": text("An image file, whose dark pixels are ink."),
        "width": number("m", "Of the picture on the surface.", _POSITIVE),
        "centre": centre,
        "camera": table(camera, "What a controller sees the ink with."),
    }
    field = {
        "size": numbers("m", 2, "Its width and height."),
        "centre": centre,
        "swath": number("m", "The width that a robot covers.", _POSITIVE),
    }
    return {
        "world": choice(get_args(WorldKind), "What holds the robot, or what it moves on."),
        "anchored": flag(),
        "mount": table(place),
        "gravity": number("m/s^2", "By default 9.81.", _NOT_NEGATIVE),
        "obstacles": array(variants("shape", sizes, obstacle, False)) | _about("Fixed solids."),
        "ground": table(ground),
        "ink": table(ink),
        "field": table(field),
    }


def motion() -> Schema:
    options = {shape: element_keys(kind, ("name", "joint")) for shape, kind in SHAPES.items()}
    options["table"] = {
        "file": text("A CSV file with the columns t and the joint's."),
        "column": text("That of the positions; by default the joint's name."),
        "smoothing": number("rad, or m on a slide", "How far the curve may miss the rows, in RMS."),
    }
    return variants("shape", options, {"shape": choice(options, "The motion's form.")}, False)


def _actuator() -> Schema:
    """The robot decides which kind an actuator is, so the keys of all are allowed."""
    thruster = element_keys(ElectricThruster)
    motors = [element_keys(kind) for kind in (Motor, PositionServo, DCMotor)]
    keys = {key: schema for each in (thruster, *motors) for key, schema in each.items()}
    # One of the scenario's own elements is changed here by its own fields.
    own = {key: schema for k in tables().values() for key, schema in _commanded(k).items()}
    return table(
        own
        | keys
        | {
            "mode": keys["mode"] | _about("What its command asks for; by default a torque."),
            "lag": number("s", "The time constant with which it follows.", _NOT_NEGATIVE),
            "delay": number("s", "Of its command.", _NOT_NEGATIVE),
            "rate_limit": number("", "The fastest change of its command, per second.", _POSITIVE),
        }
    )


def _commanded(kind: type[Element]) -> dict[str, Schema]:
    takes_command = kind.input is not Element.input and kind is not Thruster
    return element_keys(kind) if takes_command else {}


def _about(description: str) -> Schema:
    return {"description": description}
