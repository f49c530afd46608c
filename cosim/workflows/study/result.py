"""What `study` returns: its record, as text, a frame, a figure or a notebook's card."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cosim.base.summaries import brief, some
from cosim.workflows.study.record import StudyRecord
from cosim.workflows.study.shown_units import as_shown

# pandas and matplotlib are slow to load, so the methods that need them import them.
if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyResult(StudyRecord):
    """Every run of a study, and the answers, yields and sensitivities drawn from them."""

    def to_pandas(self) -> "pd.DataFrame":
        """One row per run, as in runs.csv. `attrs["units"]` has the columns' units."""
        import pandas as pd

        endings = {
            "plant": [row.plant for row in self.rows],
            "outcome": [row.outcome for row in self.rows],
            "stop": [row.finding.stop for row in self.rows],
            "detail": [row.finding.detail for row in self.rows],
        }
        runs = pd.RangeIndex(1, len(self.rows) + 1, name="run")
        frame = pd.DataFrame([dict(row.values) for row in self.rows], runs, list(self.units))
        for name, column in endings.items():
            # A variable may have taken the name.
            frame[f"run_{name}" if name in self.units else name] = column
        frame.attrs["units"] = dict(self.units)
        return frame

    def plot(self, *outputs: str, figure: str = "runs") -> "Figure":
        """Plot outputs against the variables, for all "runs" or for the "answers" over a grid."""
        from cosim.workflows.study.figures import plot

        return plot(as_shown(self), figure, outputs)

    def __repr__(self) -> str:
        counts = some(f"{count} {outcome}" for outcome, count in self.counts.items())
        title = f"Study {self.study}: {self.kind} of {self.scenario} on {self.plant}"
        lines = [f"{len(self.rows)} runs over {some(self.variables)}: {counts}", *self.sentences]
        return brief(title, lines, self.warnings)

    def _repr_html_(self) -> str:
        from cosim.workflows.study.report import notebook_card

        return notebook_card(as_shown(self))
