"""The whole schemas of a scenario and of a study. `make reference` writes them to their files."""

import json
from typing import get_args

from cosim.base.recording import StopReason
from cosim.base.spec import FORMAT
from cosim.scenario.spec import Scenario
from cosim.scenario.toml.members import SHARED, TEAM_KEYS
from cosim.workflows.schema import Described, schema_file
from cosim.workflows.schema.control import FMU, LINEAR, control_keys
from cosim.workflows.schema.declared import spec_keys
from cosim.workflows.schema.robot import PAIRS, RANGE, robot_keys, world_keys
from cosim.workflows.schema.shapes import (
    ANYTHING,
    DRAFT,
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
)
from cosim.workflows.study.spec import Study

_POSITIVE, _NOT_NEGATIVE = "positive", "non-negative"
_MODELS = ("exact", "published", "linear")
_PLANTS = ("engine", *_MODELS)
_FORMAT = choice([FORMAT], "The version of this file's format.")


def write_schemas() -> None:
    for kind, schema in schemas().items():
        schema_file(kind).write_text(json.dumps(schema, indent=1) + "\n", "utf-8", newline="\n")


def schemas() -> dict[Described, Schema]:
    return {"scenario": _scenario(), "study": _study()}


def _scenario() -> Schema:
    radio = {
        "delay": number("s", "Of each message.", _NOT_NEGATIVE),
        "loss": number("1", "The share of messages that are lost.", _NOT_NEGATIVE),
    }
    keys = {
        "format": _FORMAT,
        "description": text("What the scenario is for."),
        "duration": number("s", "Of the run; required.", _POSITIVE),
        "seed": integer("Of all noise; 0 by default."),
        **robot_keys(),
        **world_keys(),
        **control_keys(),
        **_plant_keys(),
        **_log_keys(),
        "robots": {},
        "messages": table(radio),
    }
    keys = spec_keys(Scenario, keys)
    own = {"like": text("Another robot, whose keys it takes as defaults.")}
    for key, schema in keys.items():
        if inner := SHARED.get(key):
            own[key] = schema | {"properties": {name: schema["properties"][name] for name in inner}}
        elif key not in (*SHARED, *TEAM_KEYS):
            own[key] = {"$ref": f"#/properties/{key}"}
    keys["robots"] = by_name(table(own), "Several robots, each with its own keys under its name.")
    return {"$schema": DRAFT, "title": "A cosim scenario", **table(keys)}


def _expectation() -> Schema:
    reason = choice(get_args(StopReason))
    stop = either(reason, array(reason), about='How the run may end; by default "finished".')
    bound = either(number(), RANGE, choice(["any"], "Reports the metric without judging it."))
    # In a team, ROBOT.METRIC is a key of the table ROBOT.
    one_robot = table({"stop": stop}, others=bound) | {"not": {"anyOf": _ends()}}
    by_metric = table(
        {"stop": stop}, "By metric, an upper bound, or { min, max }.", either(bound, one_robot)
    )
    return by_metric | {"patternProperties": {r"\.stop$": stop}}


def _ends() -> list[Schema]:
    return [{"required": [end]} for end in RANGE["properties"]]


def _plant_keys() -> dict[str, Schema]:
    engine = {
        "step": number("s", "It must divide the time between samples.", _POSITIVE),
        "iterations": integer("Of its constraint solver.", 1),
        "parameters": by_name(number(), "Changes the engine's robot alone, to study a mismatch."),
    }
    exact = {
        "accuracy": number("1", "The models' error per integration step.", _POSITIVE),
        "contact": choice(("coulomb", "ideal"), "Whether `exact` goes on through slips and blows."),
    }
    record = {
        "rate": number("Hz", "By default the control rate.", _POSITIVE),
        "loads": either(flag(), texts(), about="The joints and loops whose loads are recorded."),
    }
    sizing = {
        "spectra": texts("The signals whose spectra are drawn."),
        "spectra_from": number("s", "Leaves out the start.", _NOT_NEGATIVE),
        "spectra_above": number("Hz", "Leaves slower swings out of the search.", _NOT_NEGATIVE),
    }
    clearance = {
        "pairs": either(choice(["all"]), PAIRS, about="The pairs of links to measure."),
        "ignore": PAIRS | {"description": "The pairs of links to leave out."},
    }
    gap = number(sign=_POSITIVE)
    gaps = either(gap, by_name(gap))  # a table is one robot's, or under `log` one plant's
    tolerance = {m: by_name(gaps, "The largest gap from the engine, by signal.") for m in _MODELS}
    tolerance["log"] = by_name(gaps, "The largest gap from a measured log, by signal.")
    tolerance["fit"] = by_name(gap, "The largest gap that a fit may leave, by signal.")
    equations = {"use": text('Your own equations, as "file.py:Class", or an FMU.'), **FMU}
    return {
        "engine": table(engine),
        "exact": table(exact),
        "published": table(equations, others=True),
        "linear": LINEAR,
        "record": table(record),
        "sizing": table(sizing),
        "clearance": table(clearance),
        "tolerance": table(tolerance, "How far each model may be from the engine."),
        "expect": table(dict.fromkeys(_PLANTS, _expectation()), "What each plant must achieve."),
    }


