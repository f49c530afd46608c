"""Opens a log by its suffix, and unpacks it first if it is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from cosim.base.errors import InputError
from cosim.base.text import as_text, read_bytes
from cosim.logs.bag_file import BagFile
from cosim.logs.csv_file import CsvFile
from cosim.logs.json_file import JsonFile, without_cut_line
from cosim.logs.mat_file import MatFile
from cosim.logs.saved import MOST_BYTES, Saved, too_large
from cosim.logs.ulog_file import UlogFile
from cosim.logs.wording import listed

_STREAMS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
# Measurements shrink tenfold or so. Beyond this ratio, a large file is refused before its end.
_MOST_RATIO, _ALWAYS_UNPACKED = 500, 20_000_000


def load(path: Path) -> tuple[str, bytes | None]:
    """The file's suffix and its bytes. A bag has none here, since it is read from the disk."""
    suffix = path.suffix.lower()
    try:
        if (suffix in (".bag", ".db3", ".mcap") and path.is_file()) or (
            path / "metadata.yaml"
        ).is_file():
            return ".bag", None
    except (OSError, ValueError):
        pass  # reading it gives the reason
    return suffix, read_bytes(path, MOST_BYTES)


def open_log(
    path: Path, suffix: str, raw: bytes | None, wanted: Callable[[str], str | None]
) -> Saved:
    """`wanted` gives the signal that a heading stands for."""
    if raw is None:
        return BagFile(path)
    if suffix == ".zip" or suffix in _STREAMS:
        name, raw = _unpacked(path.stem, suffix, raw)
        suffix = PurePath(name).suffix.lower()
    if suffix == ".mat":
        return MatFile(raw)
    if suffix == ".ulg":
        return UlogFile(raw)
    text = as_text(raw)
    if text is None:
        raise InputError(
            "it is not text in a known encoding. Save it as CSV in UTF-8, or give it its format's "
            "suffix: .mat, .ulg, .bag, .db3, .mcap, .gz, .bz2, .xz or .zip."
        )
    if suffix not in (".json", ".jsonl", ".ndjson"):
        return CsvFile(text, wanted)
    text, notes = without_cut_line(text)
    saved = JsonFile(text)
    saved.notes += notes
    return saved


def _unpacked(name: str, suffix: str, raw: bytes) -> tuple[str, bytes]:
    most = min(MOST_BYTES, max(_ALWAYS_UNPACKED, _MOST_RATIO * len(raw)))
    try:
        if suffix == ".zip":
            archive = zipfile.ZipFile(io.BytesIO(raw))
            name = _only_member(archive)
            stream = archive.open(name)
        else:
            stream = _STREAMS[suffix](io.BytesIO(raw))
        with stream:
            content = stream.read(most + 1)
    except (*_DAMAGE, zipfile.BadZipFile):
        raise InputError(
            f"it is not a {suffix} file, or is cut short, damaged or locked. Unpack what you can "
            "of it, and name that."
        ) from None
    if len(content) > MOST_BYTES:
        raise too_large()
    if len(content) > most:
        raise InputError(
            f"it unpacks to over the limit of {_MOST_RATIO} times its size. If it is a log, "
            "unpack it yourself."
        )
    return name, content


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [each.filename for each in archive.infolist() if not each.is_dir()]
    names = [name for name in names if not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        held = f"{len(names)} files: {listed(names, 4)}" if names else "no file"
        raise InputError(f"it holds {held}. Unpack it, and name each log.")
    if archive.getinfo(names[0]).file_size > MOST_BYTES:
        raise too_large()
    return names[0]
