"""A study's finished runs, one JSON line each, from which an interrupted study resumes."""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cosim.base.errors import InputError
from cosim.base.locks import locked
from cosim.workflows.study.trial import Finding

FORMAT = 1
NAME = "journal.jsonl"
# [s] A sync outlasts a quick run. Only a power cut can lose what is written but not yet synced.
_BETWEEN_SYNCS = 1.0


class Journal:
    """Findings, keyed by a digest of the run's settings. Each expires if a file it read changes."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self._file, self._lock = file, threading.Lock()
        self._next_sync = time.monotonic()
        self._earlier: dict[str, Finding] = {}
        self._used: dict[str, Finding] = {}

    def load(self, path: Path) -> None:
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                # A line that was cut short is a run still to do.
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if entry["format"] == FORMAT:
                        self._earlier[entry["key"]] = Finding(**entry["finding"])

    def recall(self, key: str) -> Finding | None:
        finding = self._earlier.get(key)
        if finding is None or finding.outdated_by():
            return None
        self._used[key] = finding
        return finding

    def record(self, key: str, finding: Finding) -> None:
        with self._lock:
            self._used[key] = finding
            if self._file:
                try:
                    self._file.write(_line(key, finding))
                    if time.monotonic() >= self._next_sync:
                        os.fsync(self._file.fileno())
                        self._next_sync = time.monotonic() + _BETWEEN_SYNCS
                except OSError as error:
                    raise _unwritable(self._file.name, error) from None

    def save(self, folder: Path) -> None:
        with (folder / NAME).open("wb") as file:
            file.writelines(_line(key, self._used[key]) for key in sorted(self._used))


@contextmanager
def journal_for(out: Path | None) -> Iterator[Journal]:
    """Lock `out` for this study, and open its journal, which is removed once the study is saved."""
    if out is None:
        yield Journal()
        return
    folder = Path(f"{out.resolve()}.unfinished")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder, wait=False))
            if any(entry.name != NAME for entry in folder.iterdir()):
                raise InputError(f"{folder} holds other files. Choose a new folder with --out.")
            file = stack.enter_context((folder / NAME).open("ab", buffering=0))
            file.write(b"\n" if file.tell() else b"")
            journal = Journal(file)
            journal.load(out / NAME)
            journal.load(folder / NAME)
        except BlockingIOError:
            raise InputError(f"another study is writing {out}. Wait, or use --out.") from None
        except OSError as error:
            raise _unwritable(folder, error) from None
        yield journal
        file.close()
        shutil.rmtree(folder, ignore_errors=True)


def _line(key: str, finding: Finding) -> bytes:
    return json.dumps({"format": FORMAT, "key": key, "finding": vars(finding)}).encode() + b"\n"


def _unwritable(place: object, error: OSError) -> InputError:
    return InputError(
        f"{place} could not be written: {error.strerror or error}. Free some space and run the "
        "study again, or choose another place with --out."
    )
