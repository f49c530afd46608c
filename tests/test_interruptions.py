"""Kills, full disks and rivals. Each victim is a fork of the test, so it starts at no cost."""

import itertools
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest
import trimesh
from storing import save

import cosim
from cosim.base import files
from cosim.base.errors import InputError
from cosim.cli import main
from cosim.workflows import cad_import
from cosim.workflows.study import procedure
from cosim.workflows.study.trial import attempt

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

KINDS = ["run", "study", "import"]
FILE_EVENTS = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "fcntl.flock")
STUDY = """format = 1
scenario = "scenario.toml"
plant = "published"
[variables.lean]
keys = "initial.lean"
values = [{0}1, {0}2]
"""


class Here:
    """A study's workers, without processes that would outlive a kill."""

    def __init__(self, slots):
        self.slots, self.attempt, self.close = slots, attempt, lambda: None


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "out"


@pytest.fixture
def write(scenario, out, tmp_path, monkeypatch):
    """`write(kind, version)` puts one of two different outputs, 0 or 1, into `out`."""
    monkeypatch.setattr(procedure, "Workers", Here)
    monkeypatch.setattr("cosim.workflows.study.report.plots", lambda result: {})
    file, results = scenario(), {}
    for version in (0, 1):
        (tmp_path / f"{version}.toml").write_text(STUDY.format(f"0.0{version}"))
        trimesh.creation.box([10 + version] * 3).export(tmp_path / f"part{version}.stl")

    def write(kind, version):
        if kind == "study":
            return cosim.study(tmp_path / f"{version}.toml", out=out, jobs=1)
        if kind == "import":
            return cad_import.import_cad(tmp_path / f"part{version}.stl", out=out, unit="mm")
        if version not in results:
            results[version] = cosim.run(file, plant=("published", "linear")[version])
        return save(results[version], out, f"report {version}")

    return write


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


def restore(folder, stored):
    shutil.rmtree(folder.parent)
    for name, data in stored.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def old_and_new(write, kind, out):
    write(kind, 0)
    (out / "notes.txt").write_text("mine")
    old = contents(out)
    write(kind, 1)
    new = contents(out)
    assert old != new
    return old, new


