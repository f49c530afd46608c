"""A scenario's plant and the files that it reads, as a folder among an FMU's resources."""

import json
import os
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import tomli_w

from cosim.base.document import Document, join_key
from cosim.base.errors import InputError
from cosim.base.spec import folder_of, to_document
from cosim.base.versions import versions
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import read_scenario, resolved
from cosim.workflows.study.sources import with_dependencies, with_texts

FORMAT = 1
_FOLDER, _INDEX = "scenario", "plant.json"
_NOT_OF_THE_PLANT = ("path", "changes", "sensors", "estimator", "record", "tolerance", "expect")


def pack(scenario: BuiltScenario, plant: str, resources: Path) -> Path:
    """Write the parcel's folder into `resources`, and return it."""
    data = tomllib.loads(resolved(scenario))
    data = {key: value for key, value in data.items() if key not in _NOT_OF_THE_PLANT}
    data["controller"] = {"rate": scenario.rate}
    bare = Document(Path(scenario.name).name, data, folder_of(scenario.spec))
    built = read_scenario(bare, plant == ENGINE)
    folder = resources.resolve() / _FOLDER
    folder.mkdir()
    moved = _copy(set(built.files), folder)

    def inside(text: str) -> str:
        path, colon, name = (text, "", "") if text in moved else text.rpartition(":")
        return moved[path] + colon + name if path in moved else text

    index = {
        "format": FORMAT,
        "name": scenario.name if not Path(scenario.name).is_file() else bare.name,
        "plant": plant,
        "versions": versions(),
        "scenario": tomli_w.dumps(with_texts(to_document(built.spec).data, inside)),
    }
    (folder / _INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")
    exports = (folder / name for name in moved.values() if not name.lower().endswith(".py"))
    for path in sorted(with_dependencies(exports)):
        if not path.resolve().is_relative_to(folder):
            raise InputError(
                f"{path} is named by its absolute path, so the FMU would depend on it. "
                "Give its path from the folder of the file that names it."
            )
    return folder


def _copy(named: set[Path], folder: Path) -> dict[str, str]:
    """Keep the files' places among each other. Return where each named one went."""
    if not named:
        return {}
    files = {Path(os.path.normpath(path)) for path in with_dependencies(named)}
    # A mesh's package:// address is found by these.
    manifests = (up / "package.xml" for path in files for up in path.parents)
    files |= set(filter(Path.is_file, set(manifests)))
    if len(drives := sorted({path.drive.upper() for path in files | named})) > 1:
        raise InputError(f"the scenario's files are on {' and '.join(drives)}. Put them on one.")
    top = Path(os.path.commonpath([path.parent for path in files | named])).parent
    for path in files:
        copy = folder / "files" / path.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(path, copy)
        except OSError as error:
            raise InputError(f"{path} could not be packed: {error.strerror}.") from None
    return {str(path): f"files/{path.relative_to(top).as_posix()}" for path in named}


class Parcel:
    """What `pack` wrote, wherever the host has unpacked it."""

    def __init__(self, resources: Path) -> None:
        folder = resources.resolve() / _FOLDER
        index = json.loads((folder / _INDEX).read_text(encoding="utf-8"))
        if index["format"] != FORMAT:
            raise InputError("this FMU is from another version of cosim. Export it again.")
        self.plant: str = index["plant"]
        self.versions: dict[str, str] = index["versions"]
        self._document = Document(index["name"], tomllib.loads(index["scenario"]), folder)

    def scenario(self, parameters: Mapping[str, float]) -> BuiltScenario:
        table = ("engine", "parameters") if self.plant == ENGINE else ("parameters",)
        changes = {join_key((*table, name)): value for name, value in parameters.items()}
        changed = replace(self._document.changed(changes), overridden=[])
        return read_scenario(changed, self.plant == ENGINE)
