"""Run one controller against PyBullet and analytic models, and see how far apart they are."""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING

from cosim.base.own_code import watch_imports as _watch_imports

_watch_imports()

# In a checkout, models/, controllers/ and assets/ sit beside this package, not inside it.
_root = _Path(__file__).resolve().parent.parent
if (_root / "pyproject.toml").is_file() and (_root / "assets" / "__init__.py").is_file():
    __path__.append(str(_root))

if _TYPE_CHECKING:
    from cosim.base.errors import InputError
    from cosim.base.gains import Gains
    from cosim.base.recording import Recording
    from cosim.base.signals import Reading
    from cosim.control.controller import Controller, Setup
    from cosim.results.loading import load
    from cosim.results.result import Result
    from cosim.robot.equations import Equations
    from cosim.robot.interface import Robot
    from cosim.scenario.spec import Scenario
    from cosim.workflows.assertions import assert_agrees
    from cosim.workflows.cad_import import import_cad
    from cosim.workflows.catalogue import Catalogue, catalogue
    from cosim.workflows.compare import compare, run
    from cosim.workflows.derivation import derive_equations
    from cosim.workflows.diff import diff
    from cosim.workflows.export.procedure import export_fmu
    from cosim.workflows.fit import fit
    from cosim.workflows.gym_env import gym_env
    from cosim.workflows.inspection import inspect
    from cosim.workflows.linearize import linearize
    from cosim.workflows.margins.procedure import margins
    from cosim.workflows.open_plant import OpenPlant, PlantStopped, open_plant
    from cosim.workflows.render import render
    from cosim.workflows.study import Study, study
    from cosim.workflows.verify import verify
    from cosim.workflows.view import view_results
    from cosim.workflows.watch import watch

__all__ = [
    "Catalogue",
    "Controller",
    "Equations",
    "Gains",
    "InputError",
    "OpenPlant",
    "PlantStopped",
    "Reading",
    "Recording",
    "Result",
    "Robot",
    "Scenario",
    "Setup",
    "Study",
    "assert_agrees",
    "catalogue",
    "compare",
    "derive_equations",
    "diff",
    "export_fmu",
    "fit",
    "gym_env",
    "import_cad",
    "inspect",
    "linearize",
    "load",
    "margins",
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
    "control.controller": ("Controller", "Setup"),
    "workflows.diff": ("diff",),
    "robot.equations": ("Equations",),
    "base.errors": ("InputError",),
    "workflows.export.procedure": ("export_fmu",),
    "workflows.fit": ("fit",),
    "base.gains": ("Gains",),
    "workflows.gym_env": ("gym_env",),
    "workflows.cad_import": ("import_cad",),
    "workflows.inspection": ("inspect",),
    "workflows.open_plant": ("OpenPlant", "PlantStopped", "open_plant"),
    "workflows.linearize": ("linearize",),
    "workflows.margins.procedure": ("margins",),
    "workflows.catalogue": ("Catalogue", "catalogue"),
    "workflows.derivation": ("derive_equations",),
    "workflows.render": ("render",),
    "results.loading": ("load",),
    "base.recording": ("Recording",),
    "results.result": ("Result",),
    "robot.interface": ("Robot",),
    "scenario.spec": ("Scenario",),
    "workflows.compare": ("compare", "run"),
    "base.signals": ("Reading",),
    "workflows.study": ("Study", "study"),
    "workflows.assertions": ("assert_agrees",),
    "workflows.verify": ("verify",),
    "workflows.view": ("view_results",),
    "workflows.watch": ("watch",),
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(_import_module(f"cosim.{module}"), name)
        raise AttributeError(f"module 'cosim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)
