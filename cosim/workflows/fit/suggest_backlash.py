"""What backlash would do to a fit's errors.

Teeth that rattle give no useful derivative, and a rotor that may start anywhere in its gap can
fit noise. So whole gaps are simulated, each from the starts of the model that has none.
"""

import numpy as np

from cosim.base.signals import Array
from cosim.scenario.toml.reader import build
from cosim.workflows.fit.candidate import Candidate, Structure
from cosim.workflows.fit.loss import Loss
from cosim.workflows.fit.multiple_shooting import Shot, slope
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.suggest_effects import Effect
from cosim.workflows.fit.suggest_statistics import CrossValidation
from cosim.workflows.fit.unknowns import robot_changes

GAPS = 0.16 / 2.0 ** np.arange(7, -1, -1)  # [rad or m]
_STEP = 1e-3  # [s], which follows the teeth's ringing


def secant(problem: Problem, solution: Solution, effect: Effect) -> list[Array]:
    """By window: the change of `solution.residuals` per unit of the gap that fits best."""
    columns, count = _secants(problem, solution, effect), len(solution.values)
    slopes = [np.hstack(pair) for pair in zip(solution.slopes, columns, strict=True)]
    validation = CrossValidation(solution.residuals, slopes)
    whole_gaps = np.hstack([np.zeros((len(GAPS), count)), np.diag(GAPS)])
    best = np.argmin([validation.fit(range(count), moved).fitted for moved in whole_gaps])
    return [each[:, best] for each in columns]


def _secants(problem: Problem, solution: Solution, effect: Effect) -> list[Array]:
    """By window, with a column for each of `GAPS`."""
    tight, loss = solution.model.at_step(min(solution.model.step, _STEP)), Loss(solution.scales)
    unknowns, scenario = [*tight.unknowns, effect.unknown], problem.scenario
    changes = robot_changes(scenario, unknowns, np.append(solution.values, GAPS[0]))
    geared = build(scenario.spec.changed(changes))
    structure = Structure(
        geared, problem.model, problem.signals, scenario, tight.structure.implicit
    )
    models = [
        Candidate(structure, tight.step, unknowns, np.append(solution.values, gap)) for gap in GAPS
    ]
    play, rotor, rate = (f"{effect.subject}_{end}" for end in ("play", "rotor_rate", "rate"))
    columns = []
    for window, start in solution.starts.items():
        shot = Shot(window, tight.structure, start)
        errors, turning = shot.linearise(tight), {**start, rotor: start[rate], play: 0.0}
        # The teeth start in contact, on the side that the rotor first moves to.
        first = Shot(window, structure, turning).run(models[0])[0][1]
        side, changed = np.sign(first[structure.names.index(play)]), []
        for gap, model in zip(GAPS, models, strict=True):
            loose = Shot(window, structure, turning | {play: side * gap / 2})
            changed.append(slope(loose.errors(model), errors, gap))
        columns.append(shot.absorb(np.column_stack(changed), loss.weights(errors, shot.signals))[1])
    return columns
