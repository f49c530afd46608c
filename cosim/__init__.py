"""Run one controller against PyBullet and analytic models, and see how far apart they are."""

from pathlib import Path as _Path

# In a checkout, models/, controllers/ and assets/ sit beside this package, not inside it.
_root = _Path(__file__).resolve().parent.parent
if (_root / "pyproject.toml").is_file() and (_root / "assets" / "__init__.py").is_file():
    __path__.append(str(_root))
