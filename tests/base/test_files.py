import errno

import pytest

from cosim import InputError
from cosim.base.files import replacing_folder


def owned(folder):
    return ["ours", "stale"] if (folder / "ours").exists() else None


def write(folder, text, then=None):
    with replacing_folder(folder, owned) as new:
        (new / "ours").write_text(text)
        if then:
            raise then


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_new_result_replaces_the_old_and_keeps_what_the_user_added(tmp_path):
    write(tmp_path / "out", "old")
    for name in ("stale", "notes"):
        (tmp_path / "out" / name).write_text(name)
    write(tmp_path / "out", "new")
    assert contents(tmp_path / "out") == {"ours": "new", "notes": "notes"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("trouble", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_trouble_while_writing_leaves_the_earlier_result(tmp_path, trouble, seen):
    write(tmp_path / "out", "old")
    with pytest.raises(seen):
        write(tmp_path / "out", "new", then=trouble)
    assert contents(tmp_path / "out") == {"ours": "old"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis").write_text("years of work")
    with pytest.raises(InputError, match="holds other files"):
        write(tmp_path, "new")
    assert contents(tmp_path) == {"thesis": "years of work"}
