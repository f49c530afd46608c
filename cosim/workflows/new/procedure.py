"""From a robot's file to a scenario that is known to load, written where nothing was."""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.files import unused_folder
from cosim.base.package_paths import located
from cosim.base.section import PlacedError
from cosim.cad.options import ReadOptions
from cosim.cad.reading import read_cad
from cosim.cad.step.reader import SUFFIXES as STEP_SUFFIXES
from cosim.scenario.toml.reader import read_scenario
from cosim.workflows.cad_import import import_cad
from cosim.workflows.new.draft import Draft, comment, line
from cosim.workflows.new.kinds import Kind, Subject
from cosim.workflows.new.tasks import TASKS, limp
from cosim.workflows.schema import directive

_ARTICLES: dict[Kind, str] = {
    "arm": "an arm or the like",
    "pendulum": "a pendulum",
    "wheeled": "a wheeled robot",
    "legged": "a legged robot",
    "drone": "a drone",
    "body": "a single body",
}


@dataclass(frozen=True)
class NewScenario:
    file: Path
    kind: Kind
    guesses: tuple[str, ...]
    warnings: tuple[str, ...]
    assembly: Path | None  # drafted for a STEP file

    @property
    def command(self) -> str:
        return _command(self.file)


def new_scenario(
    robot: str, out: Path | None, kind: Kind | None, options: ReadOptions
) -> NewScenario:
    """`out` is by default named after the robot's file, in the working folder."""
    source = Path(located(robot)).expanduser()
    file = _destination(source, out)
    if source.suffix.lower() not in STEP_SUFFIXES:
        named = robot if robot.startswith("package://") else _relative(source, file)
        return _written(file, source, named, kind, options, None)
    folder = unused_folder(file.with_name(f"{file.stem}-cad"))
    assembly = import_cad(source, folder).assembly
    assert assembly is not None
    try:
        return _written(file, assembly, _relative(assembly, file), kind, options, assembly)
    except BaseException:
        shutil.rmtree(folder)
        raise


def _destination(source: Path, out: Path | None) -> Path:
    stem = source.resolve().name.removesuffix(".xacro")
    name = f"{Path(stem).stem}{'-scenario' * (source.suffix.lower() == '.toml')}.toml"
    file = Path(name) if out is None else out / name if out.is_dir() else out
    if file.suffix.lower() != ".toml":
        raise InputError(f"--out {file}: name a file that ends in .toml, or a folder that exists.")
    if os.path.lexists(file):
        raise InputError(f"{file} exists, and is left as it is. Name a new file with --out.")
    return file


def _relative(target: Path, file: Path) -> str:
    """From the scenario's real folder, since `..` does not lead back through a link."""
    real, folder = target.resolve(), file.resolve().parent
    # With only the root in common, or not even a drive, the two are not moved together.
    if real.parts[:2] != folder.parts[:2]:
        return real.as_posix()
    path = Path(os.path.relpath(real, folder)).as_posix()
    # A bare name could be read as a built-in robot's, or as a home folder.
    is_plain = path.startswith("..") or (path[0].isalnum() and not real.is_dir())
    return path if is_plain else f"./{path}"


def _written(
    file: Path,
    source: Path,
    named: str,
    stated: Kind | None,
    options: ReadOptions,
    assembly: Path | None,
) -> NewScenario:
    robot = Subject(read_cad(source, options=options))
    kind, why = (stated, "") if stated else robot.kind()
    about = f"it is {_ARTICLES[kind]}, since {why}. If not, give `cosim new` a --kind."
    tasks, refusal = [*TASKS[kind], *[limp] * bool(robot.joints and not stated)], ""
    for task in tasks:
        draft = Draft()
        draft.top(about if why else "", robot=named, **_reading_keys(options, file))
        if refusal:
            instead = "it hangs limp" if task is limp else "a simpler task suits it"
            draft.top(f"{instead}, since the usual one was refused: {refusal}")
        try:
            task(robot, draft)
            text = draft.text(_head(file))
            # Building it designs the controller too, but runs nothing.
            document = Document(str(file), tomllib.loads(text), file.resolve().parent, text)
            warnings = read_scenario(document).warnings
        except PlacedError as error:  # its place is in a file that will not be written
            refusal = refusal or str(error).removeprefix(str(file)).partition(": ")[2]
        except InputError as error:
            refusal = refusal or str(error)
        else:
            _create(file, text)
            return NewScenario(file, kind, tuple(draft.guesses), warnings, assembly)
    raise InputError(
        f"{source} gives no scenario as {_ARTICLES[kind]}: {refusal} Nothing was written. "
        "Correct the robot, or try another --kind."
    )


def _reading_keys(options: ReadOptions, file: Path) -> Mapping[str, object]:
    keys = {
        "xacro": dict(options.arguments),
        "packages": {name: _relative(Path(at), file) for name, at in options.packages.items()},
        "repair_inertia": options.repair_inertia,
    }
    return {key: value for key, value in keys.items() if value}


def _head(file: Path) -> list[str]:
    return [
        directive("scenario"),
        "",
        *comment("A first scenario. Check each guess, and put in what you know. To run it here:"),
        *comment(_command(Path(file.name))),
        line("format", 1),
    ]


def _command(file: Path) -> str:
    words = ["cosim", "compare", f"./{file}" if str(file).startswith("-") else str(file)]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _create(file: Path, text: str) -> None:
    data = text.encode("utf-8")
    file.parent.mkdir(parents=True, exist_ok=True)
    # Exclusive, so that a file which has appeared meanwhile is not replaced either.
    stream = file.open("xb")
    try:
        with stream:
            stream.write(data)
    except BaseException:
        file.unlink()
        raise
