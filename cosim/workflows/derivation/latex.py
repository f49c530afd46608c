"""Equations as a LaTeX document. Names appear in it as escaped text alone."""

from itertools import groupby

from cosim.workflows.derivation.code import plain_angle
from cosim.workflows.derivation.expansion import SINE, Call, Sum, Variable
from cosim.workflows.derivation.terms import Term, Terms

_PER_LINE = 3
_ESCAPES = {
    **{mark: "\\" + mark for mark in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
}
_PREAMBLE = r"""% Written by cosim equations, format 1.
\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\allowdisplaybreaks
\begin{document}"""
_CONSTRAINED = (
    r"\[ M(q)\,\dot v + c(q, v) + G(q) = \tau(q, v, u) + J(q)^\mathsf{T} \lambda, "
    r"\qquad J(q)\,v = b(u), \qquad \phi(q) = 0 \]"
)


def document(terms: Terms) -> str:
    lines = [_PREAMBLE, rf"\section*{{Equations of motion of {_text(terms.robot)}}}"]
    free = r"\[ M(q)\,\dot v + c(q, v) + G(q) = \tau(q, v, u) \]"
    lines.append(_CONSTRAINED if terms.constraints else free)
    lines.append("Units are SI. Entries that are not listed are zero, and $M$ is symmetric.")
    lines += ["$u$ is what each actuator gives, after its limit and lag.", terms.note]
    legend = [
        rf"${vector}_{{{i}}}$ & {_text(signal.name)} & {_text(signal.unit)} \\"
        for vector, signals in terms.vectors.items()
        for i, signal in enumerate(signals, 1)
    ]
    lines += [r"\begin{center}\begin{tabular}{lll}", *legend, r"\end{tabular}\end{center}"]
    if terms.constraints:
        lines += ["The rows of $J$ are:", r"\begin{enumerate}"]
        lines += [*(rf"\item {_text(name)}" for name in terms.constraints), r"\end{enumerate}"]
    for term in terms.terms:
        lines += _section(term.about, _entries(terms, term))
    shorthands = [
        f"{_name(terms, index, 1)} &= "
        + call.operation.latex % tuple(_argument(terms, call, dict(a)) for a in call.arguments)
        for index, call in _shorthands(terms).items()
    ]
    lines += _section("Shorthands", shorthands) if shorthands else []
    return "\n".join([*lines, r"\end{document}", ""])


def _text(name: str) -> str:
    return "".join(_ESCAPES.get(c, c if c.isprintable() else " ") for c in name)


def _section(title: str, rows: list[str]) -> list[str]:
    body = [r"\begin{align*}", " \\\\\n".join(rows), r"\end{align*}"] if rows else ["None."]
    return ["", rf"\subsection*{{{title}}}", *body]


def _entries(terms: Terms, term: Term) -> list[str]:
    found = []
    for i, row in enumerate(term.rows, 1):
        for j, entry in enumerate(row, 1):
            if entry and not (term.symbol == "M" and j < i):
                parts, place = _parts(terms, entry), f"{i},{j}" if term.is_matrix else i
                runs = (" ".join(parts[k : k + _PER_LINE]) for k in range(0, len(parts), _PER_LINE))
                found.append(f"{term.symbol}_{{{place}}} &= " + " \\\\\n  &\\quad ".join(runs))
    return found


def _shorthands(terms: Terms) -> dict[int, Call]:
    calls = {i: factor for i, factor in enumerate(terms.factors) if isinstance(factor, Call)}
    return {i: call for i, call in calls.items() if not plain_angle(terms, call)}


def _argument(terms: Terms, call: Call, entry: Sum) -> str:
    text = " ".join(_parts(terms, entry))
    return f"({text})" if call.operation.latex.endswith(" %s") else text


def _name(terms: Terms, index: int, power: int) -> str:
    factor, raised = terms.factors[index], f"^{{{power}}}" if power > 1 else ""
    if isinstance(factor, Variable):
        return f"{factor.vector}_{{{factor.index + 1}}}{raised}"
    if angle := plain_angle(terms, factor):
        return rf"\{'sin' if factor.operation == SINE else 'cos'}{raised} q_{{{angle.index + 1}}}"
    return f"a_{{{list(_shorthands(terms)).index(index) + 1}}}{raised}"


def _parts(terms: Terms, entry: Sum) -> list[str]:
    parts: list[str] = []
    for product, coefficient in sorted(entry.items(), key=lambda item: (len(item[0]), item[0])):
        names = (_name(terms, i, len(list(same))) for i, same in groupby(product))
        factors = sorted(names, key=lambda name: (name.startswith("\\"), name))
        number, _, exponent = f"{abs(coefficient):.6g}".partition("e")
        number += rf" \cdot 10^{{{int(exponent)}}}" if exponent else ""
        sign = "- " if coefficient < 0 else ("+ " if parts else "")
        parts.append(
            sign + r"\,".join(factors if number == "1" and factors else [number, *factors])
        )
    return parts or ["0"]
