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

    description: str | None = None
    scenario: Source | None = None  # required
    plant: str | None = None  # by default the engine
    variables: Mapping[str, Table] | None = None  # by name: its values, and the keys that it sets
    set: Table | None = None  # scenario keys that are the same in every run
    computed: Table | None = None  # scenario keys, as formulas of the variables
    metrics: Sequence[str] | None = None  # to report for each run
    columns: Table | None = None  # formulas of the variables and the metrics
    success: Table | None = None  # in place of the scenario's `expect`
    optimise: Table | None = None  # what to minimise or maximise
    samples: int | None = None  # of the random variables
    seed: int | None = None  # of those samples
    files: Sequence[str | Path] | None = None  # that the user's own code reads

    @classmethod
    def _built_in(cls) -> Mapping[str, Path]:
        return study_files()

    @classmethod
    def _check_keys(cls, top: Section) -> None:
        if "robot" in top and "scenario" not in top:
            raise top.error(None, "this is a scenario, not a study. Run it with `cosim compare`.")
        super()._check_keys(top)


StudySource: TypeAlias = str | Path | Table | Study
