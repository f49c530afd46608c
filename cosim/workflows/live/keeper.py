"""Saves a live run. A steered one cannot be made again, so it gets a folder of its own."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.files import claim_folder, unused_folder
from cosim.base.recording import Recording
from cosim.base.spec import to_document, toml_text
from cosim.results.result import Result
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.reader import resolved
from cosim.scenario.toml.team import resolved_team


@dataclass(frozen=True)
class Keeper:
    # Judges a run, and saves it in a folder if given one, as irreplaceable if told to.
    conclude: Callable[[Built, Recording, Path | None, bool], Result]
    out: Path | None = None
    steered_out: Path | None = None  # for a steered run, in place of `out`

    def folder(self, steered: bool) -> Path | None:
        """Where a run would be saved now."""
        return unused_folder(self.steered_out or self.out) if self.out and steered else self.out

    def save(self, scenario: Built, run: Recording, steered: bool) -> Result:
        if self.out is None or not steered:
            return self.conclude(scenario, run, self.out, False)
        # This small file is all that a repeat needs, so it is safe before the rest is tried.
        text = resolved_team(scenario) if isinstance(scenario, BuiltTeam) else resolved(scenario)
        folder = self._claimed(self.out, text)
        try:
            return self.conclude(scenario, run, folder, True)
        except InputError as error:
            raise InputError(f"{error} {_remedy(folder)}") from None
        except BaseException:
            self.tell(_remedy(folder))
            raise

    def rescue(self, spec: Scenario, error: InputError) -> InputError:
        """Keep a steered scenario that can no longer be built, as when a file of it has changed."""
        if self.out is None:
            return error
        folder = self._claimed(self.out, toml_text(to_document(spec).data))
        return InputError(f"{error} {_remedy(folder)}")

    def tell(self, notice: str) -> None:
        with suppress(OSError):  # the terminal may have closed
            print(notice, file=sys.stderr)

    def _claimed(self, out: Path, text: str) -> Path:
        wanted = self.steered_out or out
        try:
            return claim_folder(wanted, "scenario.toml", text)
        except OSError as error:
            problem = f"{wanted} could not be written: {error.strerror or error}."
            raise InputError(f"{problem} {self._elsewhere(text)}") from None

    def _elsewhere(self, text: str) -> str:
        try:
            return _remedy(
                claim_folder(Path(tempfile.gettempdir(), "steered"), "scenario.toml", text)
            )
        except OSError:
            self.tell(text)
            return "To repeat the steered run, save the scenario that is printed in the terminal."


def _remedy(folder: Path) -> str:
    return f"The steered run is not lost: {folder / 'scenario.toml'} repeats it."
