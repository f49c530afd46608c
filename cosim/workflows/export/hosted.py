"""An FMI 2.0 co-simulation FMU that steps a plant in its host's Python."""

import shutil
import sys
import tempfile
from pathlib import Path

from cosim.base.extras import require
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.export.hosted_resources import pack

_MODULE = "cosim_hosted_plant"
_SCRIPT = """\
import ctypes

from cosim.interop.hosted_slave import HostedPlant

# PythonFMU runs this file for each instance, and then drops a reference that it only borrowed.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(globals()))


class CosimPlant(HostedPlant):
    pass
"""


def export_hosted(scenario: BuiltScenario, plant: str, path: Path) -> None:
    """Write the FMU. Its description comes from the packed copy, which proves that it opens."""
    builder = require("pythonfmu", "fmi").FmuBuilder
    with tempfile.TemporaryDirectory(prefix="cosim-fmu-") as name:
        folder, searched = Path(name), list(sys.path)
        script = folder / f"{_MODULE}.py"
        script.write_text(_SCRIPT, encoding="utf-8")
        parcel = pack(scenario, plant, folder)
        try:
            built = builder.build_FMU(script, folder / "plant.fmu", [parcel])
        finally:
            # The builder leaves its temporary folder importable.
            sys.path[:] = searched
            sys.modules.pop(_MODULE, None)
        shutil.copyfile(built, path)
