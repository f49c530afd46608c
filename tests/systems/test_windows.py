"""The paths that Windows takes, imitated on Linux. macOS takes some of them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import trimesh

import cosim
from cosim.base import shell

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the imitation needs Linux")


def as_windows(script, folder):
    """What the script prints, to a console whose code page is 437."""
    (folder / "script.py").write_text(script, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("as_windows.py"), "script.py"],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp437", "TMPDIR": str(folder)},
        capture_output=True,
        encoding="cp437",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\robots\arm.toml", r"C:\robots\arm.toml"),
        (r"C:\My robots\arm.toml", r'"C:\My robots\arm.toml"'),
        ("C:\\R&D\\", r'"C:\R&D\\"'),
        ('expect={lean = "<3 deg"}', '"expect={lean = ""<3 deg""}"'),
        (r'name="a\"b"', r'"name=""a\\""b"""'),
        ("", '""'),
    ],
)
def test_a_command_is_quoted_for_cmd(word, typed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = shell.command_line("cosim", word)
    assert line == f"cosim {typed}"


FILES = """
import threading
from pathlib import Path
import pytest
from cosim.base import files
from cosim.base.errors import InputError
from cosim.base.locks import locked

out = Path("results/out")

def write(text):
    with files.replacing_folder(out, lambda _: ["a.csv"]) as new:
        (new / "a.csv").write_text(text)

def write_one(text):
    with files.replacing_file(out / "a.csv") as new:
        new.write_text(text)

killed = out.with_name(".cosim-partial-killed")
killed.mkdir(parents=True)
write("first")
assert not killed.exists()

pauses, files._PAUSES = files._PAUSES, [0]
for replace in (write, write_one):
    with (out / "a.csv").open(), pytest.raises(InputError, match="unchanged. Close any program"):
        replace("refused")
    assert (out / "a.csv").read_text() == "first"

files._PAUSES = pauses
threading.Timer(0.05, (out / "a.csv").open().close).start()
write("second")
assert (out / "a.csv").read_text() == "second"
assert list(out.parent.rglob("*")) == [out, out / "a.csv"]

with locked(out), locked(out.parent, wait=False):
    with pytest.raises(BlockingIOError), locked(out.resolve(), wait=False):
        pass
with locked(out, wait=False):
    print("done")
"""


@on_linux
def test_open_files_are_waited_for_or_named_and_folders_are_locked(tmp_path):
    assert as_windows(FILES, tmp_path) == "done\n"


COMMANDS = r"""
import sys
from cosim.cli import COMMANDS, main

def cosim(*words):
    sys.argv[1:] = words
    try:
        status = main()
    except SystemExit as stop:
        status = stop.code
    assert status == 0, words

for command in COMMANDS:
    cosim(command, "--help")
for _ in range(2):
    cosim("compare", "pendule é/arm.toml", "--out", "compared")
cosim("view", "compared", "--out", "page.html")
cosim("study", "study.toml", "--out", "studied")
"""
ARM = r"""<robot name="θ"><link name="base"/>
<link name="arm">
  <inertial><origin xyz="0 0 -0.3"/><mass value="1"/>
    <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <visual><geometry><mesh filename="meshes\arm.stl"/></geometry></visual>
</link>
<joint name="pivot" type="continuous">
  <parent link="base"/><child link="arm"/><axis xyz="0 1 0"/>
</joint></robot>"""
SCENARIO = r"""format = 1
description = "θ → 0 at 20 °C"
robot = 'parts\arm.urdf'
duration = 0.1
initial.pivot = "10 deg"
"""
STUDY = r"""format = 1
scenario = 'pendule é\arm.toml'
plant = "exact"
variables.swing = { keys = "initial.pivot", values = ["5 deg", "10 deg"] }
"""


@on_linux
@pytest.mark.slow
def test_a_project_written_on_windows_is_compared_viewed_and_studied(tmp_path):
    project = tmp_path / "pendule é"
    (project / "parts/meshes").mkdir(parents=True)
    trimesh.creation.box([0.05, 0.05, 0.6]).export(project / "parts/meshes/arm.stl")
    for name, text in {"parts/arm.urdf": ARM, "arm.toml": SCENARIO, "../study.toml": STUDY}.items():
        (project / name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    printed = as_windows(COMMANDS, tmp_path)

    assert "2 of 2 designs succeed" in printed
    assert b"\r\n" in (tmp_path / "compared/scenario.toml").read_bytes()
    stored, here = cosim.load(tmp_path / "compared"), cosim.compare(project / "arm.toml")
    assert stored.description == "θ → 0 at 20 °C"
    assert stored.warnings == here.warnings
    for plant, run in here.runs.items():
        assert (stored.runs[plant].data == run.data).all()
    for page in ("compared/report.html", "page.html"):
        assert "θ → 0 at 20 °C" in (tmp_path / page).read_text("utf-8")
    table = (tmp_path / "studied/runs.csv").read_bytes()
    assert b"\r\r" not in table
    assert b'"cosim run ""' in table  # the folder's name has a space, and CSV doubles the quotes
