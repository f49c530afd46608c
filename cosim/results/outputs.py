"""Tells what a path is that is not a result folder, so that it is never called a damaged one."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.shell import command_line
from cosim.base.summaries import some
from cosim.base.text import read_bytes

PAGE = "report.html"
_DEEPEST = 3  # folders below a parent such as results/, in which results are looked for

# By the file that marks a folder, what that folder is and what to open in it.
_PAGELESS = {
    "equations.tex": "holds equations of motion, and no run. Open equations.tex or equations.py.",
    "cosim-import.json": "is an imported robot, and holds no run. Draw it with "
    "`cosim inspect {path} --draw robot.html`.",
}
_FILES = {
    ".toml": "is a scenario or a study, not its result. Run it with `cosim compare {path}` or "
    "`cosim study {path}`, and name the folder that this writes.",
    ".mat": "is a MATLAB file, not a result folder. Open it in MATLAB, Octave or SciPy.",
    ".fmu": "is an exported model, not a result folder. Open it in an FMI simulator.",
    ".html": "is a page, not a result folder. Open it in a browser.",
}
_OTHER_FILE = (
    "is a file, not a result folder. Name one that `cosim run` or `cosim compare` wrote. "
    "`cosim diff`, `cosim verify` and `cosim inspect` print their findings, and write no folder."
)


def paged_kind(folder: Path) -> str | None:
    """ "study", "fit" or "margins analysis", if the folder is one: each has a page of its own."""
    marks = (
        ("study", "summary.json", "study"),
        ("fit", "fit.json", "held_out_windows"),
        ("margins analysis", "margins.json", "loops"),
    )
    return next((kind for kind, name, key in marks if key in _keys(folder / name)), None)


def not_a_result(path: Path) -> InputError:
    """What `path` is instead, and what to open."""
    return InputError(f"{path} {_identity(path)}")


def _identity(path: Path) -> str:
    typed = command_line(str(path))
    if not path.exists():
        if Path(f"{path}.unfinished").is_dir():
            return "is a study that has not finished. Run `cosim study` again, and it resumes."
        near = [str(each) for each in _outputs(path.parent, 1)]
        return "is not a result folder: it does not exist. " + (
            f"Beside it are {some(near, 12)}." if near else "Check its spelling."
        )
    if owner := next((p for p in list(path.parents)[:2] if _owns(p, path)), None):
        return f"is only a part of {owner}. Name that folder."
    if not path.is_dir():
        return _FILES.get(path.suffix.lower(), _OTHER_FILE).format(path=typed)
    if kind := paged_kind(path):
        page = PAGE if (path / PAGE).is_file() else "the JSON file"
        return f"is a {kind}, not the result of one run. Open {page} in it."
    if path.suffix == ".unfinished" and (path / "journal.jsonl").is_file():
        return "is a study that has not finished. Run `cosim study` again, and it resumes."
    for mark, said in _PAGELESS.items():
        if (path / mark).is_file():
            return said.format(path=typed)
    if inside := list(_outputs(path, _DEEPEST)):
        kinds = {command_line(str(each)): paged_kind(each) for each in inside}
        names = (f"{name} (a {kind})" if kind else name for name, kind in kinds.items())
        return f"is not a result itself, but holds {some(names, 40)}. Name the one that you want."
    return (
        "is not a result folder: it has no summary.json. "
        "Name one that `cosim run` or `cosim compare` wrote."
    )


def _owns(folder: Path, path: Path) -> bool:
    listed = _summary(folder / "summary.json").get("files")
    return isinstance(listed, list) and path.relative_to(folder).parts[0] in listed


def _outputs(parent: Path, depth: int) -> Iterator[Path]:
    """The results, studies, fits and margins below a folder."""
    with suppress(OSError):
        for entry in sorted(parent.iterdir()):
            with suppress(OSError):
                if entry.name.startswith(".") or not entry.is_dir():
                    continue
                if (entry / "replay/result.json").is_file() or paged_kind(entry):
                    yield entry
                elif depth > 1:
                    yield from _outputs(entry, depth - 1)


def _keys(path: Path) -> Collection[str]:
    return _summary(path).keys()


def _summary(path: Path) -> dict[str, object]:
    with suppress(InputError, OSError, ValueError, RecursionError):
        if path.is_file() and isinstance(found := json.loads(read_bytes(path, 200_000_000)), dict):
            return found
    return {}
