"""`linearize`: a scenario's state-space model at its operating point."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.base.files import replacing_file
from cosim.base.gains import Gains, gains_of
from cosim.base.signals import reading_type
from cosim.base.summaries import brief, some
from cosim.mechanism.elements.disturbances import Wind
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel, LinearModel
from cosim.plants.analytic.modes import Mode, modes_of, without_rounding
from cosim.plants.analytic.trim import linear_at, shortcomings, trim
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.plants import check_plant, start_of
from cosim.workflows.perturbation import perturbed

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Linearization(LinearModel):
    """A linear model, δẋ = A δx + B δu and δy = C δx + D δu, with its modes and its warnings."""

    scenario: str  # the scenario's name or file
    plant: str  # the name of the plant that was linearised
    units: Mapping[str, str]  # the SI unit of each output and input
    steady: bool  # whether the operating point is a steady motion
    residual: float  # the largest acceleration left at the operating point, in SI units
    modes: tuple[Mode, ...]  # each mode's eigenvalue, frequency and damping
    warnings: tuple[str, ...]  # what limits the model's meaning
    gains: Gains | None = None  # the gains of the scenario's controller, if it gives them

    @property
    def eigenvalues(self) -> tuple[complex, ...]:
        """The eigenvalues [1/s] of A, least stable first."""
        upper = (mode.eigenvalue for mode in self.modes)
        return tuple(v for value in upper for v in dict.fromkeys([value, value.conjugate()]))

    def __repr__(self) -> str:
        values = (mode.eigenvalue for mode in self.modes)
        poles = (f"{v.real:.4g}" + (f" ± {v.imag:.4g}i" if v.imag else "") for v in values)
        lines = [f"{kind}: {some(getattr(self, kind))}" for kind in ("states", "inputs")]
        lines.append(f"eigenvalues [1/s]: {some(poles)}")
        state = "steady" if self.steady else "NOT STEADY"
        title = f"Linearization of {self.scenario} on {self.plant}: {state}"
        return brief(title, lines, self.warnings)

    def to_control(self) -> Any:
        """Return a python-control `StateSpace` with the signals' names."""
        ss = require("control", "control").ss
        # python-control keeps the dot for naming subsystems.
        states, inputs, outputs = (
            [name.replace(".", "_") for name in names]
            for names in (self.states, self.inputs, self.outputs)
        )
        return ss(self.A, self.B, self.C, self.D, states=states, inputs=inputs, outputs=outputs)

    def save(self, path: str | Path) -> None:
        """Write a MATLAB .mat file."""
        from scipy.io import savemat

        point = self.point
        texts = {k: getattr(self, k) for k in ("states", "inputs", "outputs", "warnings")}
        columns = {
            "x0": [point.measurements[name] for name in self.states],
            "u0": list(point.inputs),
            "y0": list(point.measurements),
            "eigenvalues": self.eigenvalues,
        }
        content = {
            "cosim_format": FORMAT,
            "steady": self.steady,
            "residual": self.residual,
            **{name: getattr(self, name) for name in "ABCD"},
            **{name: np.array(values).reshape(-1, 1) for name, values in columns.items()},
            **{name: np.array(values, object).reshape(-1, 1) for name, values in texts.items()},
        }
        if gains := self.gains:
            content["K"] = gains.K
            content["K_signals"] = np.array(gains.signals, object).reshape(-1, 1)
        with replacing_file(_mat_file(path)) as staged, staged.open("wb") as file:
            savemat(file, content)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        plain = ("scenario", "plant", "states", "inputs", "outputs", "units", *"ABCD")
        return {
            "format": FORMAT,
            **{name: getattr(self, name) for name in (*plain, "steady", "residual", "warnings")},
            "point": {"outputs": dict(self.point.measurements), "inputs": dict(self.point.inputs)},
            **({"gains": self.gains.summary()} if self.gains else {}),
            "eigenvalues": [[value.real, value.imag] for value in self.eigenvalues],
            "modes": [
                {
                    "eigenvalue": [mode.eigenvalue.real, mode.eigenvalue.imag],
                    "frequency": mode.frequency,
                    "damping": mode.damping,
                    "signals": mode.signals,
                }
                for mode in self.modes
            ],
        }


