"""The schemas of the scenario's keys for its task, its control loop and its disturbances."""

from cosim.scenario.toml.estimators import TUNING_UNITS
from cosim.workflows.schema.declared import plugin_options
from cosim.workflows.schema.robot import motion
from cosim.workflows.schema.shapes import (
    ANYTHING,
    Schema,
    array,
    by_name,
    choice,
    described,
    either,
    flag,
    number,
    numbers,
    table,
    text,
    texts,
    variants,
)

_POSITIVE, _NOT_NEGATIVE = "positive", "non-negative"
_TUNING = "A standard deviation that the built-in filter allows for."
_NAMES = {key: texts(f"The signals that are its {key}.") for key in ("states", "inputs", "outputs")}
_MATRICES = table(
    {name: {"type": ["array", "number"], "description": f"The matrix {name}."} for name in "ABCD"}
    | {"dt": either(number("s"), flag(), about="Its sample time, if it is discrete."), **_NAMES}
)
LINEAR = table(
    {"use": either(text(), _MATRICES, about="A .mat or Python file, or matrices.")} | _NAMES
)
# Only described, since the user's own class may have an option of the same name.
FMU = {
    "signals": described(ANYTHING, "For an FMU: its variable for each of the robot's signals."),
    "parameters": described(ANYTHING, "For an FMU: values for its parameters."),
    "step": described(ANYTHING, "For an FMU: its own step.", "s"),
}


def control_keys() -> dict[str, Schema]:
    when = {
        "at": number("s", "When it begins.", _NOT_NEGATIVE),
        "duration": number("s", "How long it lasts.", _POSITIVE),
    }
    where = {
        "link": text("The link that it acts on; by default the root."),
        "point": numbers("m", 3, "In the link's frame; by default its centre of mass."),
    }
    wind = {
        "velocity": numbers("m/s", 3, "In world axes."),
        "drag": number("kg/m", "The force over the relative speed squared.", _POSITIVE),
        "rise": number("s", "The time in which it builds up.", _NOT_NEGATIVE),
    }
    fault = {
        "actuator": text("The one that fails."),
        "effectiveness": number("1", "The share of its command that is left.", _NOT_NEGATIVE),
        "stuck": flag("It keeps the command that it had."),
    }
    change = {
        "at": number("s", "When it is made.", _NOT_NEGATIVE),
        "controller": table({}, "New values for the controller's options.", others=True),
        "offset": by_name(number(), "Shifts of set-points, by signal."),
        "manual": by_name(number(), "Commands given by hand, by input."),
    }
    steered = {
        "original_duration": number("s", "That of the scenario which was steered.", _POSITIVE),
        "horizon": number("s", "For which the path and the controller are laid out.", _POSITIVE),
    }
    push = when | where | {"force": numbers("N", 3, "In world axes.")}
    return {
        "path": _path(),
        "controller": _controller(),
        "trim": by_name(number()),
        "sensors": array(_sensor(), "Without them, the controller sees the true state."),
        "estimator": _estimator(),
        "pushes": array(table(push), "Forces that act for a while."),
        "wind": table(when | where | wind, "A wind that drags on one link."),
        "faults": array(table(when | fault), "Failures of actuators."),
        "changes": array(table(change), "Changes of gains, set-points and manual inputs."),
        "steered": table(steered),
    }


def _named(names: list[str], about: str) -> Schema:
    """Other packages add names, so those listed are only offered."""
    return either(choice(names), text(), about=about)


def _path() -> Schema:
    options = plugin_options("paths")
    common = {
        "shape": _named(list(options), 'A built-in path, or "file.py:Class".'),
        "settle": number("s", "The time before which tracking is not counted.", _NOT_NEGATIVE),
    }
    schema = variants("shape", options, common, True)
    schema["properties"]["joints"] = by_name(motion(), "A trajectory, by joint.")
    return schema


def _controller() -> Schema:
    options = plugin_options("controllers")
    named = _named(list(options), 'A built-in controller, "file.py:Class", an FMU or a .mat file.')
    common = {
        "use": either(*named["anyOf"], _MATRICES, about=named["description"]),
        "rate": number("Hz", "By default 200.", _POSITIVE),
    }
    schema = variants("use", options, common, True)
    others = {
        "read": 'For an FMU: when its outputs are read, "after_step" or "before_step".',
        "inputs": "For a linear system: the signals that it reads.",
        "outputs": "For a linear system: the inputs that it commands.",
        "method": 'For a linear system: how it is made discrete, "tustin" or "zoh".',
        "offsets": "For a linear system: a constant to add to each command.",
    }
    hints = FMU | {key: described(ANYTHING, about) for key, about in others.items()}
    return schema | {"properties": hints | schema["properties"]}


def _sensor() -> Schema:
    def errors(unit: str) -> dict[str, Schema]:
        return {
            "noise": number(unit, "The standard deviation of each sample.", _NOT_NEGATIVE),
            "bias": described(either(number(), numbers("", None)), "A constant error.", unit),
            "quantisation": number(unit, "The step of its readings.", _NOT_NEGATIVE),
        }

    def mounted(**parts: str) -> dict[str, Schema]:
        return {
            "link": text("The link that carries it; by default the root."),
            "at": numbers("m", 3, "In the link's frame."),
            **{part: table(errors(unit), f"Errors in the {part}.") for part, unit in parts.items()},
        }

    options = {
        "encoder": {"joint": text("The joint that it reads."), **errors("rad, or m on a slide")},
        "imu": mounted(gyro="rad/s", accelerometer="m/s^2"),
        "mocap": mounted(position="m", attitude="rad"),
        "level": {"actuator": text("The one whose level or state it reads."), **errors("")},
    }
    common = {
        "kind": choice(options, "What it measures."),
        "name": text("Begins the names of its signals."),
        "rate": number("Hz", "By default the control rate.", _POSITIVE),
        "delay": number("s", "A whole number of control periods.", _NOT_NEGATIVE),
    }
    return variants("kind", options, common, False)


def _estimator() -> Schema:
    built_in = {key: number(unit, _TUNING, _POSITIVE) for key, unit in TUNING_UNITS.items()}
    built_in["rolling"] = flag("Whether it takes the wheels as rolling.")
    keys = {key: described(ANYTHING, s["description"]) for key, s in built_in.items()}
    keys["use"] = text('Your own estimator, as "file.py:Class".')
    schema = table(keys, "What turns the sensors' readings into a state.", others=True)
    return schema | {"if": {"required": ["use"]}, "else": table(built_in)}
