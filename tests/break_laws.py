"""Breaks each physical law on purpose, and checks that a test notices.

    python tests/break_laws.py [WORD ...]

Each mistake is made alone, in a temporary copy of the tree. Words choose mistakes by name. The
exit status is 1 if a mistake goes unnoticed, if its line is gone, or if a test fails without it.
"""

import contextlib
import io
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
LIBRARIES = ["pytest", "casadi", "llvmlite.binding", "scipy.linalg", "scipy.optimize", "trimesh"]


class Mistake(NamedTuple):
    name: str
    source: str
    right: str
    wrong: str
    tests: str  # a file
    chosen: str  # its tests, as `pytest -k` takes them


def mistakes():
    for line in (ROOT / "tests/broken_laws.txt").read_text("utf-8").splitlines():
        if line.startswith("@"):
            source, tests = line[1:].split()
        elif line and not line.startswith("#"):
            name, right, wrong, chosen = (part.strip() for part in line.split("|"))
            yield Mistake(name, f"cosim/{source}", right, wrong, f"tests/{tests}", chosen)


def copy_tree(to):
    """As it is installed, with the built-in robots inside the package."""
    for folder in ("cosim", "tests", "examples"):
        shutil.copytree(ROOT / folder, to / folder)
    for folder in ("assets", "controllers", "models"):
        shutil.copytree(ROOT / folder, to / "cosim" / folder)
    shutil.copy(ROOT / "pyproject.toml", to)


def run_tests(tree, arguments):
    os.chdir(tree)
    sys.path.insert(0, str(tree))
    import cosim

    assert Path(cosim.__file__).is_relative_to(tree)
    with tempfile.TemporaryDirectory() as cache, contextlib.redirect_stdout(io.StringIO()) as out:
        os.environ |= {"PYTHONPATH": str(tree), "COSIM_CACHE": cache}
        status = pytest.main(["-x", "-q", "--tb=no", "-p", "no:cacheprovider", *arguments])
    failed = [line for line in out.getvalue().splitlines() if line.startswith(("FAILED", "ERROR"))]
    return status, failed[0].partition("::")[2][:100] if failed else ""


def noticed(pool, tree, mistake):
    path = tree / mistake.source
    sound = path.read_text("utf-8")
    if sound.count(mistake.right) != 1:
        return False, f"{mistake.source} does not hold {mistake.right!r} exactly once"

    def write(text):
        path.write_text(text, "utf-8")
        # Python would trust its bytecode after an edit of the same length in the same second.
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
            compiled.unlink()

    write(sound.replace(mistake.right, mistake.wrong))
    status, failure = pool.apply(run_tests, (tree, [mistake.tests, "-k", mistake.chosen]))
    write(sound)
    return status == pytest.ExitCode.TESTS_FAILED, failure or status.name


def main(words):
    chosen = [each for each in mistakes() if not words or any(word in each.name for word in words)]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        copy_tree(tree := Path(folder).resolve())
        caught = 0
        for mistake in chosen:
            seen, how = noticed(pool, tree, mistake)
            caught += seen
            print(f"{'caught' if seen else 'MISSED'}  {mistake.name}: {how}", flush=True)
        files, names = ({getattr(each, key) for each in chosen} for key in ("tests", "chosen"))
        status, failure = pool.apply(run_tests, (tree, [*sorted(files), "-k", " or ".join(names)]))
    print(f"{caught} of {len(chosen)} caught. With no mistake: {failure or status.name}")
    return int(caught < len(chosen) or status != pytest.ExitCode.OK)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
