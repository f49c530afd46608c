"""A study as it is stated, before it is planned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeAlias

from cosim.base.registry import study_files
from cosim.base.section import Section
from cosim.base.spec import Spec, Table
from cosim.scenario.spec import Source


@dataclass(frozen=True, kw_only=True, repr=False)
class Study(Spec):
    """A study as an immutable value, with one field for each top-level key of its file."""

    _kind: ClassVar[str] = "study"

    description: str | None = None  # what the study asks, in words
    scenario: Source | None = None  # the scenario to vary; required
    plant: str | None = None  # the plant to run, by default the engine
    variables: Mapping[str, Table] | None = None  # each variable's values and keys
    set: Table | None = None  # scenario keys that are the same in every run
    computed: Table | None = None  # scenario keys, as formulas of the variables
    metrics: Sequence[str] | None = None  # the metrics to report for each run
    columns: Table | None = None  # formulas of the variables and the metrics
    success: Table | None = None  # the checks, in place of the scenario's `expect`
    optimise: Table | None = None  # what to minimise or maximise
    samples: int | None = None  # how many random designs to draw
    seed: int | None = None  # the seed of draws and of optimisation
    files: Sequence[str | Path] | None = None  # more files that your own code reads

    @classmethod
    def _built_in(cls) -> Mapping[str, Path]:
        return study_files()

    @classmethod
    def _check_keys(cls, top: Section) -> None:
        if "robot" in top and "scenario" not in top:
            raise top.error(None, "this is a scenario, not a study. Run it with `cosim compare`.")
        super()._check_keys(top)


StudySource: TypeAlias = str | Path | Table | Study
