"""model.h: a model's equations and tables, as C for stepping.h."""

import math
from collections.abc import Iterable, Sequence

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter
from cosim.base.signals import Array, Scalar
from cosim.plants.analytic import plant as integration
from cosim.plants.analytic import takeoff
from cosim.plants.analytic.model import Model
from cosim.robot.measurements import continuous
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import start_of
from cosim.symbolic.expressions import Buffered, column, function
from cosim.workflows.export.native.description import listed_parameters


def model_source(
    scenario: BuiltScenario, plant: str, model: Model, tunable: Sequence[Parameter]
) -> str:
    """`model.outside` holds the disturbances, then how far each of `tunable` has been moved."""
    robot, symbols, period = model.robot, model.symbols, scenario.setup.period
    state, previous = model.state, symbols.measured
    arguments = [column([state, previous]), model.inputs, symbols.step]
    begin = integration.beginning(model, integration.observer(model), period)
    size = arguments[0].numel()
    start = begin(list(start_of(scenario, plant)))[0][:size]
    stand = takeoff.Standing(model) if takeoff.can_stand(robot.mechanism) else None
    stood, stands = (arguments[0], 1), False
    if stand and (stands := stand.holds(start[: state.numel()])):
        carried, rise = stand.after.function(*arguments)
        stood = carried[:size], rise
    measured = continuous(robot, model.measurements, previous)
    results = {
        "slope": model.derivative,
        "observe": column([measured, *(guard.margin for guard in model.guards)]),
        "jump": state if model.jump is None else model.jump,
        "stand": column(stood),
        "switches": column([model.switches, 0]),
        "switching": model.switching,
        "leap": integration.leap(model),
    }
    stiff = _is_stiff(model, start[: state.numel()], period)
    implicit = column(integration.implicit_step(model, scenario.accuracy) if stiff else [0])
    equations, work, pointers = _equations(plant, arguments, results, implicit)

    parameters = listed_parameters(scenario, plant, tunable)
    names = [signal.name for signal in robot.measurements]
    constants = {
        "STATES": state.numel(),
        "INPUTS": len(robot.inputs),
        "OUTPUTS": len(names),
        "TUNABLE": len(tunable),
        "PARAMETERS": len(parameters),
        "SPELLS": len(scenario.spells),
        "GUARDS": len(model.guards),
        "SWITCHES": model.switches.numel(),
        "SAMPLED": int(model.sampled),
        "UPRIGHT": len(robot.upright),
        "WORK": work,
        "POINTERS": pointers,
        "STIFF": int(stiff),
        "FEW": integration.FEW,
        "PATIENCE": integration.PATIENCE,
        "UNSTABLE": _number(integration.UNSTABLE),
        "DEARER": _number(integration.DEARER),
        "STARTS_STANDING": int(stands),
        "HALVINGS": takeoff.HALVINGS,
        "BUDGET": integration.most_steps(period),
        "PERIOD": _number(period),
        "TOLERANCE": _number(scenario.accuracy),
        "RELATIVE": _number(integration.RELATIVE),
        "SHORTEST": _number(integration.SHORTEST),
        "RUNAWAY": _number(integration.RUNAWAY),
    }
    bounds = [actuator.bounds for actuator in robot.mechanism.actuators]
    spells = [(s.start, s.end, s.rise, *s.vector) for s in scenario.spells]
    ranges = [(names.index(rule.signal), rule.low, rule.high) for rule in robot.upright]
    least = {"positive": math.ulp(0.0), "non-negative": 0.0, "any": -math.inf}
    labels = [*(signal.name for signal in robot.inputs), *names, *(p.name for p in parameters)]
    lines = [
        "#include <math.h>",
        *(f"#define {name} {value}" for name, value in constants.items()),
        _table("double STAGES[][6]", map(_row, integration.STAGES), "{0}"),
        _table("double ERRORS[]", map(_number, integration.ERRORS)),
        _table("double START[]", map(_number, start)),
        _table("double DEFAULTS[]", (_number(p.value) for p in parameters)),
        _table("double LEAST[]", (_number(least[p.sign]) for p in tunable)),
        _table("double BOUNDS[][2]", map(_row, bounds), "{0}"),
        "/* Start, end, rise and vector. */",
        _table("double SPELL[][6]", map(_row, spells), "{0}"),
        "/* Output, least and greatest. */",
        _table("double RANGES[][3]", map(_row, ranges), "{0}"),
        _table("char *const FALLS[]", (_string(rule.fall) for rule in robot.upright)),
        _table("char *const BREACHES[]", (_string(guard.breach) for guard in model.guards)),
        _table("char *const NAMES[]", map(_string, labels)),
        "#define CASADI_SYMBOL_EXPORT static",
        equations,
    ]
    return "\n".join(lines)


def _is_stiff(model: Model, start: Array, period: float) -> bool:
    """Whether the implicit method, which is slow to compile, could take over near the start."""
    slopes = ca.jacobian(model.unsaturated, model.state)
    at = Buffered([model.state, model.inputs, model.symbols.step], [slopes])
    matrix = np.nan_to_num(at(start, 0.0, period)[0], posinf=0, neginf=0).reshape(len(start), -1)
    return bool(np.abs(np.linalg.eigvals(matrix)).max() * period > integration.FEW)


def _equations(
    plant: str, arguments: list[Scalar], results: dict[str, Scalar], implicit: Scalar
) -> tuple[str, int, int]:
    """The C, and the most numbers and pointers that a call needs as work space."""
    generator, work, pointers = ca.CodeGenerator("model"), 1, len(arguments)
    for name, result in (results | {"implicit": implicit}).items():
        simplified = function(arguments, [result])
        if not all(called.is_a("SXFunction") for called in simplified.find_functions()):
            raise InputError(
                f"the {plant} model calls Python code or a function such as an interpolant, "
                "which cannot become C. Write it in arithmetic and NumPy's functions, "
                "or export exact."
            )
        named = ca.Function(f"model_{name}", arguments, [simplified(*arguments)])
        generator.add(named)
        work = max(work, named.sz_w())
        pointers = max(pointers, named.sz_arg(), named.sz_res())
    return generator.dump(), work, pointers


def _table(declaration: str, entries: Iterable[str], spare: str = "0") -> str:
    """With one spare entry, since C has no empty arrays."""
    return f"static const {declaration} = {{{', '.join([*entries, spare])}}};"


def _row(values: Iterable[float]) -> str:
    return f"{{{', '.join(map(_number, values))}}}"


def _number(value: float) -> str:
    return repr(float(value)).replace("inf", "INFINITY")


def _string(text: str) -> str:
    """Users' names stay text: whatever could mean something to C is escaped."""
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode()
    )
    return f'"{"".join(plain)}"'