def _log_keys() -> dict[str, Schema]:
    place = either(text(), integer(least=1), about="A column's name, or its number from 1.")
    column = {
        "column": place,
        "time": place,
        "scale": number("1", "Multiplies the column."),
        "offset": number("", "Is added after the scale."),
        "unit": text("Of the scaled column."),
        "value": number("", "A constant, in place of a column."),
    }
    layout = {
        "columns": by_name(either(place, table(column), choice([False])), "Where each signal is."),
        "offsets": by_name(number(), "What the log reads above the truth, by signal."),
        "settings": table({}, "The scenario's keys that hold for this log.", others=True),
        "start": number("s", "Of the part to use, from the file's first time.", _NOT_NEGATIVE),
        "end": number("s", "Of the part to use.", _POSITIVE),
        "rate": number("Hz", "Of the rows, in place of a column of times.", _POSITIVE),
        "remove_spikes": flag("True by default."),
    }
    log = layout | {
        "test": table(layout, "The same for test logs."),
        "files": by_name(table(layout), "The same for the files that fit each pattern."),
    }
    starts = ("fitted", "logged", "rest")
    fit = {
        "window": number("s, or rows", "The length of the windows that are fitted."),
        "start": choice(starts, "Where those windows start from."),
        "horizon": number("s, or rows", "How much of a held-out window is scored."),
        "lead_in": number("s, or rows", "What comes before that."),
        "test_start": choice(starts, "Where held-out windows start from."),
        "signals": texts("Those that are fitted and scored; by default all that are logged."),
        "bounds": by_name(array({"type": ["number", "string"]}, count=2), "By parameter."),
        "found": by_name(number(), "The values that a fit gave."),
    }
    return {"fit": table(fit), "log": table(log)}


def _study() -> Schema:
    variable = {
        "keys": texts("The scenario's keys that it sets."),
        "unit": text("Of its bare numbers and of its column."),
        "values": array(ANYTHING, "It takes each of these."),
        "range": numbers("", 2, "It takes `count` evenly spaced values."),
        "count": integer("Of the values in `range`.", 1),
        "normal": numbers("", 2, "It is drawn with this mean and deviation."),
        "uniform": numbers("", 2, "It is drawn from between these."),
        "highest": numbers("", 2, "The highest value between these that succeeds is sought."),
        "lowest": numbers("", 2, "The lowest value between these that succeeds is sought."),
        "between": numbers("", 2, "It is optimised between these."),
        "tolerance": number("", "Of a search; by default 1 % of the range.", _POSITIVE),
        "scan": integer("How many evenly spaced values a search tries first.", 1),
        "probes": integer("How many values a search tries at a time.", 1),
    }
    column = table({"formula": text("Of variables and metrics, in SI."), "unit": text("To show.")})
    optimise = {
        "minimise": text("A formula of variables, metrics and columns."),
        "maximise": text("A formula of variables, metrics and columns."),
        "search_on": choice(_PLANTS, "By default the study's plant."),
        "runs": integer("By default 60 for each variable.", 1),
    }
    keys = {
        "format": _FORMAT,
        "description": text("What the study is for."),
        "scenario": either(
            text(), table({}, others=True), about="A built-in name, a file or a table."
        ),
        "plant": choice(_PLANTS, "By default the engine."),
        "variables": by_name(table(variable)),
        "set": table({}, others=True),
        "computed": by_name(either(text(), table({}, others=True))),
        "metrics": texts("The metrics to report for each run."),
        "columns": by_name(either(text(), column)),
        "success": _expectation(),
        "optimise": table(optimise),
        "samples": integer("How many random designs to draw.", 1),
        "seed": integer("Of the draws and of optimisation."),
        "files": texts("More files that your own code reads."),
    }
    return {"$schema": DRAFT, "title": "A cosim study", **table(spec_keys(Study, keys))}
