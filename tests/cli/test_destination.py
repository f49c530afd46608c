"""A default folder replaces only the same file's earlier result."""

import shutil
from pathlib import Path

import pytest

import cosim
from cosim.cli import main

SCENARIO = (
    'format = 1\nrobot = "qball2"\nduration = 0.05\ninitial.z = 1.0\n'
    'path.shape = "steps"\ncontroller.use = "pid"\n'
)
STUDY = (
    'format = 1\nscenario = "hover.toml"\nplant = "exact"\n'
    'variables.height = { keys = "initial.z", unit = "m", values = [1, 2] }\n'
)


@pytest.fixture(autouse=True)
def namesakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in map(Path, "ab"):
        folder.mkdir()
        (folder / "hover.toml").write_text(SCENARIO, encoding="utf-8")
        (folder / "sweep.toml").write_text(STUDY, encoding="utf-8")


def written():
    return sorted(each.name for each in Path("results").iterdir())


@pytest.mark.parametrize(
    ("command", "name", "folder"),
    [
        (["equations"], "hover", "hover-equations"),
        pytest.param(["run", "--plant", "exact"], "hover", "hover-exact", marks=pytest.mark.slow),
        pytest.param(["study", "--jobs", "1"], "sweep", "sweep", marks=pytest.mark.slow),
    ],
)
def test_files_of_one_name_keep_a_folder_each(command, name, folder, capsys):
    def report(source):
        assert main([*command, str(source)]) == 0
        return capsys.readouterr().out

    assert f"{Path('results', folder, 'x')}"[:-1] in report(f"a/{name}.toml")
    assert f"{folder}-2" in report(f"b/{name}.toml")
    assert f"{folder}-2" in report(Path(f"b/{name}.toml").absolute())
    assert written() == [folder, f"{folder}-2"]


def test_a_saved_scenario_gets_a_folder_of_its_own(capsys):
    run = ["run", "--plant", "exact"]
    main([*run, "a/hover.toml", "--out", "results/one"])
    shutil.copytree("results/one", "results/two")
    for name in ("one", "two"):
        assert main(["equations", f"results/{name}/scenario.toml"]) == 0
    assert written() == ["one", "one-again-equations", "two", "two-again-equations"]
    assert main([*run, "results/one/scenario.toml", "--out", "results/one/"]) == 2
    assert "came from" in capsys.readouterr().err
    with pytest.raises(cosim.InputError, match="came from"):
        cosim.run("results/one/scenario.toml", out="results/one")
