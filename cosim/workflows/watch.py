"""`compare --watch`: a new comparison for every export."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cosim.base.cache import cache_folder
from cosim.base.errors import InputError
from cosim.base.file_tracking import Reads, Stamp, noting_reads, stamp
from cosim.results.result import Result
from cosim.scenario.toml.reader import Overrides, Source, open_document
from cosim.scenario.toml.team import load_any
from cosim.simulation.loop import Progress
from cosim.workflows.compare import compare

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
    open_document(scenario, overrides)
    complaint = None
    while True:
        began = time.monotonic()
        try:
            stamps = _settled(lambda: _sources(scenario, overrides))
            with noting_reads() as reads:
                guard = _guarded(stamps, progress)
                result = compare(scenario, overrides=overrides, progress=guard, **options)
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
        stamps |= _inputs(reads, result.folder)
        yield result
        while _stamps(stamps) == stamps:
            time.sleep(_POLL)
        _settled(stamps.keys)


def _sources(scenario: Source, overrides: Overrides | None) -> list[Path]:
    """The files that loading the scenario reads. Its runs may read more."""
    with noting_reads() as reads:
        named = load_any(scenario, overrides).files
    own = [Path(scenario)] if isinstance(scenario, str | Path) else []
    return [*own, *named, *_inputs(reads)]


def _inputs(reads: Reads, out: Path | None = None) -> _Stamps:
    """Not the result, the cache or a temporary file, whose changes would start the run again."""
    ours = [way for at in (cache_folder(), out) if at for way in (at.absolute(), at.resolve())]
    return {
        path: was
        for path, was in reads.files.items()
        if not any(map(path.is_relative_to, ours)) and (was is None or path.exists())
    }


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
