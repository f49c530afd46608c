import gc
import os

import pytest
from hypothesis import settings

# The matrices here are tiny, and a second BLAS thread only spins.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# With the libraries loaded, a full collection takes a third of a second.
gc.set_threshold(20_000)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHORT = """format = 1
robot = "gyrobot"
duration = 0.1

[initial]
speed = 4.27
lean = "3 deg"
"""


@pytest.fixture(autouse=True, scope="session")
def session_cache(tmp_path_factory):
    """A cache for this session alone, which its workers and the commands that they start share."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COSIM_CACHE", str(folder / "cache"))
        patch.delenv("COSIM_CACHE_MB", raising=False)
        yield


@pytest.fixture
def monkeypatch(monkeypatch):
    """A patch takes effect on models that were derived before it, and does not outlast its test."""
    # Imported late, since NumPy must load after its threads are set above.
    from cosim.symbolic.reuse import forget

    patch, patched = monkeypatch.setattr, []

    def forgetting(*arguments, **options):
        patch(*arguments, **options)
        patched.append(arguments)
        forget()

    monkeypatch.setattr = forgetting
    yield monkeypatch
    if patched:
        forget()


@pytest.fixture
def scenario(tmp_path):
    """Write a short scenario with more lines after it, and other files beside it."""

    def write(more="", **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        path = tmp_path / "scenario.toml"
        path.write_text(SHORT + more, encoding="utf-8")
        return path

    return write
