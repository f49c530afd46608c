"""What released programs rely on. A line may be added to the pinned file, and never removed."""

import re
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


# A text that starts so leans on the name before it, or tells of a part and not of the whole.
DEPENDENT = re.compile(
    r"[\[`]|(about|after|and|as|at|between|by|for|from|has|if|in|it|of|on|or|that|to|which|with)\b",
    re.IGNORECASE,
)


def is_fragment(text):
    return len(text.split()) < 3 or bool(DEPENDENT.match(text))


@pytest.mark.parametrize("text", ["", "[s]", "by model", "of each input", "`came` names parts."])
def test_a_fragment_is_recognised(text):
    assert is_fragment(text)


def test_every_public_name_has_a_description_that_stands_alone():
    described = {}
    for name, about, members in REFERENCE["api_entries"]():
        name = name.partition("(")[0]
        described[name] = re.sub(r"Returns `\w+`\.$", "", about)
        described |= {f"{name}.{member}": text for member, text in members.items()}
    for command, about in COMMANDS.items():
        described[command] = about
        options = REFERENCE["command_options"](command)
        described |= {f"{command} {flag}": text for flag, text in options}
    built_in = cosim.catalogue()
    described |= built_in.scenarios | built_in.studies
    assert {name: text for name, text in described.items() if is_fragment(text)} == {}
