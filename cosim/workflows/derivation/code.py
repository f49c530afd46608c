"""Equations as a module that needs only NumPy. Names appear in it as string literals alone."""

from collections.abc import Iterable
from itertools import groupby

from cosim.workflows.derivation.expansion import COSINE, SINE, Call, Sum, Variable
from cosim.workflows.derivation.terms import Term, Terms

HEADER = "# Written by cosim equations, format 1."

_INTRODUCTION = '''"""Equations of motion, in SI units.

    mass_matrix(q) @ dv/dt + coriolis(q, v) + gravity(q) = applied(q, v, u) + J.T @ reactions

u is what each actuator gives, after its limit and lag. J is constraint_matrix(q), if there is one.
"""

import numpy as np
'''
_FREE = '''def accelerations(q, v, u=()):
    """dv/dt."""
    return np.linalg.solve(mass_matrix(q), applied(q, v, u) - coriolis(q, v) - gravity(q))
'''
_CONSTRAINED = '''def accelerations(q, v, u=(), u_rate=None):
    """dv/dt, for a state that meets the constraints. Only rate servos need u_rate, du/dt."""
    mass, rows = mass_matrix(q), constraint_matrix(q)
    free = np.linalg.solve(mass, applied(q, v, u) - coriolis(q, v) - gravity(q))
    wanted = -constraint_drift(q, v)
    if u_rate is not None:
        wanted += constraint_target(u_rate) - constraint_target(np.zeros(len(INPUTS)))
    response = np.linalg.solve(mass, rows.T)
    # Least squares, since constraints may repeat each other.
    reactions = np.linalg.lstsq(rows @ response, wanted - rows @ free, rcond=1e-10)[0]
    return free + response @ reactions
'''


def numpy_module(terms: Terms) -> str:
    lines = [HEADER, _INTRODUCTION, f"ROBOT = {terms.robot!a}"]
    for title, vector in (("POSITIONS", "q"), ("VELOCITIES", "v"), ("INPUTS", "u")):
        lines.append(f"{title} = {tuple(s.name for s in terms.vectors[vector])!a}  # {vector}")
    lines.append(f"CONSTRAINTS = {terms.constraints!a}")
    lines += [f"# {terms.note}"] if terms.note else []
    functions = [_function(terms, term) for term in terms.terms]
    functions.append(_CONSTRAINED if terms.constraints else _FREE)
    return "\n\n".join(["\n".join(lines) + "\n", *functions])


def _function(terms: Terms, term: Term) -> str:
    lines = [f"def {term.name}({', '.join(term.arguments)}):", f'    """{term.about}."""']
    for index in sorted(_needed(terms, (entry for row in term.rows for entry in row))):
        if isinstance(call := terms.factors[index], Call):
            arguments = tuple(" ".join(_parts(terms, dict(each))) for each in call.arguments)
            lines.append(f"    {_name(terms, index)} = {call.operation.python % arguments}")
    shape = (len(term.rows), len(term.rows[0])) if term.is_matrix else len(term.rows)
    lines.append(f"    out = np.zeros({shape})")
    for i, row in enumerate(term.rows):
        for j, entry in enumerate(row):
            if entry:
                parts = _parts(terms, entry)
                text = " ".join(parts)
                if len(text) > 80:
                    text = "\n        ".join(["(", *parts]) + "\n    )"
                lines.append(f"    out[{f'{i}, {j}' if term.is_matrix else i}] = {text}")
    return "\n".join([*lines, "    return out\n"])


def _needed(terms: Terms, sums: Iterable[Sum]) -> set[int]:
    found = {index for entry in sums for product in entry for index in product}
    for index in list(found):
        if isinstance(call := terms.factors[index], Call):
            found |= _needed(terms, map(dict, call.arguments))
    return found


def plain_angle(terms: Terms, call: Call) -> Variable | None:
    """The position of which this is the sine or cosine, if it is that simple."""
    match call.arguments:
        case [[[[index], 1.0]]] if call.operation in (SINE, COSINE):
            angle = terms.factors[index]
            return angle if isinstance(angle, Variable) and angle.vector == "q" else None
    return None


def _name(terms: Terms, index: int) -> str:
    factor = terms.factors[index]
    if isinstance(factor, Variable):
        return f"{factor.vector}[{factor.index}]"
    if angle := plain_angle(terms, factor):
        return f"{'sin' if factor.operation == SINE else 'cos'}{angle.index}"
    return f"a{index}"


def _parts(terms: Terms, entry: Sum) -> list[str]:
    parts: list[str] = []
    for product, coefficient in sorted(entry.items(), key=lambda item: (len(item[0]), item[0])):
        powers = ((_name(terms, i), len(list(same))) for i, same in groupby(product))
        factors = [name if power == 1 else f"{name}**{power}" for name, power in powers]
        number = f"{abs(coefficient):.15g}"
        sign = ("- " if parts else "-") if coefficient < 0 else ("+ " if parts else "")
        parts.append(
            sign + " * ".join(factors if number == "1" and factors else [number, *factors])
        )
    return parts or ["0"]
