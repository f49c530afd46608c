"""The command that repeats one run of a study."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli_w

from cosim.base.document import as_toml, join_key, parse_override, split_key
from cosim.base.errors import InputError
from cosim.base.python_objects import holds_objects
from cosim.base.shell import command_line
from cosim.base.spec import toml_text
from cosim.workflows.study.preflight import CheckedStudy, anchored, settings
from cosim.workflows.study.record import Row

SCENARIO = "scenario.toml"
_read_back = lru_cache(256)(parse_override)  # most of a command is the same in every row


def saved_scenario(study: CheckedStudy) -> str | None:
    """The text of a scenario that has no name or file of its own, with its paths made absolute."""
    plan = study.plan
    if plan.source or holds_objects(plan.scenario.data):
        return None

    def placed(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: placed(f"{key}.{name}".lstrip("."), v) for name, v in value.items()}
        try:
            return anchored(key, value, [plan.scenario.folder], set())
        except InputError:  # every run may put another file in its place
            return value

    return toml_text(placed("", as_toml(plan.scenario.data)))


def command(study: CheckedStudy, row: Row, number: int, folder: Path | None) -> str:
    """For this system's shell, in any folder. It is empty if no command line can state the run."""
    plan = study.plan
    source = plan.source or (folder and str(folder.resolve() / SCENARIO))
    try:
        keys = settings(plan, row.values, set())
    except InputError:
        return ""
    if not source or holds_objects([plan.scenario.data, as_toml(list(keys.values()))]):
        return ""
    words = ["cosim", "run", source, "--plant", row.plant]
    for key, value in _judged(study, keys, row.plant).items():
        if _read_back(f"{key}=0")[0] != key:
            return ""
        words += ["--set", f"{key}={_typed(as_toml(value))}"]
    # A folder of its own, so that it replaces no result of the scenario or of another row.
    name = folder.resolve().name if folder else "study"
    return command_line(*words, "--out", f"results/{name}-run-{number}")


def _judged(study: CheckedStudy, keys: Mapping[str, Any], plant: str) -> dict[str, Any]:
    """Add what makes the run measure the study's metrics, and judge them as the study did."""
    plan, keys = study.plan, dict(keys)
    keys |= {} if plant == "engine" else study.model_settings
    try:
        data = plan.scenario.changed(keys).data
    except InputError:
        return keys
    tables: dict[tuple[str, ...], Any] = {(): data}
    tables |= {("robots", name): own for name, own in data.get("robots", {}).items()}
    for place, table in tables.items() if study.success or plant != plan.plant else ():
        expected = table.get("expect", {})
        wanted = {} if study.success else expected.get(plan.plant, {})
        if study.success and not place:
            wanted = plan.stated["success"]
        if wanted or plant in expected:
            whole = (*place, "expect", plant)
            keys = {k: v for k, v in keys.items() if split_key(k)[: len(whole)] != whole}
            keys[join_key(whole)] = wanted
    unjudged = (name for name in study.metrics if name not in study.bounds)
    return keys | {join_key(("expect", plant, name)): "any" for name in unjudged}


def _typed(value: Any) -> str:
    """Text goes without quotes where `--set` would read it back as it is."""
    if isinstance(value, str) and value.isprintable() and _read_back(f"k={value}")[1] == value:
        return value
    return _inline(value)


def _inline(value: Any) -> str:
    """TOML on one line, which tomli_w writes only for single values."""
    if isinstance(value, dict):
        pairs = (f"{_key(key)} = {_inline(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"k": value}).removeprefix("k = ").removesuffix("\n").replace("\t", r"\t")


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")
