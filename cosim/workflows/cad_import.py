"""`import_cad`: from an export to a folder with a clean URDF and all that it needs."""

import json
import math
import shutil
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.files import check_folder, replacing_folder
from cosim.base.section import Section
from cosim.base.summaries import brief, some
from cosim.base.text import read_text
from cosim.cad.assembly.draft import draft, revised
from cosim.cad.assembly.parts import MESHES, UNITLESS, listed, load_parts, source_files, unit_scale
from cosim.cad.assembly.reader import FORMAT as ASSEMBLY_FORMAT
from cosim.cad.assembly.reader import PartUse, assemble
from cosim.cad.findings import Finding
from cosim.cad.options import ReadOptions
from cosim.cad.reading import read_cad
from cosim.cad.step import reader as step
from cosim.cad.urdf.export import write_package
from cosim.cad.urdf.imported import Imported
from cosim.cad.urdf.staleness import MARK, SETTINGS, URDF, file_hash

_FORMAT = 1


@dataclass(frozen=True)
class Package:
    """A URDF package that an import wrote."""

    urdf: Path  # the path of its robot.urdf
    assembly: Path | None  # the path of its assembly file, if it has one
    mass: float  # the whole robot's mass [kg]
    parts: tuple[PartUse, ...]  # what became of each part of the export
    came: tuple[str, ...]  # the parts, or a URDF's links, that the folder's last import lacked
    went: tuple[str, ...]  # the parts, or a URDF's links, that only the last import had
    findings: tuple[Finding, ...]  # what was wrong with the export, and what was repaired

    def __repr__(self) -> str:
        lines = [f"{how}: {some(n)}" for how, n in (("came", self.came), ("went", self.went)) if n]
        warnings = [str(found) for found in self.findings if found.severity == "warning"]
        return brief(f"Package {self.urdf}: {self.mass:.5g} kg", lines, warnings)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": _FORMAT,
            "urdf": str(self.urdf),
            "assembly": self.assembly and str(self.assembly),
            "mass": self.mass,
            "parts": [asdict(part) for part in self.parts],
            "came": list(self.came),
            "went": list(self.went),
            "findings": [asdict(f) | {"file": str(f.file)} for f in self.findings],
        }


def import_cad(
    file: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    unit: str | None = None,
    arguments: Mapping[str, object] | None = None,
    packages: Mapping[str, str | Path] | None = None,
    repair_inertia: bool = False,
) -> Package:
    """Write a portable URDF package to the folder `out`, whole or not at all.

    `file` is a STEP file, meshes or a folder of them, an assembly file, or a URDF in any form.
    `unit` is that of STL and OBJ meshes. An assembly file already in `out` keeps its settings.
    The other keywords are for a URDF, as in `inspect`.
    """
    folder, files = Path(out), _files(file)
    check_folder(folder, _owned)
    mark, suffix = _mark(folder) or {}, files[0].suffix.lower()
    settings_hash = file_hash(folder / SETTINGS)
    before: list[str] = mark.get("parts", [])
    text, sources, borrowed = None, list[Path](), False
    is_export = suffix in (*step.SUFFIXES, *MESHES)
    if unit is not None and not is_export:
        raise InputError(f"{files[0]}: --unit is only for loose meshes. Leave it out.")
    if is_export:
        text, imported, parts = _from_export(files, folder, unit, before)
        sources = files
    elif suffix == ".toml":
        document = Document.read(files[0])
        imported, parts = assemble(document, files[0])
        top, borrowed = Section(document), files[0].resolve() != (folder / SETTINGS).resolve()
        sources, key = source_files(top), "step" if "step" in top else "meshes"
        text = revised(document.text, key, _copies(sources), top.values.get("unit"), ())
    else:
        options = ReadOptions(arguments or {}, packages or {}, repair_inertia)
        imported = read_cad(files[0], options=options)
        parts = [PartUse(k.name, k.name, k.inertia.mass) for k in imported.mechanism.links]
    names = [part.name for part in parts]
    reuses_settings = text is not None and not borrowed

    def replaced(target: Path) -> Collection[str] | None:
        """A file that the user has edited is not replaced, so it stays as kept-NAME."""
        if (owned := _owned(target)) is None:
            return None
        if _mark(target) != mark or file_hash(target / SETTINGS) != settings_hash:
            raise InputError(f"{folder} changed during the import, and is left so. Import again.")
        watched = [URDF] if reuses_settings else [URDF, SETTINGS]
        return set(owned) - {n for n in watched if file_hash(target / n) != mark["hashes"].get(n)}

    with replacing_folder(folder, replaced) as new:
        write_package(imported, new)
        if text is not None:
            (new / SETTINGS).write_text(text, "utf-8")
            (new / "source").mkdir()
            for source, copy in zip(sources, _copies(sources), strict=True):
                shutil.copyfile(source, new / copy)
        written = sorted(p.relative_to(new).as_posix() for p in new.rglob("*") if p.is_file())
        hashes = {name: file_hash(new / name) for name in [URDF] + [SETTINGS] * borrowed}
        stored = {"format": _FORMAT, "parts": names, "files": written, "hashes": hashes}
        stored["written_from"] = file_hash(new / SETTINGS)
        stored["guessed"] = {
            name: imported.mechanism.link(name).inertia.mass for name in imported.assumed_masses
        }
        (new / MARK).write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
        _keep_added(folder, new, mark.get("files", []))
    return Package(
        folder / URDF,
        None if text is None else folder / SETTINGS,
        math.fsum(part.mass for part in parts),
        tuple(parts),
        *_changes(before, names),
        imported.findings,
    )


