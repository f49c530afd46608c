"""Linear systems from python-control, SciPy and MATLAB files, as plain tables."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.text import read_bytes

_NAMES = {"states": "state", "inputs": "input", "outputs": "output"}


def is_system(value: object) -> bool:
    homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return hasattr(value, "dt") and bool(homes & {"control", "scipy"})


def system_table(system: Any) -> dict[str, Any]:
    """A, B, C, D and dt, with the signals' names if it has any. A dt of true is "not stated"."""
    try:
        if hasattr(system, "to_ss") and not hasattr(system, "input_labels"):
            space = system.to_ss()
        else:
            space = _realised(system)
    except (ValueError, TypeError, AttributeError, NotImplementedError) as error:
        raise InputError(
            f"this system has no state-space form ({error}). Give a linear, proper one; "
            "a derivative needs a filter."
        ) from None
    table: dict[str, Any] = {name: np.asarray(getattr(space, name)).tolist() for name in "ABCD"}
    table["dt"] = system.dt or 0
    for key, kind in _NAMES.items():
        labels = list(getattr(system, f"{kind}_labels", None) or ())
        if labels and not labels[0].endswith("[0]"):
            table[key] = labels
    return table


def _realised(system: Any) -> Any:
    import control

    if not isinstance(system, control.TransferFunction) or system.issiso():
        return control.ss(system)
    # python-control needs Slycot for several inputs or outputs; one system per entry does not.
    rows, columns = system.noutputs, system.ninputs
    entries = control.append(
        *(control.ss(system[r, c]) for r in range(rows) for c in range(columns))
    )
    return np.kron(np.eye(rows), np.ones(columns)) * entries * np.tile(np.eye(columns), (rows, 1))


def mat_table(path: Path) -> dict[str, Any]:
    """The same table from the variables A, B, C, D and perhaps Ts, states, inputs and outputs."""
    from scipy.io import loadmat

    content = io.BytesIO(read_bytes(path, 50_000_000))
    try:
        found = loadmat(content)
    except Exception:  # SciPy has no error of its own for a bad file
        raise InputError(f"{path} is not a MAT file that can be read. Save it with -v7.") from None
    # A saved workspace may hold a damping `c` beside `C`, or a solver's `dt` beside `Ts`.
    matrices = tuple("ABCD" if {"A", "D"} & set(found) else "abcd")
    sample_time = "Ts" if "Ts" in found else "dt"
    table: dict[str, Any] = {}
    for name, value in found.items():
        if name in matrices:
            table[name.upper()] = np.asarray(
                value.toarray() if hasattr(value, "toarray") else value
            ).tolist()
        elif name == sample_time and value.size == 1:
            table["dt"] = True if value.item() == -1 else value.item()
        elif name in _NAMES:
            table[name] = [
                str(np.ravel(cell)[0]).strip() for cell in value.ravel() if np.size(cell)
            ]
    if not {"A", "D"} & set(table):
        raise InputError(
            f"{path} has no matrices A, B, C and D. In MATLAB: [A, B, C, D, Ts] = ssdata(sys); "
            "save file.mat A B C D Ts"
        )
    return table
