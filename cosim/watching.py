"""`compare --watch`: a new comparison for every export."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cosim.bridge.loop import Progress
from cosim.cad import read_cad
from cosim.errors import InputError
from cosim.results.result import Result
from cosim.running import compare
from cosim.scenario.reader import Overrides, Source, load_scenario, open_document
from cosim.scenario.sources import Stamp, stamp, with_neighbours

_POLL = 0.1  # [s]
_QUIET = 0.6  # [s] without a change, after which an export is taken as written

_Stamps = dict[Path, Stamp]


class _Superseded(Exception):
    """A file changed during the run."""


def watch(
    scenario: Source,
    *,
    overrides: Overrides | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Iterator[Result | InputError]:
    """Yield a comparison now and after every change to its files, without end.

    A file that cannot be read, as one half written, yields its error once and leaves the last
    result in place. `options` are those of `compare`.
    """
    open_document(scenario).changed(overrides or {})
    complaint = None
    while True:
        began = time.monotonic()
        try:
            stamps = _settled(lambda: _sources(scenario, overrides))
            result = compare(
                scenario, overrides=overrides, progress=_guarded(stamps, progress), **options
            )
        except _Superseded:
            continue
        except InputError as error:
            spent = time.monotonic() - began
            if str(error) != complaint:
                complaint = str(error)
                yield error
            # What is missing has no file to watch, so look again, without hogging a core.
            time.sleep(_QUIET + spent)
            continue
        complaint = None
        yield result
        while _stamps(stamps) == stamps:
            time.sleep(_POLL)
        _settled(stamps.keys)


def _sources(scenario: Source, overrides: Overrides | None) -> list[Path]:
    document = load_scenario(scenario, overrides).document
    files = [Path(scenario), *document.files.values()]
    for key, path in document.files.items():
        if path.suffix.lower() == ".py":
            # Not the other files that it names: writing a log would start the run again.
            files += (file for file in with_neighbours(path) if file.suffix == ".py")
        elif key[0] in ("robot", "cad"):
            files += read_cad(path).files
    return files


def _stamps(files: Iterable[Path]) -> _Stamps:
    return {path: stamp(path) for path in files}


def _settled(files: Callable[[], Iterable[Path]]) -> _Stamps:
    """Wait until the files have not changed for a while."""
    while True:
        stamps = _stamps(files())
        newest = max((changed for changed, _ in filter(None, stamps.values())), default=0) / 1e9
        if 0 <= (age := time.time() - newest) < _QUIET:
            time.sleep(_QUIET - age)
        if _stamps(stamps) == stamps:
            return stamps


def _guarded(stamps: _Stamps, progress: Progress | None) -> Progress:
    """Give up a run whose files change under it, before it can be saved."""

    def tell(task: str, done: float) -> None:
        if done < 1 and _stamps(stamps) != stamps:
            raise _Superseded
        if progress:
            progress(task, done)

    return tell
