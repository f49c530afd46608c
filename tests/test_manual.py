"""The manual's commands do what it says."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from cosim.cli import main

ROOT = Path(__file__).resolve().parent.parent
TUTORIALS = ["docs/validation.md", "docs/design.md"]


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", TUTORIALS)
def test_a_tutorial_runs_word_for_word(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    assert blocks(page)
    for language, text in blocks(page):
        if language == "python":
            exec(text, {})
            continue
        for line in text.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            stated = re.search(r"# exits (\d)", line)
            assert (program, main(arguments)) == ("cosim", int(stated[1]) if stated else 0), line
