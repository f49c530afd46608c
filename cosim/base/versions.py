"""Which builds of the libraries made a result."""

from functools import cache
from importlib.metadata import distribution, version


def versions() -> dict[str, str]:
    """cosim's own version, and those of the libraries that can change its numbers."""
    return dict(_installed())


@cache
def _installed() -> dict[str, str]:
    engine = distribution("pybullet")
    # conda's build has the number of a release on PyPI, but other sources and compiler options.
    by_conda = (engine.read_text("INSTALLER") or "").strip() == "conda"
    return {
        "cosim": version("pybullet-cosim"),
        "pybullet": f"{engine.version} (conda)" if by_conda else engine.version,
        **{name: version(name) for name in ("casadi", "numpy", "scipy")},
    }
