"""Libraries that are installed only on request."""

from importlib import import_module
from typing import Any

from cosim.base.errors import InputError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        command = f'pip install "pybullet-cosim[{extra}]"'
        raise InputError(f"{module.partition('.')[0]} is missing. Install it: {command}") from None