class NothingFree(InputError):
    """Every joint is held or prescribed, so there are no modes."""


def linearize(
    scenario: Source,
    *,
    plant: str = "exact",
    overrides: Overrides | None = None,
    out: str | Path | None = None,
) -> Linearization:
    """Trim at `[trim]`, or else at the initial state, and linearise. `out` names a .mat file."""
    if out is not None:
        _mat_file(out)
    loaded = load_scenario(scenario, overrides, for_engine=plant == ENGINE)
    check_plant(loaded, plant)
    robot, request = loaded.robot_of(plant), loaded.setup.trim
    design = DesignModel(exact_model(robot)) if plant == ENGINE else loaded.setup.model(plant)
    if request is None:
        found = trim(design, start_of(loaded, plant))
    else:
        found = trim(design, request.near, request.given)
    linear = linear_at(design, found.point)
    if not linear.states:
        raise NothingFree("the constraints leave nothing free to move. Free a joint.")
    warnings = (*loaded.warnings, *shortcomings(design, found, linear), *_left_out(loaded))
    if sticky := ", ".join(map(repr, robot.effects.frictions)):
        warnings += (
            f"the dry friction of {sticky} has no linear form: a model leaves it out at rest, and "
            "takes it as steady in motion. The engine's linear model feels it stick.",
        )
    if plant == ENGINE:
        linear = perturbed(robot, linear, loaded.solver)
    if design.missing:
        linear = _without_outputs(linear, design.missing)
    a, b, c, d = (without_rounding(matrix) for matrix in (linear.A, linear.B, linear.C, linear.D))
    signals = (*robot.measurements, *robot.inputs)
    result = Linearization(
        **vars(replace(linear, A=a, B=b, C=c, D=d)),
        scenario=loaded.name,
        plant=plant,
        units={signal.name: signal.unit for signal in signals if signal.name not in design.missing},
        steady=found.steady,
        residual=found.residual,
        modes=modes_of(a, linear.states),
        warnings=warnings,
        gains=_gains(loaded),
    )
    if out is not None:
        result.save(out)
    return result


def _gains(scenario: BuiltScenario) -> Gains | None:
    controller = scenario.controller and scenario.controller.build(setup=scenario.setup)
    try:
        return gains_of(controller)
    finally:
        if callable(close := getattr(controller, "close", None)):
            close()


def _without_outputs(linear: LinearModel, missing: Collection[str]) -> LinearModel:
    rows = [row for row, name in enumerate(linear.outputs) if name not in missing]
    outputs = tuple(linear.outputs[row] for row in rows)
    measurements, rates = (
        reading_type(outputs)([values[row] for row in rows])
        for values in (linear.point.measurements, linear.point.rates)
    )
    point = replace(linear.point, measurements=measurements, rates=rates)
    return replace(linear, outputs=outputs, C=linear.C[rows], D=linear.D[rows], point=point)


def _left_out(scenario: BuiltScenario) -> Iterator[str]:
    """What the scenario declares that would move a trim or a stability margin."""
    parts = []
    for index, flaw in scenario.imperfections.items():
        name = scenario.robot.mechanism.actuators[index].name
        parts += [f"the {key.replace('_', ' ')} of {name!r}" for key in flaw.present]
    if any(isinstance(spell.source, Wind) for spell in scenario.spells):
        parts.append("the wind")
    if scenario.sensing:
        parts.append("the sensors and the estimator")
    if parts:
        yield f"the point and the matrices leave out {', '.join(parts)}. Allow for that in margins."


def _mat_file(path: str | Path) -> Path:
    if Path(path).suffix.lower() != ".mat":
        raise InputError(
            f"{str(path)!r} is not a MATLAB file. Give --out a name that ends in .mat."
        )
    return Path(path)
