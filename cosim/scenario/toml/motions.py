"""`[motions]`: joints that follow a function of time."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import casadi as ca
import numpy as np

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.signals import Array, Reading
from cosim.base.units import show
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.prescribed import (
    PrescribedMotion,
    RampMotion,
    SineMotion,
    SmoothMove,
    SplineMotion,
    StepMotion,
)
from cosim.mechanism.parts import Joint
from cosim.robot.interface import Robot, is_servo
from cosim.robot.measurements import prescribed_motions
from cosim.scenario.toml.elements import read_element
from cosim.symbolic.expressions import Buffered, column, evaluate

SHAPES = {"sine": SineMotion, "ramp": RampMotion, "move": SmoothMove, "steps": StepMotion}
_MOST_PIECES = 1000  # each is compiled into the equations
# Samples in a stroke. With 10, a smooth move's peak acceleration may read 4 % low.
_FEWEST, _ENOUGH = 2, 10
_AT_START = 1e-6  # [m, rad or per second]
_PROBES = 5001


def with_motions(top: Section, mechanism: Mechanism, renamed: Mapping[str, str]) -> Mechanism:
    table = top.table("motions")
    table.only([*(joint.name for joint in mechanism.movable_joints), *renamed], "movable joint")
    for key in table:
        section, joint = table.table(key), mechanism.joint(renamed.get(key, key))
        motors = [a for a in mechanism.actuators if a.name == joint.name]
        if joint.mimic:
            raise section.error(None, f"it mimics {joint.mimic.joint!r}. Prescribe that joint.")
        if joint.held_rate is not None:
            raise section.error(None, "the robot holds this joint's rate. Choose another joint.")
        if any(map(is_servo, motors)):
            remedy = f'Set actuators.{joint.name}.mode = "torque".'
            raise section.error(None, f"a rate servo holds this joint too. {remedy}")
        # A motor on the joint has the plain name for its own signals.
        taken = any(element.name == joint.name for element in mechanism.acting)
        name = f"{joint.name}_motion" if taken else joint.name
        if motors:
            section.warn(None, f"a motor drives it too, so this is named {name} and adds the rest.")
        motion = read_motion(top, section, mechanism, name, joint.name)
        mechanism = replace(mechanism, elements=(*mechanism.elements, motion))
    return mechanism


def read_motion(
    top: Section,
    table: Section,
    mechanism: Mechanism,
    name: str,
    joint: str,
    offset: float | None = None,
) -> PrescribedMotion:
    """`offset` is the default of that key, for every shape."""
    unit = mechanism.joint(joint).unit
    shape = table.choice("shape", [*SHAPES, "table"], "table" if "file" in table else None)
    if shape == "table":
        table.only(["shape", "file", "column", "smoothing"])
        knots = _knots(table, joint, unit, top.number("duration", "s", sign="positive"))
        return SplineMotion(name=name, joint=joint, knots=knots)
    for key in ("name", "joint"):
        if key in table:
            raise table.error(key, "the table's heading names the joint. Remove this.")
    if shape in ("move", "steps") and "rise" not in table:
        raise table.error(
            None,
            "a true step would take an infinite torque. Give the time that a move takes, as in "
            'rise = "0.2 s".',
        )
    values = table.values | {"name": name, "joint": joint}
    if offset is not None:
        values.setdefault("offset", offset)
    elif shape != "sine" and "offset" not in table:
        values["offset"] = top.table("initial").number(joint, unit, 0.0)
    for key, of in (("times", "s"), ("positions", unit)) if shape == "steps" else ():
        if not isinstance(given := table.raw(key), list):
            raise table.error(key, f"expected values in brackets, not {given!r}.")
        values[key] = table.numbers(key, of, len(given))
    stated = Section(table.document, table.key, values)
    motion = read_element(SHAPES[shape], stated, mechanism, ["shape"])
    assert isinstance(motion, PrescribedMotion)
    return motion


def _knots(table: Section, joint: str, unit: str, duration: float) -> Array:
    """A cubic spline through the file's rows, which goes on at its last rate after them."""
    # Imported late: SciPy is slow to load, and most scenarios have no table.
    from scipy.interpolate import PPoly, splrep

    heading = table.text("column", joint)
    if heading == "t":
        raise table.error("column", "t is the time. Name the column of positions.")
    smoothing = table.number("smoothing", unit, 0.0, "non-negative")
    with table.at("file"):
        read = read_table(table.file("file"), {"t": "s", heading: unit}, ["t", heading])
        read.check_increasing("t")
        t, positions = read.columns["t"], read.columns[heading]
        if len(t) < 4:
            raise InputError(
                f'{read.path} needs at least 4 rows. Add some, or use shape = "steps".'
            )
        if t[0] > 1e-9 or t[-1] < duration - 1e-9:
            raise InputError(
                f"{read.path} covers {t[0]:.10g} to {t[-1]:.10g} s, and the run 0 to {duration:g} "
                "s. Add rows, or change the times or the duration."
            )
    with warnings.catch_warnings(action="ignore"):  # that the smoothing asked for is not quite met
        spline = PPoly.from_spline(splrep(t, positions, s=len(t) * smoothing**2))
    times = np.unique(spline.x)
    times = times[max(np.searchsorted(times, 0.0, "right") - 1, 0) :]
    knots = np.column_stack([times, spline(times), spline(times, 1)])
    remedy = f'Set smoothing to the size of their error, such as "1e-4 {unit}", or raise it.'
    if (pieces := len(times) - 1) > _MOST_PIECES:
        message = f"the rows take {pieces} pieces to follow, and {_MOST_PIECES} is the most."
        raise table.error("file", f"{message} {remedy}")
    # Noise reverses the acceleration from row to row, which a motion that they resolve does not.
    bends = spline(times, 2)
    if len(bends) > 20 and np.std(np.diff(bends)) > 0.5 * np.std(bends) > 1e-6:
        message = "noise, rounding or corners in the rows make up much of the torque."
        table.warn("file", f"{message} {remedy}")
    return np.vstack([knots, np.add(knots[-1], [1.0, knots[-1, 2], 0.0])])


