"""Runs seeded cases, and gathers each kind of failure once.

COSIM_FUZZ_SECONDS=N runs each fuzzer for N seconds in place of its small count, from the seed
COSIM_FUZZ_SEED. A case depends on its seed alone, so starting from a reported seed repeats it.
"""

import faulthandler
import itertools
import os
import random
import signal
import time
import traceback
import warnings
from pathlib import Path

import cosim
from cosim.base.errors import InputError

_PATIENCE = 5  # [s] of CPU for one case
_SOURCE = str(Path(cosim.__file__).parent.parent)


class Hang(BaseException):
    """Not an Exception, which the code under test might catch."""


def _give_up(*_):
    raise Hang


def _seeds(count):
    first = int(os.environ.get("COSIM_FUZZ_SEED", 0))
    if seconds := float(os.environ.get("COSIM_FUZZ_SECONDS", 0)):
        end = time.monotonic() + seconds
        return itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first))
    return range(first, first + count)


def _kind(error):
    frames = traceback.extract_tb(error.__traceback__)
    ours = [f for f in frames if f.filename.startswith(_SOURCE) and "site-" not in f.filename]
    places = (f"{Path(f.filename).parent.name}/{Path(f.filename).name}:{f.lineno}" for f in ours)
    return f"{type(error).__name__} at {' < '.join(list(places)[:0:-1][:4])}"


def fuzz(case, count, place=""):
    """`case(rng, notes)` passes by returning, or by an InputError that names `place`."""
    failures, accepted, tried = {}, 0, 0
    previous = signal.signal(signal.SIGPROF, _give_up)
    for seed in _seeds(count):
        notes, tried = [], tried + 1
        try:
            # Only this can end a hang inside a library's C code.
            faulthandler.dump_traceback_later(60 * _PATIENCE, exit=True, file=2)
            signal.setitimer(signal.ITIMER_PROF, _PATIENCE)
            with warnings.catch_warnings(record=True) as printed:
                warnings.simplefilter("always", RuntimeWarning)
                try:
                    case(random.Random(seed), notes)
                    accepted += 1
                except InputError as error:
                    assert place in str(error), f"no place in: {error}"
            for warning in (w for w in printed if w.category is RuntimeWarning):
                kind = f"warning at {Path(warning.filename).name}:{warning.lineno}"
                failures.setdefault(kind, f"{warning.message}\n  seed {seed}: {notes}"[:500])
                break
        except (Exception, Hang) as error:
            failures.setdefault(_kind(error), f"{str(error)[:250]}\n  seed {seed}: {notes}"[:600])
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            faulthandler.cancel_dump_traceback_later()
    signal.signal(signal.SIGPROF, previous)
    print(f"{tried} cases, {accepted} accepted")
    assert not failures, "\n" + "\n".join(f"{kind}: {how}" for kind, how in failures.items())
    assert accepted or tried < 10, "every case was refused, so little was tried"
