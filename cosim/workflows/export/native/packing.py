"""Generate, compile and zip an FMU."""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
import uuid
import zipfile
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from cosim.base.errors import InputError
from cosim.mechanism.urdf_writer import write_urdf
from cosim.plants.fmu.plant import FmuModel
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.plants import check_plant
from cosim.workflows.export.native.description import model_description
from cosim.workflows.export.native.generation import model_source
from cosim.workflows.export.native.tuning import tunable_model

_PLATFORMS = {"linux": ("linux", "so"), "darwin": ("darwin", "dylib"), "win32": ("win", "dll")}
# Fused multiply-adds would round differently from the built-in plant.
_FLAGS = ("-std=c99", "-O1", "-ffp-contract=off", "-fPIC", "-fvisibility=hidden", "-shared")
_PLAIN_NAMES = "-DFMI2_OVERRIDE_FUNCTION_PREFIX"  # the standard wants no prefix in a binary


def export_native(scenario: BuiltScenario, plant: str, path: Path) -> None:
    """Write one of the scenario's models to `path`, with its start, pushes and wind."""
    check_plant(scenario, plant)
    if plant == ENGINE:
        raise InputError(f"the engine cannot become C. Choose from: {', '.join(scenario.models)}.")
    if plant == "published" and isinstance(scenario.robot.supplied, FmuModel):
        raise InputError("this scenario's published model is an FMU already. Use that file.")
    _refuse_imperfections(scenario)
    compiler = shutil.which("cc")
    if compiler is None:
        raise InputError("this FMU needs a C compiler, and no cc is on PATH. Install GCC or Clang.")
    if sys.platform not in _PLATFORMS:
        raise InputError(f"FMI 2.0 has no binaries for {platform.system()}. Export on Linux.")
    system, suffix = _PLATFORMS[sys.platform]

    model, tunable = tunable_model(scenario, plant)
    source = model_source(scenario, plant, model, tunable)
    guid = str(uuid.UUID(bytes=hashlib.sha256(source.encode()).digest()[:16]))
    identifier = "cosim_" + re.sub(r"[^A-Za-z0-9]+", "_", f"{model.robot.mechanism.name}_{plant}")
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        sources = root / "sources"
        binaries = root / "binaries" / f"{system}{64 if sys.maxsize > 2**32 else 32}"
        sources.mkdir()
        binaries.mkdir(parents=True)
        for name in ("fmu.c", "stepping.h"):
            (sources / name).write_bytes(files(__package__).joinpath(name).read_bytes())
        (sources / "model.h").write_text(f'#define GUID "{guid}"\n{source}', encoding="utf-8")
        main = (sources / "fmu.c").read_text("utf-8").replace("MODEL_IDENTIFIER", identifier)
        (sources / "fmu.c").write_text(main, encoding="utf-8")
        _compile(compiler, sources / "fmu.c", binaries / f"{identifier}.{suffix}")
        description = model_description(scenario, plant, tunable, identifier, guid)
        (root / "modelDescription.xml").write_bytes(description)
        write_urdf(scenario.robot_of(plant).drawn(), root / "resources")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(entry for entry in root.rglob("*") if entry.is_file()):
                archive.write(file, file.relative_to(root).as_posix())


def _refuse_imperfections(scenario: BuiltScenario) -> None:
    found = []
    for index, imperfection in scenario.imperfections.items():
        name = scenario.robot.mechanism.actuators[index].name
        found += [
            f"the faults of {name}" if key == "faults" else f"actuators.{name}.{key}"
            for key in imperfection.present
        ]
    if found:
        raise InputError(
            f"{scenario.name}: an FMU in C cannot hold {', '.join(found)}. "
            "Remove that from the scenario, and put it before the FMU's input in the host."
        )


def _compile(compiler: str, source: Path, binary: Path) -> None:
    command = [compiler, *_FLAGS, _PLAIN_NAMES, str(source), "-o", str(binary), "-lm"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise InputError(f"{compiler} did not start: {error}. Install GCC or Clang.") from error
    if done.returncode or not binary.is_file():
        said = done.stderr.strip()[-600:]
        raise InputError(f"{compiler} could not build the FMU. Check that it builds C99.\n{said}")
