"""For each kind of robot, a short task. Every number follows from the file, never from a run."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.cad.urdf.joints import Rating
from cosim.mechanism.parts import Joint
from cosim.mechanism.world import World
from cosim.robot.generic.robot import free_names
from cosim.workflows.new.anatomy import Posed, inside
from cosim.workflows.new.draft import Draft, line, rounded, typed
from cosim.workflows.new.kinds import Kind, Subject

SHARE = 0.002  # of the robot's size, by which `exact` and the engine may differ
_G = World().g
_MOVE, _SWING = math.radians(30), math.radians(20)
_PEAK_RATE, _PEAK_ACCELERATION = 1.875, 5.77  # of a move by 1 in 1 s, with the least jerk
_Y_UP = "it is drawn with y up, so it is stood up"

Task = Callable[[Subject, Draft], None]


def arm(robot: Subject, draft: Draft) -> None:
    size, names = _held(robot, draft)
    starts = {joint: rounded(inside(joint, 0.0), 2) for joint in robot.joints}
    ends = {joint: _end(joint, start, size) for joint, start in starts.items()}
    slowest = max(
        abs(ends[j] - starts[j]) / robot.imported.ratings.get(j.name, Rating()).speed for j in ends
    )
    rise = min(max(1.0, math.ceil(20 * _PEAK_RATE * slowest) / 10), 10.0)
    draft.top("long enough for the move, and to settle.", duration=typed(rise + 0.5, "s"))
    if moved := {names[j.name]: typed(start, j.unit) for j, start in starts.items() if start}:
        draft.table("[initial]", "zero is at or near these joints' stops.", moved)
    _motors(draft, [names[joint.name] for joint in robot.joints], "every joint")
    draft.table(
        "[path.joints]",
        "each hinge turns by 30° and each slide moves by a fifth of the robot's size, or half "
        "way to the further stop. That takes 1 s, or more to keep to half of a velocity limit.",
        {
            names[j.name]: {"shape": "move", "to": typed(end, j.unit), "rise": typed(rise, "s")}
            for j, end in ends.items()
        },
    )
    why = "with a held base and a motor on every joint, the model can be inverted."
    draft.table("[controller]", why, {"use": "computed-torque"})
    _tolerances(draft, size, {names[joint.name]: joint.unit for joint in robot.joints})
    metrics = {"rad": "joint_tracking_max", "m": "slider_tracking_max"}
    draft.table(
        "[expect.engine]",
        "the joints keep to their paths within five times those tolerances.",
        {metrics[j.unit]: _allowed(size, j.unit, 5) for j in robot.joints},
    )
    _sizing(draft)


def pendulum(robot: Subject, draft: Draft) -> None:
    size, names = _held(robot, draft)
    posed = robot.drawn.at({joint.name: inside(joint, 0.0) for joint in robot.joints}).hanging()
    starts = {joint: posed.joints[joint.name] for joint in robot.joints}
    level = [j for j in robot.joints if j.kind == "revolute" and abs(posed.axis(j)[2]) < 0.9]
    if not level:
        raise InputError("no hinge is level, so nothing would swing.")
    first = level[0]
    starts[first] = max(
        (inside(first, starts[first] + side * _SWING) for side in (1, -1)),
        key=lambda angle: round(abs(angle - starts[first]), 9),
    )
    period = math.tau * math.sqrt(size / _G)
    draft.top("two swings of a pendulum of this size.", duration=typed(2 * period, "s", 1))
    draft.table(
        "[initial]",
        "it is let go 20° from hanging. A large swing of several links is chaotic, and then no "
        "two simulations agree for long.",
        {names[j.name]: typed(at, j.unit, 4) for j, at in starts.items() if abs(at) > 1e-6},
    )
    draft.note(
        "No joint is driven. To hold a pose, name the driven joints, and give the pose under "
        "[trim] and a start near it:",
        "[actuators]",
        line(names[robot.joints[0].name], {}),
        "[controller]",
        line("use", "lqr"),
    )
    _tolerances(draft, size, {names[joint.name]: joint.unit for joint in robot.joints})


def wheeled(robot: Subject, draft: Draft) -> None:
    size, driven = _on_wheels(robot, draft)
    _motors(draft, driven.values(), "every wheel")
    if _balances(robot):
        draft.top("long enough to recover.", duration="2 s")
        posed, lean = robot.standing, math.radians(3)
        upright = {"roll": typed(posed.roll, "rad")} if posed.roll else {}
        about_x = abs(posed.axis(next(iter(driven)))[0]) > 0.7
        start = {"roll": typed(posed.roll + lean, "rad")} if about_x else {"pitch": "3 deg"}
        why = f"it starts with a lean of 3°{f', and {_Y_UP}' * bool(upright)}."
        draft.table("[initial]", why, upright | start)
        draft.table("[trim]", "it is to stand still, at the lean that balances it.", upright)
        why = "it has two wheels and nothing else near the ground, so it must balance."
        draft.table("[controller]", why, {"use": "lqr"})
    else:
        _straight_ahead(robot, draft, size, driven)
        why = (
            "this plans the drive on the model, and feeds back the errors. For a route, write "
            '[path] with a shape such as "circle" in place of [path.joints].'
        )
        draft.table("[controller]", why, {"use": "tracking-lqr"})
    _tolerances(draft, size, _ROOT)
    _sizing(draft)


def wheeled_by_rate(robot: Subject, draft: Draft) -> None:
    """Needs no linear model, so it also suits a robot that drags a skid."""
    size, driven = _on_wheels(robot, draft)
    why = "every wheel has an ideal rate servo."
    draft.table("[actuators]", why, {name: {"mode": "rate"} for name in driven.values()})
    _straight_ahead(robot, draft, size, driven)
    draft.table("[controller]", "a loop on each wheel needs no model.", {"use": "joint-pid"})
    _tolerances(draft, size, _ROOT)


def _on_wheels(robot: Subject, draft: Draft) -> tuple[float, dict[Joint, str]]:
    """Return its size, and what the scenario calls each driven joint."""
    if len(robot.wheels) < 2:
        raise InputError(
            "fewer than two wheels were found. A wheel is a round collision shape on a continuous "
            "joint, at the robot's lowest point."
        )
    size, names = _free(robot, draft, "floor", "it drives on level ground.")
    _lock(robot, draft, robot.wheels, "only the wheels turn, so steering and limbs are fixed.")
    return size, {joint: names[joint.name] for joint in robot.wheels if not joint.mimic}


def _straight_ahead(robot: Subject, draft: Draft, size: float, driven: Mapping[Joint, str]) -> None:
    posed = robot.standing
    rise = math.ceil(10 * math.sqrt(_PEAK_ACCELERATION * size / (0.1 * _G))) / 10
    draft.top("long enough for the drive, and to settle.", duration=typed(rise + 0.3, "s"))
    if posed.roll:
        draft.table("[initial]", f"{_Y_UP}.", {"roll": "90 deg"})
    rolling = {joint: np.cross(posed.axis(joint), (0, 0, 1)) for joint in robot.wheels}
    ahead = next(iter(rolling.values()))
    ahead = ahead * np.sign(ahead[np.abs(ahead).argmax()])
    turns = {j: np.sign(rolling[j] @ ahead) * size / robot.wheels[j].radius for j in driven}
    draft.table(
        "[path.joints]",
        "it drives straight by its own size, accelerating at up to a tenth of gravity.",
        {
            driven[joint]: {"shape": "move", "to": typed(to, "rad", 5), "rise": typed(rise, "s")}
            for joint, to in turns.items()
        },
    )


def legged(robot: Subject, draft: Draft) -> None:
    if not (legs := robot.standing.legs()):
        raise InputError(
            "no legs were found. A leg has two or more joints, and ends in a collision shape "
            "well below the trunk when they are at zero."
        )
    size, names = _free(robot, draft, "floor", "it stands on level ground.")
    joints = [joint for joint in robot.joints if any(joint in leg for leg in legs)]
    _lock(robot, draft, joints, "only the legs move.")
    draft.top("long enough to take a push.", duration="1 s")
    posed = _crouched(robot.standing, legs)
    start = {names[j.name]: typed(q, j.unit) for j in joints if (q := posed.joints.get(j.name))}
    reasons = ["the legs are bent to keep within their stops, with the feet around the mass"]
    reasons = reasons * bool(start) + [_Y_UP] * bool(posed.roll)
    if reasons:
        start |= {"roll": "90 deg"} if posed.roll else {}
        draft.table("[initial]", f"{'; '.join(reasons)}.", start)
    weight = robot.imported.mechanism.mass * _G
    length = max(math.dist(posed.origin(leg[0]), posed.foot(leg)) for leg in legs)
    servos = {}
    for joint in joints:
        effort = "N m" if joint.kind == "revolute" else "N"
        kp = 2 * weight * length if joint.kind == "revolute" else 20 * weight / length
        servos[names[joint.name]] = {
            "mode": "position",
            "kp": typed(kp, f"{effort}/{joint.unit}", 2),
            "kd": typed(2 * math.sqrt(kp * posed.moment(joint)), f"{effort} s/{joint.unit}", 2),
        }
    draft.table(
        "[actuators]",
        "a position servo on every joint of a leg. A hinge's kp is twice the weight times the "
        "leg's length, which keeps it upright, and kd damps the lifted limb critically.",
        servos,
    )
    draft.table(
        "[controller]",
        "the servos hold the starting pose, with no outer gains. [path.joints] would move them.",
        {"use": "joint-pid"},
    )
    draft.table("[controller.gains]", "", {name: {} for name in servos})
    draft.table(
        "[[pushes]]",
        "a twentieth of its weight pushes the trunk along x.",
        {"at": "0.3 s", "duration": "0.2 s", "force": [typed(weight / 20, "N", 2), 0, 0]},
    )
    _tolerances(draft, size, _ROOT)
    upright = {"min": typed(posed.roll - _SWING, "rad"), "max": typed(posed.roll + _SWING, "rad")}
    why = "a tilt of 20° is a fall."
    draft.table("[fall_limit]", why, {"roll": upright, "pitch": typed(_SWING, "rad")})


def drone(robot: Subject, draft: Draft) -> None:
    size, _ = _free(robot, draft, "free", "it flies, far from the ground.")
    mechanism = robot.imported.mechanism
    _lock(robot, draft, (), "each rotor is a force, so nothing needs to turn.")
    draft.top("long enough to return.", duration="3 s")
    draft.table("[initial]", "it starts its own size away from home.", {"x": typed(size, "m", 2)})
    places: Iterable[Array] = robot.drawn.rotors().values()
    where = "a rotor at each link that is named as one"
    if not places:
        centre = np.array(robot.drawn.inertia(mechanism.links).com)
        corners = ((-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0))
        places = [centre + np.multiply(corner, size / 4) for corner in corners]
        where = "four rotors in a square of half the robot's size"
    places = list(places)
    force = 2 * mechanism.mass * _G / len(places)
    why = (
        f"{where}. Together they lift twice the weight. They spin in turn one way and the other, "
        "each with a torque of its thrust times 3 % of the robot's size. Put in your own figures."
    )
    for number, place in enumerate(places):
        keys = {
            "name": f"rotor{number + 1}",
            "link": mechanism.root,
            "position": [rounded(float(x), 4) for x in place],
            "force": typed(force, "N"),
            "torque": typed((-1) ** number * 0.03 * size * force, "N m"),
        }
        draft.table("[[thrusters]]", "" if number else why, keys)
    draft.table("[trim]", "it hovers at the origin.", dict.fromkeys(("x", "y", "z"), 0))
    draft.table("[controller]", "a linear law suits a hover.", {"use": "lqr"})
    _tolerances(draft, size, _ROOT)


def body(robot: Subject, draft: Draft) -> None:
    why = 'it tumbles in space, which shows its inertia. For a drop, set "floor" and initial.z.'
    size, _ = _free(robot, draft, "free", why)
    draft.top("it stays in view.", gravity=0)
    _lock(robot, draft, (), "it moves as one body.")
    draft.top("about one turn.", duration="2 s")
    spin = {"wx": "0.5 rad/s", "wy": "0.5 rad/s", "wz": "3 rad/s"}
    draft.table("[initial]", "a spin about no axis of its own, so that it wobbles.", spin)
    _tolerances(draft, size, _ROOT)


def limp(robot: Subject, draft: Draft) -> None:
    """What any mechanism can do."""
    size, names = _held(robot, draft)
    draft.top("short, since links that fall freely soon move chaotically.", duration="0.3 s")
    first = robot.joints[0]
    rate = typed(0.5 if first.kind == "revolute" else size / 10, f"{first.unit}/s", 1)
    why = "one joint starts moving, so that there is something to compare."
    draft.table("[initial]", why, {f"{names[first.name]}_rate": rate})
    _tolerances(draft, size, {names[joint.name]: joint.unit for joint in robot.joints})


# The first that the scenario's reader accepts is written.
TASKS: dict[Kind, tuple[Task, ...]] = {
    "arm": (arm,),
    "pendulum": (pendulum,),
    "wheeled": (wheeled, wheeled_by_rate),
    "legged": (legged,),
    "drone": (drone,),
    "body": (body,),
}
_ROOT = {"position": "m", "roll": "rad", "pitch": "rad", "heading": "rad"}


def _held(robot: Subject, draft: Draft) -> tuple[float, dict[str, str]]:
    """Return the size of what moves, and what the scenario calls each joint."""
    if not robot.joints:
        raise InputError("it has no movable joint.")
    draft.top("the base is bolted down, with z up.", world="fixed")
    moving = [link for link in robot.imported.mechanism.links if robot.drawn.chains[link.name]]
    return robot.drawn.size(moving), _names(robot, World("fixed"))


def _free(robot: Subject, draft: Draft, world: str, why: str) -> tuple[float, dict[str, str]]:
    lets_go = {"anchored": False} if world == "floor" and robot.imported.base == "anchored" else {}
    draft.top(why, world=world, **lets_go)
    return robot.drawn.size(robot.imported.mechanism.links), _names(robot, World("free"))


def _names(robot: Subject, world: World) -> dict[str, str]:
    mechanism = replace(robot.imported.mechanism, world=world)
    return {joint.name: joint.name for joint in mechanism.joints} | free_names(mechanism)


def _lock(robot: Subject, draft: Draft, kept: Collection[Joint], why: str) -> None:
    moving = {joint.name for joint in kept} | {j.mimic.joint for j in kept if j.mimic}
    locked = [
        joint.name
        for joint in robot.imported.mechanism.movable_joints
        if joint.name not in moving and not (joint.mimic and joint.mimic.joint in moving)
    ]
    if locked:
        draft.top(why, locked=locked)


def _motors(draft: Draft, joints: Iterable[str], which: str) -> None:
    draft.table(
        "[actuators]",
        f"{which} has an ideal torque motor, limited to the effort in the file if that gives one. "
        'For a real motor, put in its figures, such as { voltage = "24 V", torque_constant = '
        '"30 mNm/A", resistance = "2 ohm", gear = 50 }.',
        {name: {} for name in joints},
    )


def _sizing(draft: Draft) -> None:
    draft.table("[sizing]  # adds each motor's torque, speed and power to the report", "", {})


def _allowed(size: float, unit: str, times: float = 1.0) -> str:
    return typed(times * SHARE * (size if unit == "m" else 1.0), unit, 2)


def _tolerances(draft: Draft, size: float, units: Mapping[str, str]) -> None:
    draft.table(
        "[tolerance.exact]",
        f"the model may differ from the engine by {SHARE:g} rad, and by {100 * SHARE:g} % of the "
        f"robot's size of {typed(size, 'm')}. That is a fixed rule, for which nothing was run: "
        "put in what your design can bear.",
        {name: _allowed(size, unit) for name, unit in units.items()},
    )


def _end(joint: Joint, start: float, size: float) -> float:
    usual = _MOVE if joint.kind == "revolute" else size / 5
    low, high = joint.limits or (-math.inf, math.inf)
    if high - start >= min(2 * usual, start - low):
        return start + min(usual, (high - start) / 2)
    return start - min(usual, (start - low) / 2)


def _balances(robot: Subject) -> bool:
    """Whether it has two wheels, its mass above their axle, and nothing else to rest on."""
    posed, links = robot.standing, robot.imported.mechanism.links
    wheels = [link for joint in robot.wheels for link in posed.beyond(joint)]
    radius = max(wheel.radius for wheel in robot.wheels.values())
    ground, rest = posed.bottom(wheels), posed.bottom(k for k in links if k not in wheels)
    is_tall = posed.inertia(links).com[2] > ground + radius
    return len(robot.wheels) == 2 and is_tall and rest - ground > 0.1 * radius


def _crouched(posed: Posed, legs: Sequence[tuple[Joint, ...]]) -> Posed:
    """Joints that cannot be at zero go to mid-range. The others put the feet around the mass."""
    feet = np.array([posed.foot(leg)[:2] for leg in legs])
    aside = posed.inertia(posed.mechanism.links).com[:2] - feet.mean(axis=0)
    # Two feet must stay flat, which placing their ends would not ensure.
    is_off = len(legs) > 2 and bool((np.abs(aside) > np.ptp(feet, axis=0) / 4).any())
    for leg in legs:
        bent = {j.name: sum(j.limits) / 2 for j in leg if j.limits and np.prod(j.limits) > 0}
        if not bent and not is_off:
            continue
        place = posed.foot(leg)[:2] + aside * is_off
        free = [j for j in leg if j.name not in bent and not j.mimic]
        posed = posed.at(bent)
        for _ in range(8 if free else 0):
            foot = posed.foot(leg)
            slopes = [
                np.cross(posed.axis(j), foot - posed.origin(j)) * (j.kind == "revolute")
                for j in free
            ]
            steps = np.linalg.lstsq(np.transpose(slopes)[:2], place - foot[:2], rcond=0.05)[0]
            posed = posed.at(
                {
                    j.name: round(inside(j, posed.joints.get(j.name, 0.0) + step), 2)
                    for j, step in zip(free, np.clip(steps, -0.4, 0.4).tolist(), strict=True)
                }
            )
    return posed
