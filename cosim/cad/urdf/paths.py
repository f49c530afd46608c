"""Finding the files that a URDF names, though it was written on another machine."""

import filecmp
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from cosim.base.errors import InputError
from cosim.base.text import read_text
from cosim.cad.findings import Finding
from cosim.cad.urdf.xml import Element

_MOST_FOLDERS, _LEVELS = 2000, 5
_PACKAGE_NAME = re.compile(r"<name>\s*([^<]*?)\s*</name>")


def is_file(path: str | Path) -> bool:
    """Unlike Path.is_file, this is false for a name that is too long or forbidden."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def where_is(package: str) -> str:
    """The remedy for a package that is not found."""
    return (
        f'Say where it is: --package {package}=FOLDER, or {package} = "FOLDER" under [packages] '
        "in the scenario."
    )


def files_under(folder: Path) -> Iterator[Path]:
    """The files below a folder, except hidden ones. Links to folders are not followed."""
    for above, folders, names in itertools.islice(os.walk(folder), _MOST_FOLDERS):
        folders[:] = sorted(n for n in folders if not n.startswith((".", "__MACOSX")))
        yield from (Path(above, name) for name in sorted(names) if not name.startswith("."))


class Paths:
    """Resolves a URDF's file names, only within `fence` or the `given` packages."""

    def __init__(
        self,
        urdf: Path,
        findings: list[Finding],
        fence: Path | None,
        given: Mapping[str, str | Path],
    ) -> None:
        self._given = {name: Path(folder).resolve() for name, folder in given.items()}
        self.folder, self.findings, self.fence = urdf.resolve().parent, findings, fence
        self.read = {urdf.resolve(): None}  # an ordered set
        above = (self.folder, *self.folder.parents)
        self._around = [f for f in above if fence is None or f.is_relative_to(fence)]
        self._found: dict[tuple[str, Path], Path] = {}
        packages = [f for f in self._around[:_LEVELS] if self._is_file(f / "package.xml")]
        nested = self.folder.name.lower() in ("urdf", "urdfs", "xacro", "robots")
        self._packaged = bool(packages)
        self._home = packages[0] if packages else self._around[: 1 + nested][-1]

    def allows(self, path: Path) -> bool:
        if self.fence is None:
            return True
        return any(map(path.resolve().is_relative_to, (self.fence, *self._given.values())))

    def package(self, name: str) -> Path | None:
        """A package's folder. One around the URDF wins over one beside it, which may be older."""
        if name in self._given:
            return self._given[name]
        for folder in self._around:
            if folder.name == name or self._package_name(folder) == name:
                return folder
        return next((f / name for f in self._around if is_folder(f / name)), None)

    def locate(self, typed: str, place: Element, start: Path | None = None) -> Path:
        key = typed, start or self.folder
        if key not in self._found:
            self._found[key] = self._locate(*key, place)
            self.read[self._found[key]] = None
        return self._found[key]

    def _locate(self, typed: str, start: Path, place: Element) -> Path:
        name, base = typed.replace("\\", "/"), start
        if uri := re.fullmatch(r"(?:package|model)://([^/]*)/+(.*)", name):
            name, base = uri[2], self.package(uri[1]) or start / uri[1]
        name = name.removeprefix("file://")
        spellings = list(dict.fromkeys([name, unquote(name)]))
        for spelling in spellings:
            if self._is_file(base / spelling):
                found = (base / spelling).resolve()
                if Path(spelling).is_absolute() or (
                    uri and not self._packaged and uri[1] not in self._given
                ):
                    self._warn_of_twin(found, spelling, place)
                return found
        matches = [m for s in spellings for m in _any_case(base, _parts(s)) if self._is_file(m)]
        if uri and uri[1] in self._given and not matches:
            message = f"the file {name[:200]!r} is not found in {base}"
            raise place.error(message, f"Check the folder that is given for package {uri[1]!r}.")
        matches = matches or [m for s in spellings for m in self._by_tail(s)]
        matches = matches or [m for s in spellings for m in self._by_name(s)]
        # A file that includes its namesake from another package does not mean itself.
        matches = [match for match in matches if match.resolve() != place.file.resolve()]
        if not matches and uri and not self.package(uri[1]):
            message = f"the file {typed[:200]!r} is not found, nor is its package"
            raise place.error(message, where_is(uri[1]))
        if not matches:
            message = f"the file {typed[:200]!r} is not found"
            raise place.error(message, "Give its path from the URDF's folder.")
        found, *others = (match.resolve() for match in matches)
        if rival := next((o for o in others if not filecmp.cmp(found, o, shallow=False)), None):
            raise place.error(
                f"the file {typed[:200]!r} is not found, and could be {self._shown(found)!r} or "
                f"{self._shown(rival)!r}",
                "Give its path from the URDF's folder.",
            )
        why = "is not found"
        if not any(found.name == _parts(s)[-1] for s in spellings):
            why = "is not found in this spelling or case"
        message = f"the file {typed[:200]!r} {why}, so {self._shown(found)!r} is used"
        self.findings.append(place.finding("warning", message, "Correct the path."))
        return found

    def _warn_of_twin(self, found: Path, name: str, place: Element) -> None:
        """Warn if a copied export still points at the files of the original."""
        if found.is_relative_to(self._home):
            return
        for twin in self._by_tail(name):
            if not filecmp.cmp(found, twin, shallow=False):
                message = f"{found} is used, but {self._shown(twin)!r} of this export differs"
                remedy = "If you mean that one, give its path from the URDF's folder."
                self.findings.append(place.finding("warning", message, remedy))
                return

    def _by_tail(self, name: str) -> list[Path]:
        parts = [part for part in _parts(name) if part != ".."][-20:]
        anchors = self._around[: max(2, self._around.index(self._home) + 1)]
        return [
            match
            for first in range(len(parts))
            for anchor in anchors
            for match in _any_case(anchor, parts[first:])
            if self._is_file(match)
        ]

    def _by_name(self, name: str) -> list[Path]:
        wanted = _folded(name.rpartition("/")[2])
        return [f for f in self._listing if _folded(f.name) == wanted and self._is_file(f)]

    @cached_property
    def _listing(self) -> list[Path]:
        return list(files_under(self._home))

    def _package_name(self, folder: Path) -> str | None:
        if not self._is_file(manifest := folder / "package.xml"):
            return None
        try:
            name = _PACKAGE_NAME.search(read_text(manifest, 1_000_000))
        except InputError:
            return None
        self.read[manifest] = None
        return name[1] if name else None

    def _is_file(self, path: Path) -> bool:
        return is_file(path) and self.allows(path)

    def _shown(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self.folder)).as_posix()
        except ValueError:  # on another drive
            return path.as_posix()


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part not in ("", ".")]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _any_case(folder: Path, parts: Sequence[str]) -> list[Path]:
    """Look a path up whatever its letter case, as Windows and macOS do."""
    places = [folder]
    for part in parts:
        places = [
            place / name
            for place in places
            if is_folder(place) and os.access(place, os.R_OK)
            for name in ("..", *sorted(entry.name for entry in place.iterdir()))
            if _folded(name) == _folded(part)
        ]
    return places
