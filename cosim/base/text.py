"""The one place where the bytes of a user's file become text."""

import logging
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import EncodingDetector, UnicodeDammit

from cosim.base.errors import InputError, suggest

# Windows-1252 and Latin-1, by aliases that no file declares. Any bytes are valid Latin-1, so with
# it last the library never goes on to guess.
ASSUMED_WINDOWS, _UNKNOWN = "1252", "8859"
# XML may be UTF-16 without a byte-order mark, which its first "<" then shows.
_XML_UTF_16 = {b"<\0": ["utf-16le"], b"\0<": ["utf-16be"]}
# For an empty file, it would print that characters were replaced.
logging.getLogger(UnicodeDammit.__module__).addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    text: str  # with lines that end in \n
    encoding: str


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


def decode(raw: bytes) -> Decoded:
    """Use the first that fits: a byte-order mark, UTF-8, an XML declaration, Windows-1252.

    UTF-8 precedes the declaration because editors change a file's encoding and leave that.
    """
    declared = EncodingDetector.find_declared_encoding(raw) or "utf-8"
    found = UnicodeDammit(
        raw,
        known_definite_encodings=_XML_UTF_16.get(raw[:2]),
        user_encodings=["utf-8", declared, ASSUMED_WINDOWS, _UNKNOWN],
        exclude_encodings=["utf-16", "utf-32"],  # untrue, if they can be read as ASCII
    )
    text = (found.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(text, found.original_encoding or _UNKNOWN)


def read_decoded(path: Path, most: int) -> Decoded:
    """Read a text file of at most `most` bytes, and say which encoding it was in."""
    decoded = decode(read_bytes(path, most))
    if decoded.text and decoded.encoding == _UNKNOWN:
        raise _not_text(path)
    return decoded


def read_text(path: Path, most: int) -> str:
    """Also refuse null characters, which mean a binary file or one that a crash left unfilled."""
    if "\0" in (text := read_decoded(path, most).text):
        raise _not_text(path)
    return text


def as_text(raw: bytes) -> str | None:
    """None if it is not text. Nulls at the end, which a logger's crash leaves, are dropped."""
    text, encoding = decode(raw)
    text = text.rstrip("\0")
    return None if "\0" in text or (text and encoding == _UNKNOWN) else text


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
