"""Options for reading a robot's file, for what the file itself does not say."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cosim.base.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    arguments: Mapping[str, object] = field(default_factory=dict)  # for xacro, by name
    packages: Mapping[str, str | Path] = field(default_factory=dict)  # each one's folder, by name
    repair_inertia: bool = False  # accept the repair of a grossly impossible inertia
    free_base: bool = False  # the root will move, so it needs a mass

    def __post_init__(self) -> None:
        for name, folder in self.packages.items():
            if not os.path.isdir(folder):  # noqa: PTH112
                raise InputError(f"package {name!r}: {folder} is not a folder. Correct the path.")