def forked(*steps):
    """Call each step in a child. Return its exit status, and the last one's value or error."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        status, said = 1, ""
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            status, said = 0, str([step() for step in steps][-1])
        except InputError as error:
            status, said = 2, str(error)
        except BaseException as error:
            said = repr(error)
        finally:
            os.write(writer, said[:2000].encode())
            os._exit(status)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        said = pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


def die_at(moment, counter, out):
    """Be killed just before this file operation, counting from the first that touches `out`."""
    begun = []

    def hook(event, arguments):
        # Which modules are still to be loaded depends on the tests that ran before.
        if event not in FILE_EVENTS or str(arguments[0]).endswith((".py", ".pyc")):
            return
        if begun or str(out.parent) in str(arguments[0]):
            begun.append(event)
            if next(counter) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def limit_files(size, fatal=False):
    """Writing past this size fails part of the way, as on a full disk, or kills the writer."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_kill_leaves_the_old_output_or_the_new_and_the_next_command_tidies_up(kind, write, out):
    old, new = old_and_new(write, kind, out)
    counter, rng, seen = itertools.count(), random.Random(8), []
    restore(out, old)
    _, count = forked(lambda: die_at(-1, counter, out), lambda: write(kind, 1), counter.__next__)
    # One moment from each stretch, and the very last, which is after the swap.
    ends = [int(count) * share // 8 for share in (0, 2, 4, 6, 7, 8)]
    for moment in [*itertools.starmap(rng.randrange, itertools.pairwise(ends)), ends[-1] - 1]:
        restore(out, old)
        status, _ = forked(lambda m=moment: die_at(m, counter, out), lambda: write(kind, 1))
        assert status == -signal.SIGKILL
        assert contents(out) in (old, new), moment
        seen.append(contents(out) == new)
        if len(seen) not in (2, 5):
            continue
        write(kind, 1)
        assert list(out.parent.iterdir()) == [out]
        # A study's summary and report say how many runs were taken from the journal.
        differing = {name.name for name, _ in contents(out).items() ^ new.items()}
        assert differing <= ({"summary.json", "report.html"} if kind == "study" else set())
    assert set(seen) == {False, True}


@pytest.mark.parametrize("kind", KINDS)
def test_a_write_cut_short_leaves_the_old_output(kind, write, out):
    old, new = old_and_new(write, kind, out)
    rng = random.Random(8)
    sizes = sorted(len(data) for name, data in new.items() if name.name != "notes.txt")
    cuts = [(rng.randrange(sizes[0]), False), (sizes[-1] - 1, False)]
    for size, fatal in [*cuts, (rng.randrange(sizes[-1]), True)]:
        restore(out, old)
        status, said = forked(lambda s=size, f=fatal: limit_files(s, f), lambda: write(kind, 1))
        assert contents(out) == old
        if fatal:
            assert status == -signal.SIGXFSZ
        else:
            assert status == 2, said
            assert "could not be written" in said and "\n" not in said
            assert not list(out.parent.glob(".*"))


def test_a_full_disk_gives_one_line_and_no_folder(write, out, tmp_path, capsys):
    command = ["import", str(tmp_path / "part0.stl"), "--unit", "mm", "--out", str(out)]
    status, said = forked(
        lambda: limit_files(100), lambda: f"{main(command)} {''.join(capsys.readouterr())}"
    )
    assert status == 0
    assert said.startswith(f"2 cosim: {out} could not be written") and said.count("\n") == 1
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize("renames", [1, 2])
def test_a_kill_within_a_swap_by_two_renames_loses_nothing(renames, write, out, monkeypatch):
    monkeypatch.setattr(files, "ctypes", None)
    old, new = old_and_new(write, "run", out)
    restore(out, old)
    rename, counter = Path.rename, itertools.count(1)

    def fatal(source, target):
        rename(source, target)
        if next(counter) == renames:
            os.kill(os.getpid(), signal.SIGKILL)

    status, _ = forked(lambda: setattr(Path, "rename", fatal), lambda: write("run", 1))
    assert status == -signal.SIGKILL
    write("run", 1)
    assert contents(out) == new
    assert list(out.parent.iterdir()) == [out]


def meanwhile(monkeypatch, action):
    """Act once, when the next writer has made its checks and is about to write."""
    staging = files._staging

    def overtaken(parent):
        monkeypatch.setattr(files, "_staging", staging)
        action()
        return staging(parent)

    monkeypatch.setattr(files, "_staging", overtaken)


@pytest.mark.parametrize(("slow", "quick"), list(itertools.product(KINDS, KINDS)))
def test_a_command_that_is_overtaken_replaces_all_or_nothing(slow, quick, write, out, monkeypatch):
    write(*(("run", 0) if slow == quick == "run" else (quick, 1)))
    alone = contents(out)
    shutil.rmtree(out)
    meanwhile(monkeypatch, lambda: write(quick, 1))
    if slow == quick == "run":
        write(slow, 0)
    else:
        with pytest.raises(InputError, match=r"other files|another study|changed during"):
            write(slow, 0)
    assert contents(out) == ({} if slow == quick == "study" else alone)


def test_settings_saved_during_an_import_are_not_lost(write, out, monkeypatch):
    settings = write("import", 0).assembly
    edited = settings.read_text("utf-8") + "# weighed\n"
    meanwhile(monkeypatch, lambda: settings.write_text(edited, "utf-8"))
    with pytest.raises(InputError, match="changed during"):
        write("import", 1)
    assert settings.read_text("utf-8") == edited


def test_two_processes_saving_to_one_folder_leave_one_whole_result(write, out):
    whole = old_and_new(write, "run", out)

    def race():
        rival = os.fork()
        for _ in range(15):
            write("run", int(rival > 0))
        return os.waitpid(rival, 0)[1] if rival else ""

    assert forked(race) == (0, "0")
    assert contents(out) in whole
    assert list(out.parent.iterdir()) == [out]
