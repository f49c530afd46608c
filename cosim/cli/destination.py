"""The folder that a command writes to. By default it replaces only the same file's result."""

import json
import os
from collections.abc import Container
from pathlib import Path
from typing import Any

from cosim.base.errors import InputError
from cosim.base.files import numbered

# Each kind of output names its study or its scenario in one of these.
_RECORDS = ("summary.json", "fit.json", "margins.json", "equations.json")


def result_folder(out: str | None, source: str, built_in: Container[str], suffix: str = "") -> Path:
    home = None if source in built_in else _saved_in(source)
    if out is not None:
        if home and os.path.realpath(out) == str(home):
            raise InputError(
                f"{out} is the result that {source} came from. Choose a new folder with --out."
            )
        return Path(out)
    name = source.replace("/", "-") if source in built_in else Path(source).stem
    wanted = Path("results", (f"{home.name}-again" if home else name) + suffix)
    return next(each for each in numbered(wanted) if not _is_anothers(each, source))


def _saved_in(source: str) -> Path | None:
    """The output that wrote this file, which has the same name in every one."""
    path = Path(os.path.realpath(source))
    is_saved = path.name in ("scenario.toml", "study.toml") and _record(path.parent)
    return path.parent if is_saved else None


def _is_anothers(folder: Path, source: str) -> bool:
    record = _record(folder)
    if record.get("irreplaceable"):
        return True
    # It was typed in the folder that holds results/, which is the working folder now too.
    made_from = record.get("study", record.get("scenario"))
    return isinstance(made_from, str) and os.path.realpath(made_from) != os.path.realpath(source)


def _record(folder: Path) -> dict[str, Any]:
    for name in _RECORDS:
        try:
            return dict(json.loads((folder / name).read_bytes()))
        except (OSError, ValueError, TypeError):
            continue
    return {}