def _files(given: str | Path | Sequence[str | Path]) -> list[Path]:
    files = [Path(given)] if isinstance(given, str | Path) else [Path(file) for file in given]
    if len(files) == 1 and files[0].is_dir():
        suffixes = {path.suffix.lower() for path in files[0].rglob("*")}
        meshes = sorted(p for p in files[0].iterdir() if p.suffix.lower() in MESHES)
        if meshes and not suffixes & {".urdf", ".xacro"}:
            return meshes
    if len(files) != 1 and (not files or any(f.suffix.lower() not in MESHES for f in files)):
        raise InputError("only meshes can be imported together. Name one file, or only meshes.")
    return files


def _from_export(
    files: list[Path], folder: Path, unit: str | None, before: Sequence[str]
) -> tuple[str, Imported, list[PartUse]]:
    path, key = folder / SETTINGS, "step" if files[0].suffix.lower() in step.SUFFIXES else "meshes"
    earlier = Document.read(path) if path.exists() else None
    if earlier:
        top = Section(earlier)
        top.check_format(ASSEMBLY_FORMAT)
        if unit is None and "unit" in top and any(f.suffix.lower() in UNITLESS for f in files):
            unit = top.text("unit")
    # `assemble` reads them again, and gives the warnings.
    parts = load_parts(files, key == "step", unit_scale(files, unit), warn=lambda _: None)
    came, went = _changes(before, [part.name for part in parts])
    if earlier:
        new_parts = [part for part in parts if part.name in came]
        text = revised(earlier.text, key, _copies(files), unit, new_parts)
    else:
        text = draft(files[0].stem, key, _copies(files), unit, parts)
    # The copies are not there yet, so the originals are read.
    originals = [str(file.resolve()) for file in files]
    data = tomllib.loads(text) | {key: originals[0] if key == "step" else originals}
    document = Document(str(path), data, folder, text)
    try:
        return text, *assemble(document, path)
    except InputError as error:
        if not earlier:
            raise InputError(
                f"{files[0]}: {str(error).partition(f', {key}: ')[2] or error}"
            ) from None
        changes = [f"{w}: {listed(n)}." for w, n in (("Came", came), ("Went", went)) if n]
        raise InputError(" ".join([str(error), *changes, f"{folder} is unchanged."])) from None


def _changes(before: Sequence[str], now: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    old, new = set(before), set(now)
    return tuple(n for n in now if old and n not in old), tuple(n for n in before if n not in new)


def _copies(files: Sequence[Path]) -> list[str]:
    """Where the package keeps them."""
    names = [file.name.casefold() for file in files]
    if twice := [file for file in files if names.count(file.name.casefold()) > 1]:
        raise InputError(f"{twice[0]} and {twice[-1]} have the same name. Rename one.")
    return [f"source/{file.name}" for file in files]


def _mark(folder: Path) -> dict[str, Any] | None:
    try:
        mark: dict[str, Any] = json.loads(read_text(folder / MARK, 50_000_000))
        if mark["format"] <= _FORMAT:
            names = [*mark["parts"], *mark["files"], *mark["hashes"].keys()]
            return mark if all(isinstance(name, str) for name in names) else None
    except (InputError, ValueError, LookupError, TypeError, AttributeError):
        return None
    raise InputError(f"{folder} was written by a newer cosim. Upgrade, or choose another folder.")


def _owned(folder: Path) -> set[str] | None:
    mark = _mark(folder)
    return None if mark is None else {MARK, *(name.split("/")[0] for name in mark["files"])}


def _keep_added(old: Path, new: Path, written: Collection[str]) -> None:
    """Carry over what the user put into the package's own subfolders."""
    for name in {name.split("/")[0] for name in written} & {"meshes", "source"}:
        for path in (old / name).rglob("*"):
            relative = path.relative_to(old)
            if path.is_file() and relative.as_posix() not in written:
                (new / relative).parent.mkdir(parents=True, exist_ok=True)
                if not (new / relative).exists():
                    shutil.copy2(path, new / relative)
