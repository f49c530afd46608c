"""Run one controller against PyBullet and analytic models, and see how far apart they are."""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING

# In a checkout, models/, controllers/ and assets/ sit beside this package, not inside it.
_root = _Path(__file__).resolve().parent.parent
if (_root / "pyproject.toml").is_file() and (_root / "assets" / "__init__.py").is_file():
    __path__.append(str(_root))

if _TYPE_CHECKING:
    from cosim.control import Controller, Setup
    from cosim.diffing import diff
    from cosim.equations import Equations
    from cosim.errors import InputError
    from cosim.exporting import export_fmu
    from cosim.fitting import fit
    from cosim.importing import import_cad
    from cosim.inspecting import inspect
    from cosim.interop.stepping import OpenPlant, PlantStopped, open_plant
    from cosim.linearizing import linearize
    from cosim.listing import Catalogue, catalogue
    from cosim.printing import derive_equations
    from cosim.rendering import render
    from cosim.results.loading import load
    from cosim.results.recording import Recording
    from cosim.results.result import Result
    from cosim.robot import Robot
    from cosim.running import compare, run
    from cosim.signals import Reading
    from cosim.studies import study
    from cosim.testing import assert_agrees
    from cosim.verification import verify
    from cosim.viewing import view_results
    from cosim.watching import watch

__all__ = [
    "Catalogue",
    "Controller",
    "Equations",
    "InputError",
    "OpenPlant",
    "PlantStopped",
    "Reading",
    "Recording",
    "Result",
    "Robot",
    "Setup",
    "assert_agrees",
    "catalogue",
    "compare",
    "derive_equations",
    "diff",
    "export_fmu",
    "fit",
    "import_cad",
    "inspect",
    "linearize",
    "load",
    "open_plant",
    "render",
    "run",
    "study",
    "verify",
    "view_results",
    "watch",
]

# Each name is imported on first use, so that `cosim --help` does not wait for NumPy.
_HOMES = {
    "control": ("Controller", "Setup"),
    "diffing": ("diff",),
    "equations": ("Equations",),
    "errors": ("InputError",),
    "exporting": ("export_fmu",),
    "fitting": ("fit",),
    "importing": ("import_cad",),
    "inspecting": ("inspect",),
    "interop.stepping": ("OpenPlant", "PlantStopped", "open_plant"),
    "linearizing": ("linearize",),
    "listing": ("Catalogue", "catalogue"),
    "printing": ("derive_equations",),
    "rendering": ("render",),
    "results.loading": ("load",),
    "results.recording": ("Recording",),
    "results.result": ("Result",),
    "robot": ("Robot",),
    "running": ("compare", "run"),
    "signals": ("Reading",),
    "studies": ("study",),
    "testing": ("assert_agrees",),
    "verification": ("verify",),
    "viewing": ("view_results",),
    "watching": ("watch",),
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(_import_module(f"cosim.{module}"), name)
        raise AttributeError(f"module 'cosim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
