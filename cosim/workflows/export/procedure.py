"""`export`: a scenario's plant as an FMU."""

import warnings
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.files import replacing_file
from cosim.scenario.scenario import ENGINE
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.plants import check_plant


def export_fmu(
    scenario: Source, out: str | Path, *, plant: str = ENGINE, overrides: Overrides | None = None
) -> Path:
    """Write an FMI 2.0 co-simulation FMU. The engine's needs Python on its host; a model's is C."""
    path = Path(out)
    for warning in write_fmu(scenario, path, plant, overrides):
        warnings.warn(warning, stacklevel=2)
    return path


def write_fmu(scenario: Source, path: Path, plant: str, overrides: Overrides | None) -> list[str]:
    """Return the scenario's warnings."""
    if path.suffix.lower() != ".fmu":
        raise InputError(f"{path}: the name of an FMU ends in .fmu. Change --out.")
    loaded = load_scenario(scenario, overrides, for_engine=plant == ENGINE)
    check_plant(loaded, plant)
    # Imported late: each needs its own extras.
    with replacing_file(path) as staged:
        if plant == ENGINE:
            from cosim.workflows.export.hosted import export_hosted

            export_hosted(loaded, plant, staged)
        else:
            from cosim.workflows.export.native import export_native

            export_native(loaded, plant, staged)
    return list(loaded.warnings)
