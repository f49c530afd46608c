"""Compile the Gyrobot's PD into an FMU, and close it around the engine. Needs `cc`."""

import subprocess
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fmpy

import cosim

SCENARIO = "gyrobot/balance"
INPUTS = {
    "lean": "rad",
    "lean_rate": "rad/s",
    "swing": "rad",
    "swing_rate": "rad/s",
    "spin_rate": "rad/s",
}
OUTPUTS = {"drive_torque": "N.m", "tilt_rate_command": "rad/s"}
GAINS = {"kp": "1/s", "kd": "1", "k_swing": "N.m", "k_swing_rate": "N.m.s", "k_spin": "N.m.s"}


def built_in_gains() -> list[float]:
    """The built-in PD is linear, so each gain is its answer to one unit of a measurement."""
    with cosim.open_plant(SCENARIO, plant="exact", overrides={"controller.use": "pd"}) as plant:
        law: Any = plant.controller()
        zero = dict.fromkeys(plant.read().keys(), 0.0)
    answers = [law.command(0.0, SimpleNamespace(**zero | {name: 1.0})) for name in INPUTS]
    return [-tilt for _, tilt in answers[:2]] + [-torque for torque, _ in answers[2:]]


def build_fmu(folder: Path) -> Path:
    """Write pd.fmu, with the gains that the built-in PD designs for standing still."""
    gains = built_in_gains()
    library, fmu = folder / f"pd{fmpy.sharedLibraryExtension}", folder / "pd.fmu"
    headers, sources = Path(fmpy.__file__).parent / "c-code", Path(__file__).parent.glob("*.c")
    flags = ["-shared", "-fPIC", "-O2", f"-I{headers}", f"-DGAINS={','.join(map(str, gains))}"]
    subprocess.run(["cc", *flags, *sources, "-o", str(library)], check=True)
    with zipfile.ZipFile(fmu, "w") as archive:
        archive.writestr("modelDescription.xml", description(gains))
        archive.write(library, f"binaries/{fmpy.platform}/{library.name}")
    return fmu


def description(gains: list[float]) -> str:
    rows = [(name, unit, 'causality="input"', 'start="0"') for name, unit in INPUTS.items()]
    rows += [(name, unit, 'causality="output"', "") for name, unit in OUTPUTS.items()]
    rows += [
        (name, unit, 'causality="parameter" variability="fixed"', f'start="{gain}"')
        for (name, unit), gain in zip(GAINS.items(), gains, strict=True)
    ]
    units = "".join(f'<Unit name="{unit}"/>' for unit in sorted({row[1] for row in rows}))
    variables = "".join(
        f'<ScalarVariable name="{name}" valueReference="{reference}" {role}>'
        f'<Real unit="{unit}" {start}/></ScalarVariable>'
        for reference, (name, unit, role, start) in enumerate(rows)
    )
    outputs = "".join(f'<Unknown index="{len(INPUTS) + 1 + i}"/>' for i in range(len(OUTPUTS)))
    return f"""<fmiModelDescription fmiVersion="2.0" modelName="pd" guid="pd">
      <CoSimulation modelIdentifier="pd" canHandleVariableCommunicationStepSize="true"/>
      <UnitDefinitions>{units}</UnitDefinitions>
      <ModelVariables>{variables}</ModelVariables>
      <ModelStructure>
        <Outputs>{outputs}</Outputs><InitialUnknowns>{outputs}</InitialUnknowns>
      </ModelStructure>
    </fmiModelDescription>"""


def main() -> float:
    """Return the largest difference from the built-in run, over all measurements and inputs."""
    with tempfile.TemporaryDirectory() as folder:
        imported, built_in = (
            cosim.run(SCENARIO, overrides={"controller.use": use}).runs["engine"]
            for use in (str(build_fmu(Path(folder))), "pd")
        )
    names = [s.name for s in built_in.signals if s.role in ("measurement", "input")]
    return max(float(abs(imported[name] - built_in[name]).max()) for name in names)


if __name__ == "__main__":
    print(f"The FMU and the built-in PD differ by at most {main():.2g} in SI units.")
