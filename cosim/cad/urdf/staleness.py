"""Reads cosim-import.json, to tell if the URDF beside it is outdated or has guessed masses."""

import hashlib
import json
import math
from collections.abc import Iterable
from pathlib import Path

from cosim.cad.findings import Finding
from cosim.mechanism.parts import Link

MARK, SETTINGS, URDF = "cosim-import.json", "assembly.toml", "robot.urdf"


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def outdated(urdf: Path) -> list[Finding]:
    settings = urdf.with_name(SETTINGS)
    try:
        written_from = json.loads(urdf.with_name(MARK).read_bytes())["written_from"]
        if urdf.name != URDF or file_hash(settings) in ("", written_from):
            return []
    except (OSError, ValueError, LookupError, TypeError):
        return []
    message = f"{SETTINGS} has changed since this file was written from it"
    return [Finding("warning", message, urdf, None, f"Import again, or use {SETTINGS} itself.")]


def still_guessed(urdf: Path, links: Iterable[Link]) -> list[str]:
    """The links that have the mass which the import guessed for them."""
    try:
        guessed = json.loads(urdf.with_name(MARK).read_bytes())["guessed"]
        same = (k.name for k in links if math.isclose(k.inertia.mass, guessed.get(k.name, -1.0)))
        return list(same) if urdf.name == URDF else []
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        return []
