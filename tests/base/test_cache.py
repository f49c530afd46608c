import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cosim.base import cache
from cosim.base.cache import read_entry, write_entry
from cosim.base.errors import InputError

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """The file of the only entry in a cache."""
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path))
    write_entry("test", b"key", b"content")
    assert read_entry("test", b"key") == b"content"
    (path,) = tmp_path.glob("*/*")
    return path


def test_an_entry_is_void_if_any_byte_is_changed_or_lost(entry):
    whole = entry.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            entry.write_bytes(damaged)
            assert read_entry("test", b"key") is None
    write_entry("test", b"key", b"again")
    assert read_entry("test", b"key") == b"again"


def test_an_entry_is_void_under_another_name(entry):
    write_entry("test", b"other", b"something else")
    (other,) = set(entry.parent.iterdir()) - {entry}
    other.replace(entry)
    assert read_entry("test", b"key") is None


@posix
@pytest.mark.parametrize("bit", [0o020, 0o002])
def test_what_others_could_have_written_is_not_read(entry, bit):
    assert not entry.parent.stat().st_mode & 0o077
    for path in (entry, entry.parent):
        private = path.stat().st_mode
        path.chmod(private | bit)
        assert read_entry("test", b"key") is None
        path.chmod(private)
        assert read_entry("test", b"key") == b"content"


@posix
def test_a_folder_that_another_user_owns_is_neither_read_nor_written(entry, monkeypatch):
    user = os.geteuid() + 1
    theirs = entry.parent.rename(entry.parent.with_name(f"user-{user}"))
    monkeypatch.setattr(os, "geteuid", lambda: user)
    assert read_entry("test", b"key") is None
    write_entry("test", b"other", b"more")
    assert len(list(theirs.iterdir())) == 1


@pytest.mark.parametrize(("home", "found"), [(".", b"content"), ("elsewhere", None)])
def test_windows_trusts_only_the_users_profile(tmp_path, monkeypatch, home, found):
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Path, "home", lambda: tmp_path / home)
    monkeypatch.setattr(cache, "sys", type("sys", (), {"platform": "win32"}))
    write_entry("test", b"key", b"content")
    assert read_entry("test", b"key") == found


@pytest.mark.parametrize("step", ["mkdir", "fdopen", "replace", "utime"])
def test_a_full_or_read_only_disk_loses_nothing_and_leaves_nothing(entry, monkeypatch, step):
    def refuse(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, step, refuse)
        write_entry("test", b"key", b"content")
        assert read_entry("test", b"key") == b"content"
    assert list(entry.parent.iterdir()) == [entry]


def test_the_size_is_bounded_and_what_is_in_use_stays(entry, monkeypatch):
    monkeypatch.setenv("COSIM_CACHE_MB", "0.4")
    cache._room.clear()
    for count in range(60):
        write_entry("test", bytes([count]), bytes(30_000))
        assert sum(path.stat().st_size for path in entry.parent.iterdir()) <= 400_000
        for path in entry.parent.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert read_entry("test", b"key") == b"content"
    assert read_entry("test", bytes([59]))
    assert read_entry("test", bytes([0])) is None


def test_a_size_of_zero_turns_it_off(entry, monkeypatch):
    monkeypatch.setenv("COSIM_CACHE_MB", "0")
    write_entry("test", b"other", b"more")
    assert read_entry("test", b"key") is None
    assert list(entry.parent.iterdir()) == [entry]


@pytest.mark.parametrize("typed", ["1 GB", "-1", "nan", "inf"])
def test_a_size_that_is_no_number_is_refused(monkeypatch, typed):
    monkeypatch.setenv("COSIM_CACHE_MB", typed)
    with pytest.raises(InputError, match=r"COSIM_CACHE_MB.*megabytes"):
        read_entry("test", b"key")


def test_a_reader_beside_writers_sees_one_whole_entry(entry):
    def write_and_read(byte):
        write_entry("test", b"key", bytes([byte]) * 100_000)
        found = read_entry("test", b"key")
        return len(found), len(set(found))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(20))) == {(100_000, 1)}
