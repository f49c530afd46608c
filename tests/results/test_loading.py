import json
import re
import shutil

import numpy as np
import pytest
from storing import save

import cosim
from cosim.display.report.print_figures import FIGURES, save_figure
from cosim.results.summary import summary


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    changes = {"duration": 0.3}
    result = cosim.compare("qball2/wall-bump", explain=True, replay=0.1, overrides=changes)
    return save(result.drawn(), tmp_path_factory.mktemp("stored") / "result", "")


def test_a_result_comes_back_whole(stored):
    again = cosim.load(stored.folder)
    assert summary(again) == summary(stored)
    for plant, run in stored.runs.items():
        assert again.runs[plant].signals == run.signals
        assert np.array_equal(again.runs[plant].data, run.data)
        assert np.array_equal(again.runs[plant].configuration, run.configuration)
    assert again.mechanism.actuators == stored.mechanism.actuators
    assert len(again.mechanism.world.obstacles) == len(stored.mechanism.world.obstacles) > 0
    shapes = (result.mechanism.links[0].visuals[0].geometry for result in (again, stored))
    assert np.array_equal(*(shape.vertices for shape in shapes))


@pytest.mark.parametrize(
    "name", ["summary.json", "engine.csv", "replay/result.json", "replay/arrays.npz"]
)
@pytest.mark.parametrize("harm", ["lost", "cut"])
def test_a_damaged_folder_gets_one_line_that_names_the_file(stored, tmp_path, name, harm):
    folder = shutil.copytree(stored.folder, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    if harm == "lost":
        (folder / name).unlink()
    with pytest.raises(cosim.InputError, match=f"^[^\\n]*{name}[^\\n]*$"):
        cosim.load(folder)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "summary.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(cosim.InputError, match="Upgrade"):
        cosim.load(tmp_path)


@pytest.mark.parametrize(("figure", "columns"), list(zip(FIGURES, (1, 1, 2, 2), strict=True)))
def test_a_figure_has_a_columns_width_and_units_on_its_axes(stored, tmp_path, figure, columns):
    svg = save_figure(stored, tmp_path / "a.svg", figure, columns=columns).read_text("utf-8")
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == {1: 252, 2: 515.52}[columns]
    assert re.search(r"<!-- (t \[s\]|x \[m\]) -->", svg)
    assert len(set(re.findall(r"stroke-dasharray: ([\d.,]+)", svg))) >= 3


def test_a_pdf_has_no_type_3_fonts(stored, tmp_path):
    pdf = save_figure(stored, tmp_path / "a.pdf", signals=["z"]).read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
