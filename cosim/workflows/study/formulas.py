"""Arithmetic that a user types. It is interpreted node by node, never executed."""

import ast
import math
import operator
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from cosim.base.errors import InputError, unknown

_LONGEST = 300
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OF_ONE: dict[str, Callable[..., float]] = {"abs": abs, "round": round}
_OF_ONE |= {
    name: getattr(math, name) for name in ("sqrt", "sin", "cos", "tan", "atan", "exp", "log")
}
_FUNCTIONS: dict[str, Callable[..., float]] = _OF_ONE | {"min": min, "max": max}


def is_name(name: str) -> bool:
    """Whether a formula would read this as a name, spelled as it is."""
    return name.isidentifier() and name != "pi" and unicodedata.normalize("NFKC", name) == name


class Formula:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        self.names: list[str] = []
        if len(self.text) > _LONGEST:
            raise InputError(f"a formula may have {_LONGEST} characters. Shorten this one.")
        plain = self.text.replace("^", "**").translate(str.maketrans("−×·", "-**"))
        try:
            self._tree = ast.parse(plain, mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            raise self._refusal() from None
        self._check(self._tree)

    def __call__(self, values: Mapping[str, Any]) -> float | None:
        """None if a value is missing, or the result is not a finite number."""
        try:
            result = _value(self._tree, values)
        except (ArithmeticError, ValueError, KeyError):
            return None
        return result if math.isfinite(result) else None

    def _check(self, node: ast.expr) -> None:
        match node:
            case ast.Constant(value=value) if type(value) in (int, float):
                pass
            case ast.Name(id=name):
                self.names += [name] * (name != "pi")
            case ast.Attribute(value=ast.Name()):  # a robot's metric
                self.names.append(ast.unparse(node))
            case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                self._check(node.operand)
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                self._check(node.left)
                self._check(node.right)
            case ast.Call(func=ast.Name(id=name), args=[_, *more], keywords=[]):
                if name not in _FUNCTIONS:
                    raise unknown("function", name, _FUNCTIONS)
                if bool(more) == (name in _OF_ONE):
                    raise InputError(
                        f"give {name} {'one value' if more else 'two or more values'}."
                    )
                for argument in node.args:
                    self._check(argument)
            case _:
                raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError(
            f"{self.text!r} is not a formula. Use names, numbers without units and + - * / **, "
            'such as "94.25 / speed + 2".'
        )


def _value(node: Any, values: Mapping[str, Any]) -> float:
    if isinstance(node, ast.Name):
        return math.pi if node.id == "pi" else float(values[node.id])
    if isinstance(node, ast.Attribute):
        return float(values[ast.unparse(node)])
    if isinstance(node, ast.UnaryOp):
        return _OPERATORS[type(node.op)](_value(node.operand, values))
    if isinstance(node, ast.BinOp):
        return _OPERATORS[type(node.op)](_value(node.left, values), _value(node.right, values))
    if hasattr(node, "func"):
        return float(_FUNCTIONS[node.func.id](*(_value(part, values) for part in node.args)))
    return float(node.value)
