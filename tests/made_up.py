"""Results whose motion is written down rather than simulated."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.analysis.gap import Gap
from cosim.base.parameters import Parameter
from cosim.base.recording import Event, Recording, Stop
from cosim.base.signals import Signal
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Cylinder, Shape
from cosim.mechanism.world import World
from cosim.results.check import Check
from cosim.results.result import Result

RED = (0.9, 0.05, 0.05, 1.0)
Y = (0.0, 1.0, 0.0)
SPIN = 733.0  # [rad/s] 7000 rpm


def unicycle(world=None):
    """A frame with a wheel of 0.17 m radius, and a flywheel beside it."""
    wheel = Shape(Cylinder(0.17, 0.02), Pose.along(Y), RED)
    flywheel = Shape(Cylinder(0.06, 0.02), Pose.along(Y))
    return Mechanism(
        "unicycle",
        (Link("frame"), Link("wheel", visuals=(wheel,)), Link("flywheel", visuals=(flywheel,))),
        (
            Joint("axle", "revolute", "frame", "wheel", axis=Y),
            Joint("spin", "revolute", "frame", "flywheel", Pose((0, -0.04, -0.03)), Y),
        ),
        world or World("floor"),
    )


def lap(plant, duration=4.0, error=0.0, stop="finished", events=()):
    """Round a circle of 15 m radius, drifting outwards by `error` [m/s]."""
    t = np.arange(round(200 * duration) + 1) / 200
    heading, radius = 4.27 / 15 * t, 15 + error * t
    x, y = radius * np.sin(heading), 15 - radius * np.cos(heading)
    lean = -0.12 * (1 - np.exp(-t) * np.cos(4 * t)) + error * np.sin(t)
    columns = {
        Signal("t", "s", "time"): t,
        Signal("x", "m"): x,
        Signal("y", "m"): y,
        Signal("lean", "rad"): lean,
        Signal("heading", "rad"): heading,
        Signal("drive", "N m", "input"): np.exp(-t) * np.sin(5 * t) + error,
        Signal("x_ref", "m", "reference"): 15 * np.sin(heading),
        Signal("y_ref", "m", "reference"): 15 - 15 * np.cos(heading),
        Signal("heading_ref", "rad", "reference"): heading,
        Signal("tracking_error", "m", "diagnostic"): abs(error) * t,
    }
    attitude = Rotation.from_euler("ZX", np.column_stack([heading, lean]))
    centre = np.column_stack([x, y, 0 * t]) + attitude.apply([0, 0, 0.17])
    pose = [centre, np.roll(attitude.as_quat(), 1, axis=1), 4.27 / 0.17 * t, SPIN * t]
    return recording(plant, columns, np.column_stack(pose), stop, events)


def recording(plant, columns, configuration, stop="finished", events=()):
    data = np.column_stack(list(columns.values()))
    ending = Stop(stop, float(data[-1, 0]), "" if stop == "finished" else "lean passed 45°")
    return Recording(
        plant, tuple(columns), data, configuration, ending, 0.5, events, {"tracking_max": 0.02}
    )


def result(runs, mechanism=None, featured=("lean", "heading"), tolerance=0.006, judged="exact"):
    engine, *models = runs
    gaps, checks = {}, []
    for model in models:
        shared = min(len(engine.t), len(model.t))
        apart = {
            signal.name: (signal.unit, model[signal.name][:shared] - engine[signal.name][:shared])
            for signal in engine.with_role("measurement")
        }
        if "x" in apart:
            apart["position"] = "m", np.hypot(apart["x"][1], apart["y"][1])
        gaps[model.plant] = {}
        for name, (unit, values) in apart.items():
            size, t = np.abs(values), engine.t[:shared]
            limit = tolerance if (model.plant, name) == (judged, "position") else None
            gap = Gap(unit, t, values, size.max(), size.mean(), t[size.argmax()], limit)
            gaps[model.plant][name] = gap
            if limit:
                key, found = f"tolerance.{judged}.position", f"{1e3 * gap.max:.3g} mm"
                checks.append(Check(key, judged, "at most 6 mm", found, gap.max <= limit))
    return Result(
        scenario="unicycle/circle",
        description="Round a circle, leaning into the turn.",
        verdict="The verdict, in a sentence.",
        runs={run.plant: run for run in runs},
        gaps=gaps,
        checks=tuple(checks),
        mechanism=mechanism or unicycle(),
        featured=featured,
        metric_units={"tracking_max": "m"},
        parameters=(
            Parameter("wheel_radius", 0.17, "m", "published", "Outer radius of the wheel"),
            Parameter("friction", 0.8, "1", "assumed", "Between tyre and floor"),
        ),
        engine_parameters=(Parameter("friction", 0.3, "1", "scenario", "Between tyre and floor"),),
        settings={"Engine step": "0.25 ms"},
        versions={"cosim": "0.1.0"},
        resolved_scenario='robot = "unicycle"',
    )


def ladder(duration=4.0, mechanism=None):
    """Four plants: one agrees with the engine, one drifts, and one falls far away at half time."""
    slips = (Event("slip", "wheel", 0.2, 0.6), Event("slip", "wheel", 1.0, 1.1))
    runs = [
        lap("engine", duration, 1e-3, events=slips),
        lap("exact", duration, 1.1e-3),
        lap("published", duration, 3e-3),
        lap("linear", duration / 2, 40.0, stop="fell"),
    ]
    return result(runs, mechanism)


def arm(names=("shoulder", "elbow"), drawn=True):
    """Two links of 0.4 m on a fixed base, with no position among the signals."""
    bar = (Shape(Box((0.4, 0.04, 0.04)), Pose((0.2, 0, 0)), RED),) if drawn else ()
    mass = Inertia.diagonal(1.0, (0.01, 0.01, 0.01), (0.2, 0, 0))
    first, second = names
    mechanism = Mechanism(
        "arm",
        (Link("base"), Link(first, mass, bar), Link(second, mass, bar)),
        (
            Joint(first, "revolute", "base", first, axis=Y),
            Joint(second, "revolute", first, second, Pose((0.4, 0, 0)), Y),
        ),
    )
    t = np.linspace(0, 2, 401)
    runs = []
    for plant, speed in (("engine", 1.0), ("exact", 1.1)):
        angles = np.column_stack([np.sin(speed * t), speed * t])
        columns = {Signal("t", "s", "time"): t}
        columns |= {Signal(name, "rad"): angle for name, angle in zip(names, angles.T, strict=True)}
        base = np.tile([0, 0, 0, 1.0, 0, 0, 0], (len(t), 1))
        runs.append(recording(plant, columns, np.hstack([base, angles])))
    return result(runs, mechanism, featured=names)


def team(robots, ties=()):
    """From each robot's own result. A run that ends early is laid on the floor where it ended."""
    first, runs = next(iter(robots.values())), {}
    for plant in first.runs:
        own = {name: robot.runs[plant] for name, robot in robots.items()}
        t = max((run.t for run in own.values()), key=len)
        columns, poses = {Signal("t", "s", "time"): t}, []
        for name, run in own.items():
            after = ((0, len(t) - len(run.t)), (0, 0))
            data = np.pad(run.data, after, constant_values=np.nan)
            named = (replace(signal, name=f"{name}.{signal.name}") for signal in run.signals[1:])
            columns |= zip(named, data.T[1:], strict=True)
            poses.append(np.pad(run.configuration, after, "edge"))
            poses[-1][len(run.t) :, 2] = 0.01
        columns[Signal("distance", "m", "diagnostic")] = 0.5 + 0 * t
        whole = recording(plant, columns, np.hstack(poses))
        runs[plant] = replace(whole, robots=own, metrics={"least_distance": 0.5})
    return replace(
        first,
        runs=runs,
        gaps={
            model: {f"{n}.{s}": gap for n, r in robots.items() for s, gap in r.gaps[model].items()}
            for model in first.gaps
        },
        checks=tuple(
            replace(check, key=f"robots.{name}.{check.key}")
            for name, robot in robots.items()
            for check in robot.checks
        ),
        featured=("distance",),
        metric_units={"least_distance": "m"},
        robots=robots,
        ties=ties,
    )


def abreast(count, duration=1.0, falls=None):
    """Unicycles r0, r1, ..., each 1 m further along y. The one named `falls` ends halfway."""
    robots = {}
    for number in range(count):
        name, runs = f"r{number}", []
        ending = (duration / 2, "fell") if name == falls else (duration, "finished")
        for plant, error in (("engine", 0.0), ("exact", 0.1 if name == falls else 1e-4)):
            run = lap(plant, ending[0], error, ending[1])
            for column in (run["y"], run["y_ref"], run.configuration[:, 1]):
                column += number
            runs.append(run)
        robots[name] = result(runs)
    return robots
