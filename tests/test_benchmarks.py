"""The benchmarks' stopwatch must not time what failed, or lend a contestant a warm cache."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux")

_LEAVES_A_FILE = (
    "import os; folder = os.environ['COSIM_CACHE']; open(os.path.join(folder, 'entry'), 'x')"
)


@pytest.fixture
def measuring(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("measuring")


@pytest.mark.parametrize("program", ["assert False", "import os; os.kill(os.getpid(), 9)"])
def test_a_crash_is_not_timed(measuring, program):
    with pytest.raises(RuntimeError, match="exited with"):
        measuring.python(["-S", "-c", program])


def test_a_process_starts_with_an_empty_cache_unless_the_benchmark_shares_one(measuring):
    for _ in range(2):
        measuring.python(["-S", "-c", _LEAVES_A_FILE])
    with measuring.empty_cache() as folder:
        measuring.python(["-S", "-c", _LEAVES_A_FILE])
        assert (folder / "entry").exists()


def test_peak_memory_is_the_childs_alone(measuring):
    ballast = b"x" * 60_000_000
    small, large = (
        measuring.python(["-S", "-c", f"b'x' * {size}"]).megabytes for size in (1, len(ballast))
    )
    assert small < 30 < 57 < large
