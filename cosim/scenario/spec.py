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

    description: str | None = None  # what the scenario does, in words
    duration: Quantity | None = None  # the length [s] of the run; required
    seed: int | None = None  # the seed of the sensors' noise

    # The robot: a built-in name, a CAD export, "file.py:Class" or a Python object; required.
    robot: str | Path | type[Robot] | Robot | Mechanism | None = None
    parameters: Mapping[str, Quantity] | None = None  # values in place of the defaults
    initial: Mapping[str, Quantity] | None = None  # the start, by signal
    fall_limit: Table | None = None  # each signal's range, outside which the robot has fallen
    actuators: Mapping[str, Table] | None = None  # what drives each joint
    battery: Table | None = None  # the supply that the motors and electric thrusters share
    motions: Mapping[str, Table] | None = None  # the motions that joints must follow
    cad: str | Path | Table | None = None  # an export that gives a built-in robot its body

    # How a robot's file is read, and what that file cannot say.
    xacro: Table | None = None  # the arguments of a xacro file
    packages: Mapping[str, str | Path] | None = None  # the folder of each package://
    repair_inertia: bool | None = None  # take the nearest possible inertia for an impossible one
    density: Quantity | None = None  # the density [kg/m^3] of links without a stated mass
    locked: Sequence[str] | None = None  # joints that are fixed at zero
    links: Mapping[str, Table] | None = None  # friction and restitution, by link
    wheels: Mapping[str, Table] | None = None  # the links that roll
    skids: Mapping[str, Table] | None = None  # the links that slide on a frictionless ball
    loops: Sequence[Table] | None = None  # closed kinematic chains

    # What acts on the robot.
    self_collision: Sequence[Sequence[str]] | None = None  # the pairs of links that collide
    joints: Mapping[str, Table] | None = None  # springs, friction, armature and backlash, by joint
    thrusters: Sequence[Table] | None = None  # forces that are fixed in a link
    propellers: Sequence[Table] | None = None  # rotors whose thrust follows their speed
    magnets: Sequence[Table] | None = None  # pulls towards the surface
    springs: Sequence[Table] | None = None  # springs and dampers between two points
    cables: Sequence[Table] | None = None  # springs that only pull
    bushings: Sequence[Table] | None = None  # elastic mounts, between frames or on a joint
    contacts: Sequence[Table] | None = None  # compliant contacts, in place of rigid ones
    tyres: Sequence[Table] | None = None  # the wheels' tyres
    imbalance: Mapping[str, Quantity] | None = None  # each rotor's imbalance, by joint
    elements: Sequence[Part] | None = None  # force laws of your own

    # The world.
    world: WorldKind | World | None = None  # "fixed", "free", "floor" or "wall"
    anchored: bool | None = None  # whether the base is held, though there is a surface
    mount: Table | None = None  # where a held base is: its position and rpy
    gravity: Quantity | None = None  # the acceleration of gravity [m/s^2]
    obstacles: Sequence[Table] | None = None  # fixed shapes in the world
    ground: Table | None = None  # random bumps on the floor
    ink: Table | None = None  # a picture of what there is to erase, and the camera that sees it
    field: Table | None = None  # a rectangle to cover

    # The task and the control loop.
    path: Part | None = None  # the reference to follow
    controller: Part | None = None  # the control law, with its rate and options
    trim: Mapping[str, Quantity] | None = None  # the operating point for linear designs
    sensors: Sequence[Table] | None = None  # what the controller sees, if not the true state
    estimator: Part | None = None  # what turns the sensors' samples into measurements

    # What happens during the run.
    pushes: Sequence[Table] | None = None  # forces that act for a time
    wind: Table | None = None  # the wind's velocity and drag
    faults: Sequence[Table] | None = None  # actuators that weaken or stick
    changes: Sequence[Table] | None = None  # timed changes of gains, set-points and inputs
    steered: Table | None = None  # the mark of a live run that was steered by hand

    # The plants, what is recorded of them, and how they are judged.
    engine: Table | None = None  # the engine's step, iterations and own parameters
    exact: Table | None = None  # the models' accuracy, and the exact model's contact
    published: Part | None = None  # your own equations, or an FMU
    linear: Part | None = None  # a linear system
    record: Table | None = None  # the recording's rate, and the reaction loads to record
    sizing: Table | None = None  # a request for the motors' duty, and for spectra
    clearance: Table | None = None  # the pairs of links whose least distance is measured
    # The largest gaps, by model and signal.
    tolerance: Mapping[str, Mapping[str, Quantity]] | None = None
    expect: Mapping[str, Table] | None = None  # the bounds on metrics, by plant

    # Several robots. A robot's key at the top is then every robot's default.
    robots: Mapping[str, Table] | None = None  # each robot's keys, by its name
    messages: Table | None = None  # the delay and loss of their radios

    fit: Table | None = None  # a fit's windows and bounds
    log: Table | None = None  # how measured logs are read

    @classmethod
    def _built_in(cls) -> Mapping[str, Path]:
        return scenario_files()


# A built-in name such as "robot/task", a TOML file, a mapping of its keys, or the typed value.
Source: TypeAlias = str | Path | Table | Scenario
