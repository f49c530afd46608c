"""A package that comes as a folder or a zip."""

import contextlib
import lzma
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from cosim.cad.findings import Finding, RefusedError
from cosim.cad.urdf.paths import files_under
from cosim.cad.urdf.xml import read_xml

_MOST_MEMBERS, _MOST_BYTES = 20_000, 2_000_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_DEFINITIONS = ("xacro:macro", "xacro:property", "xacro:arg")


def unpack(archive: Path, folder: Path) -> None:
    """Extract a zip. Only plain files are written, and only under `folder`."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            # zipfile reads no more of a member than its stated size.
            if len(members) > _MOST_MEMBERS or sum(m.file_size for m in members) > _MOST_BYTES:
                limits = f"{_MOST_MEMBERS} files or {_MOST_BYTES / 1e9:g} GB unpacked"
                raise _refusal(archive, f"the zip is over the limit of {limits}", "Zip less.")
            names = [_name(member, archive) for member in members]
            for name, member in zip(names, members, strict=True):
                if not name.endswith("/"):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with opened.open(member) as source, (folder / name).open("xb") as target:
                        shutil.copyfileobj(source, target)
    except (OSError, *_DAMAGE) as error:
        reason = getattr(error, "strerror", None) or str(error)[-100:]
        remedy = "Check the path, or zip the package again without a password."
        raise _refusal(archive, f"the zip cannot be unpacked: {reason}", remedy) from None


def _name(member: zipfile.ZipInfo, archive: Path) -> str:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & 0x800:
        # Many programs write UTF-8 without saying so.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    if re.match(r"/|[A-Za-z]:", name) or ".." in name.split("/"):
        message = f"{name[:200]!r} would unpack outside the zip's folder"
        raise _refusal(archive, message, "Zip the package's folder again.")
    return name


def main_file(folder: Path) -> Path:
    """The one URDF or xacro file that makes a robot, and that no other includes."""
    files = [f for f in files_under(folder) if f.suffix.lower() in (".urdf", ".xacro")]
    if len(files) > 1:
        roots = {file: read_xml(file, []) for file in files}
        included = {
            re.split(r"[/\\]", element.attributes.get("filename", ""))[-1]
            for root in roots.values()
            for element in root.walk()
            if element.tag == "xacro:include"
        }
        files = [
            file
            for file, root in roots.items()
            if file.name not in included
            and any(
                c.tag.startswith(("link", "xacro:")) and c.tag not in _DEFINITIONS
                for c in root.children
            )
        ] or files
    if not files:
        remedy = "Export one, or run `cosim import` on STEP or mesh files."
        raise _refusal(folder, "this holds no URDF or xacro file", remedy)
    if len(files) > 1:
        names = ", ".join(file.relative_to(folder).as_posix() for file in files[:10])
        remedy = "Name the file that you mean; unpack a zip first."
        raise _refusal(folder, f"this holds {len(files)} robots: {names}", remedy)
    return files[0]


def _refusal(path: Path, message: str, remedy: str) -> RefusedError:
    return RefusedError(Finding("error", message, path, None, remedy))
