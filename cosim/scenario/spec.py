"""A scenario as it is stated, before anything is built from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeAlias

from cosim.base.registry import scenario_files
from cosim.base.spec import Quantity, Spec, Table
from cosim.mechanism.description import Mechanism
from cosim.mechanism.world import World, WorldKind
from cosim.robot.interface import Robot

# A table, or the class, instance or function that would be its `use`.
Part: TypeAlias = Table | object


@dataclass(frozen=True, kw_only=True, repr=False)
class Scenario(Spec):
    """A scenario as an immutable value, with one field for each top-level key of its file.

    A table is a mapping, and a quantity is a number in SI units or text with a unit. Values are
    checked when the scenario is used.
    """

    _kind: ClassVar[str] = "scenario"
    _main_keys: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("controller", "estimator", "published", "linear", "elements"), "use"),
        "path": "shape",
    }
    _nested: ClassVar[tuple[str, ...]] = ("robots",)

    description: str | None = None
    duration: Quantity | None = None  # [s]; required
    seed: int | None = None  # of the sensors' noise

    # The robot: a built-in name, a CAD export, "file.py:Class" or a Python object; required.
    robot: str | Path | type[Robot] | Robot | Mechanism | None = None
    parameters: Mapping[str, Quantity] | None = None  # in place of the robot's defaults
    initial: Mapping[str, Quantity] | None = None  # the start, by signal
    fall_limit: Table | None = None  # by signal, the range outside which the robot has fallen
    actuators: Mapping[str, Table] | None = None  # by joint or actuator
    battery: Table | None = None  # that the DC motors and electric thrusters share
    motions: Mapping[str, Table] | None = None  # that joints are made to follow, by joint
    cad: str | Path | Table | None = None  # an export that gives a built-in robot its body

    # How a robot's file is read, and what that file cannot say.
    xacro: Table | None = None  # arguments
    packages: Mapping[str, str | Path] | None = None  # the folder of each package://
    repair_inertia: bool | None = None  # take the nearest possible inertia for an impossible one
    density: Quantity | None = None  # [kg/m^3] of links without a stated mass
    locked: Sequence[str] | None = None  # joints that are fixed at zero
    links: Mapping[str, Table] | None = None  # friction and restitution, by link
    wheels: Mapping[str, Table] | None = None  # by link
    skids: Mapping[str, Table] | None = None  # by link
    loops: Sequence[Table] | None = None  # closed kinematic chains

    # What acts on the robot.
    self_collision: Sequence[Sequence[str]] | None = None  # the pairs of links that collide
    joints: Mapping[str, Table] | None = None  # springs, friction, armature and backlash, by joint
    thrusters: Sequence[Table] | None = None
    propellers: Sequence[Table] | None = None
    magnets: Sequence[Table] | None = None
    springs: Sequence[Table] | None = None  # and dampers, between two points
    cables: Sequence[Table] | None = None
    bushings: Sequence[Table] | None = None  # between two frames, or on a joint
    contacts: Sequence[Table] | None = None  # compliant, each in place of a link's rigid contact
    tyres: Sequence[Table] | None = None  # each on a wheel
    imbalance: Mapping[str, Quantity] | None = None  # of a rotor, by its joint
    elements: Sequence[Part] | None = None  # of your own

    # The world.
    world: WorldKind | World | None = None
    anchored: bool | None = None  # the base is held, though there is a surface
    mount: Table | None = None  # where a held base is: its position and rpy
    gravity: Quantity | None = None  # [m/s^2]
    obstacles: Sequence[Table] | None = None
    ground: Table | None = None  # random bumps
    ink: Table | None = None  # a picture of what there is to erase, and the camera that sees it
    field: Table | None = None  # a rectangle to cover

    # The task and the control loop.
    path: Part | None = None  # the reference to follow
    controller: Part | None = None  # with its rate and options
    trim: Mapping[str, Quantity] | None = None  # the operating point for linear designs
    sensors: Sequence[Table] | None = None  # without them, the controller sees the true state
    estimator: Part | None = None

    # What happens during the run.
    pushes: Sequence[Table] | None = None
    wind: Table | None = None
    faults: Sequence[Table] | None = None  # of actuators
    changes: Sequence[Table] | None = None  # of gains, set-points and manual inputs
    steered: Table | None = None  # says that it repeats a live run, which was steered by hand

    # The plants, what is recorded of them, and how they are judged.
    engine: Table | None = None  # its step, iterations and own parameters
    exact: Table | None = None  # the models' accuracy, and the exact model's contact
    published: Part | None = None  # equations, or an FMU
    linear: Part | None = None  # a linear system
    record: Table | None = None  # its rate, by default the controller's, and reaction loads
    sizing: Table | None = None  # asks for the motors' duty, and for spectra
    clearance: Table | None = None  # the pairs of links whose least distance is measured
    tolerance: Mapping[str, Mapping[str, Quantity]] | None = None  # by model, then by signal
    expect: Mapping[str, Table] | None = None  # by plant

    # Several robots. A robot's key at the top is then every robot's default.
    robots: Mapping[str, Table] | None = None  # each one's keys, by its name
    messages: Table | None = None  # the delay and loss of their radios

    fit: Table | None = None  # the bounds of a fit's parameters, and the values that one found
    log: Table | None = None  # how measured logs are read: their columns, range and settings

    @classmethod
    def _built_in(cls) -> Mapping[str, Path]:
        return scenario_files()


# A built-in name such as "robot/task", a TOML file, a mapping of its keys, or the typed value.
Source: TypeAlias = str | Path | Table | Scenario
