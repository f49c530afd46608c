"""A small mechanism's equations of motion, as LaTeX and as NumPy."""

from dataclasses import dataclass
from pathlib import Path

from cosim.base.files import check_folder, replacing_folder
from cosim.base.json_output import to_json
from cosim.base.summaries import brief, some
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.workflows.derivation.code import HEADER, numpy_module
from cosim.workflows.derivation.latex import document
from cosim.workflows.derivation.terms import derive

LATEX_FILE, PYTHON_FILE = "equations.tex", "equations.py"
_RECORD = "equations.json"  # names the scenario


@dataclass(frozen=True)
class Derivation:
    """The equations of motion of `exact`, written out as LaTeX and as NumPy code."""

    positions: tuple[str, ...]  # the names of the entries of q
    velocities: tuple[str, ...]  # the names of the entries of v
    inputs: tuple[str, ...]  # the names of the entries of u
    constraints: tuple[str, ...]  # what each row of the constraints holds
    latex: str  # the text of equations.tex
    python: str  # the text of equations.py
    warnings: tuple[str, ...]  # the warnings about the scenario and its equations

    def __repr__(self) -> str:
        kinds = ("positions", "velocities", "inputs", "constraints")
        lines = [f"{kind}: {some(getattr(self, kind))}" for kind in kinds]
        return brief("Derivation, as `latex` and `python`", lines, self.warnings)


def derive_equations(
    scenario: Source, *, overrides: Overrides | None = None, out: str | Path | None = None
) -> Derivation:
    """Derive the equations that `exact` solves. `out` names a folder for the two files."""
    if out is not None:
        check_folder(Path(out), _earlier_output)
    loaded = load_scenario(scenario, overrides, for_engine=False)
    terms, warnings = derive(loaded.robot), loaded.warnings
    q, v, u = (tuple(signal.name for signal in terms.vectors[vector]) for vector in "qvu")
    result = Derivation(q, v, u, terms.constraints, document(terms), numpy_module(terms), warnings)
    if out is not None:
        with replacing_folder(Path(out), _earlier_output) as folder:
            (folder / LATEX_FILE).write_text(result.latex, encoding="utf-8")
            (folder / PYTHON_FILE).write_text(result.python, encoding="utf-8")
            record = to_json({"format": 1, "scenario": loaded.name})
            (folder / _RECORD).write_text(record, encoding="utf-8")
    return result


def _earlier_output(folder: Path) -> tuple[str, ...] | None:
    module = folder / PYTHON_FILE
    ours = module.is_file() and module.read_bytes().startswith(HEADER.partition(",")[0].encode())
    return (LATEX_FILE, PYTHON_FILE, _RECORD) if ours else None
