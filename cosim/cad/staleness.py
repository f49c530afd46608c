"""Whether an imported URDF is older than the assembly file that it was written from."""

import hashlib
import json
from pathlib import Path

from cosim.cad.findings import Finding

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