def check_travel(table: Section, joint: Joint, positions: Array) -> None:
    low, high = joint.limits or (-np.inf, np.inf)
    if not low - 1e-9 <= positions.min() <= positions.max() <= high + 1e-9:
        ends = (positions.min(), positions.max(), low, high)
        message = "it goes from {} to {}, and the joint's stops are at {} and {}. Shorten it."
        raise table.error(None, message.format(*(show(end, joint.unit, 4) for end in ends)))


def check_motions(top: Section, robot: Robot, start: Reading, duration: float, rate: float) -> None:
    """Refuse a motion that the run cannot follow. `rate` [Hz] is that of its samples."""
    for motion in prescribed_motions(robot):
        joint = robot.mechanism.joint(motion.joint)
        tables, initial = top.table("motions"), top.table("initial")
        table = tables.table(joint.name) if joint.name in tables else tables
        if start[clock := f"{motion.label}_clock"]:
            raise initial.error(clock, "a motion's clock is the run's time. Remove this.")
        t = ca.SX.sym("t")
        course = Buffered([t], [column(motion.at(t))]).each_row(
            np.linspace(0, duration, _PROBES)[:, None]
        )
        check_travel(table, joint, course[:, 0])

        state = robot.configure(start)
        found = evaluate(column([state.joints[joint.name], state.rates[joint.name]]))
        signals = {joint.name: joint.unit, f"{joint.name}_rate": f"{joint.unit}/s"}
        for (name, unit), value, wanted in zip(signals.items(), found, course[0], strict=True):
            if not abs(value - wanted) <= _AT_START:
                begins = (
                    f"the motion of {joint.name!r} begins with {name} = {show(wanted, unit, 6)}"
                )
                if name in initial:
                    raise initial.error(name, f"{begins}. Remove this, or change the motion.")
                raise table.error(
                    None,
                    f"{begins}, but the robot starts with {show(value, unit, 6)}. Change the "
                    "motion, or what ties the joint: [initial], a loop or another motion.",
                )

        samples = motion.quickest * rate
        brief = f"a stroke of {motion.quickest:g} s is too brief for samples at {rate:g} Hz"
        if samples < _FEWEST:
            raise table.error(None, f"{brief}. Slow it, or raise record.rate.")
        if samples < _ENOUGH - 1e-9:
            table.warn(None, f"{brief} to show its peak torque. Raise record.rate.")
