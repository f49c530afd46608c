"""What released programs rely on. A line may be added to the pinned file, and never removed."""

import runpy
from pathlib import Path

import pytest

import cosim
from cosim.cli import COMMANDS

ROOT = Path(__file__).resolve().parent.parent
PINNED = ROOT / "tests/public_surface.txt"
REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))


def surface():
    for name, _, members in REFERENCE["api_entries"]():
        yield name
        yield from (f"{name.partition('(')[0]}.{member}" for member in members)
    for command in COMMANDS:
        yield from (f"cosim {command} {flag}" for flag, _ in REFERENCE["command_options"](command))
    for kind, names in cosim.catalogue()._asdict().items():
        yield from (f"{kind} {name}" for name in names)


def test_names_signatures_and_flags_are_as_pinned():
    pinned, found = set(PINNED.read_text(encoding="utf-8").splitlines()), set(surface())
    assert sorted(pinned - found) == [], "released programs use these"
    assert sorted(found - pinned) == [], (
        f"if these are meant to be public, add them to {PINNED.name}"
    )


@pytest.mark.parametrize("page", ["api.md", "commands.md"])
def test_the_reference_is_up_to_date(page):
    written = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert written == REFERENCE["pages"]()[page], "run `make reference`"
