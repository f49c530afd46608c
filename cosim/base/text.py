"""Text files as people save them."""

import codecs
from pathlib import Path

from cosim.base.errors import InputError, suggest

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, most: int) -> bytes:
    """Read a file of at most `most` bytes."""
    try:
        if not path.exists():
            beside = [p.name for p in path.parent.glob(f"*{path.suffix}")][:20]
            hint = suggest(path.name, beside) if beside else "Check the path."
            raise InputError(f"{path}: no such file. {hint}")
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name a file.")
        if path.stat().st_size > most:
            raise InputError(f"{path} is over the limit of {most / 1e6:g} MB. Use a smaller file.")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path.") from None


def read_text(path: Path, most: int) -> str:
    """Read UTF-8, UTF-16 or UTF-32 with a byte-order mark, or Windows-1252; lines end in \\n."""
    raw = read_bytes(path, most)
    marked = [encoding for mark, encoding in _MARKS if raw.startswith(mark)][:1]
    for encoding in marked or ["utf-8", "cp1252"]:
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
