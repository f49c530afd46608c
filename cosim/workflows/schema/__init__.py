"""JSON Schemas of scenarios and studies, with which editors complete and check them."""

from pathlib import Path
from typing import Literal

Described = Literal["scenario", "study"]


def schema_file(kind: Described) -> Path:
    return Path(__file__).resolve().with_name(f"{kind}.schema.json")


def directive(kind: Described) -> str:
    """The first line of a TOML file, which leads an editor to the installed schema."""
    return f"#:schema {schema_file(kind).as_uri()}"
